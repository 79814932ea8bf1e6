"""First inputs for each fuzz target: small, whole, and made by the real producers where possible.

Each function works in the current folder and yields inputs.
"""
import gzip
import lzma
import re
import shutil
import struct
from pathlib import Path

import synthetic
from fixtures.figures import extract
from harness import TESTSUITE, analyzer, compile_program, gprofng, record, require, run

HERE = Path(__file__).resolve().parent


def bundle(experiment):
    """The files of an experiment and its first child, as bundle.h describes."""
    parts = []
    for path in sorted([*Path(experiment).glob("[a-z]*"), *Path(experiment).glob("_f1.er/*")]):
        if not path.is_file():
            continue
        data = path.read_bytes()
        pieces = [(piece.start(), piece[0])
                  for piece in re.finditer(rb"(?s)[^\0].*?(?:\0{256}|\Z)", data)]
        for offset, piece in [*pieces[:24], (max(len(data) - 1, 0), data[-1:])]:
            parts.append(f"\n=== {path.relative_to(experiment)} {offset}\n".encode() + piece)
    return b"".join(parts)


def sample(*flags, **options):
    return compile_program(HERE / "sample.c", *flags, **options)


def every_operation():
    process = synthetic.Process("made.er", params="H:on;sample:100;t:0-900;")
    process.stacks["linked",] = process.add_stack(("inner",), process.add_stack(("outer",)))
    for thread, kind in enumerate((0, synthetic.JAVA, synthetic.POOL, synthetic.CARRIER), 1):
        options = {"thread": thread % 2 + 1, "flags": kind | synthetic.SAMPLED * (thread == 2)}
        time = thread * 10
        process.malloc(time, 0x1000, 64, "f", synthetic.TRUNCATED, "main", **options)
        process.event(time + 1, synthetic.REALLOC, 0x2000, 99, "linked", old=0x1000, **options)
        process.event(time + 2, synthetic.FREE, 0x2000, **options)
    process.event(50, synthetic.MAP, 0x10000, 0x3000, "mmap", flags=synthetic.MMAP)
    process.event(51, synthetic.UNMAP, 0x11000, 0x1000, flags=synthetic.MMAP)
    process.event(52, synthetic.GENERATION, 0, 1, flags=synthetic.JAVA)
    process.malloc(53, 0, 2**40, "f", flags=synthetic.FAILED)
    process.log += ('<event kind="sample" tstamp="0.000000020" id="1" label="a"/>\n'
                    '<event kind="pause" tstamp="0.000000030"/>\n'
                    '<event kind="warning" tstamp="0.000000040" code="x" text="%3C%&amp;"/>\n')
    process.map.append('<event kind="unmap" tstamp="0.000000030" vaddr="0x100000000000640"/>\n')
    return process.write()


def nameless(experiment):
    """Points the load map at nothing: inputs then mean the same anywhere, and run faster."""
    for path in Path(experiment).glob("**/map.xml"):
        path.write_bytes(path.read_bytes().replace(b'name="/', b'name="/absent/'))
    shutil.rmtree(Path(experiment) / "archives", ignore_errors=True)
    return bundle(experiment)


def experiments():
    program = sample()
    yield bundle(every_operation())
    for options in ([], ["--live"], ["--live", "-H", "off"]):
        yield nameless(record(program, options=["-a", "off", "-C", "a note", *options]))
    gprofng("collect", "app", "-H", "on", "-p", "off", "-a", "off", "-O", "stock.er", program)
    yield nameless("stock.er")
    Path("trace").write_bytes(next(erlang_mtrace()))
    analyzer("import", "trace", "-o", "imported.er")
    yield bundle("imported.er")
    for kind in ("attached", "levels", "daemon", "wrong_frees", "generated"):
        yield nameless(extract(f"v1/{kind}"))


def packed():
    for experiment in (every_operation(), record(sample(), 300, options=["-a", "off"])):
        plain = (experiment / "heaptrace").read_bytes()
        analyzer("pack", experiment)
        yield nameless(experiment)
        if len(plain) <= 2 * synthetic.CHUNK_SIZE:
            (experiment / "heaptrace").write_bytes(plain)
            yield bundle(experiment)


