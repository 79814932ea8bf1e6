"""The same figures on every file system, and a full disk that stops the recording alone."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import analyzer, collect, record, report, wait_until
from mounts import fill, mounted
from on_disk import memory_readings
from patient import pass_, reach, recording, rounds_of_work, warning_codes

KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
DANGER = "a full disk can kill the program"


def is_safe_when_full(kind):
    return kind != "fuse" and ("btrfs" not in kind or KERNEL >= (6, 17))


@pytest.mark.parametrize("options", [["-z", "on"], ["-z", "off", "--live"]],
                         ids=["packed", "statistics"])
@pytest.mark.parametrize("kind", ["overlayfs", "tmpfs", "btrfs", "xfs", "fuse"])
def test_recording_is_exact_packed_and_has_readings(patient, kind, options):
    with mounted(kind) as disk:
        experiment = disk / "run.er"
        steps = "work wait:read work child exec work".split()
        with recording(experiment, patient, *steps, options=options) as process:
            reach("read")
            wait_until(lambda: len(memory_readings(experiment)) > 5)
            if "on" in options:
                wait_until((experiment / "heaptrace.packed").exists)
            pass_("read")
            assert process.wait(60) == 0
            assert (DANGER not in process.said()) == is_safe_when_full(kind)
            assert "still running" not in process.said()
        assert (rounds_of_work(experiment), warning_codes(experiment)) == (4, [])


@pytest.mark.parametrize("options", [["-z", "on"], ["-z", "off", "--live"]],
                         ids=["packed", "statistics"])
@pytest.mark.parametrize("kind", ["btrfs", "overlayfs-on-btrfs", "xfs", "ext4", "overlayfs"])
def test_disk_that_others_fill_stops_the_recording_only(patient, kind, options):
    with mounted(kind) as disk:
        steps = ["little", "wait:full", "little", "child", *["work"] * 50, "exec", "work"]
        with recording(disk / "run.er", patient, *steps, options=options) as process:
            reach("full")
            if not is_safe_when_full(kind):
                assert DANGER in process.said()
                return
            fill(disk)
            pass_("full")
            assert process.wait(60) == 0 and Path("done").exists()
            assert "No space left" in process.said()
        heap = report(disk / "run.er")
        assert heap["totals"]["allocs"] > 0 and "stopped" in heap["warning_codes"]
        analyzer("check", "--max-peak", "1G", disk / "run.er", status=1)


def test_recording_leaves_room_on_a_disk_that_copies_on_write(patient):
    with mounted("btrfs") as disk:
        experiment = record(patient, *["work"] * 200, options=["-z", "off"], name=disk / "run.er")
        assert Path("done").exists() and warning_codes(experiment) == ["stopped"]
        assert 10 < rounds_of_work(experiment) < 200


@pytest.mark.parametrize("options", [[], ["--live"]],
                         ids=["plain", "live"])
@pytest.mark.parametrize("steps", ["work work", "child", "exec work", "raw-exec work"])
def test_old_recording_leaves_a_new_one_of_its_name_alone(patient, steps, options):
    def state():
        return {path: path.stat().st_size for path in Path("run.er").rglob("*")
                if path.name != "memory.samples"}

    with recording("run.er", patient, "little", "wait:old", *steps.split(), options=options) as old:
        reach("old")
        while Path("run.er").exists():  # collect may be adding a file
            shutil.rmtree("run.er", ignore_errors=True)
        with recording("run.er", patient, "work", "wait:new", "work",
                       options=["-a", "off", *options]) as new:
            reach("new")
            before = state()
            pass_("old")
            assert old.wait(60) == 0 and state() == before
            assert "was removed" in old.said() and "read it with" not in old.said()
            pass_("new")
            assert new.wait(60) == 0
    assert (rounds_of_work("run.er"), warning_codes("run.er")) == (2, [])


def test_file_system_that_cannot_map_files_is_refused():
    with mounted("unmappable") as disk:
        said = collect("-d", disk, "touch", "ran", status=125).stderr
        assert "cannot map files" in said and "-d" in said
        assert not Path("ran").exists() and not any(disk.iterdir())
