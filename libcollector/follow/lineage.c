#include "libcollector/follow/lineage.h"

#include "experiments/format/layout.h"
#include "experiments/write/author.h"
#include "experiments/write/syscall.h"
#include "experiments/write/xml.h"
#include "libcollector/core/process.h"
#include "libcollector/core/settings.h"
#include "libcollector/core/spare_descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>

/* Leaves room in a file name for another step and the suffix. */
enum { LONGEST_LINEAGE = NAME_MAX - 16 };
enum { LONGEST_LEAP = 1 << 24 };

static char setting[sizeof EXP_PARENT_VARIABLE + NAME_MAX + 1] = EXP_PARENT_VARIABLE "=";
static char *const lineage = setting + sizeof EXP_PARENT_VARIABLE;

/* What the next sub-experiment's name adds to `lineage`; a letter of 0 for the founder. */
static struct {
    size_t stem;
    char letter;
    uint32_t number;
} step;

char *lineage_setting(void)
{
    return setting;
}

static const char *write_path(char path[EXP_PATH_SIZE], const char *top, const char *file)
{
    struct exp_text text = exp_text_in(path, EXP_PATH_SIZE);
    exp_text_add(&text, top);
    if (*lineage) {
        exp_text_add(&text, "/");
        exp_text_add(&text, lineage);
        exp_text_add(&text, EXP_SUFFIX);
    }
    exp_text_add(&text, file);
    return path;
}

static const char *directory_of_lineage(const char *file)
{
    return write_path(process.anchored_directory, process.anchored_top, file);
}

static void apply_step(void)
{
    struct exp_text text = exp_text_in(lineage + step.stem, NAME_MAX + 1 - step.stem);
    exp_text_add_bytes(&text, (char[]){'_', step.letter}, 2);
    exp_text_add_number(&text, step.number, 10, 1);
}

static void take_step(char letter, uint32_t number)
{
    step.stem = strlen(lineage);
    if (step.stem > LONGEST_LINEAGE)
        step.stem = 1 + strcspn(lineage + 1, "_");
    step.stem = step.stem > LONGEST_LINEAGE ? 0 : step.stem;
    step.letter = letter;
    step.number = number;
    apply_step();
}

bool lineage_choice_allocates(void)
{
    const char *choice = settings_value("F");
    return choice && *choice == '=';
}

