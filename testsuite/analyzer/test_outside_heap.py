"""The warning `outside_heap`, and `check --max-resident`."""
import json

import pytest

import synthetic
from harness import (LIVE, PYTHON, analyzer, compile_program, compile_text, record, report,
                     require, require_library)
from synthetic import MAP, MMAP

MIB = 2**20
SIZE = 96 * MIB
HEAP, TABLE = 2**40, 2**41
MODES = pytest.mark.parametrize("mode", [(), ("--sample", "512K"), LIVE],
                                ids=["traced", "sampled", "live"])


def run_steps(steps, *options, **run_options):
    return record(compile_program("outside_heap.c"), *steps.split(),
                  options=["-S", "0.01", *options], **run_options)


def warning(experiment, *options, view="summary"):
    found = report(experiment, *options, view=view)
    texts = [text for text, code in zip(found["warnings"], found["warning_codes"])
             if code == "outside_heap"]
    assert len(texts) <= 1
    return texts[0] if texts else None


def check(*arguments, status):
    return json.loads(analyzer("check", "--format", "json", *arguments, status=status).stdout)


def test_the_mapper_is_named_in_every_report():
    experiment = run_steps("map")
    for view in ("summary", "heap", "places", "timeline", "memory", "processes"):
        assert "mapped by map_table in outside_heap. See --kind mmap" in \
            warning(experiment, view=view)
    assert not warning(experiment, "--kind", "mmap")
    outside = report(experiment)["outside_heap"]
    assert outside["mapper"]["function"] == "map_table"
    assert outside["mapper"]["bytes"] == pytest.approx(SIZE, rel=0.01)
    text = analyzer(experiment).stdout
    assert text.count("Resident") == text.count("outside the recorded blocks") == 1
    assert "the warning below says why" in text
    assert "outside the recorded blocks" in analyzer("check", "--max-peak", "1M", experiment).stdout


@MODES
@pytest.mark.parametrize("steps", ["map", "map unmap block", "block free map", "raw", "fork map"])
def test_it_is_found_at_any_time_and_in_any_process(steps, mode):
    found = report(run_steps(steps, *mode))
    assert "outside_heap" in found["warning_codes"]
    assert found["outside_heap"]["bytes"] == pytest.approx(SIZE, rel=0.03)


@pytest.mark.parametrize("steps, part, words", [("static", "static_data_bytes", "zero-filled data"),
                                                ("sbrk", "segment_bytes", "sbrk"),
                                                ("raw", "unrecorded_bytes", "system call")])
def test_memory_without_a_mapper_is_described(steps, part, words):
    experiment = run_steps(steps)
    assert words in warning(experiment)
    assert report(experiment)["outside_heap"][part] == pytest.approx(SIZE, rel=0.03)


@MODES
@pytest.mark.parametrize("allocator", [None, "libjemalloc.so", "libmimalloc.so",
                                       "libtcmalloc_minimal.so"])
def test_an_allocators_own_memory_is_no_warning(allocator, mode):
    environment = {"LD_PRELOAD": require_library(allocator), "MALLOC_CONF": "dirty_decay_ms:-1"} \
        if allocator else {}
    experiment = run_steps("block free holes thread-holes block fork holes", *mode, env=environment)
    assert report(experiment, view="memory")["highest_resident_bytes"] > 2 * SIZE
    assert not warning(experiment)


@MODES
def test_nor_is_the_free_space_of_each_threads_arena(mode):
    environment = {"LD_PRELOAD": require_library("libjemalloc.so"),
                   "MALLOC_CONF": "dirty_decay_ms:-1,narenas:8"}
    experiment = run_steps("arena arena arena", *mode, env=environment)
    assert report(experiment, view="memory")["highest_resident_bytes"] > 3 * SIZE
    assert not warning(experiment)


@MODES
def test_stacks_shared_memory_and_small_amounts_are_no_warning(mode):
    assert not warning(run_steps("little stack shared block reserve", *mode))


@pytest.mark.parametrize("options", [("-H", "0-1000"), ("-y", "USR1"), ("-H", "off")])
def test_blocks_that_were_left_out_on_purpose_are_no_warning(options):
    assert not warning(run_steps("block", *options))


def test_shared_memory_does_not_make_a_process_bigger_than_its_heap():
    assert "Resident" not in analyzer(run_steps("shared")).stdout


@MODES
def test_a_child_is_not_blamed_for_its_parents_pages(mode):
    experiment = run_steps("map fork", *mode)
    assert "such" not in warning(experiment)
    assert not warning(experiment, "--process", "_f1")


def test_pythons_arenas_get_its_own_switch():
    script = "kept = [str(i) for i in range(1_500_000)]; import os; os._exit(0)"
    assert "--script-frames on" in warning(record(require(PYTHON), "-c", script))
    assert not warning(record(PYTHON, "-c", script, options=["--script-frames", "on"]))


@pytest.mark.parametrize("mapped, live, earlier_peak, warns", [
    (31, 0, 0, False), (32, 0, 0, True), (100, 201, 0, False), (100, 200, 0, True),
    (100, 0, 801, False), (100, 0, 800, True)])
