#include "libcollector/core/thread_names.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/events.h"
#include "libcollector/core/process.h"

#include <string.h>
#include <sys/prctl.h>

/* Some programs rename a thread for each task, or start millions. Neither may fill the log, whose
 * length is fixed once privileges are dropped. */
enum { CHANGES_LOGGED_AT_ONCE = 32, LONGEST_LOG = 16 << 20 };

static char first_name[THREAD_NAME_SIZE];

static void log_name(uint32_t thread, const char *name)
{
    if (process.writer.control->log_size > LONGEST_LOG)
        return;
    struct exp_text text = events_text();
    exp_xml_event(&text, "thread_name", process_elapsed());
    exp_xml_number(&text, "tid", thread);
    exp_xml_string(&text, "name", name);
    exp_xml_end(&text);
    events_write_log(&text);
}

void thread_name_log_first(void)
{
    uint64_t mask = process_lock();
    if (EXP_SYSCALL(prctl, PR_GET_NAME, first_name) == 0)
        log_name((uint32_t)EXP_SYSCALL(gettid), first_name);
    process_unlock(mask);
}

void thread_name_take_over(struct thread_name *name, uint32_t thread)
{
    thread_name_flush(name);
    *name = (struct thread_name){.thread = thread};
    char text[THREAD_NAME_SIZE];
    if (EXP_SYSCALL(prctl, PR_GET_NAME, text) == 0 && strcmp(text, first_name) != 0)
        thread_name_change(name, text);
}

void thread_name_change(struct thread_name *name, const char *text)
{
    char cut[THREAD_NAME_SIZE] = "";
    memcpy(cut, text, strnlen(text, sizeof cut - 1));
    if (name->changes && strcmp(cut, name->text) == 0)
        return;
    memcpy(name->text, cut, sizeof cut);
    name->is_held_back = true;
    if (name->changes < CHANGES_LOGGED_AT_ONCE) {
        name->changes++;
        thread_name_flush(name);
    }
}

void thread_name_flush(struct thread_name *name)
{
    if (!name->is_held_back || process_state() != PROCESS_RECORDING)
        return;
    name->is_held_back = false;
    log_name(name->thread, name->text);
}
