"""The manual holds together: its links lead somewhere, and it knows every option and view."""
import re

import pytest

from harness import ROOT, analyzer, collect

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
