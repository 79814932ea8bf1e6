"""Verdicts on a simulated JVM, in which it is known what is garbage."""
from collections import deque

import pytest

import synthetic as s
from harness import analyzer, report

MS = 1_000_000
REQUESTS = 4000


class Jvm:
    """A minor collection frees the young garbage. What has survived one waits for a major one."""

    def __init__(self, minor_every, major_every=None):
        self.process = s.Process(params="H:on;j:on;")
        self.process.log += '<event kind="jvm_start" tstamp="0.000000000"/>\n'
        self.minor_every, self.major_every = minor_every, major_every
        self.time = self.last_object = self.last_old = self.collections = 0
        self.garbage, self.kept = [], deque()

    def new(self, place="subject", size=1000):
        self.time += 10
        self.last_object += 16
        self.process.event(self.time, s.ALLOC, self.last_object, size, place, flags=s.JAVA)
        return self.last_object

    def collect(self, is_major, share=1.0):
        dead = [each for each in self.garbage if is_major or each > self.last_old]
        self.garbage = sorted(set(self.garbage) - set(dead))
        for each in sorted(dead, reverse=True)[:int(len(dead) * share)]:
            self.time += 10
            self.process.event(self.time, s.FREE, each, flags=s.JAVA)
        self.last_old = self.last_object
        self.collections += 1
        self.process.event(self.time, s.GENERATION, 0, self.collections, flags=s.JAVA)

    def serve(self, shape):
        for number in range(1, REQUESTS):
            self.time += MS
            shape(self, number)
            if number % self.minor_every == 0:
                self.collect(self.major_every and number % self.major_every == 0)
        return self

    def killed(self):
        return self.process.write(end=s.SIGNAL)

    def exited(self):
        self.collect(is_major=True)
        self.process.log += '<event kind="jvm_end" tstamp="9.000000000"/>\n'
        return self.process.write()


def verdict(experiment):
    places = report(experiment, view="places")["places"]
    return next(place["verdict"] for place in places if place["function"] == "subject")


def leak_of_one_in(count):
    def shape(jvm, number):
        (jvm.garbage if number % count else jvm.kept).append(jvm.new())
        jvm.garbage.append(jvm.new("buffer"))
    return shape


def garbage(jvm, _number):
    jvm.garbage.append(jvm.new())


def window(size, fixed=0):
    def shape(jvm, number):
        made = jvm.new()
        if number > fixed:
            jvm.kept.append(made)
        if len(jvm.kept) > size:
            jvm.garbage.append(jvm.kept.popleft())
        jvm.garbage.append(jvm.new("buffer"))
    return shape


@pytest.mark.parametrize("minor_every", [50, 700, 1700, 2500, REQUESTS])
def test_garbage_does_not_grow(minor_every):
    assert verdict(Jvm(minor_every).serve(garbage).killed()) == "uncollected"


def test_a_collection_that_was_cut_short_proves_nothing():
    jvm = Jvm(REQUESTS).serve(garbage)
    jvm.collect(is_major=False, share=0.1)
    assert verdict(jvm.killed()) == "uncollected"


@pytest.mark.parametrize("ending", [Jvm.killed, Jvm.exited])
@pytest.mark.parametrize("one_in", [1, 50])
@pytest.mark.parametrize("minor_every", [50, 700, 2500])
def test_a_leak_among_garbage_grows(minor_every, one_in, ending):
    assert verdict(ending(Jvm(minor_every).serve(leak_of_one_in(one_in)))) == "growing"


def test_without_a_collection_only_the_last_one_tells():
    assert verdict(Jvm(REQUESTS).serve(leak_of_one_in(1)).killed()) == "uncollected"
    assert verdict(Jvm(REQUESTS).serve(leak_of_one_in(50)).exited()) == "growing"


def test_collections_that_free_nothing_count_too():
    assert verdict(Jvm(500).serve(lambda jvm, _: jvm.new()).killed()) == "growing"


@pytest.mark.parametrize("ending", [Jvm.killed, Jvm.exited])
@pytest.mark.parametrize("shape", [window(300), window(1200), window(600, fixed=500)],
                         ids=["small", "large", "with fixed entries"])
@pytest.mark.parametrize("minor_every, major_every", [(50, 200), (50, 1500), (700, 1400)])
def test_a_cache_that_waits_for_major_collections_does_not_grow(minor_every, major_every, shape,
                                                                ending):
    assert verdict(ending(Jvm(minor_every, major_every).serve(shape))) != "growing"


def test_the_gate_passes_garbage_and_fails_a_leak():
    gate = "check", "--kind", "java", "--max-growing", "0", "--allow", "java_uncollected", \
        "--allow", "killed"
    analyzer(*gate, Jvm(2500).serve(garbage).killed())
    analyzer(*gate, Jvm(2500).serve(leak_of_one_in(50)).killed(), status=1)


@pytest.mark.parametrize("collected_until", [0, REQUESTS // 10])
def test_a_gate_that_cannot_judge_says_so(collected_until):
    def late_leak(jvm, number):
        (jvm.kept if number > collected_until else jvm.garbage).append(jvm.new())
        if number == collected_until:
            jvm.collect(is_major=True)

    experiment = Jvm(REQUESTS).serve(late_leak).killed()
    gate = "check", "--kind", "java", "--allow", "java_uncollected", "--allow", "killed", experiment
    assert "--allow uncollected" in analyzer(*gate, "--max-growing", "1M", status=1).stdout
    analyzer(*gate, "--max-growing", "1M", "--allow", "uncollected")
    # Even if all of it is a leak, it is within this.
    analyzer(*gate, "--max-growing", 1000 * REQUESTS)
