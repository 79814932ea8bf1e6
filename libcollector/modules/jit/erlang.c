/* The VM ends at a flag that it does not know, and may export no symbol. So the texts in its binary
 * tell which flags it takes. */
#include "libcollector/modules/jit/erlang.h"

#include "experiments/write/syscall.h"
#include "libcollector/include/generated_code.h"
#include "libcollector/modules/jit/program_name.h"
#include "libcollector/modules/jit/streams.h"

#include <heapledger/extension.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define NO_FRAMES "Erlang's stacks have no Erlang frames, because "

static bool binary_has_text(const char *text)
{
    const ElfW(Phdr) *headers = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    for (const ElfW(Phdr) *header = headers; header < headers + getauxval(AT_PHNUM); header++)
        if (header->p_type == PT_LOAD && (header->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((const char *)(_r_debug.r_map->l_addr + header->p_vaddr), header->p_filesz, text,
                   strlen(text)))
            return true;
    return false;
}

/* beam.smp, beam.emu, beam.debug.smp and so on. */
bool erlang_is_here(void)
{
    return program_name_starts_with("beam.") && binary_has_text("erl_crash.dump");
}

/* The VM's own flags end at the first `--`. */
static bool was_given_perf_flag(char *const *arguments)
{
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++)
        if (strncmp(*arguments, "-JP", strlen("-JP")) == 0)
            return true;
    return false;
}

/* With a perf map the VM needs such memory, which a security policy may forbid. */
static bool may_write_to_code(void)
{
    long page = EXP_SYSCALL(mmap, 0, EXP_PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return !exp_syscall_error(page) && EXP_SYSCALL(munmap, page, EXP_PAGE_SIZE) == 0;
}

static const char *add_flags(int *count, char ***arguments)
{
    static const char *const flags[] = {"-JPperf", "map", "-JPperf", "fp"};
    /* In OTP 25 the map brings frame pointers with it. */
    size_t added = binary_has_text("no_fp") ? 4 : 2;
    char **longer = __collector_extension.map_memory(((size_t)*count + added + 1) * sizeof *longer);
    if (!longer)
        return NO_FRAMES "memory ran out";
    longer[0] = (*arguments)[0];
    memcpy(longer + 1, flags, added * sizeof *flags);
    memcpy(longer + 1 + added, *arguments + 1, (size_t)*count * sizeof *longer);
    *arguments = longer;
    *count += (int)added;
    streams_divert_map(NULL);
    return NULL;
}

const char *erlang_prepare(int *count, char ***arguments)
{
    if (!binary_has_text("perf-%i.map"))
        return NO_FRAMES "this VM has no JIT";
    const char *obstacle = was_given_perf_flag(*arguments) ? NULL
                           : may_write_to_code()           ? add_flags(count, arguments)
                                                 : NO_FRAMES "the VM may not write to its code";
    __collector_code_has_own_stacks = !obstacle;
    return obstacle;
}
