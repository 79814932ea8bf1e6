#include "libcollector/collect/launch/destination.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "experiments/format/layout.h"
#include "libcollector/collect/launch/removal.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/options/rank.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* How long a rank waits for the one that made the job's directory to sign it. */
#define SIGNATURE_WAIT_MICROSECONDS 10000
#define SIGNATURE_WAITS 200

static char *in_directory(const struct options *options, const char *name)
{
    if (!options->directory || name[0] == '/')
        return mem_string(name);
    bool has_slash = options->directory[strlen(options->directory) - 1] == '/';
    return mem_format("%s%s%s", options->directory, has_slash ? "" : "/", name);
}

static char *given_name(const struct options *options)
{
    char *name = in_directory(options, options->name);
    size_t length = strlen(name), suffix = strlen(EXP_SUFFIX);
    while (length > 1 && name[length - 1] == '/')
        name[--length] = '\0';
    if (length <= suffix || strcmp(name + length - suffix, EXP_SUFFIX) != 0)
        fail("the name of an experiment must end in " EXP_SUFFIX ", and '%s' does not",
             options->name);
    return name;
}

static char *numbered_name(const struct options *options, unsigned number)
{
    char name[32];
    snprintf(name, sizeof name, "test.%u" EXP_SUFFIX, number);
    return in_directory(options, name);
}

/* False if it exists already. */
static bool make_directory(const char *path)
{
    if (mkdir(path, 0777) == 0)
        return true;
    if (errno != EEXIST)
        fail("cannot create %s: %s", path, strerror(errno));
    return false;
}

static _Noreturn void refuse_existing(const char *path)
{
    fail("%s exists already; choose another name, or replace it with -O", path);
}

static void make_named(const char *path, bool replace)
{
    if (replace)
        remove_experiment(path);
    if (!make_directory(path))
        refuse_existing(path);
}

static bool note_highest_number(int directory, const char *name, void *context)
{
    (void)directory;
    unsigned *highest = context;
    char *rest;
    unsigned long number = strncmp(name, "test.", 5) == 0 ? strtoul(name + 5, &rest, 10) : 0;
    if (number > *highest && number < INT32_MAX && strcmp(rest, EXP_SUFFIX) == 0)
        *highest = (unsigned)number;
    return true;
}

/* The newest experiment always has the highest number, also when older ones were removed. */
static unsigned highest_number(const struct options *options)
{
    unsigned highest = 0;
    int directory =
        open(options->directory ? options->directory : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0)
        exp_each_entry(directory, note_highest_number, &highest);
    exp_close_file(directory);
    return highest;
}

static char *make_numbered(const struct options *options)
{
    for (unsigned number = highest_number(options) + 1;; number++) {
        char *name = numbered_name(options, number);
        if (make_directory(name))
            return name;
        free(name);
    }
}

static char *rank_path(const char *job, uint64_t number)
{
    return mem_format("%s/" EXP_RANK_PREFIX "%" PRIu64 EXP_SUFFIX, job, number);
}

static void sign_job(const char *job, const struct rank *rank)
{
    int directory = exp_open_directory(AT_FDCWD, job);
    int file = exp_open_regular(directory, JOB_FILE, O_WRONLY | O_CREAT | O_EXCL);
    if (file < 0 || !exp_write_at(file, rank->job, strlen(rank->job), 0))
        fail("cannot write %s/" JOB_FILE ": %s", job, strerror(errno));
    close(file);
    close(directory);
}

static bool is_job_file(int directory, const char *name, void *context)
{
    (void)directory, (void)context;
    return strcmp(name, JOB_FILE) == 0;
}

static bool is_our_job(const char *job, const struct rank *rank)
{
    char signature[sizeof rank->job] = "";
    int directory = exp_open_directory(AT_FDCWD, job);
    for (int waits = 0; directory >= 0 && waits < SIGNATURE_WAITS; waits++) {
        bool just_made = exp_each_entry(directory, is_job_file, NULL);
        int file = exp_open_regular(directory, JOB_FILE, O_RDONLY);
        bool is_signed = file >= 0 && read(file, signature, sizeof signature - 1) > 0;
        exp_close_file(file);
        if (is_signed || !just_made)
            break;
        usleep(SIGNATURE_WAIT_MICROSECONDS);
    }
    exp_close_file(directory);
    return strcmp(signature, rank->job) == 0;
}

