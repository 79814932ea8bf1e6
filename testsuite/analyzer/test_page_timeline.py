"""Moments and ranges on the page: each has the figures of the command line that it shows."""
import random

import pytest

from export_readers import MS, three_phases
from synthetic import Process


def busy_run(seed):
    """Blocks of all ages from six places, in a process and its children, for up to an hour."""
    chance = random.Random(seed)
    pace = 10 ** chance.randint(3, 8)
    running, ended, live = [Process()], [], {100: []}
    first, time = running[0], 0
    for step in range(1, 6000):
        time += chance.choice((0, 1, pace, pace, 3 * pace, 40 * pace * (step % 500 == 0)))
        process = chance.choice(running)
        blocks = live[process.pid]
        if time <= process.start:
            continue
        if step % 700 == 0:
            running.append(first.fork(time, 100 + step))
            live[100 + step] = []
        elif step % 900 == 0 and process is not first:
            time += 1
            ended.append((process, time))
            running.remove(process)
        elif step % 1100 == 0:
            first.marker(time, f"step {step}")
        elif blocks and chance.random() < 0.45:
            process.free(time, blocks.pop(chance.choice((-1, chance.randrange(len(blocks))))))
        else:
            blocks.append(16 * step)
            process.malloc(time, 16 * step, int(chance.paretovariate(0.8) * 10) % 10**7,
                           f"place{chance.randrange(6)}", f"caller{chance.randrange(3)}", "main")
    for process, end in [*ended, *((process, time + pace) for process in running)]:
        process.write(end_time=end)
    return first.path


@pytest.mark.parametrize("seed", range(4))
def test_any_moment_and_range(page, seed):
    page.show(busy_run(seed))
    chance = random.Random(seed)
    for tab in ("Places", "Functions"):
        page.tab(tab)
        for _ in range(4):
            page.click("#plot", x=chance.uniform(0.1, 0.9))
            assert page.assert_agrees()
            page.press("ArrowDown")  # on to a spike or a marker
            assert page.assert_agrees()
            page.drag("#plot", chance.uniform(0, 0.45), chance.uniform(0.55, 1.01))
            for total in ("Stayed", "Allocated in range", "Allocations in range"):
                page.choose(total)
                assert page.assert_agrees()


def test_every_part_follows_a_moment(page):
    page.show(three_phases())
    page.click("#plot", x=0.14)
    assert page.total() == ("Live at 140 ms", 3000)
    assert page.assert_agrees() == {("load", None): 3000}
    page.tab("Functions")
    assert page.assert_agrees() == {("load", None): 3000, ("main", None): 3000}
    page.tab("Flame graph")
    assert page.boxes() == [["all 2.93 KiB"], ["main 2.93 KiB"], ["load 2.93 KiB"]]
    page.click(".tools button", "Clear")
    assert page.total()[0] == "At the peak"


def spikes():
    """Ten seconds at 1,000 bytes. For a microsecond there are 500,000 more, and later 900,000."""
    process = Process()
    process.malloc(MS, 16, 1000, "base", "main")
    for time, size, name in ((3210 * MS + 7, 500_000, "brief"), (8000 * MS, 900_000, "highest")):
        process.malloc(time, 32, size, name, "main")
        process.free(time + 1000, 32)
    process.marker(5000 * MS + 3, "half")
    return process.write(end_time=10_000 * MS)


def test_a_short_spike_can_be_chosen(page):
    page.show(spikes())
    page.click("#plot", x=0.323)
    assert page.assert_agrees() == {("brief", None): 500_000, ("base", None): 1000}
    assert "3.210000007s" in page.command()
    page.click("#plot", x=0.802)
    assert page.total() == ("At the peak", 901_000)


def test_the_keys_reach_spikes_markers_and_ranges(page):
    page.show(spikes())
    page.evaluate("document.querySelector('#plot').focus()")
    page.press("Home", "ArrowDown")
    assert page.total()[1] == 501_000
    page.press("ArrowRight")
    assert page.total()[1] == 1000
    page.press("ArrowDown")
    assert "5.000000003s" in page.command()
    page.press("Shift+End")
    page.choose("Allocated in range")
    assert page.assert_agrees() == {("highest", None): 900_000}
    page.evaluate("document.querySelector('#plot').focus()")
    page.press("Shift+Home")
    assert page.assert_agrees() == {("brief", None): 500_000, ("base", None): 1000}
    page.press("Enter")
    assert "5 s" not in page.text("#plot .time-axis").split("\n")[:-1]
    assert page.text("#plot .time-axis span").split("\n")[1] == "500 ms"
    page.press("-", "Escape", "End")
    assert page.total() == ("Leaked", 1000)


def test_a_range_shows_what_stayed_and_zooms(page):
    page.show(three_phases())
    page.drag("#plot", 0.15, 0.4, 0.62)
    assert page.text("#chosen strong").split("\n") == ["500 B", "4.39 KiB", "6"]
    assert page.assert_agrees() == {("remember", None): 500}
    page.click(".tools button", "Zoom in")
    page.click("#plot", x=0.15)
    assert page.assert_agrees() == {("load", None): 3000, ("sort", None): 4000}
    page.click(".tools button", "Zoom out")
    assert page.text("#plot .time-axis span").split("\n")[0] == "0"


def test_resident_memory_has_a_scale_of_its_own(page):
    process = Process()
    process.malloc(MS, 0x10000, 4000, "load", "main")
    for time in (2 * MS, 8 * MS):
        process.reading(time, (0x10000, 1 << 30, 1 << 30))
    page.show(process.write(end_time=10 * MS))
    assert page.text(".heap .grid").endswith("4 KiB") and page.text(".resident .grid") == "1 GiB"
    assert page.text(".legend") == "load"
