"""Time added to a program that does nothing."""
from measure import Bench, best_times, collect
from peers import heaptrack

ROUND_MULTIPLE = 5


def run(bench: Bench) -> None:
    load = ["/bin/true"]
    ways = {"alone": load, "collect": collect() + load, "heaptrack": heaptrack() + load}
    times = best_times(ways, bench.rounds * ROUND_MULTIPLE)
    bench.detail(", ".join(f"{way} {time * 1000:.1f} ms" for way, time in times.items()))
    share = (times["collect"] - times["alone"]) / (times["heaptrack"] - times["alone"])
    bench.at_most("start-up added to /bin/true, as a share of heaptrack's", 100 * share, 10, "%")
