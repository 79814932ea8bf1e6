"""Time and selection: timeline, windows, filters, lifetimes and suppressions."""
from pathlib import Path

import pytest

import synthetic as s
from harness import analyzer, compile_text, record, report

MS = 1_000_000


@pytest.fixture
def phases():
    process = s.Process()
    process.malloc(10 * MS, 16, 1000, "load", "main")
    process.marker(15 * MS, "loaded")
    process.malloc(20 * MS, 32, 5000, "sort", "main", thread=2)
    process.free(30 * MS, 32, thread=2)
    process.marker(35 * MS, "sorted")
    process.malloc(40 * MS, 48, 70, "print", "main")
    process.free(50 * MS, 16)
    return process.write(end_time=60 * MS)


def test_timeline(phases):
    view = report(phases, view="timeline")
    levels = [(point["start"], point["live_bytes"]) for point in view["timeline"]]
    assert [[live for start, live in levels if start < ms / 1000][-1]
            for ms in (5, 15, 25, 35, 45, 60)] == [0, 1000, 6000, 1000, 1070, 70]
    assert max(point["highest_bytes"] for point in view["timeline"]) == 6000
    assert sum(point["bytes"] for point in view["timeline"]) == 6070
    assert [(row["time"], row["label"]) for row in view["markers"]] == \
        [(0.015, "loaded"), (0.035, "sorted")]
    lines = analyzer("timeline", phases).stdout.splitlines()
    top, axis = (next(line for line in lines if sign in line) for sign in ("|", "+-"))
    assert "5.86 KiB" in top
    assert axis.index("1") < top.index("#") < top.rindex("#") < axis.index("2")


def test_timelines_of_experiments_add_up(phases):
    points = report(phases, phases, view="timeline")["timeline"]
    assert max(point["highest_bytes"] for point in points) == 12000


@pytest.mark.parametrize("options, allocated, peak, left", [
    (["--at", "25ms"], 6000, 6000, 6000),
    (["--at", "peak"], 6000, 6000, 6000),
    (["--at", "loaded"], 1000, 1000, 1000),
    (["--at", "#2"], 6000, 6000, 1000),
    (["--from", "loaded"], 5070, 5000, 70),
    (["--from", "loaded", "--to", "sorted"], 5000, 5000, 0),
    (["--function", "so*"], 5000, 5000, 0),
    (["--function", "load", "--function", "print"], 1070, 1070, 70),
    (["--thread", "1"], 1070, 1070, 70),
    (["--size", "1000-4K"], 1000, 1000, 0),
    (["--size", "-1K", "--function", "print"], 70, 70, 70),
    (["--process", "100"], 6070, 6000, 70),
    (["--process", "app"], 6070, 6000, 70),
    (["--process", "101"], 0, 0, 0),
])
def test_windows_and_filters_apply_to_totals(phases, options, allocated, peak, left):
    for view in ("summary", "heap", "timeline", "lifetimes", "sizes", "calltree"):
        found = report(phases, *options, view=view)
        assert [found["totals"][key] for key in ("bytes", "peak_bytes", "leaked_bytes")] == \
            [allocated, peak, left]
        assert found["warning_codes"] == ([] if allocated else ["no_match", "unused_pattern"])


def test_a_window_after_the_end_says_so(phases):
    assert "--from 10min (after the end, at " in analyzer("--from", "10min", phases).stdout


def test_views_that_cannot_filter_say_so(phases):
    assert report(phases, "--thread", "2", view="packets")["warning_codes"] == ["unfiltered"]


def test_object_filter():
    library = compile_text("#include <stdlib.h>\nvoid *volatile held;\n"
                           "void hold(void) { held = malloc(777); }",
                           "-shared", "-fPIC", name="part.c", output="libpart.so")
    program = compile_text("#include <stdlib.h>\nvoid hold(void), *volatile own;\n"
                           "int main(void) { hold(); own = malloc(5); }", library)
    assert report(record(program), "--object", "libpart")["totals"]["bytes"] == 777


def test_lifetimes():
    process = s.Process()
    process.malloc(0, 16, 500, "table")
    for i in range(200):
        process.malloc(1000 + 1000 * i, 32, 10, "scratch")
        process.free(1000 + 1000 * i + (300 if i else 700), 32)
    process.free(MS, 16)
    process.malloc(MS, 48, 9, "forgotten")
    rows = {row["function"]: row for row in report(process.write(), view="lifetimes")["lifetimes"]}
    keys = ("frees", "freed_bytes", "short_lived", "mean_life", "longest_life", "mean_life_bytes")
    assert [rows["scratch"][key] for key in keys] == [200, 2000, 1, 302e-9, 700e-9, 0]
    assert [rows["table"][key] for key in keys] == [1, 500, 0, 0.001, 0.001, 2000]
    assert [rows["forgotten"][key] for key in keys] == [0, 0, 0, None, None, None]


def test_ages_in_collections():
    process = s.Process()
    process.malloc(1, 16, 8, "young")
    process.malloc(2, 32, 8, "young")
    for generation in range(1, 6):
        process.event(10 * generation, s.GENERATION, 0, generation)
        if generation in (2, 5):
            process.free(10 * generation + 1, 16 if generation == 2 else 32)
    row = report(process.write(), view="lifetimes")["lifetimes"][0]
    assert (row["mean_life_generations"], row["longest_life_generations"]) == (3.5, 5)


def test_chains_of_reallocs():
    program = compile_text("""#include <stdlib.h>
        void *volatile block;
        int main(void) { block = malloc(10);
            for (int size = 20; size <= 1000; size += 10) block = realloc(block, size);
            for (int size = 990; size >= 500; size -= 10) block = realloc(block, size); }""")
    assert [[row[key] for key in ("line", "reallocs", "longest_chain", "first_size", "last_size")]
            for row in report(record(program), view="lifetimes")["realloc_chains"]] == \
        [[4, 99, 99, 10, 1000]]


@pytest.fixture
def leaks():
    process = s.Process()
    process.malloc(1, 16, 1, "open_font", "draw")
    process.malloc(2, 32, 20, "font_cache", "main")
    process.malloc(3, 48, 300, "Cache#fetch", "main")
    return process.write()


@pytest.mark.parametrize("rules, left", [
    (b"leak:font\n", 300),
    (b"leak:^font\n", 301),
    (b"leak:font$", 320),
    (b"leak:o*_f*t\n", 320),
    (b"leak:draw\n", 320),
    (b"leak:Cache#fetch # Ruby\n", 21),
    (b"\xef\xbb\xbf# known\r\n\r\n  leak: draw \t\r\n\tLeak:^font\xc2\xa0\r\n", 300),
    (b"leak:absent\rleak:draw\r", 320),
    (b"", 321),
])
def test_suppressions(leaks, rules, left):
    Path("known.supp").write_bytes(rules)
    heap = report(leaks, "--suppressions", "known.supp")
    assert (heap["totals"]["leaked_bytes"], heap["totals"]["peak_bytes"]) == (left, 321)
    assert sum(rule["bytes"] for rule in heap["suppressions"]) == 321 - left


@pytest.mark.parametrize("rules, words", [
    (b"# fine\r\nfont\r\n", "known.supp:2: expected leak:PATTERN"),
    (b"leak:\n", "known.supp:1: the pattern"),
    ("leak:font".encode("utf-16"), "UTF-8"),
])
def test_bad_suppressions(leaks, rules, words):
    Path("known.supp").write_bytes(rules)
    assert words in analyzer("--suppressions", "known.supp", leaks, status=2).stderr
