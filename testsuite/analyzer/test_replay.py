"""The reader and the counting rules, on experiments whose answers are known by construction."""
import math
import os
import random
import resource
import struct
import subprocess

import pytest

import synthetic as s
from harness import (COLLECT, analyzer, compile_text, function_names, gprofng, report, start, stop,
                     sums)


def warned(heap, words):
    return any(words in warning for warning in heap["warnings"])


def random_tree(seed):
    """Writes three processes of four threads each; returns a naive replay's figures by function."""
    draw = random.Random(seed)
    processes = [s.Process(path, pid=100 + 50 * i)
                 for i, path in enumerate(("run.er", "run.er/_x1.er", "run.er/_x2.er"))]
    ends = {2000: 1, 5000: 2, 6000: 0}
    running, live, peak = [0, 1, 2], {}, 0
    expected = {f"f{i}": dict.fromkeys(("allocs", "bytes", "leaked_blocks", "leaked_bytes",
                                        "peak_bytes"), 0) for i in range(6)}
    for time in range(1, 6001):
        if time in ends:
            running.remove(ends[time])
            processes[ends[time]].write(end_time=time)
            for key in [key for key in live if key[0] == ends[time]]:
                name, size = live.pop(key)
                expected[name]["leaked_blocks"] += 1
                expected[name]["leaked_bytes"] += size
            continue
        index, address, thread = draw.choice(running), 16 * draw.randint(1, 90), draw.randint(1, 4)
        name, size = draw.choice(list(expected)), draw.randint(0, 999)
        if (index, address) not in live:
            processes[index].malloc(time, address, size, name, thread=thread)
        elif draw.random() < 0.3:
            processes[index].event(time, s.REALLOC, address, size, "realloc", name, old=address,
                                   thread=thread)
        else:
            processes[index].free(time, address, thread=thread)
            del live[index, address]
            continue
        live[index, address] = name, size
        expected[name]["allocs"] += 1
        expected[name]["bytes"] += size
        if (level := sum(size for _, size in live.values())) > peak:
            peak = level
            for name, figures in expected.items():
                figures["peak_bytes"] = sum(size for owner, size in live.values() if owner == name)
    return expected


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("packed", [False, True])
def test_random_tree_equals_a_naive_replay(seed, packed):
    expected = random_tree(seed)
    if packed:
        analyzer("pack", "run.er")
    heap = report("run.er")
    assert {name: sums(heap, name) for name in expected} == expected
    assert len(heap["stacks"]) == 2 * len(expected), "equal stacks of different processes merge"
    assert heap["warnings"] == []
    for view in ("threads", "processes"):
        for metric in expected["f0"]:
            rows = report("run.er", view=view)[view]
            assert sum(row[metric] for row in rows) == heap["totals"][metric]


@pytest.mark.parametrize("end, end_time, peak", [
    (s.EXIT, 30, 300), (s.EXEC, 30, 300), (s.SIGNAL, 30, 300), (s.UNKNOWN, s.NO_TIME, 200)])
def test_a_process_leaves_at_its_end_or_else_at_its_last_event(end, end_time, peak):
    parent, child = s.Process(), s.Process("run.er/_f1.er", pid=101)
    child.malloc(10, 16, 100, "child")
    child.free(11, 4096)
    parent.malloc(20, 16, 200, "parent")
    parent.write()
    child.write(end=end, end_time=end_time)
    heap = report("run.er")
    assert (heap["totals"]["peak_bytes"], heap["totals"]["leaked_bytes"]) == (peak, 300)
    assert heap["warnings"] == [], "a forked child frees inherited blocks"


def test_pairs_failures_and_irregular_events():
    process = s.Process()
    process.malloc(1, 16, 10, "first")
    process.event(2, s.FREE, 16, flags=s.PAIRED | s.BY_REALLOC)
    process.malloc(3, 16, 5, "other_thread", thread=2)
    process.event(4, s.REALLOC, 32, 20, "realloc", "grow", flags=s.PAIRED | s.BY_REALLOC)
    process.event(5, s.REALLOC, 0, 99, "realloc", "fail", old=32, flags=s.FAILED | s.BY_REALLOC)
    process.event(6, s.FOREIGN, 64, 1000)
    process.free(7, 4096)
    process.malloc(8, 16, 0, "again")
    heap = report(process.write())
    assert heap["totals"] == {"allocs": 4, "bytes": 35, "frees": 2, "leaked_blocks": 2,
                              "leaked_bytes": 20, "peak_bytes": 25}
    assert heap["warning_codes"] == ["unknown_frees", "doubly_allocated"]
    calls = report("run.er", view="counters")["calls"]
    assert {row["function"]: (row["calls"], row["failed"]) for row in calls} == \
        {"malloc": (3, 0), "realloc": (2, 1), "free": (1, 0)}


