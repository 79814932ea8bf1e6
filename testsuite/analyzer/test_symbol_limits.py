"""A small binary cannot make the symbolizer keep any amount of memory."""
import re
import struct
from pathlib import Path

from harness import UNIT, compile_text, run

TOO_MANY = "too many lines, ranges and names"


def look_up_code(library):
    """Returns what the driver prints for each byte of code."""
    sections = run(["readelf", "-SW", library]).stdout
    start, size = (int(number, 16)
                   for number in re.search(r"\.text +PROGBITS +\w+ (\w+) (\w+)", sections).groups())
    offsets = "".join(f"{start + i:x}\n" for i in range(size))
    return run([UNIT / "symbolize", library], input=offsets).stdout


def test_a_compressed_flood_of_lines_is_damage():
    library = compile_text("int one(void) { return 1; }", "-shared", "-nostdlib")
    run(["objcopy", "--dump-section", ".debug_line=lines", library])
    table = Path("lines").read_bytes()[4:] + b"\x20" * 6_000_000
    Path("lines").write_bytes(struct.pack("<I", len(table)) + table)
    run(["objcopy", "--update-section", ".debug_line=lines", library])
    run(["objcopy", "--compress-debug-sections=zlib", library])
    output = look_up_code(library)
    assert library.stat().st_size < 100_000 and TOO_MANY in output
    assert re.search(r"^one\t.*program.c\t1$", output, re.M)


def test_a_flood_of_long_names_is_damage():
    """Without linker's names, every scope's name is kept with those of the scopes around it."""
    def scopes(n):
        return "::".join(f"s{n}_{level}" for level in range(40))
    functions = "".join(f"namespace {scopes(n)} {{ static inline __attribute__((always_inline)) "
                        f"void f() {{ kept = {n}; }} }}" for n in range(80))
    calls = "".join(f"space::{scopes(n)}::f();" for n in range(80))
    library = compile_text(f"#define space {'n' * 60000}\nvolatile int kept;"
                           f"namespace space {{ {functions} }} void all() {{ {calls} }}",
                           "-shared", "-nostdlib", "-fPIC", name="program.cpp")
    assert library.stat().st_size < 500_000 and TOO_MANY in look_up_code(library)
