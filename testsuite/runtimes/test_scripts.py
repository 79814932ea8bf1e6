"""Perl, Ruby and Python frames, in the real interpreters."""
import gzip
import re
import shutil
from pathlib import Path

import pytest

import harness
from harness import (PROGRAMS, analyzer, collect, compile_program, compile_text, record, report,
                     run)
from script_cases import SIZE
from scripting import (LANGUAGES, POISON, RUBIES, SCRIPT_FRAMES, VERSIONS, each, interpreter,
                       language_of, largest_stacks, line_marked, messages, places, record_script,
                       script_frames, stacks_of_size, write_script)

BYSTANDER_SIZE = 77777

each_language = each(*LANGUAGES)
each_version = each(*LANGUAGES, *VERSIONS)


@pytest.fixture(autouse=True)
def plain_interpreters(monkeypatch):
    monkeypatch.setenv("RUBYOPT", "--disable-gems")
    monkeypatch.delenv("PYTHONMALLOC", raising=False)


@pytest.fixture(scope="module")
def bystander(tmp_path_factory):
    return compile_program("scripts/bystander.c", "-D_GNU_SOURCE", "-shared", "-fPIC",
                           output=tmp_path_factory.mktemp("bystander") / "bystander.so")


@each_version
def test_planted_leak_leads_the_summary(name):
    script = PROGRAMS / "scripts" / ("server" + LANGUAGES[language_of(name)].suffix)
    experiment = record(interpreter(name), script, options=SCRIPT_FRAMES)
    growing = re.search(r"%  +\S*handle +(\S+).*growing|%.*growing", analyzer(experiment).stdout)
    assert growing[1] == f"{script.name}:{line_marked(script, 'LEAK')}"
    expected = [(str(script), line_marked(script, mark)) for mark in ("LEAK", "CALL", "MAIN")]
    stacks = [stack for stack in largest_stacks() if places(stack) == expected]
    assert stacks[0]["frames"][0]["function"] in ("malloc", "realloc")
    assert 500 * 20000 <= sum(stack["peak_bytes"] for stack in stacks) <= 500 * 20500


def test_views_filters_and_exports_treat_script_frames_as_frames():
    script = PROGRAMS / "scripts" / "server.py"
    experiment = record(interpreter("python"), script, options=SCRIPT_FRAMES)
    for view in ("peak", "functions", "lines", "calltree"):
        assert "Handler.handle" in analyzer(view, "--limit", 30, experiment).stdout
    assert re.search(r"caller +serve\b",
                     analyzer("callers-callees", "Handler.handle", experiment).stdout)
    assert re.search(r"9\.5\d MiB.*# LEAK", analyzer("source", "Handler.handle", experiment).stdout)
    chosen = report(experiment, "--function", "Handler.render")["stacks"]
    assert chosen and all("Handler.render" in harness.function_names(stack) for stack in chosen)
    for kind in ("folded", "massif", "pprof", "html"):
        analyzer("export", kind, experiment, "-o", kind)
        exported = Path(kind).read_bytes()
        assert b"Handler.handle" in (gzip.decompress(exported) if kind == "pprof" else exported)


@pytest.mark.unsanitized
@pytest.mark.parametrize("name, case", [(name, case) for name in (*LANGUAGES, *VERSIONS)
                                        for case in LANGUAGES[language_of(name)].cases])
def test_survives_with_freed_memory_poisoned(name, case, bystander):
    script = write_script(name, LANGUAGES[language_of(name)].cases[case])
    record_script(name, script, env=POISON | {"LD_PRELOAD": bystander})
    stacks = largest_stacks()
    for stack in stacks_of_size(among=stacks):
        assert places(stack)[:1] == [(str(script), line_marked(script, "HERE"))]
    assert not any(map(places, stacks_of_size(BYSTANDER_SIZE, slack=0, among=stacks)))


@pytest.mark.unsanitized
@each_version
def test_survives_threads_and_shutdown_when_native_stacks_are_cut(name, bystander):
    """A cut stack does not show whether the interpreter is running."""
    cases = LANGUAGES[language_of(name)].cases
    case = next(text for title, text in cases.items() if "threads" in title)
    record_script(name, write_script(name, case), "--depth", 2,
                  env=POISON | {"LD_PRELOAD": bystander})
    assert any(map(places, largest_stacks()))


