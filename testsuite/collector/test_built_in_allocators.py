"""Allocators inside an executable or a library, whose entries are patched."""
import re
import subprocess
from pathlib import Path

import pytest

from harness import (COLLECT, LIVE, PROGRAMS, collect, compile_program, compile_text,
                     function_names, record, report, require, require_library, run, stacks_holding,
                     sums, wait_until)

OWN = ("--allocator", "own_")
OWN_CALLS = {"allocs": 200, "bytes": 13_000, "leaked_blocks": 50, "leaked_bytes": 5000}
STATIC = {"jemalloc": "libjemalloc_pic.a", "tcmalloc": "libtcmalloc_minimal.a"}
LOADER = """#include <dlfcn.h>
    int main(int argc, char **argv) {
        for (int i = 0; i < 3; i++) {
            void *library = dlopen(argv[1], RTLD_NOW);
            if (argc > 2)
                ((void (*)(void))dlsym(library, argv[2]))();
            dlclose(library);
        }
    }"""
FILL = """#include <stddef.h>
    void *ALLOCATE(size_t), RELEASE(void *), *volatile sink;
    __attribute__((noinline)) void fill(void) {
        for (int i = 0; i < 1000; i++)
            if (sink = ALLOCATE(1000), i % 2)
                RELEASE(sink);
    }
    int main(void) { fill(); return 0; }"""
FILLED = {"allocs": 1000, "bytes": 1_000_000, "leaked_blocks": 500, "leaked_bytes": 500_000}


def counts(heap, function):
    found = sums(heap, function)
    del found["peak_bytes"]
    return found


def own_allocator(*flags, **options):
    has_wide_registers = " avx2 " in Path("/proc/cpuinfo").read_text()
    width = ("-mavx2", "-DWIDTH=32") if has_wide_registers else ()
    return compile_program("own_allocator.c", *width, *flags, **options)


def filler(prefix, *flags, **options):
    return compile_text(FILL, f"-DALLOCATE={prefix}malloc", f"-DRELEASE={prefix}free", *flags,
                        **options)


def prefixed_jemalloc(prefix):
    names = "malloc free calloc realloc posix_memalign aligned_alloc memalign valloc mallocx " \
        "rallocx xallocx dallocx sdallocx malloc_usable_size"
    run([require("objcopy"), *(f"--redefine-sym={name}={prefix}{name}" for name in names.split()),
         require_library(STATIC["jemalloc"]), "libprefixed.a"])
    return "libprefixed.a", "-lm"


@pytest.mark.parametrize("options", [(), LIVE, ("--scan", "on")], ids=["plain", "live", "scan"])
@pytest.mark.parametrize("allocator", STATIC)
def test_a_static_allocator_gives_the_counts_of_glibc(allocator, options):
    on_glibc = report(record(compile_program("every_call.cpp")))
    program = compile_program("every_call.cpp", require_library(STATIC[allocator]))
    found = report(record(program, options=options))
    assert counts(found, "every_call") == counts(on_glibc, "every_call")
    assert counts(found, "every_call")["leaked_bytes"] == 1000 * 5000
    assert set(found["warning_codes"]) <= {"live_only"}
    if "--scan" in options:
        assert sum(stack["lost_blocks"] for stack in stacks_holding(found, "every_call")) > 990


@pytest.mark.parametrize("allocator, env", [
    ("jemalloc", {}), ("jemalloc", {"MALLOC_CONF": "dss:primary"}), ("tcmalloc", {})],
    ids=["jemalloc", "jemalloc on sbrk", "tcmalloc"])
def test_old_pointers_in_its_free_space_hide_no_loss(allocator, env):
    program = compile_text("""#include <stdlib.h>
        __attribute__((noinline)) void lose(void) {
            void *volatile *holders[100];
            for (int i = 0; i < 100; i++)
                holders[i] = malloc(200), holders[i][9] = malloc(48);
            for (int i = 0; i < 100; i++)
                free((void *)holders[i]);
        }
        int main(void) { lose(); }""", require_library(STATIC[allocator]), "-lm", "-lstdc++")
    found = report(record(program, env=env))
    assert sum(stack["lost_blocks"] for stack in stacks_holding(found, "lose")) >= 99
    assert found["warning_codes"] == []


