#include "analyzer/query/tallies.h"

#include <stdlib.h>

static void add_frame(struct tally *tally, const struct path *path, size_t depth,
                      const struct row *site)
{
    if (tally->last_site != site->index + 1) {
        figures_add(&tally->inclusive, &site->figures);
        tally->script_bytes += path->has_script ? site->figures.bytes : 0;
    }
    if (!tally->last_site || site->figures.bytes > tally->line_bytes) {
        tally->line = path->lines[depth];
        tally->line_bytes = site->figures.bytes;
    }
    if (depth == path->place)
        figures_add(&tally->exclusive, &site->figures);
    tally->is_plumbing &= depth < path->place || depth >= path->end;
    tally->last_site = site->index + 1;
}

struct tally *tallies_by(struct findings *found, enum grain grain, size_t *count)
{
    const struct outline *outline = &found->outline;
    struct tally *tallies = NULL;
    *count = 0;
    size_t site_count;
    struct row *sites = site_rows(found, &site_count);
    for (const struct row *site = sites; site < sites + site_count; site++) {
        struct path path = site_path(found, site->index);
        while (*count < outline->keys[grain].list.count)
            MEM_APPEND(tallies, *count)->is_plumbing = true;
        for (size_t depth = 0; tallies && depth < path.length; depth++)
            add_frame(&tallies[outline->lines[path.lines[depth]].numbers[grain]], &path, depth,
                      site);
    }
    for (struct tally *tally = tallies; tally && tally < tallies + *count; tally++)
        tally->is_plumbing |= tally->script_bytes > tally->inclusive.bytes / 2 &&
                              frame_is_native(&outline->lines[tally->line].frame);
    free(sites);
    return tallies;
}

struct row *tally_rows(const struct tally *tallies, size_t *count, enum metric metric,
                       bool exclusive, bool with_plumbing)
{
    struct row *rows = mem_zeroed(*count, sizeof *rows);
    size_t kept = 0;
    for (int is_place = true; is_place >= 0; is_place--) {
        size_t first = kept;
        for (uint32_t i = 0; i < *count; i++) {
            const struct tally *tally = &tallies[i];
            if (tally->last_site && (exclusive && tally->exclusive.allocs) == is_place &&
                (with_plumbing || !tally->is_plumbing))
                rows[kept++] = (struct row){is_place ? tally->exclusive : tally->inclusive, i};
        }
        rows_sort(rows + first, kept - first, metric);
    }
    *count = kept;
    return rows;
}
