"""Leaks as the users of Python, Ruby, Perl and Java mean them: at shutdown, and without garbage."""
import contextlib
import re
import subprocess
from pathlib import Path

import pytest
from harness import (COLLECT, JAVA_HOME, LIB, LIVE, PERL, PYTHON, QUICK_JAVAC, RUBY, analyzer,
                     build_once, compile_text, record, report, require, start, stop, unavailable)

SCRIPTS = ("--script-frames", "on")
SCREEN = 45

PYTHON_LEAK = """import argparse, ctypes, decimal, json, logging
seen, mark = [], ctypes.CDLL(None).collector_sample
def handle():
    seen.append(bytes(10000) + b"x")
for i in range(2000):
    handle()
    if i % 100 == 0: mark(b"")  # Live statistics are noted at each marker.
"""
RUBY_LEAK = '$kept = []\ndef grow\n  $kept << "x" * 100_000\nend\n200.times { grow }\n'
PERL_LEAK = 'my @kept;\nsub grow {\n  push @kept, "x" x $_[0];\n}\ngrow(100_000) for 1 .. 200;\n'
SHIM = '#!/bin/bash\nfor i in {1..10}; do x=$(bash -c "dirname $i"); done\n'


def run_script(interpreter, file, text, *options, **run_options):
    Path(file).write_text(text)
    return record(require(interpreter), file, options=(*SCRIPTS, *options), **run_options)


def largest(view, experiment, *options):
    """A script has so many stacks that all of them would take long."""
    return report(experiment, "--limit", "20", *options, view=view)


def growing(experiment, *options):
    places = largest("summary", experiment, *options)["leaks"]
    return {f"{Path(place['file']).name}:{place['line']}": place for place in places
            if place.get("verdict") == "growing"}


@pytest.mark.parametrize("interpreter, name, text, line, options", [
    (PYTHON, "app.py", PYTHON_LEAK, 4, ()),
    (PYTHON, "app.py", PYTHON_LEAK, 4, ("--sample", "16K")),
    (PYTHON, "app.py", PYTHON_LEAK, 4, LIVE),
    (RUBY, "app.rb", RUBY_LEAK, 3, ()),
    (RUBY, "app.rb", RUBY_LEAK, 3, ("--sample", "16K")),
    (PERL, "app.pl", PERL_LEAK, 3, ()),
], ids=["python", "python sampled", "python live", "ruby", "ruby sampled", "perl"])
def test_a_leak_is_on_the_first_screen_and_fails_the_gate(interpreter, name, text, line, options):
    experiment = run_script(interpreter, name, text, *options)
    screen = analyzer(experiment).stdout.splitlines()[:SCREEN]
    assert re.search(rf"{name}:{line} .*growing", screen[screen.index("At shutdown") + 1])
    (place,) = growing(experiment).values()
    margin = 2e6 if "--sample" in options else 0
    assert 20e6 - margin <= place["shutdown_bytes"] < 20.3e6 + margin
    gate = analyzer("check", "--max-growing", "1M", "--allow", "live_only", experiment, status=1)
    assert f"{name}:{line}" in gate.stdout
    then = largest("heap", experiment, "--at", "shutdown")
    kept = largest("heap", experiment)["shutdown"]
    assert then["totals"]["leaked_bytes"] == kept["shutdown_bytes"]
    assert list(growing(experiment, "--at", "shutdown")) == [f"{name}:{line}"]


def test_a_leak_between_two_notes_does_not_pass_the_gate():
    experiment = run_script(RUBY, "app.rb", RUBY_LEAK, *LIVE)
    assert re.search(r"app.rb:3 .*(no history|growing)", analyzer(experiment).stdout)
    analyzer("check", "--max-growing", "1M", "--allow", "live_only", experiment, status=1)


