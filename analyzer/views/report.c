#include "analyzer/views/report.h"

#include "analyzer/query/patterns.h"

const struct string_list *report_subjects(const struct report *report)
{
    return report->asked->subjects.count ? &report->asked->subjects
                                         : &report->found->model->selection->functions;
}

bool report_is_about(const struct report *report, const struct source_frame *frame)
{
    return subjects_match(report_subjects(report), frame);
}

bool report_abridges(const struct report *report)
{
    return report->output->format == FORMAT_TEXT && report->asked->frame_limit;
}

size_t report_limit(const struct report *report, size_t count, size_t usual)
{
    uint64_t limit = report->asked->limit == LIMIT_DEFAULT ? usual : report->asked->limit;
    return limit && limit < count ? limit : count;
}

enum metric report_sort(const struct report *report, enum metric usual)
{
    if (report->asked->sort != SORT_DEFAULT)
        return report->asked->sort;
    return report->found->model->selection->at && !metric_is_class(usual) ? METRIC_LEAKED_BYTES
                                                                          : usual;
}

struct table *report_table(const struct report *report, const char *key, const char *title,
                           const struct column *columns, size_t column_count)
{
    return figures_table_begin(report->output, report->found, report->asked->sort, key, title,
                               columns, column_count);
}

void report_omitted(const struct report *report, size_t count, const char *singular,
                    const char *plural)
{
    if (report->output->format == FORMAT_JSON)
        json_unsigned(&report->output->json, "omitted", count);
    else if (report->output->format == FORMAT_TEXT && count)
        fprintf(report->output->file, "  ... and %s more %s (--limit 0 shows all)\n",
                text_count(count).text, count == 1 ? singular : plural);
}
