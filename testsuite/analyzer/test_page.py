"""The exported page in headless Chromium: finding a leak by clicks and keys."""
import random
import re
from pathlib import Path

import pytest

import loads
from export_readers import AWKWARD_NAMES, MS, awkward_names, three_phases
from harness import (LINKED, LIVE, PROGRAMS, analyzer, compile_program, compile_text, record,
                     report)
from lost_programs import SCAN, record_known
from synthetic import Process

SHOP = (PROGRAMS / "shop.c").read_text().splitlines()
PLACE, LEAK = (next(number for number, text in enumerate(SHOP, 1) if mark in text)
               for mark in ("/* the place */", "/* the leak */"))


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    """Of 300 requests, and of 100."""
    folder = tmp_path_factory.mktemp("shop")
    program = compile_program("shop.c", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls", *LINKED,
                              output=folder / "shop")
    return [record(program, count, options=SCAN, name=folder / f"{count}.er")
            for count in (300, 100)]


@pytest.fixture
def shop(page, shops):
    page.show(shops[0])
    return page


def test_the_summary_needs_no_network(page):
    path = page.show(three_phases())
    assert page.requests == [path.absolute().as_uri()]
    assert page.text("h1") == "./app"
    assert page.text("#totals strong").split("\n") == ["6.84 KiB", "1000 B", "7.81 KiB", "14"]
    assert "4 blocks at 200 ms" in page.text("#totals")
    assert page.text("#pruned") == "Nothing was pruned."
    assert page.text("#places .badge") == "unclear"


def test_without_scripts_it_has_the_summary(page):
    path = page.show(awkward_names())
    page.call("Emulation.setScriptExecutionDisabled", value=True)
    try:
        page.call("Page.navigate", url=f"{path.absolute().as_uri()}?again")
        page.wait_for_text("pre", analyzer("run.er").stdout.strip())
    finally:
        page.call("Emulation.setScriptExecutionDisabled", value=False)


def test_warnings_come_first(page):
    page.show(Process().write(lost=5))
    assert page.text("#warnings") == "Warning: run.er: 5 events were lost"
    assert page.text("#tab") == "Nothing was allocated."


def test_the_first_screen_names_the_leaking_caller(shop):
    growing, _, lost = shop.text("#answer li").split("\n")
    for line in (growing, lost):
        assert f"make_buffer shop.c:{PLACE} ‹ log_request shop.c:{LEAK} ‹ serve" in line
    assert growing.startswith("growing") and lost.startswith("lost 2.8")
    shop.click("#answer button")
    assert shop.total()[0] == "Leaked" and shop.text("tr.open .name").startswith("make_buffer")


def test_every_total_is_that_of_the_command_line(shop):
    totals = shop.text("#totals span").split("\n")
    assert totals == ["At the peak", "Leaked", "Lost", "Allocated", "Allocations"]
    for tab in ("Places", "Functions"):
        shop.tab(tab)
        for total in totals:
            shop.choose(total)
            assert shop.assert_agrees()


def test_a_place_opens_to_all_its_stacks_by_the_chosen_total(shop):
    shop.click("tr.opens", "make_buffer")
    assert "8.00 MiB 100.0% warm_up" in shop.stack_tree()[1]
    shop.choose("Leaked")
    assert f"from log_request shop.c:{LEAK}" in shop.text("tr.open")
    assert [re.sub(r" shop.c:\d+", "", row) for row in shop.stack_tree()] == [
        "2.86 MiB 100.0% make_buffer", "2.86 MiB 100.0% log_request", "serve", "main",
        "1.21 KiB <0.1% main", "0 B 0.0% warm_up"]
    shop.click(".twisty[aria-expanded=false]")
    assert shop.stack_tree()[-1].startswith("main")


def test_a_place_has_its_source_sizes_and_lives(shop):
    shop.click("tr.opens", "make_buffer")
    assert shop.text(".current code") == SHOP[PLACE - 1]
    shop.click(".tree-stop", "log_request")
    assert shop.text(".current code") == SHOP[LEAK - 1]
    assert shop.text(".sizes tr").split("\n") == ["1 – 2 KiB\t1", "8 – 16 KiB\t300",
                                                  "8 – 16 MiB\t1"]
    assert shop.text(".lives td") == "1"
    assert "8 MiB" in shop.text(".history .grid")