# Each calls back through native code, and prints the interpreter's own idea of the stack.
CALLBACKS = {
    "perl": """
        use utf8; use List::Util 'first';
        sub show { my $n = 0; while (my @call = caller $n++) { print "$call[1]:$call[2]\\n" } }
        sub Größe::inner { show(), $kept = pack "A$size", "" }
        sub middle { my $nothing;
            Größe::inner() }
        sub outer { first { my $nothing;
            middle() } 1 }
        outer();""",
    "ruby": """
        def ruby_frames = caller_locations(2).reject { %w[each eval].include?(_1.base_label) }
        def show = ruby_frames.each { puts "#{_1.path}:#{_1.lineno}" }
        def größe = show && "x" * SIZE
        def middle = eval("\\n\\ngröße", binding, "template", 1)
        def outer = [1].each {
          middle }
        outer""",
    "python": """
        import traceback
        def show():
            for frame in traceback.extract_stack()[-2::-1]:
                print(f"{frame.filename}:{frame.lineno}")
        def größe(): show(); return bytes(SIZE)
        def middle(item):
            return größe()
        def outer():
            return sorted([1], key=middle)
        outer()""",
}


@each_version
def test_stack_is_the_interpreters_own_and_interleaved(name):
    script = write_script(name, CALLBACKS[language_of(name)])
    expected = record_script(name, script, env={"LC_ALL": "C.UTF-8"})
    stack = stacks_of_size()[0]
    assert [f"{file}:{line}" for file, line in places(stack)] == expected
    assert "größe" in script_frames(stack)[0]["function"].lower()
    functions = [frame["function"] or "" for frame in stack["frames"]]
    middle, outer = (next(index for index, function in enumerate(functions)
                          if function in (word, f"main::{word}")) for word in ("middle", "outer"))
    if language_of(name) == "ruby" and \
            run([interpreter(name), "-e", "print RUBY_VERSION"]).stdout >= "3.3":
        # The loop has no symbol, but one place calls it: for the eval, the block and the script.
        frames, scripted = stack["frames"], script_frames(stack)
        callers = [frames[index + 2] for index, frame in enumerate(frames)
                   if frame in scripted and frames[index + 1] not in scripted]
        assert callers == [frames[outer + 3]] * 3
        assert "rb_ary_each" in functions[middle:outer] and "ruby_run_node" in functions[outer:]
    else:
        assert LANGUAGES[language_of(name)].loop in functions[middle:outer]
        callers = [frame["function"] for frame in stack["frames"][outer + 1:]
                   if frame.get("object") and not frame.get("inlined")]
        assert callers[0] == LANGUAGES[language_of(name)].loop


RECURSIONS = {
    "perl": """
        use List::Util 'first';
        sub down { my $n = shift;
            return 1 + %s if $n;
            $kept = pack "A$size", ""; # HERE
        }
        down(600); # MAIN""",
    "ruby": """
        def keep = "x" * SIZE # HERE
        def down(n) = n.zero? ? keep : %s
        down(600) # MAIN""",
    "python": """
        import sys
        sys.setrecursionlimit(5000)
        def down(n):
            if n:
                return %s
            return bytes(SIZE) # HERE
        down(600) # MAIN""",
}
RECURSIVE_CALLS = {
    "perl": ("down($n - 1)", "first { down($n - 1) } 1"),
    "ruby": ("down(n - 1)", "[1].each { down(n - 1) }"),
    "python": ("down(n - 1)", "list(map(down, [n - 1]))"),
}


@pytest.mark.unsanitized
@each_language
@pytest.mark.parametrize("through_native_code", [False, True])
@pytest.mark.parametrize("depth", [8, 256])
def test_deep_stack_keeps_both_ends_and_its_place(name, through_native_code, depth):
    script = write_script(name, RECURSIONS[name] % RECURSIVE_CALLS[name][through_native_code])
    record_script(name, script, "--depth", depth, env=POISON)
    stack = stacks_of_size()[0]
    assert stack["truncated"]
    assert places(stack)[0] == (str(script), line_marked(script, "HERE"))
    kept = [frame for frame in stack["frames"][1:]
            if not frame.get("inlined") and (frame.get("object") or frame.get("file"))]
    assert len(kept) == depth
    if depth == 256:
        assert places(stack)[-1] == (str(script), line_marked(script, "MAIN"))
        assert "__libc_start_main" in harness.function_names(stack)


