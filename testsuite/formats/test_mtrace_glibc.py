"""The text log of glibc's mtrace(), against glibc's own script."""
import gzip
import json
import os
import re
from pathlib import Path

import pytest

from harness import (PROGRAMS, analyzer, compile_program, function_names, report, require,
                     require_library, run, stacks_holding, sums)

LOG = b"""= Start
@ /gone/my app:(main+0x18)[0x4005d5] + 0x1000 0x64
@ /gone/lib.so:(_Z4growPv+1a)[0x7f00000001] < 0x1000
@ /gone/lib.so:(_Z4growPv+1a)[0x7f00000001] > 0x2000 0x100
@ /gone/app:[0x11c0] + 0x3000 0
@ [0x400700] + 0x4000 0x20
+ 0x5000 0x8
@ /gone/app:(+11d0)[0x11d0] - 0x5000
@ /gone/app:[0x11c0] + 0x6000 0x10
"""


def import_log(data, **options):
    return analyzer("import", "-", "-o", "log.er", input=data, **options)


def leaks():
    totals = report("log.er")["totals"]
    return totals["leaked_blocks"], totals["leaked_bytes"]


def script_leaks(path):
    text = run([require("mtrace"), path], status=None).stdout
    sizes = [int(size, 16) for size in re.findall(r"^0x\w+ +(\w+)  at", text, re.MULTILINE)]
    return len(sizes), sum(sizes)


def trace_program(*flags):
    program = compile_program("glibc_mtrace.c", *flags)
    run([program], env={"LD_PRELOAD": require_library("libc_malloc_debug.so.0"),
                        "MALLOC_TRACE": "trace.log"})
    return program


@pytest.mark.parametrize("flag", ["-pie", "-no-pie"])
def test_a_real_log_has_the_leaks_of_the_script_and_source_lines(flag):
    trace_program(flag)
    analyzer("import", "trace.log", "-o", "log.er")
    assert leaks() == script_leaks("trace.log") == (5, 5306)
    heap = report("log.er")
    assert (heap["totals"]["allocs"], sums(heap, "leak_thrice")["leaked_bytes"]) == (7, 300)
    frame = stacks_holding(heap, "leak_thrice")[0]["frames"][0]
    assert "the leak" in (PROGRAMS / "glibc_mtrace.c").read_text().split("\n")[frame["line"] - 1]


def test_a_binary_newer_than_the_log_gives_no_names():
    program = trace_program()
    os.utime(program, (0, os.stat("trace.log").st_mtime + 10))
    assert "newer than the log" in analyzer("import", "trace.log", "-o", "log.er").stderr
    assert not stacks_holding(report("log.er"), "leak_thrice")


@pytest.mark.parametrize("change", [
    lambda log: log,
    lambda log: log.replace(b"\n", b"\r\n"),
    lambda log: b"\n \n" + log.replace(b"\n", b"\n\n"),
    lambda log: log.rstrip(),
    lambda log: b"\xef\xbb\xbf" + log,
    lambda log: log.replace(b"= Start\n", b""),
    gzip.compress,
], ids=["plain", "crlf", "blank lines", "no last newline", "bom", "no start", "gzip"])
def test_spelling_changes_nothing(change):
    assert "skipped" not in import_log(change(LOG)).stderr
    assert {function_names(stack)[0]: (stack["bytes"], stack["leaked_blocks"])
            for stack in report("log.er")["stacks"]} == {
        "main": (100, 0), "grow": (256, 1), "/gone/app+0x11c0": (16, 2), "0x400700": (32, 1),
        "": (8, 0)}


def test_faulty_lines_are_counted_and_the_leaks_stay_those_of_the_script():
    Path("odd.log").write_bytes(b"= Start\n+ 0x10 0x8\n+ 0x10 0x200\n- 0x99\nnoise\n+ 0x20 0x1\n"
                                b"< 0x20\n> 0x10 0x40\n+ 0x30 0x2\n< 0x30\n@ ./a:[0x1")
    analyzer("import", "odd.log", "-o", "log.er")
    assert leaks() == script_leaks("odd.log") == (1, 8)
    warnings = json.dumps(report("log.er")["warnings"])
    assert "2 lines, first line 3: an address is allocated twice" in warnings
    assert "2 lines, first line 5" in warnings


def test_an_endless_line_is_refused():
    assert "line 10, at byte" in import_log(LOG + b"@" * 300000, status=2).stderr
    assert leaks() == (4, 304)
