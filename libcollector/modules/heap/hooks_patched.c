/* The hooks of patched entries: allocators inside binaries, and all of an attached process. */
#include "libcollector/bind/symbols.h"
#include "libcollector/include/patch_hooks.h"
#include "libcollector/modules/heap/any_function.h"
#include "libcollector/modules/heap/blocks.h"
#include "libcollector/modules/heap/hooks_malloc.h"
#include "libcollector/modules/heap/hooks_mapping.h"

#include ARCH_HEADER(keeping_stub.h)

__attribute__((used)) static void serve_patched(struct arch_kept_call *kept)
{
    const struct exp_patch_site *site = kept->tag;
    const struct exp_patch_plan *plan = &site->plan;
    if (unlikely(plan->function == EXP_FUNCTION_free &&
                 real_is_libcs_malloc(kept->frame.return_address))) {
        ((void (*)(uintptr_t))patch_site_original(site))(kept->arguments[0]);
        return;
    }
    if (unlikely(plan->function == EXP_FUNCTION_free && real_is_loader(kept->frame.return_address)))
        blocks_check_unloads();
    any_function_serve(
        &(struct any_call){&kept->frame, (enum exp_function)plan->function, kept->arguments,
                           patch_site_original(site),
                           plan->helper ? (char *)plan->address + plan->helper : NULL},
        &kept->result);
}

DEFINE_KEEPING_STUBS(serve_patched);

/* It is libc or a library that is nothing else, so its callers go by the calling convention. */
static bool is_programs_allocator(uintptr_t address)
{
    return real_is_allocator(address) || (real_calls.is_libcs_malloc && real_is_libc(address));
}

static void *hook_for_programs_allocator(const struct exp_patch_site *site)
{
    void *function = patch_site_function(site), *original = patch_site_original(site);
    if (function == (void *)real_calls.malloc) {
        real_calls.malloc = original;
        return malloc_hook_for(EXP_FUNCTION_malloc);
    }
    if (function == (void *)real_calls.free) {
        real_calls.free = original;
        return malloc_hook_for(EXP_FUNCTION_free);
    }
    return plain_stub;
}

static void note_entry_of_libc(uintptr_t address)
{
    if (!real_calls.libc_malloc_start || address < real_calls.libc_malloc_start)
        real_calls.libc_malloc_start = address;
    if (address > real_calls.libc_malloc_end)
        real_calls.libc_malloc_end = address;
}

void *__heapledger_hook_for(const struct exp_patch_site *site)
{
    static arch_stub *keeping_stub;
    real_ensure();
    if (site->plan.function >= EXP_FIRST_MAPPING_CALL)
        return mapping_hook_for((enum exp_function)site->plan.function, patch_site_original(site));
    recorder.hooks_nest = true;
    if (real_is_libc(site->plan.address))
        note_entry_of_libc(site->plan.address);
    if (is_programs_allocator(site->plan.address))
        return hook_for_programs_allocator(site);
    if (real_is_libc(site->plan.address))
        return plain_stub;
    real_note_further_allocator();
    if (site->plan.calls_out)
        return plain_stub;
    if (!keeping_stub)
        keeping_stub = ARCH_KEEPING_STUB();
    return keeping_stub;
}
