#include "libcollector/follow/program_probe.h"

#include "experiments/write/syscall.h"
#include "libcollector/arch/arch.h"

#include ARCH_HEADER(abi.h)

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The kernel's own bounds on a `#!` line and on nested interpreters. */
enum { HEAD_SIZE = 256, MAX_INTERPRETERS = 5 };

union file_head {
    Elf64_Ehdr elf;
    char text[HEAD_SIZE + 1];
};

static bool changes_identity(const struct stat *status)
{
    return ((status->st_mode & S_ISUID) && status->st_uid != (uid_t)EXP_SYSCALL(getuid)) ||
           ((status->st_mode & S_ISGID) && (status->st_mode & S_IXGRP) &&
            status->st_gid != (gid_t)EXP_SYSCALL(getgid));
}

static bool gains_privileges(long file, const struct stat *status)
{
    if (!changes_identity(status) &&
        !(EXP_SYSCALL(getuid) != 0 && EXP_SYSCALL(fgetxattr, file, "security.capability") > 0))
        return false;
    struct statfs volume = {0};
    EXP_SYSCALL(fstatfs, file, &volume);
    return !(volume.f_flags & ST_NOSUID) && EXP_SYSCALL(prctl, PR_GET_NO_NEW_PRIVS) != 1;
}

/* The loader itself has no interpreter either, but unlike a static PIE it has a soname. */
static bool has_soname(long file, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entry = {0};
    for (uint64_t at = 0; at < dynamic->p_filesz; at += sizeof entry) {
        if (!exp_syscall_read_at(file, &entry, sizeof entry, dynamic->p_offset + at) ||
            entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == DT_SONAME)
            return true;
    }
    return false;
}

static enum program_kind kind_by_loader(long file, const Elf64_Phdr *interpreter)
{
    char name[HEAD_SIZE] = "";
    EXP_SYSCALL(pread64, file, name, sizeof name - 1, interpreter->p_offset);
    return strstr(name, "ld-musl") ? PROGRAM_FOREIGN : PROGRAM_TRACEABLE;
}

static enum program_kind elf_kind(long file, const Elf64_Ehdr *header, const struct stat *status)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ARCH_ELF_MACHINE)
        return PROGRAM_FOREIGN;
    if (gains_privileges(file, status))
        return PROGRAM_PRIVILEGED;
    Elf64_Phdr segment = {0}, dynamic = {0};
    for (uint64_t i = 0; i < header->e_phnum; i++) {
        if (!exp_syscall_read_at(file, &segment, sizeof segment,
                                 header->e_phoff + i * header->e_phentsize))
            return PROGRAM_TRACEABLE;
        if (segment.p_type == PT_INTERP)
            return kind_by_loader(file, &segment);
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
    }
    return has_soname(file, &dynamic) ? PROGRAM_TRACEABLE : PROGRAM_STATIC;
}

/* Leaves the head of a file that is no ELF program in `head`, and otherwise an empty text.
 * `path` may point into `head`. */
static enum program_kind probe_file(int directory, const char *path, union file_head *head)
{
    struct stat status = {0};
    if (EXP_SYSCALL(newfstatat, directory, path, &status, AT_EMPTY_PATH) < 0 ||
        !S_ISREG(status.st_mode)) {
        head->text[0] = '\0';
        return PROGRAM_TRACEABLE;
    }
    bool opens = *path != '\0';
    long file = opens ? EXP_SYSCALL(openat, directory, path, O_RDONLY | O_CLOEXEC) : directory;
    memset(head, 0, sizeof *head);
    if (file < 0)
        return changes_identity(&status) ? PROGRAM_PRIVILEGED : PROGRAM_TRACEABLE;
    enum program_kind kind = PROGRAM_TRACEABLE;
    EXP_SYSCALL(pread64, file, head->text, HEAD_SIZE, 0);
    if (memcmp(head->text, ELFMAG, SELFMAG) == 0) {
        kind = elf_kind(file, &head->elf, &status);
        head->text[0] = '\0';
    }
    if (opens)
        EXP_SYSCALL(close, file);
    return kind;
}

enum program_kind program_probe(int directory, const char *path)
{
    union file_head head;
    enum program_kind kind = probe_file(directory, path, &head);
    for (int i = 0; i < MAX_INTERPRETERS && head.text[0] == '#' && head.text[1] == '!'; i++) {
        char *interpreter = head.text + 2 + strspn(head.text + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        kind = probe_file(AT_FDCWD, interpreter, &head);
    }
    return kind;
}

static bool is_executable_file(const char *path)
{
    struct stat status = {0};
    return EXP_SYSCALL(newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
           EXP_SYSCALL(faccessat, AT_FDCWD, path, X_OK) == 0;
}

static bool join(char *path, size_t size, const char *folder, size_t length, const char *name)
{
    size_t name_size = strlen(name) + 1;
    if (length + 1 + name_size > size)
        return false;
    memcpy(path, folder, length);
    if (length)
        path[length++] = '/';
    memcpy(path + length, name, name_size);
    return true;
}

bool program_find(const char *name, const char *search_path, char *found, size_t size)
{
    const char *folder = search_path ? search_path : "/bin:/usr/bin";
    if (strchr(name, '/'))
        folder = "";
    for (;;) {
        size_t length = strcspn(folder, ":");
        if (join(found, size, folder, length, name) && is_executable_file(found))
            return true;
        if (!folder[length])
            return false;
        folder += length + 1;
    }
}

const char *program_kind_explanation(enum program_kind kind)
{
    switch (kind) {
    case PROGRAM_STATIC:
        return "is statically linked, so its malloc calls cannot be traced";
    case PROGRAM_PRIVILEGED:
        return "is set-uid, set-gid or has capabilities, so the loader does not let its malloc "
               "calls be traced";
    case PROGRAM_FOREIGN:
        return "is a 32-bit program, or otherwise not one for " ARCH_TITLE " and glibc, so its "
               "malloc calls cannot be traced";
    default:
        return NULL;
    }
}
