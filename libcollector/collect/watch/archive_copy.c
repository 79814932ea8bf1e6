#include "libcollector/collect/watch/archive_copy.h"

#include "experiments/edit/files.h"
#include "experiments/format/layout.h"
#include "libcollector/collect/units.h"
#include "libcollector/collect/watch/fault_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define SLICE_SIZE (2 * MEBIBYTE)
#define PARTIAL_FILE ".partial"

static int enter(int directory, const char *name)
{
    if (mkdirat(directory, name, 0777) != 0 && errno != EEXIST)
        return -1;
    return exp_open_directory(directory, name);
}

static bool move_into_place(int archives, int directory, const char *name)
{
    size_t length = strcspn(name, "/");
    if (!name[length])
        return renameat(archives, PARTIAL_FILE, directory, name) == 0;
    char folder[NAME_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s", (int)length, name);
    int inner = enter(directory, folder);
    bool moved = inner >= 0 && move_into_place(archives, inner, name + length + 1);
    exp_close_file(inner);
    return moved;
}

/* The source is a mapping, which shows it if the file is overwritten in place meanwhile. */
static bool is_same_build(const struct archive_copy *copy)
{
    const char *cause;
    struct exp_descriptor_path path = exp_descriptor_path(copy->file);
    struct sym_elf *written = sym_elf_open(path.text, &cause);
    bool same = written && strcmp(written->build_id, copy->source->build_id) == 0;
    sym_elf_close(written);
    errno = ESTALE;
    return same;
}

struct slice {
    struct archive_copy *copy;
    enum copy_progress progress;
    int error;
};

static enum copy_progress write_whole(struct archive_copy *copy)
{
    size_t size = MIN(SLICE_SIZE, copy->source->size - copy->done);
    if (!exp_write_at(copy->file, copy->source->image + copy->done, size, copy->done))
        return COPY_FAILED;
    copy->done += size;
    return copy->done < copy->source->size ? COPY_MORE : COPY_DONE;
}

static void write_slice(void *context)
{
    struct slice *slice = context;
    struct archive_copy *copy = slice->copy;
    if (!copy->extract && !copy->done && !copy->stays_whole)
        copy->extract = extract_create(copy->source);
    slice->progress =
        copy->extract ? extract_write_some(copy->extract, copy->file) : write_whole(copy);
    slice->error = errno;
}

static enum copy_progress advance(struct archive_copy *copy, int archives)
{
    if (copy->file < 0)
        copy->file = exp_open_regular(archives, PARTIAL_FILE, O_RDWR | O_CREAT | O_EXCL);
    if (copy->file < 0)
        return COPY_FAILED;
    struct slice slice = {copy, COPY_FAILED, ESTALE};
    fault_guard_run(write_slice, &slice);
    errno = slice.error;
    if (slice.progress != COPY_DONE)
        return slice.progress;
    const struct timespec times[] = {{0, UTIME_OMIT}, {copy->source->mtime, 0}};
    futimens(copy->file, times);
    if (!is_same_build(copy) || !move_into_place(archives, archives, copy->name))
        return COPY_FAILED;
    if (copy->second_name && linkat(archives, copy->name, archives, copy->second_name, 0) != 0)
        errno = 0; /* It is gprofng's name; our analyzer needs only the first. */
    return COPY_DONE;
}

enum copy_progress archive_copy_step(struct archive_copy *copy, int top)
{
    int archives = enter(top, EXP_ARCHIVE_DIR);
    enum copy_progress progress = archives < 0 ? COPY_FAILED : advance(copy, archives);
    int error = errno;
    if (progress == COPY_FAILED && archives >= 0)
        unlinkat(archives, PARTIAL_FILE, 0);
    if (progress != COPY_MORE) {
        exp_close_file(copy->file);
        extract_destroy(copy->extract);
    }
    exp_close_file(archives);
    errno = error;
    return progress;
}