@pytest.fixture(scope="module")
def python_leak(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leak")
    return run_script(PYTHON, folder / "app.py", PYTHON_LEAK, name=folder / "run.er")


def test_leaked_stays_never_freed(python_leak):
    first = largest("leaks", python_leak)["stacks"][0]
    assert (first["shutdown_blocks"], first["leaked_blocks"], first["frees"]) == (2000, 0, 2000)
    assert (first["verdict"], first["evidence"]["frees"]) == ("growing", 0)
    analyzer("check", "--max-leaked", "2M", python_leak)


def test_what_is_kept_can_be_suppressed(python_leak):
    Path("known").write_text("leak:^handle$\n")
    left = largest("heap", python_leak, "--suppressions", "known")["shutdown"]
    assert left["shutdown_bytes"] < 10e6
    analyzer("check", "--max-growing", "0", "--suppressions", "known", python_leak)


def test_the_page_shows_what_was_kept(python_leak, page):
    page.show(python_leak)
    assert page.text("#answer li").startswith("growing")
    page.click("#answer button", "handle")
    assert page.total()[0] == "At shutdown" and page.assert_agrees()
    assert page.column("At shutdown")["handle"] == "19.2 MiB"


@pytest.mark.unsanitized
@pytest.mark.parametrize("options", [(), ("--sample", "1K"), LIVE], ids=["all", "sampled", "live"])
def test_imports_are_no_leak(options):
    modules = "argparse asyncio decimal email.parser http.client json logging tarfile unittest"
    text = "".join(f"import {name}\n" for name in modules.split())
    experiment = run_script(PYTHON, "app.py", text, *options)
    analyzer("check", "--max-growing", "0", "--allow", "live_only", experiment)


@pytest.mark.unsanitized
def test_a_program_that_runs_as_it_is_imported_is_judged():
    Path("app.py").write_text(PYTHON_LEAK)
    assert list(growing(run_script(PYTHON, "main.py", "import app\n"))) == ["app.py:4"]


@pytest.mark.parametrize("options", [(), LIVE], ids=["packets", "live"])
def test_each_worker_counts_as_of_its_own_shutdown(options):
    experiment = run_script(PYTHON, "app.py", """import os, sys
def work(count):
    return [bytes(100_000) for _ in range(count)]
for count in (10, 20, 40):
    if os.fork() == 0:
        kept = work(count)
        sys.exit()
    os.wait()
kept = work(80)
""", *options)

    def blocks(metric, *options):
        return sum(stack[metric] for stack in largest("heap", experiment, *options)["stacks"]
                   if any(frame.get("line") == 3 and frame["file"].endswith("app.py")
                          for frame in stack["frames"])) // 100_000

    assert blocks("shutdown_bytes") == blocks("leaked_bytes", "--at", "shutdown") == 150
    assert blocks("leaked_bytes", "--at", "shutdown", "--process", "_f2") == 20
    assert blocks("leaked_bytes") == 0


def test_a_programs_own_marker_of_that_name_is_an_ordinary_one():
    program = compile_text("""
        #include <dlfcn.h>
        #include <stdlib.h>
        int main(void)
        {
            void *volatile block = malloc(5000);
            ((void (*)(const char *))dlsym(RTLD_DEFAULT, "collector_sample"))("shutdown");
            free(block);
        }""", "-D_GNU_SOURCE")
    experiment = record(program)
    assert "shutdown" not in report(experiment)
    assert report(experiment, "--at", "shutdown")["totals"]["leaked_bytes"] == 5000


@pytest.mark.parametrize("start_python", ["exec {} app.py", "{} app.py; exit"])
@pytest.mark.parametrize("options", [SCRIPTS, ()], ids=["script frames", "native"])
def test_a_shim_does_not_crowd_the_summary(start_python, options):
    Path("app.py").write_text('print("hi")\n')
    Path("shim").write_text(SHIM + start_python.format(require(PYTHON)))
    experiment = record("bash", "shim", options=options)
    totals, places = analyzer(experiment).stdout.split("At the peak")
    assert re.search(r"Shell +\d+  processes in front of the program", totals)
    assert not re.search("bash|dirname|short-lived|growing", places)
    assert "bash" in analyzer("--process", "bash", experiment).stdout.split("At the peak")[1]


def test_a_shell_that_is_the_program_is_shown():
    Path("job").write_text(SHIM)
    assert "in front of the program" not in analyzer(record("bash", "job")).stdout


@contextlib.contextmanager
def waiting(*command):
    """Records a program until it prints a line, and kills it afterwards."""
    process = start([COLLECT, "-O", "run.er", *command], stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE)
    with process.stdin, process.stdout:
        try:
            assert process.stdout.readline() == b"done\n"
            yield "run.er"
        finally:
            stop(process)


def ruby_service(requests, keeps, pause=""):
    Path("app.rb").write_text(f"""$kept = []
{requests}.times do |i|
  s = "x" * 10_000; s << i.to_s
  $kept << "y" * 5_000 if {keeps}
  sleep 0.002 if i % 20 == 0
  {pause}
end
puts "done"; $stdout.flush; $stdin.gets
""")
    return require(RUBY), "app.rb"


@pytest.mark.unsanitized
@pytest.mark.parametrize("requests", [500, 1500, 3000])
def test_rubys_garbage_is_no_leak(requests):
    command = ruby_service(requests, "false")
    analyzer("check", "--max-growing", "0", record(*command, options=SCRIPTS))
    for options in (), LIVE:
        with waiting(*SCRIPTS, *options, *command) as experiment:
            assert growing(experiment, "--at", "now") == {}
        assert growing(experiment) == {}


@pytest.mark.parametrize("options", [(), LIVE], ids=["packets", "live"])
def test_a_running_ruby_shows_its_leak_beside_its_garbage(options):
    """Live statistics need a history of eight notes, which a slow collect takes longer over."""
    await_note = ('if i % 800 == 0 && (size = File.size?("run.er/levels")) then '
                  'sleep 0.01 while File.size("run.er/levels") == size end')
    with waiting(*SCRIPTS, *options, *ruby_service(10_000, "true", await_note)) as experiment:
        assert list(growing(experiment, "--at", "now")) == ["app.rb:4"]


@pytest.mark.parametrize("options", [(), LIVE], ids=["packets", "live"])
@pytest.mark.parametrize("requests, keeps, is_judged", [(500, "true", False),
                                                        (20_000, "false", True)])
def test_the_gate_says_whether_it_can_judge_a_running_ruby(requests, keeps, is_judged, options):
    with waiting(*SCRIPTS, *options, *ruby_service(requests, keeps)):
        pass
    said = analyzer("check", "--max-growing", "1M", "--allow", "live_only", "--allow", "killed",
                    "--allow", "unknown_end", "--allow", "no_history", "run.er",
                    status=int(not is_judged)).stdout
    assert ("--allow uncollected" not in said) == is_judged


SERVICE = """import java.util.LinkedList;
public class Service {
    static LinkedList<byte[]> kept = new LinkedList<>();
    static volatile byte[] last;
    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            last = new byte[10_000];
            if (i % Integer.parseInt(arguments[1]) == 1) kept.add(last);
        }
        Thread.sleep(200);
        System.out.println("done");
        System.in.read();
    }
}"""


def java_service(requests, keeps_one_in, collector):
    if not (LIB / "java.so").exists():
        unavailable("the Java module was not built")
    build_once(["sh", "-c", 'printf %s "$0" > Service.java', SERVICE],
               [require(JAVA_HOME / "bin" / "javac"), *QUICK_JAVAC, "Service.java"])
    return (JAVA_HOME / "bin" / "java", f"-XX:+Use{collector}GC", "-Xmx256m", "-Xmn32m", "-cp", ".",
            "Service", requests, keeps_one_in)


@pytest.mark.unsanitized
@pytest.mark.parametrize("collector", ["Serial", "G1"])
@pytest.mark.parametrize("requests, keeps_one_in, leaks", [
    (2000, 1, False), (4500, 1, False), (8000, 20, True)])
def test_a_running_jvm_is_judged_by_what_survives(collector, requests, keeps_one_in, leaks):
    with waiting("-j", "on", *java_service(requests, keeps_one_in, collector)) as experiment:
        assert ("Service.java:7" in growing(experiment, "--at", "now")) == leaks
    assert ("Service.java:7" in growing(experiment)) == leaks


@pytest.mark.unsanitized
def test_a_short_java_program_shows_its_leak():
    experiment = record(*java_service(400, 2, "G1"), options=("-j", "on"))
    assert list(growing(experiment)) == ["Service.java:7"]
