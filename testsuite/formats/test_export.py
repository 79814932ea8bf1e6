"""`analyzer export pprof|folded|massif`, read back by protoc and ms_print."""
import re
from pathlib import Path

import pytest

import harness
from export_readers import (AWKWARD_NAMES, Pprof, awkward_names, ms_print, read_folded,
                            three_phases)
from harness import (JAVA_HOME, LIB, METRICS, PROGRAMS, analyzer, compile_java, compile_text,
                     record, report, require)
from synthetic import Process

FORMATS = ("pprof", "folded", "massif", "html")
PROGRAM = """#include <stdlib.h>
void *volatile kept;
__attribute__((noinline)) void *xmalloc(size_t size) { return kept = malloc(size); }
static inline __attribute__((always_inline)) void inner(void) { kept = xmalloc(1000); }
__attribute__((noinline)) void outer(void) { inner(); }
int main(void) {
    for (int i = 0; i < 7; i++) { outer(); if (i % 2) free(kept); }
    return 0;
}
"""


def export(format_name, *arguments, **options):
    return analyzer("export", format_name, *arguments, "-o", "-", text=False, **options).stdout


def folded(*arguments):
    return read_folded(export("folded", *arguments).decode())


def massif(*arguments):
    analyzer("export", "massif", *arguments, "-o", "massif.out")
    return ms_print("massif.out")


def test_pprof_has_the_four_heap_values():
    profile = Pprof(export("pprof", three_phases()))
    assert profile.types == [("alloc_objects", "count"), ("alloc_space", "bytes"),
                             ("inuse_objects", "count"), ("inuse_space", "bytes")]
    assert {tuple(name for name, _, _ in frames): values for frames, values in profile.samples} == {
        ("load", "main"): [3, 3000, 0, 0],
        ("sort", "work", "main"): [1, 4000, 0, 0],
        ("remember", "work", "main"): [10, 1000, 10, 1000]}


def test_pprof_at_the_peak_has_it_in_use():
    assert Pprof(export("pprof", "--at", "peak", three_phases())).values()[2:] == [4, 7000]


def test_a_real_program_keeps_inlined_calls_and_loses_wrappers():
    experiment = record(compile_text(PROGRAM))
    profile = Pprof(export("pprof", experiment))
    assert profile.values("outer") == [7, 7000, 4, 4000]
    source = str(Path("program.c").absolute())
    assert profile.samples[0][0][:3] == [("inner", source, 4), ("outer", source, 5),
                                         ("main", source, 7)]
    assert folded("--metric", "allocs", experiment) == {("main", "outer", "inner"): 7}
    assert folded("--no-alloc-fn", "xmalloc", experiment) == {
        ("main", "outer", "inner", "xmalloc"): 4000}
    assert re.search(r"\(4,000B\) 0x\w+: inner \(program.c:4\)", massif(experiment))


@pytest.mark.parametrize("metric, weights", [
    ("peak_bytes", (3000, 4000, 0)), ("leaked_bytes", (0, 0, 1000)), ("leaked_blocks", (0, 0, 10)),
    ("bytes", (3000, 4000, 1000)), ("allocs", (3, 1, 10))])
def test_folded_weighs_by_each_metric(metric, weights):
    stacks = [("main", "load"), ("main", "work", "sort"), ("main", "work", "remember")]
    assert folded("--metric", metric, three_phases()) == {
        stack: weight for stack, weight in zip(stacks, weights) if weight}


def test_filters_apply_and_experiments_add_up():
    assert folded("--function", "load", three_phases(), three_phases("other.er")) == {
        ("main", "load"): 6000}


def test_massif_has_the_peak_and_the_heap_at_each_time():
    text = massif(three_phases())
    peak = re.search(r"(\d+) \(peak\)", text)[1]
    table = {number: (int(time.replace(",", "")), int(total.replace(",", "")))
             for number, time, total in re.findall(r"^ *(\d+) +([\d,]+) +([\d,]+) +[\d,]+ +0 +0$",
                                                   text, re.M)}
    assert table[peak] == (200, 7000)
    for first, last, level in ((11, 199, 3000), (201, 249, 7000), (301, 399, 0), (851, 1000, 1000)):
        assert {total for time, total in table.values() if first <= time <= last} == {level}
    assert re.search(r"->57.14% \(4,000B\) 0x0: sort\n\| ->57.14% \(4,000B\) 0x0: work\n", text)
    assert "->100.00% (1,000B) 0x0: remember" in text


