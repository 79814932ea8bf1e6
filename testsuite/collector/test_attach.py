"""collect -P: what it records, and that the process comes to no harm."""
import itertools
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from attaching import (Recorder, Subject, code_of, kill_at_random, known_calls, let_anyone_trace,
                       wait_for_state)
from harness import (COLLECT, LEAKS_ALLOWED, LIVE, analyzer, collect, compile_program, report,
                     require, require_library, start, stop, sums, wait_until)
from scripting import each, interpreter, language_of

MODES = ("reading", "blocked", "busy", "signals", "forking", "loading", "threads")
OPTIONS = ((), LIVE, ("--depth", "1000", "--free-stacks", "on"), ("--live", "--depth", "100"))


def subject(mode="reading", *flags, **options):
    return Subject(compile_program("subject.c", *flags), mode, **options)


def mappings(pid):
    return Path(f"/proc/{pid}/maps").read_text()


@pytest.mark.parametrize("mode", MODES)
def test_each_window_is_exact_and_leaves_the_code_as_it_was(mode):
    with subject(mode) as process:
        before = code_of(process.pid), code_of(process.pid, "ld-linux")
        for number, options in enumerate(OPTIONS):
            with Recorder(process.pid, *options, name=f"{number}.er"):
                assert code_of(process.pid) != before[0]
                for _ in range(number + 1):
                    process.tell("work")
            process.tell("work")
            assert (code_of(process.pid), code_of(process.pid, "ld-linux")) == before
            assert f"{number}.er" not in mappings(process.pid)
    for number in range(len(OPTIONS)):
        assert set(known_calls(f"{number}.er", number + 1)["warning_codes"]) <= {"live_only"}


def test_the_report_says_that_it_began_in_mid_life():
    with subject() as process, Recorder(process.pid):
        process.tell("work")
    assert report("run.er", view="summary")["attached"] == {"end": "detach", "earlier_frees": 1}
    assert sums(report("run.er", "--kind", "mmap"), "known_mapping")["bytes"] == 1 << 20
    analyzer("check", "--max-peak", "1M", "run.er")


def test_sampling_follows_each_attachments_rate():
    with subject() as process:
        for mean in ("1G", "1K", "64"):
            with Recorder(process.pid, "--sample", mean, "--seed", "1", name=f"{mean}.er"):
                for _ in range(20):
                    process.tell("work")
    for mean in ("1K", "64"):
        found = sums(report(f"{mean}.er"), "known_calls")
        assert found["bytes"] == pytest.approx(20 * 1_236_000, rel=0.03)
        assert found["leaked_bytes"] == pytest.approx(20 * 100_000, rel=0.15)


@pytest.mark.parametrize("library", ["libjemalloc.so", "libmimalloc.so", "libtcmalloc_minimal.so",
                                     "libjemalloc_pic.a", "libtcmalloc_minimal.a"])
def test_the_allocator_that_the_process_uses(library):
    flags = ("-Wl,--no-as-needed", require_library(library), "-lm", "-lstdc++")
    with subject("busy", *flags) as process, Recorder(process.pid):
        process.tell("work")
        process.tell("thread")
    assert known_calls(times=2)["warning_codes"] == []


@pytest.mark.parametrize("line", ["thread", "fork", "exec", "shell ./subject once"])
def test_what_it_starts_is_recorded(line):
    with subject() as process, Recorder(process.pid):
        process.tell(line)
    assert known_calls()["warning_codes"] == []


def test_an_exec_of_its_own_is_followed():
    with subject() as process, Recorder(process.pid):
        process.tell("work")
        process.tell("become", "ready")
        process.tell("work")
    known_calls(times=2)


def test_an_allocator_in_a_library_that_it_loads():
    library = compile_program("own_allocator.c", "-shared", "-fPIC", output="own.so")
    with subject() as process:
        with Recorder(process.pid, "--allocator", "own_"):
            process.tell(f"load {library}", "4950 166650 4249575 87541245 1517381580 22760723700 "
                                            "301579589025 3585446225075 100")
            assert process.process.stdout.readline() == "ok\n"
            patched = code_of(process.pid, "own.so")
        assert patched != code_of(process.pid, "own.so") and \
            code_of(process.pid, "own.so")[:256] in library.read_bytes()
    assert sums(report("run.er"), "use_own")["allocs"] == 200


