/* A module that records every call of nanosleep, with its stack. It needs the installed headers
 * alone:
 *
 *     cc -shared -fPIC $(pkg-config --cflags heapledger) sleeps.c -o sleeps.so
 *     collect --module ./sleeps.so -o sleeps.er sleep 0.1
 *     analyzer packets sleeps.er
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <heapledger/module.h>
#include <stdbool.h>
#include <time.h>

/* Kinds from 128 up are free for modules. */
enum { SLEEP_PACKET = 128 };

struct sleep_packet {
    Common_packet common;
    uint64_t nanoseconds;
};

static CollectorInterface *collector;
static CollectorModule handle = COLLECTOR_MODULE_ERR;
static bool is_collecting;

static void describe_field(const char *name, size_t offset)
{
    collector->writeLog("<field name=\"%s\" offset=\"%zu\" type=\"UINT64\"/>\n", name, offset);
}

static int open_experiment(const char *directory)
{
    (void)directory;
    collector->writeLog("<profile name=\"sleeps\">\n<profpckt kind=\"%d\">\n", SLEEP_PACKET);
    describe_field("THRID", offsetof(Common_packet, thr_id));
    describe_field("TSTAMP", offsetof(Common_packet, tstamp));
    describe_field("FRINFO", offsetof(Common_packet, frinfo));
    describe_field("NANOSECONDS", offsetof(struct sleep_packet, nanoseconds));
    collector->writeLog("</profpckt>\n</profile>\n");
    return COL_ERROR_NONE;
}

static int start(void)
{
    is_collecting = true;
    return COL_ERROR_NONE;
}

static int stop(void)
{
    is_collecting = false;
    return COL_ERROR_NONE;
}

static ModuleInterface module = {
    .description = "sleeps",
    .openExperiment = open_experiment,
    .startDataCollection = start,
    .stopDataCollection = stop,
};

void __collector_module_init(CollectorInterface *interface)
{
    collector = interface;
    handle = collector->registerModule(&module);
    void (*next)(CollectorInterface *) =
        (void (*)(CollectorInterface *))dlsym(RTLD_NEXT, "__collector_module_init");
    if (next)
        next(interface);
}

int nanosleep(const struct timespec *duration, struct timespec *left)
{
    if (is_collecting) {
        struct sleep_packet packet = {
            .common = {.tsize = sizeof packet, .type = SLEEP_PACKET},
            .nanoseconds = (uint64_t)duration->tv_sec * 1000000000 + (uint64_t)duration->tv_nsec,
        };
        packet.common.frinfo = collector->getFrameInfo(handle, 0, FRINFO_FROM_STACK, &packet);
        collector->writeDataRecord(handle, &packet.common);
    }
    __typeof__(nanosleep) *real = (__typeof__(nanosleep) *)dlsym(RTLD_NEXT, "nanosleep");
    return real(duration, left);
}
