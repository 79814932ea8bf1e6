"""The symbolizer, through unit/symbolize.c. Lines and inlined calls must be llvm-symbolizer's."""
import json
import os
import random
import re
import resource
import shutil
from pathlib import Path

import pytest

from harness import compile_text, require, require_library, run
from symbolizing import DRIVER, build_id, build_sample, build_small, code, functions, symbolize

RESERVE = "shop::(anonymous namespace)::Shelf::reserve"


def assert_like_llvm(binary, reference=None, step=1):
    """Compares every address inside a function. Returns the names of the inlined functions."""
    addresses, offsets = (numbers[::step] for numbers in code(binary))
    locations, problems = symbolize(offsets, binary)
    assert problems == []
    assert [address for address, _ in locations] == list(addresses)
    answers = run([require("llvm-symbolizer"), "--output-style=JSON", "--functions=short",
                   "-e", reference or binary],
                  input="".join(f"{address:#x}\n" for address in addresses)).stdout.splitlines()
    inlined = set()
    for (address, frames), answer in zip(locations, answers, strict=True):
        theirs = json.loads(answer)["Symbol"]
        if not frames[-1][0]:
            assert len(theirs) == 1, hex(address)
            continue
        assert [(Path(file).name, line) if line else None for _, file, line in frames] == \
            [(Path(frame["FileName"]).name, frame["Line"]) if frame["Line"] else None
             for frame in theirs], hex(address)
        for (name, file, _), frame in zip(frames[:-1], theirs):
            assert re.match(r"\W*(\w*)", frame["FunctionName"])[1] in name, hex(address)
            if os.path.isabs(file) and os.path.exists(frame["FileName"]):
                assert os.path.samefile(file, frame["FileName"])
            inlined.add(name)
    assert inlined
    return inlined


def assert_qualified(inlined):
    assert any(name.startswith(RESERVE) for name in inlined), inlined
    assert any(name.startswith("shop::stock<long") for name in inlined), inlined


@pytest.mark.parametrize("variant", [
    "g++ -gdwarf-2", "g++ -gdwarf-4", "g++ -gdwarf-5", "g++ -gdwarf64", "g++ -flto", "g++ -no-pie",
    "g++ -O0", "g++ -fdebug-types-section",
    "g++ -gz=zlib", "g++ -gz=zlib-gnu", "g++ -ffunction-sections -Wl,--gc-sections",
    "clang++ -gdwarf-4", "clang++ -gdwarf-5", "clang++ -ffunction-sections -Wl,--gc-sections"])
def test_lines_and_inlined_calls(variant):
    assert_qualified(assert_like_llvm(build_sample(*variant.split())))


def test_aranges_that_cover_only_some_units():
    assert_qualified(assert_like_llvm(build_sample("g++", other_compiler="clang++")))


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_dwarf(compiler, version):
    whole = build_sample(compiler, version, output="whole")
    split = build_sample(compiler, version, "-gsplit-dwarf")
    assert_qualified(assert_like_llvm(split, whole))
    if compiler == "clang++":
        run([require("llvm-dwp"), "first.dwo", "other.dwo", "-o", "sample.dwp"])
        os.remove("other.dwo")
        assert_qualified(assert_like_llvm(split, whole))
        os.remove("sample.dwp")
    shutil.copy("first.dwo", "other.dwo")
    names, (problem,) = functions(split)
    assert "other.dwo" in problem and "other(int)" in names
    assert not any(name.startswith("shop::stock<long") for name in names)


def test_zstd_sections():
    plain = build_sample()
    run(["objcopy", "--compress-debug-sections=zstd", plain, "packed"])
    assert "ZSTD" in run(["readelf", "-t", "packed"]).stdout
    assert_qualified(assert_like_llvm("packed", plain))


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_dwz(version):
    plain = build_sample("g++", version)
    for copy in "one", "two":
        shutil.copy(plain, copy)
    run([require("dwz"), "-m", "common.debug", "one", "two"])
    assert_qualified(assert_like_llvm("./one", plain))
    os.remove("common.debug")
    names, problems = functions("./one")
    assert "other(int)" in names and "common.debug" in problems[0]


