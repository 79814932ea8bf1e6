#include "libcollector/modules/live/table.h"

#include "experiments/write/syscall.h"
#include "experiments/write/xml.h"
#include "libcollector/modules/live/accounts.h"
#include "libcollector/modules/live/places.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <time.h>

enum { BUFFER_SIZE = 64 * 1024, COLUMN_WIDTH = 15, STALL_SECONDS = 5 };

struct output {
    int descriptor, error;
    bool is_csv, has_cell;
    size_t length;
    char buffer[BUFFER_SIZE];
};

static void flush(struct output *out)
{
    for (size_t done = 0; done < out->length && !out->error;) {
        long result = EXP_SYSCALL(write, out->descriptor, out->buffer + done, out->length - done);
        struct pollfd wait = {.fd = out->descriptor, .events = POLLOUT};
        struct timespec limit = {.tv_sec = STALL_SECONDS};
        if (result > 0)
            done += (size_t)result;
        else if (result != -EINTR &&
                 (result != -EAGAIN || EXP_SYSCALL(ppoll, &wait, 1, &limit) == 0))
            out->error = result ? exp_syscall_error(result) : EIO;
    }
    out->length = 0;
}

static void put_byte(struct output *out, char byte)
{
    if (out->length == BUFFER_SIZE)
        flush(out);
    out->buffer[out->length++] = byte;
}

static void put(struct output *out, const char *text)
{
    while (*text)
        put_byte(out, *text++);
}

static void start_cell(struct output *out)
{
    if (out->has_cell)
        put_byte(out, out->is_csv ? ',' : ' ');
    out->has_cell = true;
}

static void end_row(struct output *out)
{
    put_byte(out, '\n');
    out->has_cell = false;
}

static void put_cell(struct output *out, const char *text)
{
    start_cell(out);
    for (size_t width = strlen(text); !out->is_csv && width < COLUMN_WIDTH; width++)
        put_byte(out, ' ');
    put(out, text);
}

struct digits {
    char text[sizeof "18446744073709551615.000"];
};

static struct digits whole(uint64_t value)
{
    struct digits digits;
    struct exp_text text = exp_text_in(digits.text, sizeof digits.text);
    exp_text_add_number(&text, value, 10, 1);
    return digits;
}

static struct digits fractional(double value)
{
    struct digits digits;
    struct exp_text text = exp_text_in(digits.text, sizeof digits.text);
    uint64_t thousandths = (uint64_t)(value * 1000 + 0.5);
    exp_text_add_number(&text, thousandths / 1000, 10, 1);
    exp_text_add(&text, ".");
    exp_text_add_number(&text, thousandths % 1000, 10, 3);
    return digits;
}

static void put_quoted(struct output *out, const char *text)
{
    /* A spreadsheet would run these as formulas. */
    put(out, *text && strchr("=+-@", *text) ? "\"'" : "\"");
    for (; *text; text++) {
        if (*text == '"')
            put_byte(out, '"');
        put_byte(out, *text);
    }
    put_byte(out, '"');
}

static void put_figure(struct output *out, const char *name, uint64_t value)
{
    put(out, "# ");
    put(out, name);
    put(out, " ");
    put(out, whole(value).text);
    put(out, "\n");
}

static void put_totals(struct output *out)
{
    struct exp_stats_totals totals;
    accounts_totals(&totals);
    put_figure(out, "pid", statistics.pid);
    if (statistics.sample_bytes) {
        put(out, "# The figures are estimates from a sample of the blocks.\n");
        put_figure(out, "sample_bytes", statistics.sample_bytes);
    }
    put_figure(out, "level", totals.level);
    put_figure(out, "peak", totals.peak);
    put_figure(out, "peak_margin", totals.peak_margin);
#define PUT_COUNTER(id, name) put_figure(out, #name, totals.counters[EXP_STATS_##id]);
    EXP_STATS_COUNTERS(PUT_COUNTER)
#undef PUT_COUNTER
    put_figure(out, "segment_bytes", totals.segment_bytes);
    put_figure(out, "lost", totals.lost);
    put_figure(out, "generation", exp_stats_load(&statistics.header->generation));
}

#define COLUMNS(X)                       \
    X(bytes, "bytes", whole)             \
    X(allocations, "allocations", whole) \
    X(freed_bytes, "freed_bytes", whole) \
    X(frees, "frees", whole)             \
    X(live_bytes, "live_bytes", whole)   \
    X(live_blocks, "live_blocks", whole) \
    X(mean_life, "mean_life_ns", whole)  \
    X(longest_life, "longest_life_ns", whole)

#define CSV_COLUMNS(X)                                            \
    X(mean_life_bytes, "mean_life_bytes", whole)                  \
    X(longest_life_bytes, "longest_life_bytes", whole)            \
    X(mean_life_generations, "mean_life_generations", fractional) \
    X(longest_life_generations, "longest_life_generations", whole)

/* In text a location runs to the end of its line, and scripts count the columns before it. So only
 * CSV can have more. */
static void put_row(struct output *out, struct heapledger_place place, const char *location,
                    bool is_title)
{
#define PUT_CELL(member, title, spell) put_cell(out, is_title ? (title) : spell(place.member).text);
    COLUMNS(PUT_CELL)
    start_cell(out);
    (out->is_csv && !is_title ? put_quoted : put)(out, location);
    if (out->is_csv) {
        CSV_COLUMNS(PUT_CELL)
    }
#undef PUT_CELL
    /* CSV has no place for a remark, so a last column says that the figures are estimates. */
    if (out->is_csv && statistics.sample_bytes)
        put_cell(out,
                 is_title ? "estimated_with_sample_bytes" : whole(statistics.sample_bytes).text);
    end_row(out);
}

static void put_table(struct output *out, const struct place_list *places, struct locator *locator)
{
    if (!out->is_csv)
        put_totals(out);
    put_row(out, (struct heapledger_place){0}, "location", true);
    for (size_t i = 0; i < places->count && !out->error; i++)
        put_row(out, places_figures(&places->sums[i]), locator_text(locator, places->sums[i].stack),
                false);
    flush(out);
}

static uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

static void put_table_quietly(struct output *out, const struct place_list *places,
                              struct locator *locator)
{
    uint64_t blocked = signal_bit(SIGPIPE) | signal_bit(SIGXFSZ), previous = 0, pending = 0;
    EXP_SYSCALL(rt_sigprocmask, SIG_BLOCK, &blocked, &previous, sizeof blocked);
    EXP_SYSCALL(rt_sigpending, &pending, sizeof pending);
    put_table(out, places, locator);
    uint64_t raised = out->error == EPIPE ? signal_bit(SIGPIPE) : 0;
    raised = (out->error == EFBIG ? signal_bit(SIGXFSZ) : raised) & ~pending;
    if (raised)
        EXP_SYSCALL(rt_sigtimedwait, &raised, 0, &(struct timespec){0}, sizeof raised);
    EXP_SYSCALL(rt_sigprocmask, SIG_SETMASK, &previous, 0, sizeof previous);
}

int table_write(int descriptor, const struct table_style *style)
{
    int error = ENOMEM;
    struct place_list places;
    struct output *out = HOST->map_memory(sizeof *out);
    struct locator *locator = locator_create(style->naming);
    if (out && locator && places_list(&places, style->min_bytes)) {
        out->descriptor = descriptor;
        out->is_csv = style->format == HEAPLEDGER_CSV;
        put_table_quietly(out, &places, locator);
        error = out->error;
        places_release(&places);
    }
    if (locator)
        locator_destroy(locator);
    if (out)
        HOST->unmap_memory(out, sizeof *out);
    return error;
}