REUSED_CODE = {
    "perl": r'eval qq{#line $_ "made"\nmy \$x = pack "A" . (\$size + $_), ""} for 1 .. 50;',
    "ruby": '(1..50).each { |i| eval("?x * (SIZE + #{i})", nil, "made", i); GC.start }',
    "python": r'for i in range(50): exec(compile("\n" * i + f"bytes(SIZE + {i})", "made", "exec"))',
}


@pytest.mark.unsanitized
@each_version
def test_new_code_at_an_old_address_has_its_own_lines(name):
    record_script(name, write_script(name, REUSED_CODE[language_of(name)]))
    stacks = sorted(stacks_of_size(), key=lambda stack: stack["bytes"] / stack["allocs"])
    assert {places(stack)[0] for stack in stacks} == {("made", line) for line in range(1, 51)}


@each_version
def test_report_says_what_the_pools_hide(name):
    record_script(name, write_script(name, ""))
    note, = messages("note")
    assert note.startswith(language_of(name).capitalize())
    assert note[:30] in analyzer("run.er").stdout
    assert not messages("warning")


def record_blocks_of_known_age(name):
    """100 blocks of SIZE bytes are freed by the fifth collection after their allocation."""
    record_script(name, write_script(name, """
        kept = []
        GC.disable
        Thread.new { 100.times { kept << "x" * SIZE } }.join
        4.times { GC.start }
        kept.clear
        GC.start"""))


@each("ruby", *RUBIES)
def test_ruby_collection_is_recorded_before_its_frees(name):
    record_blocks_of_known_age(name)
    generation, born, ages = 0, {}, []
    for packet in report("run.er", view="packets")["packets"]:
        if packet["operation"] == "generation":
            generation = packet["size"]
        elif packet["operation"] == "alloc" and packet["size"] == SIZE + 1:
            born[packet["address"]] = generation
        elif packet["operation"] == "free" and packet["address"] in born:
            ages.append(generation - born.pop(packet["address"]))
    assert ages == [5] * 100


def test_ruby_lifetimes_count_collections():
    record_blocks_of_known_age("ruby")
    # The same line also grows the array and fills method caches.
    row, = report("run.er", "--function", "rb_str_times", view="lifetimes")["lifetimes"]
    assert row["frees"] == 100
    assert (row["mean_life_generations"], row["longest_life_generations"]) == (5, 5)


# Every function that a module could call is missing, so any use of it would crash.
OTHER_VERSIONS = {
    "Perl 5.8": "const char PL_revision = 5, PL_version = 8; void Perl_runops_standard(void) {}",
    "Ruby 2.7": "const int ruby_api_version[] = {2, 7, 0}; void rb_gc_count(void) {}",
    "Ruby 3.4": "const int ruby_api_version[] = {3, 4, 0}; void rb_gc_count(void) {}",
    **{f"Python {version}": f'const char *Py_GetVersion(void) {{ return "{version} (main)"; }}'
       for version in ("2.7.18", "3.8.20", "3.99.0", "3.15.0a1", "3.12.1")},
}
REMEDIES = {"Perl": "./configure PERL=", "Ruby": "Ruby 3.1 to 4.0", "Python": "CPython 3.9 to 3.15"}


@pytest.mark.parametrize("case", OTHER_VERSIONS)
def test_other_version_gets_native_frames_and_a_warning(case):
    language = case.split()[0]
    interpreter(language.lower())
    program = compile_text(f"""#include <stdlib.h>
        {OTHER_VERSIONS[case]}
        int main(void) {{ void *volatile block = malloc({SIZE}); return !block; }}""", "-rdynamic")
    record(program, options=SCRIPT_FRAMES)
    assert harness.function_names(stacks_of_size()[0])[:2] == ["malloc", "main"]
    warning, = messages("warning")
    assert warning.startswith(case + " ") and REMEDIES[language] in warning
    assert "native frames only" in analyzer("run.er").stdout


# Each allocates SIZE bytes in its last handler, and keeps them.
LAST_HANDLERS = {
    "perl": 'my @kept = (pack "A$size", ""); # HERE',
    "ruby": 'at_exit { KEPT = "x" * SIZE } # HERE',
    "python": "import atexit; kept = []; atexit.register(lambda: kept.append(bytes(SIZE))) # HERE",
}
FORKS = {"perl": "if (fork) { wait; exit }", "ruby": "(Process.wait; exit) if fork",
         "python": "import os\nif os.fork(): os.wait(); raise SystemExit"}


