"""A forking server with a leak, in each mode of recording, while it runs and afterwards."""
import contextlib
import os
import re
import signal
import struct
from pathlib import Path

import pytest

from harness import (LIVE, analyzer, compile_program, compile_text, record, report, sums,
                     wait_until)
from patient import pass_, reach, recording, warning_codes

TABLE, LEAK, CACHE, HELPERS = 8000 * 4000, 6000 * 2000, 300 * 3000, 10 * (4 << 20)
SAMPLE = ("--sample", "16K", "--seed", "1")
MODES = {"trace": (), "sampled": SAMPLE, "live": LIVE, "live and sampled": LIVE + SAMPLE}


def about(mode, size):
    return pytest.approx(size, rel=0.15 if "sampled" in mode else 0.001)


@contextlib.contextmanager
def served(mode, *arguments):
    program = compile_program("forking_server.c", "-fno-builtin")
    with recording("run.er", program, *arguments, options=MODES[mode]) as collect:
        reach("served")
        yield collect


def places(*options):
    rows = report("run.er", *options, view="places")["places"]
    return {place["function"]: place for place in rows}


def assert_names_the_leak(mode):
    leaks = report("run.er", view="summary")["leaks"]
    assert [(place["function"], place["verdict"] == "growing") for place in leaks[:3]] == \
        [("load_table", False), ("forget", True), ("cache", False)]
    assert (leaks[1]["line"], leaks[1]["leaked_bytes"]) == (25, about(mode, LEAK))
    evidence = leaks[1]["evidence"]
    assert (evidence["frees"], evidence["allocs"], evidence["lineage"]) == \
        (0, about(mode, 6000), "_f1")
    assert f"freed in process {evidence['pid']} (forking_server)" in analyzer("run.er").stdout
    return evidence["pid"]


def assert_explains_the_worker(mode):
    memory = report("run.er", "--process", "_f1", "--at", "now", view="memory")
    parts = {part["part"]: part["bytes"] for part in memory["ledger"]}
    assert parts["inherited_blocks"] == pytest.approx(TABLE, rel=0.15)
    assert memory["still_shared_bytes"] == pytest.approx(TABLE, rel=0.15)
    assert memory["live_bytes"] == about(mode, LEAK + CACHE)
    assert parts["free_pages"] < TABLE / 100
    assert (memory["inherited"][0]["function"], memory["inherited"][0]["inherited_bytes"]) == \
        ("load_table", about(mode, TABLE))


@pytest.mark.parametrize("mode", MODES)
def test_a_running_server_names_its_leak_and_its_process(mode):
    with served(mode) as collect:
        assert_names_the_leak(mode)
        assert_explains_the_worker(mode)
        assert report("run.er", "--at", "now")["totals"]["leaked_bytes"] == \
            about(mode, TABLE + LEAK + CACHE)
        assert report("run.er")["ended"]["leaked_bytes"] == HELPERS
        assert re.search(r"Live now +[34]\d\.\d MiB.*\n +Leaked +40.0 MiB .* 10 processes that",
                         analyzer("run.er").stdout)
        pass_("served")
        collect.wait()
    assert_names_the_leak(mode)
    assert report("run.er", view="summary")["short_lived"]["processes"] == 10
    assert report("run.er", "--at", "now")["warning_codes"].count("past_end") == 1
    for limit, status in (("20M", 0), ("5M", 1)):
        analyzer("check", "--max-growing", limit, "--allow", "live_only", "run.er", status=status)


@pytest.mark.parametrize("mode", MODES)
def test_a_daemon_owns_what_its_launcher_has_left(mode):
    with served(mode, "daemon") as collect:
        collect.wait()
        running = report("run.er", "--at", "now")
        assert "lost_bytes" not in running["totals"], "only the launcher had a snapshot"
        assert report("run.er", view="memory")["inherited_bytes"] == about(mode, TABLE)
        pass_("served")
        wait_until(lambda: "live" not in warning_codes("run.er"))
    assert sums(running, "load_table")["leaked_bytes"] == about(mode, TABLE)
    heap = report("run.er")
    assert heap["totals"]["peak_bytes"] == about(mode, TABLE + LEAK + CACHE)
    assert [sums(heap, "load_table")[key] for key in ("leaked_bytes", "leaked_blocks")] == [0, 0]


def test_what_a_daemon_has_lost_of_its_launchers_blocks():
    record(compile_text("""#include <stdlib.h>
        #include <unistd.h>
        void *volatile kept, *volatile dropped;
        __attribute__((noinline)) void keep(void) { kept = malloc(1000); }
        __attribute__((noinline)) void drop(void) { dropped = malloc(2000); }
        int main(void) { keep(); drop(); int ends[2]; char end;
            if (pipe(ends) || fork()) return 0;
            close(ends[1]); dropped = 0; usleep(100000); return read(ends[0], &end, 1); }"""),
           options=["--scan", "on"])
    wait_until(lambda: "live" not in warning_codes("run.er"))
    found = places()
    assert (found["keep"]["reachable_bytes"], found["drop"]["lost_bytes"]) == (1000, 2000)
    assert report("run.er", view="lost")["stacks"][0]["lost_bytes"] == 2000


