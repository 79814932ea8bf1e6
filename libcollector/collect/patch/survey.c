#include "libcollector/collect/patch/survey.h"

#include "experiments/binaries/locate.h"
#include "libcollector/collect/patch/call_graph.h"
#include "libcollector/collect/patch/families.h"

#include <stdlib.h>

struct work {
    struct surveyor *surveyor;
    struct function_list list;
    const struct families *families; /* NULL for libc */
    struct survey survey;
    bool is_inlined;
};

static enum exp_function member_of(const struct work *work, const char *name)
{
    return work->families ? families_member(work->families, name) : libc_member(name);
}

/* Returns NULL, or why not. */
static const char *plan(struct work *work, const struct function *function,
                        enum exp_function number)
{
    const struct function_list *list = &work->list;
    struct string_set *strings = &work->surveyor->store.strings;
    const struct function *cold =
        function_named(list, string_set_format(strings, "%s.cold", function->name));
    struct exp_patch_plan *added = MEM_APPEND(work->survey.plans, work->survey.count);
    const char *obstacle =
        arch_plan_patch(function_code(list, function), function_code(list, cold), &added->patch);
    added->address = function->address + added->patch.lead;
    added->function = number;
    added->calls_out = work->families && work->families->is_well_known &&
                       call_graph_calls_out(list, function->address);
    const struct function *visitor =
        number == EXP_FUNCTION_mi_heap_destroy ? function_named(list, EXP_HEAP_VISITOR) : NULL;
    added->helper = visitor ? (int64_t)(visitor->address - added->address) : 0;
    return obstacle ? string_set_format(strings, "%s %s", function->name, obstacle) : NULL;
}

/* Of the names that one function has, the most standard one counts. */
static const char *plan_all(struct work *work)
{
    const struct function *items = work->list.items;
    for (size_t next = 0; next < work->list.count;) {
        const struct function *best = &items[next];
        enum exp_function number = EXP_FUNCTION_COUNT;
        for (; next < work->list.count && items[next].address == best->address; next++) {
            enum exp_function candidate = member_of(work, items[next].name);
            if (candidate < number)
                number = candidate, best = &items[next];
        }
        const char *obstacle = number == EXP_FUNCTION_COUNT ? NULL : plan(work, best, number);
        if (obstacle && number < EXP_FIRST_FOLLOWED_CALL)
            return obstacle;
        if (obstacle) {
            work->survey.count--;
            work->survey.warning =
                string_set_format(&work->surveyor->store.strings,
                                  "has a function whose calls are not followed: %s", obstacle);
        }
    }
    return NULL;
}

static void reach_from_entries(struct work *work)
{
    for (size_t i = 0; i < work->survey.count; i++)
        call_graph_reach(&work->list, work->survey.plans[i].address, &work->survey.reach);
}

/* By direct calls, and by name for what is called through pointers. */
static void find_reach(struct work *work)
{
    reach_from_entries(work);
    for (size_t i = 0; work->families->is_well_known && i < work->list.count; i++)
        if (is_named_as_inner(work->list.items[i].name))
            call_graph_reach(&work->list, work->list.items[i].address, &work->survey.reach);
}

static void check_caller(void *context, uint64_t address)
{
    struct work *work = context;
    const struct function *caller = function_holding(&work->list, address);
    if (!caller || is_named_as_inner(caller->name) ||
        member_of(work, caller->name) != EXP_FUNCTION_COUNT)
        return;
    reach_from_entries(work);
    work->is_inlined |= !range_set_find(&work->survey.reach, address);
}

/* An inlined copy of a well-known malloc gives itself away by its call of the slow path. */
static bool may_be_inlined(struct work *work)
{
    if (!work->families->is_well_known)
        return true;
    struct arch_code segment;
    for (size_t i = 0; i < work->list.count; i++)
        for (int index = 0; is_slow_path(work->list.items[i].name) &&
                            (segment = next_code_segment(work->list.binary, &index)).size;)
            arch_each_branch_to(segment, work->list.items[i].address, check_caller, work);
    return work->is_inlined;
}

static void give_up(struct work *work, const char *obstacle)
{
    survey_clear(&work->survey);
    work->survey.warning =
        string_set_format(&work->surveyor->store.strings, EXP_UNHOOKED_WARNING "%.400s", obstacle);
}

static struct survey survey_allocator(struct work work, bool wants_reach)
{
    const char *obstacle = work.families->is_sanitizers
                               ? "it is a sanitizer's, whose reports would lose their stacks"
                               : plan_all(&work);
    if (obstacle)
        give_up(&work, obstacle);
    else if (may_be_inlined(&work))
        work.survey.warning =
            work.is_inlined
                ? "has inlined copies of its own malloc, whose calls are not recorded; build the "
                  "allocator apart, without link-time optimization"
                : "has a malloc of its own. It is recorded, but any copies of it that the compiler "
                  "has inlined are not, nor its functions that have no symbol";
    if (wants_reach && !obstacle)
        find_reach(&work);
    free(work.list.items);
    return work.survey;
}

static struct sym_elf *open_debug_file(struct sym_store *store, const struct sym_elf *binary,
                                       const char *root)
{
    struct sym_elf *debug = sym_locate_debug_file_under(store, binary, root);
    if (debug && has_full_symbols(debug))
        return debug;
    sym_elf_close(debug);
    return NULL;
}

struct survey survey_binary(struct surveyor *surveyor, const struct sym_elf *binary,
                            const char *root, bool wants_reach)
{
    struct sym_elf *debug =
        has_full_symbols(binary) ? NULL : open_debug_file(&surveyor->store, binary, root);
    const struct sym_elf *symbols = debug ? debug : binary;
    struct families families;
    struct survey survey = {0};
    if (families_find(&families, symbols, surveyor->prefixes))
        survey = survey_allocator((struct work){.surveyor = surveyor,
                                                .list = function_list_read(binary, symbols),
                                                .families = &families},
                                  wants_reach && has_full_symbols(symbols));
    for (size_t i = 0; i < families.prefixes.list.count; i++)
        string_set_add(&surveyor->prefixes_found, families.prefixes.list.items[i]);
    families_clear(&families);
    sym_elf_close(debug);
    return survey;
}

struct survey survey_libc(struct surveyor *surveyor, const struct sym_elf *libc)
{
    struct work work = {.surveyor = surveyor, .list = function_list_read(libc, libc)};
    const char *obstacle = plan_all(&work);
    if (obstacle)
        give_up(&work, obstacle);
    free(work.list.items);
    return work.survey;
}

void survey_clear(struct survey *survey)
{
    free(survey->plans);
    range_set_clear(&survey->reach, NULL, NULL);
    *survey = (struct survey){0};
}
