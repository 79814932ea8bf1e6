"""Runtimes and peers from conda-forge. HEAPLEDGER_CONDA names the folder that keeps them."""
import fcntl
import os
import shutil
from pathlib import Path

import pytest

from harness import require, run


def conda(*packages: str) -> Path:
    """Returns the prefix of an environment that has these packages, and installs it if need be."""
    folder = os.environ.get("HEAPLEDGER_CONDA")
    if not folder:
        pytest.skip(f"{' '.join(packages)} comes from conda-forge; HEAPLEDGER_CONDA is not set")
    prefix = Path(folder, "-".join(packages).translate(str.maketrans("", "", "=*"))).absolute()
    prefix.parent.mkdir(parents=True, exist_ok=True)
    complete = prefix / ".complete"
    if not complete.exists():
        # One at a time: they share micromamba's cache of packages.
        with open(prefix.parent / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                run([require("micromamba"), "create", "--quiet", "--yes", "--prefix", prefix,
                     "--override-channels", "--channel", "conda-forge", *packages], timeout=900)
                complete.touch()
    return prefix
