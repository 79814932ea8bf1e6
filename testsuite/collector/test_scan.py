"""Pointer snapshots: when they are taken, what they cost the program, and why there may be none."""
import os
import resource
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness import (COLLECT, LEAKS_ALLOWED, LIVE, analyzer, compile_program, record, report,
                     require, run, wait_until)
from lost_programs import (ALLOCATORS, KNOWN, LOST_BYTES, SCAN, classes, known_classes, lost_bytes,
                           preloading, record_known, record_running, running_program)
from patient import pass_, reach, recording
from serving import serve

HEADER = struct.Struct("<IIQQQQQHHI")


def assert_no_classes(experiment, code, advice, *options):
    heap = report(experiment, *options)
    assert heap["scan"]["reason_code"] == code and "lost_bytes" not in heap["totals"]
    assert not any("lost_bytes" in stack for stack in heap["stacks"])
    assert advice in analyzer("lost", *options, experiment).stdout
    assert "--allow no_snapshot" in \
        analyzer("check", "--max-lost", "1G", *options, experiment, status=1).stdout


@pytest.mark.parametrize("options", [SCAN, (*SCAN, *LIVE), (*SCAN, "--live", "-z", "on")],
                         ids=["traced", "live", "both"])
@pytest.mark.parametrize("allocator", [None, *ALLOCATORS])
def test_classes_under_each_allocator(allocator, options):
    experiment = record_known(options=options, env=preloading(allocator))
    assert known_classes(experiment) == KNOWN
    assert lost_bytes(experiment) == LOST_BYTES
    assert "unknown_allocator" not in report(experiment)["warning_codes"]
    assert report(experiment, view="holders")["holders"][0]["name"] == "cache"


def test_each_marker_has_its_snapshot():
    experiment = record_running("two_markers")
    assert [lost_bytes(experiment, *moment) for moment in (
        ["--at", "warm"], ["--to", "later"], ["--from", "warm", "--to", "later"], [])] == \
        [1000, 3000, 2000, 4000]
    analyzer("check", "--max-lost", "1000", "--at", "warm", experiment)
    assert_no_classes(experiment, "no_process", "at this moment", "--at", "0")
    assert_no_classes(record_running("two_markers", ()), "window", "--scan on", "--at", "warm")


def test_a_running_server_is_asked_by_a_signal():
    with recording("run.er", running_program(), "server", options=(*SCAN, "-l", "USR1")) as process:
        wait_until(Path("ready").exists)
        assert_no_classes("run.er", "running", "marker")
        pid = report("run.er", view="processes")["processes"][0]["pid"]
        with serve("run.er") as server:
            os.kill(pid, signal.SIGUSR1)
            wait_until(lambda: report("run.er")["scan"]["processes"])
            assert lost_bytes("run.er") == lost_bytes("run.er", "--at", "signal") == 1000
            os.kill(pid, signal.SIGTERM)
            process.wait()
            server.wait_until(lambda answer: answer["totals"].get("lost_bytes") == 1000)
    assert "at the marker 'signal'" in analyzer("run.er").stdout
    assert report("run.er", view="lost")["warning_codes"] == ["earlier_snapshot"]
    analyzer("check", "--max-lost=1000", "--allow=killed", "--at=signal", "run.er")


@pytest.mark.parametrize("allocator", [None, "libjemalloc.so"])
def test_busy_threads_lose_nothing(allocator):
    experiment = record_running("busy_threads", env=preloading(allocator))
    for marker in range(1, 13):
        totals = report(experiment, "--at", f"busy#{marker}")["totals"]
        assert (totals["lost_bytes"], totals["unscanned_bytes"]) == (0, 0)


def test_waiting_threads_are_not_disturbed():
    heap = report(record_running("waiting_threads"), "--at", "waiting")
    assert classes(heap, "wait_in_a_call") == (0, 0, 0, 0, 500)
    assert classes(heap, "watch_connection") == (0, 0, 0, 0, 800)


@pytest.mark.parametrize("case", ["futex_reused", "futex_unmapped"])
def test_a_thread_that_sleeps_on_freed_memory_is_not_woken(case):
    experiment = record_running(case)
    assert lost_bytes(experiment, "--at", "abandoned") == lost_bytes(experiment) == 10


def test_pointers_pass_through_inherited_blocks():
    experiment = record_running("forks")
    for lineage, expected in (("_f1", (111, 222)), ("_f1_f1", (44, 333))):
        totals = report(experiment, "--process", lineage)["totals"]
        assert (totals["lost_bytes"], totals["reachable_bytes"]) == expected
    assert lost_bytes(experiment) == 155
    assert_no_classes(experiment / "_f1.er", "heritage", "all processes")


