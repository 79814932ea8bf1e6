/* Tells a JVM that writes a class archive or an AOT cache. It would refuse to start with an agent.
 */
#pragma once

#include "libcollector/modules/java/state.h"

bool class_archive_is_written(const JavaVMInitArgs *arguments);
