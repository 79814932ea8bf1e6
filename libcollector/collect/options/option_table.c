#include "libcollector/collect/options/option_table.h"

#include "experiments/base/memory.h"
#include "experiments/base/quantity.h"
#include "experiments/format/layout.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/options/signal_name.h"
#include "libcollector/collect/options/statistics_options.h"
#include "libcollector/collect/units.h"

#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIN_DEPTH 2
#define MIN_READING_PERIOD MILLISECOND
/* Keeps sums of times from wrapping. */
#define LONGEST_TIME (UINT64_C(1) << 62)
#define QUOTED(text) #text
#define AS_TEXT(macro) QUOTED(macro)

static bool is(const char *value, const char *word)
{
    return strcmp(value, word) == 0;
}

static void set_number(struct options *options, const char *key, uint64_t number)
{
    options_set_parameter(options, key, mem_format("%" PRIu64, number));
}

static const char *set_switch(struct options *options, const char *key, const char *value)
{
    if (!is(value, "on") && !is(value, "off"))
        return "on or off";
    options_set_parameter(options, key, is(value, "on") ? value : NULL);
    return NULL;
}

/* Parses `FIRST-SECOND`. */
static bool parse_range(const char *text, quantity_parser *parse, uint64_t *first, uint64_t *second)
{
    size_t length = strcspn(text, "-");
    char *head = mem_substring(text, length);
    bool valid = text[length] && parse(head, first) && parse(text + length + 1, second);
    free(head);
    return valid;
}

static const char *apply_heap(struct options *options, const char *value)
{
    uint64_t least, below;
    if (is(value, "on") || is(value, "off"))
        options_set_parameter(options, "H", value);
    else if (quantity_parse_size(value, &least))
        set_number(options, "H", least);
    else if (parse_range(value, quantity_parse_size, &least, &below) && least < below)
        options_set_parameter(options, "H", mem_format("%" PRIu64 "-%" PRIu64, least, below));
    else
        return "on, off, N1 or N1-N2, in bytes with N1 below N2";
    return NULL;
}

static const char *apply_process(struct options *options, const char *value)
{
    uint64_t pid;
    if (!quantity_parse_id(value, &pid) || pid == 0 || pid > INT32_MAX)
        return "the id of one process";
    options->pid = (uint32_t)pid;
    options_set_parameter(options, EXP_ATTACHED_PARAMETER, "on");
    return NULL;
}

static const char *apply_name(struct options *options, const char *value)
{
    options->name = value;
    options->replace = false;
    return NULL;
}

static const char *apply_replaced_name(struct options *options, const char *value)
{
    options->name = value;
    options->replace = true;
    return NULL;
}

static const char *apply_directory(struct options *options, const char *value)
{
    options->directory = value;
    return *value ? NULL : "a directory";
}

static const char *apply_follow(struct options *options, const char *value)
{
    regex_t compiled;
    if (value[0] == '=') {
        if (regcomp(&compiled, value + 1, REG_EXTENDED | REG_NOSUB) != 0)
            return "a valid extended regular expression after the =";
        regfree(&compiled);
    } else if (!is(value, "on") && !is(value, "off")) {
        return "on, off or =REGEX";
    }
    options_set_parameter(options, "F", value);
    return NULL;
}

static const char *apply_archive(struct options *options, const char *value)
{
    options->archive = is(value, "on") ? ARCHIVE_ALL : ARCHIVE_NONE;
    return is(value, "on") || is(value, "off") ? NULL : "on or off";
}

static const char *apply_pause_signal(struct options *options, const char *value)
{
    size_t length = strcspn(value, ",");
    char *name = mem_substring(value, length);
    int number;
    bool valid = parse_signal(name, &number) && (!value[length] || is(value + length, ",r"));
    free(name);
    if (!valid)
        return "a signal that can be caught, such as USR1 or USR1,r";
    options_set_parameter(options, "y", mem_format("%d%s", number, value + length));
    return NULL;
}

static const char *apply_marker_signal(struct options *options, const char *value)
{
    int number;
    if (!parse_signal(value, &number))
        return "a signal that can be caught, such as USR2";
    set_number(options, "l", (uint64_t)number);
    return NULL;
}

