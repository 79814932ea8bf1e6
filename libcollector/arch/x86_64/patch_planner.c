#include "libcollector/arch/x86_64/patch_planner.h"

enum { CALL = 0xe8, JUMP = 0xe9 };

void arch_each_branch_to(struct arch_code code, uint64_t target,
                         void (*visit)(void *context, uint64_t address), void *context)
{
    uint32_t wanted = (uint32_t)(target - code.address - ARCH_JUMP_SIZE), distance;
    for (uint64_t at = 0; at + ARCH_JUMP_SIZE <= code.size; at++, wanted--) {
        memcpy(&distance, code.bytes + at + 1, sizeof distance);
        if (distance == wanted && (code.bytes[at] == CALL || code.bytes[at] == JUMP))
            visit(context, code.address + at);
    }
}

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>

enum { SHORT_JUMP = 0xeb, SHORT_IF = 0x70, ESCAPE = 0x0f, LONG_IF = 0x80 };
/* An indirect call and an indirect jump differ in these bits of their ModR/M byte. */
enum { CALL_TO_JUMP = 0x30, STACK_POINTER = 4 };

typedef ZydisDecodedInstruction instruction;

bool arch_can_plan(void)
{
    return true;
}

static bool decode(const struct arch_code *code, uint64_t at, instruction *found)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return at < code->room && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                                  &decoder, NULL, code->bytes + at, code->room - at, found));
}

static bool is_direct_branch(const instruction *step)
{
    return step->raw.imm[0].is_relative;
}

bool arch_each_branch(struct arch_code code,
                      void (*visit)(void *context, uint64_t target, bool is_call), void *context)
{
    instruction step;
    for (uint64_t at = 0; at < code.size; at += step.length) {
        if (!decode(&code, at, &step))
            return false;
        if (is_direct_branch(&step))
            visit(context, code.address + at + step.length + step.raw.imm[0].value.u,
                  step.mnemonic == ZYDIS_MNEMONIC_CALL);
        else if (step.mnemonic == ZYDIS_MNEMONIC_CALL)
            visit(context, 0, true);
    }
    return true;
}

/* Adds a step for the replaced instruction at `from`. */
static struct arch_step *add_step(struct arch_patch *patch, uint8_t from, const void *bytes,
                                  size_t size)
{
    struct arch_step *step = &patch->steps[patch->step_count++];
    *step = (struct arch_step){.from = from, .to = patch->code_size};
    memcpy(patch->code + patch->code_size, bytes, size);
    patch->code_size += (uint8_t)size;
    return step;
}

/* For an instruction that ends in its distance. */
static struct arch_step *add_step_to(struct arch_patch *patch, uint8_t from, const uint8_t *opcode,
                                     size_t size, int64_t target)
{
    struct arch_step *step = add_step(patch, from, opcode, size);
    step->distance_at = patch->code_size;
    step->target = (int32_t)target;
    patch->code_size += sizeof(int32_t);
    return step;
}

static struct arch_step *copy_step(struct arch_patch *patch, uint8_t from, const instruction *old)
{
    struct arch_step *step = add_step(patch, from, patch->replaced + from, old->length);
    if (old->attributes & ZYDIS_ATTRIB_IS_RELATIVE) {
        step->distance_at = step->to + old->raw.disp.offset;
        step->target = (int32_t)(from + old->length + old->raw.disp.value);
    }
    return step;
}

static int64_t branch_target(uint8_t from, const instruction *old)
{
    return from + old->length + old->raw.imm[0].value.s;
}

static bool rests_on_stack_pointer(const instruction *call)
{
    return call->raw.modrm.rm == STACK_POINTER && !call->raw.rex.B &&
           (call->raw.modrm.mod == 3 || call->raw.sib.base == STACK_POINTER);
}

/* The callee must return into the function itself, where unwinders find their way. */
static const char *move_call(struct arch_patch *patch, uint8_t from, const instruction *old)
{
    if (from + old->length < ARCH_JUMP_SIZE ||
        (!is_direct_branch(old) && rests_on_stack_pointer(old)))
        return "starts with a call that cannot be moved";
    /* push %rax; lea RETURN(%rip), %rax; xchg %rax, (%rsp) */
    add_step(patch, from, "\x50", 1);
    struct arch_step *pushed =
        add_step_to(patch, from, (const uint8_t[]){0x48, 0x8d, 0x05}, 3, from + old->length);
    add_step(patch, from, "\x48\x87\x04\x24", 4);
    if (is_direct_branch(old))
        add_step_to(patch, from, (const uint8_t[]){JUMP}, 1, branch_target(from, old));
    else
        patch->code[copy_step(patch, from, old)->to + old->raw.modrm.offset] ^= CALL_TO_JUMP;
    for (; pushed < patch->steps + patch->step_count; pushed++)
        pushed->pushed = sizeof(uint64_t);
    return NULL;
}

