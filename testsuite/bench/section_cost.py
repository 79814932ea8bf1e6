"""Processor time that a recording adds, beside the fastest peers. It needs perf."""
import statistics
from collections.abc import Iterable

import conda_forge
import loads
import peers
from measure import Bench, collect
from processor_cost import median_costs

LEAD_TARGETS = {"real programs": 6, "churn": 8, "churn-2-threads": 7}
SAMPLING_TARGET_PERCENT = 2
# A run's own noise is as large as what sampling adds, and churn's runs are short.
ROUND_MULTIPLE = 3

Shares = dict[str, float]


def show(bench: Bench, name: str, added: Shares) -> Shares:
    bench.detail(f"{name}: " + ", ".join(f"{way} {share:+.1%}" for way, share in added.items()))
    return added


def mean(rows: Iterable[Shares]) -> Shares:
    table = list(rows)
    return {way: statistics.mean(row[way] for row in table) for way in table[0]}


def added_by_recording(bench: Bench, name: str, ways: dict[str, loads.Command]) -> Shares:
    rounds = bench.rounds * (1 if name in loads.REAL_PROGRAMS else 2)
    costs = median_costs(name, bench.load(name), {"alone": [], **ways}, rounds)
    return show(bench, name, {way: costs[way] / costs["alone"] - 1 for way in ways})


def added_by_sampling(bench: Bench, name: str) -> Shares:
    """jemalloc's profiler is held against jemalloc, which is itself quicker than glibc's malloc."""
    ways: dict[str, loads.Command] = {
        "alone": [], "collect": collect("--sample", "524288"),
        "floor": peers.sampling_floor(),
        "jemalloc": peers.jemalloc(False), "its profiler": peers.jemalloc(True)}
    costs = median_costs(name, bench.load(name), ways, bench.rounds * ROUND_MULTIPLE)
    return show(bench, f"{name}, sampled", {
        "collect": costs["collect"] / costs["alone"] - 1,
        "floor": costs["floor"] / costs["alone"] - 1,
        "jemalloc's profiler": costs["its profiler"] / costs["jemalloc"] - 1})


def run(bench: Bench) -> None:
    ways = {"collect": collect(), "floor": peers.floor(), "heaptrack": peers.heaptrack(),
            "LeakSanitizer": peers.leak_sanitizer()}
    try:
        ways["heaptrack 1.5"] = peers.heaptrack_1_5()
    except conda_forge.NotAskedFor as reason:
        bench.detail(f"left out: {reason}")
    added = {name: added_by_recording(bench, name, ways) for name in loads.ALL}
    added["real programs"] = show(bench, "real programs", mean(map(added.pop, loads.REAL_PROGRAMS)))
    for group, target in LEAD_TARGETS.items():
        bench.at_least(f"lead over heaptrack in processor time, {group}",
                       added[group]["heaptrack"] / max(added[group]["collect"], 0.001), target)
    sampled = show(bench, "real programs, sampled",
                   mean(added_by_sampling(bench, name) for name in loads.REAL_PROGRAMS))
    bench.at_most("processor time added by --sample 524288, real programs",
                  100 * sampled["collect"], SAMPLING_TARGET_PERCENT, "%")