static const char *apply_span(struct options *options, const char *value)
{
    uint64_t start = 0, end;
    if (!quantity_parse_duration(value, &end) &&
        (!parse_range(value, quantity_parse_duration, &start, &end) || (end && end <= start)))
        return "END or START-END, such as 90 or 30s-2min, with START before END";
    if (start > LONGEST_TIME || end > LONGEST_TIME)
        return "a shorter time";
    options->span_end = end;
    options_set_parameter(options, "t", mem_format("%" PRIu64 "-%" PRIu64, start, end));
    return NULL;
}

static const char *apply_reading_period(struct options *options, const char *value)
{
    if (is(value, "off")) {
        options->reading_period = 0;
        return NULL;
    }
    bool valid = quantity_parse_duration(is(value, "on") ? "1" : value, &options->reading_period);
    return valid && options->reading_period >= MIN_READING_PERIOD &&
                   options->reading_period <= LONGEST_TIME
               ? NULL
               : "off, or 0.001 seconds or more";
}

static const char *apply_comment(struct options *options, const char *value)
{
    word_list_add(&options->comments, value);
    return NULL;
}

static const char *apply_size_limit(struct options *options, const char *value)
{
    if (is(value, "none") || is(value, "unlimited")) {
        options->size_limit = 0;
        return NULL;
    }
    bool valid =
        quantity_parse_size_in(value, MEBIBYTE, &options->size_limit) && options->size_limit > 0;
    return valid ? NULL : "a size above 0, such as 100 (MiB) or 1.5G, or none";
}

static const char *apply_cpu_profiling(struct options *options, const char *value)
{
    (void)options;
    return is(value, "off") ? NULL : "off, since there is no CPU profiling";
}

static const char *apply_java(struct options *options, const char *value)
{
    return set_switch(options, "j", value);
}

static const char *apply_script_frames(struct options *options, const char *value)
{
    return set_switch(options, "script", value);
}

static const char *apply_scan(struct options *options, const char *value)
{
    options_set_parameter(options, "scan", value);
    return is(value, "auto") || is(value, "on") || is(value, "off") ? NULL : "auto, on or off";
}

static const char *apply_free_stacks(struct options *options, const char *value)
{
    return set_switch(options, "free_stacks", value);
}

static const char *apply_packing(struct options *options, const char *value)
{
    if (is(value, "auto"))
        options->pack = PACK_WHEN_LARGE;
    else if (is(value, "on"))
        options->pack = PACK_ALWAYS;
    else if (is(value, "off"))
        options->pack = PACK_NEVER;
    else
        return "auto, on or off";
    return NULL;
}

static const char *apply_quiet(struct options *options, const char *value)
{
    (void)options, (void)value;
    message_be_quiet();
    return NULL;
}

static const char *apply_depth(struct options *options, const char *value)
{
    uint64_t depth;
    if (!quantity_parse_count(value, &depth) || depth < MIN_DEPTH || depth > EXP_MAX_DEPTH)
        return "a number from " AS_TEXT(MIN_DEPTH) " to " AS_TEXT(EXP_MAX_DEPTH);
    set_number(options, "depth", depth);
    return NULL;
}

static const char *apply_sampling(struct options *options, const char *value)
{
    uint64_t bytes;
    if (!quantity_parse_size(value, &bytes) || bytes == 0 || bytes > UINT64_C(1) << 40)
        return "a number of bytes from 1 to 1024G, such as 524288 or 512K";
    set_number(options, "sample", bytes);
    return NULL;
}

static const char *apply_seed(struct options *options, const char *value)
{
    uint64_t seed;
    if (!quantity_parse_id(value, &seed))
        return "a whole number";
    set_number(options, "seed", seed);
    return NULL;
}

static const char *apply_module(struct options *options, const char *value)
{
    word_list_add(&options->modules, value);
    return NULL;
}

static const char *apply_allocator(struct options *options, const char *value)
{
    word_list_add(&options->allocators, value);
    bool is_name = *value && !value[strspn(value, "abcdefghijklmnopqrstuvwxyz"
                                                  "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$")];
    return is_name ? NULL : "what stands before malloc in a function's name, such as my_";
}

static _Noreturn void exit_after_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write to standard output");
    exit(0);
}

