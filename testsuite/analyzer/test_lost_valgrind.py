"""What is lost, with valgrind --leak-check=full as the judge."""
import os
import re
from pathlib import Path

import pytest

import loads
from harness import (PERL, PROGRAMS, analyzer, compile_program, function_names, record, report,
                     require, require_library, run)
from memcheck import leak_summary

pytestmark = pytest.mark.unsanitized

CASES = [(source, case)
         for source in ("shapes.c", "memory.c", "threads.c", "process.c", "objects.cpp")
         for case in re.findall(r"CASE\((\w+)\)", (PROGRAMS / "lost" / source).read_text())
         if case != "read_only_mapping"]
LOST = ("lost_bytes", "lost_blocks", "indirectly_lost_bytes")
ALL = (*LOST, "possibly_lost_bytes")


def compare(*command, figures=ALL, valgrind_options=(), env=None):
    """Checks that our figures are valgrind's, and returns valgrind's and the experiment."""
    theirs = leak_summary(*command, options=valgrind_options, env=env)
    experiment = record(*command, options=("--scan", "on"), env=env)
    ours = report(experiment)["totals"]
    assert {name: ours[name] for name in figures} == {name: theirs[name] for name in figures}
    return theirs, experiment


@pytest.mark.parametrize("source, case", CASES, ids=[case for _, case in CASES])
def test_small_program(source, case):
    uses_plugin = case.endswith("_plugin")
    if uses_plugin:
        compile_program("lost/plugin.c", "-shared", "-fPIC", output="plugin.so")
    # glibc holds its tables of TLS and of opened libraries by interior pointers. Our libraries
    # change their sizes, and valgrind has libc free some of them at exit.
    figures = LOST if source == "threads.c" or uses_plugin else ALL
    # That clean-up also empties the environment, and so itself loses what putenv() was given.
    options = ["--run-libc-freeres=no"] if case == "keep_in_environment" else []
    theirs, _ = compare(compile_program(f"lost/{source}"), case, figures=figures,
                        valgrind_options=options)
    assert (theirs["lost_blocks"] == 0) == case.startswith("keep_")


def test_unlike_valgrind_we_read_memory_that_was_made_read_only():
    command = compile_program("lost/memory.c"), "read_only_mapping"
    assert leak_summary(*command)["lost_bytes"] == 17 + 3 * (8 + 45)
    assert report(record(*command))["totals"]["lost_bytes"] == 17


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_leak_straight_from_main(level):
    theirs, _ = compare(compile_program("lost/from_main.c", level, "-fno-builtin"))
    assert theirs["lost_blocks"] == 9


def test_git():
    git = require("git")
    env = {name: None for name in os.environ if name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    run([git, "init"], env=env)
    for number in range(3):
        Path("notes").write_text("line\n" * number)
        run([git, "add", "notes"], env=env)
        run([git, "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-m",
             f"Change {number}"], env=env)
    compare(git, "log", "--patch", env=env)


def test_sqlite():
    _, *arguments = loads.command("sqlite", 0.001)
    compare(require("sqlite3"), *arguments, env=loads.ENV)


def test_perl():
    _, *arguments = loads.command("perl", 0.001)
    # Perl copies the environment, to which each tool adds its own. With some numbers of inherited
    # variables, those few more take a whole new arena.
    env = dict.fromkeys(os.environ) | loads.ENV
    theirs, experiment = compare(require(PERL), *arguments, figures=LOST, env=env)
    assert theirs["lost_blocks"] > 0
    assert report(experiment)["totals"]["possibly_lost_bytes"] == \
        pytest.approx(theirs["possibly_lost_bytes"], abs=2000)


def test_cc1plus():
    compiler = run([require("g++"), "-print-prog-name=cc1plus"]).stdout.strip()
    Path("small.ii").write_text("template <class T> T twice(T value) { return value + value; }\n"
                                "int main() { return twice(0); }\n")
    compare(require(compiler), "-quiet", "-fpreprocessed", "small.ii", "-o", "small.s")


def test_three_lost_documents_come_before_two_hundred_cached():
    program = compile_program("lost/documents.c", require_library("libxml2.so.2"))
    theirs, experiment = compare(program)
    assert theirs["lost_bytes"] > theirs["indirectly_lost_bytes"] > 0
    assert "validate_order" in function_names(report(experiment, view="lost")["stacks"][0])
    assert "validate_order" in analyzer("check", "--max-lost=0", experiment, status=1).stdout
