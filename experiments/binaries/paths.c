#include "experiments/binaries/paths.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

const char *sym_path_join(struct sym_store *store, const char *directory, const char *name)
{
    if (name[0] == '/' || !directory || !directory[0])
        return string_set_intern(&store->strings, name);
    return string_set_format(&store->strings, "%s/%s", directory, name);
}

const char *sym_path_beside(struct sym_store *store, const char *path, const char *name)
{
    const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
    return string_set_format(&store->strings, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path,
                             name);
}

/* Takes the last component off `path` if a following `..` undoes it. */
static bool go_up(char *path)
{
    char *slash = strrchr(path, '/');
    char *last = slash ? slash + 1 : path;
    struct stat status;
    if (!*last || strcmp(last, "..") == 0 ||
        (path[0] == '/' && lstat(path, &status) == 0 && S_ISLNK(status.st_mode)))
        return false;
    *(slash && slash != path ? slash : last) = '\0';
    return true;
}

const char *sym_path_tidy(struct sym_store *store, const char *path)
{
    if (strlen(path) >= PATH_MAX)
        return path;
    char tidy[PATH_MAX] = {path[0] == '/' ? '/' : '\0'};
    for (const char *part = path; *(part += strspn(part, "/")); part += strcspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (strspn(part, ".") == length && (length == 1 || (length == 2 && go_up(tidy))))
            continue;
        char *end = strchr(tidy, '\0');
        if (end > tidy && end[-1] != '/')
            *end++ = '/';
        *(char *)mempcpy(end, part, length) = '\0';
    }
    return string_set_intern(&store->strings, tidy);
}