static const char *print_help(struct options *options, const char *value)
{
    (void)options, (void)value;
    puts("Usage: collect [OPTION...] [--] PROGRAM [ARG...]\n"
         "       collect [OPTION...] -P PID\n"
         "Runs PROGRAM and records its heap into an experiment, for `analyzer` to read.\n");
    for (const struct option_entry *option = option_table; option->name; option++)
        printf("  %s %-*s %s\n", option->name, 23 - (int)strlen(option->name),
               option->value ? option->value : "", option->help);
    puts("\ncollect ends as the program did. Its own statuses are 125 (failure),\n"
         "126 (the program cannot be run) and 127 (the program was not found).");
    exit_after_output();
}

static const char *print_version(struct options *options, const char *value)
{
    (void)options, (void)value;
    puts("collect (Heapledger) " HEAPLEDGER_VERSION);
    exit_after_output();
}

// clang-format off
const struct option_entry option_table[] = {
    {"-H", "on|off|N1[-N2]", "heap", apply_heap,
     "trace the heap (default), or sizes N1 to below N2"},
    {"-P", "PID", "attach", apply_process,
     "attach to a running process, until Ctrl-C or -t"},
    {"-o", "NAME.er", "output", apply_name,
     "name the experiment (default test.N.er)"},
    {"-O", "NAME.er", "overwrite", apply_replaced_name,
     "the same, replacing an experiment of that name"},
    {"-d", "DIR", "directory", apply_directory,
     "put the experiment in this directory"},
    {"-F", "on|off|=REGEX", "follow", apply_follow,
     "follow fork and exec (default on)"},
    {"-a", "on|off", "archive", apply_archive,
     "archive all binaries or none (default: non-system)"},
    {"-y", "SIG[,r]", "pause", apply_pause_signal,
     "pause and resume on a signal; start paused unless r"},
    {"-l", "SIG", "marker", apply_marker_signal,
     "set a marker on a signal"},
    {"-t", "[START-]END", "duration", apply_span,
     "record only this span, in seconds"},
    {"-S", "SECONDS|off", "period", apply_reading_period,
     "measure resident memory this often (default 1)"},
    {"-C", "TEXT", "comment", apply_comment,
     "keep a comment in the experiment"},
    {"-L", "SIZE", "limit", apply_size_limit,
     "stop recording at this size; a bare number is MiB"},
    {"-p", "off", NULL, apply_cpu_profiling,
     "accepted; there is no CPU profiling"},
    {"-j", "on|off", "java", apply_java,
     "record Java objects too (default off)"},
    {"-z", "auto|on|off", "pack", apply_packing,
     "compress past 32 MiB (default), always or never"},
    {"-q", NULL, "quiet", apply_quiet,
     "print only errors"},
    {"--depth", "N", NULL, apply_depth,
     "frames kept of a stack (default 256)"},
    {"--sample", "BYTES", "sampling", apply_sampling,
     "record about one allocation for every BYTES allocated"},
    {"--seed", "N", NULL, apply_seed,
     "make the sampling repeatable"},
    {"--scan", "auto|on|off", NULL, apply_scan,
     "find what is lost: if small (default), always or never"},
    {"--free-stacks", "on|off", NULL, apply_free_stacks,
     "record the stacks of frees too (default off)"},
    {"--allocator", "PREFIX", NULL, apply_allocator,
     "hook PREFIXmalloc and its family; may be repeated"},
    {"--script-frames", "on|off", NULL, apply_script_frames,
     "add Perl, Ruby, Python, node and Erlang frames"},
    {"--live", NULL, NULL, statistics_apply,
     "keep running totals; with -H off, in place of a trace"},
    {"--dump", "PATH", NULL, statistics_apply_dump,
     "write them at exit and on the -l signal (%p: the pid)"},
    {"--dump-fd", "N", NULL, statistics_apply_dump_descriptor,
     "the same, to an open descriptor"},
    {"--dump-min", "BYTES", NULL, statistics_apply_dump_minimum,
     "leave out places that have allocated less"},
    {"--dump-format", "text|csv", NULL, statistics_apply_dump_format,
     "default: csv if PATH ends in .csv"},
    {"--module", "PATH", NULL, apply_module,
     "load another module; may be repeated"},
    {"--help", NULL, NULL, print_help,
     "show this help"},
    {"--version", NULL, NULL, print_version,
     "show the version"},
    {NULL, NULL, NULL, NULL, NULL},
};
// clang-format on
