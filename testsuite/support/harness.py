"""What the tests share: the binaries, and ways to build, record and analyze a program.

Every test runs in an empty folder of its own (see conftest.py), so relative names are safe.
Arguments may be str, bytes, paths or numbers; bytes that are not UTF-8 survive as surrogates.
"""
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

TESTSUITE = Path(__file__).resolve().parents[1]
ROOT = TESTSUITE.parent
PROGRAMS = TESTSUITE / "programs"
WORKLOADS = TESTSUITE / "bench" / "workloads"

BIN = Path(os.environ.get("HEAPLEDGER_BIN", ROOT / "build" / "bin")).resolve()
BUILD = BIN.parent
LIB = BUILD / "lib" / "heapledger"
COLLECT = BIN / "collect"
ANALYZER = BIN / "analyzer"
# `make check-sanitized` builds the commands and the unit tests again, beside the same libraries.
IS_SANITIZED = BIN.name == "sanitized"
UNIT = (BIN if IS_SANITIZED else BUILD) / "unit"
# Compiler flags for a program that calls libheapledger.
LINKED = (f"-L{BUILD / 'lib'}", f"-Wl,-rpath,{BUILD / 'lib'}", "-lheapledger", "-rdynamic")
# Compiler flags that run a program's main in the last of many threads.
IN_A_CROWD = (PROGRAMS / "in_a_crowd.c", "-Wl,--wrap=main")
# Options of collect for live statistics without packets.
LIVE = ("--live", "-H", "off")

# The runtimes that the modules were built for, which need not be the first on PATH.
PYTHON = os.environ.get("HEAPLEDGER_PYTHON", "/usr/bin/python3")
PERL = os.environ.get("HEAPLEDGER_PERL", "/usr/bin/perl")
RUBY = os.environ.get("HEAPLEDGER_RUBY", "/usr/bin/ruby")
JAVA_HOME = Path(os.environ.get("HEAPLEDGER_JAVA_HOME", "/usr/lib/jvm/default-java"))
# javac ends before the JVM's optimizing compiler pays for itself.
QUICK_JAVAC = ("-proc:none", "-J-XX:TieredStopAtLevel=1")

# The variable that names the folder of programs which are built already.
STORE = "HEAPLEDGER_TEST_STORE"
TIME_LIMIT = 120
METRICS = ("allocs", "bytes", "leaked_blocks", "leaked_bytes", "peak_bytes")
LEAKS_ALLOWED = {"LSAN_OPTIONS": "detect_leaks=0"}
SANITIZER_REPORT = re.compile(r"ERROR: (Address|Leak)Sanitizer|\.[ch]:\d+:\d+: runtime error: ")


def unavailable(reason):
    """Skips the test; where CI=true nothing may be missing, so there it fails."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def require(tool):
    """Returns the path of a command on PATH, or of a file given with its folder."""
    found = os.path.exists(tool) and str(tool) if os.sep in str(tool) else shutil.which(tool)
    return found or unavailable(f"{tool} is not installed")


def require_library(name, *compiler_flags):
    """Returns the path of a library file, such as libjemalloc.so, that the compiler can find."""
    found = run(["gcc", *compiler_flags, f"-print-file-name={name}"]).stdout.strip()
    return found if os.sep in found else unavailable(f"{name} is not installed")


def wait_until(condition, explain=lambda: "waited in vain"):
    """Returns the first true value of condition(). A file that it reads need not exist yet."""
    began = time.monotonic()
    while True:
        with contextlib.suppress(FileNotFoundError):
            if value := condition():
                return value
        waited = time.monotonic() - began
        assert waited < TIME_LIMIT / 2, explain()
        time.sleep(min(0.002 + waited / 10, 0.05))


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    return False


def watcher_named_in(said):
    """Returns the pid of the process that collect says it has left behind, or None."""
    found = re.search(r"process (\d+) looks after", said)
    return found and int(found[1])


def start(command, *, env=None, **popen_options):
    """Starts a command in a session of its own. `env` adds variables; None as a value unsets."""
    merged = {name: str(value) for name, value in (os.environ | (env or {})).items()
              if value is not None}
    words = [word if isinstance(word, (bytes, Path)) else str(word) for word in command]
    popen_options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.Popen(words, env=merged, start_new_session=True, **popen_options)


def stop(process):
    """Kills what start() started, with its process group."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def wait_for_end(process, timeout):
    """Popen.wait() with a time limit polls, and so oversleeps by up to 50 ms a command."""
    with contextlib.suppress(OSError), open(os.pidfd_open(process.pid), "rb", buffering=0) as end:
        timeout = timeout if select.select([end], [], [], timeout)[0] else 0
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(timeout)


