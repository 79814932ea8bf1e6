"""Streams of Erlang VMs: their values, their way back, and bad input."""
import gzip
import hashlib
import json
import os
import random
import re
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

import mtrace_stream as wire
from harness import (ANALYZER, METRICS, TESTSUITE, analyzer, function_names, gprofng, report,
                     require, run, start, stop, wait_until)
from mtrace_stream import (ALLOC, CARRIER_ALLOC, CARRIER_FREE, EXIT, FREE, REALLOC, STOP, TIME_INC,
                           entry)

FIXTURES = TESTSUITE / "fixtures" / "mtrace"
REAL_STREAMS = ["otp21-tiny", "otp21-exit42", "otp24-tiny", "otp24-killed", "otp24-oom"]
HEADER = wire.header([b"sys_alloc", b"ets_alloc"], [(b"db_term", 2), (b"heap", 1)])
BODY = [entry(ALLOC, type=1, new=0x1000, size=100, dt=1000),
        entry(ALLOC, type=2, new=0x2000, size=50, dt=5),
        entry(REALLOC, type=1, new=0x3000, old=0x1000, size=300),
        entry(FREE, type=2, old=0x2000, dt=1 << 20),
        entry(EXIT, status=42)]
SMALL = HEADER + b"".join(BODY)


def real_stream(name):
    return run([require("zstd"), "-dc", FIXTURES / f"{name}.mtrace.zst"], text=False).stdout


def import_bytes(data, name="vm.er", **options):
    return analyzer("import", "-", "-o", name, input=data, **options)


def exported(name="vm.er"):
    return analyzer("export", "mtrace", name, "-o", "-", text=False).stdout


def totals(name="vm.er", *options):
    found = report(name, *options)["totals"]
    return {metric: found[metric] for metric in METRICS}


def warnings(name="vm.er", *options):
    return json.dumps(report(name, *options)["warnings"])


def expected_totals(expected, part, prefix):
    values, entries = expected[part], expected["entries"]
    return {"allocs": entries[prefix + "alloc"] + entries[prefix + "realloc"] -
            values["oddities"].get("null_result", 0),
            "bytes": values["bytes_allocated"], "peak_bytes": values["peak_bytes"],
            "leaked_bytes": values["final_bytes"], "leaked_blocks": values["final_count"]}


@pytest.mark.parametrize("name", REAL_STREAMS)
def test_real_stream_has_its_values_and_comes_back(name):
    expected = json.loads((FIXTURES / f"{name}.json").read_text())
    analyzer("import", FIXTURES / f"{name}.mtrace.zst", "-o", "vm.er")
    assert totals() == expected_totals(expected, "blocks", "")
    assert totals("vm.er", "--kind", "carrier") == expected_totals(expected, "carriers", "crr_")
    assert ("cut short" in warnings()) == (expected["end"] != "exit")
    assert hashlib.sha256(exported()).hexdigest() == expected["sha256"]


@pytest.mark.parametrize("name", ["otp21-tiny", "otp24-oom"])
def test_stock_gprofng_shows_the_same_totals_and_names(name):
    import_bytes(real_stream(name))
    ours = totals()
    text = gprofng("display", "text", "-heapstat", "-functions", "-header", "vm.er").stdout
    figures = [int(number) for number in re.findall(r"(?:Heap size bytes|Total bytes(?: leaked)?"
                                                    r"|Total allocations) +(\d+)", text)]
    assert figures == [ours[key] for key in ("peak_bytes", "allocs", "bytes", "leaked_bytes")]
    assert "proc_tab" in text and "ll_alloc" in text and "No warnings" in text


def test_frames_are_block_type_and_allocator():
    import_bytes(SMALL)
    assert {tuple(function_names(stack)): stack["bytes"] for stack in report("vm.er")["stacks"]} \
        == {("db_term", "ets_alloc"): 400, ("heap", "sys_alloc"): 50}
    assert warnings() == "[]"


@pytest.mark.parametrize("second, names", [(2 << 7 | 1, {"t1", "t2"}), (2, {"t129", "t2"})])
def test_a_first_type_that_may_be_packed_is_settled_by_the_next(second, names):
    types = [(b"t%d" % index, 1) for index in range(1, 201)]
    import_bytes(wire.header([b"a"], types) + entry(ALLOC, type=1 << 7 | 1, new=8, size=1) +
                 entry(ALLOC, type=second, new=16, size=1) + entry(STOP))
    assert {function_names(stack)[0] for stack in report("vm.er")["stacks"]} == names


