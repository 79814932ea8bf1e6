"""Our libraries take nothing from the loader's scarce room, and hide no version of a symbol."""
import bisect
import re
from collections import defaultdict

import pytest

from harness import COLLECT, LIB, compile_text, require, require_library, run

pytestmark = pytest.mark.unsanitized

PLUG_IN = """
__thread char room[SIZE] __attribute__((tls_model("initial-exec"), aligned(1)));
char *own_room(void) { return room; }
"""
LOADER = """
#include <dlfcn.h>
__thread char own[OWN];
int main(void) { return !dlopen("./plug_in.so", RTLD_NOW); }
"""


@pytest.mark.parametrize("own", [1, 24, 40, 64])
def test_plug_in_that_just_fits_into_static_tls(own):
    loader = compile_text(LOADER, f"-DOWN={own}")

    def fails(size):
        compile_text(PLUG_IN, f"-DSIZE={size}", "-shared", "-fPIC", name="plug_in.c",
                     output="plug_in.so")
        return run([loader], status=None).returncode != 0

    too_large = bisect.bisect(range(8192), False, key=fails)
    assert 100 < too_large < 8192
    for size, status in ((too_large - 1, 0), (too_large, 1)):
        assert fails(size) == status
        for options in ([], ["--live"], ["--live", "-j", "on", "--script-frames", "on"]):
            run([COLLECT, *options, loader], status=status)


def functions_of(library):
    """The address of each version of each function; None stands for no version."""
    symbols = run([require("nm"), "--dynamic", "--defined-only", library]).stdout
    found = defaultdict(dict)
    for address, name, version in re.findall(r"(\w+) [TWi] (\w+)(@\S+)?", symbols):
        found[name][version or None] = address
    return found


def test_every_version_that_differs_in_libc_has_a_wrapper_of_its_own():
    libc = functions_of(require_library("libc.so.6"))
    checked = set()
    for library in LIB.glob("*.so"):
        for name, ours in functions_of(library).items():
            if len(set(libc[name].values())) > 1:
                assert ours.keys() == libc[name].keys() and len(set(ours.values())) > 1, name
                checked.add(name)
    assert {"posix_spawn", "realpath"} <= checked


def test_functions_that_libc_keeps_for_old_programs_are_wrapped_too():
    """Such as cfree: another name for a function that we wrap, in no version that links today."""
    libc = functions_of(require_library("libc.so.6"))
    ours = {name for library in LIB.glob("*.so") for name in functions_of(library)}
    wrapped = {address for name in ours for address in libc[name].values()}
    old_names = {name for name, versions in libc.items() if wrapped & set(versions.values())
                 and not any(version.startswith("@@") for version in versions)}
    assert "cfree" in old_names and old_names <= ours
