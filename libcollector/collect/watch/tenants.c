#include "libcollector/collect/watch/tenants.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "experiments/edit/writers.h"
#include "experiments/format/layout.h"
#include "experiments/read/process_search.h"
#include "libcollector/collect/doorbell.h"
#include "libcollector/collect/launch/removal.h"
#include "libcollector/collect/proc/status.h"
#include "libcollector/collect/watch/fault_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A module may make folders of its own. */
enum { DEEPEST_NESTING = 4 };

/* What a tenant is given rights to. */
static const struct {
    const char *name; /* NULL for the anchor */
    bool is_folder;
    uint16_t rights;
    enum exp_need need;
} doors[TENANT_DOORS] = {
    {EXP_SETTINGS_FILE, false, R_OK, EXP_NEED_EXEC},
    {EXP_TREE_FILE, false, R_OK | W_OK, EXP_NEED_EXEC},
    {EXP_ROSTER_FILE, false, W_OK, EXP_NEED_FORK},
    {NULL, true, X_OK, EXP_NEED_FORK},
    {".", true, R_OK | W_OK | X_OK, EXP_NEED_FORK},
};

static bool has_any(const struct tenants *tenants)
{
    return tenants->users[EXP_NEED_FORK].count != 0;
}

static bool prepare(struct tenants *tenants, const struct destination *destination)
{
    int top = destination->directory;
    for (; tenants->door_count < TENANT_DOORS; tenants->door_count++) {
        size_t i = tenants->door_count;
        const char *name = doors[i].name ? doors[i].name : destination->anchor;
        int file = doors[i].is_folder ? exp_open_directory(top, name)
                                      : exp_open_regular(top, name, O_RDONLY);
        if (!access_list_init(&tenants->doors[i], file)) {
            exp_close_file(file);
            return false;
        }
    }
    /* A tenant must not be the one to make that folder, nor replace anything that is not its own.
     */
    return has_any(tenants) || ((mkdirat(top, EXP_ARCHIVE_DIR, 0777) == 0 || errno == EEXIST) &&
                                fchmod(top, destination->mode | S_ISVTX) == 0);
}

static bool let_in(struct tenants *tenants, const struct run *run, uint32_t user,
                   enum exp_need need)
{
    struct user_list *users = &tenants->users[need];
    for (size_t i = 0; i < users->count; i++)
        if (users->items[i] == user)
            return true;
    fault_guard_distrust_files();
    if (!prepare(tenants, &run->destination))
        return false;
    *MEM_APPEND(users->items, users->count) = user;
    for (size_t i = 0; i < TENANT_DOORS; i++)
        if (doors[i].need == need &&
            !access_list_grant(&tenants->doors[i], users->items, users->count, doors[i].rights))
            return false;
    return true;
}

bool tenants_admit(struct tenants *tenants, const struct run *run, uint32_t user,
                   enum exp_need need)
{
    return let_in(tenants, run, user, EXP_NEED_FORK) &&
           (need != EXP_NEED_EXEC || let_in(tenants, run, user, EXP_NEED_EXEC));
}

void tenants_serve(struct tenants *tenants, const struct run *run, struct exp_control *control)
{
    uint32_t need = doorbell_read(&control->need);
    if (need == EXP_NEED_NONE)
        return;
    /* The kernel says who it is: the process may see other numbers, in a user namespace. */
    uint32_t user = geteuid() == 0 && run_takes_newcomers(run)
                        ? proc_status(exp_author_in_proc(exp_control_author(control))).user
                        : 0;
    if (user && !tenants_admit(tenants, run, user, need))
        tenants->error = errno;
    /* If the need has grown meanwhile, the next round sees to it. */
    __atomic_compare_exchange_n(&control->need, &need, EXP_NEED_NONE, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    doorbell_wake(&control->need);
}

struct takeover {
    uint32_t folder_mode;
    gid_t group;
    bool may_be_recording;
    int nesting;
};

static bool take_entry(int directory, const char *name, void *context);

static void take_file(const struct takeover *takeover, int directory, const char *name)
{
    struct stat status;
    int file = exp_open_regular(directory, name, O_RDONLY);
    if (file >= 0 && fstat(file, &status) == 0 && status.st_nlink == 1 &&
        fchown(file, 0, takeover->group) == 0)
        fchmod(file, takeover->folder_mode & 0666);
    exp_close_file(file);
}

/* The folder goes first, so that its entries cannot change while they are looked at. */
static void take_folder(struct takeover *takeover, int directory, const char *name)
{
    int folder = exp_open_directory(directory, name);
    if (folder >= 0 && (!takeover->may_be_recording || exp_own_writers(folder) == EXP_GONE) &&
        fchown(folder, 0, takeover->group) == 0 && fchmod(folder, takeover->folder_mode) == 0) {
        takeover->nesting++;
        exp_each_entry(folder, take_entry, takeover);
        takeover->nesting--;
    }
    exp_close_file(folder);
}

static bool take_entry(int directory, const char *name, void *context)
{
    struct takeover *takeover = context;
    struct stat status;
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || status.st_uid == 0)
        return true;
    bool is_inside = takeover->nesting > 0;
    if (S_ISDIR(status.st_mode) &&
        (is_inside ? takeover->nesting < DEEPEST_NESTING : name[0] == '_'))
        take_folder(takeover, directory, name);
    else if (S_ISREG(status.st_mode) && is_inside)
        take_file(takeover, directory, name);
    else
        remove_entry(directory, name);
    return true;
}

struct adoption {
    struct tenants *tenants;
    const struct run *run;
    uint32_t user;
};

static bool adopt_file(int top, const char *name, void *context)
{
    const struct adoption *adoption = context;
    struct tenants *tenants = adoption->tenants;
    struct stat status;
    if (fstatat(top, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != adoption->user)
        return true;
    take_file(
        &(struct takeover){.folder_mode = adoption->run->destination.mode, .group = getegid()}, top,
        name);
    struct access_list list;
    int file = exp_open_regular(top, name, O_RDONLY);
    if (!access_list_init(&list, file)) {
        exp_close_file(file);
        return true;
    }
    *MEM_APPEND(tenants->adopted, tenants->adopted_count) = list;
    if (!access_list_grant(&list, &adoption->user, 1, R_OK | W_OK))
        tenants->error = errno;
    return true;
}

void tenants_adopt_files(struct tenants *tenants, const struct run *run, uint32_t user)
{
    exp_each_entry(run->destination.directory, adopt_file, &(struct adoption){tenants, run, user});
}

void tenants_dismiss(struct tenants *tenants, const struct run *run, bool may_be_recording)
{
    const struct destination *destination = &run->destination;
    while (tenants->door_count)
        access_list_deinit(&tenants->doors[--tenants->door_count]);
    while (tenants->adopted_count)
        access_list_deinit(&tenants->adopted[--tenants->adopted_count]);
    free(tenants->adopted);
    struct stat top;
    /* Where root is not the owner of what it makes, owners tell nothing. */
    if (has_any(tenants) && fchmod(destination->directory, destination->mode) == 0 &&
        fstat(destination->directory, &top) == 0 && top.st_uid == 0)
        exp_each_entry(destination->directory, take_entry,
                       &(struct takeover){destination->mode, top.st_gid, may_be_recording, 0});
    for (size_t need = 0; need < EXP_NEED_COUNT; need++)
        free(tenants->users[need].items);
    *tenants = (struct tenants){.error = tenants->error};
}
