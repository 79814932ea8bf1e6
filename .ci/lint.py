"""Runs the linters of every language over the given files, or over the whole tree.

`make lint` calls this from the top of the source tree, with the flags that configure found.
"""
import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Command = list[str]

LANGUAGES = {".c": "c", ".h": "header", ".cc": "c++", ".cpp": "c++", ".py": "python",
             ".sh": "shell", ".bash": "shell", ".js": "javascript", ".rb": "ruby", ".pl": "perl",
             ".pm": "perl", ".java": "java", ".rs": "rust"}
INTERPRETERS = {"sh": "shell", "bash": "shell", "python3": "python", "perl": "perl", "ruby": "ruby"}


def tree_files() -> list[Path]:
    listing = subprocess.run(["git", "ls-files", "-z", "--cached", "--others",
                              "--exclude-standard"], check=True, stdout=subprocess.PIPE).stdout
    return [path for name in listing.split(b"\0") if (path := Path(os.fsdecode(name))).is_file()]


def language_of(path: Path) -> str | None:
    if path.suffix:
        return LANGUAGES.get(path.suffix)
    first_line = path.read_text(errors="replace").partition("\n")[0]
    if not first_line.startswith("#!"):
        return None
    return INTERPRETERS.get(first_line.replace("/", " ").split()[-1])


def tidy_commands(name: str, c_flags: list[str]) -> Iterator[Command]:
    flags = c_flags
    if name.startswith(("testsuite/", "examples/")):
        # These programs export functions with no header, and may define _GNU_SOURCE themselves.
        flags = [*flags, "-Wno-missing-prototypes", "-Wno-macro-redefined"]
    as_cxx = [flag for flag in flags if flag != "-std=gnu11"]
    as_cxx += ["-xc++", "-std=gnu++17", "-fsized-deallocation"]
    if not name.endswith(".c"):
        flags = as_cxx
    tidy = ["clang-tidy", "--quiet", name, "--"]
    yield tidy + flags
    # A scenario may hold a library too.
    text = Path(name).read_text(errors="replace")
    if "// lib: " in text:
        yield tidy + (as_cxx if "// lib: c++" in text else flags) + ["-DLIB"]


def is_test(name: str) -> bool:
    return name.startswith("testsuite/") and not (
        name.startswith("testsuite/bench/") and "/workloads/" not in name)


def commands(files: list[Path], c_flags: list[str], scratch: str) -> Iterator[Command]:
    def written_in(*languages: str) -> list[str]:
        return [str(path) for path in files if language_of(path) in languages]

    whole_lists = [
        (["clang-format", "--dry-run", "--Werror"], written_in("c", "c++", "header")),
        ([sys.executable, "-m", "flake8"], written_in("python")),
        ([sys.executable, "-m", "mypy", "--strict", "--scripts-are-modules",
          f"--cache-dir={scratch}"], [name for name in written_in("python") if not is_test(name)]),
        (["shellcheck"], written_in("shell")),
        (["eslint", "--format", "unix"], written_in("javascript")),
        (["rubocop", "--cache", "false"], written_in("ruby")),
        (["perlcritic", "--quiet"], written_in("perl")),
    ]
    yield from (linter + names for linter, names in whole_lists if names)
    for name in written_in("java"):
        yield ["javac", "-Xlint:all", "-Werror", "-d", scratch, "-sourcepath",
               os.path.dirname(name), name]
    for name in written_in("rust"):
        yield ["rustc", "--edition=2021", "-Dwarnings", "--emit=metadata", "--out-dir", scratch,
               name]
    for name in written_in("c", "c++"):
        yield from tidy_commands(name, c_flags)


def passes(command: Command) -> bool:
    try:
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                text=True, errors="replace")
    except FileNotFoundError:
        print(f"lint: {command[0]} is not installed; './bootstrap lint' installs it", flush=True)
        return False
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--c-flags", type=shlex.split, required=True)
    parser.add_argument("files", nargs="*", type=Path, help="files or folders")
    arguments = parser.parse_args()
    # Debian's eslint keeps its modules here, where only Debian's own node looks unasked.
    os.environ.setdefault("NODE_PATH", "/usr/share/nodejs")
    files = tree_files()
    if arguments.files:
        if unknown := [str(path) for path in arguments.files if not path.exists()]:
            parser.error(f"no such file: {' '.join(unknown)}")
        files = [path for path in files if any(map(path.is_relative_to, arguments.files))]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, commands(files, arguments.c_flags, scratch)))
    print(f"lint: {results.count(False)} of {len(results)} checks failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
