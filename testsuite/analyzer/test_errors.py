"""Wrong frees: each is found with its stacks, and right ones raise no alarm."""
import csv
import re
import signal
from pathlib import Path

import pytest

import loads
from harness import LIVE, analyzer, compile_program, compile_text, record, report
from lost_programs import ALLOCATORS, preloading

STACKS = ("--free-stacks", "on")
ABORTED = -signal.SIGABRT


def record_case(case, **options):
    return record(compile_program("lost/frees.cpp", "-O0", "-w"), case, **options)


def errors(experiment, *options):
    return report(experiment, *options, view="errors")["errors"]


def caller(error, step):
    return re.search(r"::(\w+)", error[step]["frames"][1]["function"])[1] if step in error else None


def story(error):
    return (error["error"], *(caller(error, step) for step in ("allocation", "first_free", "free")))


@pytest.mark.parametrize("case, status, expected, block", [
    ("twice", ABORTED, ("double_free", "make", "release", "release_again"), (100, 0)),
    ("twice_unnoticed", 0, ("double_free", "make", "release", "release_again"), (24, 0)),
    ("twice_in_a_child", 0, ("double_free", None, "release", "release_again"), (None, None)),
    ("inside_a_block", ABORTED, ("invalid_free", "make", None, "release"), (100, 24)),
    ("never_allocated", ABORTED, ("invalid_free", None, None, "release"), (None, None)),
])
def test_wrong_free(case, status, expected, block):
    experiment = record_case(case, options=STACKS, status=status)
    [error] = errors(experiment)
    assert story(error) == expected and error["count"] == 1
    assert (error["block_bytes"], error["block_offset"]) == block
    text = analyzer("errors", experiment).stdout
    assert all(re.search(rf"\b{name}\b", text) for name in expected[1:] if name)
    assert f"1 {expected[0].replace('_', ' ')}: see the view errors" in analyzer(experiment).stdout
    analyzer("check", "--max-errors", "0", "--allow", "killed", experiment, status=1)
    analyzer("check", "--max-errors", "1", "--allow", "killed", experiment)


def test_without_stacks_of_frees_the_allocation_is_known():
    found = report(record_case("twice", status=ABORTED), view="errors")
    assert list(map(story, found["errors"])) == [("double_free", "make", None, None)]
    assert found["note_codes"] == ["free_stacks"]


def test_stacks_of_frees_change_no_figure():
    plain, with_stacks = (report(record_case("matched", options=options))
                          for options in ((), STACKS))
    assert with_stacks["stacks"] == plain["stacks"]


def test_mismatches():
    experiment = record_case("mismatched")
    rows = csv.DictReader(analyzer("errors", "--format=csv", experiment).stdout.splitlines())
    assert [(row["allocated_by"], row["freed_by"], row["count"]) for row in rows] == [
        ("operator new[]", "operator delete", "5"), ("operator new", "operator delete[]", "1"),
        ("malloc", "operator delete", "1"), ("operator new", "free", "1"),
        ("operator new[]", "realloc", "1")]
    assert report(experiment)["wrong_frees"] == 9
    assert [error["count"] for error in errors(experiment, "--function", "*make*")] == [1]
    assert "mismatched" in analyzer("check", "--max-errors", "8", experiment, status=1).stdout


@pytest.mark.parametrize("allocator", [None, *ALLOCATORS])
@pytest.mark.parametrize("case", ["matched", "once_in_each_process"])
def test_right_frees(case, allocator):
    found = report(record_case(case, env=preloading(allocator)), view="errors")
    assert found["errors"] == [] and found["warnings"] == []


def test_a_library_may_keep_operators_to_itself():
    Path("hidden.map").write_text("{ global: make; drop; local: *; };")
    compile_text("""#include <cstdlib>
void *operator new(std::size_t size) { return std::malloc(size); }
void operator delete(void *block, std::size_t) noexcept { std::free(block); }
extern "C" int *make() { return new int; }
extern "C" void drop(int *block) { delete block; }
""", "-w", "-shared", "-fPIC", "-Wl,--version-script=hidden.map", name="own.cpp", output="own.so")
    program = compile_text('extern "C" int *make();\nextern "C" void drop(int *);\n'
                           "int main() { delete make(); drop(new int); }", "./own.so", name="a.cpp")
    found = report(record(program), view="errors")
    assert found["errors"] == [] and found["note_codes"] == ["own_operators"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", loads.REAL_PROGRAMS)
def test_real_programs_raise_no_alarm(name):
    found = report(record(*loads.command(name, 0.01), env=loads.ENV), view="errors")
    assert found["errors"] == [] and "unjudged_frees" not in found["warning_codes"]


@pytest.mark.parametrize("options", [("--sample", "1M"), ("-H", "1000-2000"), LIVE])
def test_the_gate_refuses_what_it_cannot_judge(options):
    experiment = record_case("twice_unnoticed", options=options)
    assert errors(experiment) == []
    assert "--allow unjudged_frees" in \
        analyzer("check", "--max-errors", "0", experiment, status=1).stdout
