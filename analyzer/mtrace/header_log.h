/* A stream's header as events of log.xml, and back. */
#pragma once

#include "analyzer/mtrace/output.h"
#include "analyzer/mtrace/recorder.h"
#include "experiments/read/experiment.h"

void mtrace_log_prolog(struct recorder *recorder, const struct mtrace_prolog *prolog);
void mtrace_log_row(struct recorder *recorder, const struct mtrace_row *row);

/* Writes as much of the header as was imported. */
bool mtrace_rebuild_header(const struct exp_process *process, struct mtrace_output *output,
                           struct exp_error *error);
