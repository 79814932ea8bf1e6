"""Finding lost blocks: time beside valgrind and LeakSanitizer, the pause, and memory."""
from pathlib import Path

import loads
from loads import Command
from measure import (BIN, EXPERIMENT, Bench, Failure, analyzer, best_times, collect, paired_effect,
                     peak_megabytes, seconds, view)
from peers import leak_sanitizer

GIB = 1 << 30
HEAPS = {"chain": "64-byte nodes in a list", "random": "64-byte nodes full of random links",
         "plain": "64 KiB blocks of plain data"}
SMALL_ROUND_MULTIPLE = 20


def scanning(mode: str = "on") -> Command:
    return collect("--scan", mode)


def big_heap(shape: str, amount: int) -> Command:
    libraries = BIN.parent / "lib"
    program = loads.built("big_heap.c", f"-I{loads.ROOT}/libcollector/include", f"-L{libraries}",
                          f"-Wl,-rpath,{libraries}", "-lheapledger")
    return [program, shape, str(amount)]


def require_classes(name: str) -> None:
    """A scan that gave up would look fast."""
    heap = view("heap")
    if "lost_bytes" not in heap["totals"]:
        raise Failure(f"the recording of {name} has no classes: {heap['warnings']}")


def compare_with_peers(bench: Bench, name: str) -> None:
    load = bench.load(name)
    times = best_times({"alone": load, "collect": scanning() + load,
                        "LeakSanitizer": leak_sanitizer() + load}, bench.rounds)
    require_classes(name)
    times |= best_times({"lost": analyzer("lost", EXPERIMENT)}, bench.rounds)
    # Once only: it runs long enough to even out the noise.
    times["valgrind"] = seconds(["valgrind", "--leak-check=full", *load])
    ours = times["collect"] + times["lost"]
    bench.detail(f"{name}: " + ", ".join(f"{way} {time:.2f} s" for way, time in times.items()))
    bench.detail(f"{name}: record plus lost takes {ours / times['LeakSanitizer']:.2f} times "
                 "as long as LeakSanitizer")
    bench.at_least(f"record plus lost, times faster than valgrind, {name}",
                   times["valgrind"] / ours, 10)


def measure_pause(bench: Bench, shape: str) -> None:
    size = bench.size(GIB)
    pauses = []
    for _ in range(bench.rounds):
        seconds(scanning() + big_heap(shape, size))
        pauses.append(float(Path("stdout").read_text()))
    require_classes(HEAPS[shape])
    bench.at_most(f"pause per GiB, {HEAPS[shape]}", min(pauses) * GIB / size, 1, " s")


def measure_default(bench: Bench) -> None:
    load = loads.churn(1000)
    effect = paired_effect(scanning("off") + load, collect() + load,
                           bench.rounds * SMALL_ROUND_MULTIPLE)
    seconds(collect() + load)
    require_classes("a small program")
    bench.detail(f"a small program: {effect.base * 1000:.1f} ms without a scan; the difference is "
                 f"known to {effect.margin * 1000:.1f} ms")
    bench.at_most("time that the default scan adds to a small program", effect.added * 1000, 5,
                  " ms")


def measure_memory(bench: Bench) -> None:
    nodes = bench.size(10_000_000)
    megabytes = {}
    for mode in ("off", "on"):
        seconds(scanning(mode) + big_heap("list", nodes))
        megabytes[mode] = peak_megabytes(analyzer(EXPERIMENT))
        bench.detail(f"a list of {nodes:,} nodes, --scan {mode}: {megabytes[mode]:.1f} MB")
    require_classes("the list")
    bench.at_most("analyzer's extra memory, bytes a pointer",
                  (megabytes["on"] - megabytes["off"]) * 1e6 / nodes, 40)


def run(bench: Bench) -> None:
    for name in loads.REAL_PROGRAMS:
        compare_with_peers(bench, name)
    for shape in HEAPS:
        measure_pause(bench, shape)
    measure_default(bench)
    measure_memory(bench)
