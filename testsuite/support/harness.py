"""What the tests share: the binaries, and ways to build, record and analyze a program.

Every test runs in an empty folder of its own (see conftest.py), so relative names are safe.
Arguments may be str, bytes, paths or numbers; bytes that are not UTF-8 survive as surrogates.
"""
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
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
ANALYZER = Path(os.environ.get("HEAPLEDGER_ANALYZER", BIN / "analyzer")).resolve()
# Compiler flags for a program that calls libheapledger.
LINKED = (f"-L{BUILD / 'lib'}", f"-Wl,-rpath,{BUILD / 'lib'}", "-lheapledger", "-rdynamic")
# Options of collect for live statistics without packets.
LIVE = ("--live", "-H", "off")

# The runtimes that the modules were built for, which need not be the first on PATH.
PYTHON = os.environ.get("HEAPLEDGER_PYTHON", "/usr/bin/python3")
PERL = os.environ.get("HEAPLEDGER_PERL", "/usr/bin/perl")
RUBY = os.environ.get("HEAPLEDGER_RUBY", "/usr/bin/ruby")
JAVA_HOME = Path(os.environ.get("HEAPLEDGER_JAVA_HOME", "/usr/lib/jvm/default-java"))

TIME_LIMIT = 120
METRICS = ("allocs", "bytes", "leaked_blocks", "leaked_bytes", "peak_bytes")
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
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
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


def compile_program(source, *flags, output=None, compiler=None):
    """Builds a file of testsuite/programs, or any by its absolute path, into the current folder.

    `flags` follow -O2 -g, so they can override them. Returns the absolute path of the result.
    """
    source = PROGRAMS / source
    compiler = require(compiler or ("gcc" if source.suffix == ".c" else "g++"))
    output = Path(output or source.stem).absolute()
    includes = [f"-I{folder}" for folder in (ROOT, ROOT / "libcollector" / "include")]
    run([compiler, "-O2", "-g", "-pthread", *includes, source, "-o", output, *flags])
    return output


def compile_text(text, *flags, name="program.c", **options):
    """Writes `text` to `name` in the current folder and builds it as compile_program() does."""
    source = Path(name).absolute()
    source.write_text(text)
    return compile_program(source, *flags, **options)


def collect(*arguments, **options):
    """Runs collect with exactly these arguments; `options` are those of run()."""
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


def function_names(stack):
    """Returns a stack's functions, innermost first, without parameters or clone suffixes."""
    return [re.sub(r"\.cold.*|\(.*| \[clone.*", "", frame.get("function") or "")
            for frame in stack["frames"]]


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
