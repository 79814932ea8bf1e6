"""The collect command: its options, the experiment's name, and the environment it makes."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import (COLLECT, LEAKS_ALLOWED, LIB, collect, compile_text, gprofng, record, report,
                     run, start, sums)
from on_disk import END_EXIT, END_SIGNAL, control, parameters, process_folders, wait_for_writers

LEAK = """#include <stdlib.h>
__attribute__((noinline)) void *leak(void) { void *volatile block = malloc(77); return block; }
int main(void) { return !leak(); }
"""


def refusal(*arguments, status=125, **options):
    """Returns the one line with which collect refuses; it must leave nothing behind."""
    before = sorted(Path().rglob("*"))
    result = collect(*arguments, status=status, **options)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    assert result.stderr.startswith("collect: ")
    assert sorted(Path().rglob("*")) == before
    return result.stderr


@pytest.mark.parametrize("options, expected", [
    ("", "H:on;scan:auto;"),
    ("-H off -p off", "H:off;scan:off;"),
    ("-H 100", "H:100;scan:off;"),
    ("-H1K-2M", "H:1024-2097152;scan:off;"),
    ("-F =a;b%", "H:on;scan:auto;F:=a%3Bb%25;"),
    ("-y USR1,r -l sigusr2", "H:on;scan:auto;y:10,r;l:12;"),
    ("-y 12 -l RTMIN+1", "H:on;scan:auto;y:12;l:35;"),
    ("-t 1.5", "H:on;scan:auto;t:0-1500000000;"),
    ("-t 250ms-2m", "H:on;scan:auto;t:250000000-120000000000;"),
    ("--depth=8 --depth 9 --sample 512K --seed 7",
     "H:on;scan:off;depth:9;sample:524288;seed:7;"),
    ("-j off --script-frames off -S off -L 10 -a off -z off", "H:on;scan:auto;"),
    ("--scan on --free-stacks on", "H:on;scan:on;free_stacks:on;"),
])
def test_options_reach_the_processes(options, expected):
    # The text of an option that is given again is not freed.
    assert parameters(record("true", options=options.split(), env=LEAKS_ALLOWED))[0] == expected


@pytest.mark.parametrize("option, value", [
    ("-H", "maybe"), ("-H", "9-3"), ("-H", "-5"), ("-F", "=("), ("-F", "all"), ("-a", "some"),
    ("-y", "KILL"), ("-y", "USR1,x"), ("-l", "0"), ("-l", "99"), ("-t", "5-2"), ("-t", "nan"),
    ("-S", "0"), ("-S", "1e999"), ("-L", "0"), ("-p", "on"), ("-j", "yes"), ("-z", "1"),
    ("--depth", "0"), ("--depth", "99999999999999999999"), ("--sample", "0"), ("--seed", "x"),
    ("-d", ""), ("--scan", "yes"), ("--free-stacks", "auto"),
])
def test_bad_value(option, value):
    assert f"bad value '{value}' for option '{option}': expected" in refusal(option, value, "true")


@pytest.mark.parametrize("typed, meant", [
    ("--dpeth", "--depth"), ("--samples=4", "--sample"), ("-depth", "--depth"),
    ("--output", "-o"), ("--quiet", "-q"), ("--script", "--script-frames"), ("-f", "-F"),
])
def test_mistyped_option_gets_a_suggestion(typed, meant):
    assert f"did you mean '{meant}'?" in refusal(typed, "true")


def test_other_mistakes_of_usage():
    assert "collect --help" in refusal("--frobnicate", "true")
    assert "needs a value" in refusal("-o")
    assert "no program" in refusal("-H", "on")
    assert "must end in .er" in refusal("-o", "run", "true")
    assert "different signals" in refusal("-y", "USR1", "-l", "10", "true")
    assert "No such file" in refusal("--module", "absent.so", "true")
    assert "shared library" in refusal("--module", __file__, "true")
    assert "absent/test.1.er: No such file" in refusal("-d", "absent", "true")


def test_help_and_version():
    assert "--depth N" in collect("--help").stdout
    assert collect("--version").stdout.startswith("collect (Heapledger) ")


def test_program_that_cannot_run():
    Path("plain").write_text("")
    for name, text in {"orphan": "#!/absent/sh\n", "junk": "\x7fELF\0\0"}.items():
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    assert "not found" in refusal("absent-program", status=127)
    assert "No such file" in refusal("./absent", status=127)
    assert "did you mean ./orphan?" in refusal("orphan", status=127)
    assert "Permission denied" in refusal("./plain", status=126)
    assert "Permission denied" in refusal("plain", status=126, env={"PATH": Path.cwd()})
    assert "directory" in refusal("/usr", status=126)
    assert "interpreter" in refusal("./orphan", status=126)
    assert "format" in refusal("./junk", status=126)


def test_script_without_an_interpreter_line():
    Path("script").write_text('echo "$1"\n')
    Path("script").chmod(0o755)
    assert collect("./script", "a b").stdout == "a b\n"


def test_names_count_up_and_the_command_to_read_is_printed():
    Path("a b").mkdir()
    assert collect("true").stderr.endswith(" analyzer test.1.er\n")
    assert collect("-q", "true").stderr == ""
    shutil.rmtree("test.1.er")
    assert collect("true").stderr.endswith(" analyzer test.3.er\n")
    assert collect("-d", "a b", "true").stderr.endswith(" analyzer 'a b/test.1.er'\n")


def test_only_an_experiment_is_replaced():
    collect("-o", "run.er", "true")
    assert "exists already" in refusal("-o", "run.er", "true")
    Path("work.er").mkdir()
    Path("work.er/log.xml").write_text("<diary/>")
    Path("file.er").write_text("mine")
    Path("link.er").symlink_to("run.er")
    for name in ("work.er", "file.er", "link.er", "link.er/"):
        assert "not an experiment" in refusal("-O", name, "true")
    assert "not found" in refusal("-O", "run.er", "absent-program", status=127)
    Path("run.er/outside").symlink_to("../work.er")
    collect("-O", "run.er", "false", status=1)
    assert control("run.er").end_status == 1 and Path("work.er/log.xml").exists()


def test_comments_are_shown_by_gprofng():
    experiment = record("true", options=["-C", "first <try>", "-C", "second"])
    shown = gprofng("display", "text", "-header", experiment).stdout
    assert "first <try>" in shown and "second" in shown


def test_order_of_preloaded_libraries():
    module, own = (compile_text("", "-shared", output=name) for name in ("module.so", "own.so"))
    result = collect("--module", "module.so", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": own})
    entries = [Path(entry).resolve() for entry in result.stdout.strip().split(":")]
    assert entries == [LIB / "heap.so", module, LIB / "libcollector.so", own]


def moved_collect(prefix):
    shutil.copytree(LIB, Path(prefix, "lib/heapledger"))
    Path(prefix, "bin").mkdir()
    return Path(shutil.copy(COLLECT, Path(prefix, "bin"))).absolute()


@pytest.mark.parametrize("prefix", ["with space", "with:colon", "$LIB"])
def test_moved_tree_serves_a_daemon_with_a_cleared_environment(prefix):
    program = compile_text(LEAK)
    Path("link").symlink_to(moved_collect(prefix))
    os.mkfifo("go")
    os.mkfifo("done")
    script = f"(read word < go; env -i {program}; echo > done) &"
    result = run(["./link", "-o", "run.er", "sh", "-c", script], env={"TMPDIR": Path.cwd()})
    assert "ld.so" not in result.stderr
    Path("go").write_text("\n")
    Path("done").read_text()
    wait_for_writers("run.er")
    assert sums(report("run.er"), "leak")["bytes"] == 77


def test_collect_under_collect_replaces_the_outer_entries():
    program, inner = compile_text(LEAK), moved_collect("inner")
    result = collect("-o", "outer.er", inner, "-o", "inner.er", "sh", "-c",
                     f"echo $LD_PRELOAD; {program}")
    assert result.stdout.strip() == parameters("inner.er")[1]
    assert sums(report("inner.er"), "leak")["allocs"] == 1
    assert sums(report("outer.er"), "leak")["allocs"] == 0


def test_end_is_recorded_in_the_last_image():
    experiment = record("sh", "-c", "exec sh -c 'kill -KILL $$'", status=-9)
    last = process_folders(experiment)[-1]
    assert last != experiment and control(last)[3:] == (END_SIGNAL, 9)
    log = (last / "log.xml").read_bytes()
    assert log.count(b'kind="exit"') == 1 and log.endswith(b"\n") and b"\0" not in log
    assert control(record("sh", "-c", "exit 3", status=3))[3:] == (END_EXIT, 3)


def test_static_program_says_why_and_its_children_are_followed():
    child = compile_text(LEAK, name="child.c")
    parent = compile_text(f'#include <stdlib.h>\nint main(void) {{ return system("{child}"); }}',
                          "-static")
    assert "statically linked" in collect("-o", "run.er", parent).stderr
    heap = report("run.er")
    assert any("statically linked" in warning for warning in heap["warnings"])
    assert sums(heap, "leak")["bytes"] == 77


def test_program_that_dies_in_the_loader():
    library = compile_text("", "-shared", output="libgone.so")
    program = compile_text(LEAK, "-Wl,--no-as-needed", library)
    library.unlink()
    assert "without having loaded" in collect("-o", "run.er", program, status=127).stderr
    assert any("without having loaded" in warning for warning in report("run.er")["warnings"])


def test_stop_is_told():
    program = compile_text("#include <stdlib.h>\nint main(void) { for (int i = 0; i < 99999; i++) "
                           "{ void *volatile block = malloc(1); free(block); } }")
    assert "size limit (-L)" in collect("-L", "1", program).stderr


def run_ranks(count, *arguments, variables=("PMI_RANK", "PMI_SIZE")):
    """Starts them all at once, and returns their statuses."""
    ranks = [start([COLLECT, *arguments], env=dict(zip(variables, (rank, count))),
                   stderr=subprocess.DEVNULL) for rank in range(count)]
    return [rank.wait(60) for rank in ranks]


def ranks_in(job):
    return sorted(folder.name for folder in Path(job).glob("*.er"))


@pytest.mark.parametrize("variables", [
    ("PMI_RANK", "PMI_SIZE"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
])
def test_each_rank_has_its_own_experiment(variables):
    program = compile_text(LEAK)
    assert run_ranks(8, "-o", "job.er", program, variables=variables) == [0] * 8
    assert ranks_in("job.er") == [f"M_r{rank}.er" for rank in range(8)]
    assert sums(report("job.er"), "leak")["allocs"] == 8
    assert run_ranks(2, "-o", "job.er", program, variables=variables) == [125] * 2
    assert run_ranks(3, "-O", "job.er", program, variables=variables) == [0] * 3
    assert sums(report("job.er"), "leak")["allocs"] == 3


def test_ranks_agree_on_a_default_name():
    collect("true")
    for count in (4, 6, 6):
        assert run_ranks(count, "true") == [0] * count
    assert [len(ranks_in(f"test.{number}.er")) for number in (1, 2, 3, 4)] == [0, 4, 6, 6]


def test_job_and_single_run_replace_each_other():
    collect("-o", "job.er", "sh", "-c", "/bin/true; /bin/true")
    assert run_ranks(4, "-o", "job.er", "true") == [125] * 4
    assert run_ranks(4, "-O", "job.er", "true") == [0] * 4
    assert len(list(Path("job.er").iterdir())) == 4
    collect("-O", "job.er", "true", env={"SLURM_JOB_ID": 5, "SLURM_PROCID": 0})
    assert ranks_in("job.er") == []
