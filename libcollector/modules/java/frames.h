/* Java classes and stacks as named frames. Call these only on a thread that runs native code. */
#pragma once

#include "libcollector/modules/java/state.h"

/* False if the JVM cannot tag classes. */
bool frames_init(void);

uint64_t frames_of_class(jclass type);
/* Stores the thread's Java frames, at most the depth limit and a mark, and returns their count. */
size_t frames_of_thread(JNIEnv *jni, const struct java_scratch *scratch, uint64_t *frames);