def test_calls_by_the_constructors_of_libraries_count():
    """libstdc++ allocates its pool for exceptions before ours run."""
    jemalloc = require_library(STATIC["jemalloc"])
    totals = [report(record(compile_program("every_call.cpp", *flags)))["totals"]
              for flags in ((), (jemalloc,))]
    assert (totals[0]["allocs"], totals[0]["leaked_blocks"]) == \
        (totals[1]["allocs"], totals[1]["leaked_blocks"])


@pytest.mark.parametrize("prefix", ["je_", "_rjem_", "duckdb_je_"])
def test_jemalloc_under_a_prefix(prefix):
    found = report(record(filler(prefix, *prefixed_jemalloc(prefix))))
    assert (counts(found, "fill"), found["warning_codes"]) == (FILLED, [])


def test_a_function_that_is_only_named_like_one_is_not_hooked():
    names = ("my_mallocx", "je_malloc", "mi_malloc", "tc_malloc")
    found = report(record(compile_text(
        "#include <stdlib.h>\n" +
        "".join(f"__attribute__((noipa)) void *{name}(char *text) {{ return malloc(*text); }}\n"
                for name in names) +
        "int main(void) { " + "".join(f'{name}("\\7");' for name in names) + "}")))
    assert (found["totals"]["bytes"], found["warning_codes"]) == (4 * 7, [])


def test_hidden_in_a_library_whose_symbols_are_in_a_debug_file():
    library = filler("je_", "-shared", "-fPIC", "-Wl,--exclude-libs=ALL",
                     "-Wl,--no-as-needed", *prefixed_jemalloc("je_"), output="libfill.so")
    for step in (("--only-keep-debug", library, "libfill.debug"),
                 ("--strip-all", "--add-gnu-debuglink=libfill.debug", library)):
        run(["objcopy", *step])
    program = compile_text("void fill(void); int main(void) { fill(); }", library, name="user.c")
    assert counts(report(record(program)), "fill") == FILLED


def test_mimalloc_in_a_library_that_is_loaded_later():
    library = filler("mi_", "-shared", "-fPIC", require_library("libmimalloc.so"),
                     "-Wl,-z,nodelete", output="libfill.so")
    found = report(record(compile_text(LOADER, name="loader.c"), library, "fill"))
    assert counts(found, "fill") == {name: 3 * value for name, value in FILLED.items()}
    assert found["warning_codes"] == []


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-fcf-protection",)], ids=str)
def test_the_callers_registers_survive_and_layers_count_once(flags, compiler):
    program = own_allocator(*flags, compiler=compiler)
    result = collect("-O", "run.er", *OWN, program)
    assert result.stdout == run([program]).stdout
    found = report("run.er")
    assert counts(found, "use_own") == OWN_CALLS
    assert all("main" in function_names(stack) for stack in stacks_holding(found, "use_own"))
    assert found["warning_codes"] == ["own_malloc"] and "inlined" in found["warnings"][0]


def test_layers_are_sampled_once():
    """If both drew, three quarters of the calls would be samples that stand for two each."""
    text = (PROGRAMS / "own_allocator.c").read_text().replace("1 << 20", "1 << 24").replace(
        "i < 100;", "i < 50000;").replace("(100 * step)", "(1 * step)")
    program = compile_text(text)
    found = report(record(program, options=(*OWN, "--sample", "64", "--seed", "1")))
    assert sums(found, "use_own")["bytes"] == pytest.approx(50000 * 31, rel=0.05)


def test_a_constructor_of_a_library_that_comes_and_goes():
    library = own_allocator("-shared", "-fPIC", "-DAS_CONSTRUCTOR",
                            '-DVISIBILITY=__attribute__((visibility("hidden")))')
    found = report(record(compile_text(LOADER), library, options=OWN))
    assert counts(found, "use_own")["allocs"] == 3 * OWN_CALLS["allocs"]


def test_in_each_program_of_a_tree():
    program = own_allocator()
    found = report(record("sh", "-c", f"{program}; {program}", options=OWN))
    assert counts(found, "use_own") == {name: 2 * value for name, value in OWN_CALLS.items()}