def test_short_lived_children_are_left_out_by_default():
    experiment = record_running("forks", options=())
    heap = report(experiment)
    assert (heap["totals"]["lost_bytes"], heap["totals"]["unscanned_bytes"]) == (0, 710)
    assert "in 2 processes: short-lived children need collect --scan on" in \
        analyzer(experiment).stdout
    assert "--allow unscanned" in analyzer("check", "--max-lost=0", experiment, status=1).stdout


def test_an_image_that_calls_exec_needs_no_snapshot():
    experiment = record("env", "sh", "-c", 'exec "$0"', compile_program("lost/known.c"))
    assert known_classes(experiment) == KNOWN
    analyzer("check", "--max-lost", "4K", experiment)


def test_a_large_process_needs_scan_on():
    assert_no_classes(record_running("large", options=()), "too_large", "--scan on")
    assert "not known" in analyzer("run.er").stdout
    assert lost_bytes(record_running("large")) == 10


@pytest.mark.parametrize("case, options, status, code, advice", [
    ("secret", ("--scan", "off"), 0, "scan_off", "--scan on"),
    ("secret", (*SCAN, "--sample", "100"), 0, "sampled", "without --sample"),
    ("secret", (*SCAN, "-H", "100-200"), 0, "size_range", "-H on"),
    ("secret", (*SCAN, "-H", "off"), 0, "no_heap", "-H on"),
    ("paused", SCAN, 0, "paused", "all of the run"),
    ("stopped", SCAN, 0, "stopped", "marker"),
    ("killed", SCAN, -signal.SIGKILL, "killed", "marker"),
])
def test_no_class_is_guessed(case, options, status, code, advice):
    assert_no_classes(record_running(case, options, status=status), code, advice)


def test_a_sanitizers_address_space_is_refused():
    program = compile_program("lost/known.c", "-fsanitize=address")
    assert_no_classes(record(program, options=SCAN, env=LEAKS_ALLOWED), "too_wide", "sanitizer")


def test_a_debugger_keeps_its_threads():
    assert_no_classes(record_running("debugged"), "traced", "debugger", "--process", "_f1")


@pytest.mark.parametrize("call, code", [("ptrace", "not_held"), ("process_vm_readv", "unreadable")])
@pytest.mark.parametrize("punishment", ["fail", "kill"])
@pytest.mark.unsanitized
def test_a_forbidden_call_costs_only_the_classes(call, code, punishment):
    forbid = [compile_program("lost/forbid.c"), call, punishment, COLLECT, "-O", "run.er"]
    run([*forbid, running_program(), "with_a_thread"])
    assert_no_classes("run.er", code, "allow it ptrace")
    if call == "ptrace":  # A lone thread waits of its own accord.
        run([*forbid, running_program(), "two_markers"])
        assert lost_bytes("run.er") == 4000


@pytest.mark.unsanitized
def test_a_process_that_may_not_be_read():
    without_ptrace = [require("setpriv"), "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []
    run([*without_ptrace, COLLECT, "-O", "run.er", running_program(), "secretive"])
    assert_no_classes("run.er", "unreadable", "allow it ptrace")


def test_a_process_that_collect_never_found_does_not_wait_for_it():
    steps = "wait:first", "exec", "wait:second"
    with recording("run.er", compile_program("patient.c"), *steps) as process:
        reach("first")
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        pass_("first")
        reach("second")
        shutil.rmtree("run.er/_x1.er")
        process.send_signal(signal.SIGCONT)
        pass_("second")
        assert process.wait(60) == 0


@pytest.mark.unsanitized  # The sanitizers need descriptors of their own.
def test_collect_without_a_descriptor_for_the_snapshot():
    steps = "work", "wait:end"
    with recording("run.er", compile_program("patient.c"), *steps, options=SCAN) as process:
        reach("end")
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (0, 0))
        pass_("end")
        assert process.wait(60) == 0
    assert_no_classes("run.er", "unanswered", "ulimit -Hn")


def test_only_pointers_are_stored():
    stored = (record_running("secret") / "pointers").read_bytes()
    payload = run([require("zstd"), "-dc"], input=stored[HEADER.size:], text=False).stdout
    assert len(payload) > 2000 and b"horse" not in payload


@pytest.mark.parametrize("damage", ["header", "payload", "cut"])
def test_a_damaged_snapshot_gives_a_warning_and_no_classes(damage):
    experiment = record_known()
    whole, data = report(experiment)["totals"], bytearray((experiment / "pointers").read_bytes())
    if damage == "cut":
        del data[-5:]
    else:
        data[20 if damage == "header" else len(data) // 2] ^= 0x10
    (experiment / "pointers").write_bytes(data)
    assert_no_classes(experiment, "damaged_snapshot", "run.er/pointers: the snapshot at byte 0")
    heap = report(experiment)
    assert heap["warning_codes"] == ["damaged_snapshot"] and heap["totals"].items() < whole.items()
    assert report(experiment, view="holders")["holders"] == []
