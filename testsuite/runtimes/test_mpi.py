"""MPI jobs on local ranks, and the MPI_T variables."""
import shutil
from pathlib import Path

import pytest

import synthetic
from harness import (ANALYZER, COLLECT, LIB, LINKED, LIVE, METRICS, PROGRAMS, PYTHON, analyzer,
                     collect, compile_text, record, report, require, run, sums)
from mpi import KINDS

MEBIBYTE = 1 << 20
SECOND = 10**9


def compile_mpi(source, *flags, **options):
    return KINDS["mpich"]().compile(source, *flags, **options)


def mpiexec(ranks, *command, **options):
    return KINDS["mpich"]().run(ranks, *command, **options)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mpi")
    program = compile_mpi("mpi_ranks.c", output=folder / "mpi_ranks")
    mpiexec(4, COLLECT, "-H", "on", "-o", folder / "job.er", program)
    return folder / "job.er"


def check_balance(experiment):
    view = report(experiment, view="ranks")
    assert [row["rank"] for row in view["ranks"]] == [3, 2, 1, 0]
    peaks = [row["peak_bytes"] for row in view["ranks"]]
    assert [round((peak - peaks[3]) / MEBIBYTE / 16) for peak in peaks] == [3, 2, 1, 0]
    assert view["imbalance"] == pytest.approx(peaks[0] / (sum(peaks) / 4))
    assert view["totals"]["peak_bytes"] == sum(peaks)


def test_ranks_are_added_up(job):
    assert sorted(path.name for path in job.glob("*.er")) == [f"M_r{n}.er" for n in range(4)]
    assert sums(report(job), "hold_share")["bytes"] == 10 * 16 * MEBIBYTE


def test_peaks_and_imbalance(job):
    check_balance(job)
    assert "Imbalance: 1." in analyzer("ranks", job).stdout


def test_filter_by_rank(job):
    assert sums(report(job, "--rank", 2), "hold_share")["bytes"] == 3 * 16 * MEBIBYTE
    view = report(job, "--rank", "1-2", view="ranks")
    assert [row["rank"] for row in view["ranks"]] == [2, 1]


def test_clocks_of_ranks_need_not_agree(monkeypatch):
    """Each holds its block from its first second to its third, by a clock of its own."""
    for rank, uptime in enumerate((1, 5_000_000)):
        monkeypatch.setattr(synthetic, "START", uptime * SECOND)
        process = synthetic.Process(f"job.er/M_r{rank}.er")
        process.log = process.log.replace('tstamp="1.', f'tstamp="{uptime}.')
        process.malloc(1 * SECOND, 16, 100 + rank, "work")
        process.free(3 * SECOND, 16)
        process.write()
    assert report("job.er", "--to", "2s")["totals"]["leaked_bytes"] == 201
    assert report("job.er", "--to", "4s")["totals"]["frees"] == 2


def test_mappings_are_seen_under_ucx(job):
    assert "libucm" in run([require("ldd"), job.parent / "mpi_ranks"]).stdout
    mapped = sums(report(job, "--kind", "mmap"), "map_share")
    assert (mapped["bytes"], mapped["leaked_bytes"]) == (10 * MEBIBYTE, 0)


def test_ucx_still_sees_mappings():
    program = compile_text("""
        #include <sys/mman.h>
        #include <ucm/api/ucm.h>
        static volatile int calls;
        static void count(ucm_event_type_t type, ucm_event_t *event, void *context) { calls++; }
        int main(void)
        {
            if (ucm_set_event_handler(UCM_EVENT_MUNMAP, 0, count, 0) != UCS_OK) return 2;
            void *start = mmap(0, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            calls = 0;
            munmap(start, 8192);
            return calls != 1;
        }""", "-lc", "-lucm", "-lucs")
    assert 8192 in [stack["bytes"] for stack in report(record(program), "--kind", "mmap")["stacks"]]


def test_a_job_with_statistics_only(job):
    mpiexec(4, COLLECT, *LIVE, "--dump", "dump.csv", "-o", "live.er", job.parent / "mpi_ranks")
    check_balance("live.er")
    assert sorted(map(str, Path().glob("dump*"))) == [f"dump.r{n}.csv" for n in range(4)]


