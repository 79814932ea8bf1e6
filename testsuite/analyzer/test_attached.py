"""Reports on recordings that began in mid-life, written by hand so that all counts are known."""
import struct

import pytest

import synthetic
from harness import LIVE, analyzer, compile_text, record, report
from synthetic import ABANDONED, BREAK, DETACHED, DURATION, MMAP, NO_TIME, UNKNOWN

ATTACHED = "H:on;scan:off;attached:on;"
MIB = 2**20
OLD, NEW, TABLE = 2**40, 2**40 + 500 * MIB, 2**41
SECOND = 10**9


def attached(**options):
    return synthetic.Process(params=ATTACHED, **options)


def detach(process, *descendants, reason=DETACHED, time=SECOND):
    """As `collect -P` leaves it: the tree has stopped, and no process has ended."""
    for each in (process, *descendants):
        each.write(end=UNKNOWN, end_time=NO_TIME)
    start = synthetic.START
    (process.path / "tree").write_bytes(struct.pack(
        "<4sI16xQ24xIIQ", b"HLTR", 1, start, reason, 0, start + time).ljust(4096, b"\0"))
    return process.path


def server():
    """Frees 3 earlier blocks, reallocates one more, and keeps 1,100 bytes."""
    process = attached()
    for i in range(3):
        process.free(10 + i, OLD + 64 * i)
    process.event(20, synthetic.REALLOC, NEW, 100, "realloc", "grow", old=OLD + 1024)
    process.malloc(30, NEW + 1024, 1000, "request")
    process.event(40, synthetic.UNMAP, TABLE, 4096, flags=MMAP)
    return process


@pytest.mark.parametrize("reason, end", [(DETACHED, "detach"), (DURATION, "duration")])
def test_a_detach_is_no_fault(reason, end):
    experiment = detach(server(), reason=reason)
    summary = report(experiment, view="summary")
    assert summary["attached"] == {"end": end, "earlier_frees": 4}
    assert (summary["warning_codes"], summary["wrong_frees"]) == ([], 0)
    assert summary["live_at_stop"] and summary["totals"]["leaked_bytes"] == 1100
    text = analyzer(experiment).stdout
    assert "in 2 blocks, at the detach" in text and "4  frees of earlier blocks" in text
    for view in ("summary", "leaks", "places", "timeline"):
        assert "Attached while it ran" in analyzer(view, experiment).stdout
    assert report(experiment, view="processes")["processes"][0]["end"] == "detached"
    assert [(row["kind"], row["unknown_frees"], row["earlier_frees"])
            for row in report(experiment, view="counters")["levels"]] == \
        [("malloc", 0, 4), ("mmap", 0, 1)]
    analyzer("check", "--max-peak", "1M", "--max-errors", "0", experiment)


def test_blocks_stay_live_until_the_detach():
    parent = server()
    child = parent.fork(50, 101)
    child.malloc(60, NEW + 4096, 900, "work")
    last = report(detach(parent, child), view="timeline")["timeline"][-1]
    assert (last["end"], last["live_bytes"]) == (1, 2000)


def test_a_recording_that_collect_abandoned_is_incomplete():
    summary = report(detach(server(), reason=ABANDONED), view="summary")
    assert (summary["attached"]["end"], summary["warning_codes"]) == ("abandoned", ["stopped"])
    assert "collect was killed" in summary["warnings"][0]


def test_a_process_that_ends_first_has_leaked():
    summary = report(server().write(stop=(DETACHED, 0, SECOND)), view="summary")
    assert (summary["attached"]["end"], summary["live_at_stop"], summary["warning_codes"]) == \
        ("process_end", False, [])


def test_wrong_frees_of_blocks_of_the_window_are_errors():
    process = server()
    process.free(50, NEW + 1024 + 8)
    process.free(60, NEW)
    process.free(70, NEW)
    found = report(detach(process), view="errors")
    assert sorted(row["error"] for row in found["errors"]) == ["double_free", "invalid_free"]
    assert found["attached"]["earlier_frees"] == 4


def test_only_an_exec_makes_a_descendant_whole():
    parent = server()
    child = parent.fork(50, 101)
    child.free(60, OLD + 2048)
    child.free(61, NEW)
    image = attached(path="run.er/_f2_x1.er", pid=102, start=70)
    image.free(80, OLD)
    found = report(detach(parent, child, image), view="errors")
    assert [(row["error"], row["pid"]) for row in found["errors"]] == [("invalid_free", 102)]
    assert (found["attached"]["earlier_frees"], found["warning_codes"]) == (5, ["unknown_frees"])


def test_what_is_lost_is_not_known():
    experiment = detach(server())
    for view in ("lost", "holders"):
        found = report(experiment, view=view)
        assert found["scan"]["reason_code"] == "attached"
        assert found["warning_codes"] == ["no_snapshot"]
    assert "before the attach" in analyzer("check", "--max-lost", "0", experiment, status=1).stdout


