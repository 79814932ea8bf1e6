"""collect -P across containers and users, and what it refuses."""
import ctypes
import mmap
import os
import shutil
import stat
import tempfile
from pathlib import Path

import pytest

from attaching import Recorder, Subject, code_of, known_calls, refusal, wait_for_state
from harness import (BIN, BUILD, COLLECT, collect, compile_program, compile_text,
                     function_names, report, require, require_library, run, stacks_holding,
                     unavailable, wait_until)
from mounts import mounted

NOBODY = 65534
AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
SYS_OPENAT, SYS_REMAP_FILE_PAGES, SYS_MOUNT, SYS_MPROTECT = 257, 216, 165, 10
PTRACE_SEIZE = 0x4206
WAITING = """#include <unistd.h>
    int main(void) { char byte; return write(1, "ready\\n", 6) + read(0, &byte, 1); }"""


def require_root():
    if os.geteuid():
        unavailable("this takes root")


@pytest.fixture
def public():
    """The current folder, which any user can enter, with a copy of collect."""
    require_root()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        shutil.copytree(BIN, f"{folder}/bin",
                        ignore=shutil.ignore_patterns("obj", "unit", "analyzer"))
        shutil.copytree(BUILD / "lib", f"{folder}/lib")
        os.chdir(folder)
        yield Path(folder)


def furnish(root, program):
    """A root directory in which the program has a path that the host lacks."""
    for folder in ("proc", "usr/srv", "lib64", "lib"):
        (root / folder).mkdir(parents=True)
    shutil.copy(program, root / "usr/srv/subject")
    shutil.copy(require_library("libc.so.6"), root / "lib")
    shutil.copy(require_library("ld-linux-x86-64.so.2"), root / "lib64")


def in_container(root, *options):
    return Subject(require("unshare"), "--mount", "--pid", "--fork", "--kill-child", *options,
                   f"--root={root}", "/usr/srv/subject", "blocked")


def descriptors(pid):
    return {int(path.name): path for path in Path(f"/proc/{pid}/fd").iterdir()}


@pytest.mark.parametrize("user", [0, NOBODY])
def test_from_the_host_into_a_container(user):
    with mounted("overlayfs") as root:
        furnish(root, compile_program("subject.c"))
        with in_container(root, "--mount-proc", f"--setuid={user}", f"--setgid={user}") as process:
            pid = process.child()
            wait_for_state(pid, "S")
            before = descriptors(pid)
            for name in ("first.er", "run.er"):
                with Recorder(pid, name=name):
                    assert Path(name, "memory.samples").exists()
                    for line in ("work", "fork", "exec"):
                        process.tell(line)
                    added = [path for number, path in descriptors(pid).items()
                             if number not in before]
                    assert len(added) == 2 and all(path.samefile(path / "..") for path in added), \
                        "nothing lies above what it is given"
                assert descriptors(pid) == before
            process.tell("exec")
        shutil.rmtree(root / "usr")
    heap = known_calls(times=3)
    assert heap["warning_codes"] == []
    frames = [frame for stack in stacks_holding(heap, "known_calls") for frame in stack["frames"]]
    assert {Path(frame["file"]).name for frame in frames if frame["function"] == "main"} == \
        {"subject.c"}
    assert not [frame for frame in frames if "heap.so" in str(frame)]
    parts = {part["part"]: part["bytes"] for part in report("run.er", view="memory")["ledger"]}
    assert 0 < parts["profiler"] < 20 << 20


def test_a_container_without_proc_is_refused():
    with mounted("tmpfs") as root:
        furnish(root, compile_program("subject.c"))
        with in_container(root) as process:
            assert "has no /proc" in refusal(process.child())
            process.tell()


def test_as_an_ordinary_user_into_a_container_of_theirs(public):
    furnish(public / "root", compile_program("subject.c"))
    if run([*AS_NOBODY, "unshare", "--user", "true"], status=None).returncode:
        unavailable("ordinary users cannot make namespaces here")
    with Subject(*AS_NOBODY, "unshare", "--map-root-user", "--mount", "--pid", "--fork",
                 "--kill-child", "--mount-proc", "--root=root", "/usr/srv/subject") as process, \
            Recorder(process.child(), prefix=AS_NOBODY, collect="bin/collect"):
        process.tell("work")
    assert known_calls()["warning_codes"] == []


@pytest.mark.parametrize("mode", [0o755, 0o700], ids=["in its reach", "out of its reach"])
def test_as_root_into_another_users_process(public, mode):
    (public / "records").mkdir()
    (public / "records").chmod(mode)
    with Subject(*AS_NOBODY, compile_program("subject.c")) as process, \
            Recorder(process.pid, "--live", name="records/run.er", collect="bin/collect"):
        for line in ("work", "fork", "exec", *["work"] * 20):
            process.tell(line)
    assert known_calls("records/run.er", 23)["warning_codes"] == []
    for path in Path("records").rglob("*"):
        assert (path.stat().st_uid, path.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH)) == (0, 0)