def test_source_can_be_left_out_or_found_elsewhere(page):
    program = compile_text("#include <stdlib.h>\nvoid *volatile kept;\n"
                           "int main(void) { kept = malloc(9); /* <b>secret</b> */ }")
    experiment = record(program)
    Path("moved").mkdir()
    Path("program.c").rename("moved/program.c")
    for options, expected in (((), "--source-dir says where to look"),
                              (("--source-dir", "moved"), "/* <b>secret</b> */"),
                              (("--source-dir", "moved", "--source", "off"), "was left out")):
        page.show(*options, experiment)
        page.click("tr.opens", "main")
        assert expected in page.text(".source") and page.text("#warnings li") == ""
        assert ("holds source lines" in page.text("footer")) == ("secret" in expected)
    assert "on or off" in analyzer("export", "html", "--source", "no", experiment, "-o", "x",
                                   status=2).stderr


def test_tables_sort_by_any_column(page):
    page.show(three_phases())
    for title, order in (("Allocations", ["remember", "load", "sort"]),
                         ("Allocations", ["sort", "load", "remember"]),
                         ("Place", ["load", "remember", "sort"]),
                         ("Mean life", ["load", "sort", "remember"])):
        page.click("th button", title)
        assert list(page.column("Allocations")) == order
    page.tab("Functions")
    assert page.column("Allocations", "#functions") == {
        "main": "14", "work": "11", "remember": "10", "load": "3", "sort": "1"}


def test_a_search_finds_callers_and_files(shop):
    shop.choose("Leaked")
    shop.press("/", *"LOG_req")
    assert "1 stack through “LOG_req”. Leaked: 2.86 MiB (75.5%)." == shop.text("#matches")
    assert shop.figures() == {("make_buffer", PLACE): 3_000_000}
    shop.type("#search", "shop.c")
    assert "(100.0%)" in shop.text("#matches") and len(shop.assert_agrees()) >= 3
    shop.type("#search", "warm_up")
    assert "Leaked: 0 B (0.0%). At the peak: 8.00 MiB" in shop.text("#matches")
    shop.type("#search", "rogram")  # only a part of a folder's name
    assert shop.text("#matches").startswith("No function, file or binary in any stack matches")
    shop.press("Escape")
    assert shop.text("#matches") == ""


def test_a_function_leads_to_its_own_places(page):
    process = Process()
    for i, caller in enumerate(("load", "reload"), 1):
        process.malloc(i * MS, 16 * i, 100 * i, "read", caller, "main")
    page.show(process.write())
    page.tab("Functions")
    page.click("#functions tr:last-child button", "load")
    assert page.figures() == {("read", None): 100}
    page.type("#search", "loa")
    assert page.figures() == {("read", None): 300}


def test_callers_pass_over_the_cxx_library(page):
    page.show(record(compile_text("""#include <cstdlib>
        #include <functional>
        #include <map>
        #include <string>
        void *volatile kept;
        template <class> struct Index { static void add() { kept = malloc(900000); } };
        using Long = std::map<std::string, std::map<std::string, std::string>>;
        int main() { std::function<void()>(Index<Long>::add)(); }""", "-O0", name="t.cpp")))
    row = page.table("#places")[0]["Place"]
    assert row.endswith("from main t.cpp:8")
    page.type("#search", row.split(" t.cpp")[0].strip())
    assert list(page.figures().values()) == [900_000]


def test_the_flame_graph_zooms_and_leads_back_out(page):
    page.show(three_phases())
    page.tab("Flame graph")
    whole = [["all 6.84 KiB"], ["main 6.84 KiB"], ["work 3.91 KiB", "load 2.93 KiB"],
             ["sort 3.91 KiB"]]
    assert page.boxes() == whole
    page.click(".box", "work")
    assert page.boxes() == [["work 3.91 KiB"], ["sort 3.91 KiB"]]
    page.choose("Allocations")
    assert page.boxes() == [["work 11"], ["remember 10", "sort 1"]]
    page.click("#trail button", "all")
    page.click(".toggle", "Inverted")
    assert page.boxes()[1:3] == [["remember 10", "load 3", "sort 1"],
                                 ["work 10", "main 3", "work 1"]]
    assert page.command()[1:3] == ["calltree", "--bottom-up"]
    page.type("#search", "wor")
    assert page.text(".box.match").split() == ["work", "10", "work", "1"]


def test_a_zoom_from_far_down_is_in_view(page):
    process = Process()
    process.malloc(MS, 16, 100, *(f"level{depth}" for depth in range(100, 0, -1)), "main")
    page.show(process.write())
    page.tab("Flame graph")
    page.click(".more-rows")
    page.click(".more-rows")
    page.click(".box", "level97")
    assert 0 < page.evaluate("document.querySelector('.box').getBoundingClientRect().top") < 1000
    assert [row[0].split()[0] for row in page.boxes()] == [f"level{n}" for n in range(97, 101)]


