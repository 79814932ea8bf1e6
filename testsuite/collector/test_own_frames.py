"""No stack shows a frame of the profiler's, even where one of its wrappers is among the callers."""
import json
import shutil
from pathlib import Path

import pytest

from harness import BUILD, compile_program, function_names, report, run, stacks_holding

CALLED_BACK = ("in_destructor", "in_new_handler", "in_signal_handler")
LIBRARIES = ("heap.so", "libcollector.so", "live.so")


def record_called_back(*options, prefix=BUILD):
    plugin = compile_program("called_back.cpp", "-DPLUGIN", "-shared", "-fPIC", output="plugin.so")
    run([prefix / "bin" / "collect", "-o", "run.er", *options,
         compile_program("called_back.cpp"), plugin])


def assert_no_own_frames(experiment, functions):
    heap = report(experiment)
    for function in functions:
        stacks = stacks_holding(heap, function)
        assert stacks and all("main" in function_names(stack) for stack in stacks)
    assert not [name for name in LIBRARIES if name in json.dumps(heap["stacks"])]


@pytest.mark.parametrize("prefix", ["plain", "with a space"])
def test_wherever_the_profiler_was_installed(prefix):
    prefix = Path(prefix).absolute()
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, prefix / folder)
    record_called_back(prefix=prefix)
    shutil.rmtree(prefix)
    assert_no_own_frames("run.er", CALLED_BACK)
    assert_no_own_frames("run.er/_f1.er", CALLED_BACK[:1])


def test_in_a_dump():
    record_called_back("--dump", "dump.txt", "-H", "off")
    dump = Path("dump.txt").read_text()
    assert all(str(size) in dump for size in (1001, 1002, 1003)) and "plugin.so" in dump
    assert not [name for name in LIBRARIES if name in dump]
    assert_no_own_frames("run.er", CALLED_BACK)
