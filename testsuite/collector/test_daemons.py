"""Processes that outlive the program, servers that change their user, and the files they leave."""
import os
import re
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (ANALYZER, COLLECT, LIB, LIVE, PYTHON, analyzer, collect, compile_program,
                     is_running, record, report, require, run, start, stop, sums, unavailable,
                     wait_until, watcher_named_in)

MEBIBYTE = 1 << 20
NOBODY, STRANGER = 65534, 65533
RUN = Path("run.er")


@pytest.fixture(autouse=True)
def daemon(monkeypatch):
    """Builds ./daemon in a folder that every user can reach, beside a copy of collect."""
    # A watcher may still be tidying while the folder is removed.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chmod(folder, 0o1777)
        monkeypatch.chdir(folder)
        shutil.copytree(LIB, "lib/heapledger")
        os.mkdir("bin")
        shutil.copy(COLLECT, "bin")
        compile_program("daemon.c")
        run(["chmod", "-R", "a+rX", "bin", "lib", "daemon"])
        yield
        Path("go").touch()
        if RUN.exists():
            wait_until(lambda: not Path("ready").is_symlink() or not is_running(ready()))


@pytest.fixture
def root():
    if os.geteuid() != 0:
        unavailable("only root can change its user")


def as_user(user):
    return [require("setpriv"), "--reuid", user, "--regid", user, "--clear-groups"]


def ready():
    return int(wait_until(lambda: os.readlink("ready")))


def has_open(pid, path):
    return Path(path).resolve() in [link.resolve() for link in Path(f"/proc/{pid}/fd").iterdir()]


def launch(role, *options, before=(), umask=0o022, **run_options):
    """Returns the pid of the watcher, once the daemon is ready."""
    said = run([*before, "bin/collect", "-o", RUN, *options, "./daemon", role], umask=umask,
               **run_options).stderr
    assert "still recording run.er" in said
    ready()
    return watcher_named_in(said)


def finish(watcher):
    Path("go").touch()
    wait_until(lambda: not is_running(watcher))


def served(heap):
    return sums(heap, "serve")["leaked_bytes"] // 1000


def assert_tidy(umask=0o022, owner=os.geteuid()):
    paths = {path: path.lstat() for path in [RUN, *RUN.rglob("*")]}
    assert sum(status.st_size for status in paths.values()) < 16 * MEBIBYTE
    for path, status in paths.items():
        mode = (0o755 if stat.S_ISDIR(status.st_mode) else 0o644) & ~umask
        assert (stat.S_IMODE(status.st_mode), status.st_uid) == (mode, owner), path
        assert "system.posix_acl_access" not in os.listxattr(path), path


def may_write(user):
    found = run([*as_user(user), "find", RUN, "-writable"], status=None).stdout
    return {os.path.relpath(path, RUN) for path in found.split()}


@pytest.mark.parametrize("options", [[], LIVE, ["--sample", "4K"]], ids=["all", "live", "sampled"])
def test_a_daemon_is_read_packed_and_archived(options):
    watcher = launch("large", "-z", "on", *options)
    assert any("still being recorded" in warning for warning in report(RUN)["warnings"])
    finish(watcher)
    assert not any("being recorded" in warning for warning in report(RUN)["warnings"])
    assert b"_f1\0" in (RUN / "memory.samples").read_bytes()
    assert (RUN / "_f1.er/heaptrace").stat().st_size == 0
    assert list(RUN.glob("archives/daemon*"))
    assert_tidy()


def test_a_daemon_has_its_highest_size_and_its_snapshot():
    finish(launch("large", "--scan", "on"))
    assert report(RUN, "--process", "_f1", view="memory")["highest_resident_bytes"] > 24 * MEBIBYTE
    assert (RUN / "_f1.er/pointers").stat().st_size > 1000


