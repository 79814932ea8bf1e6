"""The HTML report in headless Chromium: exported, and served while a program leaks."""
import re
from pathlib import Path

import pytest

import loads
from browser import Browser
from export_readers import AWKWARD_NAMES, MS, awkward_names, three_phases
from harness import LIB, PROGRAMS, PYTHON, analyzer, compile_text, record, report, require
from lost_programs import record_known
from serving import Service, serve
from synthetic import Process

FLAME_ROW = 19


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.errors == []
    chromium.open("about:blank")


def show(browser, *arguments):
    page = Path("report.html")
    analyzer("export", "html", *arguments, "-o", page)
    browser.open(page)
    return page


def column(browser, title):
    """Returns its cells by the function of their place, in the order of the rows."""
    return {row["Place"].split()[0]: row[title] for row in browser.table()}


def flame_tip(browser, x, depth):
    browser.point_at("#flame", x=x, y=(depth + 0.5) * FLAME_ROW)
    return browser.text("#tip:not([hidden])")


def test_the_summary_needs_no_network(browser):
    page = show(browser, three_phases())
    assert browser.requests == [page.absolute().as_uri()]
    assert browser.text("h1") == "./app"
    assert browser.text("#metrics strong").split("\n") == ["6.84 KiB", "1000 B", "7.81 KiB", "14"]
    assert "4 blocks at 200 ms" in browser.text("#metrics")
    assert browser.text("#pruned") == "Nothing was pruned."
    assert column(browser, "Verdict")["remember"] == "unclear"


def test_what_is_lost_can_be_chosen(browser):
    show(browser, record_known())
    assert "Lost\n3.78 KiB\n34 blocks out of reach" in browser.text("#metrics")
    assert column(browser, "Lost")["chain"] == "3.05 KiB"


def test_growth_too_brief_for_a_rate_shows_none(browser):
    process = Process()
    for i in range(1, 100):
        process.malloc(i * 2000, 16 * i, 1000, "leak", "main")
    show(browser, process.write())
    assert column(browser, "Verdict") == {"leak": "growing"}


def test_warnings_come_first(browser):
    show(browser, Process().write(lost=5))
    assert browser.text("#warnings") == "Warning: run.er: 5 events were lost"


def test_each_metric_has_its_flame_graph(browser):
    show(browser, three_phases())
    for title, tip in (("Leaked", "remember\n1000 B (100.0%)"),
                       ("Allocations", "remember\n10 (71.4%)"),
                       ("Allocated", "sort\n3.91 KiB (50.0%)"),
                       ("At the peak", "sort\n3.91 KiB (57.1%)")):
        browser.click("#metrics button", title)
        assert flame_tip(browser, 0.1, 3).startswith(tip)


def test_the_flame_graph_zooms_and_searches(browser):
    show(browser, three_phases())
    assert flame_tip(browser, 0.9, 2).startswith("load\n")
    browser.click("#flame", x=0.1, y=2.5 * FLAME_ROW)
    assert flame_tip(browser, 0.9, 2).startswith("work\n")
    browser.click("#unzoom")
    assert flame_tip(browser, 0.9, 2).startswith("load\n")
    browser.type("#search", "LOA")
    assert browser.text("#matches") == "Matching boxes hold 2.93 KiB (42.9%)"
    assert list(column(browser, "Allocations")) == ["load"]


def test_tables_sort_by_any_column(browser):
    show(browser, three_phases())
    for title, order in (("Allocations", ["remember", "load", "sort"]),
                         ("Allocations", ["sort", "load", "remember"]),
                         ("Place", ["load", "remember", "sort"])):
        browser.click("th button", title)
        assert list(column(browser, "Allocations")) == order
    browser.click("#tabs button", "Functions")
    assert {row["Function"]: row["Allocations"] for row in browser.table()} == {
        "main": "14", "work": "11", "remember": "10", "load": "3", "sort": "1"}


