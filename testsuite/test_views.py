"""The analyzer's command line, and its views in each format."""
import csv
import json
import struct

import pytest

import synthetic as s
from harness import analyzer, compile_text, record, report

VIEWS = ("summary", "heapstat", "heap", "allocs", "leaks", "peak", "functions", "header",
         "packets", "threads", "processes", "counters")
AWKWARD_NAME = b'=cmd|"a",<b>\x1b[31m\n\xff\xc3\xa9'


@pytest.fixture
def experiment():
    process = s.Process()
    process.malloc(1, 16, 1000, "load", "main")
    process.malloc(2, 32, 30, "walk", "walk", "main")
    process.malloc(3, 48, 30, "walk", "walk", "main")
    process.free(4, 16)
    process.malloc(5, 64, 500, AWKWARD_NAME, "main")
    return process.write()


def test_rankings(experiment):
    def order(view, *options):
        return [stack["bytes"] for stack in report(experiment, *options, view=view)["stacks"]]
    assert order("allocs") == [1000, 500, 60]
    assert order("leaks") == [500, 60]
    assert order("peak") == [1000, 60]
    assert order("heap", "--sort", "allocs") == [60, 1000, 500]
    assert order("leaks", "-sort", "i.heapleakcnt", "-limit", "1") == [60]


def test_functions_count_recursion_once(experiment):
    rows = {row["function"]: row for row in report(experiment, view="functions")["functions"]}
    assert (rows["walk"]["bytes"], rows["walk"]["self_bytes"]) == (60, 60)
    assert (rows["main"]["bytes"], rows["main"]["self_bytes"]) == (1560, 0)


def test_heapstat(experiment):
    heapstat = report(experiment, view="heapstat")
    assert [(row["min_size"], row["max_size"], row["allocs"], row["leaked_bytes"])
            for row in heapstat["sizes"]] == \
        [(16, 31, 2, 60), (256, 511, 1, 500), (512, 1023, 1, 0)]
    assert heapstat["leaked"] == {"smallest": 30, "largest": 500}


def test_names_stay_text_in_every_format(experiment):
    text = analyzer(*VIEWS, experiment, text=False).stdout.decode()
    assert '=cmd|"a",<b>\\x1b[31m\\x0a\\xff\u00e9' in text and "\x1b" not in text
    views = json.loads(analyzer(*VIEWS, "--format", "json", experiment, text=False).stdout)["views"]
    assert tuple(views) == VIEWS
    assert views["summary"]["leaks"][0]["function"] == '=cmd|"a",<b>\x1b[31m\n\\xff\u00e9'
    for view in VIEWS:
        tables = analyzer(view, "--format=csv", experiment).stdout.split("\n\n")
        for rows in (list(csv.reader(table.splitlines())) for table in tables):
            assert len(rows) > 1 and len(set(map(len, rows))) == 1
            assert not any(cell.startswith("=") for row in rows for cell in row)


def test_gprofng_spelling(experiment):
    assert analyzer("-limit", "1", "-leaks", experiment).stdout == \
        analyzer("leaks", "--limit=1", experiment).stdout


@pytest.mark.parametrize("arguments, words", [
    (["leeks", "run.er"], "did you mean 'leaks'"),
    (["--limt", "3", "run.er"], "did you mean '--limit'"),
    (["--kind", "mmpa", "run.er"], "did you mean 'mmap'"),
    (["--limit", "-1", "run.er"], "needs a number"),
    (["run.er", "--sort"], "needs a value"),
    (["leaks"], "no experiment"),
    (["absent.er"], "absent.er: No such file"),
    (["."], "not an experiment"),
])
def test_mistakes_get_one_line(experiment, arguments, words):
    result = analyzer(*arguments, status=2)
    assert words in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


def test_another_modules_packets():
    process = s.Process()
    process.log += s.profile("locks", 70, (("DELTA", 4, "INT32"), ("WAIT", 8, "UINT64")))
    (process.write() / "locks").write_bytes(struct.pack("<HHiQ", 16, 70, -5, 2**40))
    assert report("run.er", view="packets")["modules"][0]["packets"] == \
        [{"DELTA": -5, "WAIT": 2**40}]


def test_summary_fits_a_screen_whatever_the_warnings():
    process = s.Process()
    for i in range(30):
        process.malloc(i, 16 + 16 * i, 10, f"place{i}", "main")
        process.log += f'<event kind="warning" code="odd" text="fault {i}"/>\n'
    process.event(40, s.MAP, 4096, 4096, "mmap", flags=s.MMAP)
    lines = analyzer(process.write()).stdout.splitlines()
    assert len(lines) <= 50 and "Peak" in lines[3] and "Warning: fault 0" in lines


def test_summary_folds_wrappers():
    program = compile_text("""#include <cstdlib>
        #include <vector>
        #define APART __attribute__((noipa))
        void *volatile kept;
        extern "C" APART void *xmalloc(size_t n) { void *p = malloc(n); kept = p; return p; }
        extern "C" APART void take(size_t n) { kept = xmalloc(n); }
        extern "C" APART void parse() { take(5000000); kept = nullptr; }
        extern "C" APART void fill() { auto *v = new std::vector<int>;
            v->resize(500000); kept = v; }
        int main() { parse(); fill(); }""", name="program.cpp")
    experiment = record(program)

    def places(*options):
        leaks = report(experiment, *options, view="summary")["leaks"]
        return [(place["function"], place["line"]) for place in leaks[:2]]
    assert places() == [("take", 6), ("fill", 9)]
    assert places("--alloc-fn", "ta*")[0] == ("parse", 7)
    assert places("--no-alloc-fn", "xmalloc")[0] == ("xmalloc", 5)