def test_collect_ends_as_the_program_did_and_the_watcher_holds_nothing_of_the_user():
    process = start([COLLECT, "-o", RUN, "./daemon", "dies"], stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    said = process.communicate(timeout=60)[1].decode()
    assert process.returncode == -signal.SIGUSR1
    stop(process)
    watcher = watcher_named_in(said)
    assert os.getsid(watcher) == watcher and os.readlink(f"/proc/{watcher}/cwd") == "/"
    assert Path(f"/proc/{watcher}/cmdline").read_text().strip("\0") == "heapledger-bg"
    finish(watcher)
    assert served(report(RUN)) == 1


def test_the_watcher_keeps_no_inherited_descriptor():
    with open("held", "w") as held:
        watcher = launch("plain", pass_fds=[held.fileno()])
    streams = [os.readlink(f"/proc/{watcher}/fd/{number}") for number in range(3)]
    assert streams == ["/dev/null"] * 3
    assert not has_open(watcher, "held")


def test_no_process_is_missed_between_forks_and_execs():
    watcher = launch("relay", "-z", "on")
    assert is_running(watcher)
    finish(watcher)
    assert {path.stat().st_size for path in RUN.glob("**/heaptrace")} == {0}
    assert served(report(RUN)) == 1


def test_a_static_launcher_is_waited_for():
    compile_program("daemon.c", "-static")
    watcher = launch("plain")
    assert is_running(watcher)
    finish(watcher)


def test_no_watcher_is_left_when_nothing_runs():
    said = collect("-o", RUN, "./daemon", "masked", env={"MASK": "22"}).stderr
    assert said == "collect: recorded run.er; read it with: analyzer run.er\n"


def test_the_watcher_ends_when_the_experiment_is_removed():
    watcher = launch("plain")
    wait_until(lambda: run(["rm", "-rf", RUN], status=None).returncode == 0)
    wait_until(lambda: not is_running(watcher))
    assert is_running(ready())
    Path("go").touch()
    wait_until(lambda: not is_running(ready()))


def test_a_service_that_is_stopped_is_tidied_and_its_signal_known():
    watcher = launch("plain")
    wait_until(lambda: b"_f1\0" in (RUN / "memory.samples").read_bytes())
    os.kill(watcher, signal.SIGTERM)
    os.kill(ready(), signal.SIGTERM)
    wait_until(lambda: not is_running(watcher))
    assert b"\0" not in (RUN / "_f1.er/log.xml").read_bytes()
    ends = re.search(r"(\S+) +(\S+) +_f1 ", analyzer("processes", RUN).stdout).groups()
    # Older kernels forget the signal once the process has been waited for.
    remembers = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 15)
    assert ends == ("signal", "15") or not remembers


def test_a_report_right_after_the_last_process_is_of_a_finished_experiment():
    launch("plain")
    finish(ready())
    assert report(RUN)["warnings"] == []


def test_a_second_signal_ends_the_watcher_and_the_daemon_goes_on():
    watcher = launch("plain")
    os.kill(watcher, signal.SIGTERM)
    os.kill(watcher, signal.SIGINT)
    wait_until(lambda: not is_running(watcher))
    Path("go").touch()
    wait_until(lambda: not is_running(ready()))
    assert served(report(RUN)) == 1


def test_the_first_process_of_a_namespace_tidies_what_ends_with_it(root):
    script = "./daemon master; until [ -L ready ]; do sleep 0.01; done; rm ready; exit 3"
    said = run([require("unshare"), "-pf", "--mount-proc", "bin/collect", "-o", RUN, "sh", "-c",
                script], status=3, umask=0o022).stderr
    assert "they were killed" in said and "recorded run.er" in said
    assert_tidy()
    assert served(report(RUN)) == 2


@pytest.mark.parametrize("own, programs", [(0o022, "0"), (0o022, "777"), (0o077, "0"), (0, "77")])
def test_modes_follow_the_umask_of_collect_alone(own, programs):
    user = NOBODY if os.geteuid() == 0 else None
    run([*(as_user(user) if user else []), "bin/collect", "-o", RUN, "--live", "./daemon",
         "masked"], umask=own, env={"MASK": programs})
    assert_tidy(own, user or os.geteuid())
    heap = report(RUN)
    assert (served(heap), heap["warnings"]) == (2, [])


def test_the_program_gets_its_own_umask():
    assert collect("sh", "-c", "umask", umask=0o700).stdout == "0700\n"


@pytest.mark.parametrize("options", [[], LIVE], ids=["all", "live"])
def test_workers_that_drop_privileges_are_recorded_and_their_user_gets_no_rights(root, options):
    watcher = launch("master", *options)
    assert may_write(NOBODY) == set()
    finish(watcher)
    assert_tidy()
    assert served(report(RUN)) == 2


@pytest.mark.parametrize("umask", [0o022, 0o077])
def test_a_server_that_changes_its_user_before_exec_is_recorded(root, umask):
    watcher = launch("cluster", "-z", "on", umask=umask)
    assert may_write(STRANGER) == set()
    finish(watcher)
    assert_tidy(umask)
    heap = report(RUN)
    assert (served(heap), heap["warnings"]) == (2, [])


def test_an_experiment_out_of_the_users_reach_is_explained(root):
    os.mkdir("private", 0o700)
    Path("go").touch()
    said = run(["bin/collect", "-d", "private", "./daemon", "cluster"]).stderr
    assert "choose another folder with -d" in said


