"""Running testsuite/programs/subject.c, and attaching to it."""
import contextlib
import ctypes
import os
import random
import subprocess
import time
from pathlib import Path

from harness import (COLLECT, LEAKS_ALLOWED, SANITIZER_REPORT, TIME_LIMIT, report, run, start,
                     stop, sums, wait_for_end, wait_until)

PR_SET_PTRACER = 0x59616d61
# What a line "work", "thread", "fork" or "exec" makes known_calls() do.
KNOWN_CALLS = {"allocs": 5000, "bytes": 1_236_000, "leaked_blocks": 1000, "leaked_bytes": 100_000}


def let_anyone_trace():
    """For preexec_fn. Yama lets only an ancestor trace, unless told otherwise."""
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1))


def known_calls(experiment="run.er", times=1):
    """Asserts that the experiment holds that many rounds of them, and returns its heap report."""
    heap = report(experiment)
    found = sums(heap, "known_calls")
    assert {name: found[name] for name in KNOWN_CALLS} == \
        {name: times * value for name, value in KNOWN_CALLS.items()}
    assert report(experiment, view="errors")["errors"] == []
    return heap


def refusal(pid, *options, prefix=(), collect=COLLECT):
    """Returns the one line with which `collect -P` gives up, having left no experiment."""
    said = run([*prefix, collect, "-o", "refused.er", *options, "-P", pid], status=125,
               env=LEAKS_ALLOWED).stderr
    assert said.count("\n") == 1 and not Path("refused.er").exists(), said
    return said


class Subject:
    """A process that answers each line with one. `pid` may be changed to that of a descendant."""

    def __init__(self, *command, **options):
        self.process = start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             stderr=subprocess.STDOUT, text=True, preexec_fn=let_anyone_trace,
                             **options)
        self.pid = self.process.pid
        assert (said := self.process.stdout.readline()) == "ready\n", said

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        stop(self.process)
        self.process.stdout.close()
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()

    def tell(self, line="", answer="ok"):
        with contextlib.suppress(BrokenPipeError):
            print(line, file=self.process.stdin, flush=True)
        assert (said := self.process.stdout.readline()) == f"{answer}\n", \
            f"it said {said!r}; status {self.process.poll()}"

    def child(self):
        return children(self.pid)[0]


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def code_of(pid, library="libc.so"):
    """Returns the bytes of a library's code, as the process has them."""
    lines = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    spans = [[int(address, 16) for address in line[0].split("-")]
             for line in lines if "x" in line[1] and library in line[-1]]
    assert spans
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return b"".join(os.pread(memory.fileno(), end - first, first) for first, end in spans)


class Recorder:
    """`collect -P`, once it has said that it records. Leaving the block detaches."""

    def __init__(self, pid, *options, name="run.er", prefix=(), collect=COLLECT):
        self.process = start([*prefix, collect, "-O", name, *options, "-P", pid],
                             stderr=subprocess.PIPE, text=True)
        self.said = self.process.stderr.readline()
        assert "attached to" in self.said, self.said + self.process.stderr.read()

    def __enter__(self):
        return self

    def __exit__(self, exception, *rest):
        if exception:
            stop(self.process)
        else:
            self.process.terminate()
            self.wait()

    def wait(self):
        wait_for_end(self.process, TIME_LIMIT)
        if self.process.returncode is None:
            stop(self.process)
        if not self.process.stderr.closed:
            with self.process.stderr:
                self.said += self.process.stderr.read()
        assert self.process.returncode == 0 and not SANITIZER_REPORT.search(self.said), self.said


def kill_at_random(pid, options, within):
    """Starts `collect -P`, and kills it within that many seconds, perhaps as it detaches."""
    recorder = start([COLLECT, "-O", "killed.er", *options, "-P", pid], stderr=subprocess.PIPE)
    if random.random() < 0.3:
        recorder.stderr.readline()
        recorder.terminate()
        within /= 4
    time.sleep(random.uniform(0, within))
    recorder.kill()
    recorder.wait()
    # A helper keeps the pipe open.
    with recorder.stderr:
        recorder.stderr.read()


def wait_for_state(pid, letter):
    """Of all its threads."""
    wait_until(lambda: {path.read_text().rpartition(") ")[2][0]
                        for path in Path(f"/proc/{pid}/task").glob("*/stat")} == {letter})
