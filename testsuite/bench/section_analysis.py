"""The analyzer beside heaptrack_print, and on millions of live blocks and of distinct stacks."""
from pathlib import Path

import loads
from measure import EXPERIMENT, Bench, analyzer, best_times, collect, peak_megabytes, seconds
from peers import heaptrack

LIVE_BLOCKS = 5_000_000
PATHS = 500_000
# The function at the end of each path calls malloc on two lines.
STACKS_PER_PATH = 2
# Of each command on the live blocks: times the summary's time, and bytes for each block.
# The page replays twice, for malloc and for the carriers.
TARGETS = {"summary": (None, 50), "memory": (1.5, 50), "lifetimes": (1.5, 100),
           "export html": (5, 100)}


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


def live_blocks(bench: Bench) -> None:
    blocks = bench.size(LIVE_BLOCKS)
    seconds([*collect(), loads.built("growth.c"), "live", str(blocks)])
    commands = {name: analyzer(*name.split(), EXPERIMENT) for name in TARGETS}
    commands["export html"] += ["-o", "report.html"]
    times = best_times(commands, (bench.rounds + 1) // 2)
    for name, (most_time, most_bytes) in TARGETS.items():
        megabytes = peak_megabytes(commands[name])
        bench.detail(f"{name} of {blocks:,} live blocks: {times[name]:.2f} s, {megabytes:.0f} MB")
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
