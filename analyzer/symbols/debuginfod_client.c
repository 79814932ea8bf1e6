#include "analyzer/symbols/debuginfod_client.h"

#ifdef HAVE_DEBUGINFOD
#include "analyzer/symbols/connect_limit.h"
#include "experiments/base/safe_text.h"
#include "experiments/format/clock.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DEFAULT_PATIENCE_SECONDS = 20, SHOWN_NAME_LENGTH = 24 };
#define PROGRESS_PERIOD 0.1

/* Loaded when first needed: with curl it brings 30 libraries, which would slow every start. */
static struct {
    debuginfod_client *client; /* kept for its connections */
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo, *find_executable;
    __typeof__(debuginfod_set_verbose_fd) *set_verbose_fd;
    __typeof__(debuginfod_get_url) *get_url;
} library;

static struct transfer {
    const char *what, *path;
    long patience; /* seconds; no limit unless positive */
    long bytes;
    double last_news, next_progress;
    bool is_shown, is_broken_off;
} transfer;

static double now(void)
{
    return (double)exp_clock_now(&(struct exp_clock){0}) / 1e9;
}

static void show_progress(long total)
{
    if (now() < transfer.next_progress || !isatty(STDERR_FILENO))
        return;
    transfer.next_progress = transfer.bytes ? now() + PROGRESS_PERIOD : 0;
    transfer.is_shown = true;
    /* A line that wraps could not be wiped. */
    char *name = text_shortened(basename(transfer.path), SHOWN_NAME_LENGTH);
    fprintf(stderr, "\r%s %s", transfer.bytes ? "Downloading" : "Asking debuginfod for",
            transfer.what);
    text_print(stderr, name);
    free(name);
    if (transfer.bytes)
        fprintf(stderr, ": %s", text_bytes((uint64_t)transfer.bytes).text);
    if (transfer.bytes && total >= transfer.bytes)
        fprintf(stderr, ", %.0f%%", 100.0 * (double)transfer.bytes / (double)total);
    fputs("\033[K", stderr);
}

/* The library's own time limit is 90 s, and does not cover connecting. */
static int on_progress(debuginfod_client *client, long done, long total)
{
    /* Until a server sends the file, `done` counts other things. */
    if (library.get_url(client) && done > transfer.bytes) {
        transfer.bytes = done;
        transfer.last_news = now();
    }
    show_progress(total);
    transfer.is_broken_off |=
        transfer.patience > 0 && now() - transfer.last_news > (double)transfer.patience;
    return transfer.is_broken_off;
}

#define FIND(handle, name) ((__typeof__(debuginfod_##name) *)dlsym(handle, "debuginfod_" #name))

/* Returns why it failed, or NULL. */
static const char *load_library(void)
{
    void *handle = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
    if (!handle || !(library.set_verbose_fd = FIND(handle, set_verbose_fd)))
        return dlerror();
    /* These are older. */
    library.find_debuginfo = FIND(handle, find_debuginfo);
    library.find_executable = FIND(handle, find_executable);
    library.get_url = FIND(handle, get_url);
    /* It would wait three times for a server that is down. */
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
    library.client = FIND(handle, begin)();
    if (!library.client)
        return "its client library did not start";
    FIND(handle, set_progressfn)(library.client, on_progress);
    return NULL;
}

/* Closes the file. */
static char *take_log(int file)
{
    off_t size = lseek(file, 0, SEEK_CUR);
    char *log = mem_zeroed((size_t)size + 1, 1);
    if (pread(file, log, (size_t)size, 0) > 0 && getenv("DEBUGINFOD_VERBOSE"))
        fputs(log, stderr);
    close(file);
    return log;
}

struct sym_client_answer sym_client_ask(enum sym_download_kind kind, const char *build_id,
                                        const char *path)
{
    struct sym_client_answer answer = {.failure = library.client ? NULL : load_library()};
    if (answer.failure)
        return answer;
    int log = memfd_create("debuginfod", MFD_CLOEXEC);
    if (log < 0)
        return (struct sym_client_answer){.failure = strerror(errno)};
    const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
    double start = now();
    transfer = (struct transfer){
        .what = kind == SYM_DOWNLOAD_BINARY ? "" : "the debug file of ",
        .path = path,
        .patience = timeout ? strtol(timeout, NULL, 10) : DEFAULT_PATIENCE_SECONDS,
        .last_news = start,
    };
    library.set_verbose_fd(library.client, log);
    /* Version 0.192 calls on_progress only once a server sends. Others break off before this. */
    struct connect_limit limit = {0};
    if (transfer.patience > 0 && transfer.patience < INT_MAX)
        limit = connect_limit_start(transfer.patience + 2);
    int file = (kind == SYM_DOWNLOAD_BINARY ? library.find_executable : library.find_debuginfo)(
        library.client, (const unsigned char *)build_id, 0, &answer.path);
    connect_limit_stop(limit);
    library.set_verbose_fd(library.client, -1);
    if (transfer.is_shown)
        fputs("\r\033[K", stderr);
    answer.query = (struct sym_query){take_log(log), now() - start, NULL};
    if (file >= 0) {
        close(file);
    } else if (transfer.is_broken_off) {
        static char silence[96];
        snprintf(silence, sizeof silence, "nothing came for %ld s; %s sets that limit",
                 transfer.patience, DEBUGINFOD_TIMEOUT_ENV_VAR);
        answer.failure = answer.query.silence = silence;
    } else if (file != -ENOENT && file != -ENOSYS && file != -EFBIG) {
        answer.failure = strerror(-file);
    }
    return answer;
}

#else

struct sym_client_answer sym_client_ask(enum sym_download_kind kind, const char *build_id,
                                        const char *path)
{
    (void)kind, (void)build_id, (void)path;
    return (struct sym_client_answer){.failure = "this analyzer was built without libdebuginfod"};
}

#endif
