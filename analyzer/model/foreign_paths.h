/* Tells the paths of a system's or a package manager's files from those of the user's own. */
#pragma once

#include <stdbool.h>

/* It passes through a folder such as `site-packages`, wherever that lies. */
bool path_has_package_folder(const char *path);
/* A distribution or a package manager has put it there. */
bool path_is_packaged(const char *path);
/* That, or the user has installed it under /usr/local. */
bool path_is_foreign(const char *path);
