"""What keeps the builds, the linters and the tests quick."""
import importlib.util
import os
import re

from harness import BUILD, ROOT, run, unavailable


def test_nothing_includes_the_intrinsics_of_every_instruction_set():
    """Those headers take ten times as long to compile as a typical file of ours."""
    sources = [path for top in ("experiments", "libcollector", "analyzer")
               for path in (ROOT / top).rglob("*.[ch]")]
    assert sources
    assert [path for path in sources if re.search(r"<(x86|imm)intrin\.h>", path.read_text())] \
        == [], "use a builtin such as __builtin_ia32_rdtsc(), or one set's header"


def test_make_runs_the_tests_on_every_processor():
    if not importlib.util.find_spec("xdist"):
        unavailable("pytest-xdist is not installed")
    plan = run(["env", "-u", "MAKEFLAGS", "make", "-C", BUILD.parent, "--dry-run",
                "--assume-old=test-programs", "check"]).stdout
    assert f"-n{len(os.sched_getaffinity(0)) + 1}" in plan.split()
