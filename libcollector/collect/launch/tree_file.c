#include "libcollector/collect/launch/tree_file.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "experiments/format/layout.h"
#include "experiments/format/patches.h"
#include "experiments/format/scan.h"
#include "experiments/write/author.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t mapped_size;

static bool fill(int file, struct exp_author author, const char *parameters, const char *preload,
                 size_t *size)
{
    size_t parameters_size = strlen(parameters) + 1, preload_size = strlen(preload) + 1;
    *size = exp_plain_binaries_offset(parameters_size + preload_size) + EXP_STATE_FILE_SIZE;
    struct exp_tree *content = mem_zeroed(1, *size);
    content->author = author;
    memcpy(content->text, parameters, parameters_size);
    memcpy(content->text + parameters_size, preload, preload_size);
    bool written = exp_write_at(file, content, *size, 0);
    free(content);
    return written;
}

struct exp_tree *tree_file_create(const struct volume *volume, const char *parameters,
                                  const char *preload)
{
    int file = exp_open_regular(volume->directory, EXP_TREE_FILE, O_RDWR | O_CREAT | O_EXCL);
    if (file < 0)
        return NULL;
    struct exp_author author = exp_author_of_self(NULL);
    exp_author_set_file(&author, file);
    author.is_on_network = volume->may_be_on_network;
    /* The file stays open: not on every file system would the mapping keep the lock. */
    author.keeps_lock = fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
    void *tree = MAP_FAILED;
    int roster = exp_open_regular(volume->directory, EXP_ROSTER_FILE, O_WRONLY | O_CREAT | O_EXCL);
    if (roster >= 0 && fill(file, author, parameters, preload, &mapped_size))
        tree = mmap(NULL, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    exp_close_file(roster);
    if (tree == MAP_FAILED) {
        exp_close_file(file);
        return NULL;
    }
    /* Our own children must not keep the lock. */
    madvise(tree, mapped_size, MADV_DONTFORK);
    return tree;
}

void tree_file_start(struct exp_tree *tree, struct exp_clock clock, const struct options *options)
{
    tree->clock = clock;
    tree->start_time = exp_clock_now(&clock);
    tree->heartbeat = exp_heartbeat(tree->start_time);
    tree->start_unix_seconds = (uint64_t)time(NULL);
    tree->size_limit = options->size_limit;
    tree->stop.time = options->span_end ? tree->start_time + options->span_end : 0;
    __atomic_store_n(&tree->magic, EXP_TREE_MAGIC, __ATOMIC_RELEASE);
}

void tree_file_share_with_children(struct exp_tree *tree)
{
    madvise(tree, mapped_size, MADV_DOFORK);
}

void tree_file_take_over(struct exp_tree *tree)
{
    madvise(tree, mapped_size, MADV_DONTFORK);
    struct exp_author self = exp_author_of_self(tree);
    tree->author.birth = self.birth;
    tree->author.pid = self.pid;
}

void tree_file_end(struct exp_tree *tree)
{
    __atomic_store_n(&tree->author.is_gone, true, __ATOMIC_RELEASE);
}

/* libc has no use for this thread's list, since we have no robust mutex. */
void tree_file_tell_of_death(struct exp_tree *tree)
{
    static struct robust_list entry;
    static struct robust_list_head head;
    entry.next = &head.list;
    head = (struct robust_list_head){{&entry}, (char *)&tree->supervised - (char *)&entry, NULL};
    tree->supervised = (uint32_t)gettid();
    syscall(SYS_set_robust_list, &head, sizeof head);
}
