"""What --live records beyond totals: notes of levels, estimates, threads and inherited frees."""
import csv
import math
import struct
from collections import namedtuple
from pathlib import Path

import pytest

from harness import (COLLECT, LINKED, LIVE, UNIT, compile_text, record, report, run,
                     start, stop, wait_until)
from on_disk import control

Note = namedtuple("Note", "last time work level places lineage")
Facts = namedtuple("Facts", "time threads work releases")
PRELUDE = """#include <heapledger/live.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include "testsuite/programs/expect.h"
#include "testsuite/programs/waiting.h"
void *volatile sink;
"""


def build(text):
    return compile_text(PRELUDE + text, "-fno-builtin", *LINKED)


def notes(lineage=""):
    data, found, offset = Path("run.er/levels").read_bytes(), [], 0
    while offset + 56 <= len(data):
        magic, count, name_size, flags, _, time, work, level, _ = \
            struct.unpack_from("<4s3I5Q", data, offset)
        assert magic == b"HLLN" and (not found or time >= found[-1].time)
        name = offset + 56 * (count + 1)
        if name + name_size > len(data):
            break
        places = {stack: live for stack, live in
                  struct.iter_unpack("<I20xQ24x", data[offset + 56:name])}
        offset = name + name_size
        found.append(Note(flags & 1, time, work, level, places,
                          data[name:offset].rstrip(b"\0").decode()))
    return [note for note in found if note.lineage == lineage]


def facts(lineage="", experiment="run.er"):
    first, *rest = [tuple(map(int, line.split())) for line in
                    run([UNIT / "statistics", experiment, lineage]).stdout.splitlines()]
    return Facts(*first, rest)


@pytest.fixture
def launch():
    started = []
    yield lambda *arguments: started.append(start([COLLECT, "-O", "run.er", *arguments])) or \
        started[-1]
    for process in started:
        stop(process)


def test_notes_hold_what_has_changed(launch):
    process = launch(*LIVE, "-S", "off", build("""int main(void) {
    sink = malloc(1000); wait_for("first");
    void *second = malloc(200); wait_for("second");
    free(second);
}"""))
    wait_until(lambda: [note.level for note in notes()][-3:] == [1000] * 3)
    Path("first").touch()
    wait_until(lambda: [note.level for note in notes()][-3:] == [1200] * 3)
    Path("second").touch()
    assert process.wait() == 0
    assert [list(note.places.values()) for note in notes() if note.places] == [[1000], [200], [0]]
    *earlier, last = notes()
    assert (last.last, last.work, last.level) == (1, 2, 1000)
    assert not any(note.last for note in earlier)


def test_only_live_statistics_without_a_trace_have_notes():
    assert (record("true", options=LIVE) / "levels").exists()
    assert not (record("true", options=["--live"]) / "levels").exists()


def test_a_killed_child_has_lived_until_its_last_notes(launch):
    process = launch(*LIVE, build("""int main(void) {
    if (!fork()) { sink = malloc(9); wait_for("kill"); raise(SIGKILL); }
    wait(0);
}"""))
    seen = wait_until(lambda: [note for note in notes("_f1") if note.level == 9][5:])[-1].time
    Path("kill").touch()
    assert process.wait() == 0
    assert control("run.er/_f1.er").end_time == 0 and notes("_f1")[-1].last
    assert seen <= facts("_f1").time <= notes("_f1")[-1].time


def test_no_notes_follow_a_stop():
    experiment = record(build("int main(void) { sink = malloc(9); usleep(600000); }"),
                        options=(*LIVE, "-t", "0-0.3"))
    run_time, = struct.unpack_from("<24xQ", (experiment / "tree").read_bytes())
    taken = notes() if (experiment / "levels").exists() else []
    assert [note for note in taken if note.last or note.time > run_time + 300_000_000] == []


def test_a_link_in_the_place_of_the_file_is_not_followed():
    Path("victim").write_text("mine")
    record("sh", "-c", "ln -sf ../victim run.er/levels; sleep 0.1", options=LIVE)
    assert Path("victim").read_text() == "mine"


def test_threads_count_although_they_share_an_account():
    record(build("""
void *work(void *old) { if (old) free(old); else sink = malloc(1); return 0; }
void in_thread(void *old) { pthread_t id; pthread_create(&id, 0, work, old); pthread_join(id, 0); }
int main(void) {
    for (int i = 0; i < 7; i++) { in_thread(0); in_thread(sink); }
    if (!fork()) { sink = malloc(1); in_thread(0); _exit(0); }
    wait(0);
}"""), options=LIVE)
    assert (facts().threads, facts("_f1").threads) == (8, 2)


