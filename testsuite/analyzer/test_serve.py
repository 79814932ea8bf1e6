"""`analyzer serve`: following a program, the routes, and what is refused."""
import contextlib
import csv
import io
import os
import re
import select
import signal
import socket
import time
from collections import Counter
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from export_readers import AWKWARD_NAMES, Pprof, awkward_names, three_phases
from harness import METRICS, TIME_LIMIT, analyzer, report
from serving import Service, place_named, serve
from synthetic import CARRIER, MAP, MMAP, UNMAP, Process

both_sources = pytest.mark.parametrize("options", [(), ("--live", "-H", "off")],
                                       ids=["packets", "statistics"])


def figures_by_line(rows, prefix=""):
    return Counter((row["function"], row["file"], row["line"],
                    *(row[prefix + metric] or 0 for metric in METRICS))
                   for row in rows if row[prefix + "allocs"])


def assert_as_read_afresh(answer, experiment):
    fresh = report(experiment, view="lines")
    assert answer["totals"] == fresh["totals"]
    assert answer["warnings"] == fresh["warnings"]
    assert (answer["events"], answer["peak_time"]) == (fresh["events"], fresh["peak_time"])
    assert figures_by_line(answer["places"]) == figures_by_line(fresh["lines"], "self_")


def metrics(server, query=""):
    return [sample for family in text_string_to_metric_families(
        server.get("/metrics" + query).decode()) for sample in family.samples]


def read_csv(data):
    return list(csv.DictReader(io.StringIO(data.decode())))


@both_sources
def test_it_follows_a_leak_to_the_end(options):
    with Service(*options) as service, serve(service.experiment) as server:
        for rounds in (1, 2, 3):
            service.do("lb")
            answer = server.caught_up()
            leak, brief = place_named(answer, "leak_requests"), place_named(answer, "use_briefly")
            assert answer["recording"] and answer["places"][0] == leak
            assert (leak["live_bytes"], leak["live_blocks"]) == (100_000 * rounds, 100 * rounds)
            assert (brief["live_bytes"], brief["frees"]) == (0, 500 * rounds)
            assert leak["mean_life"] is None and 0 < brief["mean_life"] <= brief["longest_life"]
            assert answer["totals"] == report(service.experiment)["totals"]
        service.do("c")
        answer = server.caught_up()
        leak = place_named(answer, "leak_requests")
        assert (leak["live_bytes"], leak["leaked_bytes"]) == (300_000, 400_000)
        assert Pprof(server.get("/debug/pprof/heap")).values("leak_requests") == [
            400, 400_000, 300, 300_000]

        service.finish()
        answer = server.wait_until(lambda answer: not answer["recording"])
        assert_as_read_afresh(answer, service.experiment)
        assert answer["live"] == {"bytes": 0, "blocks": 0}
        assert len(server.json(f"/blocks.json?place={leak['id']}&limit=0")["blocks"]) == 400


@pytest.mark.parametrize("packing", ["on", "off"])
@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_following_gives_the_figures_of_a_fresh_read(packing, ending):
    """While threads trade blocks, children come and go, and chunks are packed and used again."""
    with Service("-z", packing) as service, serve(service.experiment) as server:
        counts = set()
        while len(counts) < 6:
            service.do("tlc")
            counts.add(server.json()["totals"]["allocs"])
        assert any(path.stat().st_size for path in service.experiment.glob("*packed*")) == (
            packing == "on")
        assert_as_read_afresh(server.caught_up(), service.experiment)
        if ending == "exit":
            service.do("t")
            service.finish()
        else:
            pid = server.json("/blocks.json")["blocks"][0]["pid"]
            allocs = server.json()["totals"]["allocs"]
            service.process.stdin.write(b"t" * 1000)
            server.wait_until(lambda answer: answer["totals"]["allocs"] > allocs)
            os.kill(pid, signal.SIGKILL)
            service.process.wait(TIME_LIMIT)
        answer = server.wait_until(lambda answer: not answer["recording"])
    assert_as_read_afresh(answer, service.experiment)
    # A kill can catch a realloc that has given its old block away and not yet said so.
    assert set(answer["warning_codes"]) <= ({"doubly_allocated"} if ending == "kill" else set())
    assert answer["totals"]["allocs"] > 5 * 180_000


