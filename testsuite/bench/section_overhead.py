"""Wall time and disk space that a full recording costs, beside heaptrack and the floor."""
from collections import Counter
from pathlib import Path

import loads
from measure import EXPERIMENT, Bench, Failure, analyzer, best_times, collect, lead, view
from peers import floor, heaptrack

# The real programs are added up, since one alone is too noisy.
LEAD_TARGETS = {"churn": 7, "churn-2-threads": 8, "real programs": 6}
UNPACKED_ALLOWANCE = 32 << 20
PACKET_SIZE = 56
# What collect adds to a real program is less than the noise of one run.
REAL_ROUND_MULTIPLE = 3


def time_load(bench: Bench, name: str) -> dict[str, float]:
    """Times one load every way, and leaves its experiment in the current folder."""
    load = bench.load(name)
    rounds = bench.rounds * (REAL_ROUND_MULTIPLE if name in loads.REAL_PROGRAMS else 1)
    times = best_times({"alone": load, "floor": floor() + load, "collect": collect() + load,
                        "heaptrack": heaptrack() + load}, rounds)
    peer = ["heaptrack_print", str(next(Path().glob("peer.*")))]
    times |= best_times({"summary": analyzer(EXPERIMENT), "heaptrack_print": peer}, bench.rounds)
    bench.detail(f"{name}: " + ", ".join(f"{way} {time:.2f} s" for way, time in times.items()))
    return times


def disk_bytes(pattern: str) -> int:
    return sum(path.stat().st_blocks * 512 for path in Path(EXPERIMENT).rglob(pattern))


def check_size(bench: Bench, name: str) -> None:
    heap = view("heap")
    # cc1plus maps most of its memory itself.
    if set(heap["warning_codes"]) - {"outside_heap"}:
        raise Failure(f"the recording of {name} is not whole: {heap['warnings']}")
    events = heap["events"]
    bench.detail(f"{name}: {events:,} events; the experiment takes {disk_bytes('*') / 1e6:.1f} MB")
    if events * PACKET_SIZE > 2 * UNPACKED_ALLOWANCE:
        exempt = min(disk_bytes("heaptrace"), UNPACKED_ALLOWANCE)
        bench.at_most(f"bytes an event past the first 32 MiB, {name}",
                      (disk_bytes("heaptrace*") - exempt) / (events - exempt / PACKET_SIZE), 4)


def run(bench: Bench) -> None:
    groups: dict[str, Counter[str]] = {group: Counter() for group in LEAD_TARGETS}
    for name in loads.ALL:
        times = time_load(bench, name)
        groups[name if name in groups else "real programs"].update(times)
        ours, theirs = (times["collect"] + times["summary"],
                        times["heaptrack"] + times["heaptrack_print"])
        bench.detail(f"{name}: at no cost at all, it would be {theirs / times['alone']:.2f} times")
        bench.at_least(f"record plus summary, times faster than heaptrack, {name}",
                       theirs / ours, 2)
        check_size(bench, name)
    for group, total in groups.items():
        bench.detail(f"{group}: the floor's lead is "
                     f"{lead(total['alone'], total['floor'], total['heaptrack']):.1f}")
        bench.at_least(f"lead over heaptrack, {group}",
                       lead(total["alone"], total["collect"], total["heaptrack"]),
                       LEAD_TARGETS[group])
