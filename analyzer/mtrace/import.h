/* Turns a memory trace, an Erlang VM's or glibc's, into an experiment. */
#pragma once

#include "analyzer/mtrace/input.h"
#include "analyzer/mtrace/recorder.h"

/* Recognises the format, reads to the end and finishes the recording. After a failure, what came
 * before the fault is kept. Warnings are left in the recorder. */
bool mtrace_import(struct mtrace_input *input, struct recorder *recorder, struct exp_error *error);

/* The parts of mtrace_import. Each importer begins the recording, and is false on bad input. */
bool mtrace_is_glibc_log(struct mtrace_input *input);
bool mtrace_import_glibc(struct mtrace_input *input, struct recorder *recorder,
                         struct exp_error *error);
bool mtrace_import_erlang(struct mtrace_input *input, struct recorder *recorder,
                          struct exp_error *error);
