"""make install, uninstall, dist and deb: what they deliver must do the main job by itself."""
import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, ROOT, compile_program, require, run, sums

NOBODY = 65534
ORDINARY_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def make(*arguments, folder=BUILD.parent):
    """One at a time, since each installation writes its own heapledger.pc in the build folder."""
    return run(["flock", folder, "make", "-s", "-C", folder, *arguments], timeout=900)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if not path.is_dir()}


@pytest.fixture(name="public")
def public_folder():
    """A folder that an ordinary user can reach and write in, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


def check_main_job(prefix, folder):
    program = compile_program("short_lives.c", output=folder / "program")
    options = {"cwd": folder, "env": {"PATH": f"{prefix}/bin:{os.defpath}"}, **ORDINARY_USER}
    run(["collect", "-H", "on", program, "exec", "3"], **options)
    heap = json.loads(run(["analyzer", "heap", "--format", "json", "--limit", "0", "test.1.er"],
                          **options).stdout)
    assert heap["warnings"] == []
    found = sums(heap, "short_life")
    assert (found["allocs"], found["leaked_bytes"]) == (30, 150)
    assert "short_life" in run(["analyzer", "test.1.er"], **options).stdout


@pytest.mark.parametrize("installed, moved", [
    ("plain", "plain"), ("with space", "with space"), ("first", "moved")])
def test_installed_tree_works_for_an_ordinary_user(public, installed, moved):
    make("install", f"prefix={public / installed}")
    check_main_job((public / installed).rename(public / moved), public)


def test_pkg_config_builds_a_client_after_a_move():
    make("install", f"prefix={Path.cwd()}/first")
    prefix = Path("first").rename("new place").absolute()
    flags = run([require("pkg-config"), "--cflags", "--libs", "heapledger"],
                env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout
    headers = sorted(files_under(prefix / "include"))
    assert headers
    Path("client.c").write_text("".join(f"#include <{header}>\n" for header in headers) +
                                "int main(void) { collector_pause(); collector_resume(); }\n")
    run(["gcc", "-Wall", "-Werror", "client.c", *shlex.split(flags), "-o", "client"])
    run(["./client"], env={"LD_LIBRARY_PATH": prefix / "lib"})


@pytest.mark.parametrize("command, phrases", [
    ("collect", ["--sample BYTES", "-H on|off|N1[-N2]", "126 (the program cannot be run)"]),
    ("analyzer", ["callers-callees", "--listen [HOST:]PORT", "--send HOST:PORT"])])
def test_man_pages_hold_the_options_of_every_verb(command, phrases):
    make("install", f"prefix={Path.cwd()}")
    page = run([require("man"), "--warnings", command],
               env={"MANPATH": Path("share/man").absolute(), "MANWIDTH": 200, "LC_ALL": "C"})
    assert page.stderr == ""
    assert [phrase for phrase in phrases if phrase not in " ".join(page.stdout.split())] == []


@pytest.mark.parametrize("line, offers", [
    ("collect --sa", ["--sample"]),
    ("collect -q -z ", ["auto", "on", "off"]),
    ("collect -H on -q analyzer", ["analyzer"]),
    ("collect -H on ./app --sa", []),
    ("analyzer lea", ["leaks", "leaky.er"]),
    ("analyzer leaks --kind m", ["malloc", "mmap"]),
    ("analyzer export mt", ["mtrace"]),
    ("analyzer export mtrace --se", ["--send"])])
def test_bash_completes(line, offers):
    make("install", f"prefix={Path.cwd()}")
    Path("leaky.er").mkdir()
    script = """. "share/bash-completion/completions/$1"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        "_heapledger_$1" "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    shown = run(["bash", "-c", script, "bash", *line.split(" ")],
                env={"PATH": f"{Path.cwd()}/bin:{os.defpath}"})
    assert (shown.stdout.split(), shown.stderr) == (offers, "")


def test_uninstall_removes_ours_and_nothing_else():
    where = [f"DESTDIR={Path.cwd()}/staged root", "prefix=/opt/h"]
    make("install", *where)
    assert {"opt/h/bin/collect", "opt/h/bin/analyzer", "opt/h/lib/libheapledger.so",
            "opt/h/lib/pkgconfig/heapledger.pc"} <= files_under("staged root")
    Path("staged root/opt/h/lib/heapledger/theirs.so").touch()
    make("uninstall", *where)
    assert files_under("staged root") == {"opt/h/lib/heapledger/theirs.so"}


def test_debian_package_works(public):
    require("dpkg-shlibdeps")
    make("deb", f"PACKAGE_DIR={Path.cwd()}")
    package, = Path().glob("*.deb")
    assert "libdwarf" in run(["dpkg-deb", "--field", package, "Depends"]).stdout
    run(["dpkg-deb", "--extract", package, public / "root"])
    check_main_job(public / "root/usr", public)


def test_tarball_builds_out_of_tree_without_optional_parts(public):
    make("dist", f"PACKAGE_DIR={Path.cwd()}")
    tarball, = Path().glob("*.tar.gz")
    Path("work/objects").mkdir(parents=True)
    run(["tar", "-xf", tarball, "-C", "work"])
    without = [f"--without-{part}"
               for part in "java perl ruby python mpi microhttpd ncurses".split()]
    notice = run([f"../{tarball.name.removesuffix('.tar.gz')}/configure", *without, "CFLAGS=-O0",
                  "--enable-werror", f"--prefix={public}/my prefix"], cwd="work/objects").stdout
    assert "the Java module, which needs a JDK" in notice
    make("-j2", "install", folder="work/objects")
    shutil.rmtree("work")
    check_main_job(public / "my prefix", public)
    refusal = run([public / "my prefix/bin/analyzer", "serve", public / "test.1.er"], status=2)
    assert "built without libmicrohttpd" in refusal.stderr
    refusal = run([public / "my prefix/bin/analyzer", "top", public / "test.1.er"], status=2)
    assert "built without ncurses" in refusal.stderr


def test_configure_names_the_missing_package():
    failed = run([ROOT / "configure", "ZSTD_LIBS=-lno-such-library"], status=1)
    assert "apt-get install libzstd-dev\n" in failed.stderr
