#include "analyzer/mtrace/export.h"

#include "experiments/base/interrupt.h"

enum { POLL_MILLISECONDS = 50 };

bool mtrace_export_packets(const struct mtrace_export *export, mtrace_batch_handler *handler,
                           void *context, uint64_t *end_time, struct exp_error *error)
{
    struct exp_cursor *cursor = exp_cursor_create(export->process->experiment, export->process);
    bool fine = true, more = true;
    *end_time = 0;
    while (fine && more) {
        struct exp_batch batch;
        switch (exp_cursor_next(cursor, &batch, error)) {
        case EXP_STEP_PACKETS:
            fine = handler(context, &batch, error);
            more = !export->output->failure && (!export->follow || interrupt_wait(-1, 0, 0));
            break;
        case EXP_STEP_PROCESS_BEGIN:
            break;
        case EXP_STEP_CAUGHT_UP:
            fine = mtrace_output_flush(export->output, error);
            more = export->follow && interrupt_wait(-1, 0, POLL_MILLISECONDS);
            break;
        case EXP_STEP_PROCESS_END:
            *end_time = batch.time;
            more = false;
            break;
        case EXP_STEP_DONE:
            more = false;
            break;
        case EXP_STEP_ERROR:
            fine = false;
            break;
        }
    }
    exp_cursor_destroy(cursor);
    return fine;
}