static bool is_followed(void)
{
    if (!lineage_choice_allocates())
        return !settings_value("F") || strcmp(settings_value("F"), "off") != 0;
    const char *program = *process.arguments ? *process.arguments : "";
    const char *slash = strrchr(program, '/');
    regex_t pattern;
    if (regcomp(&pattern, settings_value("F") + 1, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool matches = regexec(&pattern, lineage, 0, NULL, 0) == 0 ||
                   regexec(&pattern, slash ? slash + 1 : program, 0, NULL, 0) == 0;
    regfree(&pattern);
    return matches;
}

static int append_to_roster(void)
{
    static char path[EXP_PATH_SIZE];
    struct exp_text text = exp_text_in(path, sizeof path);
    exp_text_add(&text, process.anchored_top);
    exp_text_add(&text, "/" EXP_ROSTER_FILE);
    long roster = EXP_SYSCALL(openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    if (roster < 0)
        return exp_syscall_error(roster);
    text = exp_text_in(path, sizeof path);
    exp_text_add_number(&text, process.pid, 10, 1);
    exp_text_add(&text, " ");
    exp_text_add(&text, lineage);
    exp_text_add(&text, "\n");
    if (exp_file_length_allowed((uint64_t)EXP_SYSCALL(lseek, roster, 0, SEEK_END) + EXP_PAGE_SIZE))
        EXP_SYSCALL(write, roster, text.data, text.length);
    EXP_SYSCALL(close, roster);
    return 0;
}

void lineage_join_roster(void)
{
    run_with_descriptor(append_to_roster);
}

static bool is_taken(uint32_t number)
{
    struct stat status;
    step.number = number;
    apply_step();
    return EXP_SYSCALL(newfstatat, AT_FDCWD, directory_of_lineage(""), &status,
                       AT_SYMLINK_NOFOLLOW) == 0;
}

/* A free number that follows a taken one. Nobody counts the children of a raw `clone` or of an
 * unrecorded parent, so each starts from 1, and must not try all of its elders' numbers. */
static uint32_t free_number_after(uint32_t taken)
{
    uint32_t leap = 1;
    for (; leap < LONGEST_LEAP && is_taken(taken + leap); leap *= 2)
        taken += leap;
    while (leap /= 2)
        taken += is_taken(taken + leap) ? leap : 0;
    return taken + 1;
}

static int make_directory(void)
{
    for (;; step.number = free_number_after(step.number)) {
        apply_step();
        long result = EXP_SYSCALL(mkdirat, AT_FDCWD, directory_of_lineage(""), process.folder_mode);
        /* The program's umask is for its own files. */
        if (result == 0)
            EXP_SYSCALL(fchmodat, AT_FDCWD, directory_of_lineage(""), process.folder_mode);
        if (result != -EEXIST)
            return exp_syscall_error(result);
    }
}

static int open_files(void)
{
    int error =
        exp_writer_open(&process.writer, directory_of_lineage(""), process.tree, process.author);
    if (error)
        return error;
    write_path(process.directory, process.top_directory, "");
    process.writer.control->pid = process.pid;
    process.writer.control->start_time = process_now();
    return 0;
}

/* A directory without a log would spoil the experiment for gprofng. */
static void remove_directory(void)
{
    static const char *const files[] = {"/" EXP_CONTROL_FILE, "/" EXP_LOG_FILE, "/" EXP_MAP_FILE,
                                        "/" EXP_HEAP_FILE, "/" EXP_FRAME_FILE};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        EXP_SYSCALL(unlinkat, AT_FDCWD, directory_of_lineage(files[i]), 0);
    EXP_SYSCALL(unlinkat, AT_FDCWD, directory_of_lineage(""), AT_REMOVEDIR);
}

static bool open_experiment(void)
{
    struct exp_tree *tree = process.tree;
    if (step.letter && __atomic_load_n(&tree->stop.reason, __ATOMIC_RELAXED) != EXP_STOP_NONE)
        return false;
    if (step.letter && !is_followed()) {
        __atomic_add_fetch(&tree->unfollowed, 1, __ATOMIC_RELAXED);
        return false;
    }
    int error = step.letter ? make_directory() : 0;
    bool has_made_directory = step.letter && !error;
    if (!error && !(error = run_with_descriptor(open_files)))
        return true;
    if (has_made_directory)
        remove_directory();
    if (step.letter && error == EXP_OVER_SIZE_LIMIT) {
        exp_stop_set(&tree->stop, EXP_STOP_SIZE_LIMIT, 0, process_now());
        return false;
    }
    tree->failed_error = (uint32_t)(error == EXP_OVER_SIZE_LIMIT ? EFBIG : error);
    __atomic_add_fetch(&tree->failed, 1, __ATOMIC_RELAXED);
    return false;
}

/* A user whom `collect` has let in could turn a folder of theirs into a link, for root to follow.
 */
static bool may_enter_parents_folder(void)
{
    struct stat top = {0}, parent = {0};
    return EXP_SYSCALL(geteuid) != 0 ||
           (EXP_SYSCALL(newfstatat, AT_FDCWD, process.anchored_top, &top, 0) == 0 &&
            EXP_SYSCALL(newfstatat, AT_FDCWD, directory_of_lineage(""), &parent,
                        AT_SYMLINK_NOFOLLOW) == 0 &&
            parent.st_uid == top.st_uid);
}

/* Returns this image's number among those that descend from its parent. */
static uint32_t succeed_parent(void)
{
    struct exp_control *parent =
        may_enter_parents_folder()
            ? exp_map_existing(directory_of_lineage("/" EXP_CONTROL_FILE), EXP_STATE_FILE_SIZE)
            : NULL;
    if (!parent)
        return 1;
    uint32_t number = __atomic_add_fetch(&parent->exec_count, 1, __ATOMIC_RELAXED);
    process.paused = parent->paused;
    bool replaces_parent = exp_authors_share_pid(exp_control_author(parent), &process.author);
    if (replaces_parent && process.author.pid_namespace)
        __atomic_store_n(&exp_control_author(parent)->is_replaced, true, __ATOMIC_RELEASE);
    /* An exec that went round our wrappers. */
    if (replaces_parent && parent->end == EXP_END_UNKNOWN) {
        parent->end_time = process_now();
        __atomic_store_n(&parent->end, EXP_END_EXEC, __ATOMIC_RELEASE);
    }
    EXP_SYSCALL(munmap, parent, EXP_STATE_FILE_SIZE);
    return number;
}

bool lineage_open_image(const char *parent)
{
    process.author = exp_author_of_self(process.tree);
    if (!parent && !__atomic_exchange_n(&process.tree->founder_claimed, 1, __ATOMIC_SEQ_CST))
        return open_experiment();
    size_t length = parent ? strspn(parent, "_fxC0123456789") : 0;
    if (length && length <= NAME_MAX && *parent == '_')
        memcpy(lineage, parent, length);
    take_step('x', succeed_parent());
    return open_experiment();
}

bool lineage_open_attached(void)
{
    *lineage = step.letter = '\0';
    return lineage_open_image(NULL);
}

bool lineage_open_child(uint32_t fork_number)
{
    process.author = exp_author_of_self(process.tree);
    take_step(fork_number ? 'f' : 'C', fork_number ? fork_number : 1);
    return open_experiment();
}
