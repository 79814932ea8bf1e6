/* The packets of `heaptrace` and `data.frameinfo`, as they lie on disk (little-endian). */
#pragma once

#include <stdint.h>

enum exp_packet_type {
    EXP_PACKET_EMPTY = 0,
    EXP_PACKET_HEAP = 5,
    EXP_PACKET_FRAME = 11,
    EXP_PACKET_UID = 17,
    EXP_PACKET_AUX = 64, /* a Heap_packet that stock gprofng must not count as heap */
    EXP_PACKET_CHUNK = 65,
    EXP_PACKET_CLOSED = 65535,
};

/* A packet of size 0 sends a reader on to the next multiple of this. */
#define EXP_BLOCK_SIZE 16384

/* HTYPE. The first five are gprofng's; the rest appear only in EXP_PACKET_AUX packets. */
enum exp_heap_type {
    EXP_HEAP_ALLOC = 0,
    EXP_HEAP_FREE = 1,    /* releases `address`; `size` is 0 */
    EXP_HEAP_REALLOC = 2, /* releases `old_address` unless that is 0, then allocates */
    EXP_HEAP_MAP = 3,     /* a range, which replaces whatever it overlaps */
    EXP_HEAP_UNMAP = 4, /* any range, also part of a mapping; `size` 0: the mapping at `address` */
    EXP_HEAP_GENERATION = 5, /* a runtime's garbage collector has run `size` times */
    EXP_HEAP_FOREIGN = 6,    /* an imported entry that is no memory event; only export reads it */
};

enum exp_kind {
    EXP_KIND_MALLOC,
    EXP_KIND_MMAP,
    EXP_KIND_JAVA,
    EXP_KIND_POOL,
    EXP_KIND_CARRIER,
    EXP_KIND_COUNT
};

/* HFLAGS: kind in bits 0-2, these flags, entry point in bits 8-15, importer's word in 16-31. */
enum exp_heap_flag {
    EXP_FLAG_KIND_MASK = 7,
    /* One call written as two packets, a release and then an acquisition, with nothing of the same
     * thread and kind between them. */
    EXP_FLAG_PAIRED = 1 << 3,
    EXP_FLAG_FILE_BACKED = 1 << 4,
    EXP_FLAG_SAMPLED = 1 << 5, /* stands for 1 / (1 - exp(-max(size, 1) / sample_bytes)) calls */
    EXP_FLAG_FAILED = 1 << 6,  /* the call failed and changed nothing */
    /* The release half of a call whose acquisition was paused, filtered or not sampled. */
    EXP_FLAG_RELEASE_ONLY = 1 << 7,
};
#define EXP_FLAG_ENTRY_SHIFT 8
#define EXP_FLAG_IMPORT_SHIFT 16

/* Entry points in the order of their numbers on disk: add at the end only. */
#define EXP_ENTRY_POINTS(X)                     \
    X(UNKNOWN, "unknown")                       \
    X(MALLOC, "malloc")                         \
    X(CALLOC, "calloc")                         \
    X(REALLOC, "realloc")                       \
    X(REALLOCARRAY, "reallocarray")             \
    X(FREE, "free")                             \
    X(POSIX_MEMALIGN, "posix_memalign")         \
    X(ALIGNED_ALLOC, "aligned_alloc")           \
    X(MEMALIGN, "memalign")                     \
    X(VALLOC, "valloc")                         \
    X(PVALLOC, "pvalloc")                       \
    X(NEW, "operator new")                      \
    X(NEW_ARRAY, "operator new[]")              \
    X(DELETE, "operator delete")                \
    X(DELETE_ARRAY, "operator delete[]")        \
    X(STRDUP, "strdup")                         \
    X(STRNDUP, "strndup")                       \
    X(REALPATH, "realpath")                     \
    X(MMAP, "mmap")                             \
    X(MUNMAP, "munmap")                         \
    X(MREMAP, "mremap")                         \
    X(SHMAT, "shmat")                           \
    X(SHMDT, "shmdt")                           \
    X(BRK, "brk")                               \
    X(RUNTIME, "heap_record")                   \
    X(EXTRA_ALLOC, "allocator's own alloc")     \
    X(EXTRA_REALLOC, "allocator's own realloc") \
    X(EXTRA_FREE, "allocator's own free")

enum exp_entry {
#define EXP_ENTRY_ENUMERATOR(id, name) EXP_ENTRY_##id,
    EXP_ENTRY_POINTS(EXP_ENTRY_ENUMERATOR)
#undef EXP_ENTRY_ENUMERATOR
        EXP_ENTRY_COUNT
};

typedef struct Heap_packet {
    uint16_t packet_size;
    uint16_t packet_type;
    uint32_t thread;
    uint64_t time;
    uint64_t stack;
    uint64_t size;
    uint64_t address;
    uint64_t old_address;
    uint32_t type;
    uint32_t flags;
} Heap_packet;
_Static_assert(sizeof(Heap_packet) == 56, "on-disk size");

/* The one description of Heap_packet: X(member, name in the log, type in the log, title). */
#define EXP_HEAP_FIELDS(X)                             \
    X(thread, "THRID", "INT32", "Thread")              \
    X(time, "TSTAMP", "INT64", "Time in nanoseconds")  \
    X(stack, "FRINFO", "INT64", "Stack")               \
    X(size, "HSIZE", "UINT64", "Bytes requested")      \
    X(address, "HVADDR", "UINT64", "Address")          \
    X(old_address, "HOVADDR", "UINT64", "Old address") \
    X(type, "HTYPE", "INT32", "Operation")             \
    X(flags, "HFLAGS", "UINT32", "Kind, flags and entry point")

static inline enum exp_kind exp_flags_kind(uint32_t flags)
{
    return (enum exp_kind)(flags & EXP_FLAG_KIND_MASK);
}

static inline unsigned exp_flags_entry(uint32_t flags)
{
    return (flags >> EXP_FLAG_ENTRY_SHIFT) & 0xff;
}

/* Stock gprofng sees successful calls on malloc blocks and Java objects, and nothing else. */
static inline enum exp_packet_type exp_packet_type_for(uint32_t type, uint32_t flags)
{
    enum exp_kind kind = exp_flags_kind(flags);
    return type <= EXP_HEAP_REALLOC && !(flags & EXP_FLAG_FAILED) &&
                   (kind == EXP_KIND_MALLOC || kind == EXP_KIND_JAVA)
               ? EXP_PACKET_HEAP
               : EXP_PACKET_AUX;
}

/* The stack of a packet that has none: a frame packet without records. */
#define EXP_STACK_NONE 1

/* Values among a stack's addresses that are no addresses. */
#define EXP_FRAME_LEAF_CHECK ((uint64_t)-1)
#define EXP_FRAME_TRUNCATED ((uint64_t)-2) /* frames are left out here, also in mid-stack */
#define EXP_FRAME_UNWIND_FAILED ((uint64_t)-3)

/* Named frames lie from here up, beyond every user address. */
#define EXP_NAMED_FRAME_BASE (UINT64_C(1) << 56)
#define EXP_NAMED_FRAME_SIZE 16

enum exp_frame_info_kind { EXP_INFO_NATIVE = 1, EXP_INFO_JAVA = 2 };
#define EXP_INFO_LINKED (UINT32_C(1) << 31) /* the last value is the id of the outer stack */

struct exp_frame_packet {
    uint16_t packet_size;
    uint16_t packet_type;
    uint32_t header_size;
    uint64_t id;
};

struct exp_frame_info {
    uint32_t size;
    uint32_t kind;
    uint64_t id;
};
