"""The fuzz targets, without libFuzzer: on their seeds, and on each input that once broke one."""
from pathlib import Path

import pytest

from fuzz import seeds
from harness import TESTSUITE, UNIT, run

FINDINGS = TESTSUITE / "fuzz" / "findings"


@pytest.mark.parametrize("target", [path.stem for path in TESTSUITE.glob("fuzz/targets/*.c")])
def test_seeds_are_whole_inputs(target):
    result = run([UNIT / f"fuzz_{target}", *seeds.write(target, ".")])
    assert "refused: " not in result.stdout


@pytest.mark.parametrize("finding", sorted(str(path.relative_to(FINDINGS))
                                           for path in FINDINGS.glob("*/*")))
def test_finding_stays_mended(finding):
    run([UNIT / f"fuzz_{Path(finding).parent}", FINDINGS / finding], timeout=30)