def random_header(rng):
    def name():
        return rng.choice([b"", b"a\0b", b"<&\"'%41%\n \xff", rng.randbytes(255), b"plain"])

    def surplus():
        return rng.randbytes(rng.choice([0, 0, 0, 1, 3000, 64000]))

    rows = [wire.allocator_row(rng.getrandbits(3), name(), rng.choices(range(9), k=count),
                               rng.getrandbits(16), surplus()) for count in (0, 2, 255)]
    rows += [wire.type_row(rng.getrandbits(rng.choice([3, 16])), name(), rng.getrandbits(3),
                           rng.getrandbits(16), surplus()) for _ in range(6)]
    rows.append(wire.row(rng.randint(3, 255), surplus()))
    rng.shuffle(rows)
    return wire.prolog(rng.getrandbits(16), rng.getrandbits(16), flags=rng.getrandbits(32),
                       minor=rng.getrandbits(32), segment=rng.getrandbits(16),
                       start=[rng.getrandbits(32) for _ in range(3)],
                       strings=(name(), name(), name()), surplus=surplus()) + \
        b"".join(rows) + wire.row(0, surplus())


def random_entry(rng, tag):
    if tag == wire.EXTENSION:
        return wire.row(tag, rng.randbytes(65532 if rng.random() < 0.01 else rng.randint(1, 50)))
    values = {name: rng.choice([0, 1, rng.getrandbits(rng.randint(1, 8 << bits))])
              for name, bits in wire.WIDTH_BITS.items()}
    values["usecs"] %= 1000000
    values["dt"] = values["dt"] >> 20 << 20 | values["dt"] % (1 << 20) % 1000000
    if rng.random() < 0.05:
        values["new"] = values["provider"] << 48
    return entry(tag, rng if rng.random() < 0.7 else None, **values)


@pytest.mark.parametrize("seed", range(24))
def test_random_streams_come_back_byte_for_byte(seed):
    rng = random.Random(seed)
    tags = rng.choices(range(ALLOC, wire.EXTENSION + 1), k=1500) + [[EXIT], [STOP], []][seed % 3]
    data = random_header(rng) + b"".join(random_entry(rng, tag) for tag in tags)
    import_bytes(data)
    assert exported() == data
    report("vm.er")


def test_calls_at_the_edges_follow_the_counting_rules():
    import_bytes(HEADER + b"".join([
        entry(REALLOC, type=1, new=0x10, old=0, size=7),
        entry(REALLOC, type=1, new=0, old=0x10, size=1 << 60),
        entry(ALLOC, type=1, new=0, size=1 << 50),
        entry(FREE, type=1, old=0),
        entry(ALLOC, type=1, new=0x20, size=1 << 33),
        entry(REALLOC, type=1, new=0, old=0x20, size=0),
        entry(ALLOC, type=1, new=0x30, size=0),
        wire.row(wire.EXTENSION, b"\1payload"),
        entry(EXIT)]))
    assert totals() == {"allocs": 3, "bytes": 7 + (1 << 33), "peak_bytes": 7 + (1 << 33),
                        "leaked_blocks": 2, "leaked_bytes": 7}
    assert warnings() == "[]"


def test_each_provider_has_its_own_addresses():
    import_bytes(HEADER + entry(CARRIER_ALLOC, provider=0, user=1, new=0x1000, size=4096) +
                 entry(CARRIER_ALLOC, provider=1, user=2, new=0x1000, size=1024) +
                 entry(ALLOC, type=1, new=0x1000, size=8) +
                 entry(CARRIER_FREE, provider=1, user=2, old=0x1000) + entry(EXIT))
    carriers = totals("vm.er", "--kind", "carrier")
    assert (carriers["peak_bytes"], carriers["leaked_bytes"]) == (5120, 4096)
    assert totals()["leaked_bytes"] == 8


