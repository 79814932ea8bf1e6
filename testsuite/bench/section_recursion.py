"""A recursion that allocates as it goes should cost in proportion to its depth."""
import loads
from measure import Bench, best_times, collect

DEPTHS = {"down": 50_000, "up": 50_000, "leaps": 500_000}
# Ten times the work may cost ten times as much, and half more for the caches that it outgrows.
TARGET = 15


def added_time(bench: Bench, way: str, depth: int) -> float:
    load = [loads.built("recursion.c"), way, str(depth)]
    times = best_times({"alone": load, "collect": collect() + load}, bench.rounds)
    bench.detail(f"{way}, {depth:,} deep: alone {times['alone']:.3f} s, "
                 f"collect {times['collect']:.3f} s")
    return max(times["collect"] - times["alone"], 0.001)


def run(bench: Bench) -> None:
    for way, full_depth in DEPTHS.items():
        depth = bench.size(full_depth)
        small, large = added_time(bench, way, depth), added_time(bench, way, 10 * depth)
        bench.at_most(f"growth of the time added, recursion ({way}) x 10", large / small, TARGET)
