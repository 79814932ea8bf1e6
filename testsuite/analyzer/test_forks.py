"""Who owns a block after a fork, what a child inherits, and the leaks of ended processes."""
import random
import re

import pytest

import synthetic as s
from harness import analyzer, report

MS = 1_000_000
MIB = 1 << 20


def totals(experiment, *options):
    figures = report(experiment, *options)["totals"]
    return figures["peak_bytes"], figures["leaked_bytes"]


def own_peaks(experiment):
    return {row["pid"]: row["own_peak_bytes"]
            for row in report(experiment, view="processes")["processes"]}


class Family:
    """Follows the rules of doc/counting.md the plain way: each process has a set of its copies."""

    def __init__(self, seed):
        self.random, self.time = random.Random(seed), 10
        self.first = s.Process()
        self.copies = {self.first: set()}  # of the running processes, the oldest first
        self.owners, self.sizes = {}, {}
        self.peak = self.leaked = self.frees = 0
        self.own_peaks = {self.first.pid: 0}

    def malloc(self, process):
        used = {address for address, _ in self.copies[process]}
        unused = [address for address in range(16, 4000, 16) if address not in used]
        block = (self.random.choice(unused[:5]), self.time)
        self.sizes[block] = self.random.randrange(1, 1000)
        self.owners[block] = process
        self.copies[process].add(block)
        process.malloc(self.time, block[0], self.sizes[block], "make")

    def free(self, process):
        if self.copies[process]:
            block = self.random.choice(sorted(self.copies[process]))
            self.copies[process].remove(block)
            process.free(self.time, block[0])
            if self.owners.get(block) is process:
                del self.owners[block]
                self.frees += 1

    def fork(self, process):
        child = process.fork(self.time, 100 + len(self.own_peaks))
        self.copies[child] = set(self.copies[process])
        self.own_peaks[child.pid] = 0

    def end(self, process):
        del self.copies[process]
        process.write(end=self.random.choice([s.EXIT, s.EXEC, s.SIGNAL]), end_time=self.time)
        for block in [block for block, owner in self.owners.items() if owner is process]:
            heirs = [other for other, copies in self.copies.items() if block in copies]
            if heirs:
                self.owners[block] = heirs[0]
            else:
                del self.owners[block]
                self.leaked += self.sizes[block]

    def step(self, action):
        self.time += 10
        action(self.random.choice(list(self.copies)))
        self.peak = max(self.peak, sum(self.sizes[block] for block in self.owners))
        for process in self.copies:
            level = sum(self.sizes[block] for block, own in self.owners.items() if own is process)
            self.own_peaks[process.pid] = max(self.own_peaks[process.pid], level)

    def run(self):
        for _ in range(200):
            ends = [self.end] * (len(self.copies) > 1)
            self.step(self.random.choice([self.malloc] * 5 + [self.free] * 4 + [self.fork] + ends))
        while self.copies:
            self.step(self.end)
        return self.first.path


@pytest.mark.parametrize("seed", range(25))
def test_random_families_follow_the_rules(seed):
    family = Family(seed)
    experiment = family.run()
    assert totals(experiment) == (family.peak, family.leaked)
    assert report(experiment)["totals"]["frees"] == family.frees
    assert own_peaks(experiment) == family.own_peaks
    assert sum(totals(experiment, "--process", pid)[1] for pid in family.own_peaks) == family.leaked


def daemon(frees_heritage=True):
    """Forks twice, as daemons do. Each parent has gone before its child starts to record."""
    launcher = s.Process()
    launcher.malloc(10, 16, 100 * MIB, "load")
    launcher.event(11, s.MAP, 1 << 30, 8192, "mmap", "load", flags=s.MMAP)
    middle = launcher.fork(20, 101, orphaned=True)
    last = middle.fork(30, 102, orphaned=True)
    last.malloc(MS, 32, 80 * MIB, "work")
    last.free(2 * MS, 32)
    if frees_heritage:
        last.free(3 * MS, 16)
        last.event(4 * MS, s.UNMAP, 1 << 30, 4096, flags=s.MMAP)
    middle.write(end_time=31)
    last.write(end_time=5 * MS)
    return launcher.write(end_time=21)


