"""Whether a caller in glibc's log is named by the log, or by the binary that lies at its path."""
import re
from pathlib import Path

import pytest

from harness import analyzer, compile_text, report, require_library, run

LIBRARY = """#include <stdlib.h>
void *kept;
static void hidden(void) { kept = malloc(100); }
void exported(void) { hidden(); kept = malloc(200); }
void __other_name(void) __attribute__((alias("exported")));
"""


def build_library(text):
    compile_text(text, "-O0", "-shared", "-fPIC", name="part.c", output="part.so")


@pytest.fixture
def log():
    build_library(LIBRARY)
    program = compile_text("#include <mcheck.h>\nvoid exported(void);\n"
                           "int main(void) { mtrace(); exported(); }", "./part.so")
    run([program], env={"LD_PRELOAD": require_library("libc_malloc_debug.so.0"),
                        "MALLOC_TRACE": "trace.log"})
    return Path("trace.log").read_text()


def import_callers(log):
    """Returns the function and line of each size, and the warnings."""
    Path("trace.log").write_text(log)
    warnings = analyzer("import", "trace.log", "-o", "log.er").stderr
    return {stack["bytes"]: (stack["frames"][0]["function"], stack["frames"][0].get("line"))
            for stack in report("log.er")["stacks"]}, warnings


@pytest.mark.parametrize("alias", ["exported", "__other_name"])
def test_the_binary_that_ran_gives_lines(log, alias):
    callers, warnings = import_callers(re.sub(r"\(\w+\+", f"({alias}+", log))
    assert callers == {100: ("hidden", 3), 200: ("exported", 4)} and "part.so" not in warnings


@pytest.mark.parametrize("other_build", [
    LIBRARY.replace("exported", "renamed").replace("__other", "__third"),
    LIBRARY.replace("malloc(100);", "malloc(100); kept = 0;")], ids=["renamed", "moved"])
def test_another_build_names_no_caller(log, other_build):
    build_library(other_build)
    callers, warnings = import_callers(re.sub(r"\(\w+\+", "(exported+", log))
    assert callers[200] == ("exported", None)
    assert callers[100][0].startswith("./part.so+0x") and callers[100][1] is None
    assert "no source lines for callers in ./part.so" in warnings


def test_a_late_contradiction_is_said(log):
    late = "\n" * 600000 + re.search(r"@ \S+\(\w+\+\S+", log)[0] + " + 0x1000 0x8\n"
    callers, warnings = import_callers(log + re.sub(r"\(\w+\+", "(_Z4takeIiEPT_v+", late))
    assert callers[8] == ("take<int>()", None) and "may be named wrongly" in warnings