@pytest.mark.parametrize("options", [(), ("-F", "off")], ids=["followed", "not followed"])
def test_a_fork_is_freed_of_its_patches_too(options):
    with subject() as process:
        before = code_of(process.pid)
        with Recorder(process.pid, *options):
            process.tell("hand over")
            process.tell("work")
            assert code_of(process.child()) != before
        if options:
            process.tell("work")
        assert code_of(process.child()) == before and "run.er" not in mappings(process.child())
        with Recorder(process.child(), name="child.er"):
            process.tell("work")
    known_calls(times=0 if options else 1)
    known_calls("child.er")


def test_it_detaches_at_the_end_of_the_span():
    with subject() as process:
        before = code_of(process.pid)
        Recorder(process.pid, "-t", "0.1").wait()
        assert code_of(process.pid) == before
        process.tell("work")
    assert report("run.er", view="summary")["attached"]["end"] == "duration"
    known_calls(times=0)


@pytest.mark.parametrize("is_killed", [False, True])
def test_it_ends_with_the_process(is_killed):
    with subject() as process:
        recorder = Recorder(process.pid)
        process.tell("work")
        process.process.kill() if is_killed else process.process.stdin.close()
        recorder.wait()
    assert "unknown_end" not in known_calls()["warning_codes"]
    assert ("signal 9" in analyzer("run.er").stdout) == is_killed


def test_a_stopped_process_stays_stopped():
    """SIGSTOP itself makes epoll_wait fail."""
    with subject("blocked", env={"EPOLL_MAY_FAIL": 1}) as process:
        wait_for_state(process.pid, "S")
        os.kill(process.pid, signal.SIGSTOP)
        wait_for_state(process.pid, "T")
        with Recorder(process.pid):
            wait_for_state(process.pid, "T")
            os.kill(process.pid, signal.SIGCONT)
            process.tell("work")
            os.kill(process.pid, signal.SIGSTOP)
            wait_for_state(process.pid, "T")
        wait_for_state(process.pid, "T")
        os.kill(process.pid, signal.SIGCONT)
        process.tell()
    assert known_calls()["warning_codes"] == []


def test_a_sleep_keeps_its_deadline():
    """Were the call made again with its first arguments, it would never end."""
    began, statuses = time.monotonic(), []
    sleeper = start([require("sleep"), "2"], preexec_fn=let_anyone_trace)
    while sleeper.poll() is None and time.monotonic() < began + 60:
        statuses.append(collect("-O", "run.er", "-t", "0.01", "-P", sleeper.pid, status=None,
                                env=LEAKS_ALLOWED).returncode)
    stop(sleeper)
    assert sleeper.returncode == 0 and 0 in statuses and time.monotonic() - began >= 2


def test_the_signals_of_markers_are_given_back():
    with subject() as process:
        with Recorder(process.pid, "-l", "USR2"):
            os.kill(process.pid, signal.SIGUSR2)
            process.tell()
        assert 'kind="sample"' in Path("run.er/log.xml").read_text()
        os.kill(process.pid, signal.SIGUSR2)
        assert process.process.wait() == -signal.SIGUSR2


@pytest.mark.parametrize("mode", ["blocked", "signals"])
def test_killing_collect_at_a_random_moment_harms_nothing(mode):
    with subject(mode) as process:
        before = code_of(process.pid)
        for number in range(20):
            kill_at_random(process.pid, OPTIONS[number % 2], 0.03)
            process.tell("work")
        with Recorder(process.pid):
            process.tell("work")
        assert code_of(process.pid) == before
    known_calls()


@pytest.mark.unsanitized
@pytest.mark.parametrize("mode", ["sleeping", "computing"])
def test_a_borrowed_thread_finds_back_at_whichever_step_the_helper_dies(mode):
    shim = compile_program("dying_tracer.c", "-shared", "-fPIC")

    def dies_at(step, process):
        return collect("-O", f"{step}.er", "-t", "0.001", "-P", process.pid, status=None,
                       env={"LD_PRELOAD": shim, "LAST_STEP": step}).returncode == -signal.SIGKILL

    def is_back(pid):
        return "SigBlk:\t0000000008000000" in Path(f"/proc/{pid}/status").read_text()

    program = compile_program("subject.c")
    for step in itertools.count(1):
        with Subject(program, mode) as process:
            has_died = dies_at(step, process)
            wait_until(lambda: is_back(process.pid) or process.process.poll() is not None)
            process.tell("work")
            with Recorder(process.pid):
                process.tell("work")
        if not has_died:
            break
    assert step > 50
    known_calls()


