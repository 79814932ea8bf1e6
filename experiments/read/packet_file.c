#include "experiments/read/packet_file.h"

#include "experiments/read/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { BUFFER_SIZE = 65536, HEADER_SIZE = 4 };

void exp_packet_file_open(struct exp_packet_file *file, struct exp_process *process,
                          const char *name)
{
    *file = (struct exp_packet_file){.process = process, .name = name, .file = -1};
    if (strchr(name, '/')) /* the log names the file, and may not lead outside */
        return;
    file->file = exp_open_in(process->directory, name);
    if (file->file < 0 && errno != ENOENT)
        exp_note_damage(process->experiment, "%s/%s: %s", process->directory, name,
                        exp_open_failure());
    file->end = exp_file_size(file->file);
    file->buffer = mem_resize(NULL, BUFFER_SIZE, 1);
}

void exp_packet_file_close(struct exp_packet_file *file)
{
    exp_close_file(file->file);
    free(file->buffer);
}

static void note_fault(const struct exp_packet_file *file, const char *fault)
{
    exp_note_damage(file->process->experiment, "%s/%s: %s at byte %" PRIu64,
                    file->process->directory, file->name, fault, file->offset);
}

/* A copy can see a new header without its body. A second copy has the bodies of all headers that
 * the first one saw. */
static void keep_settled_packets(struct exp_packet_file *file)
{
    size_t settled = 0;
    for (uint16_t size = 1; size && settled + sizeof size <= file->buffered; settled += size)
        memcpy(&size, file->buffer + settled, sizeof size);
    file->buffered =
        exp_read_at(file->file, file->buffer, MIN(settled, file->buffered), file->offset);
}

/* NULL if the file ends first. */
static const uint8_t *peek(struct exp_packet_file *file, size_t size)
{
    if (file->offset + size > file->end)
        return NULL;
    if (file->offset + size > file->buffer_offset + file->buffered) {
        size_t wanted = MIN(BUFFER_SIZE, file->end - file->offset);
        file->buffer_offset = file->offset;
        file->buffered = exp_read_at(file->file, file->buffer, wanted, file->offset);
        if (file->process->running && file->ends_at_zero)
            keep_settled_packets(file);
        if (file->buffered < wanted && !file->process->experiment->running)
            note_fault(file, "changed while it was read");
        if (file->buffered < size)
            return NULL;
    }
    return file->buffer + (file->offset - file->buffer_offset);
}

bool exp_packet_file_next(struct exp_packet_file *file, struct exp_raw_packet *packet)
{
    for (const uint8_t *header; (header = peek(file, HEADER_SIZE));) {
        memcpy(&packet->size, header, sizeof packet->size);
        memcpy(&packet->type, header + sizeof packet->size, sizeof packet->type);
        if (packet->size == 0 && file->ends_at_zero)
            return false;
        if (packet->size == 0 || packet->size % HEADER_SIZE != 0) {
            if (packet->size)
                note_fault(file, "a packet of impossible size");
            file->offset = exp_skip_holes(file->file, roundup(file->offset + 1, EXP_BLOCK_SIZE));
            continue;
        }
        packet->bytes = peek(file, packet->size);
        if (!packet->bytes) {
            if (!file->process->running && packet->type != EXP_PACKET_EMPTY &&
                packet->type != EXP_PACKET_CLOSED)
                note_fault(file, "cut short");
            return false;
        }
        packet->offset = file->offset;
        file->offset += packet->size;
        return true;
    }
    return false;
}
