"""Sizes, counts and times mean the same to both commands."""
import struct

import pytest

from harness import analyzer, collect, compile_text, record, report
from on_disk import parameters

SIZE_LIMIT_OFFSET = 40  # in `tree`
BLOCKS = """
#include <stdlib.h>
void *volatile sink;
int main(void) {
    for (int i = 0; i < 1499; i++) free(sink = malloc(1));
    sink = malloc(SIZE);
}
"""


@pytest.mark.parametrize("text, size", [
    ("4096", 4096), ("4096B", 4096), ("64k", 65536), ("1.5M", 1572864), ("100MB", 104857600),
    ("2 MiB", 2097152), (".5G", 536870912)])
def test_sizes(text, size):
    assert f"sample:{size};" in parameters(record("true", options=["--sample", text]))[0]
    experiment = record(compile_text(BLOCKS, f"-DSIZE={size}"), options=["-H", text])
    assert report(experiment, "--size", text)["totals"]["bytes"] == size


@pytest.mark.parametrize("text, size", [("3", 3 << 20), ("1.5G", 3 << 29), ("100MB", 100 << 20)])
def test_bare_size_limit_is_in_mebibytes(text, size):
    tree = (record("true", options=["-L", text]) / "tree").read_bytes()
    assert struct.unpack_from("<Q", tree, SIZE_LIMIT_OFFSET) == (size,)


@pytest.mark.parametrize("text", ["120", "120s", "2min", "2m", "2 MIN", "120000ms"])
def test_times(text):
    experiment = record("true", options=["-t", text])
    assert f"t:0-{120 * 10**9};" in parameters(experiment)[0]
    assert report(experiment, "--at", text)["warnings"] == \
        report(experiment, "--at", "120")["warnings"] != []


def test_counts_are_decimal():
    experiment = record(compile_text(BLOCKS, "-DSIZE=1"), options=["--depth", "1.5k"])
    assert "depth:1500;" in parameters(experiment)[0]
    for limit, status in (("1.5K", 0), ("1.499K", 1), ("1M", 0)):
        analyzer("check", "--max-allocs", limit, experiment, status=status)


@pytest.mark.parametrize("text", ["1.5", "1e3", "0x10", "1,500", "1KiB", "-1", "99999999T", ""])
def test_what_is_no_count(text):
    collect("--depth", text, "true", status=125)
    analyzer("check", "--max-allocs", text, record("true"), status=2)
