"""Import and export of Erlang memory traces, beside gprofng reading the same events."""
import filecmp
import shutil

import loads
from measure import EXPERIMENT, Bench, Failure, analyzer, best_times, collect, seconds

IMPORTED = "imported.er"


def import_seconds() -> float:
    shutil.rmtree(IMPORTED, ignore_errors=True)
    return seconds(analyzer("import", "native.mtrace", "-o", IMPORTED))


def export_seconds(bench: Bench, experiment: str, stream: str) -> float:
    command = analyzer("export", "mtrace", experiment, "-o", stream)
    return best_times({"export": command}, bench.rounds)["export"]


def run(bench: Bench) -> None:
    events = bench.size(4_000_000)
    seconds(collect("-z", "off") + loads.churn(events // 2))
    ours = {"native export": export_seconds(bench, EXPERIMENT, "native.mtrace"),
            "import": min(import_seconds() for _ in range(bench.rounds)),
            "export of an import": export_seconds(bench, IMPORTED, "again.mtrace")}
    if not filecmp.cmp("native.mtrace", "again.mtrace", shallow=False):
        raise Failure("the stream did not come back as it was")
    # The imported stacks are two frames deep, which is gprofng's easier case.
    theirs = seconds(["gprofng", "display", "text", "-heapstat", IMPORTED])
    for name, time in ours.items():
        bench.detail(f"{name}: {events / time / 1e6:.1f}M events a second; "
                     f"gprofng {events / theirs / 1e6:.2f}M")
        bench.at_least(f"mtrace {name}, times the events a second of gprofng", theirs / time, 5)
