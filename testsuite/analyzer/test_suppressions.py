"""Suppression rules, against LeakSanitizer itself."""
import re
from pathlib import Path

import pytest

from harness import compile_text, record, report, require_library, run

# Each leak's size is one bit.
PROGRAM = """#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
void *volatile sink;
namespace shop {
template <class T> struct Box {};
template <class T> T *make() { return (T *)(sink = malloc(1)); }
void pack(Box<Box<int>>, const char *) { sink = malloc(2); }
template <class T> inline __attribute__((always_inline))
long fill(T) { return !(sink = malloc(4)); }
inline void visit() { [](int) { sink = malloc(8); }(0); }
}
static void helper(int) { sink = malloc(16); }
void work()
{
    shop::make<int>();
    shop::pack({}, "");
    shop::fill('x');
    shop::visit();
    helper(0);
    sink = new char[32];
    sink = operator new(64);
    char text[128] = {};
    sink = strdup((char *)memset(text, 'x', 127));
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    sink = ((void *(*)())dlsym(plugin, "plug"))();
    dlclose(plugin);
}
int main() { work(); sink = nullptr; }
"""
EVERYTHING = 511
RULES = {
    "int* shop::make<int>": 1, "^int* shop::make<int>()$": 1, "shop::make<*>()": 1,
    "^shop::make<int>$": 0, "char* shop::make": 0,
    "shop::pack(shop::Box<shop::Box<int>*>, char const*)$": 2, "^shop::pack$": 0,
    "^long shop::fill<char>(char)": 4,
    "operator new[](unsigned long)": 32, "^operator new(unsigned long)$": 64, "operator new": 96,
    "strdup": 128, "./gram.cpp": 0,
    "^shop::*(*const*)": 2, "program.cpp$": EVERYTHING, "^program.cpp": 0,
    "../source/program.cpp": EVERYTHING, "/checked$": EVERYTHING, "*": EVERYTHING, "Shop": 0,
}
SPELLINGS = {
    "g++": {"shop::visit()::{lambda(int)#1}::operator()": 8, "^helper$": 16,
            "__interceptor_strdup": 128},
    "clang++": {"shop::visit()::'lambda'(int)::operator()": 8, "^helper(int)$": 16},
}


def suppressed_by_us(experiment, rule):
    Path("known.supp").write_text(f"leak:{rule}\n")
    stacks = report(experiment, "--suppressions", "known.supp")["stacks"]
    return EVERYTHING - sum(stack["leaked_bytes"] for stack in stacks if is_the_programs(stack))


def is_the_programs(stack):
    names = [frame["function"] or "" for frame in stack["frames"]]
    return "work()" in names and not any(re.match("_*dl(open|sym|close)", name) for name in names)


def sanitizer_report(program, rule):
    Path("known.supp").write_text(f"leak:{rule}\n")
    options = "suppressions=known.supp:use_stacks=0:use_registers=0:log_path=stdout:exitcode=0"
    return run([program], env={"ASAN_OPTIONS": "fast_unwind_on_malloc=0",
                               "LSAN_OPTIONS": options}).stdout


def suppressed_by_sanitizer(program, rule):
    sizes = re.findall(r"leak of (\d+) byte", sanitizer_report(program, rule))
    return EVERYTHING - sum(map(int, sizes))


def build(compiler, folder, *flags):
    Path(folder).mkdir()
    run([compiler, "-g", "-fno-builtin", *flags, "../source/program.cpp", "-o", "checked"],
        cwd=folder)
    return f"{folder}/checked"


@pytest.fixture(autouse=True)
def sources():
    Path("source").mkdir()
    Path("source/program.cpp").write_text(PROGRAM)
    compile_text("#include <stdlib.h>\nvoid *plug(void) { return malloc(256); }\n"
                 'void *__plug(void) __attribute__((alias("plug")));',
                 "-O0", "-shared", "-fPIC", output="plugin.so")


@pytest.mark.parametrize("compiler", SPELLINGS)
def test_rules_take_what_they_take_from_leak_sanitizer(compiler):
    require_library("libasan.so")
    rules = RULES | SPELLINGS[compiler]
    sanitized = build(compiler, "theirs", "-fsanitize=address")
    experiment = record(build(compiler, "ours"))
    assert {rule: suppressed_by_us(experiment, rule) for rule in rules} == rules
    assert {rule: suppressed_by_sanitizer(sanitized, rule) for rule in rules} == rules
    # Older versions print this, but do not match it yet.
    assert re.search(r"leak of 256 .*\n.*\n.*<unknown module>", sanitizer_report(sanitized, "none"))
    assert suppressed_by_us(experiment, "^<unknown module>$") == 256


def test_rules_may_use_our_names_aliases_and_the_names_of_a_newer_llvm():
    rules = {"^shop::make<int>()$": 1, "^operator new$": 64, "plugin.so": 256, "^plug$": 256,
             "shop::Box<shop::Box<int>>, char": 2, "shop::Box<shop::Box<int> >, char": 2,
             "interceptor": 0, "^__plug$": 256}
    experiment = record(build("g++", "ours"))
    assert {rule: suppressed_by_us(experiment, rule) for rule in rules} == rules
