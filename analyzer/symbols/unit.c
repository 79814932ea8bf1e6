#include "analyzer/symbols/unit.h"

#include "analyzer/symbols/entry_names.h"
#include "analyzer/symbols/lines.h"
#include "analyzer/symbols/ranges.h"
#include "analyzer/symbols/subtree.h"

#include <stdlib.h>
#include <string.h>

struct sym_unit {
    struct sym_entry root; /* of the split unit, if there is one */
    struct sym_bases bases;
    struct sym_lines lines;
    struct sym_spans functions; /* of entry offsets */
    bool searched_everywhere;
    struct call *calls;
    size_t call_count;
    struct sym_spans_by_entry calls_by_function; /* of the calls' numbers, which start at 1 */
};

/* An inlined call. Its name and place are read by the first lookup that meets it. */
struct call {
    uint64_t offset;
    size_t caller; /* a call's number, or 0 if that is the function itself */
    bool described;
    uint32_t line;
    const char *file;
    const char *callee, *home;
};

/*
 * Nearly all functions lie at the top or in namespaces, and most entries are in neither. Those in
 * types and in other functions are left until an address is not found without them.
 */
static bool may_hold_functions(Dwarf_Half tag, bool everywhere)
{
    switch (tag) {
    case DW_TAG_namespace:
    case DW_TAG_module:
        return true;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
        return everywhere;
    default:
        return false;
    }
}

static bool within_limit(struct sym_entry entry, int depth)
{
    if (depth >= SYM_MAX_NESTING)
        sym_dwarf_damaged(entry.file, "entries are nested too deeply");
    return depth < SYM_MAX_NESTING;
}

/*
 * A damaged sibling link can lead back into entries already seen, and so repeat the work at every
 * level. `reached` is the highest offset so far.
 */
static bool is_new(struct sym_entry entry, uint64_t *reached)
{
    uint64_t offset = sym_entry_offset(entry);
    if (offset <= *reached) {
        sym_dwarf_damaged(entry.file, "entries overlap");
        return false;
    }
    *reached = offset;
    return true;
}

struct walk {
    struct sym_unit *unit;
    struct sym_spans *spans;
    uint64_t reached;
};

/* Returns where the parent's subtree ends, or 0 if it is unknown or cheaper to read again. */
static uint64_t add_functions(struct walk *walk, struct sym_entry parent, int depth)
{
    enum { SMALL_SUBTREE = 256 };
    uint64_t last = 0, end = 0;
    for (struct sym_entry entry = sym_entry_child(parent); entry.die;
         entry = sym_subtree_next(entry, end)) {
        last = end = 0;
        if (!is_new(entry, &walk->reached))
            continue;
        last = walk->reached;
        Dwarf_Half tag = sym_entry_tag(entry);
        if (tag == DW_TAG_subprogram)
            sym_add_ranges(walk->spans, &walk->unit->bases, entry, last);
        if (may_hold_functions(tag, walk->unit->searched_everywhere) && within_limit(entry, depth))
            end = add_functions(walk, entry, depth + 1);
    }
    if (!end && last > sym_entry_offset(parent) + SMALL_SUBTREE)
        end = sym_subtree_end(parent.file, last);
    return end ? end + 1 : 0;
}

static void index_functions(struct sym_unit *unit)
{
    unit->functions.count = 0;
    add_functions(&(struct walk){.unit = unit, .spans = &unit->functions}, unit->root, 0);
    sym_spans_sort(&unit->functions);
}

static const struct sym_span *find_function(struct sym_unit *unit, uint64_t address)
{
    const struct sym_span *function = sym_spans_find(&unit->functions, address, NULL);
    if (function || unit->searched_everywhere)
        return function;
    unit->searched_everywhere = true;
    index_functions(unit);
    return sym_spans_find(&unit->functions, address, NULL);
}

static void add_calls(struct walk *walk, struct sym_entry parent, size_t caller, int depth)
{
    for (struct sym_entry entry = sym_entry_child(parent); entry.die;
         entry = sym_entry_next(entry)) {
        if (!is_new(entry, &walk->reached) || !within_limit(entry, depth))
            continue;
        Dwarf_Half tag = sym_entry_tag(entry);
        if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
            add_calls(walk, entry, caller, depth + 1);
        if (tag != DW_TAG_inlined_subroutine || !sym_dwarf_admit(entry.file))
            continue;
        struct sym_unit *unit = walk->unit;
        *MEM_APPEND(unit->calls, unit->call_count) =
            (struct call){.offset = walk->reached, .caller = caller};
        sym_add_ranges(walk->spans, &unit->bases, entry, unit->call_count);
        add_calls(walk, entry, unit->call_count, depth + 1);
    }
}

