"""Packing while a program runs, and `analyzer pack` and `unpack`."""
import contextlib
import itertools
import operator
import os
import random
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import (COLLECT, analyzer, collect, compile_program, gprofng, record, report, start,
                     stop, sums, wait_until)
from on_disk import PACKET, plain_chunks, process_folders, wait_for_writers

# Each round has its own seed, from 0 up.
KILL_ROUNDS = int(os.environ.get("HEAPLEDGER_KILL_ROUNDS", 9))
WORKERS = 3
ENDLESS = 10**12


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("counted_calls.c", output=tmp_path_factory.mktemp("bin") / "counted")


@pytest.fixture(scope="module")
def failing_writes(tmp_path_factory):
    """The environment that preloads it."""
    library = compile_program("failing_writes.c", "-shared", "-fPIC",
                              output=tmp_path_factory.mktemp("lib") / "failing.so")
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}


def finished_calls():
    path = Path("counts")
    data = path.read_bytes() if path.exists() else b""
    return struct.unpack_from("<Q56xQ56xQ", data) if data else (0,) * WORKERS


def assert_exact(experiment, unfinished=0):
    """Each worker's finished calls are there once, with at most `unfinished` more."""
    heap = report(experiment)
    for worker, finished in enumerate(finished_calls()):
        got = sums(heap, f"worker_{worker}")
        assert finished <= got["allocs"] <= finished + unfinished
        rounds, rest = divmod(got["allocs"], 251)
        assert got["bytes"] == rounds * (251 * 252 // 2) + rest * (rest + 1) // 2
        assert got["leaked_blocks"] <= unfinished
    return heap


def space(experiment, name):
    return sum(path.stat().st_blocks * 512 for path in Path(experiment).glob(f"**/{name}"))


def is_packed(experiment):
    return any(Path(experiment).glob("**/heaptrace.packed"))


def contents(experiment):
    return {folder.name: (plain_chunks(folder), (folder / "log.xml").read_bytes())
            for folder in process_folders(experiment)}


@contextlib.contextmanager
def running(program, *options):
    """A run that goes on until it is killed; every worker has begun."""
    process = start([COLLECT, *options, "-o", "run.er", program, "counts", ENDLESS],
                    stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: all(finished_calls()))
        yield process
    finally:
        stop(process)
        wait_for_writers("run.er")


def kill_program():
    """The child first: the end of its parent would be the end of collect."""
    for line in reversed(Path("run.er/roster").read_text().splitlines()):
        os.kill(int(line.split()[0]), signal.SIGKILL)


def test_small_experiment_stays_plain(program):
    experiment = record(program, "counts", 50_000)
    assert not is_packed(experiment)
    assert "unpack" not in (experiment / "log.xml").read_text()
    assert_exact(experiment)


def test_tree_is_packed_once_it_passes_32_mib(program):
    # No process alone has that much, and the first has ended by then.
    script = f"{program} first 1000; for i in 1 2; do {program} other 60000; done"
    experiment = record("sh", "-c", script)
    assert space(experiment, "heaptrace") == 0
    assert sums(report(experiment), "worker_1")["allocs"] == 121_000


def test_long_run_is_small_and_exact(program):
    calls = 1_000_000
    experiment = record(program, "counts", calls)
    assert space(experiment, "heaptrace*") <= 4 * 2 * calls * WORKERS
    assert assert_exact(experiment)["warnings"] == []


def test_packing_can_be_turned_off(program):
    experiment = record(program, "counts", 120_000, options=["-z", "off"])
    assert not is_packed(experiment) and space(experiment, "heaptrace") > 32 << 20


def test_chunks_are_handed_back_while_the_program_runs(program):
    """The program keeps pace with the packer, which it would outrun on a busy machine."""
    def unpacked():
        return sum(len(chunk) for folder in process_folders("run.er")
                   for chunk in plain_chunks(folder).values())

    step, bytes_per_call = 20_000, 2 * PACKET * WORKERS
    Path("counts").write_bytes(struct.pack("<192xQ", 1))
    with running(program, "-z", "on"), open("counts", "r+b", buffering=0) as counts:
        for limit in range(step, 100 * step, step):
            os.pwrite(counts.fileno(), struct.pack("<Q", limit), 192)
            wait_until(lambda: min(finished_calls()) == limit)
            wait_until(lambda: unpacked() < step * bytes_per_call)
            plain = sum(path.stat().st_size for path in Path("run.er").glob("**/heaptrace"))
            if limit * bytes_per_call > 4 * plain:
                break
        else:
            pytest.fail("the plain files grew with the run")
        # Read it while chunks come and go.
        os.pwrite(counts.fileno(), struct.pack("<Q", 2 * limit), 192)
        heap = report("run.er")
    assert sums(heap, "worker_0")["leaked_blocks"] <= 1
    assert_exact("run.er", unfinished=1)


@pytest.mark.parametrize("seed", range(KILL_ROUNDS))
def test_kill_neither_loses_nor_doubles(program, seed):
    chance = random.Random(seed)
    victim = ("program", "collect", "both")[seed % 3]
    with running(program, "-z", chance.choice(["on", "on", "auto"])) as process:
        calls = chance.randrange(400_000)
        wait_until(lambda: sum(finished_calls()) > calls)
        if victim == "program":
            kill_program()
            # Sometimes collect dies too, in its last packing.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(chance.choice([60, chance.uniform(0, 0.01)]))
        elif victim == "collect":
            process.kill()
            before = finished_calls()
            wait_until(lambda: min(map(operator.sub, finished_calls(), before)) > 20_000)
    before = assert_exact("run.er", unfinished=1)["totals"]
    analyzer(chance.choice(["pack", "unpack"]), "run.er")
    assert report("run.er")["totals"] == before
    shutil.rmtree("run.er")


@pytest.mark.parametrize("full_at", [6, 12, 24])
def test_full_disk_while_packing_loses_nothing(program, failing_writes, full_at):
    """One write may hold dozens of chunks, and there are 770."""
    result = collect("-z", "on", "-a", "off", "-S", "off", "-o", "run.er", program, "counts",
                     600_000, env=failing_writes | {"DISK_FULL_AT": full_at})
    assert "left unpacked" in result.stderr and "No space left" in result.stderr
    assert_exact("run.er")


def test_unpack_gives_back_the_same_packets(program):
    experiment = record(program, "counts", 20_000)
    before = contents(experiment)
    plain = space(experiment, "heaptrace")
    for verb in ("pack", "pack"):
        analyzer(verb, experiment)
        assert space(experiment, "heaptrace*") < plain / 10
        assert_exact(experiment)
    for verb in ("unpack", "unpack"):
        analyzer(verb, experiment)
        assert contents(experiment) == before and not is_packed(experiment)


def test_gprofng_is_told_to_unpack_and_then_reads_everything(program):
    experiment = record(program, "counts", 20_000, options=["-z", "on"])
    totals = assert_exact(experiment)["totals"]
    assert "analyzer unpack" in gprofng("display", "text", "-header", experiment).stdout
    analyzer("unpack", experiment)
    shown = gprofng("display", "text", "-heapstat", "-header", experiment).stdout
    assert "unpack" not in shown.replace(str(Path.cwd()), "") and "Warning" not in shown
    assert f"Total allocations {totals['allocs']} " in " ".join(shown.split())
    assert f"Total bytes {totals['bytes']} " in " ".join(shown.split())


def test_gprofng_is_told_also_when_collect_was_killed(program):
    with running(program, "-z", "on"):
        wait_until(lambda: all((folder / "heaptrace.packed").exists() and space(folder, "*.packed")
                               for folder in process_folders("run.er")))
    shown = gprofng("display", "text", "-header", "run.er")
    assert "analyzer unpack" in shown.stdout + shown.stderr


@pytest.mark.parametrize("verb", ["pack", "unpack"])
@pytest.mark.parametrize("fault", ["KILL_AT", "DISK_FULL_AT"])
def test_interruption_at_any_point_leaves_a_whole_experiment(program, failing_writes, verb, fault):
    original = record(program, "counts", 400, options=["-a", "off"])
    before = list(contents(original).values())
    totals = report(original, view="heapstat")["totals"]
    if verb == "unpack":
        analyzer("pack", original)
    for point in itertools.count(1):
        copy = shutil.copytree(original, f"copy{point}.er")
        result = analyzer(verb, copy, env=failing_writes | {fault: point}, status=None)
        assert result.returncode in (0, -signal.SIGKILL if fault == "KILL_AT" else 2)
        heap = report(copy, view="heapstat")
        assert (heap["totals"], heap["warnings"]) == (totals, [])
        analyzer("unpack", copy)
        assert list(contents(copy).values()) == before
        if result.returncode == 0:
            break
    assert point > 10


@pytest.mark.parametrize("verb", ["pack", "unpack"])
def test_running_writers_are_refused(program, verb):
    with running(program, "-z", "off", "-L", "4") as process:
        assert "still being recorded" in analyzer(verb, "run.er", status=2).stderr
        process.kill()
        process.wait()
        assert "still being recorded" in analyzer(verb, "run.er", status=2).stderr
        assert "still being recorded" in collect("-O", "run.er", "true", status=125).stderr
    analyzer(verb, "run.er")


@pytest.mark.parametrize("offset", [0, 100])
def test_damaged_record_is_reported_and_kept(program, offset):
    experiment = record(program, "counts", 5_000, options=["-z", "on"])
    packed = experiment / "heaptrace.packed"
    data = bytearray(packed.read_bytes())
    data[offset] ^= 0x10
    packed.write_bytes(data)
    assert "damaged" in analyzer("unpack", experiment, status=2).stderr
    assert packed.read_bytes() == data
    assert any("damaged" in warning for warning in report(experiment)["warnings"])


@pytest.mark.parametrize("name", ["heaptrace", "heaptrace.packed", "log.xml", "map.xml", "control"])
def test_no_link_is_followed(program, name):
    experiment = record(program, "counts", 100)
    outside, link = Path("outside").absolute(), experiment / name
    outside.write_bytes(link.read_bytes() + bytes(100) if link.exists() else b"")
    before = outside.read_bytes()
    link.unlink(missing_ok=True)
    link.symlink_to(outside)
    analyzer("pack", experiment, status=2)
    assert outside.read_bytes() == before


def test_ranks_of_a_job_are_packed(program):
    for rank in range(2):
        collect("-o", "job.er", program, "counts", 100, env={"PMI_RANK": rank})
    analyzer("pack", "job.er")
    assert space("job.er", "heaptrace") == 0
    assert sums(report("job.er"), "worker_2")["allocs"] == 200


def test_what_cannot_be_packed(program):
    Path("folder").mkdir()
    assert "folder" in analyzer("pack", "folder", status=2).stderr
    assert "no experiment" in analyzer("unpack", status=2).stderr
    gprofng("collect", "app", "-H", "on", "-p", "off", "-o", "stock.er", program, "counts", 10)
    before = Path("stock.er/heaptrace").read_bytes()
    assert "Heapledger's own" in analyzer("pack", "stock.er", status=2).stderr
    assert Path("stock.er/heaptrace").read_bytes() == before
