"""The analyzer's command line, and its views in each format."""
import csv
import json
import re
import struct

import pytest

import synthetic as s
from harness import ROOT, analyzer, compile_program, compile_text, record, report

VIEWS = ("summary", "heapstat", "heap", "allocs", "leaks", "peak", "functions", "header",
         "packets", "threads", "processes", "counters", "lines", "calltree", "callers-callees",
         "sizes", "lifetimes", "timeline", "allocators", "block-types")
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
    (["calltre", "run.er"], "did you mean 'calltree'"),
    (["dif", "run.er", "run.er"], "did you mean 'diff'"),
    (["--sort", "heapleakbyte", "run.er"], "did you mean 'heapleakbytes'"),
    (["--at", "paek", "run.er"], "did you mean 'peak'"),
    (["--size", "big", "run.er"], "--size needs"),
    (["--from", "2", "--to", "1", "run.er"], "after its end"),
    (["diff", "run.er"], "two experiments"),
    (["check", "run.er"], "needs --max-peak"),
    (["check", "--max-peek", "1", "run.er"], "did you mean '--max-peak'"),
    (["check", "--max-peak", "-5", "run.er"], "needs a size"),
    (["check", "--max-peak", "1.2.3%", "run.er"], "needs a size"),
    (["check", "--max-peak", "+5%", "run.er"], "needs --baseline"),
    (["check", "--baseline", "run.er", "--max-peak", "5", "run.er"], "is a growth"),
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


def test_help_and_manual_list_every_view():
    listed = analyzer("--help").stdout.split("Views:\n")[1].split("\n\n")[0]
    names = {line.split()[0] for line in listed.splitlines()}
    manual = (ROOT / "doc" / "analyzer.md").read_text().split("## Views")[1].split("\n## ")[0]
    assert names >= set(VIEWS) and not [name for name in names if f"`{name}`" not in manual]


def test_notes_are_no_warnings():
    process = s.Process()
    process.malloc(1, 16, 10, "main")
    process.log += '<event kind="note" code="pools" text="small objects are hidden"/>\n'
    experiment = process.write()
    heap = report(experiment)
    assert (heap["warnings"], heap["note_codes"]) == ([], ["pools"])
    assert "\nNote: small objects are hidden" in analyzer(experiment).stdout
    assert analyzer("--format=csv", experiment).stderr.startswith("analyzer: note: ")
    analyzer("check", "--max-peak", "10", experiment)


@pytest.mark.parametrize("name, shown", [
    ("com.example.inventory.warehouse.Shelf.<init>", None),
    ("block (2 levels) in each_record_of_the_long_file", None),
    ("std::vector<int, std::allocator<int> >::push_back(int const&)",
     "std::vector<...>::push_back"),
    ("shop::operator+<char, std::char_traits<char> >(char const*, shop::Text&&)",
     "shop::operator+<...>"),
    ("shop::operator<< <std::char_traits<char> >(shop::Stream&, char const*)",
     "shop::operator<<<...>"),
    ("<shop::Basket<u8> as core::clone::Clone>::clone::<alloc::alloc::Global>",
     "shop::Basket<...>::clone<...>"),
])
def test_long_names_are_shortened_in_text_only(name, shown):
    process = s.Process()
    process.malloc(1, 16, 10, name)
    assert f"      {shown or name}\n" in analyzer("leaks", process.write()).stdout
    assert report("run.er")["stacks"][0]["frames"][1]["function"] == name


def test_libraries_fold_to_the_programs_own_call():
    program = compile_text("""#include <cstdio>
        #include <string>
        void *volatile kept;
        __attribute__((noipa)) void *AllocateHeap(size_t n) { return kept = malloc(n); }
        __attribute__((noipa)) void boot() { AllocateHeap(9000000); kept = nullptr; }
        int main(int argc, char **) {
            boot();
            kept = new std::string("key " + std::string(500000 * argc, 'x'));
            FILE *file = fopen("/dev/null", "w");
            return fputs("text", file) < 0; }""", name="program.cpp")
    experiment = record(program)
    leaks = report(experiment, view="summary")["leaks"]
    assert [(place["function"], place["line"]) for place in leaks[:2]] == \
        [("boot()", 5), ("main", 8)]
    assert any("fputs" in (place["function"] or "") for place in leaks)
    assert "_IO_doallocbuf" not in analyzer(experiment).stdout


def test_a_stripped_program_shows_callers_and_how_to_get_names():
    program = compile_program(ROOT / "examples" / "demo" / "word_count.c", "-O0", "-s")
    experiment = record(program)
    text = analyzer(experiment).stdout
    assert re.search(r"from word_count\+0x\w+ < word_count\+0x", text)
    assert "Note: word_count is stripped" in text and "HEAPLEDGER_DEBUG_PATH" in text
    wrapper = report(experiment, view="summary")["peak"][0]
    folded = report(experiment, "--alloc-fn", f"word_count+{wrapper['offset']:#x}", view="summary")
    assert folded["peak"][0]["peak_bytes"] == 400000 * 12 < wrapper["peak_bytes"]


def test_statistics_alone_give_no_table_of_zeros():
    experiment = record("ls", options=["--live", "-H", "off"])
    assert analyzer("sizes", experiment).stdout.startswith("Warning: these are live statistics")