/* Ranks cannot talk, so each takes the newest job that is like its own and lacks this rank. */
static char *join_numbered_job(const struct options *options, const struct rank *rank, char **path)
{
    unsigned highest = highest_number(options);
    for (unsigned number = highest ? highest : 1;; number++) {
        char *job = numbered_name(options, number);
        if (make_directory(job))
            sign_job(job, rank);
        *path = rank_path(job, rank->number);
        if (is_our_job(job, rank) && make_directory(*path))
            return job;
        free(*path);
        free(job);
    }
}

struct replaced_job {
    const char *path;
    uint64_t size;
};

static bool remove_surplus_rank(int directory, const char *name, void *context)
{
    (void)directory;
    const struct replaced_job *job = context;
    if (name[0] != '_' && exp_is_member_name(name)) {
        uint64_t number = strtoull(name + strlen(EXP_RANK_PREFIX), NULL, 10);
        char *path = rank_path(job->path, number);
        if (number >= job->size)
            remove_experiment(path);
        free(path);
    }
    return true;
}

/* What no rank of this job would replace must not be added to its figures later. */
static char *join_named_job(const struct options *options, const struct rank *rank, char **path)
{
    char *job = given_name(options);
    make_directory(job);
    int directory = exp_open_directory(AT_FDCWD, job);
    if (directory < 0)
        fail("cannot use %s: %s", job, strerror(errno));
    if (holds_run(directory)) {
        if (!options->replace)
            refuse_existing(job);
        remove_run_around_ranks(directory, job);
    }
    if (options->replace && rank->number == 0 && rank->job_size)
        exp_each_entry(directory, remove_surplus_rank, &(struct replaced_job){job, rank->job_size});
    close(directory);
    *path = rank_path(job, rank->number);
    make_named(*path, options->replace);
    return job;
}

void destination_create(struct destination *destination, const struct options *options)
{
    struct rank rank;
    char *of_rank = NULL;
    if (rank_from_environment(&rank)) {
        destination->name =
            (options->name ? join_named_job : join_numbered_job)(options, &rank, &of_rank);
    } else if (options->name) {
        destination->name = given_name(options);
        make_named(destination->name, options->replace);
    } else {
        destination->name = make_numbered(options);
    }
    destination->is_rank = of_rank != NULL;
    destination->announces = !of_rank || rank.number == 0;
    destination->path = realpath(of_rank ? of_rank : destination->name, NULL);
    destination->directory =
        destination->path ? exp_open_directory(AT_FDCWD, destination->path) : -1;
    struct stat status;
    if (destination->directory < 0 || fstat(destination->directory, &status) != 0)
        fail("cannot open %s: %s", destination->name, strerror(errno));
    destination->mode = status.st_mode & ALLPERMS;
    free(of_rank);
}

bool destination_add_anchor(struct destination *destination)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        return false;
    snprintf(destination->anchor, sizeof destination->anchor, EXP_ANCHOR_PREFIX "%016" PRIx64,
             number);
    return mkdirat(destination->directory, destination->anchor, 0777) == 0;
}

bool destination_is_in_place(const struct destination *destination)
{
    int directory = exp_open_directory(AT_FDCWD, destination->path);
    bool is_ours = faccessat(directory, destination->anchor, F_OK, 0) == 0;
    exp_close_file(directory);
    return is_ours;
}

bool destination_is_removed(const struct destination *destination)
{
    return faccessat(destination->directory, destination->anchor, F_OK, 0) != 0 &&
           (errno == ENOENT || errno == ESTALE);
}

void destination_remove(const struct destination *destination)
{
    remove_entry(AT_FDCWD, destination->path);
    /* A job's directory goes with its last rank. */
    rmdir(destination->name);
}
