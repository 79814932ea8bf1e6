"""What is particular to CPython: its versions' layouts, its allocator and the ways to embed it."""
import re
from pathlib import Path

import pytest

from harness import analyzer, compile_program, compile_text, record, report, run
from script_cases import SIZE
from scripting import (POISON, PYTHONS, SCRIPT_FRAMES, each, interpreter, largest_stacks,
                       line_marked, messages, places, prefix_of, record_script, stacks_of_size,
                       write_script)

each_python = each("python", *PYTHONS)
# conda-forge's 3.15 has no shared library.
each_library = each("python", *(name for name in PYTHONS if name != "python=3.15"))
OBJECTS = "kept = [object() for _ in [0] * 10000] # HERE"


def setting(name, key):
    return run([interpreter(name), "-c",
                f"import sysconfig; print(sysconfig.get_config_var('{key}'))"]).stdout.strip()


def library_of(name):
    return Path(setting(name, "LIBDIR"), f"libpython{setting(name, 'LDVERSION')}.so")


def home_of(name):
    return {"PYTHONHOME": setting(name, "prefix"), "PYTHONMALLOC": None}


def at_mark(script, metric, *options):
    rows = report("run.er", "--sort", metric, "--limit", 5, *options, view="places")["places"]
    return sum(row[metric] for row in rows
               if (row["file"], row["line"]) == (str(script), line_marked(script, "HERE")))


def assert_books_balance():
    errors = report("run.er", view="errors")
    assert (errors["errors"], errors["warnings"]) == ([], [])


@each_python
def test_layout_is_that_of_the_headers(name):
    run([compile_program("scripts/python_layout.c", f"-I{setting(name, 'INCLUDEPY')}")])


@pytest.mark.unsanitized
def test_layout_of_the_free_threaded_version_that_has_no_package():
    headers = prefix_of("python=3.15") / "include/python3.15"
    run([compile_program("scripts/python_layout.c", f"-I{headers}", "-DPy_GIL_DISABLED")])


