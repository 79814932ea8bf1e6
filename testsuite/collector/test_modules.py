"""The module interface from both sides: our module in gprofng, and others' modules in our core."""
import re
import shutil
import struct
from pathlib import Path

from harness import (LIB, ROOT, analyzer, compile_program, compile_text, gprofng, record, report,
                     run, sums)

RESIZER = """
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void *volatile sink;
__attribute__((noipa)) void resize(void) {
    for (int i = 0; i < 100; i++) {
        sink = malloc(100);
        sink = realloc(sink, 200000);
        if (i) free(sink);
    }
}
__attribute__((noipa)) void in_child(void) { sink = aligned_alloc(64, 640); }
int main(void) {
    resize();
    if (fork() == 0) in_child();
    wait(NULL);
}
"""

FORKER = """
#include <sys/wait.h>
#include <unistd.h>
void try_services(void) __attribute__((weak));
int main(void) {
    try_services();
    if (fork() == 0) {
        execl("/missing", "missing", NULL);
        return 0;
    }
    wait(NULL);
}
"""


def test_heap_module_inside_gprofng():
    program = compile_text(RESIZER)
    gprofng("collect", "app", "-p", "off", "-o", "run.er", program,
            env={"LD_PRELOAD": LIB / "heap.so"})
    heap = report("run.er")
    assert sums(heap, "resize") == {"allocs": 200, "bytes": 20010000, "leaked_blocks": 1,
                                    "leaked_bytes": 200000, "peak_bytes": 400000}
    assert sums(heap, "in_child")["leaked_bytes"] == 640
    assert not any("realloc" in warning for warning in heap["warnings"])
    functions = gprofng("display", "text", "-functions", "run.er").stdout
    assert re.search(r"^ *200000 +1 +20010000 +200 +resize$", functions, re.M), functions
    assert re.search(r"^ *640 +1 +640 +1 +in_child$", functions, re.M), functions


def test_example_module_needs_only_the_public_headers():
    shutil.copytree(ROOT / "libcollector" / "include" / "heapledger", "include/heapledger")
    shutil.copy(ROOT / "examples" / "module" / "sleeps.c", ".")
    run(["gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-Iinclude", "sleeps.c", "-o", "sleeps.so"])
    sleeper = compile_text("""#include <stdlib.h>
        #include <time.h>
        int main(void) {
            void *volatile block = malloc(1);
            return !block || nanosleep(&(struct timespec){0, 12345000}, NULL);
        }""")
    experiment = record(sleeper, options=["--module", "sleeps.so"])
    packets = analyzer("packets", "--limit", 0, experiment).stdout
    assert "NANOSECONDS" in packets and "12345000" in packets
    assert report(experiment)["totals"]["allocs"] > 0


def test_records_of_a_module_keep_to_the_span_of_time():
    module = compile_program(ROOT / "examples" / "module" / "sleeps.c", "-shared", "-fPIC")
    program = compile_text("""
        #include <time.h>
        #include <unistd.h>
        int main(void) {
            for (long length = 1111; length <= 3333; length += 1111) {
                nanosleep(&(struct timespec){0, length}, 0);
                sleep(length < 3333);
            }
        }""")
    experiment = record(program, options=["--module", module, "-t", "0.8-1.9"])
    written = (experiment / "sleeps").read_bytes()
    assert [struct.pack("<Q", length) in written for length in (1111, 2222, 3333)] == \
        [False, True, False]


def test_services_and_lifecycle():
    module = compile_program("service_module.c", "-shared", "-fPIC")
    compile_text(FORKER)
    experiment = record("./program", "one", options=["--module", module])
    steps = {}
    for line in Path("lifecycle").read_text().splitlines():
        pid, step = line.split(" ", 1)
        steps.setdefault(pid, []).append(step)
    assert list(steps.values()) == [
        ["init", "open", "start", "tried", "stop", "close"],
        ["stop", "detach", "open", "start", "stop", "start", "stop", "close"]]
    warnings = report(experiment)["warnings"]
    assert any("<&%> -5 00ff 1099511627776" in warning for warning in warnings)
