#include "experiments/read/scans.h"

#include "experiments/base/varint.h"
#include "experiments/read/files.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>

enum { BUFFER_SIZE = 64 * 1024, LARGEST_WINDOW_BITS = 23 };
/* Far beyond what the kernel lets a process have. */
enum { MOST_OBJECTS = 1 << 16, MOST_REGIONS = 1 << 22, MOST_LOOSE = 1 << 24 };

struct exp_scan_reader {
    const char *directory;
    int file;
    uint64_t start, offset, end; /* in the file */
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer input;
    bool is_damaged, has_ended, is_whole;
    const uint8_t *next, *last;
    struct exp_pointer previous;
    uint8_t packed[BUFFER_SIZE], plain[BUFFER_SIZE];
};

static bool fail_at(const char *directory, uint64_t offset, struct exp_error *error)
{
    return exp_fail(
        error, "%s/" EXP_SCAN_FILE ": the snapshot at byte %" PRIu64 " is damaged or cut short",
        directory, offset);
}

static bool is_sound(const struct exp_scan_header *header, uint64_t room)
{
    struct exp_scan_header sealed = *header;
    exp_scan_seal(&sealed);
    return memcmp(&sealed, header, sizeof sealed) == 0 && header->size <= room;
}

bool exp_scans_list(const struct exp_process *process, struct exp_scan_list *list,
                    struct exp_error *error)
{
    static const struct exp_scan_header unfinished;
    int file = exp_open_in(process->directory, EXP_SCAN_FILE);
    if (file < 0)
        return errno == ENOENT ||
               exp_fail(error, "%s/" EXP_SCAN_FILE ": %s", process->directory, exp_open_failure());
    bool is_whole = true;
    for (;;) {
        struct exp_scan scan = {.offset = list->end + sizeof scan.header};
        size_t size = exp_read_at(file, &scan.header, sizeof scan.header, list->end);
        if (memcmp(&scan.header, &unfinished, sizeof unfinished) == 0)
            break;
        uint64_t length = exp_file_size(file);
        if (size < sizeof scan.header ||
            !is_sound(&scan.header, length - MIN(length, scan.offset))) {
            is_whole = fail_at(process->directory, list->end, error);
            break;
        }
        *MEM_APPEND(list->items, list->count) = scan;
        list->end = scan.offset + scan.header.size;
    }
    exp_close_file(file);
    return is_whole;
}

/* False at the end of the frame, or at damage. */
static bool refill(struct exp_scan_reader *reader)
{
    ZSTD_outBuffer output = {reader->plain, sizeof reader->plain, 0};
    while (!output.pos && !reader->is_whole && !reader->is_damaged) {
        if (reader->input.pos == reader->input.size) {
            size_t size =
                exp_read_at(reader->file, reader->packed,
                            MIN(BUFFER_SIZE, reader->end - reader->offset), reader->offset);
            reader->input = (ZSTD_inBuffer){reader->packed, size, 0};
            reader->offset += size;
        }
        size_t left = ZSTD_decompressStream(reader->decompressor, &output, &reader->input);
        reader->is_whole = left == 0;
        reader->is_damaged = ZSTD_isError(left) || (left && !output.pos && !reader->input.size);
    }
    reader->next = reader->plain;
    reader->last = reader->plain + (reader->is_damaged ? 0 : output.pos);
    return reader->next < reader->last;
}

/* 0 once there is damage. */
static inline uint64_t get(struct exp_scan_reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && (reader->next < reader->last || refill(reader));
         shift += 7) {
        uint8_t byte = *reader->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->is_damaged = true;
    reader->next = reader->last;
    return 0;
}

static uint64_t get_up_to(struct exp_scan_reader *reader, uint64_t most)
{
    uint64_t value = get(reader);
    if (value <= most)
        return value;
    reader->is_damaged = true;
    reader->next = reader->last;
    return 0;
}

