"""Thousands of threads, children or live blocks each cost the program little, and all count."""
import json
import math
import os
import re
from pathlib import Path

import pytest

from attaching import Recorder, Subject, known_calls
from harness import (COLLECT, IN_A_CROWD, LIVE, WORKLOADS, collect, compile_program, report,
                     require, run, sums, wait_until)
from mounts import fill, mounted
from patient import pass_, reach, recording

pytestmark = pytest.mark.unsanitized

MODES = [pytest.param(options, id=" ".join(options) or "plain")
         for options in ((), ("--live",), LIVE, ("--sample", "524288"))]


def added_by(options, *arguments):
    """Returns how much higher each of the workload's figures is under collect."""
    command = [compile_program(WORKLOADS / "crowds.c"), *arguments]
    alone = json.loads(run(command).stdout)
    profiled = json.loads(collect("-O", "run.er", "--scan", "off", *options, *command).stdout)
    return {figure: profiled[figure] - alone[figure] for figure in alone}


def added_by_more(options, kind, count, *arguments):
    """The same, less what any process pays. The larger run's experiment stays."""
    few, many = (added_by(options, kind, each, *arguments) for each in (16, 16 + count))
    return {figure: many[figure] - few[figure] for figure in few}


@pytest.mark.parametrize("options", MODES)
def test_quiet_threads_take_little_memory_and_few_mappings(options):
    count = 2000
    added = added_by_more(options, "threads", count, 3)
    assert added["resident"] < count * 20 * 1024
    assert added["mappings"] < count / 25
    if "--sample" not in options:
        found = sums(report("run.er"), "crowd_member")
        assert (found["allocs"], found["leaked_blocks"]) == (3 * (16 + count), 16 + count)


@pytest.mark.parametrize("packing", ["on", "off"])
def test_busy_threads_do_not_take_a_mapping_each(packing):
    count, allocations = 500, 2500
    added = added_by_more(("-z", packing), "threads", count, allocations)
    assert added["mappings"] < count / 2
    heap = report("run.er")
    assert heap["warnings"] == []
    assert sums(heap, "crowd_member")["allocs"] == allocations * (16 + count)


@pytest.mark.parametrize("size", [24, 250, 600, 1000])
def test_live_blocks_take_little_more_than_twice_their_records(size):
    count, most = 200_000, 2.6 * 40
    added = added_by_more(LIVE, "blocks", count, size)
    assert Path("run.er/live").stat().st_size < count * most
    assert added["resident"] < count * most + 500_000
    assert sums(report("run.er"), "hold_blocks")["leaked_blocks"] == 16 + count


@pytest.mark.parametrize("kind, letter", [("fork", "f"), ("clone", "C"), ("sys_clone", "C"),
                                          ("vfork", "x"), ("spawn", "x")])
def test_child_does_not_try_the_names_of_all_its_elders(kind, letter):
    count = 128
    run([require("strace"), "-f", "--seccomp-bpf", "-o", "calls", "-e", "trace=mkdirat,newfstatat",
         COLLECT, "-O", "run.er", "--scan", "off", compile_program(WORKLOADS / "crowds.c"),
         "children", kind, count])
    assert {path.name for path in Path("run.er").glob("*.er")} == \
        {f"_{letter}{number + 1}.er" for number in range(count)}
    tries = re.findall(rf'/\.\./_{letter}\d+\.er"', Path("calls").read_text())
    assert count <= len(tries) <= count * (2 * math.log2(count) + 3)


@pytest.mark.parametrize("options", [(), ("--live",)], ids=["plain", "live"])
def test_attachments_to_a_crowd_leave_no_file_mapped(options):
    with Subject(compile_program("subject.c", *IN_A_CROWD, "-DRESTLESS"), "reading") as process:
        for name in ("first.er", "second.er"):
            with Recorder(process.pid, *options, name=name):
                wait_until(lambda name=name: len(report(name, view="threads")["threads"]) > 100)
                process.tell("work")
                process.tell("fork")
            process.tell("work")
            assert name not in Path(f"/proc/{process.pid}/maps").read_text()
            assert known_calls(name, times=2)["warning_codes"] == []


@pytest.mark.parametrize("flags", [(), IN_A_CROWD, (*IN_A_CROWD, "-DQUIET")],
                         ids=["alone", "busy crowd", "quiet crowd"])
def test_writer_leaves_no_hole_beside_a_chunk(flags):
    """The kernel may write a hole together with a reserved page, which fails on a full disk."""
    program = compile_program("patient.c", *flags)
    with recording("run.er", program, *["work"] * 3, "wait:look", options=["-z", "off"]):
        reach("look")
        with open("run.er/heaptrace", "rb") as file:
            assert os.lseek(file.fileno(), 0, os.SEEK_HOLE) == os.fstat(file.fileno()).st_size


@pytest.mark.parametrize("packing", ["on", "off"])
@pytest.mark.parametrize("kind", ["overlayfs", "ext4"])
def test_full_disk_stops_the_recording_of_a_crowd_only(kind, packing):
    program = compile_program("patient.c", *IN_A_CROWD, "-DQUIET")
    with mounted(kind) as disk:
        steps = ["little", "wait:full", *["work"] * 50]
        with recording(disk / "run.er", program, *steps, options=["-z", packing]) as process:
            reach("full")
            fill(disk)
            pass_("full")
            assert process.wait(60) == 0 and Path("done").exists()
        heap = report(disk / "run.er")
        assert sums(heap, "work_in_crowd")["allocs"] == 140 and "stopped" in heap["warning_codes"]
