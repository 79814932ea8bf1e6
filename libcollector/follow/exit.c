#include "libcollector/follow/exit.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/control.h"
#include "libcollector/core/events.h"
#include "libcollector/core/lanes.h"
#include "libcollector/core/modules.h"
#include "libcollector/core/perf_map.h"
#include "libcollector/core/process.h"
#include "libcollector/core/scan.h"
#include "libcollector/follow/wrapped.h"

#include <sys/resource.h>

/* Smaller processes are not worth the wait for a last memory reading, and nor are short-lived
 * descendants, whose size is mostly their parent's. */
enum { LARGE_BYTES = 16 << 20, SHORT_LIFE_NANOSECONDS = 50 * 1000 * 1000 };

/* The kernel's mark survives an exec, so it may be another program's. A fork starts it anew. */
static struct {
    uint32_t pid;
    uint64_t bytes;
} mark_at_start;

static uint64_t high_water_mark(void)
{
    struct rusage usage = {0};
    EXP_SYSCALL(getrusage, RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * 1024;
}

void exit_log_end(const char *kind)
{
    uint64_t mark = high_water_mark();
    bool is_own = process.pid != mark_at_start.pid || mark > mark_at_start.bytes;
    events_log_end(kind, is_own && mark_at_start.pid ? mark : 0);
}

static bool deserves_last_reading(const struct exp_control *control)
{
    return high_water_mark() >= LARGE_BYTES &&
           (process.generation == 1 ||
            process_now() - control->start_time > SHORT_LIFE_NANOSECONDS);
}

static void note_exit(int status, bool is_exit_handler)
{
    if (!process_has_files() || process_is_borrowed())
        return;
    struct exp_control *control = process.writer.control;
    if (__atomic_load_n(&control->end, __ATOMIC_RELAXED) == EXP_END_EXIT)
        return;
    modules_stop();
    modules_close();
    lanes_flush_names();
    perf_map_read();
    control_stop_if_due();
    if (deserves_last_reading(control))
        process_request_reading();
    scan_at_exit(is_exit_handler);
    control->end_status = (uint32_t)status & 0xff;
    control->end_time = process_now();
    __atomic_store_n(&control->end, EXP_END_EXIT, __ATOMIC_RELEASE);
    exit_log_end("exit");
}

static void handle_exit(int status, void *unused)
{
    (void)unused;
    note_exit(status, true);
}

/* Registered before the loader's own handler, so it runs after all destructors. */
void exit_install_handler(void)
{
    mark_at_start.bytes = high_water_mark();
    mark_at_start.pid = process.pid;
    on_exit(handle_exit, NULL);
}

HEAPLEDGER_EXPORT void _exit(int status)
{
    process_ensure_started();
    note_exit(status, false);
    wrapped._exit(status);
    __builtin_unreachable();
}

HEAPLEDGER_EXPORT void _Exit(int status)
{
    _exit(status);
}
