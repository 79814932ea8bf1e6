/* Inside the cursor: a second thread that decodes packed chunks before their lanes need them.
 *
 * It reads no file and reports nothing, and nobody waits for it. A chunk that it has not finished,
 * or found damaged, is simply not there, and the lane decodes that one as it would without it. */
#pragma once

#include "experiments/pack/codec.h"

enum { CHUNKS_AHEAD = 16 }; /* of all lanes together */

struct decode_ahead;

/* Takes the codec. NULL, without taking it, if there is one processor, little address space or no
 * further thread. */
struct decode_ahead *decode_ahead_start(struct pack_codec *codec);
void decode_ahead_stop(struct decode_ahead *ahead);

/* Room for the record's payload, or NULL if there is no more. Fill it, then submit it. `owner`
 * tells the records of different processes apart. */
void *decode_ahead_reserve(struct decode_ahead *ahead, const void *owner,
                           const struct exp_packed_chunk *record);
void decode_ahead_submit(struct decode_ahead *ahead);
/* After submitting. It takes a system call, so it pays to submit several first. */
void decode_ahead_wake(struct decode_ahead *ahead);

/* If the record's packets are ready, exchanges them for `*buffer`, which is from mem_resize. */
bool decode_ahead_take(struct decode_ahead *ahead, const void *owner,
                       const struct exp_packed_chunk *record, Heap_packet **buffer);
