"""The manual holds together: its links lead somewhere, it knows every option and view, and its
examples print what it shows."""
import os
import re
from pathlib import Path

import pytest

from harness import BIN, ROOT, analyzer, collect, compile_program, require_library, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "doc").glob("*.md"))]


def links(page):
    outside_code = re.sub(r"`[^`\n]*`", "", page.read_text())
    return re.findall(r"\]\(([^)#]*)#?([^)]*)\)", outside_code)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


@pytest.mark.parametrize("page", list(filter(links, PAGES)), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in links(page):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_readme_lists_every_page():
    assert {ROOT / name for name, _ in links(PAGES[0])} >= set(PAGES[1:])


@pytest.mark.parametrize("command", [collect, analyzer])
def test_manual_names_all_that_help_does(command):
    names = re.findall(r"^  ([\w-]+)", command("--help").stdout, re.M)
    manual = "".join(page.read_text() for page in PAGES)
    assert len(names) > 20
    assert [name for name in names if not re.search(rf"[` ]{name}[` ]", manual)] == []


def test_sources_name_pages_that_exist():
    sources = [path for folder in ("analyzer", "experiments", "libcollector", "packaging")
               for path in (ROOT / folder).rglob("*") if path.suffix in (".c", ".h", ".in")]
    named = {name for path in sources for name in re.findall(r"doc/\w+\.md", path.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def without_figures(line):
    """Figures vary with the machine and its libraries, and a quick run has no rate of growth."""
    line = re.sub(r"(?<![\w:])\d[\d,]*(\.\d+)?( ([KMG]iB|B|[mun]?s)\b)?", "N", line)
    return " ".join(line.replace(" by N/s", "").split())


def shown_as_pattern(shown):
    """A line of three dots stands for any lines, and three dots in a line for any text."""
    return "".join(r"(?:.*\n)*?" if line == "..." else
                   ".*".join(map(re.escape, without_figures(line).split("..."))) + r"\n"
                   for line in shown.splitlines())


@pytest.mark.parametrize("name", ["README.md", "doc/leaks.md", "doc/ci.md"])
def test_examples_print_what_is_shown(name):
    require_library("libxml2.so")
    for folder in ("examples", "testsuite"):
        Path(folder).symlink_to(ROOT / folder)
    Path("build/demo").mkdir(parents=True)
    compile_program(ROOT / "examples/demo/word_count.c", "-O1", output="build/demo/word_count")
    blocks = re.findall(r"^```console\n(.*?)^```", (ROOT / name).read_text(), re.M | re.S)
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)
    assert examples
    for command, shown in examples:
        printed = run(["sh", "-c", f"exec 2>&1; {command}"], status=int("FAIL" in shown),
                      env={"PATH": f"{BIN}:{os.environ['PATH']}"}).stdout
        plain = "".join(without_figures(line) + "\n" for line in printed.splitlines())
        assert re.fullmatch(shown_as_pattern(shown), plain), f"{command}\n{printed}"
