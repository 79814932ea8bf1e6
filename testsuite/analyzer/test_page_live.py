"""The served page, while the program runs."""
import os
import signal

import pytest

from harness import LIVE, TIME_LIMIT
from serving import Service, serve

both_sources = pytest.mark.parametrize("options", [(), LIVE], ids=["packets", "statistics"])


def first_row(page, title):
    return next(iter(page.column(title).items()))


def block_column(page, title):
    return [row[title] for row in page.table("#blocks")]


@both_sources
def test_it_follows_a_leak_to_the_end(page, options):
    with Service(*options) as service, serve(service.experiment) as server:
        service.do("lsb")
        page.open(server.url)
        page.wait_for_text("#places", "use_briefly")
        assert page.text("#status") == "Recording"
        assert first_row(page, "Live now") == ("leak_requests", "97.7 KiB")
        assert page.assert_agrees()
        page.click("th button", "Frees")
        assert first_row(page, "Frees") == ("use_briefly", "500")

        page.click("tr.opens", "leak_three_sizes")
        page.wait_for_text(".blocks", "3 live blocks")
        assert block_column(page, "Size") == ["30", "20", "10"]
        assert "malloc(sizes[i])" in page.text(".current")
        service.do("ls")
        page.wait_for_text(".blocks", "6 live blocks")
        page.wait_for_text("#places", "195 KiB")
        assert first_row(page, "Frees")[0] == "use_briefly"

        service.finish()
        page.wait_for_text("#status", "Finished")
        page.choose("Leaked")
        assert sorted(page.assert_agrees().values()) == [120, 200_000]
        assert all(address.startswith(server.url) for address in page.requests)


def test_new_figures_lose_no_click_and_no_focus(page):
    def overtake():
        """New figures arrive before the button is let go."""
        page.evaluate("performance.clearResourceTimings()")
        page.evaluate("document.querySelector('#pause').click()")
        page.wait_for("performance.getEntriesByType('resource').length > 0")
        page.evaluate("new Promise(requestAnimationFrame)")

    with Service() as service, serve(service.experiment) as server:
        service.do("sb")
        server.caught_up()
        page.open(server.url)
        page.click("#pause")
        service.do("l")
        server.caught_up()
        page.click(".row-stop", "leak_three_sizes", meanwhile=overtake)
        assert page.text("tr.open .row-stop").startswith("leak_three_sizes")
        page.wait_for_text("#places tbody tr:first-child", "leak_requests")
        assert page.evaluate("document.activeElement.innerText").startswith("leak_three_sizes")


def test_a_paused_page_says_so(page):
    with Service() as service, serve(service.experiment) as server:
        service.do("l")
        server.caught_up()
        page.open(server.url)
        page.click("#pause")
        service.do("l")
        server.caught_up()
        assert (page.text("#status"), page.total()[1]) == ("Paused", 100_000)
        page.click("#pause", "Resume")
        page.wait_for_text("#totals", "195 KiB")
        page.drag("#facts", 0, 0.2)
        page.wait_for_text("#status", "Paused while text is selected")
    page.evaluate("getSelection().empty()")
    page.wait_for_text("#status", "The server does not answer")


def test_blocks_of_an_ended_child_and_the_youngest(page):
    with Service() as service, serve(service.experiment) as server:
        service.do("c")
        server.wait_until(lambda answer: answer["totals"]["leaked_bytes"] > answer["live"]["bytes"])
        page.open(server.url)
        page.click("tr.opens", "leak_requests")
        page.wait_for_text(".blocks", "100 blocks not freed")
        service.do("lll")
        page.wait_for_text(".blocks", "300 live blocks; the 100 largest")
        by_age = [block["address"] for block in
                  server.json("/blocks.json?sort=age&limit=0")["blocks"]]
        for order, expected in (("oldest", by_age), ("youngest", by_age[::-1])):
            page.click("#blocks th button", "Age")
            page.wait_for_text(".blocks", f"the 100 {order}")
            assert block_column(page, "Address") == expected[:25]


def test_a_growing_place_is_marked(page):
    with Service() as service, serve(service.experiment) as server:
        page.open(server.url)
        service.do("lb" * 30)
        page.wait_for_text("#answer", "leak_requests")
        assert page.text("#places .badge.growing").startswith("growing")


def test_moments_and_one_process_of_a_running_program(page):
    with Service() as service, serve(service.experiment) as server:
        for orders in ("l", "sc", "lb"):
            service.do(orders)
            server.caught_up()
        page.open(server.url)
        page.click("#pause")
        page.drag("#plot", 0, 0.99)
        assert sorted(page.assert_agrees().values()) == [60, 300_000]
        page.click("#plot", x=0.99)
        assert sorted(page.assert_agrees().values()) == [60, 200_000]
        page.tab("Processes")
        page.click("#processes tr:nth-child(2) button")
        page.wait_for_text("#command", "--process")
        assert list(page.assert_agrees().values()) == [100_000]


@both_sources
def test_a_killed_program(page, options):
    with Service(*options) as service, serve(service.experiment) as server:
        service.do("ls")
        server.caught_up()
        page.open(server.url)
        os.kill(server.json("/blocks.json")["blocks"][0]["pid"], signal.SIGKILL)
        service.process.wait(TIME_LIMIT)
        page.wait_for_text("#facts", "ended by signal 9")
        page.wait_for_text("#status", "Finished")
        assert "ended by signal 9" in page.text("#facts")
    page.show(service.experiment)
    page.choose("Leaked")
    assert sorted(page.assert_agrees().values()) == [60, 100_000]
    assert "ended by signal 9" in page.text("#facts")


@both_sources
def test_a_kill_that_collect_notes_late(page, options):
    with Service(*options) as service, serve(service.experiment) as server:
        service.do("l")
        server.caught_up()
        with service.killed_unnoted():
            server.caught_up()
        page.open(server.url)
        page.wait_for_text("#facts", "ended by signal 9")


def test_a_range_of_live_statistics_only_zooms(page):
    with Service(*LIVE) as service, serve(service.experiment) as server:
        for _ in range(2):
            service.do("l")
            server.caught_up()
        page.open(server.url)
        page.drag("#plot", 0.2, 0.8)
        assert page.total()[0] == "Live now" and list(page.assert_agrees().values()) == [200_000]
        page.click(".tools button", "Zoom in")
        assert "Zoom out" in page.text(".tools")


def test_source_is_served_only_to_this_machine_unless_asked(page):
    with Service() as service:
        service.do("l")
        service.finish()
        for options, has_source in (((), True), (("--allow-host", "proxy.test"), False),
                                    (("--allow-host", "proxy.test", "--source", "on"), True)):
            with serve(service.experiment, *options) as server:
                page.open(server.url)
                page.click("tr.opens", "leak_requests")
                page.wait_for_text(".blocks", "100 blocks")
                assert ("malloc(1000)" in page.text(".source")) == has_source
