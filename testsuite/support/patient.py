"""Drives programs/patient.c, which waits at named points until it is told to go on."""
import contextlib
import tempfile
from pathlib import Path

import pytest

from harness import (COLLECT, SANITIZER_REPORT, compile_program, report, start, stop, sums,
                     wait_until)

CALLS = 20_000


@pytest.fixture(scope="session", name="patient")
def patient_program(tmp_path_factory):
    return compile_program("patient.c", output=tmp_path_factory.mktemp("bin") / "patient")


@contextlib.contextmanager
def recording(experiment, *command, options=(), around=()):
    """Yields the running collect. Its whole process group ends with the block."""
    with tempfile.TemporaryFile("w+") as errors:
        process = start([*around, COLLECT, *options, "-o", experiment, "--", *command],
                        stderr=errors)
        process.said = lambda: errors.seek(0) or errors.read()
        try:
            yield process
        finally:
            stop(process)
            assert not SANITIZER_REPORT.search(process.said()), process.said()


def reach(point):
    wait_until(Path(f"{point}.waiting").exists)


def pass_(point):
    Path(point).touch()


def rounds_of_work(experiment):
    return sums(report(experiment), "work")["allocs"] / CALLS


def warning_codes(experiment):
    return report(experiment)["warning_codes"]
