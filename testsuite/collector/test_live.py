"""Live statistics: the API, the examples, and the file that outside readers use."""
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from harness import (BUILD, COLLECT, LINKED, LIVE, PERL, PYTHON, ROOT, RUBY, WORKLOADS, collect,
                     compile_program, compile_text, record, report, require, run, start, stop, sums,
                     unavailable)
from scenario import build, check_report, execute, scenarios

EXAMPLES = ROOT / "examples" / "live"


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    return compile_program("live_api.c", "-fno-builtin", *LINKED,
                           output=tmp_path_factory.mktemp("live") / "live_api")


@pytest.mark.unsanitized
@pytest.mark.parametrize("heap", ["on", "off"])
@pytest.mark.parametrize("case", ["calls", "segments", "places", "sizes", "reset", "suspend",
                                  "fork", "many", "signals", "dump_failure", "ages",
                                  "first_release"])
def test_api(api, case, heap):
    record(api, case, options=("--live", "-H", heap))


@pytest.mark.unsanitized
def test_threads_that_trade_blocks(api):
    one_arena = {"GLIBC_TUNABLES": "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0"}
    record(api, "threads", options=LIVE, env=one_arena)


def test_calls_are_inactive_without_statistics(api):
    assert run([api, "inactive"]).stdout == ""
    record(api, "inactive")


@pytest.mark.parametrize("case", ["many", "no_descriptors", "other_user"])
def test_the_file_holds_every_block(api, case):
    if case == "other_user" and os.geteuid() != 0:
        unavailable("only root can change its user")
    experiment = record(api, case, options=LIVE)
    assert sums(report(experiment), "small_site")["leaked_blocks"] == 100_000
    assert (experiment / "live").stat().st_size < 200_000 * 200


def test_a_file_that_cannot_grow_leaves_the_process_exact_and_warns_readers(api):
    heap = report(record(api, "file_limit", options=LIVE))
    assert any("could not grow: File too large" in warning for warning in heap["warnings"])


def dumped_totals(path):
    pairs = re.findall(r"^# (\w+) (\d+)$", Path(path).read_text(), re.M)
    return {name: int(value) for name, value in pairs}


@pytest.mark.parametrize("threads", [1, 3])
def test_totals_equal_the_analyzers(threads):
    command = ([compile_program(WORKLOADS / "churn.c"), 20_000, threads] if threads > 1
               else [require(PYTHON), "-c", "import json; json.dumps([[n] for n in range(9999)])"])
    totals = report(record(*command, options=("--dump", "dump")))["totals"]
    live = dumped_totals("dump")
    assert [live[name] for name in ("allocations", "bytes_allocated", "frees", "level")] == \
        [totals[name] for name in ("allocs", "bytes", "frees", "leaked_bytes")]
    assert abs(live["peak"] - totals["peak_bytes"]) <= live["peak_margin"]
    assert (live["peak_margin"] == 0) == (threads == 1)


def test_no_packets_are_written_and_the_analyzer_reads_the_statistics():
    churn = compile_program(WORKLOADS / "churn.c")
    experiment = record(churn, 300_000, 1, options=(*LIVE, "--dump", "dump"))
    assert (experiment / "heaptrace").stat().st_size <= 64 << 10
    heap = report(experiment)
    assert sums(heap, "replace_blocks")["allocs"] == 300_000
    assert heap["totals"]["peak_bytes"] == dumped_totals("dump")["peak"]
    assert any("live statistics" in warning for warning in heap["warnings"])


@pytest.mark.unsanitized
@pytest.mark.parametrize("scenario", scenarios())
def test_scenario(scenario):
    """All that the scenarios expect holds without packets too, but for peaks by stack."""
    program = build(scenario)
    alone = execute(scenario, [program])
    assert execute(scenario, [COLLECT, *LIVE, "-o", "run.er", program]).stdout == alone.stdout
    if not any(word.startswith("peak_bytes=") for word in scenario.all_words("expect")):
        heap = report("run.er")
        heap["warnings"] = [warning for warning in heap["warnings"] if "(-H off)" not in warning]
        check_report(scenario, heap)


