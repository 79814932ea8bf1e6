/* The verdict on a leak, in each format. */
#pragma once

#include "analyzer/views/report.h"

/* With its rate if it grows. */
struct short_text leak_verdict_text(const struct trend *trend, const struct figures *figures);
/* The members `verdict` and `growth_rate`. */
void json_leak_verdict(struct json *json, const struct trend *trend, const struct figures *figures);

// clang-format off
#define VERDICT_COLUMNS {"verdict", NULL, COLUMN_TEXT}, {"growth_rate", NULL, COLUMN_NUMBER}
// clang-format on
void table_leak_verdict(struct table *table, const struct trend *trend,
                        const struct figures *figures);
