/* Patching a function while each request for memory fails in turn. A hook may keep the address of
 * its cell, so none may be asked for unless the cell then stays. */
#include "libcollector/core/patches.h"

#include "experiments/write/mapped_file.h"
#include "experiments/write/mapping.h"
#include "libcollector/core/code_memory.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"
#include "libcollector/include/patch_hooks.h"
#include "libcollector/unwind/walk.h"

#include <assert.h>
#include <errno.h>
#include <sys/mman.h>

int seven(void);
__asm__(".pushsection .text\n.p2align 4\nseven: movl $7, %eax\nret\n.popsection");

static int requests, failing_request;
static int (*original)(void);
__typeof__(walk_leave_cell) walk_leave_cell;

static bool is_granted(void)
{
    return ++requests != failing_request;
}

long exp_map_private(void *at, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0);
    return is_granted() ? (long)mmap(at, size, PROT_READ | PROT_WRITE, flags, -1, 0) : -ENOMEM;
}

void *memory_map(size_t size)
{
    long start = exp_map_private(NULL, size);
    return start < 0 ? NULL : (void *)start;
}

void *memory_keep(size_t size)
{
    return memory_map(size);
}

void memory_unmap(void *start, size_t size)
{
    munmap(start, size);
}

uint64_t process_lock(void)
{
    return 0;
}

void process_unlock(uint64_t signal_mask)
{
    (void)signal_mask;
}

bool exp_file_length_allowed(uint64_t length)
{
    return length > 0;
}

static int doubled(void)
{
    return 2 * original();
}

static void *hook_for(const struct exp_patch_site *site)
{
    original = (int (*)(void))patch_site_original(site);
    return (void *)doubled;
}

int main(void)
{
    /* The cell holds the whole function, so it needs no jump back. */
    struct exp_patch_plan plan = {.address = (uintptr_t)seven,
                                  .patch = {.length = 6, .code_size = 6, .step_count = 1}};
    memcpy(plan.patch.replaced, (void *)seven, plan.patch.length);
    memcpy(plan.patch.code, (void *)seven, plan.patch.length);
    for (failing_request = 1; patches_prepare(&plan, 1, hook_for); failing_request++) {
        assert(requests == failing_request && !original && seven() == 7);
        requests = 0;
    }
    assert(failing_request > 3 && requests < failing_request);
    assert(!patches_apply(&plan, 1) && seven() == 14 && original() == 7);
    patches_undo();
    assert(seven() == 7);
    return 0;
}
