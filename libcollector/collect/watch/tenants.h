/* A tenant is a user whom a recorded process has become, and whose own children are to be recorded:
 * `postgres`, when root starts the server. It may add sub-experiments while the run lasts, and can
 * change no other process's. Only root has tenants. See doc/hosts.md. */
#pragma once

#include "libcollector/collect/launch/run.h"
#include "libcollector/collect/watch/access_list.h"

enum { TENANT_DOORS = 5 };

/* Starts zeroed. */
struct tenants {
    struct user_list {
        uint32_t *items;
        size_t count;
    } users[EXP_NEED_COUNT];
    struct access_list doors[TENANT_DOORS];
    size_t door_count;
    struct access_list *adopted; /* the first process's files, if that is a tenant's */
    size_t adopted_count;
    int error; /* why one could not be let in */
};

/* Sets errno. */
bool tenants_admit(struct tenants *tenants, const struct run *run, uint32_t user,
                   enum exp_need need);
/* Makes the files that an attached process of this user has created in the top folder ours, as if
 * it had changed its user later. It can still write to them. */
void tenants_adopt_files(struct tenants *tenants, const struct run *run, uint32_t user);
/* Answers the process if it has asked for its user to be let in. */
void tenants_serve(struct tenants *tenants, const struct run *run, struct exp_control *control);
/* Locks them out. Unless some may still be recording, also makes their files ours, and removes
 * whatever else they have left. */
void tenants_dismiss(struct tenants *tenants, const struct run *run, bool may_be_recording);
