/* Marks the end of a Perl script: the last statement of its main program, or its call of exit. Both
 * go on to free the lexicals of the main file, even before the END blocks run. */
#pragma once

/* Before Perl compiles anything. */
void perl_shutdown_prepare(void);
