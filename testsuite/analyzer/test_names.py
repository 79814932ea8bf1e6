"""Which frame is the place of an allocation, and what it is called."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, UNIT, analyzer, compile_text, record, require, run

WRAPPERS = """xmalloc g_malloc0 g_malloc_n g_try_malloc0_n g_strdup_printf sqlite3Malloc
    sqlite3MallocZero sqlite3DbStrNDup xmlStrdup xmlMallocAtomicLoc PyMem_RawRealloc CRYPTO_zalloc
    ruby_xmalloc2 Perl_safesysmalloc Perl_savepvn je_mallocx xreallocarray my_reallocf xmallocz
    av_mallocz palloc0 repalloc perealloc apr_pcalloc p_realloc HeapReAlloc NodeAlloc SAFE_MALLOC
    XMLMallocChecked xvasprintf g_memdup2 arena_allocate reallocate pool_alloc_zeroed
    _obj_alloc_internal make_strdup reallocarr""".split()
NO_WRAPPERS = """preallocate_buffers preallocate prealloc buffers_prealloc PreallocateBuffers
    preAllocate pre_alloc reallocate_rows count_mallocs mallocator_report itemAllocCount
    staticAllocTable featureAllocMap strduplicates memalignment_test alloc_table tp_dealloc
    deallocate objdealloc ReDeAlloc""".split()


def leaks_by_place(experiment, *options):
    """Returns the leaked bytes of each place's function."""
    lines = analyzer("export", "folded", "--metric", "leaked_bytes", *options, "-o", "-",
                     experiment).stdout
    places = {}
    for stack, size in (line.rsplit(" ", 1) for line in lines.splitlines()):
        place = stack.split(";")[-1]
        places[place] = places.get(place, 0) + int(size)
    return places


def largest_place(experiment):
    places = leaks_by_place(experiment)
    return max(places, key=places.get)


def test_wrappers_are_matched_by_words():
    names = WRAPPERS + NO_WRAPPERS
    text = "#include <stdlib.h>\nvoid *kept;\n"
    text += "".join(f"void {name}(void) {{ kept = malloc(1); }}\n" for name in names)
    text += "int main(void) {" + "".join(f"{name}();" for name in names) + "}"
    assert leaks_by_place(record(compile_text(text, "-O0"))) == \
        {"main": len(WRAPPERS)} | dict.fromkeys(NO_WRAPPERS, 1)


def test_a_namespace_of_the_programs_is_not_rusts_crate():
    program = compile_text("namespace core { void load() { new char[900000]; } }\n"
                           "int main() { core::load(); }", "-O0", name="program.cpp")
    assert largest_place(record(program)).startswith("core::load")


def rust_compilers():
    """The distribution's differs from rustup's in its age, and in the paths of its library."""
    found = [shutil.which("rustc"), shutil.which("rustc", path=os.defpath)]
    return sorted({os.path.realpath(path): path for path in found if path}.values()) or ["rustc"]


@pytest.mark.parametrize("rustc", rust_compilers())
@pytest.mark.parametrize("flags", [
    "-O", "-g", "-O -Cdebuginfo=line-tables-only", "-Csymbol-mangling-version=v0",
    "-O -g -Clto -Csymbol-mangling-version=v0"])
def test_rusts_library_is_never_the_place(rustc, flags):
    if "line-tables-only" not in run([require(rustc), "-Chelp"]).stdout:
        flags = flags.replace("line-tables-only", "1")
    run([rustc, "--edition=2021", *flags.split(), PROGRAMS / "rust_places.rs"])
    places = leaks_by_place(record("./rust_places"), "--function", "rust_places::main")
    others = r"(<rust_places::Item as core::fmt::Display>::)?fmt|rust_places::main"
    assert {re.sub(r".*(mark_\w+|Mark).*", r"\1", place) for place in places
            if not re.fullmatch(others, place)} == \
        {"Mark", "mark_maps", "mark_own_types", "mark_primitives", "mark_trait"}


@pytest.mark.parametrize("suffix", ["", ".295", ".llvm.8123"])
def test_ltos_copies_of_rusts_library_are_folded(suffix):
    symbol = "_ZN58_$LT$alloc..string..String$u20$as$u20$core..fmt..Write$GT$9write_str" \
        "17h10e0d6592f6120b5E" + suffix
    program = compile_text(f"""#include <stdlib.h>
        void *print(void) __asm__("{symbol}"), *volatile kept;
        void *print(void) {{ return malloc(90000); }}
        int main(void) {{ kept = print(); }}""", "-O0", "-g0")
    assert largest_place(record(program)) == "main"


@pytest.mark.parametrize("rustc", rust_compilers())
def test_a_thread_of_rusts_library_alone_keeps_an_inner_frame(rustc):
    Path("app.rs").write_text("""fn main() { std::thread::spawn(|| {
        let mut map = std::collections::HashMap::new();
        for i in 0..100000 { map.insert(i, i); }
        println!("{}", map.len()); std::mem::forget(map); }).join().unwrap(); }""")
    run([require(rustc), "-O", "app.rs"])
    assert largest_place(record("./app")).startswith("hashbrown::")


