/* Imports the stream of an Erlang VM. */
#include "analyzer/mtrace/erlang_frames.h"
#include "analyzer/mtrace/header_log.h"
#include "analyzer/mtrace/import.h"
#include "analyzer/mtrace/records.h"
#include "experiments/base/id_map.h"
#include "experiments/base/safe_text.h"

#include <inttypes.h>
#include <stdlib.h>

/* Readers hold the log in memory. Both leave room for full tables. */
#define MAX_HEADER_ROWS (2 * MTRACE_INDEX_COUNT + 4096)
#define MAX_HEADER_SIZE (32 * 1024 * 1024)
/* How far into the body to look for a sign of packed types. */
#define PACKING_LOOKAHEAD 65536
/* About 146 years. A TIME_INC that would pass the first moves no clock; nothing passes the last. */
#define LATEST_JUMP (UINT64_C(1) << 62)
#define LATEST_TIME ((uint64_t)INT64_MAX - 1000 * MTRACE_MAX_DT)

struct importer {
    struct mtrace_input *input;
    struct recorder *recorder;
    struct mtrace_decoder decoder;
    struct erlang_frames *frames;
    struct id_map live_types; /* version 1 only: each live block's type, by address */
    bool dropped_a_jump;
};

static enum mtrace_status refuse(struct importer *importer, const char *cause)
{
    importer->decoder.used = 0;
    (void)snprintf(importer->decoder.cause, sizeof importer->decoder.cause, "%s", cause);
    return MTRACE_BAD;
}

static char *string_of(struct mtrace_bytes bytes)
{
    return mem_substring(bytes.length ? (const char *)bytes.data : "", bytes.length);
}

static void begin_recording(struct recorder *recorder, const struct mtrace_prolog *prolog)
{
    char *node = string_of(prolog->node), *host = string_of(prolog->host);
    char *pid = string_of(prolog->pid);
    recorder_begin(recorder,
                   (struct exp_log_head){
                       .start_unix_seconds =
                           prolog->start_gigaseconds * UINT64_C(1000000000) + prolog->start_seconds,
                       .host = host,
                       .source = MTRACE_ERLANG_SOURCE,
                       .pid = strtoul(pid, NULL, 10),
                       .arguments = (const char *[]){*node ? node : "erl", NULL},
                   });
    free(node);
    free(host);
    free(pid);
}

static enum mtrace_status read_prolog(struct importer *importer)
{
    struct mtrace_input *input = importer->input;
    struct mtrace_prolog prolog;
    enum mtrace_status status;
    do
        status = mtrace_decode_prolog(&importer->decoder, input->view, &prolog);
    while (status == MTRACE_SHORT && mtrace_input_more(input));
    if (status == MTRACE_SHORT && input->end != MTRACE_INPUT_FAILED)
        begin_recording(importer->recorder, &(struct mtrace_prolog){0});
    if (status != MTRACE_WHOLE)
        return status;
    begin_recording(importer->recorder, &prolog);
    mtrace_log_prolog(importer->recorder, &prolog);
    importer->frames = erlang_frames_create(importer->recorder, prolog.segment_id);
    mtrace_input_skip(input, importer->decoder.used);
    return MTRACE_WHOLE;
}

static enum mtrace_status read_tables(struct importer *importer)
{
    struct mtrace_input *input = importer->input;
    for (size_t count = 0; count < MAX_HEADER_ROWS && input->offset < MAX_HEADER_SIZE; count++) {
        struct mtrace_row row;
        enum mtrace_status status;
        do
            status = mtrace_decode_row(&importer->decoder, input->view, &row);
        while (status == MTRACE_SHORT && mtrace_input_more(input));
        if (status != MTRACE_WHOLE)
            return status;
        mtrace_log_row(importer->recorder, &row);
        erlang_frames_add_row(importer->frames, &row);
        mtrace_input_skip(input, importer->decoder.used);
        if (row.tag == MTRACE_ROW_END)
            return MTRACE_WHOLE;
    }
    return refuse(importer, "the header is longer than 135,168 table entries or 32 MiB");
}

static bool ends_stream(const struct mtrace_entry *entry)
{
    return entry->tag == MTRACE_EXIT || entry->tag == MTRACE_STOP;
}

static void learn_packing(struct importer *importer)
{
    struct mtrace_input *input = importer->input;
    for (size_t seen = 0; seen < PACKING_LOOKAHEAD;) {
        struct mtrace_bytes rest = {input->view.data + seen, input->view.length - seen};
        struct mtrace_entry entry;
        enum mtrace_status status = mtrace_decode_entry(&importer->decoder, rest, &entry);
        if (status == MTRACE_SHORT && mtrace_input_more(input))
            continue;
        if (status != MTRACE_WHOLE || ends_stream(&entry) ||
            (mtrace_is_block(entry.tag) &&
             erlang_frames_learn_packing(importer->frames, entry.field[MTRACE_TYPE])))
            return;
        seen += importer->decoder.used;
    }
}

