"""Names from debuginfod: from elfutils' server, and from ones that fail. All are on loopback."""
import contextlib
import http.server
import os
import pty
import shutil
import socket
import subprocess
import threading
import urllib.request
from pathlib import Path

import pytest

from harness import (ANALYZER, COLLECT, analyzer, compile_program, record, report, require, run,
                     start, stop, sums, wait_until)
from symbolizing import build_id, build_sample, build_small, code, symbolize


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    require("/usr/include/elfutils/debuginfod.h")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(Path("cache").absolute()))
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def servers(monkeypatch):
    with contextlib.ExitStack() as cleanup:
        yield Servers(cleanup, monkeypatch)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        with contextlib.suppress(ConnectionError):  # The client takes the quickest server's file.
            self.server.answer(self)

    def log_message(self, *_):
        pass

    def send(self, body, claimed=None):
        self.send_response(200)
        self.send_header("Content-Length", claimed or len(body))
        self.end_headers()
        self.wfile.write(body)

    def stall(self):
        self.rfile.read()  # until the client hangs up


def serve_files(handler):
    path = Path("served", handler.path[1:])
    handler.send(path.read_bytes()) if path.exists() else handler.send_error(404)


class Servers:
    """Each that is started is added to DEBUGINFOD_URLS."""

    def __init__(self, cleanup, monkeypatch):
        self.cleanup, self.monkeypatch = cleanup, monkeypatch

    def announce(self, port):
        url = f"http://127.0.0.1:{port}"
        self.monkeypatch.setenv("DEBUGINFOD_URLS", f"{os.environ['DEBUGINFOD_URLS']} {url}".strip())
        return url

    def start(self, answer=serve_files):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answer, server.requests, server.url = answer, [], self.announce(server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.cleanup.callback(server.server_close)
        self.cleanup.callback(server.shutdown)
        return server

    def bind(self):
        port = self.cleanup.enter_context(socket.socket())
        port.bind(("127.0.0.1", 0))
        return port, self.announce(port.getsockname()[1])

    def start_elfutils(self, folder):
        port, url = self.bind()
        number = port.getsockname()[1]
        port.close()
        on_loopback = compile_program("bind_to_loopback.c", "-shared", "-fPIC")
        self.cleanup.callback(stop, start(
            [require("debuginfod"), "-d", ":memory:", "-p", number, "-F", folder],
            env={"DEBUGINFOD_URLS": "", "LD_PRELOAD": on_loopback},
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        return url


def has(url):
    with contextlib.suppress(OSError), \
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url):
        return True


def stripped(name, served=True):
    """Returns a stripped binary that has the name of its function."""
    binary = build_small(name).rename(name).absolute()
    if served:
        folder = Path("served", "buildid", build_id(binary))
        folder.mkdir(parents=True)
        run(["objcopy", "--only-keep-debug", binary, folder / "debuginfo"])
    run(["strip", binary])
    return binary


def names_in(*binaries, **options):
    locations, problems = symbolize(code(binaries[0])[1], *binaries, **options)
    return {frame[0] for _, frames in locations for frame in frames} & \
        {binary.name for binary in binaries}, problems


def test_elfutils_server_has_debug_files_dwz_files_and_binaries(servers):
    binary = build_sample()
    offsets, identity = code(binary)[1], ["-b", build_id(binary)]
    os.mkdir("store")
    for copy in "one.debug", "two.debug":
        run(["objcopy", "--only-keep-debug", binary, f"store/{copy}"])
    run([require("dwz"), "-m", "common.debug", "-M", "/nowhere/common.debug", "one.debug",
         "two.debug"], cwd="store")
    expected = symbolize(offsets, binary)
    run(["strip", binary])
    shutil.copy(binary, "store")
    wanted = [f"{identity[1]}/debuginfo", f"{identity[1]}/executable",
              f"{build_id('store/common.debug')}/debuginfo"]
    url = servers.start_elfutils("store")
    wait_until(lambda: all(has(f"{url}/buildid/{path}") for path in wanted))
    assert symbolize(offsets, *identity, binary) == expected
    assert not Path("cache", wanted[1]).exists()
    build_small().rename(binary)
    assert symbolize(offsets, *identity, binary) == expected
    assert all(Path("cache", path).stat().st_size for path in wanted)


def test_report_has_names_and_lines_and_collect_asks_nobody(servers):
    binary, server = stripped("first"), servers.start()
    experiment = record(binary, status=None)
    assert server.requests == []
    heap = report(experiment)
    assert heap["warnings"] == [] and sums(heap, "first")["allocs"] == 1
    assert analyzer("lines", experiment).stdout.count("program.c:2") == 1
    assert server.requests.count(f"/buildid/{build_id(binary)}/debuginfo") == 1


def test_the_library_is_loaded_only_to_ask(servers):
    def loads_it(*command):
        return "libdebuginfod" in run(command, env={"LD_DEBUG": "files"}, status=None).stderr

    experiment = record(stripped("first"), status=None)
    assert not loads_it(ANALYZER, experiment)
    servers.start()
    assert loads_it(ANALYZER, experiment) and not loads_it(COLLECT, "./first")


def test_nothing_is_asked_for_what_is_at_hand(servers):
    server = servers.start()
    binary = build_small("first").rename("first").absolute()
    assert names_in(binary) == ({"first"}, [])
    run(["objcopy", "--only-keep-debug", binary, "first.debug"])
    run(["objcopy", "--strip-all", "--add-gnu-debuglink=first.debug", binary])
    assert names_in(binary) == ({"first"}, [])
    assert "No such file" in symbolize([0], "-b", "../../x", "./gone")[1][0]
    assert server.requests == []


def test_a_file_that_is_lacking_is_no_failure(servers, monkeypatch):
    binaries = stripped("first", served=False), stripped("second")
    monkeypatch.setenv("DEBUGINFOD_URLS", f"file://{Path.cwd()}/empty")
    servers.start(lambda handler: handler.send_error(404))
    server = servers.start()
    for _ in range(2):
        assert names_in(*binaries) == ({"second"}, [])
    assert len(server.requests) == 2


def test_servers_that_race(servers):
    binaries = [stripped(name) for name in ("first", "second")]
    for _ in range(3):
        servers.start()
    assert names_in(*binaries) == ({"first", "second"}, [])


FAULTS = {
    "silent": (Handler.stall, "", 1),
    "stalls": (lambda handler: (handler.send(b"\x7fELF", 9000), handler.stall()), "", 1),
    "breaks off": (lambda handler: handler.send(b"\x7fELF", 9000), "8996 bytes", 1),
    "hangs up": (lambda handler: None, "Empty reply", 1),
    "error": (lambda handler: handler.send_error(503), "503", 3),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failing_server_is_named_once_and_leaves_no_trace(servers, fault):
    answer, cause, requests = FAULTS[fault]
    binaries = [stripped(name) for name in ("first", "second", "third")]
    server = servers.start(answer)
    names, (problem,) = names_in(*binaries, env={"DEBUGINFOD_TIMEOUT": None if cause else 1})
    assert names == set() and f"server {server.url} failed" in problem and cause in problem
    assert len(server.requests) == requests
    server.answer = serve_files
    assert names_in(*binaries) == ({"first", "second", "third"}, [])


@pytest.mark.parametrize("fault", ["refuses", "does not accept", "silent"])
def test_the_other_server_still_serves(servers, fault):
    binaries = stripped("first", served=False), stripped("second", served=False), stripped("third")
    good = servers.start()
    if fault == "silent":
        bad = servers.start(Handler.stall)
        url = bad.url
    else:
        port, url = servers.bind()
    if fault == "does not accept":  # With its queue full, the kernel ignores new connections.
        port.listen(0)
        servers.cleanup.enter_context(socket.create_connection(port.getsockname()))
    names, (problem,) = names_in(*binaries, env={"DEBUGINFOD_TIMEOUT": 2})
    assert names == {"third"} and f"server {url} failed" in problem and len(good.requests) == 3
    assert fault != "silent" or len(bad.requests) == 1


def test_the_cache_serves_when_the_server_is_down(servers):
    binaries = stripped("first"), stripped("second")
    server = servers.start()
    assert names_in(binaries[1]) == ({"second"}, [])
    server.answer = lambda handler: None
    names, (problem,) = names_in(
        *binaries, env={"DEBUGINFOD_URLS": server.url.replace("//", "//me:secret@") + "/"})
    assert names == {"second"} and server.url in problem and "secret" not in problem


@pytest.mark.parametrize("cause", ["not an ELF file", "belongs to another build"])
def test_a_wrong_file_is_neither_used_nor_kept(servers, cause):
    body = build_small("other").read_bytes() if "build" in cause else b"<html>Please log in</html>"
    binary, server = stripped("first"), servers.start(lambda handler: handler.send(body))
    locations, problems = symbolize(code(binary)[1], binary)
    assert {frames[0][0] for _, frames in locations} == {""}
    assert problems == [f"{binary}: what debuginfod has for it is not used ({cause})"]
    server.answer = serve_files
    assert names_in(binary) == ({"first"}, [])


def test_a_cache_that_cannot_be_made(servers):
    servers.start()
    names, (problem,) = names_in(stripped("first"), env={"DEBUGINFOD_CACHE_PATH": "first/cache"})
    assert names == set() and "first/cache: Not a directory" in problem


def test_progress_is_for_terminals_only(servers):
    experiment = record(stripped("first"), status=None)
    servers.start()
    assert analyzer(experiment).stderr == ""
    shutil.rmtree("cache")
    ours, theirs = pty.openpty()
    analyzer(experiment, stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while more := terminal.read(4096):
            shown += more
    assert b"\rDownloading the debug file of first: " in shown and shown.endswith(b"\r\033[K")
