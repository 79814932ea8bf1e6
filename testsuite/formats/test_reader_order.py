"""Events with one time stamp come in one order, wherever they lie in the files."""
import random

import pytest

import synthetic as s
from harness import analyzer, report


@pytest.mark.parametrize("freeing, allocating", [(1, 2), (2, 1)])
def test_an_acquisition_comes_before_a_release_of_the_same_time(freeing, allocating):
    process = s.Process()
    process.lanes = {1: [], 2: []}
    process.malloc(1, 16, 100, "old", thread=freeing)
    process.free(5, 16, thread=freeing)
    process.malloc(5, 32, 20, "overlaps", thread=allocating)
    process.malloc(9, 48, 3, "handed_over", thread=allocating)
    process.free(9, 48, thread=freeing)
    heap = report(process.write())
    assert (heap["totals"]["peak_bytes"], heap["totals"]["leaked_bytes"]) == (120, 20)
    assert heap["warnings"] == []


@pytest.mark.parametrize("seed", range(4))
def test_packing_changes_no_figure_when_most_times_are_equal(seed):
    draw = random.Random(seed)
    for number, path in enumerate(("run.er", "run.er/_f1.er", "run.er/_f2.er")):
        process = s.Process(path, pid=100 + 50 * number)
        for step in range(3000):
            thread, time = draw.randint(1, 4), step // 100
            process.free(time, 16 * thread, thread=thread)
            process.malloc(time, 16 * thread, draw.randint(1, 999), f"f{step % 50}", thread=thread)
        process.write()
    before = report("run.er")
    for verb in ("pack", "unpack"):
        analyzer(verb, "run.er")
        assert report("run.er") == before
