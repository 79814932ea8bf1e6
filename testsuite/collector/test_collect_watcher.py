"""What collect's watcher gathers from outside: archived binaries and resident memory."""
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import (COLLECT, LEAKS_ALLOWED, collect, compile_program, compile_text, record, report,
                     run, start, sums, wait_until)
from on_disk import memory_readings

MIB = 1 << 20
LEAK = """#include <stdlib.h>
#include <unistd.h>
__attribute__((noinline)) void *NAME(void) { void *volatile block = malloc(77); return block; }
int main(int argc, char **argv) { return (argc > 1 && unlink(argv[1])) || !NAME(); }
"""


def leaking(function, *flags, output="app"):
    return compile_text(LEAK, f"-DNAME={function}", *flags, output=output)


def archived(experiment):
    return {path.name.split("_")[0] for path in Path(experiment).glob("archives/*")}


def test_choice_of_binaries():
    app = leaking("leak")
    assert archived(record(app)) == {"app"}
    assert archived(record(app, options=["-a", "off"])) == set()
    everything = archived(record(app, options=["-a", "on"]))
    assert {"app", "libc.so.6"} <= everything and not {"heap.so", "libcollector.so"} & everything


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_copied_experiment_has_its_names(build_id):
    app = leaking("leak", f"-Wl,--build-id={build_id}")
    run(["objcopy", "--only-keep-debug", app, "app.debug"])
    run(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", app])
    copy = shutil.copytree(record(app), "copy.er", copy_function=shutil.copyfile)
    app.unlink()
    Path("app.debug").unlink()
    heap = report(copy)
    assert heap["warnings"] == [] and sums(heap, "leak")["bytes"] == 77


def test_program_that_removes_itself_before_its_first_allocation():
    app = leaking("leak")
    assert sums(report(record(app, app)), "leak")["bytes"] == 77


def test_binary_rebuilt_during_the_run():
    leaking("first")
    leaking("second", output="next")
    wait = "until [ $(ls run.er/archives | grep -c 'app_.*[.]') = {} ]; do sleep 0.01; done"
    heap = report(record("sh", "-c", f"./app; {wait.format(1)}; mv next app; "
                                     f"./app; {wait.format(2)}; rm app"))
    assert sums(heap, "first")["bytes"] == sums(heap, "second")["bytes"] == 77


def test_debug_file_cut_short_while_it_is_archived():
    app = leaking("leak")
    run(["objcopy", "--only-keep-debug", app, "app.debug"])
    run(["objcopy", "--add-gnu-debuglink=app.debug", app])
    shrinking = compile_program("shrinking_file.c", "-shared", "-fPIC")
    # Work that meets a vanished page is abandoned, with the memory that it holds.
    outcome = collect("-o", "run.er", app, env={"LD_PRELOAD": shrinking, "SHRINK": "app.debug",
                                                "SHRINK_AT": 1, **LEAKS_ALLOWED})
    assert f"cannot archive {app}: it changed while it was being copied" in outcome.stderr
    assert sums(report("run.er"), "leak")["bytes"] == 77


def test_resident_memory_is_split_into_its_parts():
    program = compile_program("resident_parts.c")
    with start([COLLECT, "-q", "-S", "0.01", "-o", "run.er", "sh", "-c", f"{program} file; true"],
               stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        address = int(process.stdout.readline(), 16)

        def of_program():
            return [reading for reading in memory_readings("run.er") if reading.lineage]

        earlier = len(of_program())
        reading = wait_until(lambda: of_program()[earlier + 1:])[-1]
        rollup = Path(f"/proc/{reading.pid}/smaps_rollup").read_text()
    resident = int(rollup.split("Rss:")[1].split()[0]) * 1024
    assert sum(reading.parts.values()) == pytest.approx(resident, abs=MIB / 4)
    for part, least, slack in [("break", 8, 2.5), ("anonymous", 24, 1), ("stacks", 3, 1.5),
                               ("files", 16, 4), ("shared", 5, 0), ("profiler", 0.05, 8)]:
        assert least * MIB <= reading.parts[part] <= (least + slack) * MIB, part
    assert any(first <= address < first + size and held >= 24 * MIB
               for first, size, held, _ in reading.ranges)


def test_readings_can_be_turned_off():
    """The copy in the archive shows that the watcher has been at work."""
    script = f"{leaking('leak')}; until ls run.er/{{}}; do sleep 0.01; done"
    assert memory_readings(record("sh", "-c", script.format("memory.samples")))
    assert not memory_readings(record("sh", "-c", script.format("archives/app_*"),
                                      options=["-S", "off"]))
