#include "analyzer/mtrace/output.h"

#include "experiments/base/memory.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

struct mtrace_output *mtrace_output_create(int descriptor, const char *name,
                                           uint64_t bytes_a_second)
{
    struct mtrace_output *output = mem_zeroed(1, sizeof *output);
    output->name = name;
    output->descriptor = descriptor;
    output->bytes_a_second = bytes_a_second;
    return output;
}

static void write_batch(struct mtrace_output *output)
{
    for (size_t done = 0; done < output->length && !output->failure;) {
        ssize_t written = write(output->descriptor, output->buffer + done, output->length - done);
        if (written >= 0)
            done += written;
        else if (errno != EINTR)
            output->failure = errno;
    }
    if (output->bytes_a_second && !output->failure) {
        uint64_t pause = output->length * UINT64_C(1000000000) / output->bytes_a_second;
        nanosleep(&(struct timespec){pause / 1000000000, pause % 1000000000}, NULL);
    }
    output->length = 0;
}

bool mtrace_output_flush(struct mtrace_output *output, struct exp_error *error)
{
    write_batch(output);
    return !output->failure ||
           exp_fail(error, "cannot write to %s: %s", output->name, strerror(output->failure));
}

static bool commit(struct mtrace_output *output, size_t length)
{
    output->length += length;
    if (output->length >= MTRACE_OUTPUT_BATCH)
        write_batch(output);
    return length != 0;
}

bool mtrace_output_prolog(struct mtrace_output *output, const struct mtrace_prolog *prolog)
{
    return commit(output, mtrace_encode_prolog(output->buffer + output->length, prolog));
}

bool mtrace_output_row(struct mtrace_output *output, const struct mtrace_row *row)
{
    return commit(output, mtrace_encode_row(output->buffer + output->length, row));
}

bool mtrace_output_entry(struct mtrace_output *output, const struct mtrace_entry *entry)
{
    output->entry_count++;
    return commit(output, mtrace_encode_entry(output->buffer + output->length, entry));
}
