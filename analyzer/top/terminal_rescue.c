#include "analyzer/top/terminal_rescue.h"

#include "experiments/base/memory.h"

#include <curses.h>
#include <signal.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGBUS, SIGSEGV, SIGABRT};
static struct sigaction earlier_actions[NSIG];

/* The handler may not call ncurses, so it has these ready. */
static struct termios earlier_modes;
static char farewell[256];
static volatile sig_atomic_t farewell_length;

static void rescue(int number, siginfo_t *details, void *context)
{
    (void)context;
    /* In the background, as after Ctrl-Z, the terminal is somebody else's. */
    pid_t owner = tcgetpgrp(STDOUT_FILENO);
    if ((owner < 0 || owner == getpgrp()) &&
        write(STDOUT_FILENO, farewell, (size_t)farewell_length) >= 0)
        tcsetattr(STDOUT_FILENO, TCSANOW, &earlier_modes);
    if (number == SIGINT || number == SIGTERM || number == SIGHUP)
        _exit(0);
    sigaction(number, &earlier_actions[number], NULL);
    /* A fault comes again by itself, with the address that the earlier handler wants. */
    if (number != SIGBUS || details->si_code != BUS_ADRERR)
        raise(number);
}

void terminal_rescue_arm(void)
{
    tcgetattr(STDOUT_FILENO, &earlier_modes);
    struct sigaction action = {.sa_sigaction = rescue, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        sigaction(caught[i], NULL, &earlier_actions[caught[i]]);
        if (earlier_actions[caught[i]].sa_handler != SIG_IGN)
            sigaction(caught[i], &action, NULL);
    }
}

static int add_to_farewell(int byte)
{
    if ((size_t)farewell_length < sizeof farewell) {
        farewell[farewell_length] = (char)byte;
        farewell_length++;
    }
    return byte;
}

void terminal_rescue_learn(void)
{
    const char *sequences[] = {exit_attribute_mode, carriage_return, clr_eol,
                               cursor_normal,       keypad_local,    exit_ca_mode};
    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        if (sequences[i])
            tputs(sequences[i], 1, add_to_farewell);
}

void terminal_rescue_disarm(void)
{
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &earlier_actions[caught[i]], NULL);
}
