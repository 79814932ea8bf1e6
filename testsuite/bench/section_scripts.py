"""Time with script frames, beside heaptrack, which has none."""
from measure import Bench, Failure, best_times, collect, seconds, view
from peers import heaptrack


def check_frames(name: str) -> None:
    """A recording without the script's frames would be cheap for the wrong reason."""
    frames = view("allocs")["stacks"][0]["frames"]
    if not any(frame.get("file", "").endswith((".pl", ".py")) for frame in frames):
        raise Failure(f"the recording of {name} has no script frames")


def run(bench: Bench) -> None:
    for name in ("perl", "python"):
        load = bench.load(name)
        ways = {"alone": load, "heaptrack": heaptrack() + load,
                "script frames": collect("--script-frames", "on") + load}
        times = best_times(ways, bench.rounds)
        bench.detail(f"{name}: " + ", ".join(f"{way} {time:.2f} s" for way, time in times.items()))
        seconds(ways["script frames"])
        check_frames(name)
        bench.at_least(f"with script frames, times faster than heaptrack, {name}",
                       times["heaptrack"] / times["script frames"], 1)
