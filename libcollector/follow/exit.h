#pragma once

/* Has the process's exit noted. Recording goes on after that, for later handlers and threads. */
void exit_install_handler(void);
/* Logs the end of this image, by "exit" or "exec_start", with its highest resident size. */
void exit_log_end(const char *kind);
