#include "experiments/read/presence.h"

#include "experiments/format/layout.h"
#include "experiments/read/files.h"
#include "experiments/write/syscall.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Bits of an entry of /proc/self/pagemap. */
#define PAGE_MAPPED_ONCE (UINT64_C(1) << 56)
#define PAGE_OF_FILE (UINT64_C(1) << 61)

enum { LOOKS = 3, MICROSECONDS_BETWEEN_LOOKS = 100 };

static bool is_mapped_elsewhere(int file, uint64_t offset, int pagemap)
{
    void *page = mmap(NULL, EXP_PAGE_SIZE, PROT_READ, MAP_SHARED | MAP_POPULATE, file,
                      (off_t)exp_page_floor(offset));
    if (page == MAP_FAILED)
        return false;
    uint64_t entry = 0;
    exp_read_at(pagemap, &entry, sizeof entry, (uintptr_t)page / EXP_PAGE_SIZE * sizeof entry);
    munmap(page, EXP_PAGE_SIZE);
    return (entry & PAGE_OF_FILE) && !(entry & PAGE_MAPPED_ONCE);
}

/* Only the process maps its log, so this finds it in any namespace, and also a child that shares
 * its memory and has outlived it. It proves no absence: the kernel may unmap an idle page. */
static bool log_is_mapped(const char *directory, uint64_t log_size)
{
    int log = exp_open_in(directory, EXP_LOG_FILE);
    int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    bool is_mapped = log_size != 0;
    /* Another reader's look passes in a moment. */
    for (int look = 0; is_mapped && look < LOOKS; look++) {
        if (look)
            usleep(MICROSECONDS_BETWEEN_LOOKS);
        is_mapped = is_mapped_elsewhere(log, log_size - 1, pagemap);
    }
    exp_close_file(log);
    exp_close_file(pagemap);
    return is_mapped;
}

/* Returns whether the file alone has settled it. Otherwise `*presence` is what /proc says. */
static bool judge(int file, uint64_t author_offset, enum exp_presence *presence)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    bool has_locks = fcntl(file, F_OFD_GETLK, &lock) == 0;
    *presence = has_locks && lock.l_type != F_UNLCK ? EXP_RUNNING : EXP_GONE;
    struct exp_author author;
    struct stat status;
    if (*presence == EXP_RUNNING ||
        exp_read_at(file, &author, sizeof author, author_offset) != sizeof author || !author.pid ||
        author.is_gone)
        return true;
    if (fstat(file, &status) != 0) {
        *presence = EXP_UNSURE;
    } else if (author.inode && author.inode != status.st_ino) {
        *presence = EXP_GONE;
    } else if (exp_is_of_another_boot(&author)) {
        /* A network's locks may be each machine's own. */
        *presence = author.is_on_network ? EXP_UNSURE : EXP_GONE;
    } else if (has_locks && author.keeps_lock && author.device == (uint32_t)status.st_dev) {
        return true;
    } else {
        *presence = exp_search_author(&author);
    }
    return false;
}

enum exp_presence exp_collect_presence(int file)
{
    enum exp_presence presence;
    judge(file, offsetof(struct exp_tree, author), &presence);
    return presence;
}

enum exp_presence exp_process_presence(const char *directory, int file)
{
    enum exp_presence presence;
    if (judge(file, sizeof(struct exp_control), &presence) || presence == EXP_RUNNING)
        return presence;
    uint64_t log_size = 0;
    exp_read_at(file, &log_size, sizeof log_size, offsetof(struct exp_control, log_size));
    return log_is_mapped(directory, log_size) ? EXP_RUNNING : presence;
}