def test_a_run_without_ranks_has_no_such_view():
    assert "no MPI rank" in analyzer("ranks", record("true"), status=2).stderr


def test_256_ranks_take_no_more_memory_than_16():
    program = compile_text("""
        #include <stdlib.h>
        int main(void) { for (int i = 0; i < 20000; i++) { void *volatile kept = malloc(8); } }""")
    rank = record(program, options=("-z", "on", "-a", "off"))
    Path("job.er").mkdir()
    kibibytes = []
    for ranks in (range(16), range(16, 256)):
        for number in ranks:
            shutil.copytree(rank, f"job.er/M_r{number}.er")
        run([require("time"), "-f", "%M", "-o", "resident", ANALYZER, "ranks", "job.er"],
            env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
        kibibytes.append(int(Path("resident").read_text()))
    view = report("job.er", view="ranks")
    assert (len(view["ranks"]), view["totals"]["leaked_blocks"]) == (256, 256 * 20000)
    # The blocks of all ranks at once would take over 100 MiB.
    assert kibibytes[1] - kibibytes[0] < 16 * 1024


ADVICE = "put collect after the launcher"


def test_collect_before_the_launcher_says_which_order_to_use():
    launcher = [*KINDS["mpich"]().launcher, "-n", 2]
    assert collect("-o", "job.er", *launcher, "true").stderr.count(ADVICE) == 1
    assert analyzer("job.er").stdout.count(ADVICE) == 1
    assert ADVICE in analyzer("ranks", "job.er", status=2).stderr
    ranks = report("job.er", view="ranks")
    assert ranks["ranks"] == [] and any(ADVICE in warning for warning in ranks["warnings"])


@pytest.mark.parametrize("variables, is_rank", [
    (["OMPI_COMM_WORLD_RANK=1"], True), (["PMIX_RANK=0"], True),
    (["SLURM_PROCID=0", "SLURM_STEP_ID=0"], True), (["SLURM_PROCID=0", "SLURM_JOB_ID=7"], False)])
def test_a_launcher_is_known_by_its_variables(variables, is_rank):
    assert (ADVICE in collect("env", *variables, "true").stderr) == is_rank


def test_a_ranks_own_children_get_no_advice():
    assert ADVICE not in mpiexec(1, COLLECT, "env", "true").stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", KINDS)
def test_an_unmodified_tool_reads_the_variables(kind):
    mpi = KINDS[kind]()
    result = mpi.run(2, COLLECT, *LIVE, "-o", "job.er", mpi.compile("mpi_tool.c"))
    assert result.stdout.count("checked") == 2
    assert [row["rank"] for row in report("job.er", view="ranks")["ranks"]] in ([0, 1], [1, 0])


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", ["mpich", "openmpi"])
def test_the_librarys_memory_is_what_the_trace_has_under_it(kind):
    mpi = KINDS[kind]()
    program = mpi.compile("mpi_share.c", *LINKED)
    lines = mpi.run(2, COLLECT, "--live", "-o", "job.er", program).stdout.splitlines()
    assert len(lines) == 2
    parts = [word for part in ("libmpi", "libmpich", "libopen-pal", "libopen-rte", "libpmix")
             for word in ("--object", part)]
    for rank, level in (map(int, line.split()) for line in lines):
        heap = report("job.er", "--rank", rank, "--to", "read", *parts)
        called_back = sums(heap, "add_and_keep")["leaked_bytes"]
        assert called_back == 3 * MEBIBYTE
        mapped = report("job.er", "--kind", "mmap", "--rank", rank, "--to", "read", *parts)
        segments = sums(mapped, "shmat")["leaked_bytes"]
        assert level == heap["totals"]["leaked_bytes"] + segments - called_back > 5 * MEBIBYTE


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", ["mpich5", "openmpi5"])
def test_through_mpi4py(kind):
    mpi = KINDS[kind]()
    result = mpi.run(2, COLLECT, *LIVE, "--script-frames", "on", "-o", "job.er", mpi.python,
                     PROGRAMS / "scripts" / "mpi_variables.py")
    assert result.stdout.count("checked") == 2


def mock(*flags):
    """Returns the flags that link a program with the mock library instead of the real one."""
    compile_mpi("mpi_mock.c", "-DLIB", *flags, "-c", "-fPIC", output="mock.o")
    run(["gcc", "-shared", "mock.o", "-o", "libmock.so"])
    compile_mpi("mpi_mock.c", "-c", "-fPIC", output="tool.o")
    return ["tool.o", Path("libmock.so").absolute()]


@pytest.mark.parametrize("flags, expected", [((), "19 variables, index 18"),
                                             (("-DFOREIGN",), "1 variables, index 0")],
                         ids=["same ABI", "another ABI"])
def test_the_librarys_own_variables_stay_reachable(flags, expected):
    run(["gcc", *mock(*flags), "-o", "tool"])
    assert run(["./tool"]).stdout == "1 variables, index 0, value 42\n"
    assert collect(*LIVE, "./tool").stdout == f"{expected}, value 42\n"


@pytest.mark.parametrize("flags", [(), ("-DFOREIGN",)], ids=["same ABI", "another ABI"])
def test_looking_for_what_a_library_lacks_adds_no_event(flags):
    run(["gcc", *mock(*flags), "-o", "tool"])
    plain, live = (report(record("./tool", options=options)) for options in ([], ["--live"]))
    assert live["warnings"] == []
    assert [live["totals"][metric] for metric in METRICS] == \
        [plain["totals"][metric] for metric in METRICS]


def test_a_private_library_causes_no_unknown_free():
    run(["gcc", "-shared", *mock("-DFOREIGN"), "-o", "tool.so"])
    host = compile_text("""#include <dlfcn.h>
int main(void) { return ((int (*)(void))dlsym(dlopen("./tool.so", RTLD_NOW), "main"))(); }""")
    assert report(record(host, options=["--live"]))["warnings"] == []


def test_blocks_of_a_suspended_thread_are_no_unknown_frees():
    program = compile_text("""#include <heapledger/live.h>
#include <stdlib.h>
int main(void) {
    heapledger_live_suspend();
    void *volatile block = malloc(10);
    heapledger_live_resume();
    free(block);
}""", *LINKED)
    experiment = record(program, options=["--live"])
    assert report(experiment)["warnings"] == []
    assert report(experiment, view="errors")["errors"] == []


def test_a_library_that_a_plugin_loads_privately():
    run(["gcc", "-shared", *mock(), "-o", "tool.so"])
    result = collect(*LIVE, require(PYTHON), "-c", "import ctypes; ctypes.CDLL('./tool.so').main()")
    assert result.stdout == "19 variables, index 18, value 42\n"


def test_the_librarys_own_category_mem_keeps_its_name():
    run(["gcc", "-shared", *mock(), "-o", "tool.so"])
    code = """if True:
        import ctypes
        mpi, index = ctypes.CDLL("./tool.so"), ctypes.c_int()
        for name in b"heapledger", b"heapledger_MEM", b"MEM":
            print(mpi.MPI_T_category_get_index(name, ctypes.byref(index)), index.value)"""
    assert collect(*LIVE, require(PYTHON), "-c", code).stdout == "0 0\n0 1\n0 2\n"


def test_another_tool_in_front_of_the_library_is_still_called():
    wrapper = compile_text("""#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int MPI_T_pvar_get_num(int *count)
        {
            puts("wrapped");
            return ((int (*)(int *))dlsym(RTLD_NEXT, "MPI_T_pvar_get_num"))(count);
        }""", "-shared", "-fPIC", output="wrapper.so")
    tool, library = mock()
    run(["gcc", tool, wrapper, library, "-o", "tool"])
    lines = collect(*LIVE, "./tool").stdout.splitlines()
    assert (lines[0], lines[-1]) == ("wrapped", "19 variables, index 18, value 42")


def test_a_program_without_mpi_is_unharmed():
    require(LIB / "mpi.so")
    code = "import ctypes; print(ctypes.CDLL(None).MPI_T_pvar_get_num(None) != 0)"
    result = collect(*LIVE, require(PYTHON), "-c", code, env={"LD_BIND_NOW": 1})
    assert result.stdout == "True\n"
