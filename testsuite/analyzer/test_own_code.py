"""The first screen reaches the user's own line, and --mine moves places there."""
import re
from pathlib import Path

import pytest

from harness import (JAVA_HOME, PYTHON, RUBY, analyzer, compile_text, record, report, require,
                     require_library, run)

SCRIPTED = ("--script-frames", "on")

SQLITE = """#include <sqlite3.h>
static int fill(sqlite3 *db) {
    return sqlite3_exec(db, "create table t as with recursive c(x) as (select 1 union all select "
                        "x + 1 from c limit 20000) select x, randomblob(100) from c", 0, 0, 0); }
int main(void) { sqlite3 *db; sqlite3_open(":memory:", &db);
    return fill(db); }
"""
XML = """#include <libxml/parser.h>
#include <string>
struct Reader { xmlDocPtr load(const std::string &text) {
    return xmlReadMemory(text.data(), text.size(), "", nullptr, 0); } };
int main() { std::string text = "<a>"; for (int i = 0; i < 9000; i++) text += "<b c='d'>e</b>";
    return !Reader().load(text + "</a>"); }
"""
CRATE = """#[inline(never)] pub fn table(size: usize) -> Vec<u64> { vec![1; size] }
"""
RUST = """fn main() {
    std::mem::forget(std::hint::black_box(tables::table(500_000)));
}
"""
JAVA = """import java.util.*;
public class Job {
    static final List<Object> kept = new ArrayList<>();
    public static void main(String[] words) {
        for (int i = 0; i < 300; i++) kept.add(vendor.Tables.table());
    }
}
"""
JAVA_LIBRARY = """package vendor;
public class Tables { public static Object table() { return new java.util.BitSet(1 << 20); } }
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path).absolute()


def c_program():
    require_library("libsqlite3.so")
    return record(compile_text(SQLITE, "-O0", "-lsqlite3", name="app.c")), "app", "app.c:3"


def cxx_program():
    require_library("libxml2.so")
    program = compile_text(XML, "-I/usr/include/libxml2", "-lxml2", name="app.cc")
    return record(program), "app.cc", "app.cc:4"


def rust_program():
    crate = write(".cargo/registry/src/tables-1.0/lib.rs", CRATE)
    run([require("rustc"), "-g", "-O", "--crate-type=rlib", "--crate-name=tables", crate])
    run(["rustc", "-g", "-O", "--extern=tables=libtables.rlib", write("src/app.rs", RUST)])
    return record("./app"), "src", "app.rs:2"


def python_program():
    write("job.py", "import json\ntext = json.dumps([{'n': str(i)} for i in range(1000)])\n"
                    "kept = [json.loads(text) for _ in range(50)]\n")
    return record(require(PYTHON), "job.py", options=SCRIPTED), "job.py", "job.py:3"


def ruby_program():
    write("job.rb", "require 'json'\ntext = JSON.generate(['x' * 5000] * 100)\n"
                    "$kept = Array.new(50) { JSON.parse(text) }\n")
    return record(require(RUBY), "job.rb", options=SCRIPTED), "job.rb", "job.rb:3"


def java_program():
    run([require(JAVA_HOME / "bin/javac"), "-d", ".", write("Job.java", JAVA),
         write("vendor/Tables.java", JAVA_LIBRARY)])
    return record(JAVA_HOME / "bin/java", "Job", options=("-j", "on")), "Job", "Job.java:5"


def first_row(experiment, *options):
    """Returns the lines of the summary's first place."""
    return re.search(r"^ +[\d.]+ \w+ +[\d.]+% .*\n(?: {20}.*\n)?",
                     analyzer(*options, experiment).stdout, re.M)[0]


def location(frame):
    return f"{Path(frame['file']).name}:{frame['line']}"


@pytest.mark.parametrize("program", [c_program, cxx_program, rust_program, python_program,
                                     ruby_program, java_program])
def test_the_first_row_reaches_the_users_line(program):
    experiment, mine, line = program()
    place, callers = first_row(experiment).splitlines()
    assert line not in place and line in callers
    assert len(callers) <= 100
    assert line in first_row(experiment, "--mine", mine).splitlines()[0]
    assert location(report(experiment, "--limit=1", view="places")["places"][0]["own"]) == line
    moved = report(experiment, "--mine", mine, view="places")
    assert location(moved["places"][0]) == location(moved["places"][0]["own"]) == line
    assert moved["totals"] == report(experiment, view="places")["totals"]
    assert "unused_pattern" not in moved["warning_codes"]


def test_a_frame_far_out_is_reached_past_a_gap():
    library = write("site-packages/deep.py", "def level0(): return bytearray(9 << 20)\n" + "".join(
        f"def level{n}(): return level{n - 1}()\n" for n in range(1, 40)))
    write("job.py", "import deep\nkept = deep.level39()\n")
    experiment = record(PYTHON, "job.py", options=SCRIPTED, env={"PYTHONPATH": library.parent})
    assert re.search(r"from (level1 .*)?\.\.\. < level39 deep.py:40 < <module> job.py:2$",
                     first_row(experiment))
    assert "--mine" in analyzer(experiment).stdout


@pytest.mark.parametrize("first, second, lead", [
    (3, 0, "from"), (3, 1, "mostly from"), (1, 1, "partly from")])
def test_stacks_that_differ_only_in_the_gap_count_together(first, second, lead):
    """Each call of the library allocates by four paths, which part far from both ends."""
    library = write("site-packages/deep.py", "def level0(): return bytearray(1 << 20)\n" + "".join(
        f"def level{n}(): return level{n - 1}()\n" if n != 20 else
        "def level20(): return (level19(),\n level19(),\n level19(),\n level19())\n"
        for n in range(1, 40)))
    write("job.py", "import deep, os, sys\nkept = []\n"
          "for _ in range(int(sys.argv[1])): kept.append(deep.level39())\n"
          "for _ in range(int(sys.argv[2])): kept.append(deep.level39())\nos._exit(0)\n")
    for name, counts in (("old.er", "00"), ("run.er", f"{first}{second}")):
        record(PYTHON, "job.py", *counts, name=name, options=SCRIPTED,
               env={"PYTHONPATH": library.parent})
    assert re.search(rf"  {lead} .*\.\.\. < level39 deep.py:43 < <module> job.py:[34]$",
                     first_row("run.er"))
    # A comparison matches stacks by their functions, so there both lines are one.
    assert re.search(r"  from .*job.py:[34]$", analyzer("diff", "old.er", "run.er").stdout, re.M)


def test_imports_belong_to_the_line_that_asked():
    def left_to_importlib(name, text):
        write("job.py", text)
        experiment = record(PYTHON, "job.py", name=name, options=SCRIPTED)
        return sum(place["allocs"] for place in report(experiment, view="places")["places"]
                   if "importlib._bootstrap" in (place["file"] or ""))

    # No line asks for what the interpreter imports as it starts.
    at_start = left_to_importlib("empty.er", "pass\n")
    imports = "import argparse, asyncio, decimal, email.message, unittest\n"
    assert left_to_importlib("run.er", imports) == pytest.approx(at_start, rel=0.1)


@pytest.mark.parametrize("option", ["mine", "function", "object", "process", "alloc-fn",
                                    "no-alloc-fn"])
def test_a_pattern_that_matches_nothing_is_said(option):
    experiment = record(compile_text("#include <stdlib.h>\nvoid *volatile kept;\n"
                                     "int main(void) { kept = malloc(9); }"))
    assert f"--{option} 'nowhere' matches no" in analyzer(f"--{option}=nowhere", experiment).stdout
    assert "matches no" not in analyzer(f"--{option}=*", experiment).stdout
