"""The analyzer beside heaptrack_print, and on millions of live blocks and of distinct stacks."""
from pathlib import Path

import loads
from measure import EXPERIMENT, Bench, analyzer, best_times, collect, peak_megabytes, seconds
from peers import heaptrack

LIVE_BLOCKS = 20_000_000
PATHS = 500_000
# The function at the end of each path calls malloc on two lines.
STACKS_PER_PATH = 2
# Of each command on the live blocks: times the summary's time, and bytes for each block.
# The page replays twice, for malloc and for the carriers.
TARGETS = {"summary": (None, 50), "memory": (1.5, 50), "lifetimes": (1.5, 100),
           "export html": (5, 100)}
# Ten times the work may cost ten times as much, and half more for the caches that it outgrows.
GROWTH_TARGET = 15


def compare_summary(bench: Bench) -> None:
    """Each reads its own recording of the same load."""
    load = bench.load("sqlite")
    seconds(collect() + load)
    seconds(heaptrack() + load)
    theirs = ["heaptrack_print", str(next(Path().glob("peer.*")))]
    times = best_times({"ours": analyzer(EXPERIMENT), "theirs": theirs}, 4 * bench.rounds)
    bench.detail(f"sqlite: summary {times['ours']:.3f} s, heaptrack_print {times['theirs']:.3f} s")
    bench.at_least("summary of sqlite, times as fast as heaptrack_print",
                   times["theirs"] / times["ours"], 4)


def command(name: str) -> loads.Command:
    return analyzer(*name.split(), EXPERIMENT, *(["-o", "report.html"] if "html" in name else []))


def times_on(bench: Bench, blocks: int) -> dict[str, float]:
    seconds([*collect(), loads.built("growth.c"), "live", str(blocks)])
    return best_times({name: command(name) for name in TARGETS}, (bench.rounds + 1) // 2)


def live_blocks(bench: Bench) -> None:
    blocks = bench.size(LIVE_BLOCKS)
    fewer, times = times_on(bench, blocks // 10), times_on(bench, blocks)
    for name, (most_time, most_bytes) in TARGETS.items():
        megabytes = peak_megabytes(command(name))
        bench.detail(f"{name} of {blocks:,} live blocks: {times[name]:.2f} s, {megabytes:.0f} MB")
        bench.at_most(f"growth of the time of {name}, live blocks x 10", times[name] / fewer[name],
                      GROWTH_TARGET)
        if most_time:
            bench.at_most(f"{name} of many live blocks, times the summary's time",
                          times[name] / times["summary"], most_time)
        bench.at_most(f"{name} of many live blocks, memory for each", megabytes * 1e6 / blocks,
                      most_bytes, " B")


def distinct_stacks(bench: Bench) -> None:
    paths = bench.size(PATHS)
    seconds([*collect(), loads.built("growth.c"), "stacks", str(paths)])
    megabytes = peak_megabytes(analyzer(EXPERIMENT))
    bench.detail(f"summary of {paths * STACKS_PER_PATH:,} stacks: {megabytes:.0f} MB")
    bench.at_most("summary of many distinct stacks, memory for each",
                  megabytes * 1e6 / (paths * STACKS_PER_PATH), 375, " B")


def run(bench: Bench) -> None:
    compare_summary(bench)
    live_blocks(bench)
    distinct_stacks(bench)
