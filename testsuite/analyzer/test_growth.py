"""Verdicts on shapes whose truth is known by construction, their evidence, and --max-growing."""
import math
import random
import re
from collections import deque

import pytest

import synthetic as s
from harness import ROOT, analyzer, compile_program, record, report, require
from serving import serve

MS = 1_000_000
REQUESTS = 3000
GROWING, LEVELLED_OFF, ONE_OFF = "growing", "levelled off", "one-off"


class Server:
    """Each request allocates and frees a buffer; a shape adds the place under test, `subject`."""

    def __init__(self, seed=1, sample=0):
        self.process = s.Process(params="H:on;" + (f"sample:{sample};" if sample else ""))
        self.random, self.sample = random.Random(seed), sample
        self.time, self.address, self.recorded = 0, 0, set()
        self.kept = deque()

    def malloc(self, size, *stack):
        self.time += 10
        self.address += 16
        if not self.sample or self.random.random() < -math.expm1(-size / self.sample):
            self.recorded.add(self.address)
            self.process.malloc(self.time, self.address, size, *stack,
                                flags=s.SAMPLED if self.sample else 0)
        return self.address

    def free(self, address):
        self.time += 10
        if address in self.recorded:
            self.process.free(self.time, address)

    def keep(self, size=1000, caller="handle"):
        self.kept.append(self.malloc(size, "subject", caller))

    def drop(self, count=1):
        for _ in range(min(count, len(self.kept))):
            self.free(self.kept.popleft())

    def drop_any(self):
        self.kept.rotate(self.random.randrange(len(self.kept)))
        self.drop()

    def serve(self, shape, pace=MS):
        """The shape is called with how far the load has come, from 0 to 1, and with the number."""
        for number in range(REQUESTS):
            self.time += pace
            self.free(self.malloc(500, "buffer", "handle"))
            shape(self, number / REQUESTS, number)
        return self

    def tick(self, count, pace=100 * MS):
        for _ in range(count):
            self.time += pace
            self.free(self.malloc(32, "timer"))
        return self

    def start_up(self, stacks, each, size=100):
        for number in range(stacks * each):
            self.malloc(size, "subject" if number % 3 else "parse", f"module{number // each}")
        return self

    def place(self, *options):
        places = report(self.process.write(), *options, view="places")["places"]
        return next((place for place in places if place["function"] == "subject"), {})


def leak(when=lambda at, number: True, size=1000):
    return lambda server, at, number: when(at, number) and server.keep(size)


def chance(probability):
    return lambda server, at, _: server.random.random() < probability(at) and server.keep()


def cache(slots, evict=Server.drop, size=lambda server: 1000):
    def shape(server, _at, _number):
        if len(server.kept) >= slots:
            evict(server)
        server.keep(size(server))
    return shape


def saw(period, kept=0):
    def shape(server, _at, number):
        if number and number % period == 0:
            server.drop(len(server.kept) - int(number * kept))
        server.keep()
    return shape


def burst(times, blocks=100):
    def shape(server, _at, number):
        for _ in range(blocks * (number in [int(REQUESTS * time) for time in times])):
            server.keep()
    return shape


def vector(factor, until=1.0, per_request=40):
    def shape(server, at, number):
        capacity = getattr(server, "capacity", 0)
        if at < until and (number + 1) * per_request > capacity:
            server.capacity = int(max(capacity * factor, per_request))
            server.keep(server.capacity)
            server.drop(len(server.kept) - 1)
    return shape


def resized(server, _at, number):
    server.drop()
    server.keep(100 * (number + 1))


def pool(mean):
    def shape(server, _at, _number):
        for _ in range(len(server.kept)):
            if server.random.random() < 0.5 / mean:
                server.drop_any()
        if server.random.random() < 0.5:
            server.keep(4000)
    return shape


def wave(server, at, _number):
    wanted = int(300 + 250 * math.sin(at * 2 * math.pi * 3.25))
    server.drop(max(0, len(server.kept) - wanted))
    while len(server.kept) < wanted:
        server.keep()


def replaced_by_another_stack(server, _at, number):
    for _ in range(REQUESTS * (number == 0)):
        server.keep(caller="fill")
    server.drop()
    server.keep()


def both(*shapes):
    return lambda *arguments: [shape(*arguments) for shape in shapes]


