/* Starts the collector in a new image, and again in a child. */
#include "libcollector/entry/startup.h"

#include "experiments/format/layout.h"
#include "experiments/write/syscall.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/core/chunks.h"
#include "libcollector/core/control.h"
#include "libcollector/core/events.h"
#include "libcollector/core/lanes.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/modules.h"
#include "libcollector/core/objects.h"
#include "libcollector/core/perf_map.h"
#include "libcollector/core/process.h"
#include "libcollector/core/scan.h"
#include "libcollector/core/settings.h"
#include "libcollector/core/stack_table.h"
#include "libcollector/core/thread_names.h"
#include "libcollector/entry/interface.h"
#include "libcollector/follow/arrivals.h"
#include "libcollector/follow/environment.h"
#include "libcollector/follow/exit.h"
#include "libcollector/follow/fork.h"
#include "libcollector/follow/lineage.h"
#include "libcollector/follow/ranks.h"
#include "libcollector/follow/release.h"
#include "libcollector/follow/spawn.h"
#include "libcollector/follow/wrapped.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern void *__libc_stack_end;

/* Copies, since programs write their title over the originals. */
bool startup_keep_arguments(char *const *words, size_t count)
{
    size_t size = (count + 1) * sizeof *words;
    for (size_t i = 0; i < count; i++)
        size += strlen(words[i]) + 1;
    const char **copies = memory_keep(size);
    if (!copies)
        return false;
    char *room = (char *)(copies + count + 1);
    for (size_t i = 0; i < count; i++) {
        copies[i] = room;
        room = stpcpy(room, words[i]) + 1;
    }
    process.arguments = copies;
    return true;
}

/* A copy, as for the arguments, of the way to `directory` through `anchor`, which may be empty. */
static const char *keep_path(const char *directory, const char *anchor)
{
    char *room = memory_keep(strlen(directory) + strlen(anchor) + sizeof "//..");
    char *end = room ? stpcpy(room, directory) : NULL;
    if (end && *anchor)
        stpcpy(stpcpy(stpcpy(end, "/"), anchor), "/..");
    return room;
}

static bool keep_paths(const char *directory, const char *own_directory, const char *anchor)
{
    return (process.top_directory = keep_path(directory, "")) &&
           (process.anchor = keep_path(anchor, "")) &&
           (process.anchored_top = keep_path(own_directory, anchor)) &&
           (process.passed_top = keep_path(directory, anchor));
}

static const struct exp_settings *read_settings(const char *path)
{
    long file = EXP_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return NULL;
    long size = EXP_SYSCALL(lseek, file, 0, SEEK_END);
    /* Both strings end, whatever the file holds. */
    struct exp_settings *given = size > (long)sizeof *given ? memory_keep((size_t)size + 2) : NULL;
    bool is_whole = given && EXP_SYSCALL(pread64, file, given, size, 0) == size;
    EXP_SYSCALL(close, file);
    return is_whole ? given : NULL;
}

bool startup_join_run(const char *directory, const char *own_directory, const char *anchor)
{
    struct exp_folder *folder = &process.writer.folder;
    if (!keep_paths(directory, own_directory, anchor) ||
        exp_folder_init(folder, process.anchored_top, NULL) != 0)
        return false;
    struct exp_tree *tree = exp_map_existing(exp_folder_file(folder, EXP_TREE_FILE), 0);
    if (!tree || tree->magic != EXP_TREE_MAGIC)
        return false;
    const struct exp_settings *given = read_settings(exp_folder_file(folder, EXP_SETTINGS_FILE));
    if (!given || !settings_load(given->text))
        return false;
    process.preload = given->text + strlen(given->text) + 1;
    size_t text_size = (size_t)(process.preload - given->text) + strlen(process.preload) + 1;
    process.plain_binaries = (uint32_t *)((char *)tree + exp_plain_binaries_offset(text_size));
    process.tree_size = exp_plain_binaries_offset(text_size) + EXP_STATE_FILE_SIZE;
    process.known_user[EXP_NEED_FORK] = process.known_user[EXP_NEED_EXEC] = EXP_SYSCALL(geteuid);
    process.folder_mode = given->folder_mode;
    process.is_rank = given->is_rank;
    process.tree = tree;
    return true;
}