def run(command, *, status=0, input=b"", text=True, timeout=TIME_LIMIT, **options):
    """Runs a command to its end and returns a CompletedProcess.

    Fails on a hang, on a sanitizer's report, and unless it ends with `status` (None: any).
    `status` and `returncode` are as subprocess has them: -N for signal N.
    """
    # Files, not pipes: a daemon that inherits them must not keep us waiting.
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, \
            tempfile.TemporaryFile() as stderr:
        stdin.write(os.fsencode(input))
        stdin.seek(0)
        process = start(command, **({"stdin": stdin, "stdout": stdout, "stderr": stderr} | options))
        try:
            wait_for_end(process, timeout)
        finally:
            hung = process.returncode is None
            if hung:
                stop(process)
        stdout.seek(0)
        stderr.seek(0)
        output, errors = stdout.read(), os.fsdecode(stderr.read())
    shown = " ".join(map(os.fsdecode, process.args))
    assert not hung, f"still running after {timeout} s: {shown}\n{errors[-4000:]}"
    assert not SANITIZER_REPORT.search(errors), f"{shown}\n{errors}"
    assert status in (None, process.returncode), \
        f"status {process.returncode}, not {status}: {shown}\n{errors[-4000:]}"
    return subprocess.CompletedProcess(process.args, process.returncode,
                                       os.fsdecode(output) if text else output, errors)


def build_once(*commands, into="."):
    """Copies the files that the commands make `into` a folder. They read none of the test's own.

    Only the first test to ask runs them, in the store that all workers share; see conftest.py.
    """
    made = Path(os.environ[STORE], hashlib.sha1(repr(commands).encode()).hexdigest())
    made.mkdir(exist_ok=True)
    with open(made.with_suffix(".state"), "a") as state:
        fcntl.flock(state, fcntl.LOCK_EX)
        if os.fstat(state.fileno()).st_size == 0:
            for command in commands:
                run(command, cwd=made)
            state.write("done")
    for path in made.iterdir():
        # A new file, as a linker makes: the old one may be running, or linked into an archive.
        Path(into, path.name).unlink(missing_ok=True)
        shutil.copy(path, into)


def is_shared(source, flags):
    """Whether a build depends on nothing of the test's own, and leaves only its output."""
    return STORE in os.environ and {TESTSUITE, ROOT / "examples"} & set(source.parents) and \
        not any(re.match(r"[^-]|-[IL][^/]|-gsplit-dwarf", str(flag)) for flag in flags)


def compile_program(source, *flags, output=None, compiler=None):
    """Builds a file of testsuite/programs, or any by its absolute path, into the current folder.

    `flags` follow -O2 -g, so they can override them. Returns the absolute path of the result.
    """
    source = PROGRAMS / source
    compiler = require(compiler or ("gcc" if source.suffix == ".c" else "g++"))
    output = Path(output or source.stem).absolute()
    includes = [f"-I{folder}" for folder in (ROOT, ROOT / "libcollector" / "include")]
    command = [compiler, "-O2", "-g", "-pthread", *includes, source, *flags, "-o"]
    if is_shared(source, flags):
        build_once([*command, output.name], into=output.parent)
    else:
        run([*command, output])
    return output


def compile_text(text, *flags, name="program.c", **options):
    """Writes `text` to `name` in the current folder and builds it as compile_program() does."""
    source = Path(name).absolute()
    source.write_text(text)
    return compile_program(source, *flags, **options)


def compile_java(into="."):
    """Builds the classes of testsuite/programs/java, and the workload Shop."""
    build_once([require(JAVA_HOME / "bin" / "javac"), *QUICK_JAVAC, "-d", ".",
                WORKLOADS / "Shop.java", *sorted(PROGRAMS.glob("java/*.java"))], into=into)


def collect(*arguments, **options):
    """Runs collect with exactly these arguments; `options` are those of run()."""
    if options.get("status") in (125, 126, 127):  # It gives up at once, and frees nothing.
        options["env"] = (options.get("env") or {}) | LEAKS_ALLOWED
    return run([COLLECT, *arguments], **options)


def record(*command, options=(), name="run.er", **run_options):
    """Profiles a command with collect's `options`, and returns the experiment's absolute path."""
    experiment = Path(name).absolute()
    collect("-O", experiment, *options, "--", *command, **run_options)
    return experiment


def analyzer(*arguments, **options):
    """Runs the analyzer with exactly these arguments; `options` are those of run()."""
    return run([ANALYZER, *arguments], **options)


def report(experiment, *options, view="heap"):
    """Returns a view, with no limit on its rows, as parsed JSON."""
    output = analyzer(view, "--format", "json", "--limit", "0", *options, experiment, text=False)
    return json.loads(output.stdout)


@functools.cache
def bare_name(function):
    return re.sub(r"\.cold.*|\(.*| \[clone.*", "", function or "")


def function_names(stack):
    """Returns a stack's functions, innermost first, without parameters or clone suffixes."""
    return [bare_name(frame.get("function")) for frame in stack["frames"]]


def stacks_holding(heap, function):
    """Returns the stacks of a heap report that have `function` in any frame."""
    return [stack for stack in heap["stacks"] if function in function_names(stack)]


def sums(heap, function):
    """Returns each of METRICS, added up over the stacks that hold `function`."""
    stacks = stacks_holding(heap, function)
    return {metric: sum(stack[metric] for stack in stacks) for metric in METRICS}


def gprofng(*arguments, **options):
    """Runs stock gprofng, as in gprofng("display", "text", "-heapstat", experiment)."""
    return run([require("gprofng"), *arguments], **options)
