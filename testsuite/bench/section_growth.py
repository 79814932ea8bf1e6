"""How cost grows with ten times the live blocks, distinct stacks, threads and depth."""
import loads
from measure import EXPERIMENT, Bench, analyzer, best_times, collect

LARGE_SIZES = {"live": 10_000_000, "stacks": 1_000_000, "threads": 1000, "depth": 250}
# Ten times the work may cost ten times as much, and a fifth more for noise.
TARGET = 12


def costs(bench: Bench, dimension: str, size: int) -> dict[str, float]:
    load = [loads.built("growth.c"), dimension, str(size)]
    times = best_times({"alone": load, "collect": collect() + load}, bench.rounds)
    times |= best_times({"summary": analyzer(EXPERIMENT)}, (bench.rounds + 1) // 2)
    bench.detail(f"{dimension} {size:,}: " +
                 ", ".join(f"{way} {time:.3f} s" for way, time in times.items()))
    return {"time added by collect": max(times["collect"] - times["alone"], 0.001),
            "time of the summary": times["summary"]}


def run(bench: Bench) -> None:
    for dimension, full_size in LARGE_SIZES.items():
        tenth = bench.size(full_size // 10)
        small, large = costs(bench, dimension, tenth), costs(bench, dimension, 10 * tenth)
        for cost in small:
            bench.at_most(f"growth of the {cost}, {dimension} x 10",
                          large[cost] / small[cost], TARGET)
