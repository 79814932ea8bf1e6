"""Time that recording Java objects adds to a JVM traced with -j off."""
import os
from pathlib import Path

import loads
from measure import Bench, best_times, collect, paired_effect, seconds, view

JDK = Path(os.environ.get("HEAPLEDGER_JAVA_HOME", "/usr/lib/jvm/default-java")) / "bin"
ROUND_MULTIPLE = 15


def shop(orders: int) -> loads.Command:
    """With a heap of a fixed size, since its growth varies more than what is measured."""
    return [str(JDK / "java"), "-Xms512m", "-Xmx512m", "-Xmn64m", "Shop", str(orders)]


def run(bench: Bench) -> None:
    seconds([str(JDK / "javac"), "-d", ".", str(loads.WORKLOADS / "Shop.java")])

    load = shop(bench.size(20_000))
    best = best_times({"off": collect("-j", "off") + load, "on": collect("-j", "on") + load}, 1)
    objects = view("classes")["totals"]["allocs"]
    bench.detail(f"every object: {1e6 * (best['on'] - best['off']) / objects:.1f} us each, "
                 f"for {objects:,} objects")

    load = shop(bench.size(3_000_000))
    effect = paired_effect(collect("-j", "off") + load,
                           collect("-j", "on", "--sample", "524288") + load,
                           bench.rounds * ROUND_MULTIPLE)
    bench.detail(f"-j off {effect.base:.3f} s, added {effect.added:+.3f} s, "
                 f"to within {100 * effect.margin / effect.base:.1f}%")
    bench.at_most("time added to a JVM by -j on --sample 524288",
                  100 * effect.added / effect.base, 5, "%")
