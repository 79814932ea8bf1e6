"""A pandas job with script frames, beside memray. It needs HEAPLEDGER_CONDA."""
from pathlib import Path

import conda_forge
from loads import WORKLOADS
from measure import (EXPERIMENT, PEER_ADDRESS_SPACE, Bench, Failure, best_times, collect, seconds,
                     view)

MEMRAY_IN_FULL = ("--native", "--trace-python-allocators")


def check_frames() -> None:
    """A recording without the script's frames would be cheap for the wrong reason."""
    if not any(frame.get("file", "").endswith("sales.py")
               for frame in view("allocs")["stacks"][0]["frames"]):
        raise Failure("the recording of pandas has no script frames")


def run(bench: Bench) -> None:
    try:
        python = str(conda_forge.environment("python=3.12", "pandas", "memray") / "bin" / "python")
    except conda_forge.NotAskedFor as reason:
        raise Failure(reason) from reason
    job = [f"{WORKLOADS}/sales.py", str(bench.size(400_000))]
    start = ["prlimit", f"--as={PEER_ADDRESS_SPACE}", "env", "-u", "PYTHONMALLOC"]
    memray = [python, "-m", "memray", "run", "--quiet", "--force", "-o", "peer.bin"]
    ways = {"alone": [python], "memray": memray, "memray in full": [*memray, *MEMRAY_IN_FULL],
            "sampled": [*collect("--script-frames", "on", "--sample", "524288"), python],
            "exact": [*collect("--script-frames", "on"), python]}
    commands = {way: start + words + job for way, words in ways.items()}
    times = best_times(commands, bench.rounds * 2)
    bench.detail(", ".join(f"{way} {time:.2f} s" for way, time in times.items()))
    for way in ("sampled", "exact"):
        seconds(commands[way])
        check_frames()
    size = sum(path.stat().st_blocks * 512 for path in Path(EXPERIMENT).rglob("*"))
    bench.detail(f"the exact experiment takes {size / 1e6:.0f} MB")
    added = {way: max(time - times["alone"], 0.001) for way, time in times.items()}
    bench.at_most("pandas, time added, as a share of memray's in full",
                  added["exact"] / added["memray in full"], 0.33)
    bench.at_most("pandas under --sample, time added, as a share of memray's by default",
                  added["sampled"] / added["memray"], 1)
