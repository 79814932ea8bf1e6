"""Pauses, markers, size ranges, stops and the calls that a program can make."""
import os
import shlex
import time
from pathlib import Path

import pytest

from attaching import Recorder, Subject
from harness import (BUILD, COLLECT, LINKED, LIVE, PYTHON, analyzer, compile_program, compile_text,
                     record, report, require, run, sums, unavailable, wait_until)
from patient import pass_, reach, recording


@pytest.fixture
def program():
    return compile_program("controlled.c", *LINKED)


def heap_after(program, steps, *options):
    return report(record(program, *steps.split(), options=options))


def figures(heap):
    return heap["totals"]["allocs"], heap["totals"]["bytes"], heap["totals"]["leaked_bytes"]


def warns(heap, words):
    return any(words in warning for warning in heap["warnings"])


def test_program_runs_without_the_profiler(program):
    assert run([program, "pause", "carve", "mark", "runtime", "terminate"]).stdout == "done\n"


@pytest.mark.parametrize("steps, options, expected", [
    ("first pause second resume third", [], (20, 4000, 4000)),
    ("first pause release resume", [], (10, 1000, 0)),
    ("first pause grow resume", [], (10, 1000, 0)),
    ("pause first resume release second", [], (10, 2000, 2000)),
    ("pause first resume grow", [], (10, 50000, 50000)),
    ("first pause exec second resume third", [], (20, 4000, 4000)),
    ("first signal second signal third", ["-y", "USR1"], (10, 2000, 2000)),
    ("first signal second signal third", ["-y", "USR1,r"], (20, 4000, 4000)),
    ("first second third", ["-H", "200-300"], (10, 2000, 2000)),
    ("first second third", ["-H", "200"], (20, 5000, 5000)),
    ("first grow", ["-H", "1-1000"], (10, 1000, 0)),
    ("first release third", ["-H", "200"], (10, 3000, 3000)),
    ("first second", ["-H", "off"], (0, 0, 0)),
])
def test_what_is_left_out_makes_no_leak(program, steps, options, expected):
    heap = heap_after(program, steps, *options)
    assert figures(heap) == expected
    assert not warns(heap, "unknown")


def test_terminate_sets_a_cut_off(program):
    experiment = record(program, "first", "terminate", "release", "second")
    assert figures(report(experiment)) == (10, 1000, 1000)
    assert warns(report(experiment), "stopped")
    assert "live at stop" in analyzer(experiment).stdout.lower()


def recorded_in_time(program, seconds, options):
    """Runs one phase before the span from `seconds` to twice that, one in it and one after it.

    Returns the experiment, or None if the machine was so busy that a phase may have been late.
    """
    begun, over, experiment = f"begun-{seconds}", f"over-{seconds}", f"{seconds}.er"
    earliest_start = time.monotonic()
    with recording(experiment, program, "first", f"wait:{begun}", "second", f"wait:{over}",
                   "release", "third", options=["-t", f"{seconds}-{2 * seconds}", *options]) as job:
        reach(begun)
        latest_start = time.monotonic()
        wait_until(lambda: time.monotonic() > latest_start + seconds)
        pass_(begun)
        reach(over)
        if max(latest_start, time.monotonic() - seconds) > earliest_start + 0.9 * seconds:
            return None
        wait_until(lambda: time.monotonic() > latest_start + 2 * seconds)
        pass_(over)
        assert job.wait(60) == 0
    return experiment


@pytest.mark.parametrize("options", [[], LIVE], ids=["packets", "statistics"])
def test_span_of_time(program, options):
    attempts = (recorded_in_time(program, seconds, options) for seconds in (0.25, 1, 4, 16))
    heap = report(next(filter(None, attempts)))
    assert figures(heap) == (10, 2000, 2000)
    assert warns(heap, "stopped")


def test_markers_from_a_call_and_a_signal(program):
    experiment = record(program, "first", "mark", "second", "signal", options=["-l", "USR1"])
    header = analyzer("header", experiment).stdout
    assert "<half> & way" in header and "signal" in header


PHASES = """
#include <heapledger/heapledger.h>
#include <stdlib.h>
void *volatile block;
int main(void) {
    block = malloc(1000);
    heapledger_mark("loaded");
    heapledger_pause();
    heapledger_pause();
    block = malloc(20000);
    heapledger_resume();
    block = malloc(300);
    heapledger_pause();
    block = malloc(40000);
    collector_resume();
    block = malloc(4);
}
"""


@pytest.mark.parametrize("name", ["phases.c", "phases.cpp"])
def test_our_names_for_the_calls(name):
    program = compile_text(PHASES, *LINKED, name=name)
    run([program])
    experiment = record(program, options=["--scan", "on"])
    assert sums(report(experiment), "main")["bytes"] == 1304
    assert sums(report(experiment, "--at", "loaded"), "main")["bytes"] == 1000


