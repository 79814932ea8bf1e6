#include "libcollector/collect/watch/statistics_file.h"

#include "experiments/edit/files.h"
#include "experiments/format/statistics.h"
#include "libcollector/collect/message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void statistics_file_mark_seen(int file, uint64_t time)
{
    exp_write_at(file, &time, sizeof time, offsetof(struct exp_stats_header, seen_time));
}

void statistics_file_trim(int directory)
{
    struct exp_stats_header header;
    int file = exp_open_regular(directory, EXP_STATS_FILE, O_RDWR);
    if (file >= 0 && exp_read_whole(file, &header, sizeof header, 0) &&
        header.magic == EXP_STATS_MAGIC && header.size < exp_file_size(file) &&
        ftruncate(file, (off_t)header.size) != 0)
        say("warning: cannot shorten the file '" EXP_STATS_FILE "': %s", strerror(errno));
    exp_close_file(file);
}