def test_notes_of_levels_give_a_timeline_and_moments():
    with served("live") as collect:
        pass_("served")
        collect.wait()
    points = report("run.er", "--process", "_f1", view="timeline")["timeline"]
    levels = [point["live_bytes"] for point in points if point["live_bytes"]]
    assert levels == sorted(levels) and len(set(levels)) > 10
    assert sum(point["allocs"] for point in points) == 12000
    middle = next(point for point in points if point["live_bytes"] > LEAK / 2)
    moment = f"{middle['end']:.9f}s"
    before, since = places("--at", moment), places("--from", moment)
    assert 0.4 * LEAK < before["forget"]["leaked_bytes"] < LEAK
    assert before["forget"]["leaked_bytes"] + since["forget"]["leaked_bytes"] == LEAK
    assert "load_table" not in since and since["cache"]["leaked_bytes"] == 0
    assert "unfiltered" not in report("run.er", "--at", moment)["warning_codes"]
    massif = analyzer("export", "massif", "--process", "_f1", "run.er", "-o", "-").stdout
    assert f"mem_heap_B={max(levels)}\n" in massif and f": {LEAK} " in massif


def test_a_note_whose_places_exceed_the_peak_does_not_raise_it():
    record(compile_text("""#include <stdlib.h>
        #include <unistd.h>
        void *volatile sink;
        int main(void) { sink = malloc(70001); usleep(500000); }"""), options=LIVE)
    levels = Path("run.er/levels")
    held, torn = (struct.pack("<3Q", 1, size, 1) for size in (70001, 90001))
    assert held in levels.read_bytes()
    levels.write_bytes(levels.read_bytes().replace(held, torn))
    assert report("run.er")["totals"]["peak_bytes"] == 70001


def test_without_notes_there_is_no_history():
    with served("live") as collect:
        pass_("served")
        collect.wait()
    Path("run.er/levels").unlink()
    assert places()["forget"]["verdict"] == "no history"
    assert "unfiltered" in report("run.er", "--at", "1s")["warning_codes"]
    assert analyzer("timeline", "run.er").stdout.startswith("Warning: these are live statistics")
    assert "no history" in analyzer("export", "massif", "run.er", "-o", "-", status=2).stderr
    assert "no_history" in analyzer("check", "--max-growing", "1G", "--allow", "live_only",
                                    "run.er", status=1).stdout


@pytest.mark.parametrize("wait, verdict", [(0, "one-off"), (600000, "no history")])
def test_what_an_idle_process_took_at_its_start_needs_no_more_notes(wait, verdict):
    record(compile_text("""#include <stdlib.h>
        #include <unistd.h>
        void *volatile sink;
        int main(void) { usleep(WAIT); for (int i = 0; i < 20; i++) sink = malloc(9000);
                         usleep(1200000); }""".replace("WAIT", str(wait))), options=LIVE)
    assert places()["main"]["verdict"] == verdict
    analyzer("check", "--max-growing", "0", "--allow", "live_only", "run.er", status=int(wait > 0))


@pytest.mark.parametrize("mode", ["trace", "live"])
def test_a_worker_that_is_killed_has_lived_until_then(mode):
    with served(mode) as collect:
        os.kill(assert_names_the_leak(mode), signal.SIGKILL)
        collect.wait()
    assert_names_the_leak(mode)
    worker = report("run.er", "--process", "_f1", view="processes")["processes"][0]
    assert worker["end_time"] - worker["start_time"] > 1.4


def test_live_statistics_count_threads_that_came_and_went():
    record(compile_text("""#include <pthread.h>
        #include <stdlib.h>
        void *work(void *size) { return malloc((size_t)size); }
        int main(void) { pthread_t thread;
            for (int i = 0; i < 7; i++) { pthread_create(&thread, 0, work, (void *)9);
                                          pthread_join(thread, 0); } }"""), options=LIVE)
    assert "8 allocating threads" in analyzer("run.er").stdout


def test_the_peak_of_live_statistics_is_no_sum_of_processes_that_took_turns():
    record(compile_text("""#include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        void *volatile sink;
        int main(void) { sink = malloc(1 << 20); usleep(100000);
            for (int i = 0; i < 20; i++) { if (!fork()) { free(sink = malloc(2 << 20)); _exit(0); }
                                           wait(0); } }"""), options=LIVE)
    assert report("run.er")["totals"]["peak_bytes"] == 3 << 20
    assert "noted_peak" in report("run.er")["note_codes"]
    processes = report("run.er", view="processes")["processes"]
    assert {row["own_peak_bytes"] for row in processes} == {1 << 20, 2 << 20}
    assert {row["peak_bytes"] for row in processes} == {None}
