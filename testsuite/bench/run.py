"""Measures speed and size against their targets. The status is 1 if any is missed.

Each file section_NAME.py beside this one is a section: a docstring, and run(bench: Bench), which
is called in an empty folder. Run nothing else on the machine meanwhile.
"""
import argparse
import contextlib
import importlib
import os
import platform
import re
import sys
import tempfile
import time
from pathlib import Path
from types import ModuleType

from measure import Bench, Failure

HEADLINE = "cost"


def find_sections() -> dict[str, ModuleType]:
    names = [path.stem.removeprefix("section_")
             for path in Path(__file__).parent.glob("section_*.py")]
    return {name: importlib.import_module(f"section_{name}")
            for name in sorted(names, key=lambda name: (name != HEADLINE, name))}


def title(section: ModuleType) -> str:
    return (section.__doc__ or "").partition("\n")[0]


def parse_arguments(sections: dict[str, ModuleType]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:10} {title(section)}" for name, section in sections.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"sections:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="default: all")
    parser.add_argument("--scale", type=float, default=1,
                        help="size of the loads; the targets are meant for 1, the default")
    parser.add_argument("--rounds", type=int, default=3,
                        help="repeats of each timing (default 3); small effects get a multiple")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no section {', '.join(unknown)}; there are: {', '.join(sections)}")
    if arguments.scale <= 0 or arguments.rounds <= 0:
        parser.error("--scale and --rounds must be above 0")
    return arguments


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f}")


def main() -> int:
    sections = find_sections()
    arguments = parse_arguments(sections)
    bench = Bench(arguments.scale, arguments.rounds)
    print(f"{machine()}; scale {bench.scale:g}, {bench.rounds} rounds")
    start = time.monotonic()
    for name in arguments.sections or sections:
        print(f"\n{name}, at {time.monotonic() - start:.0f} s: {title(sections[name])}", flush=True)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            try:
                sections[name].run(bench)
            except (Failure, FileNotFoundError) as failure:
                bench.detail(str(failure))
                bench.row(f"section {name}", "failed", "", False)
    print(f"\n{'Measure':68}{'Result':>11}{'Target':>12}", *bench.rows, sep="\n")
    print(f"{bench.misses} of {len(bench.rows)} missed, in {time.monotonic() - start:.0f} s")
    return 1 if bench.misses else 0


if __name__ == "__main__":
    sys.exit(main())
