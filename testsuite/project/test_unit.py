"""Runs the C programs of testsuite/unit."""
from harness import TESTSUITE, UNIT, run


def pytest_generate_tests(metafunc):
    metafunc.parametrize("name", sorted(path.stem for path in (TESTSUITE / "unit").glob("*.c")))


def test_unit(name):
    run([UNIT / name])
