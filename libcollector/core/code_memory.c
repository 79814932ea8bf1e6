#include "libcollector/core/code_memory.h"

#include "experiments/write/mapped_file.h"
#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"

#include ARCH_HEADER(patch.h)

#include <sys/mman.h>

enum { SMALLEST_STRIDE = 64 * 1024 };

/* Where the kernel would put it, or else below the code: above a program lies its heap. */
void *code_memory_reserve(uintptr_t code, size_t size)
{
    for (uintptr_t below = 0; below < ARCH_JUMP_REACH && below < code;
         below += SMALLEST_STRIDE + below / 16) {
        long start = EXP_SYSCALL(mmap, below ? exp_page_floor(code - below) : 0, size, PROT_NONE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (exp_syscall_error(start))
            return NULL;
        if ((uintptr_t)start - code + ARCH_JUMP_REACH < 2 * ARCH_JUMP_REACH)
            return (void *)start;
        EXP_SYSCALL(munmap, start, size);
    }
    return NULL;
}

/* A service with MemoryDenyWriteExecute may run only what comes from a file. */
static bool fill_from_file(void *pages, const void *bytes, size_t size)
{
    long file = EXP_SYSCALL(memfd_create, "heapledger", MFD_CLOEXEC);
    if (file < 0)
        return false;
    bool is_filled =
        exp_file_length_allowed(size) && EXP_SYSCALL(write, file, bytes, size) == (long)size &&
        EXP_SYSCALL(mmap, pages, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0) ==
            (long)pages;
    EXP_SYSCALL(close, file);
    return is_filled;
}

bool code_memory_fill(void *pages, const void *bytes, size_t size)
{
    if (exp_syscall_error(exp_map_private(pages, size)))
        return false;
    memcpy(pages, bytes, size);
    return EXP_SYSCALL(mprotect, pages, size, PROT_READ | PROT_EXEC) == 0 ||
           fill_from_file(pages, bytes, size);
}
