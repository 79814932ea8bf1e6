"""Under collect a program has the streams, signals and job control that it would have alone."""
import contextlib
import ctypes
import os
import pty
import select
import signal
import subprocess
from pathlib import Path

import pytest

from harness import COLLECT, collect, compile_program, run, start, stop, wait_until

COUNTED = signal.SIGRTMIN  # It queues, so a doubled one cannot pass for one.


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    return compile_program("count_signals.c", output=tmp_path_factory.mktemp("bin") / "counter")


def next_line(stream):
    assert select.select([stream], [], [], 60)[0], "no output"
    return stream.readline().decode().strip()


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@contextlib.contextmanager
def listening(counter, *arguments):
    """Yields collect and the program's pid, once collect is passing signals on."""
    process = start([COLLECT, "-q", counter, *arguments], stdout=subprocess.PIPE, bufsize=0)
    try:
        program = int(next_line(process.stdout).split()[1])
        process.send_signal(signal.SIGUSR1)
        assert next_line(process.stdout) == f"{signal.SIGUSR1:d} 0"
        yield process, program
        process.send_signal(signal.SIGRTMAX)
        assert process.wait(60) == 0
        assert process.stdout.read() == b""
    finally:
        stop(process)
        process.stdout.close()


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 125", 125), ("kill -TERM $$", -15), ("kill -SEGV $$", -11),
    ("kill -KILL $$", -9), ("kill -PIPE $$", -13),
])
def test_ends_as_the_program_did(script, status):
    assert "analyzer test.1.er" in collect("sh", "-c", script, status=status).stderr


def test_streams_are_the_programs():
    result = collect("-q", "sh", "-c", "cat; echo err >&2", input="in\n")
    assert (result.stdout, result.stderr) == ("in\n", "err\n")


def test_dispositions_and_mask_are_unchanged():
    def prepare():
        for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    command = ["grep", "-E", "^(Sig(Blk|Ign|Pnd)|Umask|Max open)", "/proc/self/status",
               "/proc/self/limits"]
    assert collect(*command, preexec_fn=prepare).stdout == run(command, preexec_fn=prepare).stdout


@pytest.mark.parametrize("redirections", ["", "7</dev/null", "<&- 2>&-"])
def test_descriptors_are_unchanged(redirections):
    shell = ["sh", "-c", f'exec "$@" {redirections}', "sh"]
    command = ["ls", "/proc/self/fd"]
    assert run([*shell, COLLECT, *command]).stdout == run([*shell, *command]).stdout
    assert b"collect:" not in Path("test.1.er/tree").read_bytes()


def test_reader_sees_the_program_close_its_output():
    with start([COLLECT, "-q", "sh", "-c", "exec >&-; read word"], stdin=subprocess.PIPE,
               stdout=subprocess.PIPE, bufsize=0) as process:
        assert next_line(process.stdout) == "" and process.poll() is None


def test_signal_to_collect_is_passed_on_with_its_value(counter):
    with listening(counter) as (process, _):
        process.send_signal(signal.SIGINT)
        assert next_line(process.stdout) == "2 0"
        ctypes.CDLL(None).sigqueue(process.pid, COUNTED, ctypes.c_void_p(42))
        assert next_line(process.stdout) == f"{COUNTED:d} 42"


@pytest.mark.parametrize("arguments", [[], ["leave the group"]])
def test_signal_to_the_group_arrives_once(counter, arguments):
    with listening(counter, *arguments) as (process, _):
        for send in [os.killpg, os.kill] * 20:
            send(process.pid, COUNTED)
            assert next_line(process.stdout) == f"{COUNTED:d} 0"


def test_program_that_is_stopped_and_continued_directly(counter):
    with listening(counter) as (process, program):
        os.kill(program, signal.SIGSTOP)
        wait_until(lambda: state_of(process.pid) == "T")
        os.kill(program, signal.SIGCONT)
        wait_until(lambda: state_of(process.pid) != "T")


def test_program_outlives_a_killed_collect(counter):
    process = start([COLLECT, counter], stdout=subprocess.PIPE, bufsize=0)
    with process.stdout as output:
        program = int(next_line(output).split()[1])
        process.kill()
        process.wait()
        os.kill(program, signal.SIGUSR1)
        assert next_line(output) == "10 0"
        os.kill(program, signal.SIGRTMAX)
        assert next_line(output) == ""


def test_job_control_on_a_terminal(counter):
    shell, terminal = pty.fork()
    if shell == 0:
        os.execve("/bin/bash", ["bash", "--norc", "--noediting", "+o", "history"], {"PS1": "$ "})
    seen = b""

    def expect(typed, text):
        """Returns what was shown up to the end of the line that has `text`."""
        nonlocal seen
        os.write(terminal, typed.encode())
        while b"\n" not in seen.partition(text.encode())[2]:
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096)
        end = seen.index(b"\n", seen.index(text.encode()))
        shown, seen = seen[:end].decode(), seen[end:]
        return shown

    try:
        program = int(expect(f"{COLLECT} '{counter}'\n", "ready").split()[-1])
        expect("\x1a", "Stopped")
        assert state_of(program) == "T"
        expect("fg\n", "fg\r")
        wait_until(lambda: state_of(program) != "T")
        expect("\x03", "2 0")
        os.kill(os.getpgid(program), signal.SIGRTMAX)
        assert "2 0" not in expect("", "analyzer test.1.er")
        expect("echo status=$?.\n", "status=0.")
    finally:
        os.close(terminal)
        os.waitpid(shell, 0)