def test_a_real_workload_adds_up_in_every_format():
    experiment = record(require("sqlite3"), ":memory:", ".parameter set @rows 3000",
                        f".read '{harness.WORKLOADS}/orders.sql'")
    totals = report(experiment)["totals"]
    assert totals["allocs"] > 3000
    assert Pprof(export("pprof", experiment)).values() == [totals[name] for name in METRICS[:4]]
    for metric in METRICS:
        assert folded("--metric", metric, experiment).total() == totals[metric]
    assert f"100.00% ({totals['peak_bytes']:,}B) (heap allocation functions)" in massif(experiment)


def test_awkward_names_stay_text():
    experiment = awkward_names(b"a;b #c\nd")
    names = set(AWKWARD_NAMES.values())
    samples = Pprof(export("pprof", experiment)).samples
    assert {frames[0][0] for frames, _ in samples} == names | {"a;b #c\\x0ad"}
    assert folded(experiment) == {("main", name): 100 for name in names | {"a\\x3bb #c\\x0ad"}}
    assert set(re.findall(r"^->.* 0x0: (.*)", massif(experiment), re.M)) == names | {
        "a;b \\x23c\\x0ad"}


def assert_in_every_format(experiment, function, file):
    frames = {frame[:2] for frames, _ in Pprof(export("pprof", experiment)).samples
              for frame in frames}
    assert any(name == function and path.endswith(file) for name, path in frames)
    assert any(stack[-1] == function for stack in folded(experiment))
    assert re.search(rf"^->.*: {re.escape(function)} \({file}:\d+\)", massif(experiment), re.M)
    assert re.search(rf"{re.escape(function)} +{file}:", export("html", experiment).decode())


@pytest.mark.parametrize("language, interpreter, script, function", [
    ("perl", harness.PERL, "server.pl", "main::handle"),
    ("ruby", harness.RUBY, "server.rb", "handle"),
    ("python", harness.PYTHON, "server.py", "Handler.handle")])
def test_script_frames(language, interpreter, script, function):
    require(LIB / f"{language}.so")
    experiment = record(require(interpreter), PROGRAMS / "scripts" / script,
                        options=["--script-frames", "on"])
    assert_in_every_format(experiment, function, script)


def test_java_objects_are_the_default_under_j_on():
    require(LIB / "java.so")
    compile_java()
    experiment = record(JAVA_HOME / "bin" / "java", "-cp", ".", "Counts", 1000,
                        options=["-j", "on"])
    assert_in_every_format(experiment, "Counts.work", "Counts.java")
    assert Pprof(export("pprof", experiment)).values("Counts.work")[0] >= 4004
    assert Pprof(export("pprof", "--kind", "malloc", experiment)).values("Counts.work") == []


def test_statistics_give_what_they_have():
    experiment = record(compile_text(PROGRAM), options=["--live", "-H", "off"])
    assert Pprof(export("pprof", experiment)).values("outer") == [7, 7000, 4, 4000]
    assert folded(experiment) == {("main", "outer", "inner"): 4000}
    assert "only live statistics" in analyzer("export", "folded", "--metric", "peak_bytes",
                                              experiment, "-o", "out", status=2).stderr


def test_an_empty_experiment_is_valid_in_every_format():
    experiment = Process().write()
    assert Pprof(export("pprof", experiment)).samples == []
    assert folded(experiment) == {}
    assert "Number of snapshots" in massif(experiment)


def test_warnings_are_said_and_kept():
    experiment = Process().write(lost=5)
    assert "5 events were lost" in analyzer("export", "pprof", experiment, "-o", "out").stderr
    assert "5 events were lost" in Pprof(Path("out").read_bytes()).comments[0]


@pytest.mark.parametrize("format_name", FORMATS)
def test_failures_are_named_and_keep_the_old_file(format_name):
    Path("out").write_text("old")
    experiment = three_phases()
    for arguments, message in ((["absent.er", "-o", "out"], "absent.er: No such file"),
                               ([experiment], "needs -o FILE"),
                               (["-o", "out"], "no experiment given"),
                               ([experiment, "-o", "no/out"], "cannot write to no/out"),
                               ([experiment, "-o", "/dev/full"], "No space left")):
        assert message in analyzer("export", format_name, *arguments, status=2).stderr
    assert Path("out").read_text() == "old"


def test_massif_refuses_several_histories():
    assert "one history" in analyzer("export", "massif", three_phases(), three_phases("other.er"),
                                     "-o", "out", status=2).stderr
