#include "libcollector/core/patches.h"

#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"
#include "libcollector/bind/overwrite.h"
#include "libcollector/core/code_memory.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"
#include "libcollector/include/patch_hooks.h"
#include "libcollector/unwind/walk.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#define NO_CODE "the system does not let the process make or change code"
#define NO_ROOM "there is no free address space near its code"

static struct exp_patch_site *sites;

static struct exp_patch_site *first_site(void)
{
    return __atomic_load_n(&sites, __ATOMIC_ACQUIRE);
}

static struct exp_patch_site *next_site(const struct exp_patch_site *site)
{
    return (struct exp_patch_site *)site->next;
}

static struct exp_patch_site *find_site(const struct exp_patch_plan *plan)
{
    for (struct exp_patch_site *site = first_site(); site; site = next_site(site))
        if (memcmp(&site->plan, plan, sizeof *plan) == 0)
            return site;
    return NULL;
}

/* Its binary may have been unloaded. */
static bool has_jump(const struct exp_patch_site *site)
{
    uint8_t jump[ARCH_JUMP_SIZE];
    struct dl_find_object found;
    return site && arch_make_jump(jump, site->plan.address, site->cell) &&
           _dl_find_object((void *)site->plan.address, &found) == 0 &&
           memcmp((const void *)site->plan.address, jump, sizeof jump) == 0;
}

static bool is_as_planned(const struct exp_patch_plan *plan)
{
    struct dl_find_object found;
    return _dl_find_object((void *)plan->address, &found) == 0 &&
           memcmp((const void *)plan->address, plan->patch.replaced, plan->patch.length) == 0;
}

static void leave_cell(uintptr_t *pc, uintptr_t *sp)
{
    for (struct exp_patch_site *site = first_site(); site; site = next_site(site)) {
        if (*pc - site->cell >= ARCH_CELL_SIZE)
            continue;
        struct arch_step step = arch_step_at(&site->plan.patch, *pc - site->cell);
        *pc = site->plan.address + step.from;
        *sp += step.pushed;
        return;
    }
}

static size_t size_of_hooks(size_t count)
{
    return exp_page_ceiling(count * sizeof(void *));
}

/* Hooks are asked for once nothing can fail, since they may call the cells from then on. So their
 * addresses lie in a page of data behind the cells, which need no second writing. */
static const char *add_sites(struct exp_patch_site *fresh, size_t count, uint8_t *draft,
                             size_t size, patch_hook_finder *hook_for)
{
    void **hooks = (void **)(fresh->cell + size);
    for (size_t i = 0; i < count; i++)
        if (!arch_fill_cell(draft + i * ARCH_CELL_SIZE, fresh[i].cell, &fresh[i].plan.patch,
                            fresh[i].plan.address, &hooks[i], &fresh[i]))
            return NO_ROOM;
    if (exp_syscall_error(exp_map_private(hooks, size_of_hooks(count))))
        return NO_ROOM;
    if (!code_memory_fill((void *)fresh->cell, draft, size))
        return NO_CODE;
    for (size_t i = 0; i < count; i++)
        hooks[i] = hook_for(&fresh[i]);
    walk_leave_cell = leave_cell;
    for (struct exp_patch_site *site = fresh; site < fresh + count; site++) {
        site->next = (uintptr_t)sites;
        __atomic_store_n(&sites, site, __ATOMIC_RELEASE);
    }
    return NULL;
}

const char *patches_prepare(const struct exp_patch_plan *plans, size_t count,
                            patch_hook_finder *hook_for)
{
    size_t missing = 0;
    for (const struct exp_patch_plan *plan = plans; plan < plans + count; plan++) {
        if (!is_as_planned(plan) && !has_jump(find_site(plan)))
            return "its code is not as in its file: a debugger or another tool has changed it";
        if (!arch_patch_suits_thread(&plan->patch))
            return "it starts with a call, which cannot be moved under a shadow stack";
        missing += !find_site(plan);
    }
    if (!missing)
        return NULL;
    size_t size = exp_page_ceiling(missing * ARCH_CELL_SIZE), used = 0;
    uint64_t mask = process_lock();
    struct exp_patch_site *fresh = memory_keep(missing * sizeof *fresh);
    process_unlock(mask);
    size_t reserved = size + size_of_hooks(missing);
    uint8_t *cells = fresh ? code_memory_reserve(plans->address, reserved) : NULL;
    if (!cells)
        return NO_ROOM;
    for (const struct exp_patch_plan *plan = plans; plan < plans + count; plan++) {
        if (!find_site(plan)) {
            fresh[used] =
                (struct exp_patch_site){0, (uintptr_t)cells + used * ARCH_CELL_SIZE, *plan};
            used++;
        }
    }
    uint8_t *draft = memory_map(size);
    const char *obstacle = draft ? add_sites(fresh, missing, draft, size, hook_for) : NO_ROOM;
    if (draft)
        memory_unmap(draft, size);
    if (obstacle)
        memory_unmap(cells, reserved);
    return obstacle;
}

static bool write_entry(const struct exp_patch_site *site, const uint8_t bytes[ARCH_JUMP_SIZE])
{
    return overwrite((const void *)site->plan.address, bytes, ARCH_JUMP_SIZE,
                     PROT_READ | PROT_EXEC);
}

const char *patches_apply(const struct exp_patch_plan *plans, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct exp_patch_site *site = find_site(&plans[i]);
        uint8_t jump[ARCH_JUMP_SIZE];
        arch_make_jump(jump, site->plan.address, site->cell);
        if (write_entry(site, jump))
            continue;
        while (i-- > 0)
            write_entry(find_site(&plans[i]), plans[i].patch.replaced);
        return NO_CODE;
    }
    return NULL;
}

/* Other threads see either the jump or the old instructions, if one store changes a word that the
 * processor fetches in one piece. */
void patches_undo(void)
{
    for (struct exp_patch_site *site = first_site(); site; site = next_site(site)) {
        uintptr_t word, address = site->plan.address;
        if (!has_jump(site))
            continue;
        if (address % ARCH_FETCH_SIZE + sizeof word <= ARCH_FETCH_SIZE) {
            memcpy(&word, (const void *)address, sizeof word);
            memcpy(&word, site->plan.patch.replaced, ARCH_JUMP_SIZE);
            overwrite((const void *)address, &word, sizeof word, PROT_READ | PROT_EXEC);
        } else if (__libc_single_threaded) {
            write_entry(site, site->plan.patch.replaced);
        }
    }
}

bool patches_cover(const void *function)
{
    for (struct exp_patch_site *site = first_site(); site; site = next_site(site))
        if (patch_site_function(site) == function && has_jump(site))
            return true;
    return false;
}

uintptr_t patches_first_site(void)
{
    return (uintptr_t)&sites;
}
