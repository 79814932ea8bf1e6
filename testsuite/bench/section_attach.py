"""What attaching costs beside launching, and what allocators inside binaries cost."""
import contextlib
import ctypes
import os
import shutil
import statistics
import subprocess
from collections import Counter
from collections.abc import Iterator

import loads
from loads import Command
from measure import EXPERIMENT, Bench, Failure, best_times, collect, paired_effect, view

PR_SET_PTRACER = 0x59616d61
ROUND_MULTIPLE = 3
SEARCHED_PROGRAMS = 50


def let_anyone_trace() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1))


class Talker:
    """A process that takes lines on standard input, and answers on standard error."""

    def __init__(self, command: Command) -> None:
        self.process = subprocess.Popen(
            command, env=os.environ | loads.ENV, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE, text=True, preexec_fn=let_anyone_trace)

    def hear(self) -> str:
        assert self.process.stderr
        return self.process.stderr.readline()

    def ask(self) -> float:
        print(file=self.process.stdin, flush=True)
        return float(self.hear())


@contextlib.contextmanager
def attached(pid: int, *options: str) -> Iterator[None]:
    recorder = Talker([*collect(*options), "-P", str(pid)])
    if "attached to" not in (said := recorder.hear()):
        raise Failure(said)
    yield
    recorder.process.terminate()
    recorder.process.communicate()


def time_past_gate(load: Command, way: str, *options: str) -> float:
    shutil.rmtree(EXPERIMENT, ignore_errors=True)
    gate = ["env", f"LD_PRELOAD={loads.built('gate.c', '-shared', '-fPIC')}"]
    program = Talker((collect("-q", *options) if way == "launched" else []) + gate + load)
    program.hear()
    with attached(program.process.pid, *options) if way == "attached" else contextlib.nullcontext():
        taken = program.ask()
        program.process.communicate()
    return taken


def compare_with_launching(bench: Bench) -> None:
    groups: dict[str, Counter[str]] = {}
    for name in (*loads.ALL, "churn --sample 512K"):
        load, options = bench.load(name.split()[0]), name.split()[1:]
        ways = ("alone", "launched", "attached")
        rounds = [{way: time_past_gate(load, way, *options) for way in ways}
                  for _ in range(bench.rounds * ROUND_MULTIPLE)]
        times = {way: min(times[way] for times in rounds) for way in ways}
        bench.detail(f"{name}: " + ", ".join(f"{way} {time:.2f} s" for way, time in times.items())
                     + f"; {view('heap')['events']:,} events")
        group = "real programs" if name in loads.REAL_PROGRAMS else name
        if not options:
            groups.setdefault(group, Counter()).update(times)
    for group, total in groups.items():
        bench.at_most(f"time added when attached, over that when launched, {group}",
                      (total["attached"] - total["alone"]) / (total["launched"] - total["alone"]),
                      1.3)


def longest_pause(threads: int) -> float:
    """Of a first attachment and its end. It includes any wait for a processor."""
    program = Talker([loads.built("stopwatch.c"), str(threads)])
    program.ask()
    with attached(program.process.pid):
        pass
    pause = program.ask()
    program.process.communicate()
    return pause


def measure_pauses(bench: Bench) -> None:
    for threads in (2, 200):
        pauses = [1000 * longest_pause(threads) for _ in range(bench.rounds * 7)]
        bench.detail(f"{threads} threads: the median pause is {statistics.median(pauses):.1f} ms")
        bench.at_most(f"longest pause for attaching and detaching, {threads} threads",
                      max(pauses), 20, " ms")


def measure_search(bench: Bench) -> None:
    """A program is searched once in a run, by its path."""
    shutil.copy(shutil.which("python3", path=os.defpath) or "python3", "program")
    for number in range(SEARCHED_PROGRAMS):
        os.link("program", f"program{number}")
    loop = [*collect("-a", "off"), "sh", "-c"]
    effect = paired_effect(
        [*loop, ";".join(["./program -V"] * SEARCHED_PROGRAMS)],
        [*loop, ";".join(f"./program{number} -V" for number in range(SEARCHED_PROGRAMS))],
        bench.rounds * ROUND_MULTIPLE)
    bench.at_most("search of python3 for an allocator", 1000 * effect.added / SEARCHED_PROGRAMS,
                  1, " ms")


def measure_built_in(bench: Bench) -> None:
    added = {}
    for way, library in (("shared", "-ljemalloc"), ("static", "-l:libjemalloc_pic.a")):
        program = shutil.move(loads.built("churn.c", library, "-lm"), f"./{way}")
        load = [program, str(bench.size(5_000_000))]
        times = best_times({"alone": load, "collect": collect() + load}, bench.rounds)
        added[way] = times["collect"] - times["alone"]
    bench.detail("added to churn on jemalloc: " +
                 ", ".join(f"{way} {time:.2f} s" for way, time in added.items()))


def run(bench: Bench) -> None:
    measure_built_in(bench)
    measure_search(bench)
    measure_pauses(bench)
    compare_with_launching(bench)
