#include "libcollector/unwind/expression.h"

enum operation {
    OP_CONST1U = 0x08,
    OP_CONST8S = 0x0f,
    OP_CONSTU,
    OP_CONSTS,
    OP_DUP,
    OP_DROP,
    OP_OVER,
    OP_PICK,
    OP_SWAP,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_NEG,
    OP_NOT,
    OP_OR,
    OP_PLUS,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_SHR,
    OP_XOR = 0x27,
    OP_BRA,
    OP_EQ,
    OP_GE,
    OP_GT,
    OP_LE,
    OP_LT,
    OP_NE,
    OP_SKIP,
    OP_LIT0,
    OP_BREGX = 0x92,
    OP_NOP = 0x96,
    OP_RANGE = 32, /* of the literals and of the registers */
};

enum { MAX_VALUES = 16 };

struct evaluator {
    struct cfi_cursor in;
    const struct registers *registers;
    struct stack_memory *memory;
    uintptr_t values[MAX_VALUES];
    unsigned count;
};

static uintptr_t fail(struct evaluator *state)
{
    state->in.failed = true;
    return 0;
}

static void push(struct evaluator *state, uintptr_t value)
{
    if (state->count < MAX_VALUES)
        state->values[state->count++] = value;
    else
        fail(state);
}

static uintptr_t peek(struct evaluator *state, uint64_t depth)
{
    return depth < state->count ? state->values[state->count - 1 - depth] : fail(state);
}

static uintptr_t pop(struct evaluator *state)
{
    return state->count ? state->values[--state->count] : fail(state);
}

static uintptr_t combine(struct evaluator *state, unsigned operation)
{
    uintptr_t right = pop(state);
    uintptr_t left = pop(state);
    switch (operation) {
    case OP_AND:
        return left & right;
    case OP_OR:
        return left | right;
    case OP_XOR:
        return left ^ right;
    case OP_PLUS:
        return left + right;
    case OP_MINUS:
        return left - right;
    case OP_MUL:
        return left * right;
    case OP_SHL:
        return right < 64 ? left << right : 0;
    case OP_SHR:
        return right < 64 ? left >> right : 0;
    case OP_EQ:
        return left == right;
    case OP_NE:
        return left != right;
    case OP_GE:
        return (intptr_t)left >= (intptr_t)right;
    case OP_GT:
        return (intptr_t)left > (intptr_t)right;
    case OP_LE:
        return (intptr_t)left <= (intptr_t)right;
    case OP_LT:
        return (intptr_t)left < (intptr_t)right;
    case OP_SWAP:
        push(state, right);
        return left;
    default:
        return fail(state);
    }
}

static uintptr_t register_plus_offset(struct evaluator *state, uint64_t number)
{
    uintptr_t value;
    return register_get(state->registers, number, &value) ? value + cfi_sleb(&state->in)
                                                          : fail(state);
}

/* The value that an operation pushes. */
static uintptr_t compute(struct evaluator *state, unsigned operation)
{
    struct cfi_cursor *in = &state->in;
    if (operation - OP_LIT0 < OP_RANGE)
        return operation - OP_LIT0;
    if (operation - OP_BREG0 < OP_RANGE)
        return register_plus_offset(state, operation - OP_BREG0);
    if (operation >= OP_CONST1U && operation <= OP_CONST8S) {
        unsigned size = 1U << (operation - OP_CONST1U) / 2;
        return operation % 2 ? cfi_signed(in, size) : cfi_unsigned(in, size);
    }
    uintptr_t value;
    switch (operation) {
    case OP_BREGX:
        return register_plus_offset(state, cfi_uleb(in));
    case OP_CONSTU:
        return cfi_uleb(in);
    case OP_CONSTS:
        return cfi_sleb(in);
    case OP_DEREF:
        return stack_memory_read(state->memory, pop(state), &value) ? value : fail(state);
    case OP_DUP:
        return peek(state, 0);
    case OP_OVER:
        return peek(state, 1);
    case OP_PICK:
        return peek(state, cfi_unsigned(in, 1));
    case OP_NEG:
        return -pop(state);
    case OP_NOT:
        return ~pop(state);
    case OP_PLUS_UCONST:
        return pop(state) + cfi_uleb(in);
    default:
        return combine(state, operation);
    }
}

bool expression_evaluate(struct cfi_cursor code, const struct registers *registers,
                         struct stack_memory *memory, const uintptr_t *cfa, uintptr_t *result)
{
    struct evaluator state = {.in = code, .registers = registers, .memory = memory};
    if (cfa)
        push(&state, *cfa);
    while (!state.in.failed && state.in.at < state.in.end) {
        unsigned operation = *state.in.at++;
        if (operation == OP_SKIP || operation == OP_BRA) {
            /* A backward jump fails as too long, so every expression ends. */
            uint64_t distance = cfi_signed(&state.in, 2);
            if (operation == OP_SKIP || pop(&state))
                cfi_skip(&state.in, distance);
        } else if (operation == OP_DROP) {
            pop(&state);
        } else if (operation != OP_NOP) {
            push(&state, compute(&state, operation));
        }
    }
    *result = pop(&state);
    return !state.in.failed;
}