def test_mappings_are_cut_replaced_and_remapped():
    process = s.Process()
    process.event(1, s.MAP, 0x10000, 0x8000, "mmap", "arena", flags=s.MMAP)
    process.event(2, s.UNMAP, 0x12000, 0x1000, flags=s.MMAP)
    process.event(3, s.MAP, 0x17000, 0x2000, "mmap", "file", flags=s.MMAP | s.FILE_BACKED)
    process.event(4, s.UNMAP, 0x17000, 0x2000, flags=s.MMAP | s.PAIRED)
    process.event(5, s.MAP, 0x40000, 0x3000, "mmap", "remap", flags=s.MMAP | s.PAIRED)
    process.event(6, s.UNMAP, 0x10000, 0, flags=s.MMAP)
    heap = report(process.write(), "--kind", "mmap")
    assert sums(heap, "arena") == {"allocs": 1, "bytes": 0x8000, "leaked_blocks": 1,
                                   "leaked_bytes": 0x4000, "peak_bytes": 0x6000}
    assert heap["file_backed"]["leaked_bytes"] == 0x3000
    assert report("run.er")["totals"]["allocs"] == 0


def test_samples_are_weighted_one_by_one():
    process = s.Process(params="H:on;sample:1000;")
    for i in range(100):
        process.malloc(i, 16 + 16 * i, 10, "small", flags=s.SAMPLED)
    process.malloc(200, 1 << 20, 1 << 20, "large", flags=s.SAMPLED)
    process.free(201, 16)
    heap = report(process.write())
    weight = 1 / -math.expm1(-10 / 1000)
    assert sums(heap, "small")["allocs"] == round(100 * weight)
    assert sums(heap, "small")["leaked_bytes"] == 99 * round(10 * weight)
    assert sums(heap, "large")["bytes"] == 1 << 20
    assert heap["margins"]["bytes"] == round(1.96 * math.sqrt(100 * weight * (weight - 1) * 100))
    assert warned(heap, "estimates")


@pytest.mark.parametrize("params, cut, words", [("H:on;", (4, 28, 15), "No space left"),
                                                ("H:on;t:0-15;", (0, 0, 0), "-t")])
def test_a_stop_cuts_off_later_events(params, cut, words):
    process = s.Process(params=params)
    process.malloc(10, 16, 7, "before")
    process.free(20, 16, thread=2)
    process.malloc(30, 32, 9, "after")
    heap = report(process.write(stop=cut, lost=3))
    assert (heap["totals"]["bytes"], heap["totals"]["leaked_bytes"]) == (7, 7)
    assert warned(heap, words) and warned(heap, "3 events were lost")
    assert "Live at stop" in analyzer("run.er").stdout


def test_cut_linked_and_circular_stacks():
    process = s.Process()
    process.add_stack(("malloc", "inner"), link=process.add_stack(("outer", "main")))
    process.add_stack(("malloc", "circle"), link=len(process.stacks) + 1)
    process.malloc(1, 16, 40, "inner")
    process.malloc(2, 32, 30, "deep", s.TRUNCATED, "main")
    process.malloc(3, 48, 20, "odd", s.UNWIND_FAILED)
    process.malloc(4, 64, 10, "circle")
    heap = report(process.write())
    assert [stack["truncated"] for stack in heap["stacks"]] == [False, True, True, True]
    assert function_names(heap["stacks"][0]) == ["malloc", "inner", "outer", "main"]
    assert function_names(heap["stacks"][1]) == ["malloc", "deep", "main"]
    assert warned(heap, "(25.0% of all, 30.0% of the bytes) has a stack truncated")


def test_ranks_add_up_as_an_upper_bound():
    for rank in (0, 2, 10):
        process = s.Process(f"job.er/M_r{rank}.er")
        process.malloc(rank, 16, 100 + rank, "work")
        process.free(rank + 1, 16)
        process.write()
    heap = report("job.er")
    assert heap["totals"]["peak_bytes"] == 312 and warned(heap, "upper bound")
    assert [row["rank"] for row in report("job.er", view="processes")["processes"]] == [10, 2, 0]


def test_more_processes_at_once_than_descriptors():
    for i in range(100):
        process = s.Process(f"run.er/_f{i}.er" if i else "run.er", pid=100 + i)
        process.malloc(1 + i, 16, 1, "work")
        process.malloc(1000 + i, 32, 1, "work")
        process.write(end_time=2000)
    result = analyzer("run.er", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE,
                                                                      (16, 16)))
    assert "200 B  in 200 blocks" in result.stdout and "Warning" not in result.stdout


