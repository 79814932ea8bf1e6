/* The experiment that an import writes: one process, one lane. After a failure to write, calls do
 * nothing, and recorder_finish reports it. */
#pragma once

#include "experiments/base/error.h"
#include "experiments/base/memory.h"
#include "experiments/write/log.h"
#include "experiments/write/writer.h"

/* Where the packet clock starts. */
#define RECORDER_START_TIME UINT64_C(1000000000)
#define RECORDER_ELEMENT_SIZE 32768

struct recorder {
    const char *path;
    char *directory; /* absolute */
    struct exp_writer writer;
    struct exp_chunk *chunk;
    Heap_packet *next_slot, *end_of_slots;
    int failure; /* an errno value */

    uint64_t time; /* of the next packet; the importer advances it */
    uint64_t packet_count;
    struct string_list warnings;
    char element[RECORDER_ELEMENT_SIZE];
};

/* Makes the directory, which must not exist. `path` stays the caller's. NULL on failure. */
struct recorder *recorder_create(const char *path, struct exp_error *error);
/* Removes the directory if the recording never began. */
void recorder_destroy(struct recorder *recorder);

/* Comes before all the calls below. Of `head`, `start_time` is not used. */
void recorder_begin(struct recorder *recorder, struct exp_log_head head);
/* Does nothing if the recording never began. */
bool recorder_finish(struct recorder *recorder, struct exp_error *error);
void recorder_exit(struct recorder *recorder, uint32_t status);
/* The process lives on, but its recording was turned off. */
void recorder_stop(struct recorder *recorder);

/* Opens an event of the log. Add attributes, then call recorder_log. */
struct exp_text recorder_event(struct recorder *recorder, const char *kind);
void recorder_log(struct recorder *recorder, struct exp_text *event);
void recorder_note(struct recorder *recorder, const char *code, const char *message);
void recorder_log_warning(struct recorder *recorder, const char *code, const char *message);
/* Goes to `warnings` as well as to the log. */
void recorder_warn(struct recorder *recorder, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void recorder_frame(struct recorder *recorder, uint64_t address,
                    const struct exp_named_frame *frame);
uint64_t recorder_stack(struct recorder *recorder, const uint64_t *frames, size_t count);

bool recorder_next_chunk(struct recorder *recorder);

/* Fills in the thread and the time. */
static inline void recorder_packet(struct recorder *recorder, Heap_packet *packet)
{
    if (recorder->failure ||
        (recorder->next_slot == recorder->end_of_slots && !recorder_next_chunk(recorder)))
        return;
    packet->thread = 1;
    packet->time = recorder->time;
    exp_packet_publish(recorder->next_slot++, packet);
    recorder->packet_count++;
}
