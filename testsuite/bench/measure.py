"""What the benchmark's sections share: timing commands, and printing figures with their targets."""
import json
import os
import resource
import shutil
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import loads
from loads import Command

BIN = Path(os.environ.get("HEAPLEDGER_BIN", loads.ROOT / "build" / "bin")).resolve()
EXPERIMENT = "run.er"
TIME_LIMIT = 300
PEERS = ("heaptrack", "heaptrack_print", "gprofng", "valgrind")
PEER_ADDRESS_SPACE = 8 << 30


class Failure(Exception):
    """A measurement could not be made."""


def collect(*options: str) -> Command:
    """Returns what to put before a command, to record it into EXPERIMENT."""
    return [str(BIN / "collect"), "-H", "on", *options, "-O", EXPERIMENT]


def analyzer(*arguments: str) -> Command:
    return [str(BIN / "analyzer"), *arguments]


def seconds(command: Command) -> float:
    """Runs a command under limits, and returns its wall time. Its output is in the file stdout."""
    if "-O" in command and EXPERIMENT in command:
        shutil.rmtree(EXPERIMENT, ignore_errors=True)
    with open("stdout", "wb") as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=os.environ | loads.ENV, stdin=subprocess.DEVNULL,
                                   stdout=output, stderr=errors, start_new_session=True)
        if any(Path(word).name in PEERS for word in command):
            resource.prlimit(process.pid, resource.RLIMIT_AS, (PEER_ADDRESS_SPACE,) * 2)
        # A timer, since wait() with a timeout polls and would blur short times.
        limit = threading.Timer(TIME_LIMIT, os.killpg, (process.pid, signal.SIGKILL))
        limit.start()
        try:
            process.wait()
            elapsed = time.perf_counter() - start
        finally:
            limit.cancel()
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
        if process.returncode != 0:
            errors.seek(0)
            raise Failure(f"{' '.join(command)} ended with {process.returncode} after "
                          f"{elapsed:.0f} s: {errors.read().decode(errors='replace')[-500:]}")
    return elapsed


def peak_megabytes(command: Command) -> float:
    """Runs a command and returns its highest resident size."""
    # Through GNU time, since a child of Python would inherit Python's own high-water mark.
    seconds(["time", "-f", "%M", "-o", "resident", *command])
    return int(Path("resident").read_text()) * 1024 / 1e6


def view(name: str, experiment: str = EXPERIMENT) -> Any:
    """Returns the first row of a view, with its totals and warnings, as parsed JSON."""
    seconds(analyzer(name, "--format", "json", "--limit", "1", experiment))
    return json.loads(Path("stdout").read_bytes())


def interleaved(commands: Mapping[str, Command], rounds: int,
                measure: Callable[[Command], float] = seconds) -> dict[str, list[float]]:
    """Runs the commands in turn, reversing their order each round so that drift favours none."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for number in range(rounds):
        for name in list(commands)[::-1 if number % 2 else 1]:
            times[name].append(measure(commands[name]))
    return times


def best_times(commands: Mapping[str, Command], rounds: int) -> dict[str, float]:
    """Returns each command's least time: other work on the machine only ever adds."""
    return {name: min(times) for name, times in interleaved(commands, rounds).items()}


@dataclass
class Effect:
    """The time that one command takes beyond another, in seconds."""
    base: float
    added: float
    margin: float


def paired_effect(base: Command, ours: Command, rounds: int) -> Effect:
    """A few percent hide in the noise, so each round is a pair, and the median pair counts."""
    times = interleaved({"base": base, "ours": ours}, rounds)
    low, middle, high = statistics.quantiles(
        after - before for before, after in zip(times["base"], times["ours"]))
    # A median's 95% interval, as in a notched box plot.
    return Effect(statistics.median(times["base"]), middle, 1.58 * (high - low) / rounds ** 0.5)


def lead(alone: float, ours: float, peer: float) -> float:
    """Returns the time that the peer adds, divided by the time that we add."""
    return (peer - alone) / max(ours - alone, 0.001)


@dataclass
class Bench:
    """What a section is given: the size of the run, and the table that it adds its rows to."""
    scale: float
    rounds: int
    rows: list[str] = field(default_factory=list)
    misses: int = 0

    def size(self, count: int) -> int:
        return loads.scaled(count, self.scale)

    def load(self, name: str) -> Command:
        return loads.command(name, self.scale)

    def detail(self, text: str) -> None:
        """Prints a figure that has no target."""
        print(f"  {text}", flush=True)

    def at_least(self, measure: str, value: float, target: float, unit: str = "") -> None:
        self.row(measure, f"{value:.2f}{unit}", f">= {target:g}{unit}", value >= target)

    def at_most(self, measure: str, value: float, target: float, unit: str = "") -> None:
        self.row(measure, f"{value:.2f}{unit}", f"<= {target:g}{unit}", value <= target)

    def row(self, measure: str, value: str, target: str, passed: bool) -> None:
        self.rows.append(f"{measure:68}{value:>11}{target:>12}  {'pass' if passed else 'MISS'}")
        self.misses += not passed
        self.detail(self.rows[-1])
