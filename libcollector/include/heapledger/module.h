/* How a module and a collector talk. The two tables have gprofng's layout, so a module that uses
 * nothing else runs in Heapledger's collector and in gprofng's. See doc/modules.md. */
#ifndef HEAPLEDGER_MODULE_H
#define HEAPLEDGER_MODULE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HEAPLEDGER_EXPORT __attribute__((visibility("default")))

typedef int CollectorModule;
#define COLLECTOR_MODULE_ERR (-1)

enum { COL_ERROR_NONE = 0, COL_ERROR_EXPOPEN = 13, COL_ERROR_HEAPINIT = 25 };

/* What `arg` of getFrameInfo is. */
enum {
    FRINFO_FROM_UC = 1,        /* a ucontext_t */
    FRINFO_FROM_STACK = 2,     /* a local variable; the stack starts at its function */
    FRINFO_FROM_STACK_ARG = 3, /* the same, but the stack starts at that function's caller */
    FRINFO_FROM_ARRAY = 5      /* a CM_Array of addresses, innermost first */
};

/* The start of every packet. Sizes are multiples of 4. */
typedef struct CM_Packet {
    uint16_t tsize;
    uint16_t type;
} CM_Packet;

/* The start of a packet for writeDataRecord, which fills in the members that are 0. */
typedef struct Common_packet {
    uint16_t tsize;
    uint16_t type;
    uint64_t lwp_id;
    uint64_t thr_id;
    uint32_t cpu_id;
    int64_t tstamp;
    uint64_t frinfo;
} Common_packet;

typedef struct CM_Array {
    unsigned length; /* in bytes */
    void *bytes;
} CM_Array;

struct Heap;
struct CollectorInterface;

/* Any function may be NULL. Each returns COL_ERROR_NONE or an error. The order is init, open,
 * start, stop, close; a forked child gets stop, detach, open, start; exec gets stop, and start
 * again if it fails. */
typedef struct ModuleInterface {
    char *description; /* the name of the module's data file */
    int (*initInterface)(struct CollectorInterface *collector);
    int (*openExperiment)(const char *directory);
    int (*startDataCollection)(void);
    int (*stopDataCollection)(void);
    int (*closeExperiment)(void);
    int (*detachExperiment)(void);
} ModuleInterface;

/* In Heapledger's collector all of these may be called from a hook or a signal handler. For calls
 * under its lock, see `lock` in extension.h. */
typedef struct CollectorInterface {
    CollectorModule (*registerModule)(ModuleInterface *module);
    const char *(*getParams)(void);
    const char *(*getExpDir)(void);
    /* Integers, characters, pointers and strings; a string is escaped for XML. */
    int (*writeLog)(char *format, ...);
    uint64_t (*getFrameInfo)(CollectorModule module, int64_t time, int mode, void *arg);
    uint64_t (*getUID)(CM_Array *frames);
    uint64_t (*getUID2)(CM_Array *frames, uint64_t outer_stack);
    /* Stores the caller's stack and returns its size in bytes. `arg` may be a ucontext_t. */
    int (*getStackTrace)(void *buffer, int size, void *begin, void *end, void *arg);
    int (*writeMetaData)(CollectorModule module, char *format, ...);
    int (*writeDataRecord)(CollectorModule module, Common_packet *packet);
    int (*writeDataPacket)(CollectorModule module, void *packet);
    void (*write_sample)(char *label);
    void (*get_progspec)(char *command, int command_size, char *name, int name_size);
    int (*open_experiment)(const char *directory, const char *parameters, int origin);
    int64_t (*getHiResTime)(void);
    /* Memory that comes zeroed, and not from malloc. */
    struct Heap *(*newHeap)(void);
    void (*deleteHeap)(struct Heap *heap);
    void *(*allocCSize)(struct Heap *heap, unsigned size, int log);
    void (*freeCSize)(struct Heap *heap, void *block, unsigned size);
    void *(*allocVSize)(struct Heap *heap, unsigned size);
    void *(*reallocVSize)(struct Heap *heap, void *block, unsigned size);
    /* Memory for each thread. `fini` runs once the thread is gone, maybe on another thread. */
    unsigned (*createKey)(size_t size, void (*init)(void *), void (*fini)(void *));
    void *(*getKey)(unsigned key);
    void (*writeDebugInfo)(int level, int flags, char *format, ...);
} CollectorInterface;

#define COLLECTOR_TSD_INVALID_KEY ((unsigned)-1)

/* Every module defines this: it registers itself, then calls the next module's, which
 * dlsym(RTLD_NEXT, "__collector_module_init") finds. */
HEAPLEDGER_EXPORT void __collector_module_init(CollectorInterface *collector);

#ifdef __cplusplus
}
#endif
#endif
