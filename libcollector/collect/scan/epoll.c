#include "libcollector/collect/scan/epoll.h"

#include "experiments/base/prefix.h"
#include "libcollector/collect/proc/status.h"

#include <stdlib.h>
#include <string.h>

struct search {
    uint32_t pid;
    struct exp_scan_layout *layout;
};

static void read_descriptor(void *context, uint32_t descriptor)
{
    const struct search *search = context;
    char line[256];
    snprintf(line, sizeof line, "fdinfo/%u", descriptor);
    FILE *file = proc_open(search->pid, line);
    if (!file)
        return;
    while (fgets(line, sizeof line, file)) {
        const char *data = after_prefix(line, "tfd:") ? strstr(line, "data:") : NULL;
        if (data)
            exp_scan_add_loose(search->layout, strtoull(data + strlen("data:"), NULL, 16),
                               EXP_ROLE_EPOLL, 0);
    }
    fclose(file);
}

void epoll_add_pointers(uint32_t pid, struct exp_scan_layout *layout)
{
    proc_each_number(pid, "fdinfo", read_descriptor, &(struct search){pid, layout});
}