def test_functions_of_one_name_are_boxes_of_their_own(page):
    text = """#include <stdlib.h>
        static void *volatile kept;
        __attribute__((noinline)) static void load(void) { kept = malloc(%d); }
        void (*volatile %s)(void) = load;\n"""
    Path("b.c").write_text(text % (1000, "second"))
    program = compile_text(text % (3000, "first") + "extern void (*volatile second)(void);\n"
                           "int main(void) { for (int i = 0; i < 2; i++) (i ? first : second)(); }",
                           "-O0", "b.c", name="a.c")
    page.show(record(program))
    page.tab("Flame graph")
    assert page.boxes()[2] == ["load a.c:3 2.93 KiB", "load b.c:3 1000 B"]


def test_long_names_zoom_to_themselves(page):
    long = "L" * 450
    program = compile_text(f"""#include <cstdlib>
        struct {long} {{}};
        void *volatile kept;
        template <class, int size> void fill() {{ kept = malloc(size); }}
        void (*fillers[])() = {{fill<{long}, 300000>, fill<{long}, 200000>}};
        int main() {{ for (auto filler : fillers) filler(); }}""", "-O0", name="program.cpp")
    page.show(record(program))
    page.tab("Flame graph")
    for size, shown in ((300000, "293 KiB"), (200000, "195 KiB")):
        page.click(".box", shown)
        page.call("Page.reload")
        page.wait_for_text("#reading", f"L, {size}>()")
        assert len(page.boxes()) == 1 and shown in page.boxes()[0][0]
        page.click("#trail button", "all")


def test_nameless_callers_are_one_box(page):
    program = compile_text("""#include <stdlib.h>
        void *volatile kept;
        static void down(int depth) { if (depth) down(depth - 1); else kept = malloc(512); }
        int main(void) { down(5); return 0; }""", "-O0", "-s", "-rdynamic")
    page.show(record(program))
    page.tab("Flame graph")
    assert re.fullmatch(r"all main \[program\] program\+0x\w+",
                        " ".join(row[0].split()[0] for row in page.boxes()))


def test_the_address_keeps_the_view(shop):
    def seen():
        return shop.text("#details")

    views = [seen()]
    for step in (lambda: shop.choose("Leaked"), lambda: shop.click("tr.opens", "open_session"),
                 lambda: shop.drag("#plot", 0.5, 0.6, 0.8), lambda: shop.tab("Flame graph"),
                 lambda: shop.click(".box", "serve"), lambda: shop.type("#search", "cache & co")):
        step()
        shop.point_at("h1")
        views.append(seen())
    assert len(set(views)) == len(views)
    link = shop.evaluate("location.href")
    for view in views[-2::-1]:
        shop.evaluate("new Promise(done => (onhashchange = done, history.back())).then(() => 0)")
        assert seen() == view
    shop.open("about:blank")
    shop.open(link)
    assert seen() == views[-1]


def test_a_damaged_address_shows_the_usual_view(shop):
    usual = shop.text("#details")
    address = shop.evaluate("location.href")
    shop.open("about:blank")
    shop.open(f"{address}#?tab=x&metric=y&at=z&from=9&to=1&window=5-2&place=p&sort=q&scope=r")
    assert shop.text("#details") == usual
    assert shop.text("#status") == "Cannot show r: this file does not hold it"
    shop.click(".choices button", "Dismiss")
    shop.wait_for("!document.querySelector('#status').innerText")


def tab_to(page, selector, text=""):
    for _ in range(80):
        if page.evaluate(f"document.activeElement.matches('{selector}')"
                         f" && document.activeElement.innerText.includes('{text}')"):
            return
        page.press("Tab")
    pytest.fail(f"Tab does not reach {selector}")


def test_the_keyboard_alone_finds_the_line(shop):
    tab_to(shop, "#totals button", "Leaked")
    shop.press("Enter")
    tab_to(shop, ".row-stop")
    shop.press("ArrowDown", "ArrowUp", "Enter")
    tab_to(shop, ".tree-stop")
    shop.press("ArrowDown", "Enter")
    assert shop.text(".current code") == SHOP[LEAK - 1]
    shop.press("ArrowLeft")
    assert not any("serve" in row for row in shop.stack_tree())
    tab_to(shop, "#tabs button", "Flame")
    shop.press("Enter")
    tab_to(shop, "#flame")
    shop.press("ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown")
    assert "cache_page" in shop.text("#reading")
    shop.press("Enter")
    assert shop.boxes()[0][0].startswith("cache_page")
    shop.press("Escape")
    assert shop.boxes()[0][0].startswith("serve")


