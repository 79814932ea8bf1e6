"""Experiments as each format version recorded them: every release must open them."""
import json
import re
from pathlib import Path

import pytest

from fixtures.figures import FIXTURES, extract, figures
from harness import TESTSUITE, analyzer, function_names, report, stacks_holding, sums
from lost_programs import classes

KINDS = ("plain", "packed", "sampled", "tree", "imported", "live", "java", "script", "scanned",
         "attached", "abandoned", "levels", "daemon", "allocator", "wrong_frees", "generated",
         "objects", "ranks")
ALL = [f"{folder.name}/{kind}" for folder in sorted(FIXTURES.glob("v*")) for kind in KINDS]
# Those of stall.c: a block of its stock, and all three.
ITEM, STOCK = 7000, 21_000


def each(*kinds):
    return pytest.mark.parametrize("fixture", [name for name in ALL if Path(name).name in kinds])


def expected(fixture):
    return json.loads((FIXTURES / f"{fixture}.json").read_text())


def test_the_present_version_has_fixtures():
    layout = (TESTSUITE.parent / "experiments/format/layout.h").read_text()
    assert f"v{re.search(r'EXP_FORMAT_VERSION ([0-9]+)', layout)[1]}/plain" in ALL


@pytest.mark.parametrize("fixture", ALL)
@pytest.mark.parametrize("libraries", ["as found", "missing"])
def test_fixture_gives_its_figures(fixture, libraries):
    experiment = extract(fixture)
    if libraries == "missing":
        for path in experiment.glob("**/map.xml"):
            path.write_bytes(re.sub(rb'name="/(usr|lib)/', b'name="/nil/', path.read_bytes()))
    assert figures(experiment) == expected(fixture)
    assert not any(experiment.name in warning for warning in report(experiment)["warnings"])
    assert analyzer(experiment).stdout


@pytest.mark.parametrize("fixture", ALL)
def test_fixture_can_be_packed_and_unpacked(fixture):
    experiment = extract(fixture)
    for verb in ("pack", "unpack"):
        analyzer(verb, experiment)
        assert figures(experiment) == expected(fixture)


@pytest.mark.parametrize("fixture", ALL)
def test_expected_figures_are_those_planted(fixture):
    kind, known = Path(fixture).name, expected(fixture)
    if kind == "imported":
        original = json.loads((FIXTURES / "mtrace" / "otp24-tiny.json").read_text())["blocks"]
        assert [known["totals"][name] for name in ("bytes", "peak_bytes", "leaked_bytes")] == \
            [original[name] for name in ("bytes_allocated", "peak_bytes", "final_bytes")]
        return

    def summed(function):
        rows = [row for stack, row in known["stacks"].items() if re.search(function, stack)]
        return [sum(column) for column in zip(*rows)]

    if kind == "generated":
        assert [summed(f"callback < {name}")[3] for name in
                ("first ", "second ", "query /src/query.sql:20 ", "None ")] == [100, 20, 3, 4000]
        return
    if kind == "objects":  # sys.getsizeof(bytes(300)) is 333
        assert summed(r"\bleak\b")[:4] == [50, 50 * 333, 0, 0]
        return
    leaks = {"tree": 15, "scanned": 15, "ranks": 10}.get(kind, 5)
    assert summed(r"\bleak\b")[:4] == [leaks, leaks * 100_000, leaks, leaks * 100_000]
    if kind in ("plain", "packed", "live"):
        assert summed(r"\bchurn\b")[:4] == [600, 300 * (64 + 640), 0, 0]


@each("plain", "packed", "sampled", "tree", "imported", "live", "java", "script", "attached")
def test_no_classes_are_made_up_without_a_snapshot(fixture):
    assert "lost_bytes" not in report(extract(fixture))["totals"]


@each("scanned", "levels", "ranks")
def test_classes_are_those_planted(fixture):
    """A global holds the last of five blocks. A child that calls exec has no snapshot, nor has the
    large rank."""
    scanned = 2 if Path(fixture).name == "scanned" else 1
    assert classes(report(extract(fixture)), "leak") == \
        (scanned * 400_000, scanned * 4, 0, 0, scanned * 100_000)


@each("attached", "abandoned")
def test_attached_knows_its_end_and_the_older_blocks(fixture):
    heap = report(extract(fixture))
    is_detached = Path(fixture).name == "attached"
    assert heap["attached"] == {"end": "detach" if is_detached else "abandoned", "earlier_frees": 3}
    assert heap["wrong_frees"] == 0 and "unknown_frees" not in heap["warning_codes"]
    assert sums(heap, "refill")["allocs"] < (1 if is_detached else 300)


@each("levels")
def test_notes_give_the_level_at_each_marker(fixture):
    experiment = extract(fixture)
    assert [sums(report(experiment, "--at", marker), "fill_stock")["leaked_bytes"]
            for marker in ("stocked", "sold")] == [STOCK, 0]
    assert report(experiment)["events"] == 0


@each("daemon")
def test_a_childs_frees_lessen_only_what_it_has_inherited(fixture):
    experiment = extract(fixture)
    assert sums(report(experiment), "fill_stock")["leaked_bytes"] == STOCK
    assert report(experiment, "--process", "_f1")["inherited_bytes"] == STOCK - 2 * ITEM


@each("daemon")
def test_another_users_thread_has_its_name(fixture):
    threads = report(extract(fixture), view="threads")["threads"]
    assert [(row["lineage"], row["bytes"]) for row in threads if row["name"] == "clerk"] == \
        [("_f1", 500_000)]


@each("daemon")
def test_a_suspended_threads_block_is_left_out(fixture):
    heap = report(extract(fixture))
    assert sums(heap, "daemon_like")["bytes"] - sums(heap, "in_child")["bytes"] == STOCK


@each("allocator")
def test_own_allocators_blocks_count(fixture):
    heap = report(extract(fixture))
    assert sums(heap, "allocator")["bytes"] - sums(heap, "leak")["bytes"] == 32 + 64
    # `symbols` depends on whether this machine has the C library that was recorded.
    assert (heap["totals"]["frees"], set(heap["warning_codes"]) - {"symbols"}) == \
        (1, {"own_malloc"})


@each("wrong_frees")
def test_wrong_frees_have_their_stacks(fixture):
    errors = report(extract(fixture), view="errors")["errors"]
    assert {(row["error"], row["block_bytes"], row["block_offset"], function_names(row["free"])[1])
            for row in errors} == \
        {("double_free", 32, 0, "free_twice"), ("invalid_free", 64, 16, "free_inside")}


@each("generated")
def test_callers_without_unwind_tables_are_marked_as_guessed(fixture):
    stacks = stacks_holding(report(extract(fixture)), "callback")
    assert [stack["guessed"] for stack in stacks] == [True] * 4


@each("objects")
def test_objects_are_live_at_shutdown(fixture):
    assert report(extract(fixture))["shutdown"] == \
        {"processes": 1, "shutdown_bytes": 50 * 333, "shutdown_blocks": 50}


@each("ranks")
def test_each_rank_has_its_peak_and_the_large_one_no_snapshot(fixture):
    job = report(extract(fixture), view="ranks")
    assert {row["rank"]: row["peak_bytes"] for row in job["ranks"]} == \
        {0: 500_000, 1: 500_000 + STOCK}
    assert job["scan"]["reason_code"] == "too_large"