FOREIGN_PHASES = """
import ctypes, sys
print("ready", flush=True)
input()
calls, malloc = ctypes.CDLL(sys.argv[1] or None), ctypes.CDLL(None).malloc
malloc(10_000_000)
calls.heapledger_mark(b"loaded")
calls.heapledger_pause()
malloc(20_000_000)
calls.heapledger_resume()
malloc(40_000_000)
print("ok", flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("way", ["not linked", "stub library", "attached"])
def test_our_names_can_be_looked_up(way):
    library = BUILD / "lib" / "libheapledger.so.1" if way == "stub library" else ""
    command = require(PYTHON), "-c", FOREIGN_PHASES, library
    if way == "attached":
        with Subject(*command) as process, Recorder(process.pid):
            process.tell()
    else:
        record(*command, input=b"\n")
    assert [report("run.er", *moment)["totals"]["leaked_bytes"] // 10_000_000
            for moment in (["--at", "loaded"], [])] == [1, 5]


def test_pool_blocks_are_a_kind_of_their_own(program):
    experiment = record(program, "carve")
    assert figures(report(experiment)) == (1, 1000, 1000)
    assert sums(report(experiment, "--kind", "pool"), "carve") == {
        "allocs": 10, "bytes": 500, "leaked_blocks": 3, "leaked_bytes": 150, "peak_bytes": 500}


def test_runtime_reports_blocks(program):
    assert sums(heap_after(program, "runtime"), "report_for_runtime") == {
        "allocs": 2, "bytes": 77, "leaked_blocks": 1, "leaked_bytes": 7, "peak_bytes": 77}


def test_runtime_reports_ranges_of_the_kind_that_it_names(program):
    experiment = record(program, "ranges")
    for kind, mapped, left in (("pool", 3000, 2000), ("mmap", 500, 500), ("malloc", 0, 0)):
        found = sums(report(experiment, "--kind", kind), "map_ranges")
        assert (found["bytes"], found["leaked_bytes"]) == (mapped, left), kind


@pytest.mark.parametrize("limit", range(300, 320, 4))
def test_stop_by_another_process_holds_for_statistics(program, limit):
    """One page more or less decides whether a process meets the limit as it starts, or later."""
    script = """
        "$0" first wait:stopped second &
        until [ -e stopped.waiting ]; do :; done
        for i in $(seq 60); do /bin/true; done
        touch stopped; wait"""
    heap = report(record("sh", "-c", script, program, options=[*LIVE, "-L", f"{limit}K"]))
    assert warns(heap, "-L")
    assert (sums(heap, "first")["allocs"], sums(heap, "second")["allocs"]) == (10, 0)


def check_stopped_in_flood(heap, cause):
    assert sums(heap, "first")["allocs"] == 10 and sums(heap, "second")["allocs"] == 0
    flood = sums(heap, "flood")
    assert 1000 < flood["allocs"] < 200000 and flood["leaked_blocks"] <= 1
    assert warns(heap, "stopped") and warns(heap, cause), heap["warnings"]


def test_size_limit_stops_the_recording(program):
    check_stopped_in_flood(heap_after(program, "first flood second", "-L", "2"), "-L")
    assert Path("run.er/heaptrace").stat().st_size <= 2 << 20


def test_file_size_limit_stops_the_recording(program):
    command = ["sh", "-c", 'ulimit -f 2048 && exec "$@"', "sh", program, "first", "flood", "second"]
    check_stopped_in_flood(report(record(*command)), "too large")


@pytest.mark.parametrize("packing", ["off", "on"])
def test_full_disk_stops_the_recording(program, packing):
    unshare = [require("unshare"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if run([*unshare, "true"], status=None).returncode:
        unavailable("no mount namespace can be made here")
    Path("disk").mkdir()
    command = shlex.join(map(str, [COLLECT, "-a", "off", "-z", packing, "-o", "disk/run.er",
                                   program,
                                   "first", "flood", "second"]))
    script = f"mount -t tmpfs -o size=400k tmpfs disk && {command} && cp -r disk/run.er ."
    assert run([*unshare, "sh", "-c", script]).stdout == "done\n"
    check_stopped_in_flood(report("run.er"), "No space")


@pytest.mark.parametrize("choice, folders, allocs", [
    ("on", ["_f1.er", "_f1_x1.er"], 10), ("off", [], 0), ("=^contr", ["_f1_x1.er"], 10),
    ("=_f1$", ["_f1.er"], 0)])
def test_choice_of_descendants(program, choice, folders, allocs):
    experiment = record("bash", "-c", '"$0" first; true', program, options=["-F", choice])
    assert sorted(path.name for path in experiment.glob("_*")) == folders
    heap = report(experiment)
    assert sums(heap, "first")["allocs"] == allocs
    assert warns(heap, "-F") == (choice != "on")
