"""Installs runtimes and peers from conda-forge, into the folder that HEAPLEDGER_CONDA names."""
import fcntl
import os
import shutil
import subprocess
from pathlib import Path


class NotAskedFor(Exception):
    """Without the variable, nothing is downloaded."""


def environment(*packages: str) -> Path:
    """Returns the prefix of an environment that has these packages, and installs it if need be."""
    folder = os.environ.get("HEAPLEDGER_CONDA")
    if not folder:
        raise NotAskedFor(f"{' '.join(packages)} comes from conda-forge; set HEAPLEDGER_CONDA")
    prefix = Path(folder, "-".join(packages).translate(str.maketrans("", "", "=*"))).absolute()
    prefix.parent.mkdir(parents=True, exist_ok=True)
    complete = prefix / ".complete"
    if not complete.exists():
        # One at a time: they share micromamba's cache of packages.
        with open(prefix.parent / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix),
                                "--override-channels", "--channel", "conda-forge", *packages],
                               stdin=subprocess.DEVNULL, timeout=900, check=True)
                complete.touch()
    return prefix