@pytest.mark.parametrize("fork", ["fork()", "_Fork()", "syscall(SYS_fork)"])
def test_a_child_forked_inside_a_hook_spares_the_parents_file(fork):
    """Each new stack of the parent's takes room in the file, where a child would take it too."""
    program = compile_text(f"""
        #define _GNU_SOURCE
        #include <signal.h>
        #include <stdlib.h>
        #include <sys/syscall.h>
        #include <sys/time.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static volatile int is_child, forks;
        static void on_tick(int number) {{ if (forks++ < 100) is_child = {fork} == 0; }}
        static void keep(int depth)
        {{
            void *volatile block = depth ? (keep(depth - 1), NULL) : malloc(16);
            if (is_child)
                _exit(0);
        }}
        int main(void)
        {{
            signal(SIGALRM, on_tick);
            setitimer(ITIMER_REAL, &(struct itimerval){{{{0, 400}}, {{0, 400}}}}, NULL);
            for (int i = 0; i < 50000; i++)
                keep(i / 250);
            signal(SIGALRM, SIG_IGN);
            for (int status; wait(&status) > 0;)
                if (status)
                    return 1;
            return 0;
        }}""", "-O0")
    heap = report(record(program, options=(*LIVE, "-F", "off")))
    assert not any("damaged" in warning for warning in heap["warnings"])
    assert sums(heap, "keep")["allocs"] == 50_000


@pytest.mark.parametrize("offset, value", [(0, 0), (24, 1 << 62), (256, 256), (264, 16)],
                         ids=["magic", "accounts", "cycle", "tallies"])
def test_a_damaged_file_is_reported(api, offset, value):
    experiment = record(api, "places", options=LIVE)
    with open(experiment / "live", "r+b") as file:
        file.seek(offset)
        file.write(struct.pack("<Q", value))
    assert any("live: damaged" in warning for warning in report(experiment)["warnings"])


def test_a_running_process_is_read_from_outside():
    code = "kept = bytearray(50_000_000); print(flush=True); input()"
    with start([COLLECT, *LIVE, "-o", "run.er", require(PYTHON), "-c", code],
               stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            assert 50_000_001 in [stack["leaked_bytes"] for stack in report("run.er")["stacks"]]
        finally:
            stop(process)


def test_a_killed_process_leaves_its_figures():
    code = "import os; kept = bytearray(50_000_000); os.kill(os.getpid(), 9)"
    experiment = record(require(PYTHON), "-c", code, options=LIVE, status=-9)
    totals = report(experiment)["totals"]
    assert 50_000_000 < totals["leaked_bytes"] <= totals["peak_bytes"] < 60_000_000


@pytest.mark.parametrize("options", [("-H", "100"), ("-H", "16-64")])
def test_a_range_of_sizes_is_refused(options):
    assert "range of sizes" in collect("--live", *options, "true", status=125).stderr


def test_c_example():
    program = compile_program(EXAMPLES / "top_places.c", *LINKED)
    assert run([program]).stdout.startswith("inactive")
    lines = collect(*LIVE, program).stdout.splitlines()
    assert lines[0] == "level 400000, peak 400000"
    assert lines[1].startswith("400000 bytes live in 100 blocks: malloc < fill_cache (top_places+")
    assert lines[2].startswith("  one has 4000 bytes")


@pytest.mark.parametrize("runtime, name", [(PYTHON, "top_places.py"), (RUBY, "top_places.rb"),
                                           (PERL, "top_places.pl")])
def test_script_example(runtime, name):
    script = EXAMPLES / name
    line = 1 + [text.lower().startswith(("cache = ", "my @cache = "))
                for text in script.read_text().splitlines()].index(True)
    assert run([require(runtime), script]).stdout.startswith("inactive")
    output = collect(*LIVE, "--script-frames", "on", runtime, script).stdout
    live_bytes, location = re.search(r"(\d+) bytes live in \d+ blocks: (.*)", output).groups()
    assert location == f"{script}:{line}"
    assert 10_000_000 <= int(live_bytes) < 10_200_000


def test_calls_through_the_library_reach_the_profiler():
    code = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).heapledger_live_is_active())"
    command = [require(PYTHON), "-c", code, BUILD / "lib" / "libheapledger.so.1"]
    assert (run(command).stdout, collect(*LIVE, *command).stdout) == ("0\n", "1\n")
