"""Records the programs of programs/lost whose figures are known, and reads their classes."""
from harness import LINKED, compile_program, record, report, require_library, stacks_holding

SCAN = ("--scan", "on")
CLASSES = ("lost_bytes", "lost_blocks", "indirectly_lost_bytes", "possibly_lost_bytes",
           "reachable_bytes")
ALLOCATORS = ("libjemalloc.so", "libmimalloc.so", "libtcmalloc.so", "libtcmalloc_minimal.so")

# By the functions of known.c, in the order of CLASSES.
KNOWN = {
    "fill_cache": (0, 0, 0, 0, 208_050),
    "make_document": (48, 3, 0, 0, 0),
    "add_pages": (3120, 30, 3120, 0, 0),
    "lose_in_thread": (700, 1, 0, 0, 0),
    "share": (0, 0, 0, 0, 4000),
    "point_inside": (0, 0, 0, 500, 0),
    "fill_local": (0, 0, 0, 0, 300),
    "map_table": (0, 0, 0, 0, 900),
    "exit_with_a_block": (0, 0, 0, 0, 600),
}
LOST_BYTES = 3868


def preloading(allocator):
    return {"LD_PRELOAD": require_library(allocator)} if allocator else None


def record_known(*arguments, **options):
    return record(compile_program("lost/known.c"), *arguments, **options)


def running_program():
    return compile_program("lost/running.c", *LINKED)


def record_running(case, options=SCAN, **rest):
    return record(running_program(), case, options=options, **rest)


def classes(heap, function):
    return tuple(sum(stack[name] for stack in stacks_holding(heap, function)) for name in CLASSES)


def known_classes(experiment):
    heap = report(experiment)
    return {function: classes(heap, function) for function in KNOWN}


def lost_bytes(experiment, *options):
    return report(experiment, *options)["totals"]["lost_bytes"]


def part_of_summary(text, title):
    """Returns the lines under a title."""
    parts = [part.splitlines() for part in text.split("\n\n")]
    return next((lines[1:] for lines in parts if lines[0] == title), None)