/* Makes a version 1 entry what a later VM would have sent. */
static void modernize(struct id_map *live_types, struct mtrace_entry *entry)
{
    uint64_t *field = entry->field;
    if (entry->untyped)
        field[MTRACE_TYPE] = id_map_get(live_types, field[MTRACE_OLD]);
    if (field[MTRACE_OLD] && (field[MTRACE_NEW] || !field[MTRACE_SIZE]))
        id_map_remove(live_types, field[MTRACE_OLD]);
    if (field[MTRACE_NEW] && field[MTRACE_TYPE])
        id_map_put(live_types, field[MTRACE_NEW], field[MTRACE_TYPE]);
    entry->widths = mtrace_least_widths(entry);
}

static void jump_clock(struct importer *importer, const struct mtrace_entry *entry)
{
    struct recorder *recorder = importer->recorder;
    uint64_t jump = entry->field[MTRACE_SECS] * MTRACE_MICROSECONDS + entry->field[MTRACE_USECS];
    if (recorder->time + 1000 * jump <= LATEST_JUMP) {
        recorder->time += 1000 * jump;
    } else if (!importer->dropped_a_jump) {
        importer->dropped_a_jump = true;
        recorder_warn(recorder, "time",
                      "%s: at byte %" PRIu64 " the stream's clock passes 146 "
                      "years; later times are too small",
                      importer->input->name, importer->input->offset);
    }
}

static void record_entry(struct importer *importer, struct mtrace_entry *entry)
{
    if (importer->decoder.major == 1)
        modernize(&importer->live_types, entry);
    if (entry->tag == MTRACE_TIME_INC)
        jump_clock(importer, entry);
    importer->recorder->time += 1000 * entry->field[MTRACE_DT];
    Heap_packet packet = {.stack = erlang_frames_stack(importer->frames, entry)};
    size_t piece_offset = 0;
    do {
        mtrace_entry_to_packet(entry, piece_offset, &packet);
        recorder_packet(importer->recorder, &packet);
        piece_offset += MTRACE_EXTENSION_PIECE;
    } while (entry->tag == MTRACE_EXTENSION && piece_offset < entry->extension.length);
    if (entry->tag == MTRACE_EXIT)
        recorder_exit(importer->recorder, entry->field[MTRACE_STATUS]);
    if (entry->tag == MTRACE_STOP)
        recorder_stop(importer->recorder);
}

static enum mtrace_status read_body(struct importer *importer)
{
    struct mtrace_input *input = importer->input;
    if (importer->decoder.major == 2)
        learn_packing(importer);
    while (!importer->recorder->failure) {
        struct mtrace_entry entry;
        enum mtrace_status status = mtrace_decode_entry(&importer->decoder, input->view, &entry);
        if (status == MTRACE_SHORT && mtrace_input_more(input))
            continue;
        if (status != MTRACE_WHOLE)
            return status;
        if (importer->recorder->time > LATEST_TIME)
            return refuse(importer, "impossible time: more than 292 years after the start");
        record_entry(importer, &entry);
        mtrace_input_skip(input, importer->decoder.used);
        if (ends_stream(&entry))
            break;
    }
    return MTRACE_WHOLE;
}

static void warn_of_cut(const struct importer *importer, bool in_header)
{
    const struct mtrace_input *input = importer->input;
    uint64_t length = input->offset + input->view.length;
    const char *where = !length              ? "it is empty"
                        : in_header          ? "inside its header"
                        : input->view.length ? "inside an entry"
                                             : "without an EXIT or STOP entry";
    recorder_warn(importer->recorder, "cut",
                  "%s: the stream is cut short at byte %" PRIu64 ", %s (%s); blocks live there "
                  "count as leaked",
                  input->name, length, where,
                  input->cause ? input->cause : "a killed VM loses its last entries");
}

/* A peer need not hang up after its last entry, so it is not waited for. */
static void check_end(const struct importer *importer)
{
    struct mtrace_input *input = importer->input;
    if (input->view.length || (!input->is_socket && mtrace_input_more(input)))
        recorder_warn(importer->recorder, "trailing_bytes",
                      "%s: the stream ends at byte %" PRIu64 "; what follows was not imported",
                      input->name, input->offset);
}

bool mtrace_import_erlang(struct mtrace_input *input, struct recorder *recorder,
                          struct exp_error *error)
{
    struct importer importer = {.input = input, .recorder = recorder};
    enum mtrace_status status = read_prolog(&importer);
    if (status == MTRACE_WHOLE)
        status = read_tables(&importer);
    bool in_header = status != MTRACE_WHOLE;
    if (!in_header)
        status = read_body(&importer);
    if (status == MTRACE_SHORT && input->end != MTRACE_INPUT_FAILED)
        warn_of_cut(&importer, in_header);
    if (status == MTRACE_WHOLE && !recorder->failure)
        check_end(&importer);

    if (importer.frames) {
        size_t unlisted = erlang_frames_unlisted_types(importer.frames);
        if (unlisted)
            recorder_warn(recorder, "unlisted_types",
                          "%s: the header lacks %zu block type%s, shown by number", input->name,
                          unlisted, text_plural(unlisted));
        erlang_frames_destroy(importer.frames);
    }
    id_map_clear(&importer.live_types);
    return status != MTRACE_BAD ||
           exp_fail(error, "%s: at byte %" PRIu64 ": %s", input->name,
                    input->offset + importer.decoder.used, importer.decoder.cause);
}
