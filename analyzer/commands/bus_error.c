#include "analyzer/commands/bus_error.h"

#include "analyzer/commands/command.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* All of this runs in the handler, so it uses neither stdio nor the heap. */

static bool read_line(int file, char *line, size_t capacity)
{
    size_t length = 0;
    char byte = '\0';
    while (read(file, &byte, 1) == 1 && byte != '\n')
        if (length + 1 < capacity)
            line[length++] = (char)((unsigned char)byte < ' ' ? '?' : byte);
    line[length] = '\0';
    return byte == '\n';
}

static const char *file_mapped_at(uintptr_t address)
{
    static char line[2 * PATH_MAX];
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    while (read_line(maps, line, sizeof line)) {
        char *dash;
        if (strtoull(line, &dash, 16) <= address && address < strtoull(dash + 1, NULL, 16))
            return strchr(line, '/');
    }
    return NULL;
}

static void say(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        _exit(STATUS_ERROR);
}

static void on_bus_error(int number, siginfo_t *details, void *context)
{
    (void)context;
    if (details->si_code != BUS_ADRERR) {
        raise(number);
        return;
    }
    const char *path = file_mapped_at((uintptr_t)details->si_addr);
    say("analyzer: ");
    say(path ? path : "a mapped file");
    say(": it was cut short, or its disk failed, while it was in use\n");
    _exit(STATUS_ERROR);
}

void bus_error_catch(void)
{
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    sigaction(SIGBUS, &action, NULL);
}
