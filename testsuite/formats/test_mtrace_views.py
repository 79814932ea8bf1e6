"""The views `allocators` and `block-types`."""
import json

import pytest

import mtrace_stream as wire
from harness import TESTSUITE, analyzer, compile_program, record, report
from mtrace_stream import ALLOC, CARRIER_ALLOC, CARRIER_FREE, EXIT, FREE, entry

FIXTURES = TESTSUITE / "fixtures" / "mtrace"
SECOND = 1 << 20


@pytest.fixture
def experiment():
    header = wire.header([b"sys_alloc", b"ets_alloc"], [(b"db_term", 2), (b"heap", 1)])
    analyzer("import", "-", "-o", "vm.er", input=header + b"".join([
        entry(CARRIER_ALLOC, user=2, new=0x10000, size=4000),
        entry(ALLOC, type=1, new=0x10000, size=1000),
        entry(ALLOC, type=2, new=0x500, size=700, dt=SECOND),
        entry(FREE, type=2, old=0x500, dt=10),
        entry(CARRIER_ALLOC, user=2, new=0x20000, size=5000, dt=10 * SECOND),
        entry(ALLOC, type=1, new=0x20000, size=200),
        entry(FREE, type=1, old=0x10000, dt=SECOND),
        entry(CARRIER_FREE, user=2, old=0x10000),
        entry(EXIT)]))
    return "vm.er"


def test_allocators_sets_blocks_against_carriers(experiment):
    assert [list(row.values()) for row in report(experiment, view="allocators")["allocators"]] == [
        ["ets_alloc", 1000, 4000, 0.25, 1200, 9000, 200, 5000],
        ["sys_alloc", 700, None, None, 700, None, 0, None]]


def test_block_types_gives_each_interval_its_levels(experiment):
    view = report(experiment, view="block-types")
    assert [row["until"] for row in view["intervals"]] == list(range(1, 14))
    assert view["intervals"][1] == {"until": 2, "live_bytes": 1000, "lowest_bytes": 1000,
                                    "highest_bytes": 1700}
    assert view["block_types"] == [
        {"name": "db_term", "highest_bytes": 1200, "live_bytes": [1000] * 11 + [1200, 200]},
        {"name": "heap", "highest_bytes": 700, "live_bytes": [0] * 13}]
    assert "until,live_bytes,lowest_bytes,highest_bytes,db_term,heap" in \
        analyzer("block-types", "--format", "csv", experiment).stdout


@pytest.mark.parametrize("name", ["otp21-exit42", "otp24-oom"])
def test_real_streams_have_their_values_per_type_and_allocator(name):
    expected = json.loads((FIXTURES / f"{name}.json").read_text())
    analyzer("import", FIXTURES / f"{name}.mtrace.zst", "-o", "vm.er")
    rows = {row["allocator"]: row for row in report("vm.er", view="allocators")["allocators"]}
    assert sum(row["peak_block_bytes"] for row in rows.values()) == expected["blocks"]["peak_bytes"]
    for user, values in expected["carriers"]["top_users_by_peak"].items():
        assert (rows[user]["highest_carrier_bytes"], rows[user]["final_carrier_bytes"]) == \
            (values["peak_bytes"], values["final_bytes"])
    types = {row["name"]: row for row in report("vm.er", view="block-types")["block_types"]}
    for block_type, values in expected["blocks"]["top_types_by_peak"].items():
        assert (types[block_type]["highest_bytes"], types[block_type]["live_bytes"][-1]) == \
            (values["peak_bytes"], values["final_bytes"])


def test_a_native_run_shows_functions_and_one_allocator():
    experiment = record(compile_program("mtrace_export.c"), status=7)
    assert report(experiment, view="block-types")["block_types"][0]["name"] == "grow_table"
    assert [row["allocator"] for row in report(experiment, view="allocators")["allocators"]] == \
        ["malloc"]


@pytest.mark.parametrize("view", ["allocators", "block-types"])
def test_several_experiments_are_refused(experiment, view):
    assert "one experiment" in analyzer(view, experiment, experiment, status=2).stderr
