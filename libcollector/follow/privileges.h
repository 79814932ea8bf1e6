#pragma once

int privileges_add_hook(void (*hook)(void));

/* Before a call after which files may not be able to grow. */
void privileges_prepare_for_confinement(void);