def test_as_an_ordinary_user(public):
    as_user = {"prefix": AS_NOBODY, "collect": "bin/collect"}
    with Subject(*AS_NOBODY, compile_program("subject.c")) as own, Subject("./subject") as roots:
        with Recorder(own.pid, **as_user):
            own.tell("work")
        assert "no permission: it belongs to user 0; run collect as root" in \
            refusal(roots.pid, **as_user)
        assert "lacks CAP_SYS_PTRACE" in \
            refusal(own.pid, prefix=("setpriv", "--bounding-set=-sys_ptrace"))
    known_calls()


def test_after_its_libc_and_program_were_replaced():
    require_root()
    shutil.copy(require_library("libc.so.6"), ".")
    with Subject(compile_program("subject.c"), env={"LD_LIBRARY_PATH": Path.cwd()}) as process:
        for name in ("libc.so.6", "subject"):
            os.unlink(name)
            shutil.copy("/bin/true", name)
        with Recorder(process.pid):
            process.tell("work")
    assert all("main" in function_names(stack)
               for stack in stacks_holding(known_calls(), "known_calls"))


@pytest.mark.parametrize("rule", [f"{SYS_MOUNT} kill", f"{SYS_REMAP_FILE_PAGES} kill",
                                  f"{SYS_REMAP_FILE_PAGES} fail",
                                  f"{SYS_MPROTECT} fail {mmap.PROT_EXEC}"])
def test_under_a_filter_that_spares_what_is_needed(rule):
    """The last is systemd's MemoryDenyWriteExecute."""
    require_root()
    with Subject(compile_program("subject.c")) as process:
        process.tell(f"filter {rule}")
        before = code_of(process.pid)
        with Recorder(process.pid):
            process.tell("work")
        process.tell()
        assert code_of(process.pid) == before
    known_calls()


def assert_refused_untouched(process, cause):
    maps = Path(f"/proc/{process.pid}/maps")
    before = maps.read_text()
    assert cause in refusal(process.pid)
    assert maps.read_text() == before and process.process.poll() is None


def test_a_filter_that_might_kill_it():
    with Subject(compile_program("subject.c")) as process:
        process.tell(f"filter {SYS_OPENAT} kill")
        assert_refused_untouched(process, "might kill it")
        process.tell()


def test_no_safe_point():
    with Subject(compile_program("subject.c")) as process:
        process.tell("deadlock")
        wait_until(lambda: Path(f"/proc/{process.pid}/syscall").read_text().startswith("202 "))
        assert_refused_untouched(process, "no thread came to a safe point")


def test_already_traced():
    with Subject(compile_program("subject.c")) as process:
        assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, process.pid, None, None) == 0
        assert_refused_untouched(process, "traces it already")


@pytest.mark.parametrize("flag, cause", [("-static", "statically linked"), ("-m32", "32-bit"),
                                         ("-static-pie", "statically linked")])
def test_a_program_that_cannot_load_the_collector(flag, cause):
    with Subject(compile_text(WAITING, flag)) as process:
        assert_refused_untouched(process, cause)


def test_musl():
    with Subject(compile_text(WAITING, compiler="musl-gcc")) as process:
        assert_refused_untouched(process, "it uses musl")


def test_too_old_a_glibc():
    for name in ("libc.so.6", "ld-linux-x86-64.so.2"):
        library = Path(require_library(name)).read_bytes()
        Path(name).write_bytes(library.replace(b"GLIBC_2.35\0", b"GLIBC_2.3x\0"))
        Path(name).chmod(0o755)
    with Subject(f"./{name}", "--library-path", ".", compile_program("subject.c")) as process:
        assert_refused_untouched(process, "its glibc is too old: the collector needs 2.35")


def test_one_that_is_being_recorded():
    with Subject(compile_program("subject.c")) as process, Recorder(process.pid):
        patched = code_of(process.pid)
        assert "another collect records it" in refusal(process.pid)
        assert code_of(process.pid) == patched
        process.tell("work")
    known_calls()
    with Subject(COLLECT, "-q", "-O", "run.er", "./subject") as launcher:
        pid = int(Path("run.er/roster").read_text().split()[0])
        assert "has had the collector from its start" in refusal(pid)
        launcher.tell()


def test_what_is_no_process():
    assert "no such process" in refusal(2**31 - 1)
    with Subject(compile_program("subject.c"), "blocked") as process:
        thread = max(int(name) for name in os.listdir(f"/proc/{process.pid}/task")
                     if int(name) != process.pid)
        assert f"that is a thread; give its process, {process.pid}" in refusal(thread)


@pytest.mark.parametrize("words, cause", [
    ("-P 0", "the id of one process"), ("-P 12,13", "the id of one process"),
    ("-P 2147483647 true", "no place for 'true'"), ("-P 2147483647 -j on", "'-j on' needs"),
    ("--scan on -P 2147483647", "'--scan on' needs"), ("--dump x -P 2147483647", "'--dump' needs"),
    ("--allocator a-b true", "what stands before malloc")])
def test_wrong_command_lines(words, cause):
    assert cause in collect(*words.split(), status=125).stderr