def test_thresholds(mapped, live, earlier_peak, warns):
    process = synthetic.Process()
    process.malloc(1, HEAP, earlier_peak * MIB, "load")
    process.free(2, HEAP)
    process.malloc(3, HEAP, live * MIB, "load")
    process.event(4, MAP, TABLE, mapped * MIB, "mmap", "map_table", flags=MMAP)
    process.reading(5, (HEAP, 1000 * MIB, live * MIB), (TABLE, mapped * MIB, mapped * MIB))
    assert bool(warning(process.write())) == warns


def test_a_block_that_is_being_moved_is_no_warning():
    process = synthetic.Process()
    process.malloc(1, HEAP, SIZE, "load")
    process.reading(2, (HEAP, SIZE, SIZE))
    process.reading(3, (TABLE, 2 * SIZE, SIZE))
    process.event(4, synthetic.REALLOC, TABLE, 2 * SIZE, "realloc", "load", old=HEAP)
    assert not warning(process.write())


def being_filled(beside, *other_ranges):
    """Three readings fall into one call of an allocator that fills its block before it returns."""
    process = synthetic.Process()
    process.malloc(1, HEAP, beside, "load")
    for time, filled in ((2, 2 * SIZE), (4, 4 * SIZE), (6, 4 * SIZE - MIB)):
        process.reading(time, (HEAP, beside + 4 * SIZE, beside + filled), *other_ranges)
        process.malloc(time + 1, 4096 * time, 100, "other_thread")
    process.malloc(8, HEAP + beside, 4 * SIZE, "load")
    return process


@pytest.mark.parametrize("is_freed", [False, True])
@pytest.mark.parametrize("beside", [MIB, SIZE])
def test_a_block_that_is_being_filled_is_no_warning(beside, is_freed):
    process = being_filled(beside)
    if is_freed:
        process.free(9, HEAP + beside)
        process.reading(10, (HEAP, beside, beside))
    assert not warning(process.write())


def test_a_block_that_is_being_filled_excuses_no_other_memory():
    found = report(being_filled(MIB, (TABLE, SIZE, SIZE)).write())
    assert found["outside_heap"]["bytes"] == pytest.approx(SIZE, rel=0.03)


@MODES
def test_pythons_debugging_allocator_is_no_warning(mode):
    """It fills each block before it returns it, and again when it is freed."""
    script = "for _ in range(5): block = bytearray(57 << 20); del block"
    assert not warning(record(require(PYTHON), "-X", "dev", "-c", script,
                              options=["--script-frames", "on", "-S", "0.01", *mode]))


def test_max_resident_goes_by_the_largest_process():
    parent = synthetic.Process()
    child = parent.fork(5, 101)
    parent.malloc(1, HEAP, 100, "load")
    parent.reading(2, (HEAP, SIZE, 10 * MIB))
    parent.reading(10, (HEAP, SIZE, 12 * MIB), mark=20 * MIB, of=child)
    parent.write(end_time=30)
    child.write()
    assert check("--max-resident", "20M", "run.er", status=0)["processes"] == []
    failed = check("--max-resident", "15M", "run.er", status=1)
    assert failed["limits"] == [{"metric": "resident_bytes", "limit": "15M", "most": 15 * MIB,
                                 "value": 20 * MIB, "result": "fail"}]
    assert [(row["pid"], row["resident_bytes"]) for row in failed["processes"]] == [(101, 20 * MIB)]
    assert "FAIL resident: 20.0 MiB" in \
        analyzer("check", "--max-resident", "15M", "run.er", status=1).stdout
    check("--max-resident", "15M", "--process", "100", "run.er", status=0)


def test_max_resident_against_a_baseline():
    for name, size in (("old.er", 10), ("new.er", 12)):
        process = synthetic.Process(name)
        process.reading(2, (HEAP, SIZE, size * MIB))
        process.write()
    check("--baseline", "old.er", "--max-resident", "+20%", "new.er", status=0)
    check("--baseline", "old.er", "--max-resident", "+1M", "new.er", status=1)


@pytest.mark.parametrize("ending", ["exit(0)", "_exit(0)", 'execl("/bin/true", "true", NULL)'])
def test_max_resident_has_a_spike_in_a_child_that_is_too_brief_for_a_reading(ending):
    experiment = record(compile_text(f"""#include <stdlib.h>
        #include <string.h>
        #include <sys/wait.h>
        #include <unistd.h>
        void *volatile kept;
        int main(void) {{
            if (fork()) return wait(NULL) < 0;
            kept = malloc(10 << 20);
            memset(kept, 1, 10 << 20);
            free(kept);
            {ending}; }}"""))
    child, = check("--max-resident", "9M", experiment, status=1)["processes"]
    assert child["resident_bytes"] == pytest.approx(12 * MIB, abs=3 * MIB)


def test_max_resident_fails_without_readings():
    failed = check("--max-resident", "1G", record("true", options=["-S", "off"]), status=1)
    assert (failed["limits"][0]["result"], failed["refused"]) == ("unknown", ["no_samples"])
