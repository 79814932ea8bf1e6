"""When collect runs out of memory, the program's run, status and figures are not harmed."""
from pathlib import Path

import pytest

from harness import BUILD, compile_program, compile_text, report, run, sums

PROGRAM = """#include <stdio.h>
#include <stdlib.h>
void *volatile sink;
__attribute__((noinline)) void churn(void)
{ for (int i = 0; i < 30000; i++) free(sink = malloc(8)); }
int main(void) { churn(); puts("done"); return 7; }"""


@pytest.mark.parametrize("lasting", [None, 1])
def test_at_any_allocation(lasting):
    program = compile_text(PROGRAM)
    shim = compile_program("failing_malloc.c", "-shared", "-fPIC")
    statuses, call, refused = set(), 1, Path("refused")
    while True:
        # Not the sanitized build, whose allocator cannot be replaced.
        result = run([BUILD / "bin" / "collect", "-o", f"{call}.er", "-z", "on", program],
                     env={"LD_PRELOAD": shim, "FAIL_AT": call, "FAIL_ALL": lasting}, status=None)
        if not refused.exists():
            break
        refused.unlink()
        statuses.add(result.returncode)
        assert (result.returncode, result.stdout) in {(125, ""), (7, "done\n")}, (call, result)
        if result.returncode == 7:
            churned = sums(report(f"{call}.er"), "churn")
            assert (churned["allocs"], churned["leaked_blocks"]) == (30000, 0), call
        call += 1 if call < 64 else call // 8
    assert statuses == {125, 7}