def pointers():
    for options in ([], ["--live", "-H", "off"]):
        experiment = record(sample(), options=["-a", "off", "--scan", "on", *options])
        yield nameless(experiment)
        packed_payload = (experiment / "pointers").read_bytes()[56:]
        (experiment / "payload").write_bytes(
            run([require("zstd"), "-dc"], input=packed_payload, text=False).stdout)
        yield bundle(experiment)


def erlang_mtrace():
    analyzer("export", "mtrace", record(sample()), "-o", "exported")
    exported = Path("exported").read_bytes()
    yield exported
    yield gzip.compress(exported)
    yield run([require("zstd")], input=exported, text=False).stdout
    for path in sorted(TESTSUITE.glob("fixtures/mtrace/*-tiny.mtrace.zst")):
        yield run([require("zstd"), "-dc", path], text=False).stdout[:12000]


def glibc_mtrace():
    yield (b"= Start\n@ ./app:[0x1189] + 0x5000 0x10\n@ ./app:(main+1a)[0x11a0] < 0x5000\n"
           b"@ /absent/lib.so:(f-0x4)[0x7f00001234] > 0x6000 0x200\n@ [0x401000] - 0x6000\n"
           b"+ (nil) 0xffffffff\n@ ./a b:[0x1] ! 0x7000 0x40\n+ 0x8000 0\n- 0x9000\n= End\n")


def suppressions():
    yield b"# known\nleak:main\r\nleak: ^std::*push_back*)$ # why\n\xef\xbb\xbfleak:Cache#fetch\n"
    yield b"LEAK:*\nleak:$\nleak:^\n"


def section(binary, name):
    """Its offset and size in the file."""
    listing = run([require("readelf"), "-SW", binary]).stdout
    found = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", listing)
    return int(found[1], 16), int(found[2], 16)


def cfi():
    for flags in ([], ["-O0", "-mstackrealign"], ["-fexceptions", "-fstack-protector-all"]):
        binary = sample(*flags)
        (start, _), (frames, size) = section(binary, ".eh_frame_hdr"), section(binary, ".eh_frame")
        yield binary.read_bytes()[start:frames + size]
    binary = sample("-g", "-fno-asynchronous-unwind-tables")
    start, size = section(binary, ".debug_frame")
    yield binary.read_bytes()[start:start + size]
    # Version 3, a signal frame, and rules by expression, as in the C library's sigreturn.
    cie = struct.pack("<IB", 0, 3) + b"zRS\0\x01\x78\x10\x01\x1b"
    fde = (struct.pack("<IiI", len(cie) + 8, 0x100 - 32 - len(cie), 16)
           + b"\0\x0f\x04\x77\xa0\x01\x06\x10\x06\x05\x77\x28\x31\x22\x12\x41\x16\x10\x02\x76\x08")
    yield (struct.pack("<4BiIii", 1, 0x1b, 3, 0x3b, 16, 1, 0x100, 24 + len(cie))
           + b"".join(struct.pack("<I", len(record)) + record for record in (cie, fde)))


def dwarf():
    for compiler in ("gcc", "clang"):
        for version in ("-gdwarf-4", "-gdwarf-5"):
            yield sample(version, "-ffunction-sections", "-shared", "-fPIC", "-nostdlib",
                         "-Wl,-z,noseparate-code", compiler=compiler).read_bytes()


def symbols():
    """Libraries with allocators, without section headers, and with MiniDebugInfo and compressed
    DWARF."""
    for prefix in ("", "mi_", "je_", "tc_", "my_"):
        yield compile_program(HERE / "allocator.c", f"-DPREFIX={prefix}", "-g0", "-fno-builtin",
                              "-shared", "-fPIC", "-nostdlib",
                              "-Wl,-z,noseparate-code,-z,norelro").read_bytes()
    for style in ("gnu", "sysv"):
        library = sample("-shared", "-fPIC", "-nostdlib",
                         f"-Wl,-z,noseparate-code,-z,norelro,--hash-style={style}")
        run([require("llvm-objcopy"), "--strip-sections", library, "bare"])
        yield Path("bare").read_bytes()
    run(["objcopy", "--strip-debug", library, "mini"])
    Path("mini.xz").write_bytes(lzma.compress(Path("mini").read_bytes(), check=lzma.CHECK_NONE))
    run(["objcopy", "--compress-debug-sections=zstd", "--add-section", ".gnu_debugdata=mini.xz",
         library])
    yield library.read_bytes()


