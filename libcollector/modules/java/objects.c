#include "libcollector/modules/java/objects.h"

#include "libcollector/include/thread_state.h"
#include "libcollector/modules/java/bookkeeping.h"
#include "libcollector/modules/java/critical.h"
#include "libcollector/modules/java/frames.h"
#include "libcollector/modules/java/hotspot.h"

#include <heapledger/heapledger.h>
#include <time.h>

#pragma weak __collector_heap_record

/* Above every address and named frame: gprofng has one address space for all blocks. */
#define FIRST_IDENTITY (INT64_C(1) << 60)

enum { FILLER_SIZE = 16 << 10, MAX_FILLERS = 4096 };
enum { COLLECTION_ATTEMPTS = 20, NANOSECONDS_BETWEEN_ATTEMPTS = 5 * 1000 * 1000 };

enum probe_state { NO_PROBE, PROBE_SENT, LESSON_SENT, PROBE_SEEN };
static __thread union THREAD_STATE(uint64_t pending_stack;
                                   enum probe_state probe_state;) this_thread;

/* An object that is let go at exit, to tell whether the last collection took place. */
static jobject witness;

static jlong collections, recorded_collections;

uint64_t objects_pending_stack(void)
{
    return this_thread.pending_stack;
}

static void record(int operation, jlong size, jlong identity)
{
    int flags = HEAPLEDGER_RECORD_JAVA | (java.sample_bytes ? HEAPLEDGER_RECORD_SAMPLED : 0);
    __collector_heap_record(operation | flags, (size_t)size, (void *)identity);
}

/* The world is stopped, so the packet waits for the next object. */
void objects_collected(jvmtiEnv *jvmti)
{
    (void)jvmti;
    __atomic_add_fetch(&collections, 1, __ATOMIC_RELAXED);
}

static void record_collections(void)
{
    jlong count = __atomic_load_n(&collections, __ATOMIC_RELAXED);
    if (count > __atomic_load_n(&recorded_collections, __ATOMIC_RELAXED) &&
        count > __atomic_exchange_n(&recorded_collections, count, __ATOMIC_RELAXED))
        record(HEAPLEDGER_RECORD_GENERATION, count, 0);
}

