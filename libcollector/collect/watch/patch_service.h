/* Answers the processes that ask whether their binaries hold an allocator. */
#pragma once

#include "experiments/edit/process_files.h"
#include "libcollector/collect/patch/survey.h"

/* Starts zeroed but for `surveyor`. */
struct patch_service {
    struct surveyor *surveyor;
    struct string_set builds;
    struct survey *surveys; /* by a build's number */
    size_t count;
    bool is_broken; /* memory ran out halfway through a change */
};

void patch_service_serve(struct patch_service *service, const struct process_files *process);
