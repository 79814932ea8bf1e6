#pragma once

/* Has the process's exit noted. Recording goes on after that, for later handlers and threads. */
void exit_install_handler(void);
