"""The rules of the tests themselves."""
import ast

from harness import TESTSUITE

ROOMS = {"collector", "analyzer", "runtimes", "formats", "project"}


def imported_names(path):
    """Every part of every name that a Python file imports, or imports from."""
    names = []
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            names += [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
    return {part for name in names for part in name.split(".")}


def test_nothing_imports_a_test():
    tests = {path.stem for path in TESTSUITE.rglob("test_*.py")}
    imports = {path: imported_names(path) for path in TESTSUITE.rglob("*.py")}
    assert any("harness" in names for names in imports.values())
    assert {path: names & tests for path, names in imports.items() if names & tests} == {}, \
        "move what they share to testsuite/support"


def test_no_test_sleeps():
    """It waits for a condition, with wait_until(). Text that a program runs is not looked at."""
    sleeps = [f"{path.name}:{node.lineno}" for path in TESTSUITE.rglob("test_*.py")
              for node in ast.walk(ast.parse(path.read_text()))
              if isinstance(node, ast.Attribute) and node.attr in ("sleep", "Timer")]
    assert sleeps == []


def test_every_test_lies_in_a_folder_that_is_run():
    folders = {path.relative_to(TESTSUITE).parts[0] for path in TESTSUITE.rglob("test_*.py")}
    assert folders == ROOMS
