#include "libcollector/collect/launch/stand_in.h"

#include "experiments/edit/files.h"
#include "experiments/format/layout.h"
#include "experiments/write/author.h"
#include "experiments/write/log.h"
#include "experiments/write/writer.h"
#include "libcollector/collect/message.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct exp_writer writer;

static int write_log(const struct run *run, const char *warning)
{
    static char buffer[EXP_APPEND_MAX_SIZE / 2];
    char host[HOST_NAME_MAX + 1] = "", cwd[PATH_MAX], profile[EXP_LOG_HEAP_LAYOUT_SIZE];
    gethostname(host, sizeof host - 1);
    struct exp_text text = exp_text_in(buffer, sizeof buffer / 2);
    exp_log_head(&text, &(struct exp_log_head){
                            .start_time = run->tree->start_time,
                            .start_unix_seconds = run->tree->start_unix_seconds,
                            .host = host,
                            .source = "collect",
                            .pid = (uint32_t)run->child,
                            .parent_pid = (uint32_t)getpid(),
                            .cwd = getcwd(cwd, sizeof cwd),
                            .parameters = run->parameters,
                            .arguments = (const char *const *)run->options.command,
                        });
    text.capacity = sizeof buffer;
    exp_text_add(&text, exp_log_heap_layout(profile, sizeof profile));
    exp_log_warning(&text, 0, "untraced", warning);
    return exp_writer_log(&writer, text.data, text.length);
}

static void join_roster(const struct run *run)
{
    int roster = exp_open_regular(run->destination.directory, EXP_ROSTER_FILE, O_WRONLY | O_APPEND);
    if (roster >= 0)
        dprintf(roster, "%d \n", run->child);
    exp_close_file(roster);
}

void stand_in_begin(const struct run *run, const char *reason)
{
    if (__atomic_exchange_n(&run->tree->founder_claimed, 1, __ATOMIC_ACQ_REL))
        return;
    char warning[PATH_MAX];
    snprintf(warning, sizeof warning, "%.2048s %s", run->options.command[0], reason);
    int error = exp_writer_open(&writer, exp_descriptor_path(run->destination.directory).text, NULL,
                                exp_author_of_self(run->tree));
    if (!error) {
        writer.control->pid = (uint32_t)run->child;
        writer.control->start_time = run->tree->start_time;
        error = write_log(run, warning);
    }
    if (error)
        complain("%s; cannot note that in %s: %s", warning, run->destination.name, strerror(error));
    else
        join_roster(run);
}

void stand_in_end(void)
{
    exp_writer_close(&writer);
}
