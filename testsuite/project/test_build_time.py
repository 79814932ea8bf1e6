"""What keeps the builds and the linters quick."""
import re

from harness import ROOT


def test_nothing_includes_the_intrinsics_of_every_instruction_set():
    """Those headers take ten times as long to compile as a typical file of ours."""
    sources = [path for top in ("experiments", "libcollector", "analyzer")
               for path in (ROOT / top).rglob("*.[ch]")]
    assert sources
    assert [path for path in sources if re.search(r"<(x86|imm)intrin\.h>", path.read_text())] \
        == [], "use a builtin such as __builtin_ia32_rdtsc(), or one set's header"