static const struct sym_spans *index_calls(struct sym_unit *unit, uint64_t function_offset)
{
    bool unread;
    struct sym_spans *calls =
        sym_spans_of_entry(&unit->calls_by_function, function_offset, &unread);
    if (!unread)
        return calls;
    struct sym_entry function = sym_entry_at(unit->root.file, function_offset);
    if (function.die)
        add_calls(&(struct walk){.unit = unit, .spans = calls}, function, 0, 0);
    sym_entry_release(function);
    sym_spans_sort(calls);
    return calls;
}

static struct call *call_numbered(const struct sym_unit *unit, size_t number)
{
    return number ? &unit->calls[number - 1] : NULL;
}

/* A call is numbered after its caller. */
static struct call *find_innermost_call(struct sym_unit *unit, uint64_t function_offset,
                                        uint64_t address)
{
    const struct sym_spans *calls = index_calls(unit, function_offset);
    size_t innermost = 0;
    for (const struct sym_span *span = NULL; (span = sym_spans_find(calls, address, span));)
        innermost = span->value > innermost ? span->value : innermost;
    return call_numbered(unit, innermost);
}

/* A static function of a header has none: its copies in many units count as one function. */
static const char *home_of_definition(struct sym_unit *unit, struct sym_entry definition)
{
    if (!sym_entry_is_under(definition, unit->root) || sym_entry_has(definition, DW_AT_external) ||
        sym_entry_has(definition, DW_AT_specification))
        return NULL;
    struct sym_value number = sym_entry_value(definition, DW_AT_decl_file);
    const char *file =
        number.form ? sym_lines_file(&unit->lines, definition.file->store, number.number) : NULL;
    const char *source = sym_entry_text(unit->root, DW_AT_name);
    return file && source && strcmp(basename(file), basename(source)) == 0 ? file : NULL;
}

/* For a function or an inlined call. */
static const char *find_home(struct sym_unit *unit, struct sym_entry entry)
{
    struct sym_entry origin = sym_entry_follow(entry, DW_AT_abstract_origin);
    const char *home = home_of_definition(unit, origin.die ? origin : entry);
    sym_entry_release(origin);
    return home;
}

static void describe_call(struct sym_unit *unit, struct call *call)
{
    call->described = true;
    struct sym_entry entry = sym_entry_at(unit->root.file, call->offset);
    if (!entry.die)
        return;
    call->callee = sym_entry_name(entry);
    call->home = find_home(unit, entry);
    struct sym_value file = sym_entry_value(entry, DW_AT_call_file);
    if (file.form)
        call->file = sym_lines_file(&unit->lines, entry.file->store, file.number);
    if (call->file)
        call->line = (uint32_t)sym_entry_value(entry, DW_AT_call_line).number;
    sym_entry_release(entry);
}

/* A name from the symbol table stays. */
static void describe_function(struct sym_unit *unit, uint64_t offset, struct sym_frame *frame)
{
    struct sym_entry entry = sym_entry_at(unit->root.file, offset);
    if (!entry.die)
        return;
    if (!frame->function)
        frame->function = sym_entry_name(entry);
    frame->home = find_home(unit, entry);
    sym_entry_release(entry);
}

size_t sym_unit_find(struct sym_unit *unit, uint64_t address, const char *function,
                     struct sym_frame frames[SYM_MAX_FRAMES])
{
    _Static_assert((int)SYM_MAX_FRAMES > (int)SYM_MAX_NESTING, "a frame for each call, and one");
    struct sym_frame *frame = frames;
    sym_lines_find(&unit->lines, unit->root.file->store, address, frame);
    const struct sym_span *outer = find_function(unit, address);
    for (struct call *call = outer ? find_innermost_call(unit, outer->value, address) : NULL; call;
         call = call_numbered(unit, call->caller)) {
        if (!call->described)
            describe_call(unit, call);
        frame->function = call->callee;
        frame->home = call->home;
        frame->inlined = true;
        *++frame = (struct sym_frame){.file = call->file, .line = call->line};
    }
    frame->function = function;
    if (outer)
        describe_function(unit, outer->value, frame);
    return (size_t)(frame - frames) + 1;
}

struct sym_unit *sym_unit_open(struct sym_dwarf *file, uint64_t root_offset,
                               struct sym_split_files *split_files)
{
    struct sym_entry root = sym_entry_at(file, root_offset);
    if (!root.die)
        return NULL;
    struct sym_unit *unit = mem_zeroed(1, sizeof *unit);
    unit->root = root;
    unit->bases = sym_bases_of_unit(unit->root);
    sym_lines_read(&unit->lines, unit->root);
    struct sym_entry split = sym_split_find(split_files, unit->root);
    if (split.die) {
        sym_bases_enter_split(&unit->bases, unit->root, split);
        sym_entry_release(unit->root);
        unit->root = split;
    }
    index_functions(unit);
    return unit;
}

void sym_unit_close(struct sym_unit *unit)
{
    sym_entry_release(unit->root);
    sym_lines_deinit(&unit->lines);
    free(unit->functions.items);
    free(unit->calls);
    sym_spans_by_entry_deinit(&unit->calls_by_function);
    free(unit);
}
