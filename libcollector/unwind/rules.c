#include "libcollector/unwind/rules.h"

#include "libcollector/arch/arch.h"
#include "libcollector/unwind/cfi.h"
#include "libcollector/unwind/expression.h"

#include ARCH_HEADER(clock.h)

uint64_t rule_cache[2][RULE_CACHE_SIZE];
bool (*rule_admits_object)(const struct dl_find_object *object);
const struct eh_table *(*rule_spare_table)(const struct dl_find_object *object, bool may_load);
static bool has_cached_generated_code;

static struct eh_table table_of(const struct dl_find_object *object)
{
    return (struct eh_table){object->dlfo_map_start, object->dlfo_map_end, object->dlfo_eh_frame,
                             (uintptr_t)object->dlfo_eh_frame};
}

/* For an executable with gaps the loader reports one segment, which need not hold the tables. */
static bool find_table(const struct dl_find_object *object, struct eh_table *table)
{
    struct dl_find_object holder;
    *table = table_of(object);
    if (table->header >= table->begin && table->header < table->end)
        return true;
    if (!table->header || _dl_find_object(object->dlfo_eh_frame, &holder) != 0)
        return false;
    *table = table_of(&holder);
    return true;
}

static bool find_entry(const struct dl_find_object *object, uintptr_t address, bool may_load,
                       struct eh_table *table, struct eh_entry *entry)
{
    if (find_table(object, table) && eh_find_entry(table, address, entry))
        return true;
    const struct eh_table *spare = rule_spare_table ? rule_spare_table(object, may_load) : NULL;
    if (spare)
        *table = *spare;
    return spare && eh_find_entry(table, address, entry);
}

bool rule_entry_for(uintptr_t address, struct eh_table *table, struct eh_entry *entry)
{
    struct dl_find_object object;
    return _dl_find_object((void *)address, &object) == 0 &&
           find_entry(&object, address, true, table, entry);
}

static unwind_rule make_rule(enum rule_kind kind, int64_t distance, int64_t saved_bp_distance)
{
    uint64_t saved_bp = (uint64_t)saved_bp_distance / sizeof(uintptr_t);
    if (((uint64_t)distance & ~(uint64_t)RULE_DISTANCE_MASK) || saved_bp > UINT8_MAX ||
        saved_bp_distance % (int64_t)sizeof(uintptr_t))
        return RULE_COMPLEX;
    return kind | (unwind_rule)distance | (unwind_rule)saved_bp << RULE_SAVED_BP_SHIFT;
}

/* GCC's frames that both realign the stack and take arguments on it. */
static unwind_rule realigned_rule(const struct eh_table *table, const struct cfi_row *row)
{
    if (row->registers[REGISTER_BP].place != CFI_AT_EXPRESSION)
        return RULE_COMPLEX;
    struct cfi_cursor cfa = cfi_expression(table, row->cfa);
    struct cfi_cursor bp = cfi_expression(table, row->registers[REGISTER_BP]);
    if (cfi_unsigned(&cfa, 1) != OP_BREG0 + REGISTER_BP ||
        cfi_unsigned(&bp, 1) != OP_BREG0 + REGISTER_BP || cfi_sleb(&bp) != 0 || bp.failed ||
        bp.at != bp.end)
        return RULE_COMPLEX;
    uint64_t offset = cfi_sleb(&cfa);
    if (cfi_unsigned(&cfa, 1) != OP_DEREF || cfa.at != cfa.end)
        return RULE_COMPLEX;
    return make_rule(RULE_REALIGNED, (int64_t)-offset, 0);
}

