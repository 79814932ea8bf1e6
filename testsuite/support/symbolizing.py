"""Binaries to look into, and the symbolizer's answers through unit/symbolize.c."""
import re
from pathlib import Path

from harness import PROGRAMS, UNIT, build_once, compile_text, require, run

DRIVER = UNIT / "symbolize"
SAMPLE = PROGRAMS / "symbols_sample.cpp"
SMALL = """#include <stdlib.h>
static inline __attribute__((always_inline)) void *inner(int n) { return malloc(n); }
__attribute__((noinline)) int NAME(int n) { return *(int *)inner(n); }
int main(int argc, char **argv) { return NAME(argc); }
"""


def symbolize(offsets, *arguments, **options):
    """Returns [(address, [(function, file, line), ...]), ...] and the problems."""
    output = run([DRIVER, *arguments], input="".join(f"{n:x}\n" for n in offsets), **options).stdout
    locations, problems = [], []
    for line in output.splitlines():
        if line.startswith("@"):
            locations.append((int(line[1:], 16), []))
        elif line.startswith("!"):
            problems.append(line[1:])
        else:
            function, file, number = line.split("\t")
            locations[-1][1].append((function, file, int(number)))
    return locations, problems


def code(binary):
    """Returns the addresses of .text, and its file offsets."""
    sections = run(["readelf", "-SW", binary]).stdout
    found = re.search(r"\.text +PROGBITS +(\w+) (\w+) (\w+)", sections)
    address, offset, size = (int(number, 16) for number in found.groups())
    return range(address, address + size), range(offset, offset + size)


def functions(binary, *options, offsets=None, **run_options):
    locations, problems = symbolize(offsets or code(binary)[1], *options, binary, **run_options)
    return {frame[0] for _, frames in locations for frame in frames} - {""}, problems


def build_sample(compiler="g++", *flags, other_compiler=None, output="sample"):
    common = ["-O2", "-g", *flags]
    commands = ([require(compiler), *common, "-c", SAMPLE, "-o", "first.o"],
                [require(other_compiler or compiler), *common, "-DOTHER_UNIT", "-c", SAMPLE,
                 "-o", "other.o"],
                [compiler, *common, "first.o", "other.o", "-o", output])
    if "-gsplit-dwarf" in flags:  # The program names the folder where its .dwo files were made.
        for command in commands:
            run(command)
    else:
        build_once(*commands)
    return Path(output).absolute()


def build_small(name="first", *flags):
    return compile_text(SMALL, f"-DNAME={name}", *flags)


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run(["readelf", "-n", binary]).stdout)[1]
