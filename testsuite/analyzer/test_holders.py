"""Who holds the blocks that are not lost."""
import csv

from harness import analyzer, compile_program, record, report
from lost_programs import record_known, record_running


def holders(experiment, *options):
    return report(experiment, *options, view="holders")


def test_each_kind_of_holder():
    experiment = record_known()
    found, thread = holders(experiment), report(experiment, view="processes")["processes"][0]["pid"]
    rows = {row["name"]: (row["retained_bytes"], row["retained_blocks"])
            for row in found["holders"]}
    mapping = next(name for name in rows if name.startswith("mapping from map_table, known.c:"))
    assert list(rows.items())[:5] == [
        ("cache", (208_050, 2001)), ("[shared]", (4000, 1)), (mapping, (900, 1)),
        (f"stack of thread {thread}", (600, 1)), ("inside", (500, 1))]
    assert rows[f"thread-local storage of thread {thread}"] == (300, 1)
    totals = found["totals"]
    assert sum(size for size, _ in rows.values()) == \
        totals["reachable_bytes"] + totals["possibly_lost_bytes"]


def test_a_path_leads_from_a_root_to_each_place():
    experiment = record_known()
    paths = {row["function"]: row for row in holders(experiment)["paths"]}
    assert paths["chain"]["path"] == "cache → these" and paths["chain"]["blocks"] == 2000
    title = paths["fill_cache"]
    assert (title["holder"], title["bytes"]) == ("cache", 50)
    assert [(step["function"], step["blocks"]) for step in title["steps"]] == [("chain", 2000)]
    assert f"cache → 2,000 blocks from chain, known.c:{title['steps'][0]['line']} → these" in \
        analyzer("holders", "fill_cache", experiment).stdout
    tables = analyzer("holders", "--format=csv", "share", experiment).stdout.split("\n\n")
    [row] = csv.DictReader(tables[1].splitlines())
    assert row["bytes"] == "4000" and row["holder"] in ("left", "right")


def test_a_filter_leaves_the_ways_as_they_are():
    found = holders(record_known(), "--size", "50")
    assert [(row["name"], row["retained_bytes"]) for row in found["holders"]] == [("cache", 50)]
    assert found["paths"][0]["steps"][0]["blocks"] == 2000


def test_a_stripped_program_is_one_holder():
    found = holders(record(compile_program("lost/known.c", "-s", output="bare")))
    assert (found["holders"][0]["name"], found["holders"][0]["retained_bytes"]) == \
        ("nameless globals of bare", 212_550)


def test_names_come_from_the_archive():
    program = compile_program("lost/known.c")
    experiment = record(program)
    program.unlink()
    assert holders(experiment)["holders"][0]["name"] == "cache"


def test_growth_between_markers_is_net():
    experiment = record_running("two_markers")
    rows = holders(experiment, "--from", "warm", "--to", "later")["holders"]
    assert [(row["name"], row["growth_bytes"], row["retained_bytes"]) for row in rows] == \
        [("sessions", 2080, 2080), ("recent", 0, 52_000)]
    rows = holders(experiment, "--from", "warm")["holders"]
    assert [(row["name"], row["growth_bytes"]) for row in rows] == \
        [("sessions", 3120), ("recent", 0), ("settings", -208_000)]
    assert "+2.03 KiB" in analyzer("holders", "--from=warm", "--to=later", experiment).stdout


def test_growth_is_not_guessed():
    found = holders(record_running("two_markers", options=()), "--from", "warm")
    assert {row["growth_bytes"] for row in found["holders"]} == {None}
    assert found["note_codes"] == ["no_baseline"]


def test_without_a_snapshot_nobody_is_named():
    found = holders(record_known(options=["--scan", "off"]))
    assert (found["holders"], found["paths"], found["warning_codes"]) == ([], [], ["no_snapshot"])
