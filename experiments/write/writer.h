/* Writes one process's files. Uses system calls alone, leaves errno as it is and keeps no
 * descriptor. The caller serializes calls on one writer. Failures return an errno value, 0 is
 * success. Whatever a call has written survives SIGKILL. */
#pragma once

#include "experiments/format/chunk.h"
#include "experiments/format/control.h"
#include "experiments/write/mapped_file.h"

#define EXP_WRITER_MAX_STACK_FRAMES 8000

struct exp_writer {
    struct exp_folder folder;
    struct exp_control *control;
    struct exp_file log, map, frames, heap;
    uint64_t last_stack;
};

/* Creates the files in `directory`, which exists and is absolute. `tree` is charged for the space,
 * and may be NULL. The writer must not move afterwards. */
int exp_writer_open(struct exp_writer *writer, const char *directory, struct exp_tree *tree,
                    struct exp_author author);
/* Unmaps the files, and tells others that the writer is gone. Windows are their owners' to unmap.
 */
void exp_writer_close(struct exp_writer *writer);
/* Lets go of the files, but leaves private memory where they were mapped. Only close it after that.
 */
void exp_writer_disown(struct exp_writer *writer);
/* Cuts the files to the bytes in use. Only once nothing can write to them. */
int exp_trim_files(const char *directory, const struct exp_control *control);

/* Maps an existing file of `size` bytes, or all of it if that is 0; NULL on failure. */
void *exp_map_existing(const char *path, size_t size);

/* Append whole elements, ending in a newline. */
int exp_writer_log(struct exp_writer *writer, const char *xml, size_t length);
int exp_writer_map(struct exp_writer *writer, const char *xml, size_t length);

/* Stores a stack, innermost frame first, which goes on outward in stack `outer` unless that is 0.
 * Ids count up from EXP_STACK_NONE + 1. */
int exp_writer_stack(struct exp_writer *writer, const uint64_t *frames, size_t count,
                     uint64_t outer, uint64_t *id);

/* Opens a fresh chunk of `size` bytes, a multiple of EXP_CHUNK_MIN_SIZE. `*window` is NULL or a
 * window of EXP_WINDOW_SIZE bytes from an earlier call, which then shows the new chunk instead. */
int exp_writer_chunk(struct exp_writer *writer, struct exp_chunk **window, uint32_t size,
                     uint32_t lane);
/* The same, where the caller has mapped the end of the file. */
int exp_writer_chunk_at(struct exp_writer *writer, struct exp_chunk *chunk, uint32_t size,
                        uint32_t lane);
/* Opens a chunk that the packer has handed back. */
void exp_writer_reuse_chunk(struct exp_writer *writer, struct exp_chunk *chunk, uint32_t lane);

/* Fills a slot of a chunk; the header goes last, so that a reader sees all of it or none. */
static inline void exp_packet_publish(Heap_packet *slot, const Heap_packet *packet)
{
    slot->time = packet->time;
    slot->stack = packet->stack;
    slot->size = packet->size;
    slot->address = packet->address;
    slot->old_address = packet->old_address;
    slot->type = packet->type;
    slot->flags = packet->flags;
    typedef uint64_t __attribute__((may_alias)) header_word;
    uint64_t type = exp_packet_type_for(packet->type, packet->flags);
    __atomic_store_n((header_word *)slot,
                     sizeof *slot | type << 16 | (uint64_t)packet->thread << 32, __ATOMIC_RELEASE);
}
