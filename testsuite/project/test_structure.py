"""The architecture's rules: which way includes run, and what code in the profiled process calls."""
import functools
import graphlib
import os
import re
from collections import defaultdict

import pytest

from harness import BUILD, ROOT, TESTSUITE, require, run

ARCH = "libcollector/arch/"
COLLECT = "libcollector/collect/"

# Pairs of patterns: files that match the first include none that match the second.
FORBIDDEN = {
    "the processor's folder depends on nothing": (ARCH, f"(?!{ARCH})"),
    "experiments/ depends on that alone": ("experiments/", f"(?!experiments/|{ARCH})"),
    "the analyzer does not use the collector": ("analyzer/", "(?!analyzer/|experiments/)"),
    "queries and outputs do not drive the replay": ("analyzer/(query|output|export|html)/",
                                                    "analyzer/replay/"),
    "outputs take their places from the outline": (
        "analyzer/(output|views|export|html|serve|top|commands)/", "analyzer/query/folding"),
    "the collector does not use the analyzer": ("libcollector/",
                                                "(?!libcollector/|experiments/)"),
    "guest code uses only the writer": (
        f"(?!{COLLECT})libcollector/|experiments/write/",
        rf"{COLLECT}|experiments/(?!write/|format/|base/likely\.h)"),
    "collect shares only the probes and the processor's folder with the guest": (
        COLLECT, "libcollector/(?!collect/|follow/(program_probe|seccomp_filter)|arch/)"),
    "modules see only the interface": ("libcollector/modules/",
                                       "libcollector/(entry|follow|core|unwind)/"),
    "the core knows no module": ("libcollector/(?!modules/)", "libcollector/modules/"),
    "public headers stand alone": ("libcollector/include/heapledger/",
                                   "(?!libcollector/include/heapledger/)"),
}

# All the folders of a folder, from the bottom up. None includes from one above it.
LAYERS = {
    "experiments/": "base format write pack read binaries edit",
    "libcollector/": "arch include api bind unwind core follow entry modules collect",
    COLLECT: "options launch proc patch scan watch attach",
    "analyzer/": "symbols model replay query following output views export mtrace html serve top "
                 "commands",
}

# The folders in which no two modules, a .c with its .h, need each other.
WITHOUT_CIRCLES = ("experiments/", "libcollector/", "analyzer/")

PROCESSOR_WORDS = re.compile(
    r"x86|amd64|ia32|intrin\.h|\b_mm_|__m128|rdtsc|\btsc\b|\b[re][bsi]p\b|\bREG_R|gregs|"
    r"__asm__ *(volatile)?\(\"(?!\"|\.symver|__st)|"
    # Symbol versions and system calls that newer processors lack.
    r"GLIBC_2\.(\d|1[0-6])\b|"
    r"(SYS_|EXP_SYSCALL\()(v?fork|open|creat|l?stat|access|readlink|(un|sym)?link|(mk|rm)dir|"
    r"rename|chmod|l?chown|poll|select|pipe|dup2|getdents|time|pause|arch_prctl)\b", re.I)


def sources(*tops):
    return [path for top in tops for path in (ROOT / top).rglob("*.[ch]")]


def included_files(path):
    text = path.read_text()
    for name in re.findall(r'^\s*#\s*include\s*["<](.*)[">]', text, re.M):
        folders = (path.parent, ROOT, ROOT / "libcollector" / "include")
        yield from [folder / name for folder in folders if (folder / name).is_file()][:1]
    for name in re.findall(r"^#include ARCH_HEADER\((.*)\)", text, re.M):
        yield from (ROOT / ARCH).glob(f"*/{name}")


@functools.cache
def includes():
    """Returns each pair of a source file and one of our headers, both named from the root."""
    return [(os.path.relpath(path, ROOT), os.path.relpath(header, ROOT))
            for path in sources("experiments", "libcollector", "analyzer")
            for header in included_files(path)]


