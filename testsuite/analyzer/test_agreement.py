"""All outputs name the same places, with the figures that random programs are known to have."""
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from export_readers import Pprof, read_folded
from harness import METRICS, analyzer, compile_text, record, report
from random_program import FLAGS, RandomProgram
from serving import serve

SECTIONS = {"peak": "peak_bytes", "leaks": "leaked_bytes", "churn": "allocs"}


@pytest.fixture(scope="module", params=range(8))
def case(request, tmp_path_factory):
    program, folder = RandomProgram(request.param), tmp_path_factory.mktemp("random")
    assert program.stacks
    binary = compile_text(program.text, *FLAGS, name=folder / "app.c", output=folder / "app")
    return program, record(binary, name=folder / "run.er")


def place_of(row):
    return row["function"], row["line"]


def by_place(rows, key):
    assert len({place_of(row) for row in rows}) == len(rows)
    return +Counter({place_of(row): row[key] for row in rows})


def named_callers(text):
    """Returns (function, line) for each `step1 app.c:7`."""
    return tuple((name, int(line)) for name, line in re.findall(r"(\w+) app\.c:(\d+)", text))


def assert_largest(program, place, metric, callers):
    assert (place, *callers) in program.largest_stacks(place, metric)


@pytest.mark.parametrize("metric", METRICS)
def test_places(case, metric):
    program, experiment = case
    places = report(experiment, "--sort", metric, view="places")["places"]
    assert by_place(places, metric) == program.sums(metric)
    assert [row[metric] for row in places] == sorted((row[metric] for row in places), reverse=True)
    for row in places:
        assert_largest(program, place_of(row), metric, map(place_of, row["callers"]))
        assert place_of(row["own"]) == place_of(row)


def test_the_summary(case):
    program, experiment = case
    summary = report(experiment, view="summary")
    parts = analyzer("--limit", "0", experiment).stdout.split("\n\n")[2:-1]
    parts = [part for part in parts if not part.startswith("Lost")]
    sections = [(key, metric) for key, metric in SECTIONS.items() if program.sums(metric)]
    for (key, metric), text in zip(sections, parts, strict=True):
        assert by_place(summary[key], metric) == program.sums(metric)
        shown = re.findall(r"% +(\w+)  app\.c:(\d+)", text)
        assert [(name, int(line)) for name, line in shown] == list(map(place_of, summary[key]))
        for row in summary[key]:
            assert_largest(program, place_of(row), metric, map(place_of, row["callers"]))


@pytest.mark.parametrize("metric", ["lost_bytes", "reachable_bytes"])
def test_the_classes(case, metric):
    _, experiment = case
    stacks = Counter()
    for stack in report(experiment)["stacks"]:
        stacks[place_of(stack["frames"][1])] += stack[metric]
    assert by_place(report(experiment, view="places")["places"], metric) == +stacks
    folded = analyzer("export", "folded", "--metric", metric, experiment, "-o", "-").stdout
    assert read_folded(folded).total() == stacks.total()


def test_the_other_views(case):
    program, experiment = case
    views = json.loads(analyzer("lines", "lifetimes", "heap", "calltree", "--format=json",
                                "--limit=0", experiment).stdout)["views"]
    for metric in METRICS:
        assert by_place(views["lines"]["lines"], f"self_{metric}") == program.sums(metric)
        stacks, functions = Counter(), Counter()
        for stack in views["heap"]["stacks"]:
            stacks[place_of(stack["frames"][1])] += stack[metric]
        for branch in views["calltree"]["calltree"]:
            functions[branch["function"]] += branch[f"self_{metric}"]
        assert +stacks == program.sums(metric)
        assert +functions == program.sums(metric, lambda stack: stack[0][0])
    assert by_place(views["lifetimes"]["lifetimes"], "bytes") == program.sums("bytes")


def test_the_gate(case):
    program, experiment = case
    gate = analyzer("check", "--max-peak=0", "--format=json", "--limit=0", experiment, status=1)
    assert by_place(json.loads(gate.stdout)["places"], "value") == program.sums("peak_bytes")


def test_the_page(case, page):
    program, experiment = case
    page.show(experiment)
    for title, metric in (("At the peak", "peak_bytes"), ("Leaked", "leaked_bytes"),
                          ("Allocated", "bytes"), ("Allocations", "allocs")):
        page.choose(title)
        assert page.figures() == program.sums(metric)
        for row in page.table("#places"):
            place, *callers = named_callers(row["Place"])
            assert tuple(callers) in [stack[1:5] for stack in program.largest_stacks(place, metric)]


def test_the_server(case):
    program, experiment = case
    with serve(experiment) as server:
        for metric in METRICS:
            places = server.json(f"/places.json?sort={metric}")["places"]
            assert by_place(places, metric) == program.sums(metric)
            for row in places:
                assert_largest(program, place_of(row), metric, named_callers(row["callers"]))
                assert named_callers(row["callers"]) == tuple(map(place_of, row["caller_frames"]))


def test_pprof(case):
    program, experiment = case
    analyzer("export", "pprof", experiment, "-o", "heap.pb.gz")
    samples = Pprof(Path("heap.pb.gz").read_bytes()).samples
    for column, metric in enumerate(("allocs", "bytes", "leaked_blocks", "leaked_bytes")):
        sums = Counter()
        for [(function, _, line), *_], values in samples:
            sums[function, line] += values[column]
        assert +sums == program.sums(metric)


def test_folded_stacks(case):
    program, experiment = case
    for metric in METRICS:
        text = analyzer("export", "folded", "--metric", metric, experiment, "-o", "-").stdout
        assert read_folded(text) == program.sums(
            metric, lambda stack: tuple(name for name, _ in reversed(stack)))
