#include "libcollector/collect/attach/entries.h"

#include <stdlib.h>

/* The list is the process's, and may be damaged. */
enum { MOST_SITES = 1 << 16 };

struct sites {
    const struct target *target;
    struct exp_patch_site *items;
    size_t count;
};

static bool is_sound(const struct arch_patch *patch)
{
    return patch->length <= sizeof patch->replaced && patch->step_count <= COUNT_OF(patch->steps);
}

/* Those for which `is_wanted` holds. */
static struct sites read_sites(const struct target *target, uint64_t first_site,
                               bool (*is_wanted)(const struct sites *sites,
                                                 const struct exp_patch_site *site,
                                                 const void *context),
                               const void *context)
{
    struct sites sites = {.target = target};
    struct exp_patch_site site = {0};
    target_read(target, first_site, &site.next, sizeof site.next);
    for (size_t i = 0;
         i < MOST_SITES && site.next && target_read(target, site.next, &site, sizeof site); i++)
        if (is_sound(&site.plan.patch) && is_wanted(&sites, &site, context))
            *MEM_APPEND(sites.items, sites.count) = site;
    return sites;
}

static bool holds(const struct target *target, uint64_t address, const uint8_t *bytes)
{
    uint8_t found[ARCH_JUMP_SIZE];
    return target_read(target, address, found, sizeof found) &&
           memcmp(found, bytes, sizeof found) == 0;
}

/* Earlier attachments have left sites too. */
static bool is_planned(const struct sites *sites, const struct exp_patch_site *site,
                       const void *context)
{
    const struct image *image = context;
    for (const struct patched_binary *one = image->binaries; one < image->binaries + image->count;
         one++)
        for (size_t i = 0; i < one->survey.count; i++)
            if (memcmp(&one->survey.plans[i], &site->plan, sizeof site->plan) == 0)
                return holds(sites->target, site->plan.address, site->plan.patch.replaced);
    return false;
}

static bool has_jump(const struct sites *sites, const struct exp_patch_site *site,
                     const void *unused)
{
    (void)unused;
    uint8_t jump[ARCH_JUMP_SIZE];
    return arch_make_jump(jump, site->plan.address, site->cell) &&
           holds(sites->target, site->plan.address, jump);
}

static uint64_t moved(const struct sites *sites, uint64_t pc)
{
    for (const struct exp_patch_site *site = sites->items; site < sites->items + sites->count;
         site++)
        pc = arch_moved_pc(&site->plan.patch, site->plan.address, site->cell, pc);
    return pc;
}

static void move_frame(void *context, uint64_t address, const uint64_t *words)
{
    const struct sites *sites = context;
    uint64_t pc = moved(sites, words[ARCH_FRAME_PC]);
    if (pc != words[ARCH_FRAME_PC])
        target_write(sites->target, address + ARCH_FRAME_PC * sizeof pc, &pc, sizeof pc);
}

/* Threads move first: that is right whether or not we live to write the jumps. */
bool entries_patch(struct crew *crew, uint64_t first_site, const struct image *image)
{
    struct sites sites = read_sites(crew->target, first_site, is_planned, image);
    bool is_patched = true;
    for (struct crew_thread *thread = crew->threads; thread < crew->threads + crew->count;
         thread++) {
        uint64_t pc = moved(&sites, arch_state_pc(&thread->state));
        if (pc != arch_state_pc(&thread->state)) {
            arch_state_set_pc(&thread->state, pc);
            is_patched &= tracing_set_state(thread->id, &thread->state);
        }
        crew_each_signal_frame(crew, thread, move_frame, &sites);
    }
    for (const struct exp_patch_site *site = sites.items; site < sites.items + sites.count;
         site++) {
        uint8_t jump[ARCH_JUMP_SIZE];
        is_patched = is_patched && arch_make_jump(jump, site->plan.address, site->cell) &&
                     target_write(crew->target, site->plan.address, jump, sizeof jump);
    }
    free(sites.items);
    return is_patched;
}

bool entries_are_patched(const struct target *target, uint64_t first_site)
{
    struct sites sites = read_sites(target, first_site, has_jump, NULL);
    free(sites.items);
    return sites.count != 0;
}

void entries_restore(const struct target *target, uint64_t first_site)
{
    struct sites sites = read_sites(target, first_site, has_jump, NULL);
    for (const struct exp_patch_site *site = sites.items; site < sites.items + sites.count; site++)
        target_write(target, site->plan.address, site->plan.patch.replaced, ARCH_JUMP_SIZE);
    free(sites.items);
}
