"""Whether a recorded process is still there: without a lock, and across PID namespaces."""
import os
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness import (ANALYZER, COLLECT, analyzer, collect, is_running, record, report, run,
                     unavailable, wait_until, watcher_named_in)
from mounts import mounted
from on_disk import END_EXIT, control, memory_readings, wait_for_writers
from patient import pass_, reach, recording, rounds_of_work, warning_codes

NEW_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]
# As in a container that has no CAP_SYS_PTRACE.
WITHOUT_PTRACE = ["setpriv", "--bounding-set=-sys_ptrace"]
# Offsets in `control`; see experiments/format/control.h.
BOOT, BIRTH, PID, IS_ON_NETWORK = 128, 136, 164, 181


@pytest.fixture(params=["overlayfs", "tmpfs"])
def experiment(request):
    with mounted(request.param) as disk:
        yield disk / "run.er"


@pytest.fixture
def on_overlay():
    with mounted("overlayfs") as disk:
        yield disk / "run.er"


@pytest.fixture
def root():
    if os.geteuid():
        unavailable("making a PID namespace needs root")


def pack(experiment, *around):
    """Returns why it is refused, or ""."""
    result = run([*around, ANALYZER, "pack", experiment], status=None)
    return result.stderr if result.returncode else ""


def assert_left_alone(experiment, *around):
    assert "it is still being recorded" in pack(experiment, *around)
    assert "still being recorded" in run([*around, COLLECT, "-O", experiment, "true"],
                                         status=125).stderr
    assert "still being recorded" in run([*around, ANALYZER, experiment]).stdout


def finish(experiment):
    pass_("end")
    wait_until(Path("done").exists)
    wait_for_writers(experiment)


def patch(path, offset, layout, value):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(struct.pack(layout, value))


@pytest.mark.parametrize("steps", [
    "daemon work", "daemon work idle", "daemon exec work idle", "daemon work thread idle",
    "daemon work private idle", "work share"])
def test_survivor_of_collect_is_left_alone_until_it_ends(patient, experiment, steps):
    with recording(experiment, patient, *steps.split(), "wait:end", "work",
                   options=["-z", "on"]) as process:
        reach("end")
        assert process.wait(60) == 0
        assert_left_alone(experiment)
        assert_left_alone(experiment, *WITHOUT_PTRACE)
        finish(experiment)
    assert pack(experiment) == "" and rounds_of_work(experiment) == 2


@pytest.mark.parametrize("unshare", [NEW_NAMESPACE, NEW_NAMESPACE[:-1]], ids=["proc", "no-proc"])
def test_process_in_a_namespace_below_is_found(patient, experiment, unshare):
    with recording(experiment, *unshare, patient, "child", "work", "idle", "wait:end", "work",
                   options=["-z", "on"]) as process:
        reach("end")
        # collect has seen that the child is gone, and packed it whole.
        wait_until(lambda: (experiment / "_f1_x1_f1.er/heaptrace").stat().st_size == 0)
        process.kill()
        process.wait()
        assert_left_alone(experiment)
        finish(experiment)
    assert pack(experiment) == "" and rounds_of_work(experiment) == 3


def test_host_sees_a_container_through_its_upper_layer(patient, on_overlay):
    upper = Path("layers/upper/run.er")
    with recording(on_overlay, patient, "work", "idle", "wait:end", "work",
                   around=NEW_NAMESPACE) as process:
        reach("end")
        assert_left_alone(upper)
        pass_("end")
        assert process.wait(60) == 0
    assert pack(upper) == "" and (rounds_of_work(upper), warning_codes(upper)) == (2, [])


def test_process_out_of_sight_is_not_taken_for_dead(patient, on_overlay):
    with recording(on_overlay, patient, "daemon", "work", "wait:busy", "idle", "wait:end",
                   "work") as process:
        reach("busy")
        assert process.wait(60) == 0
        watcher = watcher_named_in(process.said())
        os.kill(watcher, signal.SIGKILL)
        wait_until(lambda: not is_running(watcher))
        assert_left_alone(on_overlay, *NEW_NAMESPACE)
        pass_("busy")
        reach("end")
        assert "cannot tell" in pack(on_overlay, *NEW_NAMESPACE)
        assert "may still be" in run([*NEW_NAMESPACE, ANALYZER, on_overlay]).stdout
        copy = shutil.copytree(on_overlay, on_overlay.with_name("copy.er"))
        assert pack(copy, *NEW_NAMESPACE) == "" and rounds_of_work(copy) == 1
        finish(on_overlay)
    assert rounds_of_work(on_overlay) == 2