@each_python
def test_lines_are_the_interpreters_own(name):
    """Tables of lines have a form for each distance, also backward."""
    calls = "".join(f"        bytes(SIZE + here())\n{chr(10) * gap}"
                    for gap in (0, 1, 2, 31, 126, 127, 128, 300, 5000))
    script = write_script(name, f"""
import sys
def here():
    print(sys._getframe(1).f_lineno)
    return sys._getframe(1).f_lineno * 1000
def work():
    for _ in range(2):
{calls}        {"(lambda: 0)(); " * 100}bytes(SIZE + here())
work()""")
    expected = set(map(int, record_script(name, script)))
    assert len(expected) == 10
    assert {(places(stack)[0][1], (stack["bytes"] // stack["allocs"] - SIZE) // 1000)
            for stack in stacks_of_size(slack=10**7)} == {(line, line) for line in expected}


@each_python
@pytest.mark.parametrize("flags", [[], ["-I"], ["-X", "dev"]], ids=" ".join)
def test_small_and_large_objects_count_once(name, flags):
    script = write_script(name, f"{OBJECTS}\nbytes(SIZE)")
    record_script(name, script, flags=flags)
    assert [stack["allocs"] for stack in stacks_of_size()] == [1]
    assert 10000 <= at_mark(script, "allocs") < 10100
    assert 10000 <= at_mark(script, "leaked_blocks", "--at", "shutdown") < 10100
    assert_books_balance()


@pytest.mark.unsanitized
@pytest.mark.parametrize("allocator", ["pymalloc", "malloc", "malloc_debug"])
def test_small_objects_count_once_with_any_allocator(allocator):
    script = write_script("python", OBJECTS)
    record_script("python", script, env={"PYTHONMALLOC": allocator})
    assert 10000 <= at_mark(script, "allocs") < 10100
    assert_books_balance()


@each("python", "python=3.12", "python=3.15", "python=3.14t")
def test_bytes_are_those_that_tracemalloc_counts(name):
    script = write_script(name, """
        import sys, tracemalloc
        def keep(size):
            return bytes(size), bytearray(size) + b"x" # HERE
        if sys.argv[1:]: tracemalloc.start()
        kept = [keep(size) for size in range(2, 3000)]
        if sys.argv[1:]:
            print(tracemalloc.take_snapshot().statistics("lineno")[0].size)""")
    expected = int(run([interpreter(name), script, "trace"]).stdout.split()[0])
    record_script(name, script)
    assert at_mark(script, "leaked_bytes", "--at", "shutdown") == pytest.approx(expected, rel=0.001)


@each("python", "python=3.15", "python=3.14t")
@pytest.mark.parametrize("flags", [[], ["-X", "tracemalloc"]], ids=" ".join)
def test_tracemalloc_may_run_too(name, flags):
    script = write_script(name, """
        import tracemalloc
        tracemalloc.start()
        passing = [bytearray(size) for size in range(2000)]
        del passing
        tracemalloc.stop()
        """ + OBJECTS)
    record_script(name, script, flags=flags)
    assert 10000 <= at_mark(script, "allocs") < 10100
    assert_books_balance()


@each("python", "python=3.14t")
@pytest.mark.parametrize("flags", [[], ["-X", "dev"]], ids=" ".join)
@pytest.mark.parametrize("size", [100, 2000])
def test_sampling_draws_once_for_each_object(name, flags, size):
    count = 40_000_000 // size
    script = write_script(name, f"def make(): return b'x' * size # HERE\nsize = {size}\n"
                                f"for _ in range({count}): make()")
    record_script(name, script, "--sample", 8192, "--seed", 1, flags=flags)
    assert at_mark(script, "allocs") == pytest.approx(count, rel=0.06)


@each("python", "python=3.14t")
def test_environment_and_children_are_left_alone(name):
    script = write_script(name, """
        import os, subprocess, sys
        print(os.environ.get("PYTHONMALLOC"), flush=True)
        subprocess.run([sys.executable, "-c", "print('child')"], check=True)""")
    assert record_script(name, script) == ["None", "child"]


@each("python=3.13t", "python=3.14t")
def test_threads_without_the_gil(name):
    script = write_script(name, """
        import gc, threading
        def work(kept):
            for round in range(20000):
                kept.append(object()) # HERE
                shared[round % 100] = [str(round)]
                if round % 5000 == 0: gc.collect()
        shared, lists = {}, [[] for _ in range(4)]
        threads = [threading.Thread(target=work, args=[kept]) for kept in lists]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]""")
    record_script(name, script, env=POISON)
    assert 80000 <= at_mark(script, "leaked_blocks", "--at", "shutdown") < 80100
    assert_books_balance()


@each(*PYTHONS)
def test_subinterpreter_has_its_own_frames(name):
    Path("inner.py").write_text(f"\ndef keep():\n    return bytes({SIZE})\nkept = keep()\n")
    script = write_script(name, """
        try: import _interpreters as interpreters
        except ImportError: import _xxsubinterpreters as interpreters
        inner = interpreters.create()
        assert not interpreters.run_string(
            inner, "exec(compile(open('inner.py').read(), 'inner.py', 'exec'))")
        interpreters.destroy(inner)""")
    record_script(name, script)
    assert places(stacks_of_size()[0])[:2] == [("inner.py", 3), ("inner.py", 4)]
    assert_books_balance()


@each_library
def test_library_that_is_linked_in(name):
    script, library = write_script(name, "kept = bytes(SIZE) # HERE"), library_of(name)
    program = compile_program("scripts/embeds_python.c", f"-I{setting(name, 'INCLUDEPY')}",
                              library, f"-Wl,-rpath,{library.parent}")
    record(program, script, options=SCRIPT_FRAMES, env=home_of(name))
    assert at_mark(script, "bytes") // SIZE == 2
    assert not messages("warning")


def test_a_leak_of_the_host_after_the_shutdown_fails_the_gate():
    program = compile_text("""#include <Python.h>
        void *volatile kept;
        int main(void) {
            Py_Initialize();
            Py_Finalize();
            for (int i = 0; i < 2000; i++)
                kept = malloc(10000);
        }""", f"-I{setting('python', 'INCLUDEPY')}", library_of("python"))
    record(program, options=SCRIPT_FRAMES, env=home_of("python"))
    assert "--from shutdown" in analyzer("check", "--max-growing", "1M", "run.er", status=1).stdout
    assert "program.c:7" in analyzer("check", "--max-growing", "1M", "--from", "shutdown", "run.er",
                                     status=1).stdout


@each_library
def test_library_that_dlopen_loads_and_unloads(name):
    script = write_script(name, OBJECTS)
    record(compile_program("scripts/loads_python.c"), library_of(name), script,
           options=SCRIPT_FRAMES, env=home_of(name))
    assert 20000 <= at_mark(script, "allocs") < 20200
    assert not messages("warning")
    others = report("run.er", "--function", "allocate")["stacks"]
    assert others and not any(map(places, others))


@each("python", "python=3.13")
def test_virtual_environment(name):
    run([interpreter(name), "-m", "venv", "--without-pip", "venv"])
    script = write_script(name, "kept = bytes(SIZE) # HERE")
    record("venv/bin/python", script, options=SCRIPT_FRAMES)
    assert at_mark(script, "bytes") // SIZE == 1


@pytest.mark.unsanitized
def test_real_version_that_is_too_old_runs_on_and_is_named():
    script = write_script("python", "kept = bytes(SIZE)")
    record_script("python=3.8", script)
    assert not any(map(places, largest_stacks()))
    assert re.match(r"Python 3\.8\.\d+ is not", messages("warning")[0])