@pytest.mark.parametrize("rule", FORBIDDEN)
def test_includes_run_one_way(rule):
    users, headers = FORBIDDEN[rule]
    assert any(re.match(users, name) for pair in includes() for name in pair)
    assert [(source, header) for source, header in includes()
            if re.match(users, source) and re.match(headers, header)] == []


@pytest.mark.parametrize("top", LAYERS)
def test_layers_use_only_those_below(top):
    layers = LAYERS[top].split()
    assert {path.name for path in (ROOT / top).iterdir() if any(path.rglob("*.[ch]"))} == {*layers}

    def height(name):
        folder = re.match(rf"{top}(\w+)/", name)
        return folder and layers.index(folder[1]) + 1

    assert [(source, header) for source, header in includes()
            if height(source) and height(header) and height(header) > height(source)] == []


def assert_no_circle(group_of, pairs):
    needs = defaultdict(set)
    for source, header in (map(group_of, pair) for pair in pairs):
        needs[source] |= {header} - {source}
    graphlib.TopologicalSorter(needs).prepare()


def test_folders_form_no_circle():
    """A command's main file stands above its subfolders, and what they share stands below."""
    assert_no_circle(lambda name: name if name.endswith("/main.c") else os.path.dirname(name),
                     includes())


def test_modules_form_no_circle():
    assert_no_circle(lambda name: os.path.splitext(name)[0],
                     [pair for pair in includes() if pair[0].startswith(WITHOUT_CIRCLES)])


def test_only_its_folder_knows_the_processor():
    knowing = {os.path.relpath(path, ROOT): found[0]
               for path in sources("experiments", "libcollector")
               if (found := PROCESSOR_WORDS.search(path.read_text()))}
    assert f"{ARCH}x86_64/clock.h" in knowing
    assert {name: word for name, word in knowing.items() if not name.startswith(ARCH)} == {}


def test_there_is_one_policy_for_running_out_of_memory():
    users = sources(COLLECT, *(f"experiments/{name}" for name in ("read", "pack", "edit")))
    calls = re.compile(r"\b((m|c|re)alloc(array)?|strn?dup|v?asprintf|open_memstream)\(")
    assert users
    assert [path.name for path in users if calls.search(path.read_text())] == [], \
        "use experiments/base/memory.h"


def guest_libraries():
    libraries = sorted((BUILD / "lib").glob("**/*.so*"))
    assert libraries
    return libraries


def test_guest_libraries_need_libc_alone():
    for library in guest_libraries():
        dynamic = run([require("readelf"), "--dynamic", library]).stdout
        needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic))
        assert needed <= {"libc.so.6", "ld-linux-x86-64.so.2"}, library.name


def allowed_imports():
    return set(re.sub("#.*", "", (TESTSUITE / "project/guest_imports.txt").read_text()).split())


def test_guest_libraries_import_only_what_is_listed():
    unlisted = {}
    for library in guest_libraries():
        symbols = run([require("nm"), "--dynamic", "--undefined-only", library]).stdout
        if names := set(re.findall(r"(\w+)@GLIBC", symbols)) - allowed_imports():
            unlisted[library.name] = sorted(names)
    assert unlisted == {}, "if these neither allocate nor lock, add them to guest_imports.txt"


def test_the_list_holds_no_stdio_and_no_allocator():
    banned = (r".*printf.*|.*scanf|f?put[sc]|putchar|f(open|close|read|write|flush|gets)(64)?|"
              r"perror|std(in|out|err)|get(line|delim)|(m|c|re|v|pv)alloc|free|.*memalign|"
              r"aligned_alloc|strn?dup|realpath|(fd)?opendir|scandir|qsort(_r)?|strerror|"
              r"(set|put)env|backtrace.*|(local|gm|strf)time.*|getpw.*|glob")
    assert [name for name in allowed_imports() if re.fullmatch(banned, name)] == []