def test_finished_experiment_is_finished_from_anywhere(patient, on_overlay):
    record(patient, "child", "exec", "work", name=on_overlay)
    assert pack(on_overlay, *NEW_NAMESPACE) == ""


def record_and_kill(patient, experiment, *steps):
    with recording(experiment, patient, *steps, "work", "wait:never") as process:
        reach("never")
        process.send_signal(signal.SIGSTOP)
    wait_for_writers(experiment)


@pytest.mark.parametrize("steps", ["", "exec", "child exec raw-exec"])
def test_unseen_end_of_the_program_fails_the_gate(patient, steps):
    record_and_kill(patient, "run.er", *steps.split())
    assert warning_codes("run.er") == ["unknown_end"]
    assert "unknown_end" in analyzer("check", "--max-peak", "1G", "run.er", status=1).stdout
    analyzer("check", "--max-peak", "1G", "--allow", "unknown_end", "run.er")


def test_exit_after_the_death_of_collect_is_a_known_end(patient):
    with recording("run.er", patient, "wait:end", "exec", "work") as process:
        reach("end")
        process.kill()
        finish("run.er")
    assert warning_codes("run.er") == []


@pytest.mark.parametrize("around", [[], WITHOUT_PTRACE], ids=["root", "no-ptrace"])
def test_another_process_with_the_same_pid_is_not_the_writer(patient, on_overlay, around):
    record_and_kill(patient, on_overlay)
    patch(on_overlay / "control", PID, "<I", os.getpid())
    assert pack(on_overlay, *around) == ""


def test_exec_of_an_untraced_program_ends_the_image(patient, on_overlay):
    command = ["sh", "-c", f'exec "{patient}" wait:end']
    with recording(on_overlay, *command, options=["-F", "off"]):
        reach("end")
        wait_until(lambda: report(on_overlay, view="processes")["processes"][0]["end"] == "exec")


@pytest.mark.parametrize("is_on_network, refusal", [(0, ""), (1, "cannot tell")])
def test_writer_of_another_boot(patient, experiment, is_on_network, refusal):
    record_and_kill(patient, experiment)
    patch(experiment / "control", BOOT, "<Q", 1)
    patch(experiment / "control", IS_ON_NETWORK, "B", is_on_network)
    said = pack(experiment)
    assert refusal in said and bool(said) == bool(refusal)
    collect("-O", experiment, "true")


@pytest.mark.parametrize("around, inside", [
    ([], NEW_NAMESPACE), ([], NEW_NAMESPACE[:-1]), (NEW_NAMESPACE, []), (NEW_NAMESPACE[:-1], [])],
    ids=["program", "program-no-proc", "collect", "collect-no-proc"])
def test_resident_size_in_a_namespace_is_the_process_own(root, patient, around, inside):
    def largest():
        return max((sum(reading.parts.values()) - reading.parts["profiler"]
                    for reading in memory_readings("run.er")), default=0)

    with recording("run.er", *inside, patient, "large", "wait:end", around=around) as process:
        wait_until(lambda: largest() > 200 << 20)
        pass_("end")
        assert process.wait(60) == 0
    resident = report("run.er", "--process", "patient", view="memory")["highest_resident_bytes"]
    assert 200 << 20 < resident < 220 << 20


def test_status_goes_to_the_program_and_not_to_its_namesake(root):
    """Both have pid 2: the program below collect, and `true` below the inner shell."""
    script = "unshare --pid --fork sh -c '/bin/true; :'; exit 7"
    run([*NEW_NAMESPACE, COLLECT, "-o", "run.er", "sh", "-c", script], status=7)
    namesakes = [end for end in map(control, Path("run.er").glob("_*.er")) if end.pid == 2]
    assert namesakes and all((end.end, end.end_status) == (END_EXIT, 0) for end in namesakes)


def test_collect_as_the_first_process_of_a_container_reaps_orphans(root):
    script = "orphan=$(sh -c 'true & echo $!'); while kill -0 $orphan; do sleep 0.01; done"
    run([*NEW_NAMESPACE, COLLECT, "-o", "run.er", "sh", "-c", script], timeout=30)
    assert warning_codes("run.er") == []
