#include "libcollector/collect/watch/archiver.h"

#include "experiments/base/memory.h"
#include "experiments/binaries/locate.h"
#include "experiments/edit/files.h"
#include "experiments/format/archive.h"
#include "experiments/format/layout.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/proc/status.h"
#include "libcollector/collect/watch/archive_copy.h"
#include "libcollector/collect/watch/running_binary.h"
#include "libcollector/collect/watch/xml_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct archiver {
    const struct run *run;
    int program; /* open since before it ran */
    struct sym_store store;
    struct id_map taken; /* by interned name */
    struct archive_copy *queue, **queue_end;
    uint32_t pid;       /* whose map is being read */
    struct stat folder; /* in which that lies */
    const char *failed_path;
    int failure;
};

struct archiver *archiver_create(const struct run *run, const char *program)
{
    struct archiver *archiver = mem_zeroed(1, sizeof *archiver);
    archiver->run = run;
    archiver->program = open(program, O_PATH | O_CLOEXEC);
    archiver->queue_end = &archiver->queue;
    return archiver;
}

static bool is_inside(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static bool is_wanted(const struct archiver *archiver, const char *path)
{
    static const char *const system_folders[] = {"/usr", "/lib", "/lib64", "/bin", "/sbin"};
    if (path[0] != '/' || is_inside(path, archiver->run->view.libraries_path))
        return false;
    if (archiver->run->options.archive == ARCHIVE_ALL)
        return true;
    /* A container's system is not the one on which the experiment will be read. */
    for (size_t i = 0; !archiver->run->view.has_other_root && i < COUNT_OF(system_folders); i++)
        if (is_inside(path, system_folders[i]))
            return false;
    return true;
}

static bool is_taken(const struct archiver *archiver, const char *interned_name)
{
    return id_map_get(&archiver->taken, (uintptr_t)interned_name);
}

/* Takes over `source`, which may be NULL. */
static void enqueue(struct archiver *archiver, struct sym_elf *source, const char *name,
                    const char *second_name, bool stays_whole)
{
    if (!source || is_taken(archiver, name)) {
        sym_elf_close(source);
        return;
    }
    id_map_put(&archiver->taken, (uintptr_t)name, true);
    struct archive_copy *copy = mem_zeroed(1, sizeof *copy);
    *copy = (struct archive_copy){NULL, source, name, second_name, stays_whole, .file = -1};
    *archiver->queue_end = copy;
    archiver->queue_end = &copy->next;
}

static void enqueue_debug_file(struct archiver *archiver, struct sym_elf *file)
{
    if (!file)
        return;
    const char *id = file->build_id, *slash = strrchr(file->path, '/');
    enqueue(archiver, file,
            id[0]
                ? string_set_format(&archiver->store.strings, ".build-id/%.2s/%s.debug", id, id + 2)
                : string_set_intern(&archiver->store.strings, slash ? slash + 1 : file->path),
            NULL, !id[0]);
}

static void enqueue_debug_files(struct archiver *archiver, const struct sym_elf *binary)
{
    struct sym_store *store = &archiver->store;
    struct proc_path root =
        archiver->run->view.has_other_root ? proc_root(archiver->pid) : (struct proc_path){""};
    struct sym_elf *debug = sym_locate_debug_file_under(store, binary, root.text);
    const struct sym_elf *with_dwarf = debug ? debug : binary;
    struct sym_elf *shared = sym_locate_alternate(store, with_dwarf, with_dwarf->path, NULL);
    enqueue_debug_file(archiver, debug);
    enqueue_debug_file(archiver, shared);
}

struct finding {
    struct archiver *archiver;
    const struct exp_element *segment;
    const char *path;
};

static void take_segment(void *context)
{
    const struct finding *finding = context;
    struct archiver *archiver = finding->archiver;
    const struct exp_element *segment = finding->segment;
    const char *path = finding->path;
    const char *build_id = exp_attribute(segment, "buildid");
    struct sym_identity identity = {
        .path = string_set_intern(&archiver->store.strings, path),
        .build_id = build_id ? build_id : "",
        .file_size = exp_attribute_number(segment, "filesize", 0),
        .mtime = (int64_t)exp_attribute_number(segment, "mtime", 0),
        .archive_dir = "",
    };
    char plain[EXP_ARCHIVE_NAME_SIZE], of_build[EXP_ARCHIVE_NAME_SIZE];
    if (!exp_archive_name(path, plain))
        return;
    bool has_two_names =
        exp_archive_build_name(path, build_id, identity.file_size, identity.mtime, of_build);
    const char *name =
        string_set_intern(&archiver->store.strings, has_two_names ? of_build : plain);
    uint64_t start = exp_attribute_number(segment, "vaddr", 0);
    struct running_binary running = {identity, start,
                                     start + exp_attribute_number(segment, "size", 0),
                                     archiver->pid, archiver->program};
    struct sym_elf *binary =
        is_taken(archiver, name) ? NULL : running_binary_open(&archiver->store, &running);
    if (!binary)
        return;
    enqueue_debug_files(archiver, binary);
    enqueue(archiver, binary, name,
            has_two_names ? string_set_intern(&archiver->store.strings, plain) : NULL, false);
}

static void take_element(void *context, struct exp_element *element)
{
    struct archiver *archiver = context;
    const char *path = exp_attribute(element, "name");
    int error = path && exp_attribute_is(element, "object", "segment") && is_wanted(archiver, path)
                    ? running_binary_guard(&archiver->folder, take_segment,
                                           &(struct finding){archiver, element, path})
                    : 0;
    if (error) {
        archiver->failure = error;
        archiver->failed_path = string_set_intern(&archiver->store.strings, path);
    }
    free(element);
}

void archiver_read_map(struct archiver *archiver, int directory, uint32_t pid, uint64_t *offset)
{
    archiver->pid = pid;
    if (archiver->run->options.archive != ARCHIVE_NONE && fstat(directory, &archiver->folder) == 0)
        xml_file_read(directory, EXP_MAP_FILE, offset, take_element, archiver);
}

bool archiver_copy_some(struct archiver *archiver)
{
    struct archive_copy *copy = archiver->queue;
    if (!copy)
        return false;
    enum copy_progress progress = archive_copy_step(copy, archiver->run->destination.directory);
    if (progress == COPY_MORE)
        return true;
    if (progress == COPY_FAILED) {
        archiver->failure = errno;
        archiver->failed_path = copy->source->path;
    }
    sym_elf_close(copy->source);
    archiver->queue = copy->next;
    free(copy);
    if (!archiver->queue)
        archiver->queue_end = &archiver->queue;
    return archiver->queue != NULL;
}

void archiver_finish(struct archiver *archiver)
{
    /* A daemon must not wait for this with its requests. */
    while (!archiver->run->is_outlived && archiver_copy_some(archiver))
        continue;
    if (archiver->failed_path)
        say("warning: cannot archive %s: %s", archiver->failed_path,
            archiver->failure == ESTALE || archiver->failure == EFAULT
                ? "it changed while it was being copied"
                : strerror(archiver->failure));
}
