"""Live statistics have no peak by place, and no report may show one as 0."""
import json

import pytest

from harness import LIVE, analyzer, compile_text, record

PROGRAM = """#include <stdlib.h>
void *volatile kept;
__attribute__((noinline)) void leak(int count) { while (count--) kept = malloc(1000); }
int main(int argc, char **argv) { leak(atoi(argv[1])); }"""


@pytest.mark.parametrize("old_is_live", [False, True])
def test_diff_gives_null_for_a_peak_that_is_not_known(old_is_live):
    program = compile_text(PROGRAM)
    old = record(program, "10", options=LIVE if old_is_live else (), name="old.er")
    new = record(program, "30", options=LIVE, name="new.er")
    diff = json.loads(analyzer("diff", "--format", "json", old, new).stdout)
    assert diff["totals"]["peak_bytes"] == 20000
    for rows in diff["places"], diff["stacks"]:
        row, = rows
        assert (row["leaked_bytes"], row["peak_bytes"]) == (20000, None)
        assert row["before"]["peak_bytes"] == (None if old_is_live else 10000)
        assert row["after"]["peak_bytes"] is None


def test_text_gives_no_peak_for_a_place():
    experiment = record(compile_text(PROGRAM), "10", options=LIVE)
    assert "at peak not known; leaked 9.77 KiB" in analyzer("leaks", experiment).stdout
    for view in "places", "functions", "lines", "calltree":
        row, = (line for line in analyzer(view, experiment).stdout.splitlines()
                if "leak" in line.split())
        assert "9.77 KiB" in row and " 0 B" not in row, view