static void read_object(struct exp_scan_reader *reader, struct exp_scan_object *object)
{
    size_t length = get_up_to(reader, 4 * (uint64_t)PATH_MAX);
    object->path = mem_zeroed(length + 1, 1);
    for (size_t i = 0; i < length; i++)
        object->path[i] = (char)get_up_to(reader, UCHAR_MAX);
    object->start = get(reader);
    object->bias = get(reader);
    object->file_size = get(reader);
    object->mtime = get(reader);
}

static void read_layout(struct exp_scan_reader *reader, struct exp_scan_layout *layout)
{
    for (uint64_t left = get_up_to(reader, MOST_OBJECTS); left && !reader->is_damaged; left--)
        read_object(reader, MEM_APPEND(layout->objects, layout->object_count));
    uint64_t end = 0;
    for (uint64_t left = get_up_to(reader, MOST_REGIONS); left && !reader->is_damaged; left--) {
        struct exp_scan_region region = {.start = end + get_up_to(reader, UINT64_MAX - end)};
        region.size = get_up_to(reader, UINT64_MAX - region.start);
        region.role = get_up_to(reader, EXP_ROLE_COUNT - 1);
        region.owner = (uint32_t)get_up_to(reader, UINT32_MAX);
        end = region.start + region.size;
        if (exp_role_is_data(region.role) && region.owner >= layout->object_count)
            reader->is_damaged = true;
        else
            *MEM_APPEND(layout->regions, layout->region_count) = region;
    }
    for (uint64_t left = get_up_to(reader, MOST_LOOSE); left && !reader->is_damaged; left--) {
        uint64_t value = get(reader), role = get_up_to(reader, EXP_ROLE_COUNT - 1);
        uint32_t owner = (uint32_t)get_up_to(reader, UINT32_MAX);
        if (exp_role_is_data(role))
            reader->is_damaged = true;
        else
            exp_scan_add_loose(layout, value, role, owner);
    }
}

struct exp_scan_reader *exp_scan_open(const struct exp_process *process,
                                      const struct exp_scan *scan, struct exp_scan_layout *layout)
{
    struct exp_scan_reader *reader = mem_zeroed(1, sizeof *reader);
    reader->directory = process->directory;
    reader->file = exp_open_in(process->directory, EXP_SCAN_FILE);
    reader->start = scan->offset - sizeof scan->header;
    reader->offset = scan->offset;
    reader->end = scan->offset + scan->header.size;
    if (!(reader->decompressor = ZSTD_createDCtx()))
        mem_exhausted();
    ZSTD_DCtx_setParameter(reader->decompressor, ZSTD_d_windowLogMax, LARGEST_WINDOW_BITS);
    read_layout(reader, layout);
    return reader;
}

bool exp_scan_next_block(struct exp_scan_reader *reader, struct exp_stats_block *block)
{
    *block = (struct exp_stats_block){.time = get(reader)};
    if (!block->time)
        return false;
    block->address = get(reader);
    block->size = get_up_to(reader, UINT64_MAX - block->address);
    block->stack = (uint32_t)get_up_to(reader, UINT32_MAX);
    return !reader->is_damaged;
}

size_t exp_scan_next_pointers(struct exp_scan_reader *reader, struct exp_pointer *pointers,
                              size_t room)
{
    struct exp_pointer pointer = reader->previous;
    size_t count = 0;
    while (count < room && !reader->has_ended) {
        uint64_t words = get_up_to(reader, (UINT64_MAX - pointer.address) / sizeof(uint64_t));
        if ((reader->has_ended = !words))
            break;
        pointer.address += words * sizeof(uint64_t);
        pointer.value += unzigzag(get(reader));
        pointers[count++] = pointer;
    }
    reader->previous = pointer;
    return count;
}

bool exp_scan_close(struct exp_scan_reader *reader, struct exp_error *error)
{
    bool is_sound = (reader->has_ended && reader->next == reader->last && !refill(reader) &&
                     !reader->is_damaged) ||
                    fail_at(reader->directory, reader->start, error);
    ZSTD_freeDCtx(reader->decompressor);
    exp_close_file(reader->file);
    free(reader);
    return is_sound;
}
