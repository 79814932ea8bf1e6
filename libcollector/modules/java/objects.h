/* Reports Java objects, and their release by the garbage collector, to the heap module. */
#pragma once

#include "libcollector/modules/java/state.h"

/* The JVMTI events SampledObjectAlloc, ObjectFree and GarbageCollectionFinish. */
void objects_allocated(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass type,
                       jlong size);
void objects_freed(jvmtiEnv *jvmti, jlong tag);
void objects_collected(jvmtiEnv *jvmti);

/* At VMInit and at VMDeath. */
void objects_start(JNIEnv *jni);
void objects_finish(JNIEnv *jni);

/* The stack of the object that this thread is reporting, or 0. */
uint64_t objects_pending_stack(void);
