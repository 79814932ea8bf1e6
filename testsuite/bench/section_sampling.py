"""Time that --sample 524288 adds to the real programs."""
import statistics

import loads
from measure import Bench, collect, interleaved

ROUND_MULTIPLE = 5


def run(bench: Bench) -> None:
    """A few percent hide in the noise, so each round is a pair, and the median pair counts."""
    rounds = bench.rounds * ROUND_MULTIPLE
    alone = added = variance = 0.0
    for name in loads.REAL_PROGRAMS:
        load = bench.load(name)
        times = interleaved({"alone": load, "sampled": collect("--sample", "524288") + load},
                            rounds)
        differences = [ours - base for base, ours in zip(times["alone"], times["sampled"])]
        low, middle, high = statistics.quantiles(differences)
        typical = statistics.median(times["alone"])
        bench.detail(f"{name}: alone {typical:.3f} s, added {middle:+.3f} s")
        alone += typical
        added += middle
        # The square of a median's 95% interval, as in a notched box plot.
        variance += (1.58 * (high - low)) ** 2 / rounds
    bench.detail(f"{rounds} rounds give the figure to within {100 * variance ** 0.5 / alone:.1f}%")
    bench.at_most("time added by --sample 524288, real programs", 100 * added / alone, 3, "%")
