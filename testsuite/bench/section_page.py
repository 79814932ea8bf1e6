"""The HTML page of a compilation: its size, and how fast Chromium opens it and answers."""
import contextlib
import functools
import importlib
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import loads
from measure import EXPERIMENT, Bench, analyzer, collect, seconds

# Resolves once the frame after the present one has begun, and so the present one is drawn.
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
DRAG_STEPS = 20


def milliseconds(page: Any, action: Callable[[], object]) -> float:
    """From the input to the picture, with the way through the DevTools pipe and back."""
    page.evaluate(PAINTED)
    start = time.perf_counter()
    action()
    page.evaluate(PAINTED)
    return 1000 * (time.perf_counter() - start)


def click(page: Any, selector: str, text: str = "", x: float = 0.5) -> float:
    point = page.point_at(selector, text, x)
    page.mouse("Pressed", point, button="left", clickCount=1)
    return milliseconds(page, lambda: page.mouse("Released", point, button="left", clickCount=1))


def drag_step(page: Any) -> float:
    """The slowest of a drag across most of the run."""
    point, box = page.point_at("#plot", x=0.05), page.box("#plot")
    page.mouse("Pressed", point, button="left", clickCount=1)
    steps = []
    for step in range(1, DRAG_STEPS + 1):
        point["x"] = box["x"] + box["width"] * (0.05 + 0.9 * step / DRAG_STEPS)
        steps.append(milliseconds(page, functools.partial(page.mouse, "Moved", point,
                                                          button="left", buttons=1)))
    page.mouse("Released", point, button="left", clickCount=1)
    return max(steps)


def visit(page: Any, path: Path) -> dict[str, float]:
    """Each of these is the first of its kind since the page was opened."""
    page.open("about:blank")
    return {
        "open": milliseconds(page, lambda: page.open(path)),
        "click a total": click(page, "#totals button", "Allocations"),
        "click a place": click(page, "tr.opens"),
        "click a moment": click(page, "#plot", x=0.6),
        "drag over places": drag_step(page),
        "click Functions": click(page, "#tabs button", "Functions"),
        "drag over functions": drag_step(page),
        "click Flame graph": click(page, "#tabs button", "Flame graph"),
        "click a total there": click(page, "#chosen button", "Allocations"),
        "drag over the graph": drag_step(page),
        "click a box": click(page, ".box:nth-child(4)"),
        "click Fold": click(page, ".toggle", "Fold"),
        "click Inverted": click(page, ".toggle", "Inverted"),
        "drag over the inverted graph": drag_step(page),
    }


def run(bench: Bench) -> None:
    # The tests' browser, which has no type annotations.
    sys.path.append(str(loads.ROOT / "testsuite" / "support"))
    browser = importlib.import_module("pages").Page
    path = Path("report.html")
    seconds(collect() + bench.load("cc1plus"))
    export = seconds(analyzer("export", "html", EXPERIMENT, "-o", str(path)))
    bench.detail(f"exported in {export:.1f} s")
    with contextlib.closing(browser(Path("chromium").absolute())) as page:
        visits = [visit(page, path) for _ in range(bench.rounds)]
    times = {name: statistics.median(each[name] for each in visits) for name in visits[0]}
    bench.detail("; ".join(f"{name} {value:.0f} ms" for name, value in times.items()))
    bench.at_most("page of cc1plus, size", path.stat().st_size / 1e6, 10, " MB")
    bench.at_most("page of cc1plus, time to open", times["open"] / 1000, 2, " s")
    for action in ("click", "drag"):
        bench.at_most(f"page of cc1plus, slowest {action}{' step' * (action == 'drag')}",
                      max(value for name, value in times.items() if name.startswith(action)),
                      100, " ms")