@both_sources
def test_a_place_opens_to_its_live_blocks(options):
    with Service(*options) as service, serve(service.experiment) as server:
        service.do("lsb")
        answer = server.caught_up()

        def blocks(function, query=""):
            return server.json(f"/blocks.json?place={place_named(answer, function)['id']}{query}")

        largest = blocks("leak_three_sizes")["blocks"]
        assert [block["size"] for block in largest] == [30, 20, 10]
        assert all(0 < block["age"] < TIME_LIMIT for block in largest)
        oldest = blocks("leak_three_sizes", "&sort=age&limit=2")
        assert ([block["size"] for block in oldest["blocks"]], oldest["omitted"]) == ([20, 30], 1)
        assert blocks("use_briefly")["blocks"] == []
        rows = read_csv(server.get("/blocks.csv?limit=0"))
        assert sum(int(row["size"]) for row in rows) == answer["live"]["bytes"]
        assert [row["address"] for row in read_csv(server.get("/blocks.csv?limit=7"))] == [
            row["address"] for row in rows[:7]]


@both_sources
def test_prometheus_reads_the_metrics(options):
    with Service(*options) as service, serve(service.experiment, "--function", "leak_*",
                                             "--function", "use_*") as server:
        # Statistics show only a peak that was seen, so the parent's level is read before the fork.
        for commands in ("lsb", "ct"):
            service.do(commands)
            server.caught_up()
        samples = metrics(server, "?limit=1")
    values = {sample.name.removeprefix("heapledger_"): sample.value for sample in samples}
    del values["warnings"]
    assert values.pop("peak_bytes") >= 200_060
    assert values == {"live_bytes": 100_060, "live_blocks": 103, "leaked_bytes": 100_000,
                      "allocated_bytes_total": 232_060, "allocations_total": 703,
                      "frees_total": 500, "processes": 1, "recording": 1, "behind": 0,
                      "place_live_bytes": 100_000}
    assert samples[-1].labels["function"] == "leak_requests"
    assert re.fullmatch(r"leaking_service.c:\d+", samples[-1].labels["location"])


@pytest.mark.parametrize("lost", [0, 5])
def test_metrics_tell_of_missing_events(lost):
    with serve(Process().write(lost=lost)) as server:
        assert [sample.value for sample in metrics(server)
                if sample.name == "heapledger_warnings"] == [bool(lost)]


def test_places_sort_by_any_column():
    with serve(three_phases()) as server:
        for column, first in (("peak_bytes", "sort"), ("leaked_bytes", "remember"),
                              ("frees", "load"), ("allocs", "remember"), ("mean_life", "load")):
            answer = server.json(f"/places.json?sort={column}&limit=1")
            assert (answer["places"][0]["function"], answer["omitted"]) == (first, 2)
        rows = {row["function"]: row for row in read_csv(server.get("/places.csv"))}
        assert rows["sort"]["mean_life"] == "0.050000000"
        assert (rows["sort"]["stacks"], rows["sort"]["callers"]) == ("1", "work < main")
        assert rows["remember"]["verdict"] == "unclear"
        for query, message in (("places.csv?sort=byts", "did you mean 'bytes'"),
                               ("places.json?limit=-1", "needs a number"),
                               ("blocks.json?place=3", "no place"),
                               ("blocks.json?sort=x", "size or age")):
            response = server.request("/" + query)
            assert response.status == 400 and message in response.body.decode()


@pytest.mark.parametrize("kind, flags", [("mmap", MMAP), ("carrier", CARRIER)])
def test_a_mapping_with_a_hole_is_two_blocks(kind, flags):
    process = Process()
    process.event(1, MAP, 0x10000, 0x5000, "mmap", "main", flags=flags)
    process.event(2, UNMAP, 0x11000, 0x1000, flags=flags)
    with serve(process.write(), "--kind", kind) as server:
        assert [(block["address"], block["size"]) for block in server.json("/blocks.json")["blocks"]
                ] == [("0x12000", 0x3000), ("0x10000", 0x1000)]


def test_a_rank_that_is_not_there_is_an_error():
    with serve(three_phases()):
        refused = analyzer("serve", "--listen", "0", "--rank", "3", "run.er", status=2)
    assert "no such rank" in refused.stderr


