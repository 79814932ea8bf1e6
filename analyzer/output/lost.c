#include "analyzer/output/lost.h"

#include "analyzer/query/lost.h"
#include "analyzer/query/wrong_frees.h"

#include <stdlib.h>

static bool is_partial(const struct findings *found)
{
    struct scan_coverage coverage = scan_coverage_of(found->model);
    uint64_t of_launchers = launchers_figures(found).unscanned_bytes;
    if (of_launchers && of_launchers == found->totals.unscanned_bytes)
        return coverage.outdated;
    return found->totals.unscanned_bytes || coverage.outdated || coverage.unscanned;
}

static void print_unscanned(const struct findings *found, FILE *file)
{
    struct scan_coverage coverage = scan_coverage_of(found->model);
    fprintf(file, "  %-12s %9s  ", "Not scanned", text_bytes(found->totals.unscanned_bytes).text);
    char *detail = NULL;
    if (coverage.unscanned) {
        fprintf(file, "in %s process%s: ", text_count(coverage.unscanned).text,
                coverage.unscanned == 1 ? "" : "es");
        detail = missing_classes_explained(found);
    } else if (coverage.outdated) {
        fputs("allocated after the last snapshot, at ", file);
        detail = snapshot_moment(found->model, coverage.outdated);
    }
    text_print(file, detail ? detail : "left at an exec, or allocated during the exit");
    fputc('\n', file);
    free(detail);
}

void lost_print_totals(const struct findings *found, FILE *file)
{
    const struct figures *totals = &found->totals;
    if (!totals->has_classes)
        return;
    fprintf(file, "  %-12s %9s  in %s block%s; %s is reachable", "Lost",
            text_bytes(totals->lost_bytes).text, text_count(totals->lost_blocks).text,
            text_plural(totals->lost_blocks), text_bytes(totals->reachable_bytes).text);
    if (totals->possibly_lost_bytes)
        fprintf(file, ", %s possibly lost", text_bytes(totals->possibly_lost_bytes).text);
    fputc('\n', file);
    if (is_partial(found))
        print_unscanned(found, file);
}

static void print_wrong_frees(const struct model *model, FILE *file)
{
    uint64_t counts[FAULT_COUNT] = {0};
    for (size_t i = 0; i < model->wrong_free_count; i++)
        counts[model->wrong_frees[i].fault] += model->wrong_frees[i].count;
    fprintf(file, "  %-12s %9s ", "Wrong frees", text_count(model_wrong_frees(model)).text);
    const char *separator = " ";
    for (enum free_fault fault = 0; fault < FAULT_COUNT; fault++) {
        if (!counts[fault])
            continue;
        fprintf(file, "%s%s %s%s", separator, text_count(counts[fault]).text, fault_title(fault),
                text_plural(counts[fault]));
        separator = ", ";
    }
    fputs(": see the view errors\n", file);
}

static bool lacks_classes(const struct findings *found)
{
    return found->kind == EXP_KIND_MALLOC && !found->totals.has_classes &&
           found->totals.leaked_blocks;
}

void lost_print_remarks(const struct findings *found, FILE *file)
{
    if (lacks_classes(found)) {
        char *reason = missing_classes_explained(found);
        fprintf(file, "  %-12s %9s  %s\n", "Lost", "not known", reason);
        free(reason);
    }
    if (found->model->wrong_free_count)
        print_wrong_frees(found->model, file);
}

size_t lost_lines(const struct findings *found)
{
    return (found->totals.has_classes ? 1 + is_partial(found) : lacks_classes(found)) +
           (found->model->wrong_free_count != 0);
}

void lost_print_nothing(const struct findings *found, FILE *file)
{
    const struct figures *totals = &found->totals;
    struct scan_coverage coverage = scan_coverage_of(found->model);
    const char *qualifier = coverage.unscanned         ? " in the scanned processes"
                            : coverage.outdated        ? " as of that marker"
                            : coverage.may_hide_losses ? " (--scan on looks closer)"
                                                       : "";
    const char *advice = much_is_possibly_lost(totals) ? "See leaks --sort possibly_lost_bytes"
                                                       : "The view holders says who holds the rest";
    if (totals->lost_blocks)
        fputs("  Only blocks of 0 bytes are lost.\n", file);
    else if (!totals->leaked_blocks)
        fputs("  Nothing is lost.\n", file);
    else
        fprintf(file, "  Nothing is %s%s. %s.\n",
                totals->possibly_lost_bytes ? "definitely lost" : "lost", qualifier, advice);
}

static void json_coverage(const struct findings *found, struct json *json)
{
    const struct model *model = found->model;
    const uint64_t *blocks = model->ledgers[found->kind].blocks_by_reach;
    struct scan_coverage coverage = scan_coverage_of(model);
    json_unsigned(json, "processes", coverage.scanned);
    json_unsigned(json, "unscanned_processes", coverage.unscanned);
    if (coverage.lacking) {
        const struct process_scan *scan = coverage.lacking;
        char *reason = gap_explained(scan->gap, &scan->refusal);
        json_string(json, "reason_code", gap_code(scan->gap, &scan->refusal));
        json_string(json, "reason", reason);
        free(reason);
    }
    if (!coverage.scanned)
        return;
    json_real(json, "time", (double)coverage.first_scanned->scan.time / 1e9);
    json_bool(json, "is_earlier", coverage.outdated);
    json_bool(json, "cleared", !coverage.may_hide_losses);
    json_real(json, "pause", (double)coverage.longest_pause / 1e9);
    json_unsigned(json, "indirectly_lost_blocks", blocks[REACH_INDIRECTLY_LOST]);
    json_unsigned(json, "possibly_lost_blocks", blocks[REACH_POSSIBLY_LOST]);
    json_unsigned(json, "reachable_blocks", blocks[REACH_REACHABLE]);
    json_unsigned(json, "covered_blocks", blocks[REACH_COVERED]);
}

void lost_json(const struct findings *found, struct json *json)
{
    if (found->kind != EXP_KIND_MALLOC)
        return;
    json_begin_object(json, "scan");
    json_coverage(found, json);
    json_end_object(json);
    json_unsigned(json, "wrong_frees", model_wrong_frees(found->model));
}
