"""The processor time that a profiler adds, measured so that a busy machine cannot blur it.

perf samples every process of a command. The samples in the program's own code are the clock, since
the profiler leaves that work as it is: a run costs all samples divided by those. So the kernel and
the profiler's other processes count, but not what the program loses to a colder cache.
"""
import re
import statistics
from collections.abc import Mapping
from pathlib import Path

from loads import Command
from measure import Failure, interleaved, seconds

SAMPLES_A_SECOND = 4000
# The binary that does each load's work.
OWN_CODE = {"churn": "churn", "churn-2-threads": "churn", "perl": "perl", "python": "python3",
            "sqlite": "libsqlite3", "cc1plus": "cc1plus"}


def cost(command: Command, own_code: str) -> float:
    seconds(["perf", "record", "--quiet", "--no-buildid", "--no-buildid-cache", "--event",
             "cpu-clock", "--freq", str(SAMPLES_A_SECOND), "--output", "perf.data", *command])
    seconds(["perf", "report", "--input", "perf.data", "--sort", "dso", "--stdio", "-n"])
    rows = re.findall(r"^ +[\d.]+% +(\d+) +(\S+)", Path("stdout").read_text(), re.M)
    if not any(name.startswith("[kernel") for _, name in rows):
        raise Failure("perf does not see the kernel; set kernel.perf_event_paranoid to 1")
    own = sum(int(count) for count, name in rows if name.startswith(own_code))
    if not own:
        raise Failure(f"perf has no sample in {own_code}")
    return sum(int(count) for count, _ in rows) / own


def median_costs(name: str, load: Command, prefixes: Mapping[str, Command],
                 rounds: int) -> dict[str, float]:
    """Runs the load of that name after each prefix."""
    costs = interleaved({way: prefix + load for way, prefix in prefixes.items()}, rounds,
                        lambda command: cost(command, OWN_CODE[name]))
    return {way: statistics.median(values) for way, values in costs.items()}
