"""The architecture's rules: which way includes run, and what code in the profiled process calls."""
import graphlib
import os
import re
from collections import defaultdict

import pytest

from harness import BUILD, ROOT, TESTSUITE, require, run

# Pairs of patterns: files that match the first include none that match the second.
FORBIDDEN = {
    "the format depends on nothing": ("experiments/", "(?!experiments/)"),
    "the analyzer does not use the collector": ("analyzer/", "(?!analyzer/|experiments/)"),
    "the collector does not use the analyzer": ("libcollector/",
                                                "(?!libcollector/|experiments/)"),
    "guest code uses only the writer": ("libcollector/(?!collect/)|experiments/write/",
                                        r"libcollector/collect/|experiments/(?!write/|format/)\w+/"),
    "modules see only the interface": ("libcollector/modules/", "libcollector/(core|unwind)/"),
    "the core knows no module": ("libcollector/(?!modules/)", "libcollector/modules/"),
    "public headers stand alone": ("libcollector/include/heapledger/",
                                   "(?!libcollector/include/heapledger/)"),
}


def includes():
    """Yields each pair of a source file and one of our headers, both named from the root."""
    for top in ("experiments", "libcollector", "analyzer"):
        for path in (ROOT / top).rglob("*.[ch]"):
            for name in re.findall(r'^\s*#\s*include\s*["<](.*)[">]', path.read_text(), re.M):
                for folder in (path.parent, ROOT, ROOT / "libcollector" / "include"):
                    if (folder / name).is_file():
                        yield os.path.relpath(path, ROOT), os.path.relpath(folder / name, ROOT)
                        break


@pytest.mark.parametrize("rule", FORBIDDEN)
def test_includes_run_one_way(rule):
    sources, headers = FORBIDDEN[rule]
    assert any(re.match(sources, source) for source, _ in includes())
    assert [(source, header) for source, header in includes()
            if re.match(sources, source) and re.match(headers, header)] == []


def test_folders_form_no_cycle():
    needs = defaultdict(set)
    for source, header in (map(os.path.dirname, pair) for pair in includes()):
        needs[source] |= {header} - {source}
    graphlib.TopologicalSorter(needs).prepare()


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
