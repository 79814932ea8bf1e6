#include "experiments/binaries/locate.h"

#include "experiments/binaries/paths.h"
#include "experiments/format/archive.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_PATH_VARIABLE "HEAPLEDGER_DEBUG_PATH"
#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* What a debug file must have: the build ID or, where that is empty, the checksum. */
struct wanted {
    const char *build_id;
    uint32_t checksum;
    const char *archive_dir;
};

/* Why the file is not the build that ran, or NULL. */
static const char *difference(const struct sym_elf *file, const struct sym_identity *identity,
                              bool check_time)
{
    if (identity->build_id[0])
        return strcasecmp(file->build_id, identity->build_id) == 0
                   ? NULL
                   : "changed since the run (its build ID differs)";
    if (identity->file_size && (file->original_size != identity->file_size ||
                                (check_time && file->mtime != identity->mtime)))
        return "changed since the run (its size or time differs)";
    return NULL;
}

static struct sym_elf *open_build(const char *path, const struct sym_identity *identity,
                                  bool check_time, const char **cause)
{
    struct sym_elf *file = sym_elf_open(path, cause);
    if (file && (*cause = difference(file, identity, check_time))) {
        sym_elf_close(file);
        return NULL;
    }
    return file;
}

static struct sym_elf *open_archived(struct sym_store *store, const struct sym_identity *identity)
{
    const char *directory = identity->archive_dir;
    char name[EXP_ARCHIVE_NAME_SIZE];
    const char *cause;
    struct sym_elf *file = NULL;
    /* This name holds the time, which copying the experiment may have changed in the file. */
    if (exp_archive_build_name(identity->path, identity->build_id, identity->file_size,
                               identity->mtime, name))
        file = open_build(string_set_format(&store->strings, "%s/%s", directory, name), identity,
                          false, &cause);
    if (!file && exp_archive_name(identity->path, name))
        file = open_build(string_set_format(&store->strings, "%s/%s", directory, name), identity,
                          true, &cause);
    return file;
}

struct sym_elf *sym_locate_binary(struct sym_store *store, const struct sym_identity *identity)
{
    struct sym_elf *file = identity->archive_dir[0] ? open_archived(store, identity) : NULL;
    if (file)
        return file;
    const char *cause;
    file = open_build(identity->path, identity, true, &cause);
    /* The kernel's code, [vdso] or linux-vdso.so.1, never had a file. */
    if (file || !strchr(identity->path, '/'))
        return file;
    if (store->download)
        file = store->download(store, SYM_DOWNLOAD_BINARY, identity->build_id, identity->path);
    if (!file)
        string_set_format(&store->problems,
                          "%s: %s, and the experiment has no usable copy; its "
                          "functions are shown as offsets",
                          identity->path, cause);
    return file;
}

static struct sym_elf *open_debug_file(struct sym_store *store, const char *path,
                                       const struct wanted *wanted)
{
    if (access(path, F_OK) != 0)
        return NULL;
    const char *cause;
    struct sym_elf *file = sym_elf_open(path, &cause);
    if (file && (wanted->build_id[0] ? strcmp(file->build_id, wanted->build_id) == 0
                                     : crc32_z(0, file->image, file->size) == wanted->checksum))
        return file;
    string_set_format(&store->problems, "%s: %s; this debug file is not used", path,
                      file ? "belongs to another build" : cause);
    sym_elf_close(file);
    return NULL;
}

static struct sym_elf *search_archive(struct sym_store *store, const char *relative,
                                      const struct wanted *wanted)
{
    if (!wanted->archive_dir || !wanted->archive_dir[0])
        return NULL;
    return open_debug_file(store, sym_path_join(store, wanted->archive_dir, relative), wanted);
}

