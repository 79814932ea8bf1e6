/* Answers the processes that ask whether their binaries hold an allocator. */
#pragma once

#include "experiments/edit/process_files.h"
#include "libcollector/collect/patch/survey.h"

/* Starts zeroed but for the first two. */
struct patch_service {
    struct surveyor *surveyor;
    char *program; /* the real path of the first one, until it has been searched; may be NULL */
    struct string_set builds;
    struct survey *surveys; /* by a build's number */
    size_t count;
    bool is_broken; /* memory ran out halfway through a change */
};

/* Searches the first program while the kernel and the loader start it. */
void patch_service_look_ahead(struct patch_service *service);
void patch_service_serve(struct patch_service *service, const struct process_files *process);
