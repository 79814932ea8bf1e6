#include "experiments/read/markers.h"

#include "experiments/read/scans.h"

#include <stdlib.h>

/* From the id of a marker to the time of its snapshot. */
static struct id_map snapshot_times(const struct exp_process *process)
{
    struct id_map times = {0};
    struct exp_scan_list scans = {0};
    struct exp_error ignored; /* whoever wants the snapshots reports it */
    exp_scans_list(process, &scans, &ignored);
    for (size_t i = 0; i < scans.count; i++)
        if (scans.items[i].header.marker && scans.items[i].header.time)
            id_map_put(&times, scans.items[i].header.marker, scans.items[i].header.time);
    free(scans.items);
    return times;
}

struct exp_marker *exp_markers_read(const struct exp_process *process, size_t *count)
{
    struct exp_marker *markers = NULL;
    struct id_map snapshots = {0};
    size_t position = 0;
    *count = 0;
    for (const struct exp_element *event;
         (event = exp_log_next_event(process, "sample", &position));) {
        if (!*count)
            snapshots = snapshot_times(process);
        uint64_t time = id_map_get(&snapshots, exp_attribute_number(event, "id", 0));
        const char *label = exp_attribute(event, "label");
        *MEM_APPEND(markers, *count) = (struct exp_marker){
            time ? time : process->run_time + exp_attribute_time(event, "tstamp"),
            label ? label : ""};
    }
    id_map_clear(&snapshots);
    return markers;
}
