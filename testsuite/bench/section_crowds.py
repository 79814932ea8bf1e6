"""One more child, thread or live block should cost no more among thousands than among a few."""
import json
from pathlib import Path

import loads
from measure import Bench, collect, seconds

CHILDREN = 4000
CHILD_KINDS = ("fork", "clone", "sys_clone", "vfork", "spawn")
THREADS = 5000
QUIET_ALLOCATIONS = 3
BLOCKS = 192_000
BLOCK_SIZES = (24, 100, 250, 600, 1000)
LIVE = ("--live", "-H", "off")
THREAD_MODES = ((), ("--live",), LIVE, ("--sample", "524288"))

# 1 is flat; the rest is for noise, and for a kernel whose own tables grow.
GROWTH_TARGET = 1.5
THREAD_TARGET_KILOBYTES = 20
MAPPINGS_TARGET_PERCENT = 2
# A block's record has 42 bytes, in tables that double.
BLOCK_TARGET_BYTES = 110


def figures(before: loads.Command, *arguments: object) -> dict[str, float]:
    seconds([*before, loads.built("crowds.c"), *map(str, arguments)])
    found: dict[str, float] = json.loads(Path("stdout").read_bytes())
    return found


def measure_children(bench: Bench) -> None:
    count = bench.size(CHILDREN)
    few = max(1, count // 4)
    for kind in CHILD_KINDS:
        # By default only the larger run would be packed.
        of_few, of_many = (figures(collect("-z", "on"), "children", kind, each)
                           for each in (few, count))
        bench.detail(f"{kind}: the first children {of_many['first'] * 1000:.2f} ms, the last "
                     f"{of_many['last'] * 1000:.2f} ms; collect {of_many['parent']:.2f} s")
        bench.at_most(f"processor time of the last children over the first, {kind}",
                      of_many["last"] / of_many["first"], GROWTH_TARGET)
        bench.at_most(f"collect's processor time a child, children x 4, {kind}",
                      of_many["parent"] / count / (of_few["parent"] / few), GROWTH_TARGET)


def measure_threads(bench: Bench) -> None:
    count = bench.size(THREADS)
    load = ("threads", count, QUIET_ALLOCATIONS)
    alone = figures([], *load)
    for options in THREAD_MODES:
        mode = " ".join(options) or "default"
        ours = figures(collect(*options), *load)
        bench.detail(f"{count:,} threads, {mode}: {alone['resident'] / 1e6:.0f} to "
                     f"{ours['resident'] / 1e6:.0f} MB, {alone['mappings']:,} to "
                     f"{ours['mappings']:,} mappings")
        bench.at_most(f"resident memory of a quiet thread, {mode}",
                      (ours["resident"] - alone["resident"]) / count / 1000,
                      THREAD_TARGET_KILOBYTES, " KB")
        bench.at_most(f"mappings added to those of many threads, {mode}",
                      100 * (ours["mappings"] / alone["mappings"] - 1),
                      MAPPINGS_TARGET_PERCENT, "%")
        bench.at_most(f"start of the last threads over the first, {mode}",
                      ours["last"] / ours["first"], GROWTH_TARGET)


def measure_blocks(bench: Bench) -> None:
    count = bench.size(BLOCKS)
    for size in BLOCK_SIZES:
        alone = figures([], "blocks", count, size)["resident"]
        ours = figures(collect(*LIVE), "blocks", count, size)["resident"]
        bench.at_most(f"resident memory of --live a block, blocks of about {size} bytes",
                      (ours - alone) / count, BLOCK_TARGET_BYTES, " B")


def run(bench: Bench) -> None:
    measure_children(bench)
    measure_threads(bench)
    measure_blocks(bench)
