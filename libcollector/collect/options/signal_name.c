#include "libcollector/collect/options/signal_name.h"

#include "experiments/base/quantity.h"

#include <signal.h>
#include <string.h>
#include <strings.h>

static int signal_named(const char *name)
{
    uint64_t count = 0;
    if (quantity_parse_id(name, &count))
        return count < NSIG ? (int)count : 0;
    if (strncasecmp(name, "SIG", 3) == 0)
        name += 3;
    if (strncasecmp(name, "RTMIN", 5) == 0 &&
        (!name[5] || (name[5] == '+' && quantity_parse_id(name + 6, &count) && count < NSIG)))
        return SIGRTMIN + (int)count;
    if (strncasecmp(name, "RTMAX", 5) == 0 &&
        (!name[5] || (name[5] == '-' && quantity_parse_id(name + 6, &count) && count < NSIG)))
        return SIGRTMAX - (int)count >= SIGRTMIN ? SIGRTMAX - (int)count : 0;
    for (int number = 1; number <= SIGSYS; number++)
        if (strcasecmp(name, sigabbrev_np(number)) == 0)
            return number;
    return 0;
}

bool parse_signal(const char *text, int *number)
{
    static const int unusable[] = {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    *number = signal_named(text);
    for (size_t i = 0; i < sizeof unusable / sizeof *unusable; i++)
        if (*number == unusable[i])
            return false;
    return (*number >= 1 && *number <= SIGSYS) || (*number >= SIGRTMIN && *number <= SIGRTMAX);
}