def small():
    """The first letters are those of targets/small.c."""
    for text in ("1.5KiB-2 GB", "200ms-1.5h", "12-", "SIGUSR1", "RTMIN+2"):
        yield b"q" + text.encode()
    for name in ("_ZNSt6vectorIiSaIiEE9push_backERKi.part.0", "_ZZ4mainENKUliE_clEi@V1",
                 "_ZN4core3ptr13drop_in_place17h0123456789abcdefE",
                 "_RNvXs_NtCs1a_5alloc3vecINtB4_3VecpENtNtCs2b_4core5clone5Clone5clone",
                 "<alloc::vec::Vec<T> as core::ops::Drop>::drop", "main.(*Cache[...]).Put",
                 "JS:~get size file:///srv/a%20b.js:2:18", "$lists:map/2-CodeInfoPrologue",
                 "java.util.ArrayList.grow", "/usr/lib/python3/site-packages/a.py"):
        yield b"n" + name.encode()
    yield b"m7f0000001000 40 first\n0x2000\t0x8 second one\r\n3000 1 torn"
    yield (b"dchecking cache dir /absent\nurl 0 http://one/buildid/ab/debuginfo\n"
           b"url 1 http://user:word@two/buildid/ab/debuginfo\ncommitted to url 1\n"
           b"server response HTTP error\nurl 0 The requested URL returned error: 503\n")
    for name in ("smaps", "maps", "status", "stat", "statm", "limits"):
        yield b"p" + Path("/proc/self", name).read_bytes()[:3000]
    yield b"p202 0x7f10 0x80 0x2 0x0 0x0 0x0 0x7ffc0 0x7f20\n"
    yield b"ppos:\t0\ntfd:        5 events:       19 data:     55d0c0a012a0  pos:0\n"
    yield b"p" + b"".join(
        b"%x-%x rw-%s 00000000 00:00 0 %s\nRss: 8 kB\nAnonymous: 4 kB\nVmFlags: rd wr dd rr\n"
        % (number << 26, (number << 26) + 8192, access, name) for number, (access, name) in
        enumerate([(b"p", b""), (b"p", b"[heap]"), (b"s", b"/run.er/control"), (b"p", b"[stack]"),
                   (b"p", b"/lib/ours/heap.so"), (b"s", b"/dev/shm/a")], 1))
    # Load the call's number; kill if it is 1, and else allow.
    yield b"s" + b"".join(struct.pack("<HBBI", *step) for step in
                          [(0x20, 0, 0, 0), (0x15, 0, 1, 1), (6, 0, 0, 0), (6, 0, 0, 0x7fff0000)])
    # The owner, one user, the group, the mask and all others.
    yield b"a" + struct.pack("<I", 2) + b"".join(
        struct.pack("<HHi", *entry) for entry in
        [(1, 6, -1), (2, 7, 33), (4, 4, -1), (16, 5, -1), (32, 0, -1)])
    yield b"y" + bundle.__code__.co_linetable
    for query in ("/", "/places.json sort bytes limit 1K", "/metrics limit 1", "/places.csv",
                  "/blocks.csv sort age order ascending state leaked place 0",
                  "/page/data kind mmap", "/page/blocks kind malloc", "/debug/pprof/heap"):
        yield b"r[::1]:80\n" + query.replace(" ", "\n").encode()


SEEDS = {"log": experiments, "packets": experiments, "packed": packed, "pointers": pointers,
         "erlang_mtrace": erlang_mtrace, "glibc_mtrace": glibc_mtrace,
         "suppressions": suppressions, "cfi": cfi, "dwarf": dwarf,
         "symbols": symbols, "small": small}


def write(target, folder):
    """Returns the paths of the target's seeds, which it writes into `folder`."""
    paths = []
    for number, seed in enumerate(SEEDS[target]()):
        paths.append(Path(folder).absolute() / f"seed-{number}")
        paths[-1].write_bytes(seed)
    return paths
