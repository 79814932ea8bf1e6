"""The views that say where: lines, calltree, callers-callees, source and sizes."""
import csv
import json
from pathlib import Path

import pytest

import synthetic as s
from harness import LINKED, LIVE, METRICS, PYTHON, analyzer, compile_text, record, report

SOURCE = """#include <stdlib.h>
void *volatile kept;
static inline void *xmalloc(size_t n) { return malloc(n); }
__attribute__((noipa)) void small(void) { kept = xmalloc(100); }
__attribute__((noipa)) void both(void) {
    free(kept = xmalloc(70000));
    small();
    kept = 0; }
int main(void) {
    both();
    for (volatile int i = 0; i < 3; i++) small();
    return 0; }
"""


@pytest.fixture
def native():
    return record(compile_text(SOURCE))


@pytest.fixture
def recursive():
    process = s.Process()
    process.malloc(1, 16, 1000, "leaf", "walk", "walk", "main")
    process.malloc(2, 32, 200, "walk", "load", "main")
    process.malloc(3, 48, 30, "leaf", "load", "main")
    return process.write()


@pytest.mark.parametrize("view", ["heap", "leaks"])
def test_blocks_from_before_a_reset_of_statistics_keep_their_stack(view):
    program = compile_text("""#include <heapledger/live.h>
        #include <stdlib.h>
        void *volatile kept;
        int main(void) { kept = malloc(5000); heapledger_live_reset(); return 0; }""", *LINKED)
    found = report(record(program, options=LIVE), view=view)
    assert [stack["leaked_bytes"] for stack in found["stacks"]] == \
        [found["totals"]["leaked_bytes"]] == [5000]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_static_functions_are_told_apart_by_the_file_that_defines_them(compiler, level):
    Path("keep.h").write_text("""#include <stdlib.h>
        extern void *volatile kept;
        static inline void keep(void) { kept = malloc(5); kept = 0; }""")
    Path("other.c").write_text("""#include "keep.h"
        static void init(void) { kept = malloc(70); keep(); }
        void other(void) { init(); kept = 0; }""")
    program = compile_text("""#include "keep.h"
        void *volatile kept;
        void other(void);
        static void init(void) { kept = malloc(1000); keep();
        #line 1 "grammar.y"
            kept = malloc(2000); }
        int main(void) { init(); other(); return 0; }""", level, "other.c", compiler=compiler)
    experiment = record(program)
    rows = report(experiment, view="functions")["functions"]
    assert sorted((row["function"], row["bytes"]) for row in rows
                  if row["function"] in ("init", "keep")) == \
        [("init", 75), ("init", 3005), ("keep", 10)]
    assert "init  other.c:2\n" in analyzer("functions", experiment).stdout


def test_classes_of_live_statistics_leave_out_blocks_from_before_the_window():
    program = compile_text("""#include <heapledger/heapledger.h>
        #include <stdlib.h>
        void *volatile kept;
        int main(void) {
            kept = malloc(5000);
            heapledger_mark("warm");
            kept = malloc(300);
            kept = 0; }""", *LINKED)
    totals = report(record(program, options=[*LIVE, "--scan", "on"]), "--from", "warm")["totals"]
    assert (totals["leaked_bytes"], totals["lost_bytes"], totals["reachable_bytes"]) == \
        (300, 300, 0)


def test_lines(native):
    rows = {(row["function"], row["line"]): (row["bytes"], row["self_bytes"])
            for row in report(native, view="lines")["lines"]}
    assert [rows[key] for key in (("both", 6), ("both", 7), ("small", 4), ("main", 10),
                                  ("main", 11), ("xmalloc", 3))] == \
        [(70000, 70000), (100, 0), (400, 400), (70100, 0), (300, 0), (70400, 0)]
    assert "xmalloc" not in analyzer("lines", native).stdout


def test_source(native):
    rows = report(native, "both", view="source")["source"]
    assert [row["text"] for row in rows] == SOURCE.splitlines()
    assert {row["line"]: row["bytes"] for row in rows if row["bytes"]} == \
        {4: 400, 6: 70000, 7: 100, 10: 70100, 11: 300, 3: 70400}


def test_source_that_has_moved(native):
    Path("elsewhere").mkdir()
    Path("program.c").rename("elsewhere/program.c")
    assert "--source-dir" in analyzer("source", native).stdout
    text = analyzer("source", "--source-dir", "elsewhere", native).stdout
    assert "Warning" not in text
    assert any("68.4 KiB" in line and "xmalloc(70000)" in line for line in text.splitlines())


