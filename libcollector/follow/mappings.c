#include "libcollector/follow/mappings.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/environment.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>

/* Holds a path in which every byte is escaped. */
enum { BUFFER_SIZE = 32 * 1024 };

struct listing {
    void (*visit)(const struct mapping *mapping, void *context);
    void *context;
    uintptr_t start, end;
    bool is_experiment, is_anonymous;
};

static uintptr_t read_hex(const char **text)
{
    uintptr_t value = 0;
    for (char digit; (digit = *(*text)++) && digit != '-' && digit != ' ';)
        value = value << 4 | (uintptr_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return value;
}

/* /proc writes a newline as \012. */
static bool is_in_experiment(const char *path)
{
    for (const char *letter = process.top_directory; *letter; letter++) {
        const char *spelling = *letter == '\n' ? "\\012" : letter;
        size_t length = *letter == '\n' ? strlen(spelling) : 1;
        if (strncmp(path, spelling, length) != 0)
            return false;
        path += length;
    }
    return *path == '/';
}

static void begin_mapping(struct listing *listing, const char *line)
{
    const char *path = strchr(line, '/');
    listing->start = read_hex(&line);
    listing->end = read_hex(&line);
    listing->is_experiment = path && is_in_experiment(path);
    listing->is_anonymous = !path;
}

/* Where the library of ours ends in which a mapping starts; else its start. */
static uintptr_t end_of_our_library(uintptr_t start)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)start, &found) != 0)
        return start;
    const char *name = found.dlfo_link_map->l_name;
    return environment_is_our_library(name, strlen(name))
               ? exp_page_ceiling((uintptr_t)found.dlfo_map_end)
               : start;
}

static void report(const struct listing *listing, uintptr_t start, uintptr_t end, bool is_ours)
{
    if (start < end)
        listing->visit(&(struct mapping){start, end - start, is_ours}, listing->context);
}

/* A library's zero-filled data may have merged with the program's mapping above it. */
static void end_mapping(const struct listing *listing, const char *flags)
{
    bool is_marked = listing->is_anonymous && strstr(flags, " dd") && strstr(flags, " rr");
    uintptr_t border = end_of_our_library(listing->start);
    if (listing->is_experiment || is_marked || border > listing->end)
        border = listing->end;
    report(listing, listing->start, border, true);
    report(listing, border, listing->end, false);
}

static void take_line(struct listing *listing, const char *line)
{
    /* [vsyscall] lies in the kernel's half, and is no mapping of the process. */
    bool is_real = listing->start <= INTPTR_MAX;
    if (*line < 'A' || *line > 'Z')
        begin_mapping(listing, line);
    else if (is_real && strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0)
        end_mapping(listing, line);
}

static bool take_lines(struct listing *listing, long file, char *buffer)
{
    for (size_t kept = 0;;) {
        long length = EXP_SYSCALL(read, file, buffer + kept, BUFFER_SIZE - 1 - kept);
        if (length <= 0)
            return length == 0;
        buffer[kept + (size_t)length] = '\0';
        char *line = buffer;
        for (char *end; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            take_line(listing, line);
        }
        kept = strlen(line);
        memmove(buffer, line, kept);
    }
}

bool mappings_each(void (*visit)(const struct mapping *mapping, void *context), void *context)
{
    long file = EXP_SYSCALL(openat, AT_FDCWD, "/proc/thread-self/smaps", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char *buffer = memory_map(BUFFER_SIZE);
    bool is_whole =
        buffer && take_lines(&(struct listing){.visit = visit, .context = context}, file, buffer);
    if (buffer)
        memory_unmap(buffer, BUFFER_SIZE);
    EXP_SYSCALL(close, file);
    return is_whole;
}
