"""Memory below malloc: mappings, System V segments and the heap segment."""
import struct

import pytest

from harness import collect, compile_program, compile_text, record, report, run, sums

PAGE = 4096


@pytest.fixture
def arena_sizes():
    """Records run.er; returns the largest and the last size of the heap, as glibc gives them."""
    program = compile_program("mappings.c", "-fno-ipa-cp", "-fno-optimize-sibling-calls")
    return struct.unpack("QQ", collect("-o", "run.er", program, text=False).stdout)


@pytest.mark.usefixtures("arena_sizes")
def test_mappings_in_pages():
    mapped = report("run.er", "--kind", "mmap")
    expected = {"cut_in_three": (1, 10, 6), "underlay": (1, 8, 6), "overlay": (1, 2, 2),
                "before_remap": (1, 2, 0), "remap": (1, 50, 50), "from_file": (1, 3, 3),
                "shared_segment": (2, 10, 5), "failing": (0, 0, 0)}
    for function, (count, pages, pages_left) in expected.items():
        found = sums(mapped, function)
        assert (found["allocs"], found["bytes"], found["leaked_bytes"]) == \
            (count, pages * PAGE, pages_left * PAGE), function
    assert mapped["totals"]["allocs"] == 8
    assert report("run.er")["totals"]["allocs"] == 100


def test_heap_segment_is_a_carrier(arena_sizes):
    carriers = report("run.er", "--kind", "carrier")
    assert (carriers["totals"]["peak_bytes"], carriers["totals"]["leaked_bytes"]) == arena_sizes
    by_hand = sums(carriers, "move_break")
    assert (by_hand["allocs"], by_hand["bytes"], by_hand["leaked_bytes"]) == (2, 16 * PAGE, 0)


def test_a_library_that_patches_munmap_sees_every_call_and_so_do_we():
    program = compile_program("patched_munmap.c")
    assert collect("-o", "run.er", program).stdout == run([program]).stdout == "3 calls\n"
    mapped = sums(report("run.er", "--kind", "mmap"), "map_twice")
    assert (mapped["bytes"], mapped["leaked_bytes"]) == (6 * PAGE, 0)
    notes = sums(report("run.er"), "watch")
    assert (notes["allocs"], notes["leaked_bytes"]) == (2, 24)


def test_calls_that_name_no_symbol_version():
    wrapper = compile_text("""
        #include <stdlib.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        void *volatile kept;
        void *mmap(void *at, size_t size, int protection, int flags, int file, long offset)
        {
            kept = malloc(77);
            return (void *)syscall(SYS_mmap, at, size, protection, flags, file, offset);
        }""", "-shared", "-fPIC", output="libwrapper.so")
    experiment = record(compile_text("""
        #include <sys/mman.h>
        int main(void) { return !mmap(0, 8192, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
        """, wrapper))
    assert sums(report(experiment, "--kind", "mmap"), "main")["bytes"] == 2 * PAGE
    assert sums(report(experiment), "main")["bytes"] == 77
