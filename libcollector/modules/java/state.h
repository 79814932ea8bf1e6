/* What the parts of the Java module share. */
#pragma once

#include <heapledger/extension.h>
#include <jvmti.h>
#include <stdbool.h>

#define JAVA_NOT_RECORDED "the objects of a JVM were not recorded: "

struct java {
    const struct heapledger_extension *host;
    const CollectorInterface *collector;
    bool is_recorded;   /* this process has an experiment, with packets or statistics */
    bool wants_objects; /* statistics alone have no use for them */
    size_t depth;
    uint64_t sample_bytes;
    uint64_t smallest, too_large;

    JavaVM *vm;
    jvmtiEnv *jvmti;
    bool is_running; /* from VMInit to VMDeath, and never in a forked child */
};

extern __attribute__((visibility("hidden"))) struct java java;

static inline bool java_is_running(void)
{
    return __atomic_load_n(&java.is_running, __ATOMIC_ACQUIRE);
}

static inline void java_set_running(bool is_running)
{
    __atomic_store_n(&java.is_running, is_running, __ATOMIC_RELEASE);
}

/* For what JVMTI has allocated; NULL is allowed. */
static inline void java_deallocate(void *block)
{
    (*java.jvmti)->Deallocate(java.jvmti, block);
}

/* Room for one thread's stacks, which may be too deep for its own. */
struct java_scratch {
    jvmtiFrameInfo *locations; /* depth + 1 */
    uint64_t *callers;         /* depth + 1 */
    uint64_t *stack;           /* for a native stack and a Java one */
};

/* Both are false when out of memory. */
bool java_scratch_init(void);
bool java_scratch(struct java_scratch *scratch);
