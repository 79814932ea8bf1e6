/* What JVMTI does not tell, from the tables that HotSpot exports for debuggers. In another JVM the
 * answers are all false. */
#pragma once

#include "libcollector/modules/java/state.h"

/* At VMInit, on `thread`. */
void hotspot_init(JNIEnv *jni, jthread thread);

/* The function behind a native method that the JVM itself provides, or NULL; from Agent_OnLoad on.
 * JVMTI names a method that early only for an agent that asks for an early start, and with such an
 * agent the JVM refuses its AOT cache. */
void *hotspot_native_method(const char *name);

bool hotspot_flag_is_set(const char *name);
/* Whether the thread runs native code, the one state in which it may call JVMTI. Hook-safe. */
bool hotspot_is_in_native(const JNIEnv *jni);
