"""Real programs, with valgrind's DHAT and stock gprofng as the judges."""
import json
import re
import shutil
from pathlib import Path

import pytest

import loads
from harness import (analyzer, function_names, gprofng, record, report, require, run,
                     stacks_holding, sums)

SCALE = 0.01


def short_load(name, scale=SCALE):
    program, *arguments = loads.command(name, scale)
    return [shutil.which(program, path=loads.ENV["PATH"]) or require(program), *arguments]


@pytest.mark.parametrize("name, functions", [
    ("sqlite", ["sqlite3Malloc", "sqlite3VdbeExec", "sqlite3_step"]),
    ("perl", ["Perl_safesysmalloc", "Perl_runops_standard", "perl_run"]),
    ("python", ["PyUnicode_New", "_PyEval_EvalFrameDefault", "Py_RunMain"]),
    ("cc1plus", ["xmalloc", "c_parse_file", "toplev::main"]),
])
def test_report_has_real_names(name, functions):
    command = short_load(name)
    experiment = record(*command, env=loads.ENV)
    heap = report(experiment)
    assert heap["warnings"] == []
    for function in functions:
        assert stacks_holding(heap, function), function
    for metric in ("allocs", "bytes", "leaked_blocks", "leaked_bytes", "peak_bytes"):
        assert sum(stack[metric] for stack in heap["stacks"]) == heap["totals"][metric]
    # Stacks are whole.
    assert sums(heap, "__libc_start_main")["allocs"] > 0.99 * heap["totals"]["allocs"]
    assert len(analyzer(experiment).stdout.splitlines()) <= 50


@pytest.mark.unsanitized
def test_totals_equal_those_of_dhat():
    command = short_load("sqlite", 3 * SCALE)
    run([require("valgrind"), "--tool=dhat", "--run-libc-freeres=no", "--dhat-out-file=dhat.json",
         *command], env=loads.ENV)
    places = json.loads(Path("dhat.json").read_text())["pps"]
    keys = {"allocs": "tbk", "bytes": "tb", "peak_bytes": "gb", "leaked_blocks": "ebk",
            "leaked_bytes": "eb"}
    totals = report(record(*command, env=loads.ENV))["totals"]
    assert totals["allocs"] > 10_000
    assert {metric: totals[metric] for metric in keys} == \
        {metric: sum(place[key] for place in places) for metric, key in keys.items()}


def shown_by_gprofng(experiment):
    """Returns gprofng's text and its totals, having checked that it found nothing to warn of."""
    # The header goes last: it shows only the warnings of data that a view has loaded.
    result = gprofng("display", "text", "-limit", "0", "-heapstat", "-leaks", "-functions",
                     "-header", experiment)
    text = result.stdout
    assert "No errors" in text and "No warnings" in text, text[-2000:]
    assert not re.search("warning|error", result.stderr, re.I)
    figures = re.findall(r"^(?:Heap size bytes|Total \w+) +(\d+)", text, re.M)
    metrics = ("peak_bytes", "allocs", "bytes", "leaked_blocks", "leaked_bytes")
    assert len(figures) == len(metrics), text[:2000]
    return text, dict(zip(metrics, map(int, figures)))


@pytest.mark.parametrize("name, functions", [
    ("sqlite", ["malloc", "realloc", "sqlite3VdbeExec", "sqlite3_step"]),
    ("churn-2-threads", ["malloc", "replace_blocks", "go_left", "descend", "main"]),
])
def test_gprofng_shows_our_totals_and_names(name, functions):
    experiment = record(*short_load(name), env=loads.ENV)
    heap = report(experiment)
    text, totals = shown_by_gprofng(experiment)
    assert totals == {metric: heap["totals"][metric] for metric in totals}
    rows = {row[4]: [int(figure) for figure in row[:4]]
            for row in re.findall(r"^ *(\d+) +(\d+) +(\d+) +(\d+) +(\S+)$", text, re.M)}
    for function in functions:
        ours = sums(heap, function)
        assert ours["allocs"] > 0
        assert rows[function] == [
            ours[metric] for metric in ("leaked_bytes", "leaked_blocks", "bytes", "allocs")]


def test_we_open_what_gprofng_collects():
    alone = run(loads.churn(1000)).stdout
    allocs, size = map(int, re.findall(r"=(\d+)", alone))
    gprofng("collect", "app", "-H", "on", "-p", "off", "-O", "stock.er", *loads.churn(1000))
    heap = report("stock.er")
    found = sums(heap, "replace_blocks")
    assert (found["allocs"], found["bytes"], found["leaked_blocks"]) == (allocs, size, 0)
    assert all("descend" in function_names(stack)
               for stack in stacks_holding(heap, "replace_blocks"))


def test_gprofng_s_realloc_draws_a_warning():
    gprofng("collect", "app", "-H", "on", "-p", "off", "-O", "stock.er", *short_load("sqlite"))
    assert any("realloc" in warning for warning in report("stock.er")["warnings"])
