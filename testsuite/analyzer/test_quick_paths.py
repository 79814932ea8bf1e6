"""The replay's short cuts give what the long way gives: plain runs, tags, and the second thread."""
import json
import os
import random
import struct

import pytest

import synthetic as s
from harness import ROOT, WORKLOADS, analyzer, compile_program, record, report

FUNCTIONS = [f"f{i}" for i in range(5)]
PACKED_RECORD = struct.Struct("<IIQIIQQ")


def write_bursts(seed):
    """Two processes whose threads take long turns, and whose heaps rise and fall. Returns the
    lives of the freed blocks by function."""
    draw = random.Random(seed)
    processes = [s.Process(), s.Process("run.er/_x1.er", pid=150)]
    heaps, lives, time = [{}, {}], {name: [] for name in FUNCTIONS}, 0
    for _ in range(150):
        index, thread, leaning = draw.randrange(2), draw.choice((1, 1, 1, 2)), draw.random()
        process, heap = processes[index], heaps[index]
        for _ in range(draw.choice((1, 3, 200))):
            time += draw.randint(1, 9)
            name, size = draw.choice(FUNCTIONS), draw.randint(0, 999)
            old = draw.choice(list(heap)) if heap and draw.random() < leaning else 0
            if old:
                allocator, birth = heap.pop(old)
                lives[allocator].append(time - birth)
            if old and draw.random() < 0.7:
                process.free(time, old, thread=thread)
                continue
            address = old if old and draw.random() < 0.5 else 1024 * time
            if old or draw.random() < 0.1:
                process.event(time, s.REALLOC, address, size, "realloc", name, old=old,
                              thread=thread)
            else:
                process.malloc(time, address, size, name, thread=thread)
            heap[address] = name, time
    for process in processes:
        process.write(end_time=time + 1)
    return lives


@pytest.mark.parametrize("seed", range(4))
def test_plain_runs_book_what_single_events_do(seed):
    """A view that listens to each event leaves no run plain."""
    write_bursts(seed)
    views = ["--format", "json", "--limit", "0", "places", "threads", "processes", "counters"]
    quick = json.loads(analyzer(*views, "run.er").stdout)["views"]
    slow = json.loads(analyzer(*views, "lifetimes", "run.er").stdout)["views"]
    assert len(quick["threads"]["threads"]) == 4
    assert len(quick["places"]["places"]) == len(FUNCTIONS)
    assert quick == {view: slow[view] for view in quick}


@pytest.mark.parametrize("seed", range(4))
def test_blocks_keep_their_births_as_the_table_grows_and_closes_gaps(seed):
    lives = write_bursts(seed)
    rows = report("run.er", view="lifetimes")["lifetimes"]
    assert {row["function"]: row["frees"] for row in rows} == {
        name: len(own) for name, own in lives.items()}
    for row in rows:
        own = lives[row["function"]]
        assert row["longest_life"] * 1e9 == pytest.approx(max(own), abs=1)
        assert row["mean_life"] * 1e9 == pytest.approx(sum(own) / len(own), abs=1)


def churned(threads):
    program = compile_program(WORKLOADS / "churn.c", f"-I{ROOT}", "-pthread")
    experiment = record(program, "200000", str(threads))
    analyzer("pack", experiment)
    return experiment


def on_one_processor():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def read_all(experiment, **options):
    return analyzer("heapstat", "threads", "--format", "json", experiment, **options).stdout


@pytest.mark.parametrize("threads", [1, 6])
def test_chunks_that_were_decoded_ahead_are_the_same(threads):
    experiment = churned(threads)
    alone = read_all(experiment, preexec_fn=on_one_processor)
    assert json.loads(alone)["views"]["heapstat"]["totals"]["allocs"] >= 200000 * threads
    assert read_all(experiment) == alone


def test_damage_in_a_chunk_that_is_decoded_ahead_is_reported_the_same():
    experiment = churned(1)
    path = experiment / "heaptrace.packed"
    data, offsets = bytearray(path.read_bytes()), [0]
    while offsets[-1] < len(data):
        offsets.append(offsets[-1] + PACKED_RECORD.size
                       + PACKED_RECORD.unpack_from(data, offsets[-1])[1])
    damaged = offsets[len(offsets) // 2]
    data[damaged + PACKED_RECORD.size + 100] ^= 1
    path.write_bytes(data)
    alone = read_all(experiment, preexec_fn=on_one_processor)
    assert f"a damaged record at byte {damaged};" in alone
    assert read_all(experiment) == alone
