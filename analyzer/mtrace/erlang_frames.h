/* Gives each entry of an Erlang stream its stack, named from the header's tables. */
#pragma once

#include "analyzer/mtrace/recorder.h"
#include "analyzer/mtrace/wire.h"

struct erlang_frames;

struct erlang_frames *erlang_frames_create(struct recorder *recorder, uint16_t segment_id);
void erlang_frames_destroy(struct erlang_frames *frames);
void erlang_frames_add_row(struct erlang_frames *frames, const struct mtrace_row *row);

/* OTP 22 and later pack more than an index into a type, and no flag says so. Call this with the
 * first types of the body until it is true: the question is then settled. */
bool erlang_frames_learn_packing(struct erlang_frames *frames, uint16_t type);

/* EXP_STACK_NONE for an entry about neither a block nor a carrier. */
uint64_t erlang_frames_stack(struct erlang_frames *frames, const struct mtrace_entry *entry);
/* How many of the types met so far the header does not list. */
size_t erlang_frames_unlisted_types(const struct erlang_frames *frames);
