"""Runs the C programs of testsuite/unit."""
import os
from pathlib import Path

from harness import BUILD, TESTSUITE, run

UNIT = Path(os.environ.get("HEAPLEDGER_UNIT", BUILD / "unit"))


def pytest_generate_tests(metafunc):
    metafunc.parametrize("name", sorted(path.stem for path in (TESTSUITE / "unit").glob("*.c")))


def test_unit(name):
    run([UNIT / name])
