"""The summary of many forks of a large parent should cost no more than those two apart."""
import loads
from measure import EXPERIMENT, Bench, analyzer, best_times, collect, peak_megabytes, seconds

BLOCKS = 1_000_000
CHILDREN = {"forks": 12_000, "heirs": 500}
# The sum of the parts, and a fifth more for noise.
TARGET = 1.2


def costs(bench: Bench, kind: str, blocks: int, children: int) -> dict[str, float]:
    seconds(collect("--scan", "off") + [loads.built("growth.c"), kind, str(blocks), str(children)])
    # It waits for the heirs.
    seconds(analyzer("check", "--max-peak", "1T", "--allow", "live", EXPERIMENT))
    time = best_times({"summary": analyzer(EXPERIMENT)}, bench.rounds)["summary"]
    memory = peak_megabytes(analyzer(EXPERIMENT))
    bench.detail(f"{children:,} {kind} of {blocks:,} blocks: {time:.3f} s, {memory:.1f} MB")
    return {"time": time, "memory": memory}


def run(bench: Bench) -> None:
    blocks = bench.size(BLOCKS)
    for kind, full_count in CHILDREN.items():
        children = bench.size(full_count)
        both = costs(bench, kind, blocks, children)
        parts = costs(bench, kind, blocks, 0), costs(bench, kind, 1, children)
        for cost in both:
            bench.at_most(f"{cost} of the summary, {kind} of a large parent over the parts",
                          both[cost] / sum(part[cost] for part in parts), TARGET)
