#include "libcollector/collect/watch/running_binary.h"

#include "experiments/edit/files.h"
#include "experiments/write/syscall.h"
#include "libcollector/collect/proc/file_ways.h"
#include "libcollector/collect/watch/fault_guard.h"

#include <sys/fsuid.h>
#include <unistd.h>

struct sym_elf *running_binary_open(struct sym_store *store, const struct running_binary *binary)
{
    const struct sym_identity *identity = &binary->identity;
    struct sym_elf *file = sym_locate_binary(store, identity);
    if (file || (!identity->build_id[0] && !identity->file_size))
        return file;
    struct file_ways proc =
        file_ways_of(&store->strings, binary->pid, exp_page_floor(binary->code_start),
                     exp_page_ceiling(binary->code_end), identity->path);
    const char *other_ways[] = {
        string_set_intern(&store->strings, exp_descriptor_path(binary->program).text),
        proc.as_program, proc.by_mapping, proc.under_root};
    struct sym_identity elsewhere = *identity;
    for (size_t i = 0; !file && i < COUNT_OF(other_ways); i++) {
        elsewhere.path = other_ways[i];
        file = sym_locate_binary(store, &elsewhere);
    }
    if (file)
        file->path = identity->path;
    return file;
}

struct guarded {
    void (*work)(void *context);
    void *context;
    bool is_done;
};

static void run_guarded(void *context)
{
    struct guarded *guarded = context;
    guarded->is_done = fault_guard_run(guarded->work, guarded->context);
}

/* The change of rights is this thread's alone. */
int running_binary_guard(const struct stat *folder, void (*work)(void *context), void *context)
{
    struct guarded guarded = {work, context, false};
    bool is_tenants = geteuid() == 0 && folder->st_uid != 0;
    if (is_tenants) {
        setfsgid(folder->st_gid);
        setfsuid(folder->st_uid);
    }
    bool had_memory = mem_try(run_guarded, &guarded);
    if (is_tenants) {
        setfsuid(0);
        setfsgid(getegid());
    }
    return !had_memory ? ENOMEM : guarded.is_done ? 0 : ESTALE;
}
