"""The analyzer's speed beside gprofng's, and its memory on a long run."""
import loads
from measure import EXPERIMENT, Bench, analyzer, best_times, collect, peak_megabytes, seconds


def compare_speed(bench: Bench) -> None:
    """Both read the same experiment, which must be unpacked for gprofng."""
    events = bench.size(4_000_000)
    seconds(collect("-z", "off") + loads.churn(events // 2))
    theirs = seconds(["gprofng", "display", "text", "-heapstat", EXPERIMENT])
    for form in ("unpacked", "packed"):
        if form == "packed":
            seconds(analyzer("pack", EXPERIMENT))
        ours = best_times({"ours": analyzer("heapstat", EXPERIMENT)}, bench.rounds)["ours"]
        bench.detail(f"{form}: {events / ours / 1e6:.1f}M events a second; "
                     f"gprofng {events / theirs / 1e6:.2f}M")
        bench.at_least(f"replay, times the events a second of gprofng, {form}", theirs / ours, 20)


def summary_megabytes(bench: Bench, events: int) -> float:
    seconds(collect() + loads.churn(events // 2))
    megabytes = peak_megabytes(analyzer(EXPERIMENT))
    bench.detail(f"{events:,} events: {megabytes:.1f} MB")
    return megabytes


def run(bench: Bench) -> None:
    compare_speed(bench)
    short, long = (summary_megabytes(bench, bench.size(events)) for events in (10**7, 10**8))
    bench.at_most("analyzer's memory, change from 10M to 100M events",
                  100 * abs(long - short) / short, 10, "%")
    bench.at_most("analyzer's memory, the larger of the two", max(short, long), 150, " MB")
