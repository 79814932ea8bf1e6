#include "analyzer/views/verdicts.h"

#include <math.h>

static uint64_t growth_rate(const struct trend *trend)
{
    return (uint64_t)fmin(trend->rate + 0.5, 0x1p63);
}

struct short_text leak_verdict_text(const struct trend *trend, const struct figures *figures)
{
    enum verdict verdict = trend_verdict(trend, figures);
    struct short_text result;
    if (verdict == VERDICT_GROWING && trend->rate > 0)
        snprintf(result.text, sizeof result.text, "growing by %.12s/s",
                 text_bytes(growth_rate(trend)).text);
    else
        snprintf(result.text, sizeof result.text, "%s", verdict_name(verdict));
    return result;
}

void json_leak_verdict(struct json *json, const struct trend *trend, const struct figures *figures)
{
    enum verdict verdict = trend_verdict(trend, figures);
    json_string(json, "verdict", verdict_name(verdict));
    if (verdict == VERDICT_GROWING && trend->rate > 0)
        json_real(json, "growth_rate", trend->rate);
}

void table_leak_verdict(struct table *table, const struct trend *trend,
                        const struct figures *figures)
{
    enum verdict verdict = trend_verdict(trend, figures);
    table_text(table, figures->leaked_blocks ? verdict_name(verdict) : NULL);
    table_real(table, verdict == VERDICT_GROWING && trend->rate > 0 ? trend->rate : NAN);
}
