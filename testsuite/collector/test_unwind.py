"""Our stacks against libunwind's, and the cached walk against one that remembers nothing."""
from pathlib import Path

import pytest

import loads
from harness import BUILD, compile_program, record, report, require_library, run
from scenario import build, check_report, execute, scenarios

VERIFYING_COLLECT = BUILD / "verifying" / "bin" / "collect"
SCALE = 0.01

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("name", ["churn", *loads.REAL_PROGRAMS])
def test_stacks_equal_libunwinds(name):
    require_library("libunwind.so")
    module = compile_program("libunwind_module.c", "-shared", "-fPIC", "-lunwind")
    record(*loads.command(name, SCALE), options=["--module", module, "--depth", 1000],
           env=loads.ENV)
    agreed, differed = map(int, Path("comparison").read_text().split())
    assert agreed > 5000 and differed == 0


@pytest.mark.parametrize("name", loads.ALL)
def test_cached_walk_equals_a_full_one(name):
    run([VERIFYING_COLLECT, "-o", "run.er", *loads.command(name, SCALE)], env=loads.ENV)
    assert report("run.er", view="heapstat")["totals"]["allocs"] > 5000


@pytest.mark.parametrize("flag", ["-O2", "-fno-omit-frame-pointer"])
@pytest.mark.parametrize("scenario", [*scenarios("stack_"), *scenarios("signal_alt"),
                                      *scenarios("dl_same")])
def test_cached_walk_in_awkward_programs(scenario, flag):
    program = build(scenario, flag)
    execute(scenario, [VERIFYING_COLLECT, "-o", "run.er", program])
    check_report(scenario, report("run.er"))
