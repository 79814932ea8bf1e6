#include "libcollector/modules/java/native_calls.h"

#include "experiments/format/packet.h"
#include "libcollector/include/thread_state.h"
#include "libcollector/modules/java/frames.h"
#include "libcollector/modules/java/hotspot.h"

#include <dlfcn.h>
#include <string.h>

/* The JNI functions that return a copy from malloc, which the caller must release. */
#define COPYING_FUNCTIONS(X)             \
    X(GetStringChars, const jchar)       \
    X(GetStringUTFChars, const char)     \
    X(GetBooleanArrayElements, jboolean) \
    X(GetByteArrayElements, jbyte)       \
    X(GetCharArrayElements, jchar)       \
    X(GetShortArrayElements, jshort)     \
    X(GetIntArrayElements, jint)         \
    X(GetLongArrayElements, jlong)       \
    X(GetFloatArrayElements, jfloat)     \
    X(GetDoubleArrayElements, jdouble)

static struct dl_find_object jvm_code, own_code;
static uint64_t generated_frame;

static struct JNINativeInterface_ real_jni;
static jlong (*real_allocate)(JNIEnv *jni, jobject unsafe, jlong size);
static jlong (*real_reallocate)(JNIEnv *jni, jobject unsafe, jlong address, jlong size);

/* Inside a wrapper: how many of the scratch's callers are those of the wrapped call. */
static __thread union THREAD_STATE(size_t caller_count;) this_thread;

void native_calls_init(void)
{
    _dl_find_object((void *)(*java.vm)->GetEnv, &jvm_code);
    _dl_find_object((void *)native_calls_init, &own_code);
    generated_frame = java.host->name_frame("<JVM generated code>", "generated", NULL, 0);
    real_allocate = (__typeof__(real_allocate))hotspot_native_method("allocateMemory0");
    real_reallocate = (__typeof__(real_reallocate))hotspot_native_method("reallocateMemory0");
}

static void note_callers(JNIEnv *jni)
{
    struct java_scratch scratch;
    if (!java_is_running() || !java_scratch(&scratch))
        return;
    java.host->suspend_thread();
    this_thread.caller_count = frames_of_thread(jni, &scratch, scratch.callers);
    java.host->resume_thread();
}

#define RETURN_WITH_CALLERS(jni, call) \
    note_callers(jni);                 \
    __auto_type result = (call);       \
    this_thread.caller_count = 0;      \
    return result

static jlong allocate_memory(JNIEnv *jni, jobject unsafe, jlong size)
{
    RETURN_WITH_CALLERS(jni, real_allocate(jni, unsafe, size));
}

static jlong reallocate_memory(JNIEnv *jni, jobject unsafe, jlong address, jlong size)
{
    RETURN_WITH_CALLERS(jni, real_reallocate(jni, unsafe, address, size));
}

#define DEFINE_WRAPPER(name, element)                                              \
    static element *wrapped_##name(JNIEnv *jni, jobject object, jboolean *is_copy) \
    {                                                                              \
        RETURN_WITH_CALLERS(jni, real_jni.name(jni, object, is_copy));             \
    }
COPYING_FUNCTIONS(DEFINE_WRAPPER)

/* These are called too often for a sampled run to read a stack each time. */
void native_calls_wrap(jniNativeInterface *table)
{
    if (java.sample_bytes)
        return;
#define WRAP(name, element)      \
    real_jni.name = table->name; \
    table->name = wrapped_##name;
    COPYING_FUNCTIONS(WRAP)
}

static bool lies_in(const struct dl_find_object *object, uint64_t address)
{
    return address >= (uintptr_t)object->dlfo_map_start &&
           address < (uintptr_t)object->dlfo_map_end;
}

/* Direct buffers and the foreign memory API both go through these two methods of Unsafe. */
void native_calls_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                       void *address, void **new_address)
{
    (void)jvmti;
    (void)jni;
    (void)thread;
    (void)method;
    if (address == (void *)real_allocate)
        *new_address = (void *)allocate_memory;
    else if (address == (void *)real_reallocate)
        *new_address = (void *)reallocate_memory;
}

/* Code that the JVM has generated lies in no object. Returns the index of its first frame, or the
 * count. */
static size_t find_generated_code(const uint64_t *frames, size_t count)
{
    struct dl_find_object object = jvm_code;
    size_t index = 0;
    while (index < count &&
           (frames[index] >= EXP_NAMED_FRAME_BASE || lies_in(&object, frames[index]) ||
            _dl_find_object((void *)frames[index], &object) == 0))
        index++;
    return index;
}

/* The thread's JNIEnv, if it is safe to ask for its Java stack below these frames. */
static JNIEnv *jni_if_native(const uint64_t *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (lies_in(&jvm_code, frames[i]) || frames[i] == EXP_FRAME_TRUNCATED)
            return NULL;
    JNIEnv *jni;
    return java_is_running() &&
                   (*java.vm)->GetEnv(java.vm, (void **)&jni, JNI_VERSION_1_2) == JNI_OK &&
                   hotspot_is_in_native(jni)
               ? jni
               : NULL;
}

static size_t add_callers(const uint64_t *native, size_t native_count,
                          const struct java_scratch *scratch, uint64_t *frames)
{
    if (this_thread.caller_count) {
        memcpy(frames, scratch->callers, this_thread.caller_count * sizeof *frames);
        return this_thread.caller_count;
    }
    JNIEnv *jni = jni_if_native(native, native_count);
    size_t count = jni ? frames_of_thread(jni, scratch, frames) : 0;
    if (!count)
        frames[count++] = generated_frame;
    return count;
}

uint64_t native_calls_stack(uint64_t first, const uint64_t *frames, size_t count)
{
    struct java_scratch scratch;
    size_t generated = generated_frame ? find_generated_code(frames, count) : count;
    if (generated == count || !java_scratch(&scratch))
        return 0;
    count = generated;
    size_t length = 0;
    scratch.stack[length++] = first;
    for (size_t i = 0; i < count; i++)
        if (!lies_in(&own_code, frames[i]))
            scratch.stack[length++] = frames[i];
    length += add_callers(frames, count, &scratch, scratch.stack + length);
    return java.host->intern_stack(scratch.stack, length);
}
