"""The workloads, as commands. What they need is built in the current folder."""
import functools
import os
import subprocess
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
ROOT = WORKLOADS.parents[2]
REAL_PROGRAMS = ("perl", "python", "sqlite", "cc1plus")
ALL = ("churn", "churn-2-threads", *REAL_PROGRAMS)
ENV = {"PATH": os.defpath, "PYTHONMALLOC": "malloc", "PERL_HASH_SEED": "1", "DEBUGINFOD_URLS": ""}

Command = list[str]


def built(source: str, *flags: str) -> str:
    """Returns the path of a program or library built from a file of workloads/."""
    output = Path(Path(source).stem).absolute()
    if not output.exists():
        subprocess.run(["gcc", "-O2", "-g", "-pthread", f"-I{ROOT}", WORKLOADS / source,
                        "-o", output, *flags], check=True)
    return str(output)


def churn(allocations: int, threads: int = 1) -> Command:
    """Each allocation is two events, a malloc and a free."""
    return [built("churn.c"), str(allocations // threads), str(threads)]


def cc1plus(scale: float) -> Command:
    """A compilation has only two sizes: the full one, and one header for any smaller scale."""
    one_header = ["-xc++", "-include", "map", os.devnull]
    source = one_header if scale < 1 else [f"{WORKLOADS}/templates.cc"]
    subprocess.run(["g++", "-E", *source, "-o", "templates.ii"], check=True)
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return [compiler, "-quiet", "-fpreprocessed", "templates.ii", "-O0", "-o", os.devnull]


def scaled(count: int, scale: float) -> int:
    return max(1, round(count * scale))


def command(name: str, scale: float = 1) -> Command:
    """Returns the command of one of ALL, to be run with ENV."""
    size = functools.partial(scaled, scale=scale)
    if name == "cc1plus":
        return cc1plus(scale)
    if name.startswith("churn"):
        return churn(size(5_000_000), 1 if name == "churn" else 2)
    return {
        "perl": ["perl", f"{WORKLOADS}/hashes.pl", str(size(100_000))],
        "python": ["python3", f"{WORKLOADS}/documents.py", str(size(40_000))],
        "sqlite": ["sqlite3", ":memory:", f".parameter set @rows {size(300_000)}",
                   f".read '{WORKLOADS}/orders.sql'"],
    }[name]
