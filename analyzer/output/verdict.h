/* A verdict and its evidence, in each format. */
#pragma once

#include "analyzer/output/table.h"
#include "analyzer/query/verdict.h"
#include "experiments/base/safe_text.h"

// clang-format off
#define VERDICT_COLUMNS {"verdict", NULL, COLUMN_TEXT}, {"growth_rate", NULL, COLUMN_NUMBER}
// clang-format on

/* With its rate if it has one. */
struct short_text verdict_text(const struct verdict *verdict);
/* Such as "0 of 20,000 freed", and where it grows. For the caller to free. */
char *verdict_evidence(const struct model *model, const struct verdict *verdict);
/* The members `verdict`, `growth_rate` and `evidence`, unless there is no verdict. */
void json_verdict(struct json *json, const struct model *model, const struct verdict *verdict);
void table_verdict(struct table *table, const struct verdict *verdict);
