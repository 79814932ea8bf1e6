"""The view `memory`, on a program that frees 99% of 100 MB."""
import struct

import pytest

import synthetic
from harness import (LINKED, analyzer, compile_program, compile_text, record, report,
                     require_library)
from synthetic import reading_bytes

MIB = 2**20


def ledger(view):
    parts = {row["part"]: row["bytes"] for row in view["ledger"]}
    assert sum(parts.values()) == view["resident_bytes"]
    return parts


@pytest.mark.parametrize("allocator", [None, "libjemalloc.so"])
def test_survivors_are_named(allocator):
    environment = {"LD_PRELOAD": require_library(allocator), "MALLOC_CONF": "dirty_decay_ms:-1"} \
        if allocator else {}
    experiment = record(compile_program("survivors.c"), env=environment)
    view = report(experiment, view="memory")
    parts = ledger(view)
    assert parts["live_blocks"] == pytest.approx(8 * MIB + 10**6, rel=0.02)
    assert parts["free_pages"] + parts["beside_blocks"] == pytest.approx(99e6, rel=0.1)
    assert parts["remainder"] < 2 * MIB
    assert (view["mappings"][0]["function"], view["mappings"][0]["live_bytes"]) == \
        ("map_table", 24 * MIB)
    pins = view["pinning"][0]
    assert (pins["function"], pins["live_blocks"], pins["live_bytes"]) == \
        ("read_records", 1000, 10**6)
    assert 1000 * 4096 * 0.99 <= pins["pinned_bytes"] <= 2000 * 4096
    summary = report(experiment, view="summary")["bigger_than_heap"]
    assert summary["resident_bytes"] == view["resident_bytes"] - parts["profiler"]
    assert "free pages" in analyzer("memory", experiment).stdout.splitlines()[4]


def test_an_arena_without_blocks_is_still_the_allocators():
    keep_free_memory = {"MALLOC_TRIM_THRESHOLD_": 2**30, "MALLOC_TOP_PAD_": 64 * MIB}
    view = report(record(compile_program("survivors.c"), "thread", env=keep_free_memory),
                  view="memory")
    assert ledger(view)["free_pages"] == pytest.approx(100e6, rel=0.05)
    assert "read_records" not in [place["function"] for place in view["pinning"]]


@pytest.mark.parametrize("maker", ["libc", "guard-pages"])
def test_thread_stacks_are_found(maker):
    program = compile_program("deep_threads.c", "-D_GNU_SOURCE")
    parts = ledger(report(record(program, maker, options=["-S", "0.01"]), view="memory"))
    assert 4 * 3 * MIB <= parts["stacks"] < 4 * 3 * MIB + MIB
    assert parts["anonymous_mappings"] == 5 * MIB


