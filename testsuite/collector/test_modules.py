"""The module interface from both sides: our module in gprofng, and others' modules in our core."""
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import (LIB, LINKED, LIVE, ROOT, analyzer, compile_program, compile_text, gprofng,
                     record, report, run, sums)
from scripting import SCRIPT_FRAMES, interpreter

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


def allowed_under_lock():
    header = (ROOT / "libcollector" / "include" / "heapledger" / "extension.h").read_text()
    return set(re.findall(r"\w+", re.search(r"may call only .*?:(.*?)Any other", header, re.S)[1]))


def called_under_lock(*command, options=()):
    module = compile_program("locking_module.c", "-shared", "-fPIC")
    record(*command, options=["--module", module, *options], timeout=30)
    return set(Path("under-lock").read_text().split())


def test_all_that_the_header_allows_under_the_lock_works_there():
    program = compile_text("""void try_lock(void) __attribute__((weak));
        int main(void) { try_lock(); }""")
    assert called_under_lock(program) == allowed_under_lock()


# It grows the heap segment and the modules' tables, in two threads and two processes.
LOCK_USER = """
#include <heapledger/live.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void *volatile blocks[20000];
void *work(void *unused) {
    for (int i = 0; i < 20000; i++)
        free(blocks[i]), blocks[i] = malloc(1000);
    heapledger_live_reset();
    return unused;
}
int main(void) {
    pthread_t thread;
    work(0);
    pthread_create(&thread, 0, work, 0);
    pthread_join(thread, 0);
    fork() ? (void)wait(0) : (void)work(0);
}
"""


@pytest.mark.unsanitized
@pytest.mark.parametrize("options", [(), ("--live",), LIVE], ids=["packets", "both", "statistics"])
@pytest.mark.parametrize("language", ["c", "ruby", "python"])
def test_our_modules_keep_to_what_is_allowed_under_the_lock(language, options):
    command = {"c": lambda: [compile_text(LOCK_USER, *LINKED)],
               "ruby": lambda: [interpreter("ruby"), "-e", "Array.new(20000) { 'x' * 1000 }"],
               "python": lambda: [interpreter("python"), "-c", "[bytes(n) for n in range(5000)]"]}
    called = called_under_lock(*command[language](),
                               options=["--sample", "1024", *SCRIPT_FRAMES, *options])
    assert "map_memory" in called and called <= allowed_under_lock()
