/* Keeps count of JNI critical regions. They hold up collections, and forbid calls of JNI. */
#pragma once

#include "libcollector/modules/java/state.h"

void critical_wrap(jniNativeInterface *table);

bool critical_holds_any_thread(void);
bool critical_holds_this_thread(void);
