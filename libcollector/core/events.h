/* Writes this process's log.xml and map.xml. Hook-safe; silent while the files are not open. */
#pragma once

#include "experiments/write/xml.h"

#include <stdarg.h>

/* One text at a time, for whoever holds the process lock. */
struct exp_text events_text(void);
void events_write_log(const struct exp_text *text);
void events_write_map(const struct exp_text *text);

/* These take the lock. */
void events_log_head(void);
void events_log_moment(const char *kind);
void events_log_moment_at(const char *kind, uint64_t time);
/* An exit or an exec. `highest_resident` is in bytes, or 0 if it is not known. */
void events_log_end(const char *kind, uint64_t highest_resident);
/* Returns its number, or 0. */
uint64_t events_log_marker(const char *label);
void events_warn(const char *code, const char *text);
void events_note(const char *code, const char *text);
/* Warns that `subject`, a file's name, is as `predicate` says. */
void events_warn_about(const char *code, const char *subject, const char *predicate);
bool events_log_formatted(const char *format, va_list arguments);