def test_at_a_moment():
    program = compile_text("""#include <stdlib.h>
        #include <string.h>
        #include <sys/mman.h>
        #include "testsuite/programs/waiting.h"
        void *volatile kept;
        int main(void) {
            kept = memset(malloc(40 << 20), 1, 40 << 20);
            wait_for_reading();
            void *volatile untouched = malloc(500 << 20);
            wait_for_reading();
            free(untouched);
            untouched = malloc(8 << 20); /* or the rest could pass for a teardown */
            free(kept);
            kept = mmap(0, 60 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
            wait_for_reading();
        }""")
    experiment = record(program, options=["-S", "0.01"])
    early = ledger(report(experiment, "--at", "peak", view="memory"))
    late = ledger(report(experiment, view="memory"))
    assert (early["live_blocks"] // MIB, early["anonymous_mappings"]) == (40, 0)
    assert (late["live_blocks"] // MIB, round(late["anonymous_mappings"] / MIB)) == (0, 60)


def test_a_reading_taken_while_a_mapping_is_populated_gives_way():
    process, start, size = synthetic.Process(), 2**40, 100 * MIB
    process.event(20, synthetic.MAP, start, size, "mmap", "map_table", flags=synthetic.MMAP)
    (process.write(end_time=100) / "memory.samples").write_bytes(b"".join(
        reading_bytes(synthetic.START + time, process.pid, resident, [(start, size, resident)])
        for time, resident in [(10, 99 * MIB), (30, size)]))
    view = report("run.er", view="memory")
    assert ledger(view)["anonymous_mappings"] == view["highest_resident_bytes"] == size


def test_the_highest_resident_size_may_come_after_the_reading_that_is_explained():
    process = synthetic.Process()
    process.malloc(20, 2**40, 100 * MIB, "load")
    (process.write(end_time=100) / "memory.samples").write_bytes(b"".join(
        reading_bytes(synthetic.START + time, process.pid, size * MIB, [])
        for time, size in [(10, 5), (30, 101)]))
    view = report("run.er", view="memory")
    assert (view["resident_bytes"], view["highest_resident_bytes"]) == (5 * MIB, 101 * MIB)


def shrinking_run(readings, end_time, mapped_at=None, kept=2):
    """100 blocks of 1 MiB, of which most are freed at time 1000. Readings are (time, MiB), and the
    last is the one that a process asks for at its exit."""
    process, start = synthetic.Process(), 2**40
    for i in range(100):
        process.malloc(i + 1, start + i * MIB, MIB, "load")
    for i in range(100 - kept):
        process.free(1000, start + i * MIB)
    if mapped_at:
        process.event(mapped_at, synthetic.MAP, 2 * start, MIB * 100, "mmap", "map_table",
                      flags=synthetic.MMAP)
    (process.write(end_time=end_time) / "memory.samples").write_bytes(b"".join(
        reading_bytes(synthetic.START + time, process.pid, size * MIB, [], time == readings[-1][0])
        for time, size in readings))
    return report("run.er", view="summary").get("bigger_than_heap")


def test_a_process_that_frees_its_heap_to_exit_is_not_called_too_big():
    assert not shrinking_run([(500, 101), (990, 101), (1010, 101)], end_time=1020)


@pytest.mark.parametrize("early", [[], [(5, 30)]], ids=["alone", "after-a-smaller-gap"])
def test_one_that_keeps_a_tenth_is(early):
    bigger = shrinking_run([*early, (990, 101), (1010, 101)], end_time=1020, kept=10)
    assert bigger["resident_bytes"] == 101 * MIB


def test_one_that_goes_on_after_freeing_is():
    bigger = shrinking_run([(500, 101), (990, 101), (1010, 101), (1500, 101)], end_time=3000)
    assert bigger["resident_bytes"] == 101 * MIB


def test_growth_near_the_exit_is_no_teardown():
    bigger = shrinking_run([(500, 101), (1010, 3), (2500, 90), (2900, 103)], end_time=3000,
                           mapped_at=2800)
    assert bigger["resident_bytes"] == 103 * MIB


def test_without_readings():
    view = report(record("true", options=["-S", "off"]), view="memory")
    assert view["warning_codes"] == ["no_samples"] and "ledger" not in view


def test_a_reading_that_lists_a_mapping_twice_is_passed_over():
    experiment = record(compile_text("""#include "testsuite/programs/waiting.h"
        int main(void) { wait_for_reading(); }"""), options=["-S", "0.01"])
    path = experiment / "memory.samples"
    first = path.read_bytes()
    time, pid = struct.unpack_from("<8xQI", first)
    path.write_bytes(reading_bytes(time, pid, 2**31, [(2**40, 2**30, 2**30)] * 2) + first)
    view = report(experiment, view="memory")
    assert view["resident_bytes"] < 2**30 and not view["warnings"]


def test_the_last_of_many_readings_of_a_large_heap_is_explained():
    """The replay passes over some of them, as each takes a look at all blocks."""
    program = compile_text("""#include <heapledger/heapledger.h>
        #include <stdlib.h>
        void *volatile kept;
        int main(void) {
            for (int i = 1; i <= 720000; i++) {
                kept = malloc(8);
                if (i % 60000 == 0)
                    collector_sample("step");
            }
        }""", *LINKED)
    memory = report(record(program), view="memory")
    assert memory["live_bytes"] == 720_000 * 8
    assert [(row["function"], row["live_blocks"]) for row in memory["pinning"]] == [
        ("main", 720_000)]