def test_a_prefix_that_no_binary_has_is_told():
    assert "no binary's symbols show a function onw_malloc" in \
        collect("-O", "run.er", "--allocator", "onw_", own_allocator()).stderr
    assert counts(report("run.er"), "use_own")["allocs"] == 0


def test_inlined_copies_of_a_known_allocator_are_a_warning():
    found = report(record(compile_text("""#include <stddef.h>
        char arena[1000], *next, *volatile sink;
        __attribute__((noipa)) void *_mi_malloc_generic(size_t size) { return next = arena + size; }
        extern inline __attribute__((always_inline))
        void *mi_malloc(size_t size) { return next ? next += size : _mi_malloc_generic(size); }
        void mi_free(void *block) { sink = block; }
        int main(void) { sink = mi_malloc(10); }""")))
    assert found["warning_codes"] == ["own_malloc"] and "has inlined copies" in found["warnings"][0]


def test_a_sanitizer_keeps_its_stacks():
    program = filler("", "-fsanitize=address", "-static-libasan")
    said = subprocess.run([COLLECT, "-O", "run.er", program], capture_output=True, text=True).stderr
    assert re.search(r"Direct leak.*\n.*#0 .*malloc.*\n.*#1 .* in fill ", said), said
    assert ["sanitizer's" in warning for warning in report("run.er")["warnings"]] == [True]


PUSH = "push %rbx; .cfi_def_cfa_offset 16"
POP = "pop %rbx; .cfi_def_cfa_offset 8; ret"
MOVABLE = {
    "a jump": ".byte 0xe9; .long take - . - 4",
    "a variable": "incl calls(%rip); jmp take",
    "a constant after the distance": "addl $3, calls(%rip); jmp take",
    "a short branch": "test %edi, %edi; jz 1f; incl calls(%rip); 1: jmp take",
    "a short jump": "nop; jmp 1f; nop; nop; nop; 1: jmp take",
    "a call": f"{PUSH}; call take; {POP}",
    "a call through memory": f"{PUSH}; call *taker(%rip); {POP}",
    "endbr64": "endbr64; incl calls(%rip); jmp take",
}
IMMOVABLE = {
    "is too short": "jmp onward",
    "jumps back": "xor %ecx, %ecx; 1: inc %ecx; cmp $3, %ecx; jne 1b; jmp take",
    "a jump that cannot be moved": "jrcxz 1f; nop; nop; nop; 1: jmp take",
}


def odd_entry(code):
    return compile_program("odd_entries.c", f'-DENTRY="{code}"')


@pytest.mark.parametrize("entry", MOVABLE)
def test_an_entry_that_starts_with(entry):
    program = odd_entry(MOVABLE[entry])
    assert collect("-O", "run.er", *OWN, program).stdout == run([program]).stdout
    assert counts(report("run.er"), "use_own") == \
        {"allocs": 10, "bytes": 1000, "leaked_blocks": 5, "leaked_bytes": 500}


@pytest.mark.parametrize("cause", IMMOVABLE)
def test_a_family_is_left_alone_if_an_entry(cause):
    program = odd_entry(IMMOVABLE[cause])
    assert collect("-O", "run.er", *OWN, program).stdout == run([program]).stdout
    found = report("run.er")
    assert counts(found, "use_own")["allocs"] == 0
    assert found["warning_codes"] == ["own_malloc"] and cause in found["warnings"][0]


def test_a_signal_within_a_patch_has_its_whole_stack():
    found = report(record(odd_entry(MOVABLE["a call"]), "stepping", options=OWN))
    stacks = [function_names(stack) for stack in stacks_holding(found, "on_step")]
    assert any("own_malloc" in names for names in stacks)
    assert all("main" in names for names in stacks)


def test_a_program_goes_on_if_collect_is_gone_when_it_loads_a_library():
    library = own_allocator("-shared", "-fPIC")
    loader = compile_text(LOADER, name="loader.c")
    script = f"kill -KILL $PPID; {loader} {library} run > said; echo $? >> said"
    collect("-O", "run.er", *OWN, "sh", "-c", script, status=-9, stdout=subprocess.DEVNULL)
    wait_until(lambda: Path("said").read_text().count("\n") == 4)
    assert Path("said").read_text() == run([loader, library, "run"]).stdout + "0\n"