@pytest.mark.parametrize("scheme", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(scheme):
    Path("shop.rs").write_text("""
        #[inline(never)] fn stock(n: usize) -> Vec<String> { vec![n.to_string(); n] }
        fn main() { println!("{:?}", stock(std::env::args().count())); }""")
    run([require("rustc"), "-O", "-g", "-Cprefer-dynamic", *scheme, "shop.rs"])
    assert_like_llvm("./shop", step=3)
    names, _ = functions("./shop")
    assert "shop::stock" in names
    assert not [name for name in names if re.search(r"^_[ZR]|\$LT\$|::h[0-9a-f]{16}", name)]


@pytest.mark.parametrize("place", ["link", "link without ID", "hidden", "debug path", "archive"])
def test_separate_debug_file(place):
    flags = ["-Wl,--build-id=none"] if place == "link without ID" else []
    run(["objcopy", "--only-keep-debug", build_small("wrong", *flags), "wrong.debug"])
    binary = build_small("first", *flags)
    offsets = code(binary)[1]
    target = Path(".debug/program.debug" if place == "hidden" else "program.debug")
    if place in ("debug path", "archive"):
        target = Path(place, ".build-id", build_id(binary)[:2], build_id(binary)[2:] + ".debug")
    target.parent.mkdir(parents=True, exist_ok=True)
    run(["objcopy", "--only-keep-debug", binary, target])
    run(["objcopy", "--strip-all", f"--add-gnu-debuglink={target}", binary])
    options = {"offsets": offsets, "env": {"HEAPLEDGER_DEBUG_PATH": "none:debug path"}}
    names, problems = functions(binary, "-a", "archive", **options)
    assert {"first", "inner"} <= names and problems == []
    os.replace("wrong.debug", target)
    names, problems = functions(binary, "-a", "archive", **options)
    assert names == set() and "another build" in problems[0]


def archive_name(path):
    crc = 0
    for byte in os.fsencode(f"{path.parent}/"):
        crc ^= byte << 56
        for _ in range(8):
            crc = (crc << 1 ^ (0x807 if crc >> 63 else 0)) % 2**64
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
    return path.name + "_" + "".join(digits[crc >> 6 * i & 63] for i in range(11))


@pytest.mark.parametrize("with_id", [True, False])
def test_rebuilt_binary_never_lends_its_names(with_id):
    flags = [] if with_id else ["-Wl,--build-id=none"]
    binary = build_small("first", *flags)
    os.utime(binary, (1000, 1000))
    size = binary.stat().st_size
    identity = ["-b", build_id(binary)] if with_id else ["-s", size, "-t", 1000]
    suffix = build_id(binary) if with_id else f"{size}-1000"
    assert "first" in functions(binary, *identity)[0]
    shutil.copy(binary, "kept")
    build_small("other", *flags)
    os.mkdir("archives")
    shutil.copy(binary, f"archives/{archive_name(binary)}")
    names, (problem,) = functions(binary, *identity, "-a", "archives")
    assert names == set() and f"{binary}: changed since the run" in problem
    shutil.copy("kept", f"archives/{archive_name(binary)}.{suffix}")
    names, problems = functions(binary, *identity, "-a", "archives")
    assert {"first", "inner"} <= names and problems == []


def test_files_that_are_no_binaries():
    os.mkfifo("pipe")
    Path("text").write_text("not a program, but long enough to be one")
    Path("cut").write_bytes(build_small().read_bytes()[:5000])
    locations, problems = symbolize([0x1234], "./gone", "./pipe", "./text", "./cut", "[vdso]")
    assert locations == [(0x1234, [("", "", 0)])] * 5
    assert [problem.split(",")[0] for problem in problems] == [
        "./gone: No such file or directory", "./pipe: not a regular file",
        "./text: not an ELF file", "./cut: truncated ELF file"]


def test_stripped_function_does_not_take_its_neighbours_name():
    library = compile_text("""int before(int n) { return n + 1; }
        static int hidden(int n) { return n * 3; }
        int after(int n) { return hidden(n); }""", "-O0", "-shared", "-fPIC")
    offsets = code(library)[1]
    names = [frames[0][0] for _, frames in symbolize(offsets, "-n", library)[0]]
    assert {"before", "hidden", "after"} <= set(names)
    run(["strip", library])
    assert [frames[0][0] for _, frames in symbolize(offsets, library)[0]] == \
        [name if name in ("before", "after") else "" for name in names]


@pytest.mark.parametrize("symbols, name", [
    (["f"], "f"), (["parse.cold"], "parse"), (["parse.part.0.constprop.1"], "parse"),
    (["main._omp_fn.0"], "main._omp_fn.0"), (["_ZN4shop3buyEi.isra.0.cold"], "shop::buy(int)"),
    (["_Z3getIiEPT_v"], "get<int>()"), (["_Zjunk"], "_Zjunk"),
    (["__libc_take", "take", "take64", "_IO_take"], "take")])
def test_names(symbols, name):
    text = "".join(f".globl {s}\n.type {s},@function\n.size {s},1\n{s}:\n" for s in symbols)
    library = compile_text(text + "nop\n", "-shared", "-nostdlib", name="names.s")
    assert functions(library) == ({name}, [])


def test_libc_has_public_names_and_lines():
    libc = os.path.realpath(require_library("libc.so.6"))
    require(f"/usr/lib/debug/.build-id/{build_id(libc)[:2]}/{build_id(libc)[2:]}.debug")
    wanted = ["malloc", "free", "calloc", "strdup", "fopen", "pthread_create", "__libc_start_main"]
    table = run(["nm", "-D", libc]).stdout
    addresses, offsets = code(libc)
    starts = [int(re.search(rf"(\w+) \w {name}@@", table)[1], 16) for name in wanted]
    locations, problems = symbolize([offsets[addresses.index(start)] for start in starts], libc)
    assert [frames[-1][0] for _, frames in locations] == wanted and problems == []
    assert locations[0][1][-1][1].endswith("malloc/malloc.c")


def test_more_objects_than_descriptors():
    binary = build_small()
    offset = next(offset for offset, (_, frames) in zip(
        code(binary)[1], symbolize(code(binary)[1], binary)[0]) if len(frames) == 2)
    paths = [f"./copy{i}" for i in range(2000)]
    for path in paths:
        os.link(binary, path)
    locations, problems = symbolize(
        [offset], *paths, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16)))
    assert [frames[0][0] for _, frames in locations] == ["inner"] * 2000 and problems == []


@pytest.mark.parametrize("variant", ["g++", "clang++", "g++ -gdwarf-4", "g++ -gz"])
def test_damage_is_a_problem_not_a_crash(variant):
    binary = build_sample(*variant.split())
    image = binary.read_bytes()
    sections = re.findall(r"\] \.(?:debug|sym|str|shstr|note|dyn)\S* +\w+ +\w+ (\w+) (\w+)",
                          run(["readelf", "-SW", binary]).stdout)
    regions = [(int(start, 16), int(size, 16)) for start, size in sections]
    regions += [(0, 800), (len(image) - 2400, 2400)]
    dice = random.Random(1)
    paths = [f"./damaged{i}" for i in range(150)]
    for path in paths:
        damaged = bytearray(image)
        start, size = dice.choice(regions)
        for _ in range(dice.choice([1, 4, 30])):
            damaged[start + dice.randrange(size)] = dice.choice([0, 255, dice.randrange(256)])
        Path(path).write_bytes(damaged)
    offsets = "".join(f"{offset:x}\n" for offset in code(binary)[1][::16])
    output = run([DRIVER, *paths], input=offsets).stdout
    assert re.search(r"^!\./damaged\d+: damaged or unsupported debug information", output, re.M)
