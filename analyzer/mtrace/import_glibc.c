/* Imports the text log of glibc's mtrace(), so that its leaks are those of glibc's script. */
#include "analyzer/mtrace/glibc_callers.h"
#include "analyzer/mtrace/glibc_line.h"
#include "analyzer/mtrace/import.h"
#include "experiments/base/id_map.h"
#include "experiments/base/safe_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
enum { MAX_LINE_LENGTH = 65536, MARK_LENGTH = 3, NANOSECONDS_A_CALL = 1000 };

/* Lines that had something wrong with them. */
struct tally {
    uint64_t count, first_line;
};

struct importer {
    struct mtrace_input *input;
    struct recorder *recorder;
    struct glibc_callers *callers;
    struct id_map live;
    uint64_t moving_from; /* the address of a `<` line that waits for its `>` */
    uint64_t line_number;
    struct tally unreadable, duplicates;
    char text[MAX_LINE_LENGTH + 1];
};

static size_t mark_length(struct mtrace_bytes view)
{
    bool marked = view.length >= MARK_LENGTH && !memcmp(view.data, BYTE_ORDER_MARK, MARK_LENGTH);
    return marked ? MARK_LENGTH : 0;
}

bool mtrace_is_glibc_log(struct mtrace_input *input)
{
    while (input->view.length < MARK_LENGTH && mtrace_input_more(input))
        continue;
    for (size_t i = mark_length(input->view); i < MAX_LINE_LENGTH; i++) {
        while (input->view.length < i + 2 && mtrace_input_more(input))
            continue;
        if (i >= input->view.length)
            return false;
        const uint8_t *text = input->view.data + i;
        if (!isspace(text[0]))
            return text[0] && strchr("=@+-<>!", text[0]) &&
                   (i + 1 == input->view.length || isblank(text[1]));
    }
    return false;
}

static void count_line(struct tally *tally, uint64_t line_number)
{
    if (!tally->count++)
        tally->first_line = line_number;
}

static void record(struct importer *importer, Heap_packet *packet, enum exp_entry entry_point)
{
    packet->flags |= entry_point << EXP_FLAG_ENTRY_SHIFT;
    importer->recorder->time += NANOSECONDS_A_CALL;
    recorder_packet(importer->recorder, packet);
}

static void record_free(struct importer *importer, uint64_t address, enum exp_entry entry_point)
{
    if (!address)
        return;
    id_map_remove(&importer->live, address);
    Heap_packet packet = {.type = EXP_HEAP_FREE, .address = address, .stack = EXP_STACK_NONE};
    record(importer, &packet, entry_point);
}

/* `old` is the block that a realloc gives up, or 0. */
static void record_allocation(struct importer *importer, const struct glibc_line *line,
                              uint64_t old)
{
    bool moves = line->operation != GLIBC_ALLOC;
    Heap_packet packet = {.type = moves ? EXP_HEAP_REALLOC : EXP_HEAP_ALLOC,
                          .size = line->size,
                          .address = line->address,
                          .old_address = old};
    if (line->operation == GLIBC_REALLOC_FAILED || !line->address) {
        packet.flags = EXP_FLAG_FAILED;
        packet.old_address = line->address;
        packet.address = 0;
    } else {
        if (old)
            id_map_remove(&importer->live, old);
        if (id_map_get(&importer->live, line->address)) {
            count_line(&importer->duplicates, importer->line_number);
            record_free(importer, old, EXP_ENTRY_REALLOC);
            return;
        }
        id_map_put(&importer->live, line->address, 1);
    }
    packet.stack = glibc_callers_stack(importer->callers, line->caller, importer->input->view);
    record(importer, &packet, moves ? EXP_ENTRY_REALLOC : EXP_ENTRY_MALLOC);
}

