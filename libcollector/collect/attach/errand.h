/* Borrows a held thread to make calls in its process, on a stack of its own. Should we die, the
 * thread finishes the call and goes back to where it was. */
#pragma once

#include "libcollector/collect/attach/crew.h"

#include ARCH_HEADER(remote_call.h)

enum { ERRAND_ARGUMENTS = 6, ERRAND_LONGEST_STUB = 128 };

struct errand {
    struct crew *crew;
    struct crew_thread thread; /* as it was */
    struct arch_call_frame frame;
    uint64_t frame_address;
    uint64_t stub;
    uint8_t under_stub[ERRAND_LONGEST_STUB];
    uint64_t memory, memory_size, memory_used;
    void *vectors;
    size_t vectors_size;
    int vectors_kind;
    uint64_t others_deadline; /* when they are let go, in case a call needs a lock of theirs */
    bool is_lost;             /* the thread has ended, or is on its own */
};

size_t errand_stub_size(void);

/* With the crew's first thread. `stub` is room for that many bytes of code; `room` is how much
 * errand_put will need. Call errand_end after a failure too. */
bool errand_begin(struct errand *errand, struct crew *crew, uint64_t stub, size_t room);
/* Puts the thread back as it was. It stays in the crew, unless it is lost. */
void errand_end(struct errand *errand);

/* Has errno put back too. */
bool errand_keep_errno(struct errand *errand, uint64_t errno_location);

/* These copy into the process, and give the address there. */
uint64_t errand_put(struct errand *errand, const void *bytes, size_t size);
uint64_t errand_put_text(struct errand *errand, const char *text);

/* Once the thread is lost, the first gives 0 and the second -ESRCH. */
uint64_t errand_call(struct errand *errand, uint64_t function, uint64_t first, uint64_t second);
long errand_system_call(struct errand *errand, long number,
                        const uint64_t arguments[ERRAND_ARGUMENTS]);
#define ERRAND_SYSCALL(errand, name, ...) \
    errand_system_call(errand, SYS_##name, (const uint64_t[ERRAND_ARGUMENTS]){__VA_ARGS__})