def test_a_daemon_takes_over_from_its_launcher():
    experiment = daemon()
    assert totals(experiment) == (180 * MIB, 0)
    assert own_peaks(experiment)[102] == 180 * MIB
    assert totals(experiment, "--kind", "mmap") == (8192, 4096)
    assert totals(experiment, "--at", "2.5ms")[1] == 100 * MIB
    assert totals(experiment, "--at", "21ns")[1] == 100 * MIB
    analyzer("check", "--max-peak", "120M", experiment, status=1)


def test_what_the_daemon_keeps_leaks_once():
    experiment = daemon(frees_heritage=False)
    assert totals(experiment) == (180 * MIB, 100 * MIB)
    assert report(experiment, "--process", 102)["inherited_bytes"] == 100 * MIB
    assert re.search(r"Inherited +100 MiB", analyzer("--process", 102, experiment).stdout)


def test_a_parent_that_was_killed_unseen_lived_until_its_last_fork():
    parent = s.Process()
    parent.malloc(10, 16, 1000, "load")
    early, late = parent.fork(MS, 101), parent.fork(3 * MS, 102)
    early.free(2 * MS, 16)
    early.write()
    late.write()
    assert totals(parent.write(end=s.UNKNOWN, end_time=s.NO_TIME)) == (1000, 1000)


def server_with_helpers(helpers):
    """The server and its helpers leak at one place, and the helpers more at another."""
    server = s.Process()
    for i in range(1, 2001):
        server.malloc(i * MS, 16 * i, 100, "remember", "serve")
    for number in range(helpers):
        began = (1 + number) * 30 * MS + 5
        helper = server.fork(began, 101 + number)
        for i in range(1, 101):
            helper.malloc(began + 10 * i, MIB + 32 * i, 5000, "scratch", "help")
            helper.malloc(began + 10 * i + 1, MIB + 32 * i + 16, 10, "remember", "serve")
        helper.write()
    return server.write()


def test_what_many_helpers_leave_is_one_row():
    experiment = server_with_helpers(50)
    summary = report(experiment, view="summary")
    assert summary["totals"]["leaked_bytes"] == 200_000 + 50 * 501_000
    assert summary["short_lived"] == {"processes": 50, "leaked_bytes": 50 * 501_000,
                                      "leaked_blocks": 50 * 200}
    [place] = summary["leaks"]
    assert (place["function"], place["lasting_bytes"], place["verdict"]) == \
        ("remember", 200_000, "growing")
    assert [place["evidence"][key] for key in ("allocs", "pid", "processes")] == [2000, 100, 1]
    assert [(stack["frames"][1]["function"], stack["verdict"] == "growing")
            for stack in report(experiment, view="leaks")["stacks"]] == \
        [("remember", True), ("scratch", False)]
    for view, part in (("summary", r"\nLeaked\n(.*?)\n\n"), ("leaks", r"(#1.*)")):
        text = re.search(part, analyzer(view, experiment).stdout, re.S)[1]
        assert "scratch" not in text and "left by 50 short-lived processes" in text
        assert "0 of 2,000 freed in process 100 (app)" in text
    by_leaks = report(experiment, "--sort", "leaked", view="places")["places"]
    assert by_leaks[0]["function"] == "scratch"


def test_a_few_short_processes_are_no_helpers():
    summary = report(server_with_helpers(3), view="summary")
    assert "short_lived" not in summary and summary["leaks"][0]["function"] == "scratch"


def test_what_is_live_then_leaves_out_ended_processes():
    text = analyzer("--to", "100.5ms", server_with_helpers(50)).stdout
    assert re.search(r"Live then +9.77 KiB  in 100 blocks\n +Leaked +1.43 MiB.* by 3 processes",
                     text)


def test_what_a_master_loads_before_it_forks_is_start_up():
    master = s.Process()
    for i in range(1, 2001):
        master.malloc(i * 100, 16 * i, 1000, "load")
    for number in range(3):
        worker = master.fork(MS + 10 * number, 101 + number)
        for i in range(1, 1001):
            worker.malloc((1 + i) * MS, MIB + 16 * i, 100 * (1 + number), "forget")
        worker.write()
    places = report(master.write(end_time=2000 * MS), view="summary")["leaks"]
    assert [(place["function"], place["verdict"]) for place in places] == \
        [("load", "one-off"), ("forget", "growing")]
    assert [places[1]["evidence"][key] for key in ("pid", "processes")] == [103, 3]
    assert places[1]["growth_rate"] == pytest.approx(600_000, rel=0.02)
