"""Checks against a real Erlang, OTP 18 to 21: `make check-erlang ERLANG=PREFIX`.

`make check` leaves this file out, since current distributions ship no such Erlang.
"""
import os
import re
import subprocess
from pathlib import Path

import mtrace_stream as wire
from harness import ANALYZER, METRICS, analyzer, compile_program, record, report, run, start, stop

ERLANG = Path(os.environ.get("HEAPLEDGER_ERLANG") or "/usr")

# emem listens on all interfaces, so it gets a network of its own.
EMEM_SCRIPT = """
ip link set lo up
ulimit -v 4000000
timeout 60 "$1" -p 4711 -t -n -o > emem.txt &
until ss -Hltn | grep -q 4711; do sleep 0.05; done
"$2" export mtrace "$3" --send 127.0.0.1:4711 && wait $!
"""


def emem_peak(experiment, status):
    found = sorted(ERLANG.glob("lib/erlang/lib/tools-*/bin/emem"))
    assert found, f"no emem under {ERLANG}: set ERLANG to the prefix of an OTP 18 to 21"
    run(["unshare", "-rn", "sh", "-c", EMEM_SCRIPT, "sh", found[0], ANALYZER, experiment],
        status=status)
    text = Path("emem.txt").read_text()
    return int(re.search(r"Maximum:\D*(\d+)", text)[1]), text


def test_a_running_vm_is_imported_over_tcp():
    importer = start([ANALYZER, "import", "--listen", "0", "-o", "vm.er"], stdout=subprocess.PIPE,
                     text=True)
    try:
        address = importer.stdout.readline().split()[-1]
        run([ERLANG / "bin" / "erl", "+Mit", address, "+MMmcs", "0", "-noshell", "-eval",
             "B = binary:copy(<<1>>, 50000000), halt(byte_size(B) div 10000000)"], status=5)
        assert importer.wait(60) == 0
    finally:
        stop(importer)
    heap = report("vm.er")
    assert not heap["warnings"]
    largest = max(heap["stacks"], key=lambda stack: stack["peak_bytes"])
    assert [frame["function"] for frame in largest["frames"]] == ["binary", "binary_alloc"]
    assert largest["peak_bytes"] >= 50000000

    stream = wire.parse(analyzer("export", "mtrace", "vm.er", "-o", "-", text=False).stdout)
    assert stream.entries[-1]["status"] == 5
    assert wire.strict_totals(stream.entries) == {key: heap["totals"][key] for key in METRICS}
    # emem aborts after its report on a VM's own header.
    assert emem_peak("vm.er", status=None)[0] == heap["totals"]["peak_bytes"]


def test_emem_shows_the_peak_of_a_real_program():
    experiment = record("perl", "-e", "my %h = map { $_ => 'x' x ($_ % 999) } 1 .. 300000; exit 3",
                        status=3)
    peak, text = emem_peak(experiment, status=0)
    assert peak == report(experiment)["totals"]["peak_bytes"]
    assert re.search(r"exited with code: 3\b", text)


def test_emem_shows_the_peak_of_racing_reallocs():
    experiment = record(compile_program("mtrace_reallocs.c"))
    assert emem_peak(experiment, status=0)[0] == report(experiment)["totals"]["peak_bytes"]


def test_emem_reads_a_short_run_with_mappings_and_a_failed_realloc():
    experiment = record(compile_program("mtrace_export.c"), status=7)
    assert emem_peak(experiment, status=0)[0] == 3000000