def test_a_process_that_ends_meanwhile_keeps_its_status():
    program = compile_program("subject.c")
    for number, step in enumerate(["tree", "settings", "control"] * 6):
        with Subject(program, "blocked") as process:
            recorder = start([COLLECT, "-o", f"{number}.er", "-P", process.pid], env=LEAKS_ALLOWED,
                             stderr=subprocess.DEVNULL)
            while not os.path.exists(f"{number}.er/{step}") and recorder.poll() is None:
                continue
            process.process.stdin.close()
            assert (process.process.wait(), recorder.wait() in (0, 125)) == (0, True)


@pytest.mark.parametrize("options", [(), LIVE], ids=["packets", "statistics"])
def test_once_collect_is_killed_the_process_stops_recording(options):
    with subject("blocked") as process:
        before = code_of(process.pid)
        recorder = Recorder(process.pid, *options)
        process.tell("work")
        stop(recorder.process)
        recorder.process.stderr.close()
        for _ in range(50):
            process.tell("work")
        assert code_of(process.pid) == before and "run.er" not in mappings(process.pid)
    assert Path("run.er/heaptrace").stat().st_size < 2 << 20
    assert report("run.er", view="summary")["attached"]["end"] == "abandoned"


def test_the_experiment_of_a_killed_collect_can_be_replaced():
    with subject() as process:
        recorder = Recorder(process.pid)
        stop(recorder.process)
        recorder.process.stderr.close()
        with Recorder(process.pid):
            process.tell("work")
    known_calls()


def test_a_program_that_it_has_started_passes_nothing_on_after_the_detach():
    with subject() as process:
        with Recorder(process.pid):
            process.tell("become", "ready")
        process.tell("shell env > variables")
        for _ in range(3):
            process.tell("work")
        assert "run.er" not in mappings(process.pid)
    assert not {"LD_PRELOAD", "HEAPLEDGER_EXPERIMENT"} & \
        {line.partition("=")[0] for line in Path("variables").read_text().splitlines()}


def test_children_that_run_already_are_mentioned():
    with subject() as process:
        process.tell("hand over")
        with Recorder(process.pid) as recorder:
            pass
        assert f"such as {process.child()}, are not recorded" in recorder.said


SCRIPTS = {
    "python": ("-u", "-c", """import sys
kept = []
def leak():
    kept.append(bytearray(1234567))
print("ready")
for line in sys.stdin:
    leak(); print("ok")"""),
    "perl": ("-e", """$| = 1; my @kept;
my $size = 1234567;
sub leak {
    push @kept, "x" x $size }
print "ready\\n"; while (<STDIN>) { leak(); print "ok\\n" }"""),
    "ruby": ("-e", """$stdout.sync = true
$kept = []
def leak
  $kept << "x" * 1234567
end
puts "ready"; while $stdin.gets do leak; puts "ok" end"""),
}


@each(*SCRIPTS, "python=3.9", "python=3.12", "python=3.14t", "ruby=3.4", "ruby=4.0")
def test_script_frames_only_when_asked_for(name):
    with Subject(interpreter(name), *SCRIPTS[language_of(name)]) as process:
        for number, wanted in enumerate(("off", "on", "off", "on")):
            with Recorder(process.pid, "--script-frames", wanted, "--depth", 64 << number):
                for _ in range(3):
                    process.tell()
            large = [stack for stack in report("run.er")["stacks"] if stack["bytes"] > 1234567]
            lines = {frame.get("line") for stack in large for frame in stack["frames"]
                     if "leak" in (frame.get("function") or "")}
            # Free-threaded Python takes no object from malloc.
            assert large or (name.endswith("t") and wanted == "off")
            assert lines == ({4} if wanted == "on" else set())


@pytest.mark.parametrize("mode", ["reading", "busy"])
@pytest.mark.parametrize("options", [(), LIVE], ids=["traced", "live"])
def test_the_shortest_attachment_has_a_reading(mode, options):
    with subject(mode) as process:
        with Recorder(process.pid, *options, name="ended.er"):
            assert Path("ended.er/memory.samples").exists(), "it is taken before collect says so"
        Recorder(process.pid, *options, "-t", "1ms", name="timed.er").wait()
    for name in ("ended.er", "timed.er"):
        parts = {part["part"]: part["bytes"] for part in report(name, view="memory")["ledger"]}
        assert parts["files"] > 0 and parts["profiler"] > 0
