"""Real process trees, and what many short processes or threads cost on disk."""
from pathlib import Path

import pytest

from harness import ROOT, analyzer, compile_program, record, report, require, run, sums


def test_compiler_driver_gives_one_report():
    Path("x.cc").write_text("#include <vector>\nstd::vector<int> numbers(3);\n")
    run([require("g++"), "-c", "x.cc", "-o", "alone.o"])
    experiment = record("g++", "-c", "x.cc")
    assert Path("x.o").read_bytes() == Path("alone.o").read_bytes()
    heap = report(experiment)
    assert heap["warnings"] == []
    assert sums(heap, "c_parse_file")["allocs"] > 1000
    assert sums(heap, "bfd_close")["allocs"] > 0
    processes = analyzer("processes", "--limit", "0", experiment).stdout
    assert {"g++", "cc1plus", "as"} <= {Path(word).name for word in processes.split()}


# Each job keeps a block until all four hold theirs, so the peak of the tree is their sum.
JOB = r"""
#include <fcntl.h>
#include "testsuite/scenarios/scenario.h"
MARK(hold_block, 10000000)
int main(int argc, char **argv)
{
    hold_block(1);
    CHECK(creat(argv[1], 0600) >= 0);
    for (int i = 2; i < argc; i++)
        while (access(argv[i], F_OK))
            usleep(1000);
    return 0;
}
"""
MAKEFILE = """
last: a b c d
\t./job $@
a b c d: job
\t./job $@ a b c d; true
job: job.c
\tgcc -g -I"$(ROOT)" job.c -o job
"""


def test_parallel_make_has_the_peak_of_one_instant():
    Path("job.c").write_text(JOB)
    Path("Makefile").write_text(MAKEFILE)
    experiment = record(require("make"), "-j4", f"ROOT={ROOT}")
    heap = report(experiment)
    assert heap["warnings"] == []
    assert sums(heap, "hold_block") == {"allocs": 5, "bytes": 50_000_000, "leaked_blocks": 5,
                                        "leaked_bytes": 50_000_000, "peak_bytes": 40_000_000}
    assert 40_000_000 < heap["totals"]["peak_bytes"] < 42_000_000
    assert sums(heap, "c_parse_file")["allocs"] > 1000
    assert analyzer("processes", "--limit", "0", experiment).stdout.count("./job ") >= 5


# A process has a folder and five files, each of which takes at least one 4 KiB block.
@pytest.mark.parametrize("kind, kibibytes_each", [("fork", 48), ("exec", 96), ("thread", 8)])
def test_short_lives_cost_kilobytes(kind, kibibytes_each):
    count = 2000
    experiment = record(compile_program("short_lives.c"), kind, count)
    found = sums(report(experiment), "short_life")
    assert (found["allocs"], found["leaked_blocks"]) == (10 * count, count)
    files = [path.stat() for path in experiment.rglob("*")]
    assert sum(status.st_blocks for status in files) * 512 < count * kibibytes_each * 1024
    # Holes are free here, but not once the experiment is copied or put in an archive.
    assert sum(status.st_size for status in files) < count * 4 * kibibytes_each * 1024