void startup_begin_recording(void)
{
    stack_table_reset();
    events_log_head();
    perf_map_begin();
    fork_log_time();
    thread_name_log_first();
    control_log_initial_state();
    ranks_log_advice();
    modules_open(process.directory);
    lineage_join_roster();
    process_announce_change();
    /* A failed write has stopped it already. */
    uint32_t starting = PROCESS_STARTING;
    __atomic_compare_exchange_n(&process.page->state, &starting, PROCESS_RECORDING, false,
                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    modules_start();
}

/* It may run before libc's constructors, so it takes the arguments from the first stack. */
static bool start_image(void)
{
    symbols_bind_to_libc();
    wrapped_resolve();
    if (symbols_came_late())
        return false;
    const long *argument_count = __libc_stack_end;
    char **arguments = (char **)(argument_count + 1);
    char **variables = environ ? environ : arguments + *argument_count + 1;
    const char *directory = environment_value(variables, EXP_PATH_VARIABLE);
    const char *anchor = environment_value(variables, EXP_ANCHOR_VARIABLE);
    spawn_resolve();
    if (!directory || !startup_join_run(directory, directory, anchor ? anchor : "") ||
        !startup_keep_arguments(arguments, (size_t)*argument_count)) {
        process.tree = NULL;
        return false;
    }
    if (settings_value(EXP_ATTACHED_PARAMETER))
        process.attachment = ATTACHMENT_LASTS;
    if (!process.is_rank)
        ranks_look(variables);
    process.paused = settings.starts_paused;
    stack_table_reset();
    objects_init();
    scan_init();
    bool records = lineage_open_image(environment_value(variables, EXP_PARENT_VARIABLE));
    environment_adopt(variables);
    control_install_signals();
    modules_init(&collector_interface);
    return records;
}

void startup_leave_files(bool is_child)
{
    /* The control page was not inherited, and its address may be in use again. */
    if (is_child)
        process.writer.control = NULL;
    exp_writer_close(&process.writer);
    lanes_detach(is_child);
    chunks_detach();
    modules_stop();
    modules_detach();
}

static bool start_child(void)
{
    if (!process.tree)
        return false;
    startup_leave_files(true);
    if (process.attachment == ATTACHMENT_BEGINS || process.attachment == ATTACHMENT_ENDS)
        release_finish();
    return process_is_in_run() && lineage_open_child(fork_take_number());
}

static void map_page(void)
{
    static struct process_page fallback;
    struct process_page *page = memory_map(sizeof *page);
    if (page)
        EXP_SYSCALL(madvise, page, sizeof *page, MADV_WIPEONFORK);
    process.page = page ? page : &fallback;
}

void process_start(void)
{
    int saved_errno = errno;
    uint64_t all = UINT64_MAX, mask = 0;
    EXP_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof all);
    bool is_child = process.page != NULL;
    if (!is_child)
        map_page();
    uint32_t unstarted = PROCESS_NEW;
    if (__atomic_compare_exchange_n(&process.page->state, &unstarted, PROCESS_STARTING, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
        process.pid = (uint32_t)EXP_SYSCALL(getpid);
        process.generation++;
        if (is_child ? start_child() : start_image())
            startup_begin_recording();
        else
            __atomic_store_n(&process.page->state, PROCESS_UNRECORDED, __ATOMIC_RELEASE);
    }
    EXP_SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
    errno = saved_errno;
}

/* Not part of process_start: these take locks of libc's that the first malloc may be called under.
 */
__attribute__((constructor)) static void construct(void)
{
    process_ensure_started();
    arrivals_note_start();
    if (!process.tree)
        return;
    fork_install_handlers();
    exit_install_handler();
}
