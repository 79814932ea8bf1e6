"""Experiments as each format version recorded them: every release must open them."""
import json
import re
import tarfile
from pathlib import Path

import pytest

from fixtures.figures import figures
from harness import TESTSUITE, analyzer, report
from lost_programs import classes

FIXTURES = TESTSUITE / "fixtures"
KINDS = ("plain", "packed", "sampled", "tree", "imported", "live", "java", "script", "scanned")
ALL = [f"{folder.name}/{kind}" for folder in sorted(FIXTURES.glob("v*")) for kind in KINDS]


def extract(fixture):
    with tarfile.open(FIXTURES / f"{fixture}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.14's default
        archive.extractall()
    return Path(f"{Path(fixture).name}.er")


def expected(fixture):
    return json.loads((FIXTURES / f"{fixture}.json").read_text())


def test_the_present_version_has_fixtures():
    layout = (TESTSUITE.parent / "experiments/format/layout.h").read_text()
    assert f"v{re.search(r'EXP_FORMAT_VERSION ([0-9]+)', layout)[1]}/plain" in ALL


@pytest.mark.parametrize("fixture", ALL)
@pytest.mark.parametrize("libraries", ["as found", "missing"])
def test_fixture_gives_its_figures(fixture, libraries):
    experiment = extract(fixture)
    if libraries == "missing":
        for path in experiment.glob("**/map.xml"):
            path.write_bytes(re.sub(rb'name="/(usr|lib)/', b'name="/nil/', path.read_bytes()))
    assert figures(experiment) == expected(fixture)
    assert not any(experiment.name in warning for warning in report(experiment)["warnings"])
    assert analyzer(experiment).stdout


@pytest.mark.parametrize("fixture", ALL)
def test_fixture_can_be_packed_and_unpacked(fixture):
    experiment = extract(fixture)
    for verb in ("pack", "unpack"):
        analyzer(verb, experiment)
        assert figures(experiment) == expected(fixture)


@pytest.mark.parametrize("fixture", ALL)
def test_expected_figures_are_those_planted(fixture):
    kind, known = Path(fixture).name, expected(fixture)
    if kind == "imported":
        original = json.loads((FIXTURES / "mtrace" / "otp24-tiny.json").read_text())["blocks"]
        assert [known["totals"][name] for name in ("bytes", "peak_bytes", "leaked_bytes")] == \
            [original[name] for name in ("bytes_allocated", "peak_bytes", "final_bytes")]
        return

    def summed(function):
        rows = [row for stack, row in known["stacks"].items() if re.search(function, stack)]
        return [sum(column) for column in zip(*rows)]

    leaks = 15 if kind in ("tree", "scanned") else 5
    assert summed(r"\bleak\b")[:4] == [leaks, leaks * 100_000, leaks, leaks * 100_000]
    if kind in ("plain", "packed", "live"):
        assert summed(r"\bchurn\b")[:4] == [600, 300 * (64 + 640), 0, 0]


@pytest.mark.parametrize("fixture", ALL)
def test_classes_are_those_planted(fixture):
    """A global holds the last of five blocks. The child that calls exec has no snapshot."""
    heap = report(extract(fixture))
    if Path(fixture).name != "scanned":
        assert "lost_bytes" not in heap["totals"]
        return
    assert classes(heap, "leak") == (800_000, 8, 0, 0, 200_000)