def test_a_moment_shows_the_heap_then(browser):
    show(browser, three_phases())
    for x, function, size in ((0.14, "load", "2.93 KiB"), (0.95, "remember", "1000 B")):
        browser.click("#timeline", x=x)
        title = re.match(r"Live at [\d.]+ ms", browser.text("#flame-title"))[0]
        assert [item for item in column(browser, title).items() if item[1] != "0 B"] == [
            (function, size)]
        assert flame_tip(browser, 0.5, 1).startswith(f"main\n{size} (100.0%)")


def test_awkward_names_stay_text(browser):
    show(browser, awkward_names())
    assert {row["Place"] for row in browser.table()} == {
        f"{name} from main" for name in AWKWARD_NAMES.values()}
    browser.click("tr.opens", "onerror")
    assert "<img src=x" in browser.text(".detail")
    assert browser.evaluate("document.images.length") == 0


def test_nameless_callers_are_one_box(browser):
    program = compile_text("""#include <stdlib.h>
        void *volatile kept;
        static void down(int depth) { if (depth) down(depth - 1); else kept = malloc(512); }
        int main(void) { down(5); return 0; }""", "-O0", "-s", "-rdynamic")
    show(browser, record(program))
    names = [flame_tip(browser, 0.5, depth).split("\n")[0] for depth in range(4)]
    assert re.fullmatch(r"\[all\] main \[program\] program\+0x\w+", " ".join(names))


def test_a_script_is_shown_without_its_interpreter(browser):
    require(LIB / "python.so")
    show(browser, record(require(PYTHON), PROGRAMS / "scripts" / "server.py",
                         options=["--script-frames", "on"]))
    assert [flame_tip(browser, 0.1, depth).split("\n")[0] for depth in range(4)] == [
        "[all]", "<module>", "serve", "Handler.handle"]


def test_several_experiments_add_up(browser):
    show(browser, three_phases(), three_phases("other.er"))
    assert "13.7 KiB\nat most" in browser.text("#metrics")


def test_long_names_are_pruned_to_fit(browser):
    process = Process()
    for i in range(100):
        process.malloc(i * MS, 16 * (i + 1), 1, f"{i}{'<' * 20_000}", "main")
    assert show(browser, process.write()).stat().st_size < 10_000_000
    assert "small places" in browser.text("#pruned")
    assert flame_tip(browser, 0.5, 1).startswith("main\n100 B (100.0%)")


@pytest.mark.unsanitized
def test_a_compiler_fits_and_says_what_was_pruned(browser):
    experiment = record(*loads.cc1plus(1))
    totals = report(experiment, view="summary")["totals"]
    assert show(browser, experiment).stat().st_size < 10_000_000
    assert re.match(r"Pruned .* small calls", browser.text("#pruned"))
    browser.click("#metrics button", "Allocations")
    assert flame_tip(browser, 0.5, 0) == f"[all]\n{totals['allocs']:,} (100.0%)"


@pytest.mark.parametrize("options", [(), ("--live", "-H", "off")], ids=["packets", "statistics"])
def test_the_served_page_follows_a_leak(browser, options):
    with Service(*options) as service, serve(service.experiment) as server:
        service.do("lsb")
        browser.open(server.url)
        browser.wait_for_text("#table", "use_briefly")
        assert browser.text("#status") == "Recording"
        assert next(iter(column(browser, "Live now").items())) == ("leak_requests", "97.7 KiB")
        browser.click("th button", "Frees")
        assert next(iter(column(browser, "Frees").items())) == ("use_briefly", "500")

        browser.click("tr.opens", "leak_three_sizes")
        browser.wait_for_text(".detail", "3 live blocks")
        assert [row["Size"] for row in browser.table(".detail table")] == ["30", "20", "10"]
        service.do("ls")
        browser.wait_for_text(".detail", "6 live blocks")
        browser.wait_for_text("#table", "195 KiB")
        assert next(iter(column(browser, "Frees"))) == "use_briefly"

        service.finish()
        browser.wait_for_text("#status", "Finished")
        assert column(browser, "Leaked")["leak_requests"] == "195 KiB"
        assert all(address.startswith(server.url) for address in browser.requests)
