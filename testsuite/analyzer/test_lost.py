"""The classes in every output, on a program whose losses are known."""
import csv
import json
import resource
from pathlib import Path

import pytest

from export_readers import Pprof, read_folded
from harness import (JAVA_HOME, PERL, PYTHON, RUBY, analyzer, compile_text,
                     function_names, record, report, require)
from lost_programs import (CLASSES, KNOWN, LOST_BYTES, SCAN, classes, known_classes, lost_bytes,
                           part_of_summary, record_known, record_running)
from serving import serve


@pytest.fixture(name="known")
def known_experiment():
    return record_known()


def check(*arguments, status):
    return analyzer("check", *arguments, status=status).stdout


def test_a_small_program_has_its_classes_by_default(known):
    assert known_classes(known) == KNOWN
    totals = report(known)["totals"]
    assert totals["lost_bytes"] == LOST_BYTES and totals["unscanned_bytes"] == 0
    assert totals["leaked_bytes"] == \
        totals["lost_bytes"] + totals["possibly_lost_bytes"] + totals["reachable_bytes"]


def test_a_lost_structure_is_one_entry(known):
    stacks = report(known, view="lost")["stacks"]
    assert [(function_names(stack)[1], *(stack[name] for name in CLASSES[:3]))
            for stack in stacks] \
        == [("make_document", 3168, 33, 3120), ("block_of", 700, 1, 0)]
    assert "lost 3.09 KiB: 48 B in 3 blocks, and 3.05 KiB in 30 that hang from them" in \
        analyzer("lost", known).stdout


def test_the_summary_leads_its_leaks_with_what_is_lost(known):
    text = analyzer(known).stdout
    assert text.index("\nLost\n") < text.index("\nLeaked\n") and len(text.splitlines()) <= 50
    first, callers, *_ = part_of_summary(text, "Lost")
    assert "3.09 KiB" in first and "make_document" in first and "lose_document" in callers
    assert [row["lost_bytes"] for row in report(known, view="summary")["lost"]] == [3168, 700]


def test_the_summary_says_when_nothing_is_lost():
    experiment = record(compile_text('#include <iostream>\nint main() { std::cout << "hi\\n"; }',
                                     name="hello.cpp"))
    assert "Nothing is lost" in part_of_summary(analyzer(experiment).stdout, "Lost")[0]
    assert "Nothing is lost" in analyzer("lost", experiment).stdout
    check("--max-leaked", "0", experiment, status=1)
    check("--max-lost", "0", "--max-errors", "0", experiment, status=0)


@pytest.mark.parametrize("view, key", [
    ("heap", "stacks"), ("places", "places"), ("threads", "threads"), ("processes", "processes"),
    ("heapstat", "sizes"), ("lost", "stacks")])
def test_rows_add_up_to_the_totals(known, view, key):
    found = report(known, view=view)
    names = CLASSES[:3] if view == "lost" else CLASSES
    assert [sum(row[name] for row in found[key]) for name in names] == \
        [found["totals"][name] for name in names]


def test_tables_keep_their_columns_and_add_the_classes(known):
    def rows(experiment):
        text = analyzer("functions", "--format=csv", "--sort=lost", experiment).stdout
        return list(csv.DictReader(text.splitlines()))

    scanned, plain = rows(known), rows(record_known(options=["--scan", "off"], name="plain.er"))
    assert list(scanned[0]) == [*plain[0], *CLASSES, "unscanned_bytes"]
    assert {row["function"]: row["lost_bytes"] for row in scanned}["lose_document"] == "3168"
    heading, first = analyzer("places", "--sort", "lost", known).stdout.splitlines()[1:3]
    assert heading.split()[0] == "Lost" and first.split()[:2] == ["3.05", "KiB"]
    assert "Lost" not in analyzer("places", known).stdout


@pytest.mark.parametrize("options, entries", [
    (["--function", "lose_document"], {"make_document": 3168}),
    (["--function", "make_document"], {"make_document": 48}),
    (["--function", "add_pages"], {"chain": 3120}),
    (["--size", "700"], {"block_of": 700}),
    (["--function", "fill_cache"], {}),
])
def test_a_filter_hides_blocks_and_changes_no_class(known, options, entries):
    found = report(known, *options, view="lost")
    assert {function_names(stack)[1]: stack["lost_bytes"] for stack in found["stacks"]} == entries
    assert found["totals"]["lost_bytes"] == sum(entries.values())


@pytest.mark.parametrize("rule, lost", [("make_document", 700), ("add_pages", 748),
                                        ("fill_cache", LOST_BYTES)])
def test_a_suppression_covers_what_hangs_from_its_blocks(known, rule, lost):
    Path("known.supp").write_text(f"leak:{rule}\n")
    assert lost_bytes(known, "--suppressions", "known.supp") == lost


def test_the_gate(known):
    assert "make_document" in check("--max-lost", LOST_BYTES - 1, known, status=1)
    check("--max-lost", LOST_BYTES, known, status=0)
    more = record_known(4, name="more.er")
    check("--max-lost", "+1055", "--baseline", known, more, status=1)
    check("--max-lost", "+1056", "--baseline", known, more, status=0)


def test_the_gate_fails_without_a_snapshot(known):
    plain = record_known(options=["--scan", "off"], name="plain.er")
    assert "--scan on" in check("--max-lost", "1G", plain, status=1)
    check("--max-lost", "+1G", "--baseline", plain, known, status=1)
    found = json.loads(check("--max-lost=1G", "--allow=no_snapshot", "--format=json", plain,
                             status=0))
    assert [(limit["result"], limit["value"]) for limit in found["limits"]] == [("unknown", None)]
    check("--max-leaked", "1G", plain, status=0)


