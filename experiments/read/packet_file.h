/* Walks a file of packets in file order, by gprofng's rules. */
#pragma once

#include "experiments/read/experiment.h"

struct exp_raw_packet {
    const uint8_t *bytes; /* not aligned; valid until the next call */
    uint16_t size, type;
    uint64_t offset;
};

struct exp_packet_file {
    struct exp_process *process;
    const char *name;
    int file;
    uint64_t offset;   /* of the next packet; may be set before the first */
    uint64_t end;      /* may be lowered before the first packet */
    bool ends_at_zero; /* an empty header ends the file, not only its block */
    uint8_t *buffer;
    uint64_t buffer_offset;
    size_t buffered;
};

/* A file that is missing has no packets. One that cannot be read is noted as damage. */
void exp_packet_file_open(struct exp_packet_file *file, struct exp_process *process,
                          const char *name);
void exp_packet_file_close(struct exp_packet_file *file);
/* False at the end. */
bool exp_packet_file_next(struct exp_packet_file *file, struct exp_raw_packet *packet);
