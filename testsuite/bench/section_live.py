"""What --live -H off costs: time beside heaptrack, and memory after ten times the events."""
from pathlib import Path

import loads
from measure import EXPERIMENT, Bench, best_times, collect, lead, peak_megabytes
from peers import heaptrack

LEAD_TARGET = 4
# Two runs of one size differ by up to 0.3 MB of the libraries' pages.
GROWTH_TARGET_MEGABYTES = 0.5


def live() -> loads.Command:
    return collect("--live", "-H", "off")


def footprint(bench: Bench, events: int) -> dict[str, float]:
    resident = peak_megabytes(live() + loads.churn(events // 2))
    sizes = {path.name: path.stat().st_size / 1e6 for path in Path(EXPERIMENT).glob("[lh]*")}
    # These grow with time, not with events, and only until they are thinned.
    notes = sizes.pop("levels")
    disk = sum(sizes.values())
    bench.detail(f"{events:,} events: {resident:.2f} MB resident, {disk:.2f} MB of files, "
                 f"{notes:.2f} MB of notes")
    return {"resident memory": resident, "files": disk}


def run(bench: Bench) -> None:
    for name in ("churn", "churn-2-threads"):
        load = bench.load(name)
        times = best_times({"alone": load, "live": live() + load, "heaptrack": heaptrack() + load},
                           bench.rounds)
        bench.detail(f"{name}: " + ", ".join(f"{way} {time:.2f} s" for way, time in times.items()))
        bench.at_least(f"lead of --live -H off over heaptrack, {name}",
                       lead(times["alone"], times["live"], times["heaptrack"]), LEAD_TARGET)
    few, many = (footprint(bench, bench.size(events)) for events in (10_000_000, 100_000_000))
    for measure in few:
        bench.at_most(f"growth of --live's {measure}, events x 10", many[measure] - few[measure],
                      GROWTH_TARGET_MEGABYTES, " MB")
