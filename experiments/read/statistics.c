#include "experiments/read/statistics.h"

#include "experiments/base/id_map.h"
#include "experiments/base/memory.h"
#include "experiments/read/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { SLOTS_PER_READ = 512 };

struct live_file {
    const char *directory;
    struct exp_error *error;
    int descriptor;
    uint64_t bytes_read, size;
    struct exp_stats_header header;
};

struct place_sums {
    struct id_map positions; /* from 1 */
    struct exp_stats_tally *sums;
    size_t count;
};

bool exp_stats_is_kept(const struct exp_process *process)
{
    return exp_has_parameter(process, "live", "on");
}

bool exp_stats_is_all(const struct exp_process *process)
{
    return exp_stats_is_kept(process) && exp_has_parameter(process, "H", "off");
}

static bool is_damaged(const struct live_file *file, uint64_t offset)
{
    return exp_fail(file->error, "%s/" EXP_STATS_FILE ": damaged or cut short at byte %" PRIu64,
                    file->directory, offset);
}

/* Records do not overlap, so links that make us read more than the file holds are wrong. */
static bool read_record(struct live_file *file, void *record, size_t size, uint64_t offset)
{
    file->bytes_read += size;
    if (file->bytes_read > file->size)
        file->size = exp_file_size(file->descriptor);
    return (file->bytes_read <= file->size &&
            exp_read_at(file->descriptor, record, size, offset) == size) ||
           is_damaged(file, offset);
}

/* Reads the next of a table's slots that lie in no hole, and moves `*offset` past them. */
static bool read_slots(struct live_file *file, void *slots, size_t slot_size, uint64_t *offset,
                       uint64_t *left, size_t *count)
{
    uint64_t skipped =
        MIN(*left, (exp_skip_holes(file->descriptor, *offset) - *offset) / slot_size);
    uint64_t start = *offset + skipped * slot_size;
    *count = MIN(*left - skipped, SLOTS_PER_READ);
    *left -= skipped + *count;
    *offset = start + *count * slot_size;
    file->bytes_read += skipped * slot_size;
    return read_record(file, slots, *count * slot_size, start);
}

static bool is_first_version(const struct live_file *file)
{
    return file->header.version == 1;
}

static bool read_header(struct live_file *file)
{
    if (!read_record(file, &file->header, sizeof file->header, 0))
        return false;
    if (file->header.magic != EXP_STATS_MAGIC)
        return is_damaged(file, 0);
    return is_first_version(file) || file->header.version == EXP_STATS_VERSION ||
           exp_fail(file->error,
                    "%s/" EXP_STATS_FILE ": version %" PRIu32 " needs a newer analyzer",
                    file->directory, file->header.version);
}

static bool open_file(struct live_file *file, const char *directory, struct exp_error *error)
{
    *file = (struct live_file){.directory = directory,
                               .error = error,
                               .descriptor = exp_open_in(directory, EXP_STATS_FILE)};
    if (file->descriptor < 0)
        return exp_fail(error, "%s/" EXP_STATS_FILE ": %s", directory, exp_open_failure());
    return read_header(file);
}

static void add_tally(struct place_sums *places, const struct exp_stats_tally *tally,
                      uint32_t resets)
{
    uint64_t index = id_map_get(&places->positions, tally->stack) - 1;
    if (index >= places->count) {
        index = places->count;
        (void)MEM_APPEND(places->sums, places->count);
        id_map_put(&places->positions, tally->stack, places->count);
    }
    exp_stats_tally_add(&places->sums[index], *tally, resets);
}

static bool read_tallies(struct live_file *file, uint64_t offset, struct place_sums *places)
{
    struct exp_stats_tally_table table;
    char slots[SLOTS_PER_READ * sizeof(struct exp_stats_tally)];
    struct exp_stats_tally tally = {0};
    size_t size = is_first_version(file) ? EXP_STATS_FIRST_TALLY_SIZE : sizeof tally;
    if (!read_record(file, &table, sizeof table, offset))
        return false;
    offset += sizeof table;
    for (size_t count; table.capacity;) {
        if (!read_slots(file, slots, size, &offset, &table.capacity, &count))
            return false;
        for (size_t i = 0; i < count; i++) {
            memcpy(&tally, slots + i * size, size);
            if (tally.stack)
                add_tally(places, &tally, file->header.resets);
        }
    }
    return true;
}