def test_a_user_who_is_let_in_can_change_nothing_of_the_others(root):
    watcher = launch("mixed")
    assert {path.split("/")[0] for path in may_write(NOBODY)} == {".", "roster", "_f1_f1_f1.er"}
    for name in ("log.xml", "settings", "_f1.er", "archives", next(RUN.glob("anchor-*")).name):
        run([*as_user(NOBODY), "mv", RUN / name, RUN / "moved"], status=1)
    finish(watcher)
    assert served(report(RUN)) == 3


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_and_forged_files_lead_nowhere(root, link):
    watcher = launch("mixed", "-z", "on")
    victim = Path("victim").absolute()
    victim.write_text("untouched" * 1000)
    victim.chmod(0o600)
    forged = RUN / "_f7.er"
    run([*as_user(NOBODY), "sh", "-c", f"mkdir {forged} && ln -s .. {RUN}/_f8.er && "
         f"cp {RUN}/_f1_f1_f1.er/control {forged} && mkfifo {RUN}/other"])
    # Made here, since most systems keep the user from making a hard link to root's file.
    for name in ("log.xml", "map.xml", "heaptrace", "heaptrace.packed", "data.frameinfo", "live"):
        link(victim, forged / name)
    run([*as_user(NOBODY), "sh", "-c", rf"printf '1 _f7\n1 _f8\n1 _f1\n1 _/..\n' >> {RUN}/roster"])
    finish(watcher)
    status = victim.stat()
    assert (victim.read_text(), status.st_mode & 0o777) == ("untouched" * 1000, 0o600)
    assert not os.path.lexists(RUN / "other") and not os.path.lexists(RUN / "_f8.er")
    shutil.rmtree(forged)
    assert_tidy()
    assert served(report(RUN)) == 3


def test_a_forged_map_gets_no_private_file_archived(root):
    watcher = launch("mixed")
    Path("secret").write_bytes(Path("daemon").read_bytes() + b"private")
    os.chmod("secret", 0o600)
    forged, model = RUN / "_f7.er", RUN / "_f1_f1_f1.er"
    run([*as_user(NOBODY), "sh", "-c", f"cp -r {model} {forged} && sed -i s,/daemon,/secret, "
         f"{forged}/map.xml && echo '1 _f7' >> {RUN}/roster"])
    assert "/secret" in (forged / "map.xml").read_text()
    finish(watcher)
    copies = [path.read_bytes() for path in RUN.glob("archives/*") if path.is_file()]
    assert copies and not [copy for copy in copies if copy.endswith(b"private")]


def test_a_process_that_regains_root_follows_no_link(root):
    watcher = launch("borrows")
    Path("victim").write_text("untouched")
    run([*as_user(NOBODY), "ln", "-sf", Path("victim").absolute(), RUN / "_f1_f1.er/heaptrace"])
    finish(watcher)
    assert Path("victim").read_text() == "untouched"


def test_collect_survives_files_that_are_cut_short(root):
    process = start(["bin/collect", "-o", RUN, "./daemon", "foreground"], umask=0o022)
    try:
        wait_until(lambda: b"_f1\0" in (RUN / "memory.samples").read_bytes())
        os.kill(ready(), signal.SIGSTOP)
        run([*as_user(NOBODY), "truncate", "-s", "0", RUN / "_f1.er/control"])
        os.kill(ready(), signal.SIGKILL)
        assert process.wait(60) == 7
    finally:
        stop(process)
    wait_until(lambda: not may_write(NOBODY))


def test_settings_are_not_taken_from_the_tree():
    script = ('printf %08d 0 | dd of="$HEAPLEDGER_EXPERIMENT/tree" bs=1 conv=notrunc status=none '
              'seek=$(grep -abo heap.so "$HEAPLEDGER_EXPERIMENT/tree" | cut -d: -f1); '
              'sh -c "printenv LD_PRELOAD"')
    assert "/heap.so:" in collect("sh", "-c", script).stdout


def test_check_waits_for_processes_that_are_just_ending():
    launch("plain")
    check = start([ANALYZER, "check", "--max-peak", "1G", RUN], stdout=subprocess.DEVNULL)
    wait_until(lambda: check.poll() is not None or has_open(check.pid, RUN))
    Path("go").touch()
    assert check.wait(60) == 0


def test_check_passes_multiprocessing():
    code = ("import multiprocessing\n"
            "with multiprocessing.get_context('forkserver').Pool(1) as pool: pool.map(abs, [1])")
    analyzer("check", "--max-peak", "1G", record(require(PYTHON), "-c", code))


def test_check_gives_up_on_a_daemon():
    launch("plain")
    assert "--allow live" in analyzer("check", "--max-peak", "1G", RUN, status=1).stdout
