/* gprofng's table of services for modules. */
#include "libcollector/entry/interface.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/control.h"
#include "libcollector/core/events.h"
#include "libcollector/core/lanes.h"
#include "libcollector/core/modules.h"
#include "libcollector/core/process.h"
#include "libcollector/core/settings.h"
#include "libcollector/core/stack_table.h"
#include "libcollector/entry/module_heap.h"
#include "libcollector/unwind/walk.h"

#include <string.h>

static const char *get_parameters(void)
{
    return settings.text;
}

static const char *get_directory(void)
{
    return process.directory;
}

static int write_log(char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool written = events_log_formatted(format, arguments);
    va_end(arguments);
    return written ? COL_ERROR_NONE : COLLECTOR_MODULE_ERR;
}

static uint64_t get_linked_id(CM_Array *frames, uint64_t outer)
{
    return process_has_files() && frames
               ? stack_table_intern_linked(frames->bytes, frames->length / sizeof(uint64_t), outer)
               : EXP_STACK_NONE;
}

static uint64_t get_id(CM_Array *frames)
{
    return get_linked_id(frames, 0);
}

/* These walks run on the caller's stack, since the thread's lanes may all be in use. */
enum { MODULE_WALK_DEPTH = 128 };

static size_t walk(int mode, const void *argument, uint64_t *frames, size_t depth)
{
    struct stack_bounds bounds;
    stack_bounds_init(&bounds);
    return mode == FRINFO_FROM_UC
               ? walk_from_context(argument, &bounds, frames, depth)
               : walk_from_address(argument, mode == FRINFO_FROM_STACK_ARG, &bounds, frames, depth);
}

static uint64_t get_frame_info(CollectorModule module, int64_t time, int mode, void *argument)
{
    (void)module;
    (void)time;
    if (mode == FRINFO_FROM_ARRAY)
        return get_id(argument);
    if (mode < FRINFO_FROM_UC || mode > FRINFO_FROM_STACK_ARG || !argument || !process_has_files())
        return EXP_STACK_NONE;
    uint64_t frames[MODULE_WALK_DEPTH + 2];
    size_t depth = settings.depth < MODULE_WALK_DEPTH ? settings.depth : MODULE_WALK_DEPTH;
    return stack_table_intern(frames, walk(mode, argument, frames, depth));
}

static int get_stack_trace(void *buffer, int size, void *begin, void *end, void *context)
{
    (void)begin;
    (void)end;
    size_t slots = size > 0 ? (size_t)size / sizeof(uint64_t) : 0;
    if (slots <= walk_capacity(0))
        return 0;
    size_t depth = slots - walk_capacity(0);
    size_t count = context ? walk(FRINFO_FROM_UC, context, buffer, depth)
                           : walk(FRINFO_FROM_STACK_ARG, __builtin_frame_address(0), buffer, depth);
    return (int)(count * sizeof(uint64_t));
}

/* The log is the only description of an experiment. */
static int write_metadata(CollectorModule module, char *format, ...)
{
    (void)module;
    (void)format;
    return COLLECTOR_MODULE_ERR;
}

static int write_packet(CollectorModule module, void *packet)
{
    if (process_state() == PROCESS_RECORDING)
        control_stop_if_due();
    return modules_write(module, packet, ((const CM_Packet *)packet)->tsize) ? COL_ERROR_NONE
                                                                             : COLLECTOR_MODULE_ERR;
}

static int64_t get_time(void)
{
    return (int64_t)process_now();
}

static int write_record(CollectorModule module, Common_packet *packet)
{
    if (control_is_paused() || control_is_too_early())
        return COL_ERROR_NONE;
    if (!packet->type)
        packet->type = (uint16_t)module;
    if (!packet->tstamp)
        packet->tstamp = get_time();
    if (!packet->lwp_id)
        packet->lwp_id = (uint64_t)EXP_SYSCALL(gettid);
    if (!packet->thr_id)
        packet->thr_id = packet->lwp_id;
    if (!packet->cpu_id)
        EXP_SYSCALL(getcpu, &packet->cpu_id);
    return write_packet(module, packet);
}

static void write_sample(char *label)
{
    control_mark(label);
}

static void get_command(char *command, int command_size, char *name, int name_size)
{
    const char *const *word = process.arguments;
    if (name && name_size > 0) {
        struct exp_text text = exp_text_in(name, (size_t)name_size);
        exp_text_add(&text, *word ? *word : "");
    }
    if (!command || command_size <= 0)
        return;
    struct exp_text text = exp_text_in(command, (size_t)command_size);
    for (; *word && !text.overflowed; word++) {
        exp_text_add(&text, text.length ? " " : "");
        exp_text_add(&text, *word);
    }
}

/* Only `collect` opens experiments. */
static int open_experiment(const char *directory, const char *parameters, int origin)
{
    (void)directory;
    (void)parameters;
    (void)origin;
    return COL_ERROR_EXPOPEN;
}

/* The program's streams are not ours to write to. */
static void write_debug_info(int level, int flags, char *format, ...)
{
    (void)level;
    (void)flags;
    (void)format;
}

CollectorInterface collector_interface = {
    .registerModule = modules_register,
    .getParams = get_parameters,
    .getExpDir = get_directory,
    .writeLog = write_log,
    .getFrameInfo = get_frame_info,
    .getUID = get_id,
    .getUID2 = get_linked_id,
    .getStackTrace = get_stack_trace,
    .writeMetaData = write_metadata,
    .writeDataRecord = write_record,
    .writeDataPacket = write_packet,
    .write_sample = write_sample,
    .get_progspec = get_command,
    .open_experiment = open_experiment,
    .getHiResTime = get_time,
    .newHeap = module_heap_create,
    .deleteHeap = module_heap_destroy,
    .allocCSize = module_heap_allocate,
    .freeCSize = module_heap_release,
    .allocVSize = module_heap_allocate_sized,
    .reallocVSize = module_heap_resize,
    .createKey = lane_create_key,
    .getKey = lane_key_value,
    .writeDebugInfo = write_debug_info,
};
_Static_assert(sizeof collector_interface == 24 * sizeof(void *), "gprofng's slots");