/* Tries `relative` under the user's debug directories, then under the system's. */
static struct sym_elf *search_debug_dirs(struct sym_store *store, const char *relative,
                                         const struct wanted *wanted)
{
    const char *own = getenv(DEBUG_PATH_VARIABLE);
    const char *list = string_set_format(&store->strings, "%s:" SYSTEM_DEBUG_DIR, own ? own : "");
    struct sym_elf *file = NULL;
    while (!file && *list) {
        int length = (int)strcspn(list, ":");
        if (length > 0)
            file = open_debug_file(
                store, string_set_format(&store->strings, "%.*s/%s", length, list, relative),
                wanted);
        list += length + (list[length] == ':');
    }
    return file;
}

static struct sym_elf *search_by_build_id(struct sym_store *store, const struct wanted *wanted)
{
    const char *id = wanted->build_id;
    if (!id[0])
        return NULL;
    const char *relative =
        string_set_format(&store->strings, ".build-id/%.2s/%s.debug", id, id + 2);
    struct sym_elf *file = search_archive(store, relative, wanted);
    return file ? file : search_debug_dirs(store, relative, wanted);
}

static struct sym_elf *search_by_link(struct sym_store *store, const struct sym_elf *binary,
                                      const char *path, struct wanted wanted)
{
    /* A name, padding, and the checksum. */
    size_t size;
    const char *link = (const char *)sym_elf_find_section(binary, ".gnu_debuglink", &size);
    if (!link || size <= sizeof wanted.checksum ||
        !memchr(link, '\0', size - sizeof wanted.checksum))
        return NULL;
    memcpy(&wanted.checksum, link + size - sizeof wanted.checksum, sizeof wanted.checksum);

    const char *beside = sym_path_beside(store, path, link);
    const char *hidden = string_set_format(&store->strings, ".debug/%s", link);
    struct sym_elf *file = search_archive(store, link, &wanted);
    /* The debug file may have the binary's own name. */
    if (!file && strcmp(beside, path) != 0)
        file = open_debug_file(store, beside, &wanted);
    if (!file)
        file = open_debug_file(store, sym_path_beside(store, path, hidden), &wanted);
    return file ? file : search_debug_dirs(store, beside + (beside[0] == '/'), &wanted);
}

struct sym_elf *sym_locate_debug_file(struct sym_store *store, const struct sym_elf *binary,
                                      const char *path, const char *archive_dir)
{
    const struct wanted wanted = {.build_id = binary->build_id, .archive_dir = archive_dir};
    struct sym_elf *file = search_by_build_id(store, &wanted);
    return file ? file : search_by_link(store, binary, path, wanted);
}

struct sym_elf *sym_locate_debug_file_under(struct sym_store *store, const struct sym_elf *binary,
                                            const char *root)
{
    return sym_locate_debug_file(
        store, binary, string_set_format(&store->strings, "%s%s", root, binary->path),
        *root ? string_set_format(&store->strings, "%s" SYSTEM_DEBUG_DIR, root) : NULL);
}

struct sym_elf *sym_locate_alternate(struct sym_store *store, const struct sym_elf *file,
                                     const char *path, const char *archive_dir)
{
    /* A path, and the build ID. */
    size_t size;
    const unsigned char *bytes = sym_elf_find_section(file, ".gnu_debugaltlink", &size);
    const unsigned char *end = bytes ? memchr(bytes, '\0', size) : NULL;
    if (!end)
        return NULL;
    char build_id[SYM_BUILD_ID_SIZE];
    sym_format_build_id(end + 1, size - (size_t)(end + 1 - bytes), build_id);
    const struct wanted wanted = {.build_id = build_id, .archive_dir = archive_dir};
    const char *link = (const char *)bytes;

    struct sym_elf *alternate = search_by_build_id(store, &wanted);
    if (!alternate) {
        /* A relative link starts at the real file, not at its entry in .build-id. */
        char *real = realpath(path, NULL);
        alternate =
            open_debug_file(store, sym_path_beside(store, real ? real : path, link), &wanted);
        free(real);
    }
    if (!alternate && store->download)
        alternate = store->download(store, SYM_DOWNLOAD_DEBUG_FILE, build_id, link);
    if (!alternate)
        string_set_format(&store->problems,
                          "%s: its shared debug file %s is missing; some inlined "
                          "functions have no name",
                          path, link);
    return alternate;
}
