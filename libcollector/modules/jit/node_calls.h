/* Calls of the interface that node and V8 offer to addons. Their addresses are NULL elsewhere. */
#pragma once

#include <stdbool.h>

#define NODE_CALL(mangled) __asm__("" mangled) __attribute__((weak, visibility("default")))

int node_start(int count, char **arguments) NODE_CALL("_ZN4node5StartEiPPc");
/* NULL outside a context of node's. */
void *node_event_loop(void *isolate) NODE_CALL("_ZN4node19GetCurrentEventLoopEPN2v87IsolateE");
void node_add_cleanup_hook(void *isolate, void (*hook)(void *), void *argument)
    NODE_CALL("_ZN4node25AddEnvironmentCleanupHookEPN2v87IsolateEPFvPvES3_");

void v8_set_flags(int *count, char **words, bool skips_unknown)
    NODE_CALL("_ZN2v82V823SetFlagsFromCommandLineEPiPPcb");
void *v8_current_isolate(void) NODE_CALL("_ZN2v87Isolate13TryGetCurrentEv");
typedef void v8_collection_hook(void *isolate, int kind, int flags, void *argument);
void v8_after_collection(void *isolate, v8_collection_hook *hook, void *argument, int kinds)
    NODE_CALL(
        "_ZN2v87Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_S2_");
