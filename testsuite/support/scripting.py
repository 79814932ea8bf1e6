"""Runs scripts under the system's interpreters and under other versions, and reads their stacks."""
import html
import re
import textwrap
from collections import namedtuple
from pathlib import Path

import pytest

import harness
import script_cases
from conda import conda
from harness import LIB, collect, report, require
from script_cases import SIZE

Language = namedtuple("Language", "interpreter suffix prologue epilogue loop cases")
LANGUAGES = {
    "perl": Language(harness.PERL, ".pl", f"our $size = {SIZE};", 'print "done\\n";',
                     "Perl_runops_standard", script_cases.PERL),
    "ruby": Language(harness.RUBY, ".rb", f"SIZE = {SIZE}", 'puts "done"', "rb_vm_exec",
                     script_cases.RUBY),
    "python": Language(harness.PYTHON, ".py", f"SIZE = {SIZE}", 'print("done")',
                       "_PyEval_EvalFrameDefault", script_cases.PYTHON),
}
SCRIPT_FRAMES = ["--script-frames", "on"]
# glibc's thread cache does not poison what it holds, nor do Python's pools unless told to.
POISON = {"MALLOC_PERTURB_": 165, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
          "PYTHONMALLOC": "debug"}
PYTHONS = [f"python=3.{minor}" for minor in (*range(9, 16), "13t", "14t")]
RUBIES = [f"ruby={version}" for version in ("3.1", "3.2", "3.3", "3.4", "4.0")]
VERSIONS = PYTHONS + RUBIES


def language_of(name):
    return name.partition("=")[0]


def prefix_of(name):
    """Of a version from conda-forge. A `t` at its end stands for free-threaded."""
    if name.endswith("t"):
        return conda(name[:-1], f"python_abi=*=*_cp3{name.partition('.')[2]}")
    return conda(name)


def interpreter(name):
    """`name` is a language, for the system's interpreter, or one of VERSIONS."""
    language = language_of(name)
    require(LIB / f"{language}.so")
    return require(LANGUAGES[name].interpreter if name == language
                   else prefix_of(name) / "bin" / language)


def each(*names):
    """Runs a test with each interpreter. Those from conda-forge give the commands nothing new."""
    return pytest.mark.parametrize("name", [
        name if name in LANGUAGES else pytest.param(name, marks=pytest.mark.unsanitized)
        for name in names])


def write_script(name, text):
    language = LANGUAGES[language_of(name)]
    script = Path("script" + language.suffix).absolute()
    script.write_text(f"{language.prologue}\n{textwrap.dedent(text)}\n{language.epilogue}\n")
    return script


def record_script(name, script, *options, env=None, flags=()):
    """Records a script into run.er, and returns what it printed."""
    command = [interpreter(name), *flags, script]
    env = {"RUBYOPT": "--disable-gems", "PYTHONMALLOC": None} | (env or {})
    if "LD_PRELOAD" in env:
        preload = f'LD_PRELOAD="$LD_PRELOAD:{env["LD_PRELOAD"]}" exec "$@"'
        command, env = ["sh", "-c", preload, "sh", *command], env | {"LD_PRELOAD": None}
    output = collect("-q", "-O", "run.er", *SCRIPT_FRAMES, *options, *command, env=env).stdout
    assert output.endswith("done\n")
    return output.splitlines()[:-1]


def line_marked(script, mark):
    lines = Path(script).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {mark}"))


def largest_stacks():
    return report("run.er", "--sort", "bytes", "--limit", 200)["stacks"]


def stacks_of_size(size=SIZE, slack=200, among=None):
    stacks = [stack for stack in among or largest_stacks()
              if size <= stack["bytes"] / stack["allocs"] <= size + slack]
    assert stacks
    return stacks


def script_frames(stack):
    """They alone have a file, but no object."""
    return [frame for frame in stack["frames"] if frame.get("file") and not frame.get("object")]


def places(stack):
    return [(frame["file"], frame.get("line")) for frame in script_frames(stack)]


def messages(kind):
    log = Path("run.er/log.xml").read_text()
    return list(map(html.unescape, re.findall(f'kind="{kind}"[^>]* text="([^"]*)"', log)))