def test_lost_and_held(page):
    page.show(record_known())
    assert "Lost\n3.78 KiB\n34 blocks out of reach" in page.text("#totals")
    page.tab("Lost and held")
    holders = page.run_command()["views"]["holders"]["holders"]
    assert [row["Blocks"] for row in page.table("#holders")] == [
        f"{holder['retained_blocks']:,}" for holder in holders]
    assert page.table("#holders")[0]["Holder"].startswith(holders[0]["name"])
    assert page.text("#paths .callers").split("\n") == [
        path["path"] for path in page.run_command()["views"]["holders"]["paths"]]
    page.click("#classes button", "Possibly lost")
    assert sum(page.assert_agrees().values()) == 500


def test_without_a_snapshot_it_says_why(page):
    page.show(record_known(options=("--scan", "off")))
    page.tab("Lost and held")
    assert "--scan" in page.text("#tab .remark") and page.text("#warnings li") == ""


def test_a_note_says_when_plain_numbers_may_hide_losses(page):
    page.show(record(compile_text("""#include <stdlib.h>
        char *volatile word;
        int main(void) { word = (char *)malloc(100) + 40; }""", "-no-pie"), options=SCAN))
    assert "Note: more may be lost" in page.text("#warnings")


def test_wrong_frees(page):
    program = compile_text("""#include <cstdlib>
        void *volatile kept;
        __attribute__((noinline)) void make() { kept = new char[40]; }
        int main() {
            for (int i = 0; i < 3; i++) { make(); free(kept); }
        }""", "-O0", name="program.cpp")
    page.show(record(program, options=("--free-stacks", "on")))
    page.click("#answer button", "3 wrong frees")
    assert [error["count"] for error in page.run_command()["errors"]] == [3]
    assert re.match(r"Mismatched free of a block of 40 B; 3 times.*Allocated by operator new\[\]\s+"
                    r"make\(\) program.cpp:3.*Freed by free\s+main program.cpp:5",
                    page.text(".error"), re.S)


def test_the_ledger(shop):
    shop.tab("Resident memory")
    printed = shop.run_command()
    figures = shop.evaluate(f"{shop.all('#ledger td[title]')}.map(e => e.title)")
    assert figures == [f"{size:,}" for size in sorted(
        (part["bytes"] for part in printed["ledger"] if part["bytes"]), reverse=True)]
    assert "live blocks" in shop.text("#ledger")


def test_one_process_thread_or_kind_at_a_time(shop):
    shop.tab("Processes")
    shop.click("#threads button", "indexer")
    shop.wait_for_text("#command", "--thread")
    assert list(shop.assert_agrees().values()) == [1_000_000]
    shop.tab("Processes")
    shop.select("#scope", "Everything")
    shop.click("#processes tr:nth-child(2) button")
    shop.wait_for_text("#command", "--process")
    assert shop.assert_agrees() == {("make_buffer", PLACE): 1234}


def test_another_kind_of_memory(page):
    program = compile_text("""#include <stdlib.h>
        #include <sys/mman.h>
        void *volatile kept;
        int main(void) {
            kept = malloc(10);
            kept = mmap(0, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        }""")
    page.show(record(program))
    page.select("#kind", "mmap: 1.00 MiB")
    assert page.assert_agrees() == {("main", 6): 1 << 20}
    assert "1 mapping at" in page.text("#totals")


def test_the_options_of_the_export_are_in_its_command_line(page, shops):
    Path("known leaks").write_text("leak:open_session\n")
    page.show("--function", "serve", "--alloc-fn", "make_buffer", "--from", "ready",
              "--suppressions", "known leaks", shops[0])
    page.choose("Leaked")
    assert page.assert_agrees()["log_request", LEAK] == 3_000_000
    assert "150 KiB in 300 blocks are suppressed" in page.text("#warnings")
    for choose_time in (lambda: page.click("#plot", x=0.6), lambda: page.drag("#plot", 0, 0.5),
                        lambda: page.drag("#plot", 0.3, 1)):
        choose_time()
        assert page.assert_agrees()


