/* The JVMTI agent's life: load, start and death of the JVM. */
#include "libcollector/modules/java/critical.h"
#include "libcollector/modules/java/frames.h"
#include "libcollector/modules/java/hotspot.h"
#include "libcollector/modules/java/native_calls.h"
#include "libcollector/modules/java/objects.h"

static void wrap_jni_functions(jvmtiEnv *jvmti)
{
    jniNativeInterface *table;
    if ((*jvmti)->GetJNIFunctionTable(jvmti, &table) != JVMTI_ERROR_NONE)
        return;
    critical_wrap(table);
    native_calls_wrap(table);
    (*jvmti)->SetJNIFunctionTable(jvmti, table);
    java_deallocate(table);
}

/* Java 17 has this bias, and Java 25 does not. */
static void note_biased_sampler(jvmtiEnv *jvmti)
{
    enum { FIRST_UNBIASED = 25 };
    jint version = 0;
    (*jvmti)->GetVersionNumber(jvmti, &version);
    if ((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR < FIRST_UNBIASED)
        java.host->note("java_sampling",
                        "a JVM before Java 25 drew the samples: where large and small objects "
                        "alternate, it takes too few of the large and too many of the small");
}

static void start_objects(jvmtiEnv *jvmti, JNIEnv *jni)
{
    if (java.sample_bytes)
        note_biased_sampler(jvmti);
    objects_start(jni);
    java.collector->writeLog("<event kind=\"jvm_start\"/>\n");
}

static void start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    java.host->suspend_thread();
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_NATIVE_METHOD_BIND, NULL);
    hotspot_init(jni, thread);
    wrap_jni_functions(jvmti);
    if (java.wants_objects)
        start_objects(jvmti, jni);
    else
        java.host->note("java_agent", JAVA_NOT_RECORDED "live statistics count only malloc, so "
                                                        "objects need -H on");
    java_set_running(true);
    java.host->resume_thread();
}

static void finish(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti;
    if (!java_is_running())
        return;
    java_set_running(false);
    if (!java.wants_objects)
        return;
    java.host->suspend_thread();
    objects_finish(jni);
    java.collector->writeLog("<event kind=\"jvm_end\"/>\n");
    java.host->resume_thread();
}

static bool subscribe(jvmtiEnv *jvmti)
{
    static const jvmtiEventCallbacks callbacks = {
        .VMInit = start,
        .VMDeath = finish,
        .NativeMethodBind = native_calls_bind,
        .SampledObjectAlloc = objects_allocated,
        .ObjectFree = objects_freed,
        .GarbageCollectionFinish = objects_collected,
    };
    static const jvmtiEvent events[] = {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH,
                                        JVMTI_EVENT_NATIVE_METHOD_BIND};
    jvmtiError error = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    for (size_t i = 0; !error && i < sizeof events / sizeof *events; i++)
        error = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
    return !error;
}

/* Returns why it cannot, or NULL. */
static const char *attach(JavaVM *vm)
{
    static const jvmtiCapabilities wanted = {
        .can_tag_objects = 1,
        .can_get_source_file_name = 1,
        .can_get_line_numbers = 1,
        .can_generate_object_free_events = 1,
        .can_generate_sampled_object_alloc_events = 1,
        .can_generate_native_method_bind_events = 1,
        .can_generate_garbage_collection_events = 1,
    };
    jvmtiEnv *jvmti;
    java.vm = vm;
    if (java.sample_bytes > INT32_MAX)
        return JAVA_NOT_RECORDED "it cannot sample at a mean of 2 GiB or more";
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_11) != JNI_OK)
        return JAVA_NOT_RECORDED "that takes Java 11 or later";
    if ((*jvmti)->AddCapabilities(jvmti, &wanted) != JVMTI_ERROR_NONE)
        return JAVA_NOT_RECORDED "it does not report them, or reports them to another agent";
    if (!frames_init() ||
        (*jvmti)->SetHeapSamplingInterval(jvmti, (jint)java.sample_bytes) != JVMTI_ERROR_NONE)
        return JAVA_NOT_RECORDED "the agent could not be set up";
    native_calls_init();
    __atomic_store_n(&java.jvmti, jvmti, __ATOMIC_RELEASE);
    return subscribe(jvmti) ? NULL : JAVA_NOT_RECORDED "it refused the agent's events";
}

JNIEXPORT jint Agent_OnLoad_heapledger(JavaVM *vm, char *options, void *reserved);

/* It runs twice in a JVM that was started with a copy of its parent's options. Whatever fails, the
 * JVM is to start. */
jint Agent_OnLoad_heapledger(JavaVM *vm, char *options, void *reserved)
{
    (void)options;
    (void)reserved;
    if (!java.is_recorded || java.vm)
        return JNI_OK;
    java.host->suspend_thread();
    const char *problem = attach(vm);
    if (problem)
        java.host->warn("java_agent", problem);
    java.host->resume_thread();
    return JNI_OK;
}