def test_awkward_names_stay_text():
    names = set(AWKWARD_NAMES.values())
    with serve(awkward_names()) as server:
        assert {place["function"] for place in server.json()["places"]} == names
        assert {row["function"] for row in read_csv(server.get("/places.csv"))} == {
            "'" * name.startswith("=") + name for name in names}


def test_an_experiment_that_is_moved_meanwhile_does_not_end_the_server():
    with Service() as service, serve(service.experiment) as server:
        service.do("l")
        server.caught_up()
        service.experiment.rename("moved.er")
        answer = server.wait_until(lambda answer: not answer["recording"])
        assert place_named(answer, "leak_requests")["allocs"] == 100
        assert "damage" in answer["warning_codes"]


def test_it_listens_on_loopback_unless_told():
    with serve(three_phases(), listen=()) as first, serve("run.er", listen=()) as second:
        assert first.host == second.host == "127.0.0.1" and first.port != second.port
        assert "Address already in use" in analyzer("serve", "--listen", first.port, "run.er",
                                                    status=2).stderr
        assert "absent.er: No such file" in analyzer("serve", "absent.er", status=2).stderr
    with serve("run.er", listen=("--listen", "127.0.0.2:0")) as server:
        assert server.host == "127.0.0.2" and server.json()["totals"]["allocs"] == 14


def test_foreign_host_names_are_refused():
    with serve(three_phases(), "--allow-host", "profiles.test") as server:
        for status, hosts in (
                (200, ["localhost", "LOCALHOST:9", "[::1]:80", "[::1]", "profiles.test:443"]),
                (403, ["other.test", "localhost.other.test", "127.0.0.1.other.test:80", "[", ":80",
                       "other.test:localhost", "[localhost]"])):
            for host in hosts:
                assert server.request("/metrics", headers={"Host": host}).status == status, host
        assert exchange(server, b"GET /metrics HTTP/1.0\r\n\r\n").split()[1] == b"400"


def connect(server):
    return socket.create_connection((server.host, server.port), TIME_LIMIT)


def exchange(server, request):
    """Returns the answer's beginning, or nothing if the server hangs up."""
    with connect(server) as connection, contextlib.suppress(ConnectionError):
        connection.sendall(request)
        return connection.recv(100)
    return b""


def test_it_is_read_only_and_serves_no_file():
    experiment = three_phases()
    before = {path: path.read_bytes() for path in experiment.iterdir()}
    with serve(experiment) as server:
        for method in ("POST", "PUT", "DELETE", "OPTIONS"):
            assert server.request("/", method).status == 405
        for path in ("/log.xml", "/run.er/log.xml", "/../run.er/log.xml", "/%2e%2e/run.er/log.xml",
                     f"/{Path('run.er/log.xml').absolute()}", "/page/", "/page.js"):
            assert server.request(path).status == 404
        head = server.request("/", "HEAD")
        assert (head.status, head.body) == (200, b"")
        assert head.headers["Content-Type"].startswith("text/html")
    assert {path: path.read_bytes() for path in experiment.iterdir()} == before


def test_oversized_requests_are_refused():
    with serve(three_phases()) as server:
        for request, status in (
                (b"GET /?" + b"x" * 40_000 + b" HTTP/1.1\r\nHost: localhost\r\n\r\n", b"414"),
                (b"GET / HTTP/1.1\r\nHost: localhost\r\nX: " + b"x" * 40_000 + b"\r\n\r\n", b"431"),
                (b"GET / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999\r\n\r\n", b"413")):
            assert exchange(server, request).split()[1:2] in ([status], [])
        assert server.json()["totals"]["allocs"] == 14


def test_stalled_requests_are_dropped_and_hold_up_nobody():
    with serve(three_phases()) as server, connect(server) as silent, connect(server) as trickling:
        trickling.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nX: ")
        assert server.json()["totals"]["allocs"] == 14
        deadline = time.monotonic() + TIME_LIMIT / 2
        with contextlib.suppress(ConnectionError):
            while not select.select([trickling], [], [], 0.2)[0]:
                assert time.monotonic() < deadline
                trickling.sendall(b"x")
            assert trickling.recv(1) == b""
        assert silent.recv(1) == b""