def test_version_1_becomes_the_same_calls_in_version_2():
    import_bytes(wire.v1_header([b"sys_alloc"], [(b"one", 1), (b"two", 1)]) + b"".join([
        wire.v1_entry(3, type=2, new=0x1000, size=100, dt=3),
        wire.v1_entry(4, type=1, new=0xfffffff0, size=10),
        wire.v1_entry(5, new=0x2000, old=0x1000, size=200),
        wire.v1_entry(6, new=0x2000, size=70000),
        wire.v1_entry(8, secs=5000, usecs=999999),
        wire.v1_entry(7, old=0xfffffff0),
        wire.v1_entry(10, status=300, dt=1)]))
    assert totals() == {"allocs": 4, "bytes": 70310, "peak_bytes": 70010,
                        "leaked_blocks": 1, "leaked_bytes": 70000}
    stream = exported()
    assert wire.parse(stream).types == {1: "one", 2: "two"}
    assert stream.endswith(b"".join([
        entry(ALLOC, type=2, new=0x1000, size=100, dt=3),
        entry(REALLOC, type=1, new=0xfffffff0, size=10),
        entry(REALLOC, type=2, new=0x2000, old=0x1000, size=200),
        entry(REALLOC, type=2, new=0x2000, old=0x2000, size=70000),
        entry(TIME_INC, secs=5000, usecs=999999),
        entry(FREE, type=1, old=0xfffffff0),
        entry(EXIT, status=300, dt=1)]))


def test_a_stream_cut_at_any_byte_gives_what_is_whole():
    ends = [len(HEADER) + len(b"".join(BODY[:count])) for count in range(len(BODY))]
    for length in range(len(SMALL)):
        name = f"cut{length}.er"
        assert f"cut short at byte {length}," in import_bytes(SMALL[:length], name).stderr
        if length % 16 == 0 or length >= len(HEADER):
            heap = report(name)
            assert "cut short" in json.dumps(heap["warnings"])
            assert heap["totals"]["allocs"] == sum(end <= length for end in ends[1:4])
        if length >= len(HEADER):
            assert exported(name) == SMALL[:max(end for end in ends if end <= length)]


@pytest.mark.parametrize("data, message", [
    (b"\x7fELF" + bytes(60), "at byte 0: wrong start word"),
    (struct.pack(">III", wire.START_WORD, 3, 0), "at byte 4: unknown protocol version 3"),
    (SMALL[:12] + struct.pack(">I", 9) + SMALL[16:], "at byte 12: impossible prolog length 9"),
    (SMALL[:12] + b"\xff" * 4, "at byte 12: impossible prolog length 4294967295"),
])
def test_a_bad_start_leaves_no_experiment(data, message):
    assert message in import_bytes(data, status=2).stderr
    assert not Path("vm.er").exists()


@pytest.mark.parametrize("good, bad, cause, allocs", [
    (HEADER + BODY[0], b"\x2a", "unknown tag 42", 1),
    (HEADER + BODY[0], b"\x09\x00\x03", "impossible length 3", 1),
    (HEADER + BODY[0], entry(FREE, old=1, dt=1000000), "impossible time", 1),
    (HEADER + BODY[0], entry(TIME_INC, usecs=1000000), "impossible time", 1),
    (HEADER[:-3], b"\x02\x00\x02", "impossible length 2", 0),
    (HEADER[:-3], wire.row(2, b"\0\0\0\1\x09ab"), "impossible length 10", 0),
])
def test_a_fault_gives_offset_and_cause_and_keeps_what_came_before(good, bad, cause, allocs):
    message = f"at byte {len(good)}: {cause}"
    assert message in import_bytes(good + bad + BODY[1], status=2).stderr
    assert totals()["allocs"] == allocs
    assert message in warnings()
    assert exported() == good


def test_an_endless_header_is_refused():
    data = HEADER[:-3] + wire.row(77) * 140000
    assert "header is longer" in import_bytes(data, status=2).stderr


def test_bytes_after_the_end_are_reported():
    assert f"ends at byte {len(SMALL)}" in import_bytes(SMALL + SMALL).stderr
    assert exported() == SMALL


def test_unknown_frees_and_doubly_allocated_addresses_are_shown():
    import_bytes(HEADER + entry(FREE, type=1, old=0x99) * 3 +
                 entry(ALLOC, type=1, new=0x10, size=8) * 8 + entry(EXIT))
    assert totals()["leaked_bytes"] == 8
    assert re.search(r"\b3 frees", warnings()) and re.search(r"\b7 ", warnings())