static unwind_rule rule_of_row(const struct eh_table *table, const struct cfi_row *row)
{
    struct cfi_rule pc = row->registers[REGISTER_PC], bp = row->registers[REGISTER_BP];
    if (pc.place == CFI_UNDEFINED)
        return RULE_OUTERMOST;
    if (pc.place != CFI_AT_OFFSET || pc.value != -(int32_t)sizeof(uintptr_t) ||
        row->registers[REGISTER_SP].place != CFI_UNCHANGED)
        return RULE_COMPLEX;
    if (row->cfa.place == CFI_IS_EXPRESSION)
        return realigned_rule(table, row);
    if (bp.place != CFI_UNCHANGED && (bp.place != CFI_AT_OFFSET || bp.value >= 0))
        return RULE_COMPLEX;
    if (row->cfa.base == REGISTER_BP)
        return make_rule(RULE_FROM_BP, row->cfa.value, -(int64_t)bp.value);
    /* The cached walk counts on such a frame to hold what it saves. */
    if (row->cfa.base != REGISTER_SP || row->cfa.value <= 0 || row->cfa.value < -(int64_t)bp.value)
        return RULE_COMPLEX;
    return make_rule(RULE_FROM_SP, row->cfa.value, -(int64_t)bp.value);
}

static unwind_rule derive_rule(const struct dl_find_object *object, uintptr_t return_address,
                               bool may_load)
{
    struct eh_table table;
    struct eh_entry entry;
    struct cfi_row row;
    /* No call returns to the start of a function: makecontext and its like plant such addresses. */
    if (!find_entry(object, return_address - 1, may_load, &table, &entry))
        return find_entry(object, return_address, may_load, &table, &entry) ? RULE_OUTERMOST
                                                                            : RULE_MISSING;
    if (entry.is_signal_frame)
        return RULE_COMPLEX;
    return cfi_find_row(&table, &entry, return_address - 1, &row) ? rule_of_row(&table, &row)
                                                                  : RULE_MISSING;
}

unwind_rule rule_find_uncached(uintptr_t return_address)
{
    size_t index = return_address % RULE_CACHE_SIZE;
    uint64_t tag = return_address >> RULE_INDEX_BITS;
    uint64_t entry = __atomic_load_n(&rule_cache[1][index], __ATOMIC_RELAXED);
    if (rule_entry_is_for(entry, return_address))
        return (unwind_rule)entry;

    struct dl_find_object object;
    bool is_generated = _dl_find_object((void *)(return_address - 1), &object) != 0;
    unwind_rule rule = is_generated ? RULE_MISSING : derive_rule(&object, return_address, true);
    if ((!is_generated && rule_admits_object && !rule_admits_object(&object)) || tag > UINT32_MAX)
        return rule;
    if (is_generated)
        __atomic_store_n(&has_cached_generated_code, true, __ATOMIC_RELAXED);
    /* Entries never move, so that rules_forget cannot miss one. The clock picks a victim. */
    bool first_is_taken = rule_first_entry(return_address) != 0;
    size_t table = first_is_taken && (!entry || arch_ticks() >> 6 & 1);
    __atomic_store_n(&rule_cache[table][index], tag << 32 | rule, __ATOMIC_RELEASE);
    return rule;
}

void rules_forget(uintptr_t start, uintptr_t end)
{
    uintptr_t span = end - start < RULE_CACHE_SIZE ? end - start + 1 : RULE_CACHE_SIZE;
    for (size_t table = 0; table < 2; table++) {
        for (uintptr_t i = 0; i < span; i++) {
            size_t index = (start + i) % RULE_CACHE_SIZE;
            uint64_t entry = __atomic_load_n(&rule_cache[table][index], __ATOMIC_RELAXED);
            uintptr_t address = entry >> 32 << RULE_INDEX_BITS | index;
            if (address >= start && address <= end)
                __atomic_store_n(&rule_cache[table][index], 0, __ATOMIC_RELAXED);
        }
    }
}

void rules_forget_generated(uintptr_t start, uintptr_t end)
{
    if (__atomic_load_n(&has_cached_generated_code, __ATOMIC_RELAXED))
        rules_forget(start, end);
}

bool rule_is_missing(uintptr_t return_address)
{
    for (size_t table = 0; table < 2; table++) {
        uint64_t entry =
            __atomic_load_n(&rule_cache[table][return_address % RULE_CACHE_SIZE], __ATOMIC_RELAXED);
        if (rule_entry_is_for(entry, return_address))
            return (unwind_rule)entry == RULE_MISSING;
    }
    struct dl_find_object object;
    return _dl_find_object((void *)(return_address - 1), &object) != 0 ||
           derive_rule(&object, return_address, false) == RULE_MISSING;
}
