#include "analyzer/mtrace/import.h"

#include <inttypes.h>

bool mtrace_import(struct mtrace_input *input, struct recorder *recorder, struct exp_error *error)
{
    bool understood = mtrace_is_glibc_log(input) ? mtrace_import_glibc(input, recorder, error)
                                                 : mtrace_import_erlang(input, recorder, error);
    if (input->end == MTRACE_INPUT_FAILED)
        understood = exp_fail(error, "%s: at byte %" PRIu64 ": %s", input->name,
                              input->offset + input->view.length, input->cause);
    if (!understood && recorder->writer.control)
        recorder_log_warning(recorder, "bad_input", error->message);
    return recorder_finish(recorder, error) && understood;
}