def sometimes_forgets(server, _at, number):
    server.keep()
    server.drop(number % 10 != 0)


SHAPES = {
    "a leak in each request": (GROWING, leak()),
    "a leak of 16 bytes": (GROWING, leak(size=16)),
    "a leak in one request of 100": (GROWING, leak(lambda at, number: number % 100 == 0)),
    "a leak at random": (GROWING, chance(lambda at: 0.03)),
    "a leak that speeds up": (GROWING, chance(lambda at: at)),
    "a leak that begins halfway": (GROWING, leak(lambda at, number: at > 0.5)),
    "a leak that begins late": (GROWING, leak(lambda at, number: at > 0.85)),
    "a leak with a pause": (GROWING, leak(lambda at, number: not 0.4 < at < 0.7)),
    "a leak in bursts": (GROWING, burst([0.1, 0.3, 0.5, 0.7, 0.9])),
    "a leak on an error path": (GROWING, sometimes_forgets),
    "a slow leak on a large table": (GROWING, both(burst([0], 1000), leak(size=20))),
    "a leak under saw-teeth": (GROWING, saw(50, kept=0.2)),
    "a leak under long saw-teeth": (GROWING, saw(250, kept=0.5)),
    "a vector that doubles": (GROWING, vector(2)),
    "a vector that has just doubled": (GROWING, vector(2.2)),
    "a vector that grows by half": (GROWING, vector(1.5)),
    "a buffer that is made anew, ever larger": (GROWING, resized),
    "a small cache": (LEVELLED_OFF, cache(50)),
    "a cache that is full halfway": (LEVELLED_OFF, cache(1500)),
    "a cache that is full late": (LEVELLED_OFF, cache(2300)),
    "a cache that evicts at random": (LEVELLED_OFF, cache(500, Server.drop_any)),
    "a cache of uneven sizes": (LEVELLED_OFF, cache(200, Server.drop_any,
                                                    lambda server: server.random.randrange(9000))),
    "a cache that one stack fills and another renews": (LEVELLED_OFF, replaced_by_another_stack),
    "a warm-up": (LEVELLED_OFF, leak(lambda at, number: at < 0.2)),
    "a long warm-up": (LEVELLED_OFF, leak(lambda at, number: at < 0.45)),
    "a warm-up that fades": (LEVELLED_OFF, chance(lambda at: math.exp(-8 * at))),
    "a warm-up that fades slowly": (LEVELLED_OFF, chance(lambda at: math.exp(-5 * at))),
    "a warm-up and a late table": (LEVELLED_OFF, both(leak(lambda at, number: at < 0.2),
                                                      burst([0.9], 50))),
    "a vector that is complete": (LEVELLED_OFF, vector(2, until=0.15, per_request=4000)),
    "short saw-teeth": (LEVELLED_OFF, saw(61)),
    "saw-teeth": (LEVELLED_OFF, saw(300)),
    "three saw-teeth": (LEVELLED_OFF, saw(1000)),
    "two saw-teeth": (LEVELLED_OFF, saw(1501)),
    "waves": (LEVELLED_OFF, wave),
    "a pool of connections": (LEVELLED_OFF, pool(20)),
    "a table": (ONE_OFF, burst([0])),
    "a table halfway": (ONE_OFF, burst([0.5])),
    "a table at the end": (ONE_OFF, burst([0.99])),
    "two tables": (ONE_OFF, burst([0.5, 0.9], 30)),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_has_its_verdict_under_load_and_after_it(name):
    verdict, shape = SHAPES[name]
    for seed, idle_ticks in ((1, 0), (2, 200), (3, 0)):
        assert Server(seed).serve(shape).tick(idle_ticks).place()["verdict"] == verdict, seed


@pytest.mark.parametrize("ticks", [1000, 2500])
def test_a_leak_is_still_one_after_a_long_idle_time(ticks):
    assert Server().serve(leak()).tick(ticks, 1000 * MS).place()["verdict"] == GROWING


def test_a_table_is_no_leak_whose_load_has_stopped():
    server = Server()
    for _ in range(4 * REQUESTS):
        server.keep()
    assert server.serve(lambda *_: None).place()["verdict"] == LEVELLED_OFF


def test_too_little_evidence_is_no_sign_of_a_cache():
    assert Server().serve(leak(size=2)).place()["verdict"] == "unclear"
    assert Server(sample=400_000).serve(leak()).place()["verdict"] == "unclear"


def test_start_up_is_no_growth_and_hides_none():
    assert Server().start_up(2000, 10).place()["verdict"] == ONE_OFF
    assert Server().start_up(50, 1, size=8192).place()["verdict"] == ONE_OFF
    assert Server().start_up(2000, 10).serve(cache(50)).place()["verdict"] != GROWING
    assert Server().start_up(2000, 40).serve(leak()).place()["verdict"] == GROWING


@pytest.mark.parametrize("name, size", [
    ("a leak in each request", 16384), ("a leak that begins halfway", 8192),
    ("a small cache", 16384), ("a cache that evicts at random", 65536),
    ("a cache that evicts at random", 8192), ("a cache that is full halfway", 16384),
    ("saw-teeth", 16384), ("a warm-up", 16384), ("a long warm-up", 32768)])
def test_sampling_neither_hides_nor_invents_growth(name, size):
    verdict, shape = SHAPES[name]
    for seed in range(10):
        found = Server(seed, size).serve(shape).place().get("verdict")
        assert (found == GROWING) == (verdict == GROWING), seed


def test_the_evidence_and_the_rate():
    server = Server().serve(sometimes_forgets).tick(200)
    place = server.place()
    assert place["growth_rate"] == pytest.approx(100_000, rel=0.05)
    assert (place["evidence"]["frees"], place["evidence"]["allocs"]) == (2700, 3000)
    for view in ("summary", "leaks"):
        text = analyzer(view, server.process.path).stdout
        assert re.search(r"growing by \d+\.?\d* KiB/s", text) and "2,700 of 3,000 freed" in text
    with serve(server.process.path) as served:
        assert served.json()["places"][0]["verdict"] == GROWING


def test_growth_of_a_moment_has_no_rate():
    place = Server().serve(leak(), pace=1000).tick(100).place()
    assert place["verdict"] == GROWING and "growth_rate" not in place


def test_the_growing_stack_is_shown_beside_a_larger_one_of_its_place():
    server = Server()
    server.keep(10**8, "set_up")
    [place] = report(server.serve(leak()).process.write(), view="summary")["leaks"]
    assert (place["verdict"], place["callers"][0]["function"]) == (GROWING, "handle")


def test_from_skips_a_warm_up():
    server = Server().serve(leak(lambda at, number: at < 0.9))
    assert server.place()["verdict"] == GROWING
    assert server.place("--from", "2.68s")["verdict"] != GROWING


def test_a_suppressed_stack_has_no_part_in_the_verdict(tmp_path):
    server = Server()
    server.keep(500, "set_up")
    (tmp_path / "known.supp").write_text("leak:handle\n")
    place = server.serve(leak()).place("--suppressions", tmp_path / "known.supp")
    assert (place["leaked_bytes"], place["verdict"]) == (500, ONE_OFF)


def test_max_growing_counts_only_the_places_that_grow():
    server = Server()
    server.malloc(10**8, "table")
    experiment = server.serve(leak()).process.write()
    analyzer("check", "--max-growing", 1000 * REQUESTS, experiment)
    failed = analyzer("check", "--max-growing", 1000 * REQUESTS - 1, experiment, status=1).stdout
    assert "subject" in failed and "table" not in failed
    analyzer("check", "--max-growing", "+0", "--baseline", experiment, experiment)
    analyzer("check", "--max-growing", 0, Server().serve(cache(500)).process.write())


def test_the_tutorials_leak_beside_a_cache():
    experiment = record(compile_program(ROOT / "examples" / "leak" / "page_server.c"), 300000)
    assert [(place["function"], place["verdict"])
            for place in report(experiment, view="summary")["leaks"][:3]] == \
        [("fetch_page", LEVELLED_OFF), ("load_routes", ONE_OFF), ("report_error", GROWING)]


def test_nothing_grows_in_a_shell_that_only_starts():
    experiment = record(require("bash"), "-c", "for i in {1..20}; do bash -c true; done",
                        options=["--scan", "off"], env={"LC_ALL": "C.UTF-8"})
    analyzer("check", "--max-growing", 0, experiment)