def test_compressed_input_may_have_several_members_or_be_cut():
    data = real_stream("otp24-tiny")
    halves = (data[:5001], data[5001:])
    for name, packed in [
            ("gzip", b"".join(map(gzip.compress, halves))),
            ("zstd", b"".join(run(["zstd"], input=half, text=False).stdout for half in halves))]:
        import_bytes(packed, f"{name}.er")
        assert exported(f"{name}.er") == data
        assert "compressed data is cut short" in import_bytes(packed[:-99], f"{name}2.er").stderr
        kept = exported(f"{name}2.er")
        assert len(kept) > 4900 and data.startswith(kept)
    damaged = gzip.compress(data)[:-8] + bytes(8)
    assert "gzip data is damaged" in import_bytes(damaged, status=2).stderr


def test_memory_does_not_grow_with_the_stream():
    def peak_kilobytes(pairs):
        Path("long").write_bytes(HEADER + (BODY[1] + BODY[3]) * pairs)
        result = run([require("/usr/bin/time"), "-f", "%M", ANALYZER, "import", "long",
                      "-o", f"{pairs}.er"])
        return int(result.stderr.split()[-1])

    assert peak_kilobytes(500000) < peak_kilobytes(50000) + 2048


def test_a_file_size_limit_keeps_what_fitted():
    Path("long").write_bytes(HEADER + (BODY[1] + BODY[3]) * 20000)
    result = run(["sh", "-c", 'ulimit -f 1000; exec "$0" import long -o vm.er', ANALYZER], status=2)
    assert "cannot write vm.er: File too large" in result.stderr
    assert 0 < totals()["allocs"] < 20000


@pytest.mark.parametrize("arguments, message", [
    (["missing", "-o", "a.er"], "cannot read missing"),
    ([".", "-o", "a.er"], "Is a directory"),
    (["-", "-o", "taken.er"], "taken.er already exists"),
    (["-", "-o", "name"], "must end in .er"),
    (["-"], "needs -o"),
    (["--listen", "127.0.0.1:70000", "-o", "a.er"], "[HOST:]PORT"),
])
def test_bad_usage(arguments, message):
    os.mkdir("taken.er")
    assert message in analyzer("import", *arguments, status=2).stderr
    assert os.listdir() == ["taken.er"]


@pytest.fixture
def listener():
    process = start([ANALYZER, "import", "--listen", "0", "-o", "vm.er"], stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE, text=True)
    host, port = process.stdout.readline().split()[-1].split(":")
    assert host == "127.0.0.1"
    yield process, (host, int(port))
    stop(process)
    process.communicate()


def test_listening_copes_with_any_split_and_with_a_probe(listener):
    process, address = listener
    socket.create_connection(address).close()
    data = real_stream("otp24-tiny")
    with socket.create_connection(address) as peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for offset in range(len(data)):
            peer.sendall(data[offset:offset + 1])
        assert process.wait(60) == 0
    assert exported() == data


@pytest.mark.parametrize("way", ["close", "reset", signal.SIGINT, signal.SIGTERM])
def test_listening_keeps_what_it_has_when_someone_breaks_off(listener, way):
    process, address = listener
    whole = HEADER + BODY[0] + BODY[1]
    with socket.create_connection(address) as peer:
        peer.sendall(whole + BODY[2][:4])
        wait_until(lambda: b"heap" in Path("vm.er/map.xml").read_bytes())
        if way == "reset":
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        elif way != "close":
            process.send_signal(way)
            process.wait(60)
    assert process.wait(60) == 0
    assert "cut short" in process.stderr.read()
    assert exported() == whole


def test_an_interrupt_before_any_stream_leaves_nothing(listener):
    process, _ = listener
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 2
    assert not Path("vm.er").exists()


def test_a_running_import_can_be_followed(listener):
    _, address = listener
    with socket.create_connection(address) as peer:
        peer.sendall(HEADER + BODY[0])
        wait_until(lambda: b"db_term" in Path("vm.er/map.xml").read_bytes())
        follower = start([ANALYZER, "export", "mtrace", "vm.er", "--follow", "-o", "copy"])
        wait_until(lambda: Path("copy").read_bytes() == HEADER + BODY[0])
        peer.sendall(b"".join(BODY[1:]))
    assert follower.wait(60) == 0
    assert Path("copy").read_bytes() == SMALL