@pytest.mark.parametrize("rustc", rust_compilers())
def test_the_crates_that_rusts_library_uses_are_folded(rustc):
    Path("app.rs").write_text('fn main() { panic!("with a backtrace"); }')
    run([require(rustc), "app.rs"])
    experiment = record("./app", env={"RUST_BACKTRACE": "1"}, status=101)
    assert "gimli::" in analyzer("heap", "--limit", "0", experiment).stdout
    assert [place for place in leaks_by_place(experiment) if "::" in place] == ["app::main"]


@pytest.mark.parametrize("flags, place", [
    ([], "std::"), (["-static-libstdc++"], "std::"), (["-g"], "main::")])
def test_a_thread_of_the_cxx_library_alone_keeps_an_inner_frame(flags, place):
    program = compile_text("""#include <thread>
        #include <vector>
        std::vector<int> *kept = new std::vector<int>;
        int main() { std::thread([] { for (int i = 0; i < 1 << 18; i++) kept->push_back(i); })
            .join(); }""", "-g0", *flags, name="program.cpp")
    assert largest_place(record(program)).startswith(place)


def test_a_thread_of_wrappers_alone_keeps_the_outermost():
    program = compile_text("""#include <pthread.h>
        #include <stdlib.h>
        void *xmalloc(void *size) { return malloc((size_t)size); }
        int main(void) { pthread_t thread; pthread_create(&thread, 0, xmalloc, (void *)90000);
            return pthread_join(thread, 0); }""", "-O0")
    assert largest_place(record(program)) == "xmalloc"


def readable(*symbols):
    """Returns the names of functions with these symbols."""
    text = "".join(f".type {s},@function\n.size {s},1\n{s}: nop\n" for s in symbols)
    library = compile_text(text, "-g0", "-shared", "-nostdlib", name="names.s")
    start = re.search(r"\.text +PROGBITS +\w+ (\w+)", run(["readelf", "-SW", library]).stdout)[1]
    offsets = "".join(f"{int(start, 16) + i:x}\n" for i in range(len(symbols)))
    output = run([UNIT / "symbolize", "-n", library], input=offsets, timeout=60).stdout
    return re.findall(r"(.*)\t\t0", output)


def digits(number, alphabet):
    high, low = divmod(number, len(alphabet))
    return (digits(high, alphabet) if high else "") + alphabet[low]


BASE_36 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
BASE_62 = BASE_36.lower() + BASE_36[10:]


def doubling_pairs(count, first):
    """Returns C++ types of which each is a pair of the last; `first` things can be referred to."""
    return "1PIiiE" + "".join(
        "S{0}_IS{1}_S{1}_E".format(digits(first - 1, BASE_36), digits(first + i, BASE_36))
        for i in range(count))


def doubling_tuples(start, count):
    """Returns Rust's types of which each is a pair of the last, to follow `start`."""
    text, last = start + "TllE", len(start) - 2
    for _ in range(count):
        text, last = text + "TB{0}_B{0}_E".format(digits(last - 1, BASE_62)), len(text) - 2
    return text


def test_long_names_are_demangled():
    tags = [f"OptionTagNumber{n:03}" for n in range(600)]
    parts = [f"18{tag}" for tag in tags]
    assert readable(
        f"_ZN4shop4ListIJ{''.join(parts)}EE4fillEi",
        f"_ZN{''.join(parts)}17h0123456789abcdefE",
        f"_RINvC4shop4fill{''.join('NtC4shop' + part for part in parts)}E",
    ) == [f"shop::List<{', '.join(tags)}>::fill(int)", "::".join(tags),
          f"shop::fill::<{', '.join('shop::' + tag for tag in tags)}>"]


def test_huge_names_are_abridged():
    assert readable(f"_ZN4shop4ListI{doubling_pairs(13, 2)}E4fillEi",
                    f"_ZN4shop4fillI{doubling_pairs(90, 2)}EEvv",
                    doubling_tuples("_RINvC4shop4fill", 90) + "E") == \
        ["shop::List<...>::fill", "shop::fill<...>", "shop::fill<...>"]


@pytest.mark.parametrize("symbol", [
    f"_Z1fIiEvDp1QI{doubling_pairs(60, 2)}E",
    "_RNvMINtC1a1bFGzzzzzzzzzz_EuEl1f",
    "_Z1f" + "P" * 60000 + "i",
    "_Z1f" + "1aI" * 15000 + "i" + "E" * 15000,
    "_Z1fIiEv" + "1aIRT_E" * 900,
    "_Z1fIiEv" + "1aIRT_E" * 9000,
    "_Z1f" + "F" * 300000,
    "_RINvC1a1f" + "R" * 60000 + "lE",
    "_RNvB_1f",
], ids=["silent doubling", "silent counting", "pointers", "templates", "references",
        "more references", "unfinished", "Rust's references", "circle"])
def test_a_hostile_name_spoils_no_other(symbol):
    first, second = readable(symbol, "_ZN4shop3buyEi")
    assert 0 < len(first) <= 65536 and second == "shop::buy(int)"


def test_slow_names_do_not_add_up():
    symbols = [f"_RNvMINtC1a1bFGzzzzzzzzzz_EuEl4f{n:03}" for n in range(999)]
    assert len(readable(*symbols)) == len(symbols)
