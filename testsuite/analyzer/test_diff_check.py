"""The verbs `diff` and `check`."""
import contextlib
import csv
import json
import shutil
from pathlib import Path

import pytest

import synthetic as s
from harness import analyzer, compile_text, function_names, record, report

PROGRAM = """#include <stdlib.h>
    void *volatile kept;
    __attribute__((noipa)) void steady(void) { kept = malloc(5000); }
    __attribute__((noipa)) void changed(void) { kept = malloc(SIZE); }
    __attribute__((noipa)) void ONLY(void) { kept = malloc(64); }
    int main(void) { steady(); changed(); ONLY(); return 0; }"""


@pytest.fixture(scope="module")
def folder_of_builds(tmp_path_factory):
    """The second is built over the first, with its lines and code moved."""
    with contextlib.chdir(tmp_path_factory.mktemp("builds")):
        record(compile_text(PROGRAM, "-DSIZE=1000", "-DONLY=gone"), name="old.er")
        record(compile_text("\n\nint padding(int n) { return n * n; }\n" + PROGRAM,
                            "-DSIZE=1600", "-DONLY=added", "-O0"), name="new.er")
        return Path.cwd()


@pytest.fixture
def builds(folder_of_builds):
    return [shutil.copytree(folder_of_builds / name, Path(name).absolute())
            for name in ("old.er", "new.er")]


def diff(*arguments):
    return json.loads(analyzer("diff", "--format=json", "--limit=0", *arguments).stdout)


def test_diff_survives_a_rebuild(builds):
    found = diff(*builds)
    assert {function_names(stack)[1]: (stack["bytes"], stack["allocs"], stack["before"]["bytes"])
            for stack in found["stacks"]} == \
        {"changed": (600, 0, 1000), "added": (64, 1, 0), "gone": (-64, -1, 64)}
    assert found["totals"] == {"allocs": 0, "bytes": 600, "frees": 0, "leaked_blocks": 0,
                               "leaked_bytes": 600, "peak_bytes": 600, "lost_bytes": 600,
                               "lost_blocks": 0, "indirectly_lost_bytes": 0, "reachable_bytes": 0,
                               "possibly_lost_bytes": 0, "unscanned_bytes": 0}
    assert found["after"] == report(builds[1])["totals"] and not found["warnings"]
    assert diff(*builds[::-1])["totals"]["bytes"] == -600
    assert diff("--function", "gone", *builds)["totals"]["bytes"] == -64


def test_diff_as_text_and_csv(builds):
    text = analyzer("diff", *builds).stdout
    assert "1000 B  1.56 KiB  +600 B  changed  program.c:7" in text and "steady" not in text
    rows = csv.DictReader(analyzer("diff", "--format=csv", *builds).stdout.splitlines())
    assert {row["function"]: (row["before"], row["after"], row["change"])
            for row in rows if row["metric"] == "bytes"} == \
        {"": ("6064", "6664", "600"), "changed": ("1000", "1600", "600"),
         "added": ("0", "64", "64"), "gone": ("64", "0", "-64")}


def test_callers_that_do_not_fit_go_below_their_place():
    place, caller = "p" * 40, "c" * 30
    for name, size in (("old.er", 100), ("new.er", 300)):
        process = s.Process(name)
        process.malloc(1, 16, size, place, caller)
        process.write()
    assert analyzer("diff", "--sort=bytes", "old.er", "new.er").stdout.splitlines()[-2:] == [
        f"   100 B  300 B  +200 B  {place}", f"{'':27}from {caller}"]


def test_diff_of_stripped_builds_ignores_offsets():
    flags = ("-DSIZE=1000", "-DONLY=same", "-s")
    record(compile_text(PROGRAM, *flags), name="old.er")
    record(compile_text(PROGRAM, *flags, "-O0"), name="new.er")
    assert diff("old.er", "new.er")["stacks"] == diff("old.er", "old.er")["stacks"] == []


@pytest.mark.parametrize("limits, status", [
    ("--max-peak 6664", 0), ("--max-peak 6663", 1), ("--max-peak 6.6K", 0),
    ("--max-leaked 0", 1), ("--max-leaked 1600 --function changed", 0),
    ("--max-allocs 3", 0), ("--max-allocs 2 --max-peak 1G", 1),
    ("--baseline old.er --max-peak +600", 0), ("--baseline old.er --max-peak +599", 1),
    ("--baseline old.er --max-leaked +10%", 0), ("--baseline old.er --max-leaked 9.8%", 1),
    ("--baseline old.er --max-allocs +0", 0),
    ("--baseline old.er --max-peak +1M --max-peak 6K", 1),
    ("--max-leaked 0 --function misspelt", 1), ("--max-leaked 0 --at 1h", 1),
    ("--max-leaked 0 --kind java", 1), ("--max-leaked 0 --kind pool", 1),
])
def test_check(builds, limits, status):
    result = analyzer("check", *limits.split(), "new.er", status=status)
    assert ("FAIL" in result.stdout) == bool(status)
    analyzer("check", "--format=csv", *limits.split(), "new.er", status=status)
    found = analyzer("check", "--format=json", *limits.split(), "new.er", status=status)
    assert json.loads(found.stdout)["passed"] == (not status)


def test_check_names_the_places_at_fault(builds):
    def places(*limits):
        found = json.loads(analyzer("check", "--format=json", *limits, "new.er", status=1).stdout)
        return [(place["function"], place["value"]) for place in found["places"]]
    assert places("--max-peak", "1K") == [("steady", 5000), ("changed", 1600), ("added", 64)]
    assert places("--baseline", "old.er", "--max-peak", "+0") == [("changed", 600), ("added", 64)]


@pytest.mark.parametrize("ending, code", [
    ({"lost": 3}, "lost_events"), ({"stop": (1, 0, 5)}, "stopped"), ({"end": s.SIGNAL}, "killed")])
def test_check_refuses_an_incomplete_recording(ending, code):
    for name, options in (("whole.er", {}), ("cut.er", ending)):
        process = s.Process(name)
        process.malloc(1, 16, 10, "main")
        process.write(**options)
    assert f"--allow {code}" in analyzer("check", "--max-peak=1M", "cut.er", status=1).stdout
    analyzer("check", "--max-peak=1M", "--allow", code, "cut.er")
    analyzer("check", "--max-peak=+0", "--baseline=cut.er", "whole.er", status=1)


def test_a_program_killed_after_exec_is_seen_as_killed():
    experiment = record("env", "sh", "-c", "kill -KILL $$", status=-9)
    assert "--allow killed" in analyzer("check", "--max-peak=1G", experiment, status=1).stdout
    assert "ended by signal 9" in analyzer(experiment).stdout
    analyzer("check", "--max-peak=1G", record("sh", "-c", "sh -c 'kill -KILL $$'; exit 0"))
