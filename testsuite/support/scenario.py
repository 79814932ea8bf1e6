"""Reads, builds and judges the programs of testsuite/scenarios; see the README.md there."""
import os
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import (TESTSUITE, compile_program, function_names, is_running, require_library, run,
                     stacks_holding, sums, unavailable, wait_until, watcher_named_in)

TIME_LIMIT = 30
GLIBC_MINOR = int(os.confstr("CS_GNU_LIBC_VERSION").split(".")[1])
SOURCES = sorted((TESTSUITE / "scenarios").glob("[a-z]*.c*"))


@dataclass
class Scenario:
    source: Path
    variant: str = ""
    words: tuple = ()

    def __str__(self):
        return "-".join(filter(None, [self.source.stem, self.variant]))

    def lines(self, key):
        found = re.findall(rf"^// {key}(?: (before|from) glibc 2\.(\d+))?: (.*)",
                           self.source.read_text(), re.M)
        return [line.split() for side, minor, line in found
                if not side or (GLIBC_MINOR < int(minor)) == (side == "before")]

    def all_words(self, key):
        return [word for line in self.lines(key) for word in line]

    @property
    def flags(self):
        return ["-D_GNU_SOURCE", *(word for word in self.words if word.startswith("-"))]

    @property
    def env(self):
        return dict(word.split("=", 1) for word in self.words if not word.startswith("-"))


def scenarios(prefix=""):
    for plain in (Scenario(source) for source in SOURCES if source.name.startswith(prefix)):
        marks = [pytest.mark.racy] if plain.lines("racy") else []
        for name, *words in plain.lines("variant") or [[""]]:
            scenario = Scenario(plain.source, name, tuple(words))
            yield pytest.param(scenario, id=str(scenario), marks=marks)


def build(scenario, *flags, compiler=None):
    for need in scenario.all_words("needs"):
        if need != "root":
            require_library(need, *scenario.flags)
        elif os.geteuid() != 0:
            unavailable("only root can change its user")
    for kind in scenario.all_words("lib"):
        compile_program(scenario.source, *scenario.flags, *flags, "-DLIB", "-shared", "-fPIC",
                        output=f"lib{scenario.source.stem}.so",
                        compiler="g++" if kind == "c++" else compiler)
    program = compile_program(scenario.source, *scenario.flags, *scenario.all_words("build"),
                              *flags, compiler=compiler)
    for user in scenario.all_words("setuid"):
        os.chown(program, int(user), -1)
        program.chmod(0o4755)
    return program


def execute(scenario, command):
    result = run(command, status=None, env=scenario.env, timeout=TIME_LIMIT)
    status = 128 - result.returncode if result.returncode < 0 else result.returncode
    assert [str(status)] == scenario.all_words("exit"), f"{command[0]}: {result.stderr}"
    for signal_file in map(Path, scenario.all_words("await")):
        Path("launcher-ended").touch()
        wait_until(signal_file.exists)
        signal_file.unlink()
        Path("launcher-ended").unlink()
        wait_until(lambda: not is_running(watcher_named_in(result.stderr)))
    return result


def check_report(scenario, heap):
    excused = scenario.all_words("lossy") if heap["warnings"] else []
    for function, *pairs in scenario.lines("expect"):
        wanted = {metric: int(value) for metric, value in (pair.split("=") for pair in pairs)}
        found = {metric: sum_ for metric, sum_ in sums(heap, function).items() if metric in wanted}
        assert function in excused or found == wanted, \
            f"{function} has {found}, not {wanted}; warnings: {heap['warnings']}"
    for chain in scenario.lines("stack"):
        stacks = stacks_holding(heap, chain[0])
        assert stacks, f"no stack holds {chain[0]}"
        for names in map(function_names, stacks):
            rest = iter(names)
            assert all(name in rest for name in chain), f"{names[:12]} lacks {chain}"
    if not scenario.lines("warn") + scenario.lines("lossy"):
        assert heap["warnings"] == []
    for words in scenario.lines("warn"):
        assert any(" ".join(words) in warning for warning in heap["warnings"]), heap["warnings"]
