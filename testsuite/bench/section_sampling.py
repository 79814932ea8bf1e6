"""Time that --sample 524288 adds to the real programs."""
import math

import loads
from measure import Bench, collect, paired_effect

ROUND_MULTIPLE = 5


def run(bench: Bench) -> None:
    rounds = bench.rounds * ROUND_MULTIPLE
    alone = added = margin = 0.0
    for name in loads.REAL_PROGRAMS:
        load = bench.load(name)
        effect = paired_effect(load, collect("--sample", "524288") + load, rounds)
        bench.detail(f"{name}: alone {effect.base:.3f} s, added {effect.added:+.3f} s")
        alone += effect.base
        added += effect.added
        margin = math.hypot(margin, effect.margin)
    bench.detail(f"{rounds} rounds give the figure to within {100 * margin / alone:.1f}%")
    bench.at_most("time added by --sample 524288, real programs", 100 * added / alone, 3, "%")
