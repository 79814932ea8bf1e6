"""Native experiments as Erlang memory traces, read by an independent decoder."""
import socket
import struct
import subprocess
from pathlib import Path

import pytest

import mtrace_stream as wire
from harness import (ANALYZER, COLLECT, METRICS, TESTSUITE, analyzer, compile_program, record,
                     report, start, stop, wait_until)

CARRIER_TAGS = (wire.CARRIER_ALLOC, wire.CARRIER_REALLOC, wire.CARRIER_FREE)


def export(experiment, *options):
    analyzer("export", "mtrace", experiment, "-o", "out.mtrace", *options)
    return wire.parse(Path("out.mtrace").read_bytes())


def totals(experiment):
    found = report(experiment)["totals"]
    return {metric: found[metric] for metric in METRICS}


def calls(stream, tag):
    return [(stream.types[entry["type"]], entry.get("size")) for entry in stream.entries
            if entry["tag"] == tag]


@pytest.fixture
def experiment():
    return record(compile_program("mtrace_export.c"), status=7)


def test_functions_become_types_and_the_status_is_kept(experiment):
    stream = export(experiment)
    assert calls(stream, wire.ALLOC) == [("make_table", 1000)]
    assert calls(stream, wire.REALLOC) == [("grow_table", 3000000)]
    assert calls(stream, wire.FREE) == [("grow_table", None)]
    assert (stream.entries[-1]["tag"], stream.entries[-1]["status"]) == (wire.EXIT, 7)
    assert sum(entry["dt"] for entry in stream.entries) >= 1000


def test_the_heap_segment_and_mappings_become_carriers(experiment):
    stream = export(experiment)
    wire.strict_totals(stream.entries, CARRIER_TAGS)
    sizes = {name: [entry["size"] for entry in stream.entries
                    if entry.get("user") == index and "size" in entry]
             for index, name in stream.allocators.items()}
    assert sizes["malloc"]
    assert sizes["mmap"][-3:] == [5 * 4096, 4096, 3 * 4096]


def test_one_process_is_chosen_and_inherited_blocks_are_left_out(experiment):
    told = analyzer("export", "mtrace", experiment, "-o", "out.mtrace").stderr
    assert "--process" in told and "threads" in told and "nanoseconds" in told
    stream = export(experiment, "--process", "_f1")
    assert calls(stream, wire.ALLOC) == [("in_child", 333)] and not calls(stream, wire.FREE)
    assert stream.entries[-1]["status"] == 9
    assert "no process 1" in analyzer("export", "mtrace", experiment, "-o", "out.mtrace",
                                      "--process", "1", status=2).stderr


def test_racing_reallocs_give_a_consistent_stream_with_our_totals():
    experiment = record(compile_program("mtrace_reallocs.c"))
    stream = export(experiment)
    assert wire.strict_totals(stream.entries) == totals(experiment)
    assert len(calls(stream, wire.REALLOC)) == 40000


def test_a_realloc_in_two_halves_stays_one_entry_unless_that_would_raise_the_peak():
    alloc, free, realloc, paired = 0, 1, 2, 8
    packets = [(1, alloc, 0, 0x10, 1000), (1, free, 0, 0x10, 0), (1, alloc, 0, 0x20, 100),
               (1, free, paired, 0x20, 0), (2, alloc, 0, 0x20, 50), (1, realloc, paired, 0x30, 200),
               (2, free, 0, 0x20, 0),
               (1, free, paired, 0x30, 0), (2, alloc, 0, 0x40, 900), (1, realloc, paired, 0x50, 10)]
    analyzer("import", "-", "-o", "made.er", input=b"+ 0x1 0x1\n")
    with open("made.er/heaptrace", "r+b") as chunk:
        chunk.seek(64)
        for number, (thread, call, flags, address, size) in enumerate(packets):
            time = (1 + 5000 * number) * 10**9
            chunk.write(struct.pack("<HHI5QII", 56, 5, thread, time, 2, size, address, 0, call,
                                    flags))
    entries = export("made.er").entries
    alias = 1 << 48 | 0x20
    assert [(entry["tag"], entry.get("new"), entry.get("old"))
            for entry in entries if "type" in entry][3:] == [
        (wire.ALLOC, alias, None), (wire.REALLOC, 0x30, 0x20), (wire.FREE, None, alias),
        (wire.FREE, None, 0x30), (wire.ALLOC, 0x40, None), (wire.REALLOC, 0x50, 0)]
    assert wire.strict_totals(entries) == totals("made.er")
    assert sum(entry.get("secs", 0) for entry in entries) == 5000 * 9


def test_the_rarest_functions_are_folded_past_the_limit():
    names = [b"f%d" % number for number in range(66000)] + [b"long" * 100]
    lines = [b"@ :(%s+1)[0x1] + %#x 0x8\n" % (name, 16 * (number + 1))
             for number, name in enumerate(names + names[-5:])]
    analyzer("import", "-", "-o", "many.er", input=b"".join(lines))
    stream = export("many.er")
    assert max(stream.types) <= 0xFFFF and stream.longest_row <= 128
    types = [name for name, _ in calls(stream, wire.ALLOC)]
    assert types[-5:-1] == ["f65996", "f65997", "f65998", "f65999"]
    assert types.count("(other functions)") == len(names) - (len(stream.types) - 2)


def test_an_export_imports_with_the_same_totals():
    experiment = record("perl", "-e", "my %h = map { $_ => 'x' x $_ } 1 .. 2000")
    export(experiment)
    analyzer("import", "out.mtrace", "-o", "again.er")
    assert totals("again.er") == totals(experiment)
    assert not report("again.er")["warnings"]


def test_send_delivers_what_a_file_gets():
    analyzer("import", TESTSUITE / "fixtures/mtrace/otp24-tiny.mtrace.zst", "-o", "vm.er")
    export("vm.er")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        address = f"127.0.0.1:{server.getsockname()[1]}"
        sender = start([ANALYZER, "export", "mtrace", "vm.er", "--send", address])
        with server.accept()[0] as peer, peer.makefile("rb") as received:
            assert received.read() == Path("out.mtrace").read_bytes()
    assert sender.wait(60) == 0
    assert "cannot connect" in analyzer("export", "mtrace", "vm.er", "--send", address,
                                        status=2).stderr


def test_follow_goes_on_until_the_program_ends():
    def has_first_call():
        return b"make_table" in analyzer("heap", "run.er", status=None, text=False).stdout

    program = start([COLLECT, "-o", "run.er", compile_program("mtrace_export.c"), "wait"],
                    stdin=subprocess.PIPE)
    try:
        wait_until(has_first_call)
        follower = start([ANALYZER, "export", "mtrace", "run.er", "--follow", "-o", "out.mtrace"])
        wait_until(lambda: b"make_table" in Path("out.mtrace").read_bytes())
        assert follower.poll() is None
        program.stdin.close()
        assert (program.wait(60), follower.wait(60)) == (7, 0)
    finally:
        stop(program)
    stream = wire.parse(Path("out.mtrace").read_bytes())
    assert calls(stream, wire.REALLOC) == [("(other functions)", 3000000)]
    assert stream.entries[-1]["status"] == 7
