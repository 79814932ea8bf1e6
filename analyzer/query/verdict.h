/* Whether what a stack or a place has left is a leak that matters. */
#pragma once

#include "analyzer/model/trend.h"

enum verdict { VERDICT_ONE_OFF, VERDICT_LEVELLED_OFF, VERDICT_GROWING, VERDICT_UNKNOWN };

/* The rule is stated in doc/analyzer.md. */
enum verdict trend_verdict(const struct trend *trend, const struct figures *figures);
const char *verdict_name(enum verdict verdict);
