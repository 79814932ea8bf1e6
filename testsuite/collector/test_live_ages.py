"""Lives in bytes allocated and in collections, from live statistics alone."""
import csv
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import (LINKED, LIVE, PERL, RUBY, TESTSUITE, WORKLOADS, analyzer, compile_program,
                     compile_text, record, report, require)

AGES = ("mean_life_bytes", "longest_life_bytes", "mean_life_generations",
        "longest_life_generations")
STEP = 16 << 10

# Each block of `queued` waits for 1,000 more, and every 400th call brings a collection.
QUEUE = """#include <heapledger/heapledger.h>
#include <stdlib.h>
#include <unistd.h>
static void *queue[1001];
__attribute__((noinline)) void *queued(void) { void *volatile block = malloc(100); return block; }
int main(void)
{
    for (int i = 0; i < 201000; i++) {
        if (i % 400 == 0)
            __collector_heap_record(HEAPLEDGER_RECORD_GENERATION, 1 + i / 400, NULL);
        if (i == 100000)
            usleep(100000), collector_sample("half"), usleep(100000);
        queue[i % 1001] = queued();
        free(queue[(i + 1) % 1001]);
    }
}"""


def lifetimes(experiment, *options):
    rows = report(experiment, "--limit", "0", *options, view="lifetimes")["lifetimes"]
    return {(row["function"], row["file"], row["line"], row["object"], row.get("offset")): row
            for row in rows}


def ages(row):
    return [float(row[key]) for key in AGES]


def test_known_ages_in_the_view_and_both_dumps():
    program = compile_text(QUEUE, *LINKED)
    known = [100_000, 100_000, 2.5, 3]
    row, = lifetimes(record(program, options=(*LIVE, "--dump", "dump.csv"))).values()
    assert ages(row) == known
    assert (row["frees"], row["freed_bytes"], row["short_lived"]) == (200_000, 20_000_000, None)
    text = analyzer("lifetimes", "run.er").stdout
    assert "In GCs" in text and "Short" not in text
    with open("dump.csv", newline="") as file:
        table = csv.DictReader(file)
        assert ages(next(table)) == known and table.fieldnames[8] == "location"
    for window in ("--from", "--to"):
        row, = lifetimes("run.er", window, "half").values()
        assert row["frees"] < 200_000 and {row[key] for key in (*AGES, "freed_bytes")} == {None}
    shutil.rmtree("run.er")
    record(program, options=(*LIVE, "--dump", "dump"))
    lines = Path("dump").read_text().splitlines()
    titles = next(line for line in lines if not line.startswith("#"))
    assert "# generation 503" in lines and titles.split()[8:] == ["location"]


def test_sampled_ages_are_estimates():
    options = (*LIVE, "--sample", "2K")
    row, = lifetimes(record(compile_text(QUEUE, *LINKED), options=options)).values()
    assert row["mean_life_bytes"] == pytest.approx(100_000, rel=0.1)
    assert row["mean_life_generations"] == pytest.approx(2.5, rel=0.1)


def both_accounts(*command, options=()):
    """The rows of one run, from its packets and from its statistics."""
    experiment = record(*command, options=("--live", "--scan", "off", *options))
    traced = lifetimes(experiment)
    log = experiment / "log.xml"
    log.write_text(log.read_text().replace("H:on;", "H:off;"))
    for path in experiment.glob("heaptrace*"):
        path.write_bytes(b"")
    assert "live_only" in report(experiment)["warning_codes"]
    return traced, lifetimes(experiment)


@pytest.mark.parametrize("options", [(), ("--sample", "1K")], ids=["all", "sampled"])
def test_one_thread_agrees_with_the_packets(options):
    traced, live = both_accounts(require(PERL), "-e", "my %h; $h{$_ % 997} .= 'x' x $_ for 1..3000",
                                 options=options)
    assert traced.keys() == live.keys() and len(traced) > 3
    for place, row in traced.items():
        # The two round the weights of samples differently, which moves a mean more than a sum.
        for key in ("freed_bytes", "longest_life_bytes", *([] if options else ["mean_life_bytes"])):
            assert live[place][key] == pytest.approx(row[key], rel=0.002 if options else 0, abs=1)


def test_threads_agree_within_their_steps():
    traced, live = both_accounts(compile_program(WORKLOADS / "churn.c"), 50_000, 3)
    busiest = max(traced, key=lambda place: traced[place]["frees"])
    assert traced[busiest]["mean_life_bytes"] > 10 * STEP
    assert abs(live[busiest]["mean_life_bytes"] - traced[busiest]["mean_life_bytes"]) <= 3 * STEP


def test_rubys_collections():
    Path("job.rb").write_text("""kept = []
        GC.disable
        Thread.new { 100.times {
            kept << "x" * 50_000 } }.join
        4.times { GC.start }
        kept.clear
        GC.start""")
    options = (*LIVE, "--script-frames", "on")
    row = max(lifetimes(record(require(RUBY), "job.rb", options=options)).values(),
              key=lambda row: row["freed_bytes"] if row["line"] == 4 else 0)
    assert row["frees"] >= 100
    assert (row["mean_life_generations"], row["longest_life_generations"]) == \
        (pytest.approx(5, abs=0.3), 5)


def test_the_first_releases_statistics_have_only_times():
    with tarfile.open(TESTSUITE / "fixtures/v1/live.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall()
    rows = [row for row in lifetimes("live.er").values() if row["function"] == "churn"]
    assert sum(row["frees"] for row in rows) == 300, "those of its realloc"
    assert all(row["mean_life"] > 0 and row["mean_life_bytes"] is None for row in rows)
