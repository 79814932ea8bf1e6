"""The HTML page as its reader sees it, and a check of its figures against its own command line."""
import json
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

from browser import Browser
from harness import analyzer

READY = """(status => Boolean(status) && status.innerText != 'Loading…')(
    document.querySelector('#status'))"""
# For each row: its name and location, and the exact figure in the column that is sorted by.
SORTED_FIGURES = """(table => {
    const column = [...table.rows[0].cells].findIndex(cell => cell.ariaSort);
    return [...table.tBodies[0].rows].filter(row => row.className != 'detail').map(row => [
        row.querySelector('.frame').title.split('\\n'), row.cells[column].title]);
})(document.querySelector('#tab table'))"""


def number(text):
    return int(text.replace(",", ""))


class Page(Browser):
    def open(self, page):
        super().open(page)
        if page != "about:blank":
            self.wait_for(READY)

    def show(self, *arguments):
        """Exports the experiments and opens the file, which it returns."""
        path = Path("report.html")
        analyzer("export", "html", *arguments, "-o", path)
        self.open("about:blank")
        self.open(path)
        return path

    def choose(self, total):
        self.click(".totals button", total)

    def tab(self, title):
        self.click("#tabs button", title)

    def select(self, choice, text):
        """Picks the first option that has the text, with the keyboard."""
        options = self.evaluate(f"{self.all(f'{choice} option')}.map(e => e.text)")
        wanted = next(i for i, option in enumerate(options) if text in option)
        while (now := self.evaluate(f"{self.all(choice)}[0].selectedIndex")) != wanted:
            self.evaluate(f"{self.all(choice)}[0].focus()")
            self.press("ArrowDown" if now < wanted else "ArrowUp")
            self.wait_for(READY)

    def total(self):
        """Returns the title of the total that is chosen, and its exact figure."""
        [button] = self.evaluate(f"{self.all('.totals [aria-pressed=true]')}"
                                 ".map(e => [e.children[0].innerText, e.children[1].title])")
        return button[0], number(button[1])

    def column(self, title, table="#places"):
        """Returns its cells by the first word of their rows, in the order of the rows."""
        return {next(iter(row.values())).split()[0]: row[title] for row in self.table(table)}

    def boxes(self):
        """Returns the flame graph's rows, each as the texts of its boxes from left to right."""
        boxes = self.evaluate(f"{self.all('.box')}.map(e => [e.offsetTop, e.textContent])")
        return [[" ".join(text.split()) for top, text in boxes if top == row]
                for row in sorted({top for top, _ in boxes})]

    def stack_tree(self):
        return [" ".join(line.split()) for line in
                self.evaluate(f"{self.all('.tree li')}.map(e => e.innerText)")]

    def command(self):
        return shlex.split(self.text("#command code"))

    def run_command(self):
        """Runs the command line that the page shows, and returns its JSON."""
        name, *arguments = self.command()
        assert name == "analyzer"
        return json.loads(analyzer(*arguments, "--format", "json", "--limit", "0").stdout)

    def rows(self):
        """Returns the function, file, line and figure of each row, by the sorted column."""
        rows = []
        for (function, *where), figure in self.evaluate(SORTED_FIGURES):
            found = re.match(r"(.*?):(\d+)( in |$)", "".join(where[:1]))
            rows.append((function, found and found[1], found and int(found[2]), number(figure)))
        return rows

    def figures(self):
        """Returns those figures by function and line. Zeros are left out."""
        figures = Counter()
        for function, _, line, figure in self.rows():
            figures[function, line] += figure
        return {key: figure for key, figure in figures.items() if figure}

    def assert_agrees(self):
        """The total and the rows are what the command line gives. Returns figures()."""
        command, printed = self.command(), self.run_command()
        metric = command[command.index("--sort") + 1]
        totals = printed["shutdown"] if metric == "shutdown_bytes" else printed["totals"]
        assert self.total()[1] == totals[metric], command
        is_by_function = command[1] == "functions"
        expected = Counter((row["function"], *((None, None) if is_by_function else
                                               (row.get("line") and row["file"], row.get("line"))),
                            row[metric])
                           for row in printed["functions" if is_by_function else "places"]
                           if row[metric])
        if not self.text("#tab table"):
            assert not expected, command
            return {}
        shown = Counter(row for row in self.rows() if row[-1])
        assert shown - expected == {}, command
        if not is_by_function and not self.text("#tab .more-rows"):
            assert shown == expected, command
        return self.figures()


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Page(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def page(chromium):
    chromium.resize(1280, 1000)
    chromium.set_scheme("light")
    yield chromium
    errors = chromium.errors
    chromium.open("about:blank")
    assert errors == []
