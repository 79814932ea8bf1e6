/* Gives the terminal back when a signal ends the program, even in the middle of long work. SIGINT,
 * SIGTERM and SIGHUP are ways to quit, with status 0; the others keep their effect. */
#pragma once

/* Before ncurses starts, which then installs no handlers of its own for these. */
void terminal_rescue_arm(void);
/* Once it has: looks up how this terminal leaves the screen. */
void terminal_rescue_learn(void);
void terminal_rescue_disarm(void);
