/* Wrappers of posix_spawn and its relatives. */
#include "libcollector/follow/spawn.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/follow/launch.h"

#include <fcntl.h>
#include <spawn.h>

/* All have this form: the result is a pid or a descriptor. */
typedef __typeof__(posix_spawn) spawn_function;

static void *real_spawn, *real_spawnp;
/* These versions also run a script that has no `#!`. */
static void *real_old_spawn, *real_old_spawnp;
/* glibc 2.39 has added these. */
static struct redirection by_descriptor[2];

struct spawn_details {
    void *const *real; /* known only once launch_run has started the collector */
    int *result;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int start_spawn(const struct launch *launch, char *const *variables)
{
    const struct spawn_details *spawn = launch->details;
    return ((spawn_function *)*spawn->real)(spawn->result, launch->path, spawn->actions,
                                            spawn->attributes, launch->arguments, variables);
}

#define DEFINE_SPAWN(name, real, searches_path)                                               \
    static int name(int *result, const char *path, const posix_spawn_file_actions_t *actions, \
                    const posix_spawnattr_t *attributes, char *const arguments[],             \
                    char *const variables[])                                                  \
    {                                                                                         \
        struct spawn_details details = {&(real), result, actions, attributes};                \
        return launch_run(&(struct launch){AT_FDCWD, path, searches_path, false, variables,   \
                                           start_spawn, arguments, &details});                \
    }

DEFINE_SPAWN(wrap_spawn, real_spawn, false)
DEFINE_SPAWN(wrap_spawnp, real_spawnp, true)
DEFINE_SPAWN(wrap_old_spawn, real_old_spawn, false)
DEFINE_SPAWN(wrap_old_spawnp, real_old_spawnp, true)
DEFINE_SPAWN(wrap_pidfd_spawn, by_descriptor[0].original, false)
DEFINE_SPAWN(wrap_pidfd_spawnp, by_descriptor[1].original, true)

EXPORT_VERSION(wrap_spawn, "posix_spawn@@" ARCH_GLIBC_SPAWN);
EXPORT_VERSION(wrap_spawnp, "posix_spawnp@@" ARCH_GLIBC_SPAWN);
EXPORT_VERSION(wrap_old_spawn, "posix_spawn@" ARCH_GLIBC_FIRST);
EXPORT_VERSION(wrap_old_spawnp, "posix_spawnp@" ARCH_GLIBC_FIRST);

void spawn_resolve(void)
{
    real_spawn = symbols_next("posix_spawn").address;
    real_spawnp = symbols_next("posix_spawnp").address;
    real_old_spawn = symbols_next_old("posix_spawn").address;
    real_old_spawnp = symbols_next_old("posix_spawnp").address;
    by_descriptor[0] = (struct redirection){"pidfd_spawn", (void *)wrap_pidfd_spawn, NULL};
    by_descriptor[1] = (struct redirection){"pidfd_spawnp", (void *)wrap_pidfd_spawnp, NULL};
    const struct link_map *owner = symbols_next("pidfd_spawn").object;
    symbols_redirect(owner ? owner : symbols_next("pidfd_spawnp").object, by_descriptor, 2);
}
