"""Stacks through code without unwind tables, and the names of generated code."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from attaching import Recorder, let_anyone_trace
from harness import (BUILD, COLLECT, LINKED, analyzer, compile_program, compile_text,
                     function_names, gprofng, record, report, require, run, stacks_holding, start,
                     stop, sums, unavailable, wait_for_end)

NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
VERIFYING_COLLECT = BUILD / "verifying" / "bin" / "collect"
CHAIN = """#include <stdlib.h>
void *volatile kept;
__attribute__((noinline)) void inner(void) { kept = malloc(5000); }
__attribute__((noinline)) void middle(void) { inner(); kept = 0; }
int main(void) { middle(); return 0; }
"""


@pytest.fixture
def jit():
    return compile_program("generated_code.c", *LINKED)


def remove_maps(pids):
    for pid in pids.split():
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def record_jit(*command, **options):
    """The maps are gone before anything is analyzed."""
    remove_maps(run([VERIFYING_COLLECT, "-O", "run.er", *command], **options).stdout)
    return report("run.er")


def generated_frame(stack):
    return stack["frames"][function_names(stack).index("callback") + 1]


def leaks_by_name(heap):
    leaks = {}
    for stack in stacks_holding(heap, "callback"):
        name = generated_frame(stack)["function"]
        leaks[name] = leaks.get(name, 0) + stack["leaked_bytes"]
    return {name: size for name, size in leaks.items() if size}


def codes(heap):
    return heap["warning_codes"] + heap["note_codes"]


def test_frame_pointers_serve_where_there_is_no_table_and_are_marked():
    experiment = record(compile_text(CHAIN, *NO_TABLES, "-g0", "-fno-omit-frame-pointer"))
    heap = report(experiment)
    stack, = stacks_holding(heap, "inner")
    assert function_names(stack)[-1] == "_start" and stack["guessed"] and not stack["truncated"]
    assert [frame["function"] for frame in stack["frames"] if frame.get("caller_guessed")] == \
        ["inner", "middle", "main"]
    assert codes(heap) == ["guessed_stacks"]
    assert "middle  program (caller guessed)" in analyzer("heap", experiment).stdout


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-no-pie"]), ("gcc", ["-ffunction-sections", "-Wl,--gc-sections"]),
    ("clang", ["-gdwarf-5"])])
def test_debug_frame_serves_without_a_guess(compiler, flags):
    program = compile_text(CHAIN + "void unused(void) { middle(); kept = 0; }", *NO_TABLES, *flags,
                           compiler=compiler)
    assert ".debug_frame" in run([require("readelf"), "-S", program]).stdout
    stack, = stacks_holding(record_jit(program), "inner")
    assert function_names(stack)[:4] == ["malloc", "inner", "middle", "main"]
    assert function_names(stack)[-1] == "_start" and "guessed" not in stack


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_librarys_debug_frame_must_be_that_of_the_loaded_file(is_replaced):
    for name, text in ("first.so", CHAIN), ("other.so", CHAIN.replace("5000", "6000")):
        compile_text(text, *NO_TABLES, "-shared", "-fPIC", "-Dmain=entry", output=name)
    host = compile_text("""#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **words) {
    for (int i = 0; i < 2; i++) {
        void *library = dlopen("./first.so", RTLD_NOW);
        if (count > 1) rename("other.so", "first.so");
        ((int (*)(void))dlsym(library, "entry"))();
        dlclose(library);
    }
}""")
    stacks = [stack for stack in record_jit(host, *["replace"] * is_replaced)["stacks"]
              if stack["bytes"] in (5000, 6000, 10000)]
    assert {stack["bytes"]: not stack["truncated"] and "guessed" not in stack for stack in stacks} \
        == ({5000: False, 6000: True} if is_replaced else {10000: True})


def test_nothing_is_a_guess_where_there_are_tables():
    assert "guessed" not in analyzer("heap", "--format", "json", record(compile_text(CHAIN))).stdout


def test_a_false_frame_pointer_cuts_the_stack_and_adds_no_frame(jit):
    kinds = ["0", "8", "0xfffffffffffffff8", "0x7ffffffff000", "zeros", "numbers", "circle", "heap",
             "odd"]
    heap = record_jit(jit, *[word for kind in kinds * 2 for word in ("bp", kind)])
    stack, = stacks_holding(heap, "callback")
    assert stack["allocs"] == 2 * len(kinds) and stack["truncated"] and "guessed" not in stack
    assert function_names(stack) == ["malloc", "callback", ""]


def test_a_cut_stack_is_not_remembered_for_a_good_frame_pointer(jit):
    heap = record_jit(jit, "bp", "0", "bp", "outer", "bp", "zeros", "bp", "outer", "bp", "8")
    assert sorted((stack["allocs"], "main" in function_names(stack))
                  for stack in stacks_holding(heap, "callback")) == [(2, True), (3, False)]


@pytest.mark.parametrize("script, leaks", [
    ("map first call 100", {"first": 100}),
    ("call 100", {None: 100}),
    ("call 100 map late", {"late": 100}),
    ("map first call 100 map second call 20 map first call 3", {"first": 103, "second": 20}),
    ("map first call 100 remap other call 20 remap longer_one call 3",
     {"first": 100, "other": 20, "longer_one": 3}),
    ("map first call 100 unlink map second call 20 unlink", {"first": 100, "second": 20}),
    ("map first call 100 torn seco call 20", {"first": 120}),
    ("torn sec call 20 text ond\n call 3", {"second": 23}),
    ("text junk\n\n1\n0x\t0\tx\n map first call 100", {"first": 100}),
    ("call 100 map one map two", {"one or two": 100}),
    ("map <a&\"b%41> call 100", {"<a&\"b%41>": 100}),
    ("map parents fork call 100 fork call 20 map childs call 3", {"parents": 120, "childs": 3}),
    ("load first call 100 load second call 20 unload call 3",
     {"first": 100, "second": 20, None: 3}),
    ("call 100 load late", {None: 100}),
    ("load parents fork call 100", {"parents": 100}),
])
def test_code_has_the_name_that_it_had_then(jit, script, leaks):
    heap = record_jit(jit, *script.split(" "))
    assert leaks_by_name(heap) == leaks
    assert all("main" in function_names(stack) for stack in stacks_holding(heap, "callback"))


def test_a_killed_run_keeps_its_names(jit):
    heap = record_jit(jit, "map", "first", "call", 100, "kill", status=-signal.SIGKILL)
    assert leaks_by_name(heap) == {"first": 100}


def test_a_running_experiment_has_its_names(jit):
    process = start([COLLECT, "-O", "run.er", jit, *"map first call 100 wait".split()],
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    pid = process.stdout.readline()
    try:
        assert process.stdout.readline() == "waiting\n"
        assert leaks_by_name(report("run.er")) == {"first": 100}
        process.stdin.close()
        wait_for_end(process, 60)
    finally:
        stop(process)
        remove_maps(pid)


def test_attaching_takes_the_lines_that_were_there(jit):
    script = "map early wait call 100 map later call 20 wait"
    process = start([jit, *script.split()], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                    text=True, preexec_fn=let_anyone_trace)
    pid = process.stdout.readline()
    try:
        assert process.stdout.readline() == "waiting\n"
        with Recorder(process.pid):
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "waiting\n"
    finally:
        stop(process)
        remove_maps(pid)
    assert leaks_by_name(report("run.er")) == {"early": 100, "later": 20}


EVERYWHERE = "echo 10000 7fffffff0000 planted"


@pytest.mark.parametrize("script, leaks", [("call 100", {None: 100}),
                                           ("text \n call 100", {None: 100}),
                                           ("remap own call 100", {"own": 100})])
def test_an_earlier_processs_map_is_not_used(jit, script, leaks):
    heap = record_jit("sh", "-c", f'{EVERYWHERE} >/tmp/perf-$$.map; exec "$@"', "sh", jit,
                      *script.split(" "))
    assert leaks_by_name(heap) == leaks


@pytest.mark.parametrize("planting", ["ln -s $PWD/target $map", "mkfifo $map",
                                      "cp target $map; chown 65534 $map"])
def test_a_planted_file_is_not_used(jit, planting):
    if "chown" in planting and os.geteuid() != 0:
        unavailable("only root can make another user's file")
    heap = record_jit("sh", "-ec", f'{EVERYWHERE} >target; map=/tmp/perf-$$.map; {planting}; '
                      'exec "$@"', "sh", jit, "call", 100)
    assert leaks_by_name(heap) == {None: 100}
    assert "perf_map" in codes(heap)


def test_a_container_has_its_own_pid_and_folder(jit):
    unshare = [require("unshare"), "--user", "--map-root-user", "--mount", "--pid", "--fork",
               "--mount-proc"]
    if run([*unshare, "true"], status=None).returncode:
        unavailable("namespaces cannot be made here")
    # Both the build and the experiment may lie in /tmp.
    tops = {path.parts[2] for path in (BUILD, Path.cwd()) if path.parts[1] == "tmp"}
    binds = "".join(f"mkdir /mnt/{top}; mount --rbind /tmp/{top} /mnt/{top}; " for top in tops)
    record(*unshare, "sh", "-ec", f'mount -t tmpfs none /mnt; {binds} mount --rbind /mnt /tmp; '
           'exec "$@"', "sh", jit, "map", "inside", "call", 100)
    assert leaks_by_name(report("run.er")) == {"inside": 100}


def test_loaded_code_has_lines_and_gprofng_still_reads_it(jit):
    stack, = stacks_holding(record_jit(jit, "load", "select", "call", 100), "select")
    assert generated_frame(stack) == {"function": "select", "file": "/src/query.sql", "line": 20,
                                      "role": "generated", "caller_guessed": True}
    analyzer("unpack", "run.er")
    shown = gprofng("display", "text", "-functions", "run.er")
    assert "callback" in shown.stdout and shown.stderr == ""


def test_the_calls_do_nothing_without_the_profiler(jit):
    run([jit, "load", "select", "call", 100, "unload"])


@pytest.mark.parametrize("line, frame", [
    ("JS:~remember /srv/app.js:2:18", ("remember", "/srv/app.js", 2, "script")),
    ("JS:*'get size /my app/a.js:7:1", ("get size", "/my app/a.js", 7, "script")),
    ("LazyCompile:^ file:///my%20app/a.mjs:3", ("(anonymous)", "/my app/a.mjs", 3, "script")),
    ("$shop:add/2-CodeInfoPrologue", ("shop:add/2", None, None, "script")),
    ("$'Elixir.Enum':map/2", ("'Elixir.Enum':map/2", "<internal:otp>", None, "script")),
    ("$'Elixir.Mapper':'/'/2", ("'Elixir.Mapper':'/'/2", None, None, "script")),
    ("$global::call_light_bif", ("$global::call_light_bif", None, None, "generated")),
])
def test_names_of_runtimes_are_taken_apart(jit, line, frame):
    stack, = stacks_holding(record_jit(jit, "map", line, "call", 100), "callback")
    assert tuple(map(generated_frame(stack).get, ("function", "file", "line", "role"))) == frame


FORTRAN = """program phases
  character(len=20) :: label = 'data loaded'
  real(8), allocatable :: a(:), b(:), c(:), d(:)
  allocate(a(1000))
  call collector_sample(label)
  call collector_pause()
  allocate(b(20000))
  call collector_resume()
  allocate(c(300))
  call collector_terminate_expt()
  allocate(d(40000))
end program
"""


@pytest.mark.parametrize("library, names", [("ours", "ours"), ("ours", "gprofng's"),
                                            ("gprofng's", "gprofng's")])
def test_fortran_calls_the_api(library, names):
    flags, source = LINKED, FORTRAN
    if names == "ours":
        source = source.replace("collector_sample", "heapledger_mark").replace(
            "collector_pause", "heapledger_pause").replace("collector_resume", "heapledger_resume")
    if library != "ours":
        stubs = Path(require("/usr/lib/x86_64-linux-gnu/gprofng/libgp-collectorAPI.so"))
        flags = (stubs, f"-Wl,-rpath,{stubs.parent}")
    program = compile_text(source, "-O0", *flags, name="phases.f90", compiler="gfortran")
    run([program])
    experiment = record(program)

    def allocated(*options):
        heap = report(experiment, *options)
        return sums(heap, "phases")["bytes"] or sums(heap, "MAIN__")["bytes"]

    assert (allocated(), allocated("--at", "data loaded")) == (8 * 1300, 8 * 1000)