def test_memory_from_before_is_neither_free_space_nor_outside_the_heap():
    process = attached()
    earlier = (TABLE, 300 * MIB, 300 * MIB)
    process.reading(1, (OLD, 500 * MIB, 500 * MIB, BREAK), earlier, mark=2000 * MIB)
    process.malloc(10, OLD + 4096, 16, "among_earlier_blocks")
    process.malloc(11, NEW, 20 * MIB, "request")
    process.reading(20, (OLD, 530 * MIB, 530 * MIB, BREAK), earlier, mark=2000 * MIB)
    experiment = detach(process)
    view = report(experiment, view="memory")
    parts = {row["part"]: row["bytes"] for row in view["ledger"]}
    assert (parts["earlier_blocks"], parts["live_blocks"]) == (800 * MIB, 20 * MIB + 16)
    assert parts["free_pages"] + parts["beside_blocks"] == 10 * MIB - 16
    assert (view["pinning"], view["warning_codes"]) == ([], [])
    assert view["highest_resident_bytes"] == 830 * MIB
    assert "bigger_than_heap" not in report(experiment, view="summary")


def test_growth_outside_the_heap_counts_from_the_first_reading():
    process = attached()
    process.reading(1, (TABLE, 1000 * MIB, 300 * MIB))
    process.reading(2, (TABLE, 1000 * MIB, 400 * MIB))
    assert report(detach(process))["outside_heap"]["bytes"] == 100 * MIB


def test_an_earlier_arena_that_is_split_has_not_grown():
    process = attached()
    process.malloc(1, OLD + 4096, 16, "request")
    process.reading(2, (OLD, 300 * MIB, 300 * MIB))
    process.reading(3, (OLD, 99 * MIB, 99 * MIB), (OLD + 100 * MIB, 200 * MIB, 200 * MIB))
    assert report(detach(process))["warning_codes"] == []


def verdict_of_leak(experiment):
    places = report(experiment, view="places")["places"]
    return next(place["verdict"] for place in places if place["function"] == "leak")


@pytest.mark.parametrize("params, is_found", [(ATTACHED, True), ("H:on;", False)])
def test_stacks_that_are_new_to_the_window_are_no_start_up(params, is_found):
    process = synthetic.Process(params=params)
    for i in range(1000):
        process.malloc(10 * i + 1, NEW + 1024 * i, 1000, "leak")
        process.malloc(10 * i + 2, OLD, 10, f"handler_{i}")
        process.free(10 * i + 3, OLD)
    assert (verdict_of_leak(detach(process)) == "growing") == is_found


def test_a_fork_ends_no_start_up():
    process = attached()
    for i in range(1000):
        process.malloc(i + 1, NEW + 1024 * i, 1000, "leak")
    assert verdict_of_leak(detach(process, process.fork(2000, 101))) == "growing"


def test_the_place_lies_outside_an_unhooked_operator_new():
    program = compile_text("""#include <dlfcn.h>
        #include <new>
        void *volatile kept;
        template <class... Rest> inline __attribute__((always_inline))
        void call(void *library, const char *name, Rest... rest) {
            kept = ((void *(*)(std::size_t, Rest...))dlsym(library, name))(1000, rest...);
        }
        int main() {
            void *library = dlopen("libstdc++.so.6", RTLD_NOW);
            call(library, "_Znwm");
            call(library, "_Znam");
            call(library, "_ZnamRKSt9nothrow_t", &std::nothrow);
            call(library, "_ZnwmSt11align_val_t", std::size_t(8));
        }""", "-O0", name="program.cc")
    experiment = record(program)
    places = report(experiment, "--size", "1000", view="places")["places"]
    assert sum(place["allocs"] for place in places if place["object"] == str(program)) == 4
    entries = [stack["frames"][0]["function"]
               for stack in report(experiment, "--size", "1000")["stacks"]
               if "libstdc++" in stack["frames"][1]["object"]]
    assert "malloc" in entries and {"aligned_alloc", "posix_memalign"} & set(entries)


def test_live_statistics_count_earlier_frees():
    experiment = record(compile_text("""#include <dlfcn.h>
        #include <stdlib.h>
        void *volatile kept;
        int main(void) {
            void *(*unseen)(size_t) = dlsym(dlopen("libc.so.6", RTLD_NOW), "malloc");
            for (int i = 0; i < 7; i++)
                free(unseen(10)), free(realloc(kept = malloc(10), 1000));
        }"""), options=LIVE)
    log = experiment / "log.xml"
    log.write_bytes(log.read_bytes().replace(b'params="', b'params="attached:on;'))
    found = report(experiment)
    assert (found["attached"]["earlier_frees"], found["warning_codes"]) == (7, ["live_only"])
