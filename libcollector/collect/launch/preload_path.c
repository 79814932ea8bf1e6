#include "libcollector/collect/launch/preload_path.h"

#include "experiments/base/memory.h"
#include "libcollector/collect/message.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNQUOTABLE " \t\n:$"

static void require_library(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        fail("cannot load %s: %s", path, strerror(errno));
    Elf64_Ehdr header;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_type != ET_DYN)
        fail("cannot load %s: not a 64-bit shared library", path);
    close(file);
}

/* Whoever can change a link in this directory chooses code that the program runs. */
static bool only_we_can_change(const char *directory)
{
    struct stat status;
    return lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static const char *link_directory(void)
{
    static char *directory;
    if (directory)
        return directory;
    const char *base = getenv("TMPDIR");
    if (!base || base[0] != '/' || strpbrk(base, UNQUOTABLE) || access(base, W_OK) != 0)
        base = "/tmp";
    directory = mem_format("%s/heapledger-%u", base, (unsigned)geteuid());
    mkdir(directory, 0700);
    if (!only_we_can_change(directory)) {
        free(directory);
        directory = mem_format("%s/heapledger-XXXXXX", base);
        if (!mkdtemp(directory))
            fail("cannot make a directory for library links in %s: %s", base, strerror(errno));
    }
    /* A program that drops its privileges must still reach the libraries when it calls exec. */
    chmod(directory, 0711);
    return directory;
}

static bool links_to(const char *link, const char *target)
{
    char found[PATH_MAX];
    ssize_t length = readlink(link, found, sizeof found);
    return length == (ssize_t)strlen(target) && memcmp(found, target, (size_t)length) == 0;
}

/* Named after its target, so that all runs share one link and none needs to remove it. */
static char *link_to(const char *target)
{
    uint64_t hash = 0;
    for (const char *at = target; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    for (;; hash++) {
        char *link = mem_format("%s/%016" PRIx64, link_directory(), hash);
        if (symlink(target, link) != 0 && errno != EEXIST)
            fail("cannot make the link %s: %s", link, strerror(errno));
        if (links_to(link, target))
            return link;
        free(link);
    }
}

char *preload_path(const char *path)
{
    require_library(path);
    if (!strpbrk(path, UNQUOTABLE))
        return mem_string(path);
    const char *name = strrchr(path, '/');
    if (strpbrk(name, UNQUOTABLE))
        return link_to(path);
    char *folder = mem_substring(path, (size_t)(name - path));
    char *link = link_to(folder);
    char *linked = mem_format("%s%s", link, name);
    free(link);
    free(folder);
    return linked;
}
