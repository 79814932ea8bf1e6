/* Root may have to change files in a folder to which another user can add links. */
#pragma once

#include "experiments/write/syscall.h"

#include <sys/stat.h>

/* Whether an open file may be a hard link to one that lies elsewhere, and that the user who made
 * the link could not change. A link to root's file cannot be taken out of a sticky folder again. */
static inline bool exp_may_be_planted(const struct stat *folder, const struct stat *file)
{
    if (EXP_SYSCALL(geteuid) != 0)
        return false;
    if (folder->st_uid != 0)
        return file->st_uid != folder->st_uid;
    return (folder->st_mode & S_ISVTX) && (file->st_uid != 0 || file->st_nlink != 1);
}
