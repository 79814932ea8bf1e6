"""--dump and its relatives."""
import csv
import os
import re
from pathlib import Path

import pytest

from harness import collect, compile_text, record, report, require, run

SOURCE = r"""
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
void *volatile kept;
__attribute__((noinline)) void keep_large(void) { kept = malloc(70000); }
__attribute__((noinline)) void drop_small(void) { kept = malloc(300); free(kept); }
int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    keep_large();
    if (argc > 2 && !strcmp(argv[2], "crowded")) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16});
        while (dup(1) >= 0) {}
    }
    if (!strcmp(mode, "signal")) raise(SIGUSR2);
    drop_small();
    if (!strcmp(mode, "fork")) { if (!fork()) { kept = malloc(5); _exit(0); } wait(0); }
    if (!strcmp(mode, "chdir") && chdir("/")) return 1;
    if (!strcmp(mode, "reuse")) dup2(open("own", O_WRONLY | O_CREAT, 0666), atoi(argv[2]));
    for (int i = 2; !strcmp(mode, "plugins") && i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "keep_large"))();
        dlclose(plugin);
    }
    return 0;
}
"""


@pytest.fixture
def program():
    return compile_text(SOURCE, "-rdynamic")


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def figures(path):
    return [[int(row[key]) for key in ("bytes", "frees", "live_bytes")] for row in rows(path)]


def test_csv_at_exit(program):
    record(program, "chdir", options=("--dump", "out.csv"))
    assert figures("out.csv") == [[70000, 0, 70000], [300, 1, 0]]
    assert rows("out.csv")[0]["location"].startswith("malloc < keep_large (program+0x")


def test_text_and_minimum(program):
    record(program, options=("--dump", "out", "--dump-min", "301"))
    table = [line.split() for line in Path("out").read_text().splitlines() if line[0] != "#"]
    assert [row[:2] for row in table] == [["bytes", "allocations"], ["70000", "1"]]
    assert "# peak 70300\n" in Path("out").read_text()


def test_signal_dump_has_offsets_that_addr2line_takes(program):
    record(program, "signal", options=("-l", "USR2", "--dump", "out.%n.csv"))
    assert [len(rows(f"out.{number}.csv")) for number in (1, 2)] == [1, 2]
    offset = re.match(r"malloc < program\+(\w+)", rows("out.1.csv")[0]["location"])[1]
    assert run([require("addr2line"), "-fe", program, offset]).stdout.startswith("keep_large\n")


@pytest.mark.parametrize("path, unnumbered", [("out.%p.csv", 0), ("out.csv", 1)])
def test_each_process_has_its_own_file(program, path, unnumbered):
    record(program, "fork", options=("--dump", path))
    assert sorted(figures(file)[0][0] for file in Path().glob("out*")) == [5, 70000]
    assert len(list(Path().glob("out.csv"))) == unnumbered


@pytest.mark.parametrize("path, name", [("out.csv", "out.r3.csv"), ("%r%%.csv", "3%.csv")])
def test_each_rank_has_its_own_file(program, path, name):
    record(program, options=("--dump", path), env={"PMI_RANK": 3, "PMI_SIZE": 4})
    assert len(rows(name)) == 2


def test_a_program_that_has_no_descriptor_left(program):
    record(program, "signal", "crowded", options=("-l", "USR2", "--dump", "out.%n.csv"))
    assert [len(rows(f"out.{number}.csv")) for number in (1, 2)] == [1, 2]


def test_a_child_that_has_no_descriptor_left(program):
    experiment = record(program, "fork", "crowded", options=("-H", "off", "--dump", "dump.%p"))
    assert report(experiment)["totals"]["leaked_bytes"] == 70005
    pids = [path.suffix[1:] for path in Path().glob("dump.*")]
    assert len(pids) == 2
    for pid in pids:
        assert Path(f"dump.{pid}").read_text().startswith(f"# pid {pid}\n")


def test_unloaded_libraries_keep_their_names(program):
    names = ['a,"b.so', "c.so"]
    plugins = [compile_text(SOURCE.replace("70000", str(size)), "-shared", "-fPIC", output=name)
               for size, name in zip((90000, 80000), names)]
    record(compile_text(SOURCE), "plugins", *plugins, options=("--dump", "out.csv"))
    assert [row["location"].split("+")[0] for row in rows("out.csv")[:2]] == \
        [f"malloc < {name}" for name in names]


def test_descriptor(program):
    output = collect("--dump-fd", 1, "--dump-format", "csv", program).stdout
    assert [row["bytes"] for row in csv.DictReader(output.splitlines())] == ["70000", "300"]


def test_a_reused_descriptor_is_left_alone(program):
    assert "could not be written" in collect("--dump-fd", 1, program, "reuse", 1).stderr
    errors = collect("--dump-fd", 2, program, "reuse", 2).stderr
    assert errors.startswith("# pid") and "keep_large" in errors
    assert Path("own").read_text() == ""


def test_a_pipe_without_a_reader_is_a_warning(program):
    os.mkfifo("pipe")
    assert "pipe could not be written" in collect("--dump", "pipe", program).stderr
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize("options, message", [
    (("--dump", "missing/out"), "No such file"), (("--dump", "."), "Is a directory"),
    (("--dump", "%x"), "followed by"), (("--dump-fd", "99"), "open for writing"),
    (("--dump-min", "1K"), "need '--dump'"), (("--dump-format", "xml"), "text or csv")])
def test_mistakes(options, message):
    assert message in collect(*options, "true", status=125).stderr
    assert list(Path().iterdir()) == []