def test_fields_are_bound_by_the_log():
    process = s.Process()
    process.log = '<event kind="run" tstamp="1.000000000"/>\n' + s.profile("heaptrace", 5, (
        ("HVADDR", 4, "UINT32"), ("HSIZE", 8, "UINT32"), ("HTYPE", 12, "INT32"),
        ("TSTAMP", 16, "INT64"), ("THRID", 24, "INT32")))
    process.write()
    unsorted = ((16, 0, s.FREE, 3), (32, 5, s.ALLOC, 4), (16, 70, s.ALLOC, 2))
    (process.path / "heaptrace").write_bytes(b"".join(
        struct.pack("<HHIIIQI", 28, 5, address, size, kind, s.START + time, 1).ljust(65536, b"\0")
        for address, size, kind, time in unsorted))
    totals = report("run.er")["totals"]
    assert (totals["bytes"], totals["peak_bytes"], totals["leaked_bytes"]) == (75, 70, 5)


def test_stock_gprofng_experiment():
    program = compile_text("""#include <stdlib.h>
        void *volatile kept;
        __attribute__((noinline)) void leak(void) { kept = malloc(1000); }
        __attribute__((noinline)) void churn(void) { kept = malloc(24); free(kept); }
        int main(void) { for (int i = 0; i < 3000; i++) churn(); leak(); leak(); }""")
    gprofng("collect", "app", "-H", "on", "-p", "off", "-o", "stock.er", program)
    heap = report("stock.er")
    assert (sums(heap, "churn")["allocs"], sums(heap, "churn")["leaked_bytes"]) == (3000, 0)
    assert sums(heap, "leak")["leaked_bytes"] == 2000
    assert warned(heap, "no old address for realloc")


@pytest.mark.parametrize("packing", ["off", "on"])
def test_an_experiment_that_is_being_written(packing):
    program = compile_text("""#include <stdlib.h>
        #include <unistd.h>
        void *volatile kept;
        __attribute__((noinline)) void churn(void) { kept = malloc(24); free(kept); }
        int main(void) {
            for (char go; read(0, &go, 1) == 1 && write(1, "a", 1);)
                for (int i = 0; i < 100000; i++) churn();
        }""")
    running = start([COLLECT, "-q", "-z", packing, "-o", "run.er", program],
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    try:
        for finished in range(4):
            running.stdin.write(b"g")
            assert running.stdout.read(1) == b"a"
            heap = report("run.er")
            assert finished * 100000 <= sums(heap, "churn")["allocs"] <= (finished + 1) * 100000
            assert sums(heap, "churn")["leaked_blocks"] <= 1
            assert heap["warning_codes"] == ["live"]
    finally:
        stop(running)


@pytest.mark.parametrize("name", ["heaptrace", "data.frameinfo", "map.xml", "control"])
def test_a_pipe_in_place_of_a_file_is_not_opened(name):
    process = s.Process()
    process.malloc(1, 16, 1, "work")
    (process.write() / name).unlink()
    os.mkfifo(process.path / name)
    assert warned(report("run.er"), f"{name}: not a regular file")


def test_damaged_files_give_a_report_or_an_error():
    random_tree(0)
    draw = random.Random(1)
    for name in ("log.xml", "map.xml", "heaptrace", "data.frameinfo", "control") * 6:
        path = s.Path("run.er") / name
        whole = path.read_bytes()
        damaged = bytearray(whole[:draw.choice((len(whole), draw.randint(1, len(whole))))])
        for _ in range(draw.randint(0, 12)):
            damaged[draw.randrange(min(len(damaged), 2000))] = draw.randrange(256)
        path.write_bytes(damaged)
        result = analyzer("summary", "heap", "heapstat", "counters", "run.er", status=None)
        assert result.returncode == 0 or (result.returncode == 2 and name in result.stderr)
        path.write_bytes(whole)


def test_cut_packets_are_reported():
    random_tree(0)
    os.truncate("run.er/heaptrace", s.CHUNK_SIZE)
    assert warned(report("run.er"), "heaptrace: cut short")


def test_newer_formats_and_entities_are_refused():
    assert "format version 2" in analyzer(s.Process(version=2).write(), status=2).stderr
    process = s.Process()
    process.log = '<!DOCTYPE a [<!ENTITY b "c">]>\n' + process.log
    assert "log.xml: damaged" in analyzer(process.write(), status=2).stderr
