/* What JVMTI does not tell, from the tables that HotSpot exports for debuggers. In another JVM the
 * answers are all false. */
#pragma once

#include "libcollector/modules/java/state.h"

/* At VMInit, on `thread`. */
void hotspot_init(JNIEnv *jni, jthread thread);

bool hotspot_flag_is_set(const char *name);
/* Whether the thread runs native code, the one state in which it may call JVMTI. Hook-safe. */
bool hotspot_is_in_native(const JNIEnv *jni);
