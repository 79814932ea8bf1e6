#include "libcollector/collect/options/statistics_options.h"

#include "experiments/base/buffer.h"
#include "experiments/base/memory.h"
#include "experiments/base/quantity.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/options/rank.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *statistics_apply(struct options *options, const char *value)
{
    (void)value;
    options_set_parameter(options, "live", "on");
    return NULL;
}

const char *statistics_apply_dump(struct options *options, const char *value)
{
    for (const char *mark = value; (mark = strchr(mark, '%')); mark += 2)
        if (!mark[1] || !strchr("pnr%", mark[1]))
            return "a path in which % is followed by p, n, r or %";
    options_set_parameter(options, "dump", value);
    return *value ? statistics_apply(options, NULL) : "a path";
}

const char *statistics_apply_dump_descriptor(struct options *options, const char *value)
{
    uint64_t number;
    struct stat status;
    if (!quantity_parse_id(value, &number) || number > INT_MAX ||
        fstat((int)number, &status) != 0 || (fcntl((int)number, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return "the number of a descriptor that is open for writing";
    options_set_parameter(options, "dump_fd",
                          mem_format("%" PRIu64 "-%ju-%ju", number, (uintmax_t)status.st_dev,
                                     (uintmax_t)status.st_ino));
    return statistics_apply(options, NULL);
}

const char *statistics_apply_dump_minimum(struct options *options, const char *value)
{
    uint64_t bytes;
    if (!quantity_parse_size(value, &bytes))
        return "a number of bytes, such as 4096 or 1M";
    options_set_parameter(options, "dump_min", mem_format("%" PRIu64, bytes));
    return NULL;
}

const char *statistics_apply_dump_format(struct options *options, const char *value)
{
    options_set_parameter(options, "dump_format", value);
    return strcmp(value, "text") == 0 || strcmp(value, "csv") == 0 ? NULL : "text or csv";
}

static bool has_field(const char *path, char letter)
{
    for (const char *mark = path; (mark = strchr(mark, '%')); mark += 2)
        if (mark[1] == letter)
            return true;
    return false;
}

/* The end of the path if it has none. */
static const char *extension_of(const char *path)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

/* Returns whether it is a device, a pipe or a link, which all processes append to. */
static bool check_target(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        fail("cannot dump to %s: %s", path, strerror(EISDIR));
    bool exists = lstat(path, &status) == 0;
    char *folder = mem_format("%.*s.", (int)(basename(path) - path), path);
    if (!strchr(folder, '%') && access(exists ? path : folder, W_OK) != 0)
        fail("cannot dump to %s: %s", path, strerror(errno));
    free(folder);
    return exists && !S_ISREG(status.st_mode);
}

static void print_working_directory(FILE *out)
{
    char *directory = getcwd(NULL, 0);
    if (!directory)
        fail("cannot find the current directory: %s", strerror(errno));
    for (const char *next = directory; *next; next++)
        fprintf(out, *next == '%' ? "%%%c" : "%c", *next);
    fputc('/', out);
    free(directory);
}

/* What the module is told: absolute, with the rank filled in, and with `%P` where descendants add
 * their pid, so that no process replaces another's dump. */
static char *dump_pattern(const char *path)
{
    struct rank rank = {0};
    bool has_rank = rank_from_environment(&rank);
    bool needs_suffix = !check_target(path) && !has_field(path, 'p');
    const char *extension = extension_of(path);
    struct buffer pattern;
    FILE *out = buffer_open(&pattern);
    if (path[0] != '/')
        print_working_directory(out);
    for (const char *next = path;; next++) {
        if (next == extension && needs_suffix && has_rank && !has_field(path, 'r'))
            fprintf(out, ".r%" PRIu64, rank.number);
        if (next == extension && needs_suffix)
            fputs("%P", out);
        if (!*next)
            break;
        if (*next != '%')
            fputc(*next, out);
        else if (*++next == 'r')
            fprintf(out, "%" PRIu64, rank.number);
        else
            fprintf(out, "%%%c", *next);
    }
    buffer_close(&pattern);
    return pattern.data;
}

void statistics_options_finish(struct options *options)
{
    const char *path = options_parameter(options, "dump");
    bool dumps = path || options_parameter(options, "dump_fd");
    bool has_format = options_parameter(options, "dump_format");
    if (!dumps && (has_format || options_parameter(options, "dump_min")))
        fail("options '--dump-min' and '--dump-format' need '--dump' or '--dump-fd'");
    if (options_parameter(options, "live") &&
        isdigit((unsigned char)*options_parameter(options, "H")))
        fail("live statistics are of all blocks, so they cannot be combined with a range of sizes; "
             "'--live -H off' keeps the experiment small, and '--sample' makes it cheap");
    if (path && !has_format && strcasecmp(extension_of(path), ".csv") == 0)
        options_set_parameter(options, "dump_format", "csv");
    if (path)
        options_set_parameter(options, "dump", dump_pattern(path));
    if (dumps)
        options_set_parameter(options, "dump_parent", mem_format("%d", (int)getpid()));
}
