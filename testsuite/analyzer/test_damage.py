"""Experiments that are cut, changed under the reader, or made to mislead it."""
import contextlib
import ctypes
import itertools
import os
import shlex
import shutil
import struct
from pathlib import Path

import pytest

import synthetic as s
from harness import analyzer, compile_program, compile_text, record, report, require, run, sums

LEAKER = """#include <stdlib.h>
void *volatile kept;
__attribute__((noinline)) void leak(void) { kept = malloc(1000); }
int main(void) { leak(); }"""
ODD = os.fsdecode(b"a b\"c'd\ne&amp;f<g>%41%h%3B;\xff\xc3\xa9\x01\t]]>")


def warned(heap, words):
    return any(words in warning for warning in heap["warnings"])


def two_threads(path="run.er"):
    process = s.Process(path)
    for i in range(900):
        process.malloc(i, 16 + 16 * i, 10, f"f{i % 3}", thread=1 + i % 2)
    return process


@contextlib.contextmanager
def pipe_never_opened(path):
    """Puts a named pipe there, and has the kernel tell whether anyone opens it."""
    in_open = 0x20
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).unlink(missing_ok=True)
    os.mkfifo(path)
    libc = ctypes.CDLL(None)
    with open(os.open(path, os.O_RDWR), "rb"), \
            open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), os.fsencode(path), in_open) >= 0
        yield
        assert events.read(4096) is None, f"{path} was opened"
        Path(path).open("rb").close()
        assert events.read(4096)