def test_files_of_the_first_release_count_their_accounts():
    record(build("int main(void) { sink = malloc(1); }"), options=LIVE)
    with open("run.er/live", "r+b") as file:
        file.seek(216)
        file.write(bytes(32))
    assert facts()[1:] == (1, 1, [])


INHERITING = """enum { COUNT = 50000 };
void *kept[COUNT];
int main(void) {
    for (int i = 0; i < COUNT; i++) kept[i] = malloc(100);
    if (!fork()) {
        for (int i = 0; i < COUNT; i += 2) free(i % 4 ? kept[i] : realloc(kept[i], i % 8 * 50 + 1));
        for (int i = 0; i < COUNT; i++) { heapledger_live_suspend(); sink = malloc(100);
                                          heapledger_live_resume(); free(sink); }
        _exit(0);
    }
    wait(0);
    for (int i = 0; i < COUNT; i += 2) {
        struct heapledger_place place;
        if (heapledger_live_place_of(kept[i], &place, sizeof place) == HEAPLEDGER_OK)
            printf("%lu\\n", (unsigned long)kept[i]);
    }
}"""


@pytest.mark.parametrize("options, least", [((), 25_000), (("--sample", "1K"), 2000)])
def test_a_childs_frees_of_inherited_blocks_are_listed_once(options, least):
    freed = run([COLLECT, "-O", "run.er", *LIVE, *options, build(INHERITING)]).stdout.split()
    releases, child = facts("_f1").releases, control("run.er/_f1.er")
    assert len(freed) >= least and facts().releases == []
    assert sorted(address for address, _ in releases) == sorted(map(int, freed))
    assert all(child.start_time <= time <= child.end_time for _, time in releases)


SAMPLED = """enum { COUNT = 200000 };
void *kept[COUNT];
struct heapledger_counters now;
struct heapledger_block blocks[COUNT];
void look(void) { EXPECT(heapledger_live_counters(&now, sizeof now), HEAPLEDGER_OK); }
int main(void) {
    for (int i = 0; i < COUNT; i++) kept[i] = malloc(100);
    look();
    struct heapledger_place place;
    EXPECT(heapledger_live_places(0, &place, 1, sizeof place), 1);
    uint64_t bytes = 0, count = 0;
    for (long i = heapledger_live_blocks(place.id, blocks, COUNT, sizeof *blocks); i-- > 0;)
        bytes += blocks[i].counted_bytes, count += blocks[i].counted_blocks;
    EXPECT(bytes, now.level);
    EXPECT(count, place.live_blocks);
    for (int i = 0; i < COUNT; i++) kept[i] = realloc(kept[i], 300);
    for (int i = 0; i < COUNT; i++) free(kept[i]);
    look();
    EXPECT(now.level, 0);
    EXPECT(now.frees, now.allocations);
    dprintf(1, "%lu %lu %lu %lu %lu %lu", now.sample_bytes, now.malloc_calls, now.realloc_calls,
            now.free_calls, now.bytes_allocated, now.peak);
}"""


@pytest.mark.parametrize("mean", [128, 4096])
def test_estimates_are_without_bias_and_return_to_zero(mean):
    """At a mean of 128, a block of 100 bytes weighs 1.84: plain rounding would be 8% off."""
    program, seeds = build(SAMPLED), range(1, 9)
    runs = [map(int, run([COLLECT, "-O", "run.er", *LIVE, "--sample", mean, "--seed", seed,
                          program]).stdout.split()) for seed in seeds]
    error = 5 * math.sqrt(mean / 100 / 200_000 / len(seeds))
    assert [sum(column) / len(seeds) for column in zip(*runs)] == \
        pytest.approx([mean, 200_000, 200_000, 200_000, 80e6, 60e6], rel=error)
    samples = sum(200_000 * -math.expm1(-size / mean) for size in (100, 300))
    assert notes()[-1].work == facts().work == pytest.approx(samples, rel=0.05)


def test_estimates_equal_the_analyzers_and_dumps_say_what_they_are():
    program = build("int main(void) { for (int i = 0; i < 99999; i++) sink = malloc(i % 900); }")
    heap = report(record(program, options=("--sample", "4096", "--dump", "dump.csv")))
    row, = csv.DictReader(Path("dump.csv").read_text().splitlines())
    assert row["estimated_with_sample_bytes"] == "4096"
    assert int(row["live_bytes"]) == pytest.approx(heap["totals"]["leaked_bytes"], rel=1e-6)
    assert int(row["allocations"]) == pytest.approx(heap["totals"]["allocs"], rel=0.005)
    record(program, options=(*LIVE, "--sample", "4096", "--dump", "dump"))
    assert "are estimates" in Path("dump").read_text()
