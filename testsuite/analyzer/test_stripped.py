"""Names that a stripped binary still has: MiniDebugInfo, and what its dynamic segment exports."""
import lzma
import os
import random
from pathlib import Path

import pytest

from harness import compile_text, record, report, require, require_library, run, sums
from symbolizing import DRIVER, code, functions, symbolize

CHAIN = """#include <stdlib.h>
void *volatile kept;
__attribute__((noinline)) static void hidden(void) { kept = malloc(5000); }
void exported(void) { hidden(); __asm__(""); }
"""
CALLER = "void exported(void); int main(void) { exported(); return 0; }"


def library(*flags):
    return compile_text(CHAIN, "-shared", "-fPIC", *flags, name="part.c", output="libpart.so")


def drop_section_headers(binary):
    run([require("llvm-objcopy"), "--strip-sections", binary])
    assert "no sections" in run(["readelf", "-S", binary]).stdout


def mini_debug_info(binary):
    """As Fedora makes it: only the symbols that are not exported."""
    run(["objcopy", "--only-keep-debug", binary, "mini"])
    run(["objcopy", "--strip-all", "--keep-symbol=hidden", "mini"])
    return Path("mini").read_bytes()


def embed(binary, packed):
    Path("mini.xz").write_bytes(packed)
    run(["objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", binary])


@pytest.mark.parametrize("flags", ["-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv",
                                   "-Wl,-Ttext-segment=0x400000"])
def test_every_export_is_found_without_section_headers(flags):
    names = {f"f{i}" for i in range(300)}
    binary = compile_text("".join(f"int {name}(void) {{ return {name[1:]}; }}" for name in names),
                          "-shared", "-fPIC", flags)
    offsets = code(binary)[1]
    drop_section_headers(binary)
    assert functions(binary, offsets=offsets) == (names, [])


def test_libc_has_the_same_names_without_section_headers():
    """Its aliases and old versions must be told apart as before."""
    run(["objcopy", "--remove-section=.note.gnu.build-id", "--remove-section=.gnu_debuglink",
         os.path.realpath(require_library("libc.so.6")), "libc"])
    offsets = code("libc")[1][::64]
    before = symbolize(offsets, "./libc")
    assert {"malloc", "free"} <= {frames[0][0] for _, frames in before[0]}
    drop_section_headers("libc")
    assert symbolize(offsets, "./libc") == before


@pytest.mark.parametrize("kind", ["no section headers", "MiniDebugInfo"])
def test_names_in_reports_from_the_archive(kind):
    Path("ballast.c").write_text("const char ballast[1 << 20] = {1};")
    part = library("ballast.c")
    program = compile_text(CALLER, part)
    if kind == "MiniDebugInfo":
        embed(part, lzma.compress(mini_debug_info(part)))
    else:
        drop_section_headers(part)
    experiment = record(program)
    part.unlink()
    heap = report(experiment)
    assert heap["warnings"] == [] and sums(heap, "exported")["bytes"] == 5000
    assert sums(heap, "hidden")["bytes"] == (5000 if kind == "MiniDebugInfo" else 0)
    assert report(experiment, view="holders")["holders"][0]["name"] == "kept"


@pytest.mark.parametrize("pack, cause", [
    (lambda mini: lzma.compress(mini)[:-40], "damaged xz data"),
    (lambda mini: mini, "damaged xz data"),
    (lambda mini: lzma.compress(b""), "not an ELF file"),
    (lambda mini: lzma.compress(mini[:-100]), "truncated ELF file"),
    (lambda mini: lzma.compress(mini + bytes(20 << 20), preset=0), "too large to unpack")])
def test_damaged_mini_debug_info(pack, cause):
    part = library()
    embed(part, pack(mini_debug_info(part)))
    assert functions(part) == (
        {"exported"}, [f"{part} (.gnu_debugdata): {cause}; only exported functions have names"])


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_damaged_dynamic_segment_is_a_problem_not_a_crash(style):
    part = library(f"-Wl,--hash-style={style},-z,noseparate-code,-z,norelro")
    offsets = "".join(f"{offset:x}\n" for offset in code(part)[1][::16])
    drop_section_headers(part)
    dice = random.Random(1)
    paths = [f"./damaged{i}" for i in range(300)]
    for path in paths:
        image = bytearray(part.read_bytes())
        for _ in range(dice.choice([4, 30])):
            image[dice.randrange(64, len(image))] = dice.choice([0, 255, dice.randrange(256)])
        Path(path).write_bytes(image)
    assert "damaged symbol table" in run([DRIVER, *paths], input=offsets).stdout
