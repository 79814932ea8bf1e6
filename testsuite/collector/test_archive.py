"""The archive's extracts of large binaries: small, and as good for names as the originals."""
import random
import shutil
from pathlib import Path

import pytest

from harness import (LEAKS_ALLOWED, collect, compile_program, compile_text, gprofng, record, report,
                     require, run, sums)
from symbolizing import SAMPLE, build_id, code, symbolize

MIB = 1 << 20
# What no name needs, and no compression would shrink.
BALLAST = '.section .rodata\n.incbin "ballast"\n.section .note.GNU-stack,"",@progbits\n'
KEEPER = """#include <stdlib.h>
static void *volatile shelf;
static inline __attribute__((always_inline)) void *inner(void) { return malloc(77); }
__attribute__((noinline)) static void keep(void) { shelf = inner(); }
int main(void) { keep(); return 0; }
"""


@pytest.fixture
def ballast():
    Path("ballast").write_bytes(random.Random(1).randbytes(2 * MIB))
    Path("ballast.s").write_text(BALLAST)
    return "ballast.s"


def archive_size(experiment):
    files = [path.stat() for path in Path(experiment, "archives").rglob("*") if path.is_file()]
    return sum({status.st_ino: status.st_size for status in files}.values())


def split_off_debug_file():
    run(["objcopy", "--only-keep-debug", "app", "app.debug"])
    run(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app"])


def share_with_dwz():
    shutil.copy("app", "twin")
    run([require("dwz"), "-m", Path("common.debug").absolute(), "app", "twin"])


@pytest.mark.parametrize("variant, change", [
    ("g++", None), ("clang++", None), ("g++ -gdwarf-4 -no-pie", None), ("g++ -gz=zlib", None),
    ("g++ -gz=zlib-gnu", None), ("g++ -Wl,--build-id=none", None), ("g++", share_with_dwz),
    ("g++ -g3", split_off_debug_file), ("g++ -g3 -Wl,--build-id=none", split_off_debug_file)])
def test_every_address_has_the_same_answer(ballast, variant, change):
    compiler, *flags = variant.split()
    other = compile_program(SAMPLE, "-c", "-DOTHER_UNIT", *flags, compiler=compiler, output="o.o")
    app = compile_program(SAMPLE, other, ballast, *flags, compiler=compiler, output="app")
    offsets = code(app)[1]
    if change:
        change()
    # Known by its checksum alone, a debug file is kept whole. Some objcopy pads it for the ballast.
    kept_whole = Path("app.debug").stat().st_size if "none" in variant and change else 0
    status = app.stat()
    identity = ["-s", status.st_size, "-t", int(status.st_mtime)] if "none" in variant else \
        ["-b", build_id(app)]
    before = symbolize(offsets, *identity, app)
    assert max(len(frames) for _, frames in before[0]) > 2 and before[1] == []
    experiment = record(app, status=None)
    for path in app, *Path().glob("*.debug"):
        path.unlink()
    assert symbolize(offsets, *identity, "-a", experiment / "archives", app) == before
    assert archive_size(experiment) - kept_whole < MIB


@pytest.mark.parametrize("kind", ["sha1", "none"])
def test_reports_outlast_a_rebuild(ballast, kind):
    app = compile_text(KEEPER, ballast, f"-Wl,--build-id={kind}")
    copy = shutil.copytree(record(app), "copy.er", copy_function=shutil.copyfile)
    compile_text(KEEPER.replace("keep", "other"))
    heap = report(copy)
    (stack,) = (stack for stack in heap["stacks"] if stack["bytes"] == 77)
    assert [(frame["function"], frame["line"]) for frame in stack["frames"][1:4]] == \
        [("inner", 3), ("keep", 4), ("main", 5)]
    assert heap["warnings"] == []
    assert report(copy, view="holders")["holders"][0]["name"] == "shelf"


def test_gprofng_has_the_functions(ballast):
    app = compile_text(KEEPER, ballast)
    experiment = record(app)
    app.unlink()
    assert archive_size(experiment) < MIB / 16
    shown = gprofng("display", "text", "-functions", "-header", experiment).stdout
    assert ["77", "1", "77", "1", "keep"] in [line.split() for line in shown.splitlines()]
    assert "No errors" in shown and "No warnings" in shown


@pytest.mark.parametrize("padding", ["text", "zeros"])
def test_long_sections(padding):
    """Text takes several slices. Zeros would shrink by more than the reader believes."""
    dice = random.Random(1)
    Path("padding").write_bytes(dice.randbytes(3 * MIB // 2).hex().encode() if padding == "text"
                                else bytes(8 * MIB))
    app = compile_text(KEEPER)
    run(["objcopy", "--dump-section", ".debug_str=strings", app])
    Path("strings").write_bytes(Path("strings").read_bytes() + Path("padding").read_bytes() + b"\0")
    run(["objcopy", "--update-section", ".debug_str=strings", app])
    experiment = record(app)
    app.unlink()
    heap = report(experiment)
    assert heap["warnings"] == [] and sums(heap, "inner")["bytes"] == 77
    if padding == "text":
        assert archive_size(experiment) < 2 * MIB


def test_binary_cut_short_while_it_is_extracted(ballast):
    app = compile_text(KEEPER, ballast)
    shutil.copy(app, "app.debug")
    run(["objcopy", "--strip-debug", "--add-gnu-debuglink=app.debug", app])
    # The debug file is in the queue by the time that the archive is made.
    cutter = compile_text("""#include <sys/syscall.h>
        #include <unistd.h>
        int mkdirat(int folder, const char *name, unsigned mode) {
            if (name[0] == 'a' && name[1] == 'r' && truncate("app.debug", 4096)) _exit(9);
            return syscall(SYS_mkdirat, folder, name, mode); }""", "-shared", "-fPIC",
                          name="cutter.c")
    outcome = collect("-o", "run.er", app, env={"LD_PRELOAD": cutter, **LEAKS_ALLOWED})
    assert "app.debug: it changed while it was being copied" in outcome.stderr
    assert sums(report("run.er"), "keep")["bytes"] == 77
