/* Java callers for native memory. JVMTI may be called only from native code: asking it inside one
 * of the JVM's own mallocs crashes the JVM. So a JNI library's malloc asks directly, and those JVM
 * functions that call malloc for the program are wrapped, to ask beforehand. */
#pragma once

#include "libcollector/modules/java/state.h"

/* At Agent_OnLoad and at VMInit. */
void native_calls_init(void);
void native_calls_wrap(jniNativeInterface *table);

/* The JVMTI event NativeMethodBind. */
void native_calls_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                       void *address, void **new_address);

/* From the stack hook: the stack to record for these native frames, or 0 to leave it. */
uint64_t native_calls_stack(uint64_t first, const uint64_t *frames, size_t count);
