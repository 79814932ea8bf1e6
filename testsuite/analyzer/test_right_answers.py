"""What the summary, diff and check must say, and not say, beside the figures."""
import json
import re
import time
from pathlib import Path

import pytest

from export_readers import Pprof
from harness import JAVA_HOME, analyzer, compile_text, record, report, require

HEAD = """#define _GNU_SOURCE 1
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#define NOINLINE __attribute__((noipa))
static void *volatile sink;
"""


def build(text, *flags, **options):
    return compile_text(HEAD + text, "-fno-optimize-sibling-calls", *flags, **options)


def gate(*arguments, status):
    return json.loads(analyzer("check", "--format=json", *arguments, status=status).stdout)


def changed_places():
    return json.loads(analyzer("diff", "--format=json", "old.er", "run.er").stdout)["places"]


def test_instances_of_a_template_are_one_place():
    program = build("template <int N> NOINLINE void fill() { sink = malloc(N); }\n"
                    "int main() { fill<100>(); fill<20>(); fill<3>(); }", name="app.cc")
    places = report(record(program), "--function", "main", view="places")["places"]
    assert [(place["bytes"], place["stacks"]) for place in places] == [(123, 3)]


def test_diff_keeps_namesakes_apart_in_another_checkout():
    for folder, net, disk in (("old", 1000, 6000), ("run", 6000, 1000)):
        parts = [Path(folder, name, "init.c").absolute() for name in ("net", "disk")]
        for part, size in zip(parts, (net, disk)):
            part.parent.mkdir(parents=True)
            part.write_text(f"{HEAD}static void init(void) {{ sink = malloc({size}); }}\n"
                            f"void {part.parent.name}(void) {{ init(); }}\n")
        record(build("void net(void), disk(void);\nint main(void) { net(); disk(); }", "-O0",
                     *parts), name=f"{folder}.er")
    assert {Path(place["file"]).parent.name: place["bytes"] for place in changed_places()} == \
        {"net": 5000, "disk": -5000}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_diff_survives_renumbered_lambdas(compiler):
    source = ("#include <functional>\nvoid call(std::function<void()> f) { f(); }\n"
              "int main() { %s\ncall([] { sink = malloc(100); });\n"
              "call([] { sink = malloc(%d); }); }")
    for name, values in (("old.er", ("", 200)), ("run.er", ("call([] { sink = 0; });", 250))):
        record(build(source % values, "-O0", "-w", name="app.cc", compiler=compiler), name=name)
    assert [(place["before"]["bytes"], place["after"]["bytes"])
            for place in changed_places()] == [(200, 250)]


def test_the_gate_holds_the_exit_status_to_the_baselines():
    program = build("int main(int count, char **words) { if (count > 1) return 1;\n"
                    "sink = malloc(1000); }")
    good, bad = record(program, name="good.er"), record(program, "fail", name="bad.er", status=1)
    assert gate("--max-peak=1M", good, status=0)["warning_codes"] == []
    assert gate("--max-peak=1M", bad, status=0)["warning_codes"] == ["exit_status"]
    assert gate("--baseline", bad, "--max-peak=+5%", bad, status=0)["refused"] == []
    assert gate("--baseline", good, "--max-peak=+5%", bad, status=1)["refused"] == ["exit_status"]
    gate("--baseline", good, "--max-peak=+5%", "--allow=exit_status", bad, status=0)


def test_commands_that_show_malloc_warn_of_java_objects():
    Path("Job.java").write_text("class Job { static Object kept;\n"
                                "public static void main(String[] a) { kept = new int[9 << 20]; }}")
    experiment = record(require(JAVA_HOME / "bin/java"), "Job.java", options=("-j", "on"))
    for view, kind in (("summary", "java"), ("places", "java"), ("leaks", "malloc")):
        answer = report(experiment, "--limit=1", view=view)
        assert (answer["kind"], "other_kind" in answer["warning_codes"]) == (kind, kind == "malloc")
    assert "other_kind" not in report(experiment, "--limit=1", "--kind=malloc")["warning_codes"]
    passes_on_nothing = gate("--max-leaked=0", "--function=Job.main", experiment, status=1)
    assert "other_kind" in passes_on_nothing["warning_codes"]


def test_classes_does_not_send_a_c_programmer_to_another_kind():
    experiment = record(build("int main(void) { sink = malloc(100); }"))
    assert report(experiment, view="classes")["warning_codes"] == []


def test_the_summary_tells_of_failed_calls():
    experiment = record(build("int main(void) { for (int i = 0; i < 3; i++) "
                              "sink = malloc(1ul << 60); sink = malloc(100); }"))
    assert re.search(r"Failed +3  calls failed", analyzer(experiment).stdout)
    assert report(experiment, view="summary")["failed_calls"] == 3


def test_the_summary_says_that_leaks_are_summed_over_processes():
    program = build("int main(void) { for (int i = 0; i < 3; i++) {\n"
                    "if (!fork()) return !(sink = malloc(1000)); wait(0); } }")
    text = analyzer(record(program)).stdout
    assert re.search(r"Peak +1000 B.*\n +Leaked +2.93 KiB .*summed over 3 processes", text)


def test_the_summary_offers_no_carriers():
    text = analyzer(record(build("int main(void) { sink = malloc(9 << 20); }"))).stdout
    assert "carrier" in str(report("run.er", view="counters")["levels"])
    assert "carrier" not in text


def test_threads_have_their_names():
    program = build("void *body(void *name) { pthread_setname_np(pthread_self(), name);\n"
                    "return sink = malloc(5000); }\nint main(void) { pthread_t thread;\n"
                    'pthread_create(&thread, 0, body, "=indexer"); pthread_join(thread, 0); }')
    threads = report(record(program), view="threads")["threads"]
    assert [thread["name"] for thread in threads if thread["bytes"] == 5000] == ["=indexer"]


def test_pprof_has_the_time_of_the_recording():
    program = build("int main(void) { sink = malloc(100); }")
    before = int(time.time())
    analyzer("export", "pprof", record(program), "-o", "heap.pb.gz")
    assert before - 1 <= Pprof(Path("heap.pb.gz").read_bytes()).time / 1e9 <= time.time()