/* All counters come before any tally, so that they are read at nearly the same time. `places`
 * may be NULL. */
static bool read_accounts(struct live_file *file, struct exp_stats_totals *totals,
                          struct place_sums *places)
{
    struct exp_stats_account account;
    uint64_t *tables = NULL;
    size_t table_count = 0;
    uint64_t offset = file->header.accounts;
    while (offset && read_record(file, &account, sizeof account, offset) &&
           (account.older < offset || is_damaged(file, offset))) {
        exp_stats_totals_add(totals, &account);
        if (places && account.tallies)
            *MEM_APPEND(tables, table_count) = account.tallies;
        offset = account.older;
    }
    exp_stats_totals_finish(totals, &file->header);
    bool is_whole = !offset;
    for (size_t i = 0; is_whole && i < table_count; i++)
        is_whole = read_tallies(file, tables[i], places);
    free(tables);
    return is_whole;
}

static int by_live_bytes(const void *left, const void *right)
{
    const struct exp_stats_place *a = left, *b = right;
    if (a->live_bytes != b->live_bytes)
        return a->live_bytes < b->live_bytes ? 1 : -1;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? 1 : -1;
    return (a->stack > b->stack) - (a->stack < b->stack);
}

static void list_places(struct exp_statistics *stats, const struct place_sums *places,
                        bool with_idle)
{
    stats->places = mem_zeroed(places->count + 1, sizeof *stats->places);
    for (size_t i = 0; i < places->count; i++) {
        const struct exp_stats_tally *sum = &places->sums[i];
        if (with_idle || !exp_stats_is_idle(sum))
            stats->places[stats->place_count++] =
                (struct exp_stats_place){.stack = sum->stack,
                                         .time = sum->time,
                                         .live_blocks = exp_stats_blocks_of(sum),
                                         .live_bytes = exp_stats_bytes_of(sum),
                                         .allocations = sum->allocations,
                                         .bytes = sum->bytes,
                                         .frees = sum->frees,
                                         .freed_bytes = sum->freed_bytes,
                                         .in_time = sum->in_time,
                                         .in_bytes = sum->in_bytes,
                                         .in_generations = sum->in_generations};
    }
}

static bool read_figures(struct live_file *file, struct exp_statistics *stats, bool with_idle)
{
    struct place_sums places = {0};
    bool is_read = read_accounts(file, &stats->totals, &places);
    if (is_read)
        list_places(stats, &places, with_idle);
    id_map_clear(&places.positions);
    free(places.sums);
    return is_read;
}

bool exp_stats_glance(int descriptor, bool with_places, struct exp_statistics *stats)
{
    struct exp_error ignored;
    struct live_file file = {.directory = ".", .error = &ignored, .descriptor = descriptor};
    *stats = (struct exp_statistics){0};
    bool is_read = read_header(&file) && (with_places ? read_figures(&file, stats, true)
                                                      : read_accounts(&file, &stats->totals, NULL));
    stats->resets = file.header.resets;
    return is_read;
}

static void warn(struct exp_statistics *stats, char *text)
{
    string_list_add(&stats->warnings, text);
    free(text);
}

static void list_warnings(struct exp_statistics *stats, const struct live_file *file, uint32_t pid)
{
    if (file->header.overflow_error)
        warn(stats,
             mem_format("the live figures of process %" PRIu32 " are incomplete, since their "
                        "file could not grow: %s",
                        pid, strerror((int)file->header.overflow_error)));
    if (file->header.lost)
        warn(stats, mem_format("the live figures of process %" PRIu32 " lack %" PRIu64
                               " allocations, since memory ran out",
                               pid, file->header.lost));
    if (file->header.resets)
        warn(stats,
             mem_format("process %" PRIu32 " has reset its live figures: totals and the peak "
                        "count from then",
                        pid));
}

static uint64_t reading_time(const struct exp_process *process)
{
    const struct exp_tree *tree = process->experiment->tree;
    if (process->stop.reason != EXP_STOP_NONE)
        return process->stop.time;
    return process->running && tree ? exp_clock_now(&tree->clock) : process->control.end_time;
}

static void take_later_time(const struct exp_stats_block *block, void *latest)
{
    *(uint64_t *)latest = MAX(*(uint64_t *)latest, block->time);
}

