"""The limits of doc/limits.md: up to each all is read, and past it the refusal costs little."""
import os
import resource
import struct

import pytest

import synthetic as s
from harness import IS_SANITIZED, analyzer, function_names, report

MEGABYTES, SECONDS = 512, 20
DEPTH = 16384
VIEWS = ("summary", "heap", "functions", "lines", "calltree", "timeline", "header", "counters")


def set_caps():
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (MEGABYTES << 20, MEGABYTES << 20))


def capped(*arguments, **options):
    """Everything that the analyzer says. ASan needs terabytes of addresses, so it caps itself."""
    result = analyzer(*arguments, preexec_fn=set_caps, **options,
                      env={"ASAN_OPTIONS": f"hard_rss_limit_mb={3 * MEGABYTES}"})
    return result.stdout + result.stderr


def one_block():
    process = s.Process()
    process.malloc(1, 16, 10, "work")
    return process


def chain(process, depth, frames_a_link=100):
    """Allocates from a stack of that depth, made of linked parts."""
    link = None
    for first in range(1, depth, frames_a_link):
        names = ["recurse"] * min(frames_a_link, depth - first)
        link = process.add_stack((*names[1:], f"part{first}"), link)
    process.add_stack(("malloc",), link)
    process.malloc(2, 32, 1000)
    return process


def test_the_deepest_stack_is_whole():
    heap = report(chain(one_block(), DEPTH).write())
    assert len(function_names(heap["stacks"][0])) == DEPTH and heap["warnings"] == []
    assert "Warning" not in capped(*VIEWS, "run.er")


@pytest.mark.parametrize("depth, frames_a_link", [(DEPTH + 1, 100), (500_000, 8000), (20_000, 1)])
def test_a_deeper_stack_is_cut(depth, frames_a_link):
    assert "deeper than 16384" in capped(*VIEWS, chain(one_block(), depth, frames_a_link).write())
    stack = report("run.er")["stacks"][0]
    assert stack["truncated"] and len(stack["frames"]) <= DEPTH and stack["bytes"] == 1000


def test_a_long_name_is_whole():
    process = s.Process()
    process.malloc(1, 16, 10, "n" * 1_000_000)
    assert function_names(report(process.write())["stacks"][0])[1] == "n" * 1_000_000
    capped(*VIEWS, "run.er")


@pytest.mark.parametrize("name", ["log.xml",
                                  pytest.param("map.xml", marks=pytest.mark.unsanitized)])
@pytest.mark.parametrize("start, repeated, words", [
    ('<event name="', "x", "longer than 4 MiB"), ("<event>", "x", "longer than 4 MiB"),
    ("<event>", "<a/>", "longer than 4 MiB"), ("<!--", "x", "longer than 4 MiB"),
    ("", "<a>", "nested too deeply")])
def test_an_endless_element_is_refused(name, start, repeated, words):
    with (one_block().write() / name).open("a") as file:
        file.write(start + repeated * (20_000_000 // len(repeated)))
    output = capped("run.er")
    assert words in output and "in 1 block" in output


@pytest.mark.parametrize("element", ['<field name="f" offset="0"/>', '<profpckt kind="9"/>',
                                     '<profile name="p"/>'])
def test_too_many_descriptions_are_refused(element):
    process = one_block()
    process.log += element * 255
    assert report(process.write())["warnings"] == []
    process.log += element * 200_000
    assert "more than 256" in capped(process.write())


def map_and_allocate(process, number, address, size):
    process.map.append(f'<event kind="map" object="function" vaddr="{address}" size="{size}" '
                       f'name="plugin{number}" role="caller"/>\n')
    process.malloc(10 * number + 1, 16 + 16 * number, 1, address + number % size)


def test_code_may_be_loaded_at_one_address_again_and_again():
    process = s.Process()
    for number in range(5000):
        map_and_allocate(process, number, 4096, 8192)
        process.map.append(f'<event kind="unmap" vaddr="4096" tstamp="0.{10 * number + 5:09}"/>\n')
    heap = report(process.write())
    assert len({function_names(stack)[1] for stack in heap["stacks"]}) == 5000
    assert heap["warnings"] == []


def test_too_many_overlapping_regions_are_refused():
    process = s.Process()
    for number in range(5000):
        map_and_allocate(process, number, 4096 + number, 1 << 20)
    assert "more than 4096 regions overlap" in capped(process.write())


@pytest.mark.parametrize("name", ["log.xml", "map.xml", "heaptrace", "heaptrace.packed",
                                  "data.frameinfo", "control", "memory.samples"])
def test_a_terabyte_of_holes_is_not_read(name):
    with (one_block().write() / name).open("ab") as file:
        file.truncate(1 << 40)
    assert "in 1 block" in capped("run.er")
    assert "out of memory" not in capped("pack", "run.er", status=None)


def test_a_table_of_statistics_with_a_terabyte_of_holes():
    process = s.Process(params="H:off;live:on;")
    header = struct.pack("<4sI16xQ216x", b"HLLV", 1, 248)
    account = struct.pack("<4Q3Q168x", 0, 248 + 224, 0, 0, 1, 0, 10)
    tally = struct.pack("<II2Q56x", 1, 0, 1, 10)
    (process.write() / "live").write_bytes(header + account + struct.pack("<Q", 1 << 33) + tally)
    os.truncate("run.er/live", 1 << 40)
    assert "in 1 block" in capped("run.er")


def test_so_many_threads_that_each_buffers_only_part_of_a_chunk():
    process = s.Process()
    for thread in range(1, 5001):
        process.malloc(thread, 16 * thread, 1, "idle", thread=thread)
    for i in range(3000):
        process.malloc(10_000 + i, 16 * (10_000 + i), i, "busy", thread=1 + i // 500 % 2 + i % 2)
    for verb in ("unpack", "pack"):
        analyzer(verb, process.write())
        assert report("run.er")["totals"]["leaked_bytes"] == 5000 + sum(range(3000))
