/* How a stream's entries are kept in Heap_packets, in both directions. See doc/mtrace.md. */
#pragma once

#include "analyzer/mtrace/wire.h"
#include "experiments/format/packet.h"

/* The log's `source`. */
#define MTRACE_ERLANG_SOURCE "erlang-mtrace"

/* A block's stack is its type and that type's allocator; a carrier's, its user and its provider.
 * A frame's address holds the number that stood on the wire. */
enum mtrace_frame_class { MTRACE_TYPE_FRAME, MTRACE_ALLOCATOR_FRAME, MTRACE_PROVIDER_FRAME };
#define MTRACE_STACK_DEPTH 2

static inline uint64_t mtrace_frame_address(enum mtrace_frame_class class, uint16_t number)
{
    return EXP_NAMED_FRAME_BASE +
           ((uint64_t) class * MTRACE_INDEX_COUNT + number) * EXP_NAMED_FRAME_SIZE;
}

static inline uint16_t mtrace_frame_number(uint64_t address)
{
    return address / EXP_NAMED_FRAME_SIZE % MTRACE_INDEX_COUNT;
}

/* An extension takes a packet for each piece of this size. */
#define MTRACE_EXTENSION_PIECE 16

/* All but the stack, thread and time. `piece_offset` is where in an extension to start. */
void mtrace_entry_to_packet(const struct mtrace_entry *entry, size_t piece_offset,
                            Heap_packet *packet);

/* All but `dt`, given the numbers of the stack's frames. An extension's piece goes to `piece`.
 * False if no import writes such a packet. */
bool mtrace_packet_to_entry(const Heap_packet *packet, const uint16_t numbers[MTRACE_STACK_DEPTH],
                            struct mtrace_entry *entry, uint8_t piece[MTRACE_EXTENSION_PIECE]);
