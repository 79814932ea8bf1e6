/* `analyzer export html`. */
#include "analyzer/commands/export_findings.h"
#include "analyzer/html/document.h"
#include "analyzer/html/part.h"
#include "analyzer/replay/replay.h"

#include <stdlib.h>

enum {
    MOST_PARTS = 48,
    FEWEST_PARTS = 2,
    /* Each part reads the experiment again. Together they may read this much. */
    PART_EVENTS = 40000000,
    EVENTS_PER_PROCESS = 2000,
    LARGEST_PART = 1000000,
    SMALLEST_PART = 50000,
};

struct writer {
    struct page *whole;
    FILE *file;
    size_t room;
};

static void write_dataset(struct writer *writer, struct page *page, const char *scope,
                          size_t most_bytes)
{
    struct dataset dataset = dataset_make(page, most_bytes);
    if (page == writer->whole)
        document_begin(page, writer->file);
    if (page == writer->whole || dataset.size <= writer->room)
        document_add(page->found->kind, scope, &dataset, writer->file);
    writer->room -= MIN(writer->room, dataset.size);
    free(dataset.bytes);
}

static void write_part(struct writer *writer, enum exp_kind kind, const struct page_scope *scope)
{
    struct page_part *part = page_part_create(writer->whole, kind, scope);
    struct exp_error error;
    if (replay_paths(part->found.model, &part->paths, true, &error)) {
        findings_settle(&part->found);
        write_dataset(writer, &part->page, part->scope.id, MIN(writer->room / 2, LARGEST_PART));
    } else {
        command_warn("the page lacks its part for %s: %s", scope ? scope->id : kind_names[kind],
                     error.message);
    }
    page_part_destroy(part);
}

/* The parts for several experiments each read only their own. */
static size_t affordable_parts(const struct model *model)
{
    uint64_t cost =
        (model->event_count + EVENTS_PER_PROCESS * model->process_count) / model->experiment_count;
    return MAX(FEWEST_PARTS, MIN(MOST_PARTS, PART_EVENTS / MAX(cost, 1)));
}

static void write_with_parts(struct page *whole, FILE *file)
{
    const struct findings *found = whole->found;
    struct writer writer = {whole, file, DOCUMENT_ROOM};
    size_t count, most = affordable_parts(found->model);
    struct page_scope *scopes = page_scopes(found, &count);
    write_dataset(&writer, whole, "", DOCUMENT_ROOM - (count ? 3 : 1) * (size_t)LARGEST_PART);
    for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++)
        if (kind != found->kind && page_has_kind(whole, kind))
            write_part(&writer, kind, NULL);
    for (size_t i = 0; i < MIN(count, most) && writer.room >= SMALLEST_PART; i++)
        write_part(&writer, found->kind, &scopes[i]);
    free(scopes);
    document_end(file);
}

static bool export_one(struct analysis *analysis, struct page_options options, const char *path,
                       struct exp_error *error)
{
    struct page page;
    page_init(&page, &analysis->found, options);
    FILE *file = analysis_replay(analysis, error) ? export_open(path, error) : NULL;
    if (file)
        write_with_parts(&page, file);
    page_deinit(&page);
    return file && export_close(analysis, file, path, error);
}

static bool export_comparison(struct analysis *analysis, const char *baseline,
                              struct page_options options, const char *path,
                              struct exp_error *error)
{
    if (analysis->paths.count != 1)
        return exp_fail(error, "--baseline is compared with one experiment");
    if (!analysis_replay_baseline(analysis, baseline, error) || !analysis_replay(analysis, error))
        return false;
    FILE *file = export_open(path, error);
    if (!file)
        return false;
    struct comparison comparison = analysis_compare(analysis);
    options.paths =
        &(struct string_list){(char *[]){(char *)baseline, analysis->paths.items[0]}, 2};
    struct page page;
    page_init_comparison(&page, &comparison, options);
    write_dataset(&(struct writer){&page, file, DOCUMENT_ROOM}, &page, "", DOCUMENT_ROOM);
    document_end(file);
    page_deinit(&page);
    comparison_deinit(&comparison);
    return export_close(analysis, file, path, error);
}

static enum command_status run_html(char **arguments, struct exp_error *error)
{
    struct analysis analysis;
    analysis_init(&analysis);
    const char *path = NULL, *baseline = NULL, *source = NULL;
    const struct command_option options[] = {
        EXPORT_PATH_OPTION(&path),
        {"baseline", "EXPERIMENT", "show what changed since this one, as diff does", &baseline,
         NULL},
        {"source", "on|off", "include the source lines around the frames (default: on)", &source,
         NULL},
        SOURCE_OPTION(&analysis),
        ANALYSIS_OPTIONS(&analysis),
        {0},
    };
    struct page_options page = {&analysis.paths, &analysis.asked.source_directories,
                                .has_source = true};
    bool done = command_parse(arguments, options, &analysis.paths, error) &&
                analysis_parse_source(source, &page.has_source, error) &&
                export_prepare(&analysis, path, error) &&
                (baseline ? export_comparison(&analysis, baseline, page, path, error)
                          : export_one(&analysis, page, path, error));
    analysis_deinit(&analysis);
    return done ? STATUS_DONE : STATUS_ERROR;
}

ANALYZER_EXPORT(html, .name = "html", .usage = EXPORT_USAGE,
                .summary = "a page to investigate in, as one file; also of a diff",
                .run = run_html);
