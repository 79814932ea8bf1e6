#include "libcollector/core/events.h"

#include "experiments/write/log.h"
#include "experiments/write/syscall.h"
#include "libcollector/core/format.h"
#include "libcollector/core/process.h"
#include "libcollector/core/settings.h"

#include <string.h>
#include <sys/utsname.h>

/* Holds a path or a name of which every byte is escaped. */
enum { TEXT_SIZE = 48 * 1024, LONGEST_PHRASE = 4096 };

struct exp_text events_text(void)
{
    static char buffer[TEXT_SIZE];
    return exp_text_in(buffer, sizeof buffer);
}

void events_write_log(const struct exp_text *text)
{
    if (process_has_files() && !text->overflowed)
        process_wrote(exp_writer_log(&process.writer, text->data, text->length));
}

void events_write_map(const struct exp_text *text)
{
    if (process_has_files() && !text->overflowed)
        process_wrote(exp_writer_map(&process.writer, text->data, text->length));
}

void events_log_head(void)
{
    static char cwd[EXP_PATH_SIZE];
    static struct utsname system;
    uint64_t mask = process_lock();
    EXP_SYSCALL(uname, &system);
    struct exp_log_head head = {
        .start_time = process.tree->start_time,
        .start_unix_seconds = process.tree->start_unix_seconds,
        .host = system.nodename,
        .source = "collect",
        .pid = process.pid,
        .parent_pid = (uint32_t)EXP_SYSCALL(getppid),
        .cwd = EXP_SYSCALL(getcwd, cwd, sizeof cwd) > 0 ? cwd : NULL,
        .parameters = settings.text,
        .arguments = process.arguments,
    };
    struct exp_text text = events_text();
    exp_log_head(&text, &head);
    events_write_log(&text);
    process_unlock(mask);
}

static void add_phrase(struct exp_text *text, const char *phrase)
{
    exp_xml_escaped(text, phrase, strnlen(phrase, LONGEST_PHRASE));
}

/* Takes the lock, until end_event. */
static bool begin_event(const char *kind, struct exp_text *text, uint64_t *mask)
{
    if (!process_has_files())
        return false;
    *mask = process_lock();
    *text = events_text();
    exp_xml_event(text, kind, process_elapsed());
    return true;
}

static void end_event(struct exp_text *text, uint64_t mask)
{
    exp_xml_end(text);
    events_write_log(text);
    process_unlock(mask);
}

void events_log_moment(const char *kind)
{
    struct exp_text text;
    uint64_t mask;
    if (begin_event(kind, &text, &mask))
        end_event(&text, mask);
}

void events_log_moment_at(const char *kind, uint64_t time)
{
    uint64_t mask = process_lock();
    struct exp_text text = events_text();
    exp_xml_event(&text, kind, time - process.tree->start_time);
    end_event(&text, mask);
}

void events_log_end(const char *kind, uint64_t highest_resident)
{
    struct exp_text text;
    uint64_t mask;
    if (!begin_event(kind, &text, &mask))
        return;
    if (highest_resident)
        exp_xml_number(&text, "highest_resident", highest_resident);
    end_event(&text, mask);
}

uint64_t events_log_marker(const char *label)
{
    static uint64_t marker_count;
    struct exp_text text;
    uint64_t mask;
    if (!begin_event("sample", &text, &mask))
        return 0;
    uint64_t number = ++marker_count;
    exp_xml_number(&text, "id", number);
    exp_text_add(&text, " label=\"");
    add_phrase(&text, label);
    exp_text_add(&text, "\"");
    end_event(&text, mask);
    return number;
}

static void log_message(const char *kind, const char *code, const char *subject, const char *rest)
{
    struct exp_text text;
    uint64_t mask;
    if (!begin_event(kind, &text, &mask))
        return;
    exp_xml_string(&text, "code", code);
    exp_text_add(&text, " text=\"");
    if (subject) {
        add_phrase(&text, subject);
        exp_text_add(&text, " ");
    }
    add_phrase(&text, rest);
    exp_text_add(&text, "\"");
    end_event(&text, mask);
}

void events_warn(const char *code, const char *text)
{
    log_message("warning", code, NULL, text);
}

void events_note(const char *code, const char *text)
{
    log_message("note", code, NULL, text);
}

void events_warn_about(const char *code, const char *subject, const char *predicate)
{
    log_message("warning", code, subject, predicate);
}

bool events_log_formatted(const char *format, va_list arguments)
{
    if (!process_has_files())
        return false;
    uint64_t mask = process_lock();
    struct exp_text text = events_text();
    bool whole = format_xml(&text, format, arguments) && !text.overflowed;
    if (whole)
        events_write_log(&text);
    process_unlock(mask);
    return whole;
}