static void warn_of_loss(void)
{
    static bool has_warned;
    if (!__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
        java.host->warn("java_lost", "some Java objects are missing: memory ran out");
}

static void receive_probe(void)
{
    if (this_thread.probe_state == LESSON_SENT) {
        bookkeeping_expect_event();
        /* Its malloc shows the stack hook the event's callers, and is not recorded. */
        unsigned char *block = NULL;
        (*java.jvmti)->Allocate(java.jvmti, 1, &block);
        java_deallocate(block);
    }
    this_thread.probe_state = PROBE_SEEN;
}

/* 0 when out of memory. */
static uint64_t stack_of(JNIEnv *jni, jclass type)
{
    struct java_scratch scratch;
    if (!java_scratch(&scratch))
        return 0;
    scratch.stack[0] = frames_of_class(type);
    return java.host->intern_stack(scratch.stack,
                                   1 + frames_of_thread(jni, &scratch, scratch.stack + 1));
}

void objects_allocated(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass type,
                       jlong size)
{
    static jlong next_identity = FIRST_IDENTITY;
    (void)thread;
    if (this_thread.probe_state != NO_PROBE) {
        receive_probe();
        return;
    }
    if (!java_is_running() || (uint64_t)size < java.smallest ||
        (java.too_large && (uint64_t)size >= java.too_large))
        return;
    record_collections();
    jlong identity = __atomic_fetch_add(&next_identity, 1, __ATOMIC_RELAXED);
    java.host->suspend_thread();
    uint64_t stack = stack_of(jni, type);
    jvmtiError error =
        stack ? (*jvmti)->SetTag(jvmti, object, identity) : JVMTI_ERROR_OUT_OF_MEMORY;
    java.host->resume_thread();
    if (error == JVMTI_ERROR_NONE) {
        this_thread.pending_stack = stack;
        record(HEAPLEDGER_RECORD_ALLOC, size, identity);
        this_thread.pending_stack = 0;
    } else if (error != JVMTI_ERROR_WRONG_PHASE) {
        warn_of_loss();
    }
}

void objects_freed(jvmtiEnv *jvmti, jlong tag)
{
    (void)jvmti;
    record(HEAPLEDGER_RECORD_FREE, 0, tag);
}

static void set_event(jvmtiEventMode mode, jvmtiEvent event)
{
    (*java.jvmti)->SetEventNotificationMode(java.jvmti, mode, event, NULL);
}

static bool allocate_garbage(JNIEnv *jni, jsize size)
{
    jobject array = (*jni)->NewByteArray(jni, size);
    (*jni)->ExceptionClear(jni);
    (*jni)->DeleteLocalRef(jni, array);
    return array != NULL;
}

/* JDK 17 reports nothing from an allocation buffer that a thread had before the event was enabled.
 * A collection takes every thread's away. It also shrinks the heap, which a sampled run should not
 * pay for; there only the main thread's buffer matters, and it is used up instead. */
static void discard_old_buffers(JNIEnv *jni)
{
    if (!java.sample_bytes)
        (*java.jvmti)->ForceGarbageCollection(java.jvmti);
    this_thread.probe_state = PROBE_SENT;
    for (int i = 0; i < MAX_FILLERS && this_thread.probe_state == PROBE_SENT; i++)
        if (!allocate_garbage(jni, FILLER_SIZE))
            break;
    this_thread.probe_state = NO_PROBE;
}

static void probe(JNIEnv *jni)
{
    this_thread.probe_state = LESSON_SENT;
    java.host->resume_thread();
    bookkeeping_begin_lesson();
    allocate_garbage(jni, 0);
    bookkeeping_end_lesson();
    java.host->suspend_thread();
    this_thread.probe_state = NO_PROBE;
}

void objects_start(JNIEnv *jni)
{
    witness = (*jni)->NewGlobalRef(jni, (*jni)->NewByteArray(jni, 0));
    (*jni)->ExceptionClear(jni);
    set_event(JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE);
    set_event(JVMTI_ENABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
    discard_old_buffers(jni);
    set_event(JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
    if (!java.sample_bytes)
        probe(jni);
}

/* The concurrent collectors have stopped their threads by VMDeath, and a request waits for ever. */
static bool can_collect_at_exit(void)
{
    return hotspot_flag_is_set("UseG1GC") || hotspot_flag_is_set("UseSerialGC") ||
           hotspot_flag_is_set("UseParallelGC");
}

/* While a thread is in a critical region, the JVM either skips a collection without saying so or
 * waits, and a daemon thread may never leave. */
static bool collect(JNIEnv *jni)
{
    jweak weak = (*jni)->NewWeakGlobalRef(jni, witness);
    (*jni)->DeleteGlobalRef(jni, witness);
    for (int i = 0; weak && i < COLLECTION_ATTEMPTS; i++) {
        if (!critical_holds_any_thread())
            (*java.jvmti)->ForceGarbageCollection(java.jvmti);
        if ((*jni)->IsSameObject(jni, weak, NULL))
            return true;
        nanosleep(&(struct timespec){.tv_nsec = NANOSECONDS_BETWEEN_ATTEMPTS}, NULL);
    }
    return false;
}

void objects_finish(JNIEnv *jni)
{
    set_event(JVMTI_DISABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
    if (!can_collect_at_exit() || !collect(jni))
        java.host->warn("java_uncollected",
                        "no last garbage collection could be forced (as under ZGC and Shenandoah): "
                        "the Java objects shown as leaked include garbage not yet collected");
    /* This delivers the releases that are still queued. */
    set_event(JVMTI_DISABLE, JVMTI_EVENT_OBJECT_FREE);
}