@pytest.fixture(scope="module")
def shrinking(tmp_path_factory):
    library = compile_program("shrinking_file.c", "-shared", "-fPIC",
                              output=tmp_path_factory.mktemp("lib") / "shrinking.so")
    return lambda path, use: {"LD_PRELOAD": library, "SHRINK": path, "SHRINK_AT": use,
                              "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.mark.parametrize("name", ["heaptrace", "heaptrace.packed", "data.frameinfo", "map.xml"])
def test_a_cut_file_never_changes_a_figure_silently(name):
    experiment = two_threads().write()
    if name.endswith("packed"):
        analyzer("pack", experiment)
    whole, data = report(experiment), (experiment / name).read_bytes()
    first_record = 40 + struct.unpack_from("<I", data, 4)[0]
    lengths = {"heaptrace.packed": [0, 20, first_record, first_record + 7],
               "heaptrace": [0, 64, 120, s.CHUNK_SIZE, s.CHUNK_SIZE + 200]}.get(name, [0, 16])
    for length in [*lengths, len(data) // 2 + 3, len(data) - 9]:
        (experiment / name).write_bytes(data[:length])
        heap = report(experiment)
        assert heap["warnings"] or heap == whole, length


def test_a_log_that_is_cut_is_reported():
    process = two_threads()
    process.log += '<event kind="warning" tstamp="0.000000001" code="x" text="a loss"/>\n'
    os.truncate(process.write() / "log.xml", len(process.log) - 10)
    assert warned(report("run.er"), "log.xml: cut short")


@pytest.mark.parametrize("verb", ["pack", "unpack"])
def test_a_lost_packed_file_is_reported_and_stays_so(verb):
    analyzer("pack", two_threads().write())
    os.remove("run.er/heaptrace.packed")
    assert "damaged" in analyzer(verb, "run.er", status=2).stderr
    assert warned(report("run.er"), "heaptrace.packed: cut short")


@pytest.mark.parametrize("name", ["heaptrace", "heaptrace.packed"])
def test_packets_that_vanish_while_they_are_read(shrinking, name):
    original = two_threads().write()
    if name.endswith("packed"):
        analyzer("pack", original)
    for use in itertools.count(1):
        path = shutil.copytree(original, f"copy{use}.er") + "/" + name
        output = analyzer(os.path.dirname(path), env=shrinking(path, use)).stdout
        assert "in 900 blocks" in output or "Warning" in output
        if os.path.getsize(path):
            break
    assert use > 6


def test_a_binary_that_is_cut_while_it_is_read(shrinking):
    program = compile_text(LEAKER)
    experiment = record(program, options=["-a", "off"])
    result = analyzer(experiment, env=shrinking(program, 1), status=2)
    assert f"{program}: it was cut short" in result.stderr


def test_control_that_is_cut_while_packing(shrinking):
    control = two_threads().write().absolute() / "control"
    errors = set()
    for use in range(1, 6):
        two_threads().write()
        errors.add(analyzer("pack", "run.er", env=shrinking(control, use), status=None).stderr)
        Path("run.er/heaptrace.packed").unlink(missing_ok=True)
    assert any(f"{control}: it was cut short" in error for error in errors)


@pytest.mark.parametrize("name", ["log.xml", "map.xml"])
@pytest.mark.parametrize("declaration", [
    '<!ENTITY e SYSTEM "{pipe}">', '<!ENTITY % p SYSTEM "{pipe}">%p;',
    '<!ENTITY e0 "expanded">' + "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 9}">' for i in range(12))
    + '<!ENTITY e "&e12;">'], ids=["external", "parameter", "nested"])
def test_no_entity_is_expanded(name, declaration):
    path = two_threads().write() / name
    head = f'<?xml version="1.0"?><!DOCTYPE root [{declaration}]>'.format(pipe=Path.cwd() / "pipe")
    path.write_text(head + path.read_text() + "<process>&e;</process>")
    with pipe_never_opened("pipe"):
        result = analyzer("header", "summary", "run.er", status=None)
    output = result.stdout + result.stderr
    assert f"{name}: damaged" in output and "expanded" not in output


@pytest.mark.parametrize("name", ["log.xml", "map.xml", "heaptrace", "heaptrace.packed", "control",
                                  "data.frameinfo", "tree", "memory.samples", "notes", "live"])
@pytest.mark.parametrize("linked", [False, True])
def test_a_pipe_in_the_experiment_is_never_opened(name, linked):
    process = two_threads()
    process.log = process.log.replace("H:on;", "H:on;live:on;")
    path = process.write() / name
    if linked:
        path.unlink(missing_ok=True)
        path.symlink_to("../pipe")
    with pipe_never_opened("pipe" if linked else path):
        for command in (["summary", "header", "counters"], ["pack"], ["unpack"]):
            assert analyzer(*command, "run.er", status=None).returncode in (0, 2)


def test_a_file_of_the_kernel_counts_as_a_device():
    path = two_threads().write() / "map.xml"
    path.unlink()
    path.symlink_to("/proc/self/status")
    assert warned(report("run.er"), "map.xml: not a regular file")


def test_the_log_names_no_data_file_outside():
    process = two_threads()
    process.log += s.profile("../pipe", 90, s.FIELDS) + s.profile(Path.cwd() / "pipe", 91, s.FIELDS)
    with pipe_never_opened("pipe"):
        analyzer("packets", "header", "summary", process.write())


@pytest.mark.parametrize("role", ["binary", "archived", "debug file", "split unit", "source"])
def test_a_pipe_in_place_of_a_programs_file_is_never_opened(role):
    program = compile_text(LEAKER, *["-gsplit-dwarf"] * (role == "split unit"))
    if role == "debug file":
        run([require("objcopy"), "--only-keep-debug", program, "program.debug"])
        run(["objcopy", "--strip-debug", "--add-gnu-debuglink=program.debug", program])
    experiment = record(program, options=[] if role == "archived" else ["-a", "off"])
    pattern = {"binary": "program", "archived": "run.er/archives/program*", "source": "program.c",
               "debug file": "program.debug", "split unit": "*.dwo"}[role]
    with pipe_never_opened(next(Path().glob(pattern))):
        assert report(experiment)["totals"]["leaked_bytes"] == 1000
        analyzer("source", experiment, status=None)


@pytest.mark.parametrize("verb", ["pack", "unpack"])
def test_a_linked_copy_is_not_changed(verb):
    experiment = two_threads().write()
    if verb == "unpack":
        analyzer("pack", experiment)
    shutil.copytree(experiment, "backup.er", copy_function=os.link)
    before = {path: path.read_bytes() for path in Path("backup.er").iterdir()}
    assert "hard links" in analyzer(verb, experiment, status=2).stderr
    assert {path: path.read_bytes() for path in Path("backup.er").iterdir()} == before


@pytest.mark.parametrize("name", ["_f1.er", "M_r0.er", "warnings.xml", "log.xml.new"])
def test_no_link_leads_packing_outside(name):
    experiment, outside = two_threads().write(), two_threads("outside.er").write()
    (experiment / name).symlink_to("../outside.er" + ("" if name.endswith(".er") else "/log.xml"))
    before = {path: path.read_bytes() for path in outside.iterdir()}
    for verb in ("pack", "unpack"):
        assert analyzer(verb, experiment, status=None).returncode in (0, 2)
    assert {path: path.read_bytes() for path in outside.iterdir()} == before


@pytest.mark.parametrize("command", [["summary"], ["pack"], ["unpack"], ["export", "mtrace"]])
@pytest.mark.parametrize("newer", ["run.er", "run.er/_f1.er"])
def test_a_newer_format_is_refused_by_name(command, newer):
    two_threads().write()
    process = s.Process(newer, version=7)
    process.log += "<<< whatever version 7 has here"
    process.write()
    output = ["-o", "exported"] if "export" in command else []
    error = analyzer(*command, "run.er", *output, status=2).stderr
    assert f"{newer}: recorded in format version 7" in error and "up to version 1" in error


def test_odd_bytes_survive_the_log():
    folder = Path(ODD).absolute()
    folder.mkdir()
    program = compile_text(LEAKER).rename(folder / f"{ODD}.exe")
    experiment = record(program, ODD, "", "%25", name=f"{ODD}.er", cwd=folder)
    program.unlink()
    assert sums(heap := report(experiment), "leak")["leaked_bytes"] == 1000
    assert heap["warnings"] == []
    # JSON has a byte that is no UTF-8 as the four characters \xff.
    shown_program, shown = (text.replace("\udcff", "\\xff") for text in (str(program), ODD))
    command = report(experiment, view="processes")["processes"][0]["command"]
    assert shlex.split(command) == [shown_program, shown, "", "%25"]
    assert shown_program in [frame.get("object") for frame in heap["stacks"][0]["frames"]]
