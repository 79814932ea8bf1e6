/* As much of the protocol buffer encoding as pprof needs. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* Starts zeroed. Release it by freeing `data`. */
struct message {
    uint8_t *data;
    size_t size, capacity;
};

/* An element of a packed list. */
void message_varint(struct message *message, uint64_t value);
void message_number(struct message *message, unsigned field, uint64_t value);
void message_bytes(struct message *message, unsigned field, const void *data, size_t size);
/* Adds `inner`, a message or a packed list, and empties it for the next use. */
void message_nest(struct message *message, unsigned field, struct message *inner);
void message_write_gzip(const struct message *message, FILE *file);
