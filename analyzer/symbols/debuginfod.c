#include "analyzer/symbols/debuginfod.h"

#include "analyzer/symbols/debuginfod_client.h"
#include "analyzer/symbols/debuginfod_servers.h"
#include "experiments/binaries/elf_file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define URLS_VARIABLE "DEBUGINFOD_URLS"

/* For the whole process, so that `top` and `serve` do not wait for a dead server at every turn. */
static struct sym_servers servers;
static char *breakdown; /* why nothing can be downloaded at all */

/* The library notes a failure as if the file did not exist, and then asks nobody for ten minutes.
 * The next report would lack the names, and the warning too. */
static void forget_miss(enum sym_download_kind kind, const char *build_id)
{
    if (!servers.cache)
        return;
    char *note = mem_format("%s/%s/%s", servers.cache, build_id,
                            kind == SYM_DOWNLOAD_BINARY ? "executable" : "debuginfo");
    struct stat status;
    if (lstat(note, &status) == 0 && status.st_size == 0)
        unlink(note);
    free(note);
}

/* Returns the file's path in the cache, for the caller to free, or NULL. */
static char *ask(enum sym_download_kind kind, const char *build_id, const char *path)
{
    struct sym_client_answer answer = sym_client_ask(kind, build_id, path);
    if (!answer.query.log) {
        breakdown = mem_string(answer.failure);
        return NULL;
    }
    bool asked_any = sym_servers_judge(&servers, &answer.query);
    free(answer.query.log);
    bool have_failed = sym_servers_have_failed(&servers);
    if (have_failed) {
        char *urls = sym_servers_left(&servers);
        setenv(URLS_VARIABLE, urls, true);
        free(urls);
        forget_miss(kind, build_id);
    }
    if (answer.failure && !(asked_any && have_failed)) {
        breakdown = servers.cache && !asked_any
                        ? mem_format("its cache %s: %s", servers.cache, answer.failure)
                        : mem_string(answer.failure);
    }
    return answer.path;
}

static struct sym_elf *open_download(struct sym_store *store, const char *cached,
                                     const char *build_id, const char *path)
{
    const char *cause;
    struct sym_elf *file = sym_elf_open(string_set_intern(&store->strings, cached), &cause);
    if (file && strcmp(file->build_id, build_id) == 0)
        return file;
    string_set_format(&store->problems, "%s: what debuginfod has for it is not used (%s)", path,
                      file ? "belongs to another build" : cause);
    sym_elf_close(file);
    /* A proxy's login page, say, must not stand in for the file from now on. */
    unlink(cached);
    return NULL;
}

struct sym_elf *sym_debuginfod_download(struct sym_store *store, enum sym_download_kind kind,
                                        const char *build_id, const char *path)
{
    const char *urls = getenv(URLS_VARIABLE);
    if (urls && !servers.count)
        sym_servers_init(&servers, urls);
    /* The ID comes from a file, and becomes part of an address and of a path. */
    size_t digits = strspn(build_id, "0123456789abcdef");
    if (!servers.count || !digits || build_id[digits] || digits >= SYM_BUILD_ID_SIZE)
        return NULL;
    char *cached = breakdown ? NULL : ask(kind, build_id, path);
    struct sym_elf *file = cached ? open_download(store, cached, build_id, path) : NULL;
    free(cached);
    sym_servers_complain(&servers, store);
    if (breakdown)
        string_set_format(&store->problems,
                          URLS_VARIABLE " is set, but debuginfod cannot be used (%s); names and "
                                        "lines that only its servers have are missing",
                          breakdown);
    return file;
}