static uint64_t last_sign_of_life(const struct exp_process *process, const struct live_file *file)
{
    struct exp_error ignored; /* it is for whoever asks for the blocks */
    uint64_t latest = MAX(process->control.start_time, file->header.seen_time);
    exp_stats_each_block(process->directory, 0, take_later_time, &latest, &ignored);
    return latest;
}

bool exp_stats_read(const struct exp_process *process, struct exp_statistics *stats,
                    struct exp_error *error)
{
    struct live_file file;
    *stats = (struct exp_statistics){.time = reading_time(process)};
    bool is_read = open_file(&file, process->directory, error) && read_figures(&file, stats, false);
    if (is_read) {
        stats->resets = file.header.resets;
        stats->generation = file.header.generation;
        stats->has_only_times = is_first_version(&file);
        stats->sample_bytes = file.header.sample_bytes;
        stats->thread_count = file.header.threads || !stats->totals.work
                                  ? file.header.threads
                                  : stats->totals.account_count;
        if (stats->time <= process->control.start_time)
            stats->time = last_sign_of_life(process, &file);
        qsort(stats->places, stats->place_count, sizeof *stats->places, by_live_bytes);
        list_warnings(stats, &file, process->pid);
    }
    exp_close_file(file.descriptor);
    return is_read;
}

void exp_stats_release(struct exp_statistics *stats)
{
    free(stats->places);
    string_list_clear(&stats->warnings);
    *stats = (struct exp_statistics){0};
}

/* Blocks and releases lie alike in a list of tables, and their slots start with their times. */
struct slot_walk {
    size_t slot_size;
    void (*visit)(const struct slot_walk *walk, const void *slot);
    uint64_t stack;
    void (*visit_block)(const struct exp_stats_block *block, void *context);
    void (*visit_release)(uint64_t address, uint64_t time, void *context);
    void *context;
};
_Static_assert(sizeof(struct exp_stats_block_table) == sizeof(struct exp_stats_release_table),
               "one walk reads both");

static bool walk_slots(struct live_file *file, uint64_t offset, uint64_t capacity,
                       const struct slot_walk *walk)
{
    uint64_t words[SLOTS_PER_READ * sizeof(struct exp_stats_block) / sizeof(uint64_t)];
    for (size_t count; capacity;) {
        if (!read_slots(file, words, walk->slot_size, &offset, &capacity, &count))
            return false;
        for (const uint64_t *slot = words; count--; slot += walk->slot_size / sizeof *slot)
            if (*slot)
                walk->visit(walk, slot);
    }
    return true;
}

static bool walk_tables(const char *directory, struct slot_walk *walk, struct exp_error *error)
{
    struct live_file file;
    struct exp_stats_block_table table;
    bool is_open = open_file(&file, directory, error);
    if (walk->visit_block && is_first_version(&file))
        walk->slot_size = EXP_STATS_FIRST_BLOCK_SIZE;
    uint64_t offset = walk->visit_block ? file.header.block_tables : file.header.release_tables;
    while (is_open && offset && read_record(&file, &table, sizeof table, offset) &&
           (table.older < offset || is_damaged(&file, offset)) &&
           walk_slots(&file, offset + sizeof table, table.capacity, walk))
        offset = table.older;
    exp_close_file(file.descriptor);
    return is_open && !offset;
}

static void pass_block(const struct slot_walk *walk, const void *slot)
{
    struct exp_stats_block block = {0};
    memcpy(&block, slot, walk->slot_size);
    if (!walk->stack || block.stack == walk->stack)
        walk->visit_block(&block, walk->context);
}

bool exp_stats_each_block(const char *directory, uint64_t stack,
                          void (*visit)(const struct exp_stats_block *block, void *context),
                          void *context, struct exp_error *error)
{
    struct slot_walk walk = {sizeof(struct exp_stats_block), pass_block, .stack = stack,
                             .visit_block = visit, .context = context};
    return walk_tables(directory, &walk, error);
}

static void pass_release(const struct slot_walk *walk, const void *slot)
{
    const struct exp_stats_release_slot *release = slot;
    walk->visit_release(release->address, release->time, walk->context);
}

bool exp_stats_each_release(const char *directory,
                            void (*visit)(uint64_t address, uint64_t time, void *context),
                            void *context, struct exp_error *error)
{
    struct slot_walk walk = {sizeof(struct exp_stats_release_slot), pass_release,
                             .visit_release = visit, .context = context};
    return walk_tables(directory, &walk, error);
}