def branches(experiment, *options):
    return [(row["depth"], row["function"], row["bytes"], row["self_bytes"])
            for row in report(experiment, *options, view="calltree")["calltree"]]


def test_calltree(recursive):
    assert branches(recursive) == [
        (0, "main", 1230, 0), (1, "walk", 1000, 0), (2, "walk", 1000, 0), (3, "leaf", 1000, 1000),
        (1, "load", 230, 0), (2, "walk", 200, 200), (2, "leaf", 30, 30)]
    assert "1000 B  81.3%     1000 B    walk > leaf\n" in analyzer("calltree", recursive).stdout


def test_calltree_from_the_bottom(recursive):
    assert [row[:3] for row in branches(recursive, "--bottom-up")] == [
        (0, "leaf", 1030), (1, "walk", 1000), (2, "walk", 1000), (3, "main", 1000),
        (1, "load", 30), (2, "main", 30), (0, "walk", 200), (1, "load", 200), (2, "main", 200)]


def test_callers_and_callees_each_add_up_in_a_recursion(recursive):
    rows = report(recursive, view="callers-callees")["callers_callees"]
    assert [(row["relation"], row["function"], row["bytes"])
            for row in rows if row["subject"] == "walk"] == [
        ("caller", "main", 1000), ("caller", "load", 200), ("total", "walk", 1200),
        ("self", "walk", 200), ("callee", "leaf", 1000)]
    assert analyzer("-csingle", "walk", recursive).stdout == \
        analyzer("callers-callees", "walk", recursive).stdout


def test_sizes(native):
    rows = report(native, view="sizes")["exact_sizes"]
    assert [(row["size"], row["allocs"], row["leaked_blocks"], row["peak_bytes"])
            for row in rows] == [(100, 4, 4, 0), (70000, 1, 0, 70000)]


@pytest.mark.parametrize("view, member, prefix", [
    ("heap", "stacks", ""), ("functions", "functions", "self_"), ("lines", "lines", "self_"),
    ("calltree", "calltree", "self_"), ("sizes", "sizes", ""), ("threads", "threads", ""),
    ("processes", "processes", "")])
def test_views_and_formats_agree(view, member, prefix):
    experiment = record("sh", "-c", "ls -l /usr | sort")
    for options in ([], ["--size", "100-"]):
        totals = report(experiment, *options)["totals"]
        rows = report(experiment, *options, view=view)[member]
        table = analyzer(view, "--format=csv", "--limit=0", *options, experiment).stdout
        cells = list(csv.DictReader(table.split("\n\n")[0].splitlines()))
        for metric in METRICS:
            assert sum(row[prefix + metric] for row in rows) == totals[metric] > 0
            assert [int(row[prefix + metric]) for row in cells] == \
                [row[prefix + metric] for row in rows]


def test_script_frames_are_frames_in_every_view():
    Path("job.py").write_text("kept = []\n"
                              "def leaf(n): kept.append(bytes(n))\n"
                              "def direct(): leaf(30000000)\n"
                              "def through_c(): list(map(leaf, [9000000]))\n"
                              "direct(); through_c()\n")
    experiment = record(PYTHON, "job.py", options=["--script-frames", "on"])

    def text(*arguments):
        return analyzer(*arguments, experiment).stdout
    assert "direct > leaf" in text("calltree", "--size", "1M-")
    assert "PyEval" not in text("functions", "peak", "calltree", "--size", "1M-")
    assert "PyEval" in text("functions", "--frames", "0", "--size", "1M-")
    assert "def leaf(n)" in text("source", "--limit", "1")
    assert "leaf  job.py:2" in text("lifetimes", "--sort", "bytes", "--limit", "1")
    assert "through_c  job.py:4" in text("lines", "--alloc-fn", "leaf", "--limit", "2")
    rows = json.loads(text("callers-callees", "leaf", "--format=json"))["callers_callees"]
    assert [row["function"] for row in rows[:2]] == ["direct", "through_c"]
    for options, megabytes in ((["--function", "through_c"], 9), (["--object", "job.py"], 39)):
        assert report(experiment, *options)["totals"]["bytes"] // 10**6 == megabytes
