"""Settings that hold for every test."""
import os
import resource

import pytest

pytest.register_assert_rewrite("harness", "scenario")
pytest_plugins = ["patient"]


def pytest_addoption(parser):
    parser.addoption("--repeat", type=int, default=1, metavar="N",
                     help="run each racy scenario N times")


def pytest_configure():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ["DEBUGINFOD_URLS"] = ""
    # Tests that run make must not join the make that runs them.
    for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