def test_a_diff(page, shops):
    page.show("--baseline", shops[1], shops[0])
    for total in page.text("#totals span").split("\n")[1:]:
        page.choose(total)
        assert page.assert_agrees()
    page.choose("Leaked")
    assert list(page.assert_agrees().values()) == [2_000_000, 102_400]
    page.click("tr.opens", "make_buffer")
    assert page.stack_tree()[1] == f"+1.91 MiB log_request shop.c:{LEAK}"
    page.tab("Flame graph")
    assert "log_request" in page.text(".box.more-2") and "cache_page" in page.text(".box.same")


def test_a_diff_shows_what_is_gone(page):
    process = Process("new.er")
    process.malloc(MS, 16, 3000, "load", "main")
    page.show("--baseline", three_phases("old.er"), process.write())
    assert page.assert_agrees() == {("sort", None): -4000}
    page.tab("Flame graph")
    assert page.text(".box.less-3").split() == ["work", "-3.91", "KiB", "sort", "-3.91", "KiB"]


def test_a_diff_with_live_statistics_has_no_peak_by_place(page):
    program = compile_program("leaking_service.c")
    old = record(program, input="l", name="old.er")
    new = record(program, input="ll", options=LIVE)
    page.show("--baseline", old, new)
    assert "At the peak\n+97.7 KiB\n97.7 KiB → 195 KiB; not known by place" in page.text("#totals")
    assert page.total()[0] == "Leaked" and list(page.assert_agrees().values()) == [100_000]
    assert "At peak" not in analyzer("diff", old, new).stdout


def test_on_a_phone_nothing_is_off_screen(shop):
    shop.resize(360, 700)
    shop.set_scheme("dark")
    shop.click("tr.opens", "make_buffer")
    assert list(shop.table("#places")[0]) == ["Place", "At the peak"]
    for tab in shop.text("#tabs button").split("\n"):
        shop.tab(tab)
        assert shop.evaluate("document.documentElement.scrollWidth") == 360, tab
    shop.show(awkward_names("unbroken" * 20))
    assert shop.evaluate("document.documentElement.scrollWidth") == 360
    assert shop.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 27)"


def test_awkward_names_stay_text(page):
    page.show(awkward_names())
    assert {name for name, _ in page.assert_agrees()} == set(AWKWARD_NAMES.values())
    page.click("tr.opens", "onerror")
    assert "<img src=x" in page.text(".detail")
    page.tab("Flame graph")
    assert "<img src=x" in page.text("#flame")
    assert page.evaluate("document.images.length") == 0


def test_several_experiments_add_up(page):
    page.show(three_phases(), three_phases("other one.er"))
    assert "13.7 KiB\nat most" in page.text("#totals") and page.assert_agrees()
    page.click("#plot", x=0.1)  # their clocks need not agree, so this chooses no moment
    assert page.total()[0] == "At the peak" and "Choose one above" in page.text("#timeline")
    page.select("#scope", "other one.er")
    page.click("#plot", x=0.1)
    assert page.assert_agrees() == {("load", None): 3000}


@pytest.mark.unsanitized
def test_what_does_not_fit_is_pruned_and_said(page):
    """Names that do not compress, and more stacks than a page holds."""
    process, noise = Process(), random.Random(1)
    for i in range(700):
        process.malloc(i * MS, 16 * (i + 1), 1 + i, noise.randbytes(8000).hex(), "main")
    callers = [f"caller{i}" for i in range(400)]
    for i in range(60_000):
        process.malloc(700 * MS + i * 1000, 16 * (i + 1000), 10, "wide",
                       *noise.sample(callers, 3), "main")
    assert page.show(process.write()).stat().st_size < 10_000_000
    assert re.search(r"small stacks.*small places", page.text("#pruned"))
    assert page.total() == ("At the peak", 845_350)
    assert page.figures()["wide", None] == 600_000
    page.tab("Functions")
    page.type("#search", "caller7")
    assert page.assert_agrees() and "at least" in page.text("#matches")
    page.click("#plot", x=0.99)
    assert "≥" in page.text("#functions")


@pytest.mark.unsanitized
def test_a_compiler_fits_whole(page):
    experiment = record(*loads.cc1plus(1))
    assert page.show(experiment).stat().st_size < 10_000_000
    assert page.text("#pruned") == "Nothing was pruned."
    page.choose("Allocations")
    assert page.total()[1] == report(experiment, view="summary")["totals"]["allocs"]
    page.drag("#plot", 0.3, 0.7)
    assert len(page.assert_agrees()) == 25
    page.tab("Functions")
    page.click("#plot", x=0.55)
    assert len(page.assert_agrees()) > 20