def test_diff_compares_classes_only_if_both_sides_have_them(known):
    def totals(old):
        return json.loads(analyzer("diff", "--format=json", old, known).stdout)["totals"]

    assert totals(record_known(1, name="fewer.er"))["lost_bytes"] == 2112
    assert "Lost" in analyzer("diff", "fewer.er", known).stdout
    assert "lost_bytes" not in totals(record_known(options=["--scan", "off"], name="plain.er"))
    assert "Lost" not in analyzer("diff", "plain.er", known).stdout


def test_exports(known):
    def export(kind, *options):
        return analyzer("export", kind, *options, known, "-o", "-", text=False).stdout

    folded = read_folded(export("folded", "--metric", "lost_bytes").decode())
    assert sorted(folded.values()) == [48, 700, 3120]
    assert len(Pprof(export("pprof")).types) == 4
    profile = Pprof(export("pprof", "--metric", "lost_bytes"))
    values = dict(zip((name for name, _ in profile.types), profile.values("add_pages")))
    assert (values["lost_space"], values["lost_objects"], values["reachable_space"]) \
        == (3120, 30, 0)
    with serve(known) as server:
        assert server.json("/places.json?sort=lost_bytes")["places"][0]["lost_bytes"] == 3120


@pytest.mark.parametrize("kind", ["folded", "pprof"])
def test_an_export_of_classes_needs_a_snapshot(kind):
    experiment = record_known(options=["--scan", "off"])
    result = analyzer("export", kind, "--metric=lost_bytes", experiment, "-o", "out", status=2)
    assert "run.er has no lost_bytes" in result.stderr and not Path("out").exists()


def test_other_kinds_have_no_classes(known):
    found = report(known, "--kind", "mmap", view="lost")
    assert "lost_bytes" not in found["totals"] and found["warning_codes"] == ["no_snapshot"]


def test_long_lists_need_no_recursion():
    def small_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))

    output = analyzer("lost", "holders", "--format=json", record_running("long_lists"),
                      preexec_fn=small_stack).stdout
    views = json.loads(output)["views"]
    assert classes(views["lost"], "lose_long_list")[:3] == (104_000_000, 1_000_000, 103_999_896)
    assert views["holders"]["holders"][0]["retained_blocks"] == 1_000_000


def interpreter_command(name):
    if name == "the JVM":
        return [require(JAVA_HOME / "bin" / "java"), "-version"]
    return {"perl": [require(PERL), "-e", "my %h = map { $_ => [1 .. 5] } 1 .. 1000"],
            "ruby": [require(RUBY), "-rjson", "-e", "(1..1000).map { |i| i.to_s * 50 }"]}[name]


@pytest.mark.parametrize("name", ["perl", "ruby", "the JVM"])
def test_what_an_interpreter_drops_is_not_blamed_on_the_program(name):
    experiment = record(*interpreter_command(name), options=SCAN)
    [line] = part_of_summary(analyzer(experiment).stdout, "Lost")
    assert f"100.0%   {name}'s own" in line
    assert "interpreter_exit" in report(experiment, view="lost")["note_codes"]


def test_python_loses_only_what_it_is_told_to():
    script = ("import ctypes, json\nkept = [json.dumps(list(range(i))) for i in range(500)]\n"
              "malloc = ctypes.CDLL(None).malloc\nmalloc.restype = None\n"
              "for _ in range(50): malloc(12345)\n")
    experiment = record(require(PYTHON), "-c", script, options=SCAN)
    heap = report(experiment)
    [told] = [stack for stack in heap["stacks"] if stack["leaked_bytes"] == 50 * 12345]
    assert heap["totals"]["lost_bytes"] == told["lost_bytes"] > 0
    # Debian's python has its heap below 4 GiB, at a random place. So its bytecode points into some
    # of the blocks, and very rarely to the start of one.
    assert told["lost_bytes"] + told["possibly_lost_bytes"] >= 49 * 12345
    assert "python's own" not in analyzer(experiment).stdout


@pytest.mark.parametrize("flag, offset, is_noted", [
    ("-no-pie", 40, True), ("-no-pie", 0, False), ("-pie", 40, False)])
def test_a_note_says_when_plain_numbers_may_hide_losses(flag, offset, is_noted):
    experiment = record(compile_text(f"""#include <stdlib.h>
        char *volatile word;
        int main(void) {{ word = (char *)malloc(100) + {offset}; }}""", flag), options=SCAN)
    found = report(experiment, view="lost")
    assert found["totals"]["possibly_lost_bytes"] == (100 if offset else 0)
    assert ("low_addresses" in found["note_codes"]) == is_noted
    gate = analyzer("check", "--max-lost=0", experiment)
    assert ("more may be lost" in gate.stdout + gate.stderr) == is_noted
    assert ("low_addresses" in report(experiment, view="summary")["note_codes"]) == is_noted


@pytest.mark.parametrize("size, is_much", [(100, False), (50_000, True)])
def test_the_summary_does_not_deny_a_loss_that_is_possible(size, is_much):
    experiment = record(compile_text(f"""#include <stdlib.h>
        char *volatile kept, *volatile word;
        int main(void) {{ kept = malloc(100000); word = (char *)malloc({size}) + 40; }}""",
                                     "-no-pie"), options=SCAN)
    [line] = part_of_summary(analyzer(experiment).stdout, "Lost")
    assert "Nothing is definitely lost" in line
    assert ("leaks --sort possibly_lost_bytes" in line) == is_much
    assert ("low_addresses" in report(experiment, view="summary")["note_codes"]) == is_much