static const char *move_jump(struct arch_patch *patch, uint8_t from, const instruction *old)
{
    bool is_plain = old->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
    if (is_plain && (old->opcode == JUMP || old->opcode == SHORT_JUMP))
        add_step_to(patch, from, (const uint8_t[]){JUMP}, 1, branch_target(from, old));
    else if ((old->opcode & 0xf0) == (is_plain ? SHORT_IF : LONG_IF))
        add_step_to(patch, from, (const uint8_t[]){ESCAPE, LONG_IF | (old->opcode & 0x0f)}, 2,
                    branch_target(from, old));
    else
        return "starts with a jump that cannot be moved";
    return NULL;
}

static const char *move(struct arch_patch *patch, uint8_t from, const instruction *old)
{
    if (old->mnemonic == ZYDIS_MNEMONIC_CALL)
        return move_call(patch, from, old);
    if (is_direct_branch(old))
        return move_jump(patch, from, old);
    /* A thread could wait in it, and the kernel would make it go back. */
    if (old->mnemonic == ZYDIS_MNEMONIC_SYSCALL)
        return "starts with a system call";
    if (old->mnemonic == ZYDIS_MNEMONIC_INT3)
        return "starts with a breakpoint";
    copy_step(patch, from, old);
    return NULL;
}

static bool is_padding(const instruction *step)
{
    return step->mnemonic == ZYDIS_MNEMONIC_NOP || step->mnemonic == ZYDIS_MNEMONIC_INT3;
}

static const char *move_first_instructions(const struct arch_code *function,
                                           struct arch_patch *patch)
{
    instruction old = {0};
    for (; patch->length < ARCH_JUMP_SIZE; patch->length += old.length) {
        uint64_t at = patch->lead + patch->length;
        bool is_past_end = at >= function->size;
        if (!decode(function, at, &old) || (is_past_end && !is_padding(&old)))
            return "is too short to hold a jump";
        memcpy(patch->replaced + patch->length, function->bytes + at, old.length);
        const char *obstacle = is_past_end ? NULL : move(patch, patch->length, &old);
        if (obstacle)
            return obstacle;
    }
    if (old.mnemonic != ZYDIS_MNEMONIC_CALL)
        add_step_to(patch, patch->length, (const uint8_t[]){JUMP}, 1, patch->length);
    return NULL;
}

struct entry {
    uint64_t start, end;
    bool is_entered;
};

/* A loop to the first byte would run the hook again in each round. */
static void note_branch(void *context, uint64_t target, bool is_call)
{
    struct entry *entry = context;
    entry->is_entered |= target >= entry->start + is_call && target < entry->end;
}

const char *arch_plan_patch(struct arch_code function, struct arch_code cold,
                            struct arch_patch *patch)
{
    *patch = (struct arch_patch){0};
    instruction first;
    if (!function.size || !decode(&function, 0, &first))
        return "has no code of a known size";
    patch->lead = first.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ? first.length : 0;
    const char *obstacle = move_first_instructions(&function, patch);
    if (obstacle)
        return obstacle;
    struct entry entry = {function.address, function.address + patch->lead + ARCH_JUMP_SIZE, false};
    if (!arch_each_branch(function, note_branch, &entry) ||
        !arch_each_branch(cold, note_branch, &entry))
        return "holds bytes that are no instructions";
    return entry.is_entered ? "jumps back into its first instructions" : NULL;
}

#else

bool arch_can_plan(void)
{
    return false;
}

const char *arch_plan_patch(struct arch_code function, struct arch_code cold,
                            struct arch_patch *patch)
{
    (void)function, (void)cold, (void)patch;
    return "cannot be decoded, since collect was built without Zydis (libzydis-dev)";
}

bool arch_each_branch(struct arch_code code,
                      void (*visit)(void *context, uint64_t target, bool is_call), void *context)
{
    (void)code, (void)visit, (void)context;
    return false;
}
#endif
