#pragma once

#include <heapledger/module.h>

extern __attribute__((visibility("hidden"))) CollectorInterface collector_interface;
