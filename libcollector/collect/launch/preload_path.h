/* LD_PRELOAD splits at spaces and colons and expands `$`, and has no way to quote them. */
#pragma once

/* A name for the library at the absolute `path` that LD_PRELOAD can hold, and that stays valid
 * after `collect` has ended. The caller frees it. Fails unless the file is a shared library. */
char *preload_path(const char *path);
