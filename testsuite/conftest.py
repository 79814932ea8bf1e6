"""Settings that hold for every test."""
import gc
import os
import resource
import shutil
import tempfile

import pytest

pytest.register_assert_rewrite("attaching", "harness", "scenario", "scripting")
pytest_plugins = ["pages", "patient"]


def pytest_addoption(parser):
    parser.addoption("--repeat", type=int, default=1, metavar="N",
                     help="run each racy scenario N times")


def pytest_configure(config):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A large report is millions of objects without a cycle, which are slow to search for one.
    gc.set_threshold(1_000_000)
    os.environ["DEBUGINFOD_URLS"] = ""
    # Tests that run make must not join the make that runs them.
    for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
        os.environ.pop(name, None)
    # Where harness.build_once() keeps programs. Workers inherit it; .ci/run has one for all steps.
    if "HEAPLEDGER_TEST_STORE" not in os.environ:
        store = tempfile.TemporaryDirectory(prefix="heapledger-store-")
        config.add_cleanup(store.cleanup)
        os.environ["HEAPLEDGER_TEST_STORE"] = store.name


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch, request):
    """Only a test that fails keeps its folder: together they hold 15 GB."""
    failures = request.session.testsfailed
    monkeypatch.chdir(tmp_path)
    yield
    if request.session.testsfailed == failures:
        shutil.rmtree(tmp_path, ignore_errors=True)