@each_version
@pytest.mark.parametrize("options", [(), ("--sample", "16384")], ids=["exact", "sampled"])
def test_shutdown_is_marked_before_the_interpreter_frees(name, options):
    language = language_of(name)
    script = write_script(name, f"{LAST_HANDLERS[language]}\n{FORKS[language]}")
    record_script(name, script, *options)
    logs = [log.read_text() for log in Path("run.er").rglob("log.xml")]
    assert [log.count('"shutdown"') for log in logs] == [1, 1]
    stacks = report("run.er", "--at", "shutdown", "--sort", "leaked_bytes", "--limit", 5)["stacks"]
    largest = next(filter(places, stacks))
    assert places(largest)[0] == (str(script), line_marked(script, "HERE"))
    assert largest["leaked_bytes"] >= SIZE


@each("ruby", *RUBIES)
@pytest.mark.parametrize("options", [("--sample", "4M"), ("-H", str(SIZE))],
                         ids=["sampled", "large blocks"])
def test_rubys_shutdown_follows_a_handler_from_before_any_recorded_block(name, options):
    Path("first.rb").write_text('at_exit { KEPT = "x" * 100_000_000 }')
    script = write_script(name, '("x" * 100_000_000).clear; Thread.pass')
    record_script(name, script, *options, flags=["-r./first"])
    assert report("run.er")["shutdown"]["shutdown_bytes"] >= 100_000_000


@pytest.mark.unsanitized
def test_another_perl_is_read_after_the_rebuild_that_the_warning_asks_for():
    perl, script = interpreter("perl=5.44"), write_script("perl", LAST_HANDLERS["perl"])
    record(perl, script, options=SCRIPT_FRAMES)
    assert messages("warning")[0].startswith("Perl 5.44 ")
    shutil.copytree(harness.LIB, "build/lib/heapledger", ignore=shutil.ignore_patterns("perl.so"))
    shutil.copytree(harness.BIN, "build/bin")
    run([harness.ROOT / "configure", "--quiet", f"PERL={perl}", "CFLAGS=-O1"])
    run(["make", "-s", "build/lib/heapledger/perl.so"])
    run(["build/bin/collect", "-O", "run.er", *SCRIPT_FRAMES, perl, script])
    assert places(stacks_of_size()[0]) == [(str(script), line_marked(script, "HERE"))]


def test_a_program_that_embeds_perl_has_no_shutdown():
    """Its main program ends as it starts to work."""
    flags = run([interpreter("perl"), "-MExtUtils::Embed", "-e", "ccopts; ldopts"]).stdout.split()
    record(compile_program("scripts/embeds_perl.c", *flags), options=SCRIPT_FRAMES)
    assert places(stacks_of_size()[0])[0] == ("-e", 1)
    assert "shutdown" not in Path("run.er/log.xml").read_text()


def test_other_programs_notice_nothing():
    program = compile_text("""#include <dlfcn.h>
        #include <stdlib.h>
        int main(void) { void *volatile block = malloc(10); return !block || dlerror(); }""")
    result = collect("-q", "-O", "run.er", *SCRIPT_FRAMES, program, env={"LD_BIND_NOW": 1})
    assert result.stderr == ""
    assert report("run.er")["totals"]["allocs"] == 1
    assert not messages("note") and not messages("warning")


@pytest.mark.parametrize("first_line, language", [
    (None, "Perl"), ("#!{perl} -w", "Perl"), ("#! /usr/bin/env ruby", "Ruby"),
    ("#!/usr/bin/env -S A=1 ./python3.11 -u", "Python"), ("#!/bin/sh\n# perl", None),
    ("#!/usr/bin/env perlish", None)])
def test_collect_mentions_the_option(first_line, language):
    command = [interpreter("perl"), "-e", "1"]
    if first_line:
        Path("tool").write_text(first_line.format(perl=command[0]) + "\n")
        Path("tool").chmod(0o755)
        Path("link").symlink_to("tool")
        command = ["./link"]
    said = collect("-O", "run.er", *command, status=None).stderr
    assert re.findall(r"(\w+) functions.*--script-frames on", said) == [language] * bool(language)
    for option in (SCRIPT_FRAMES, ["-q"]):
        said = collect("-O", "run.er", *option, *command, status=None).stderr
        assert "--script-frames" not in said