static void record_line(struct importer *importer, const struct glibc_line *line)
{
    if (line->operation == GLIBC_REMARK)
        return;
    uint64_t old = importer->moving_from;
    importer->moving_from = 0;
    if (line->operation != GLIBC_REALLOC_TO || !line->address) {
        record_free(importer, old, EXP_ENTRY_REALLOC);
        old = 0;
    }
    if (line->operation == GLIBC_REALLOC_FROM)
        importer->moving_from = line->address;
    else if (line->operation == GLIBC_FREE)
        record_free(importer, line->address, EXP_ENTRY_FREE);
    else
        record_allocation(importer, line, old);
}

/* The length of the next line without its end; over MAX_LINE_LENGTH if it is too long. */
static size_t find_line(struct mtrace_input *input)
{
    size_t length = 0;
    do {
        const uint8_t *data = input->view.data;
        while (length < input->view.length && data[length] != '\n' && data[length] != '\r')
            length++;
    } while (length == input->view.length && length <= MAX_LINE_LENGTH && mtrace_input_more(input));
    return length;
}

static void skip_line(struct mtrace_input *input, size_t length)
{
    mtrace_input_skip(input, length);
    for (const char *end = "\r\n"; *end; end++) {
        if ((input->view.length || mtrace_input_more(input)) &&
            input->view.data[0] == (uint8_t)*end)
            mtrace_input_skip(input, 1);
    }
}

static bool read_lines(struct importer *importer, struct exp_error *error)
{
    struct mtrace_input *input = importer->input;
    while (!importer->recorder->failure) {
        size_t length = find_line(input);
        importer->line_number++;
        if (length > MAX_LINE_LENGTH)
            return exp_fail(error, "%s: line %" PRIu64 ", at byte %" PRIu64 ", is over %d bytes",
                            input->name, importer->line_number, input->offset, MAX_LINE_LENGTH);
        /* Where the input broke off, a line without an end may have lost digits. */
        if (length == input->view.length && (!length || input->end != MTRACE_INPUT_COMPLETE))
            break;
        memcpy(importer->text, input->view.data, length);
        importer->text[length] = '\0';
        struct glibc_line line;
        if (strlen(importer->text) == length && glibc_parse_line(importer->text, &line))
            record_line(importer, &line);
        else
            count_line(&importer->unreadable, importer->line_number);
        skip_line(input, length);
    }
    return true;
}

static void warn_of(const struct importer *importer, const struct tally *tally, const char *code,
                    const char *fault)
{
    if (tally->count)
        recorder_warn(importer->recorder, code,
                      "%s: skipped %" PRIu64 " line%s, first line %" PRIu64 ": %s",
                      importer->input->name, tally->count, text_plural(tally->count),
                      tally->first_line, fault);
}

bool mtrace_import_glibc(struct mtrace_input *input, struct recorder *recorder,
                         struct exp_error *error)
{
    recorder_begin(recorder, (struct exp_log_head){
                                 .start_unix_seconds = input->modified,
                                 .source = "glibc-mtrace",
                                 .arguments = (const char *[]){basename(input->name), NULL},
                             });
    recorder_note(recorder, "no_times",
                  "glibc's log has no times, threads or stacks: each call counts as 1 microsecond, "
                  "and has one caller.");
    struct importer *importer = mem_zeroed(1, sizeof *importer);
    importer->input = input;
    importer->recorder = recorder;
    importer->callers = glibc_callers_create(recorder, input->modified);
    mtrace_input_skip(input, mark_length(input->view));
    bool understood = read_lines(importer, error);
    record_free(importer, importer->moving_from, EXP_ENTRY_REALLOC);

    warn_of(importer, &importer->unreadable, "unreadable_lines",
            "cut short, or no call that mtrace() logs");
    warn_of(importer, &importer->duplicates, "duplicates",
            "an address is allocated twice; the first block stays, as in glibc's script");
    if (input->end == MTRACE_INPUT_BROKEN_OFF)
        recorder_warn(recorder, "cut", "%s: the log is cut short in line %" PRIu64 " (%s)",
                      input->name, importer->line_number, input->cause);
    glibc_callers_destroy(importer->callers);
    id_map_clear(&importer->live);
    free(importer);
    return understood;
}
