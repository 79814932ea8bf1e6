#include "analyzer/model/foreign_paths.h"

#include "experiments/base/memory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const package_folders[] = {
    "*/site-packages/*",
    "*/dist-packages/*",
    "*/lib*/python[23].*",
    "*/lib/libpython[23].*",
    "*/.pyenv/*",
    "*/uv/python/*",
    "*/gems/*",
    "*/lib/ruby/*",
    "*/.rbenv/*",
    "*/perl5/*",
    "*/node_modules/*",
    "*cargo/registry/*",
    "*cargo/git/*",
    "*rustup/toolchains/*",
    "/rustc/*",
    "/rust/deps/*",
    "*/go/pkg/mod/*",
    "*/.conan*/*",
    "*/vcpkg_installed/*",
    "*/.linuxbrew/*",
    "*/conda/*",
    "*/miniforge3/*",
    "*/*conda[23]/*",
    "*/lib/server/libjvm.so",
    /* Modules that are built into Python, Ruby, Erlang and node. */
    "<frozen *",
    "<internal:*",
    "node:*",
};

/* The first that matches decides. Container images keep the application under /usr/src. */
static const struct {
    const char *pattern;
    enum owner { USER, INSTALLED, SYSTEM } owner;
} trees[] = {
    {"/usr/src/debug/*", SYSTEM}, {"/usr/src/rustc*", SYSTEM}, {"/usr/src/*", USER},
    {"/usr/app/*", USER},         {"/usr/local/src/*", USER},  {"/usr/local/app/*", USER},
    {"/usr/local/*", INSTALLED},  {"/usr/*", SYSTEM},          {"/lib/*", SYSTEM},
    {"/lib64/*", SYSTEM},         {"/bin/*", SYSTEM},          {"/sbin/*", SYSTEM},
    {"/nix/store/*", SYSTEM},     {"/gnu/store/*", SYSTEM},    {"/snap/*", SYSTEM},
    {"/opt/rh/*", SYSTEM},        {"\\[vdso\\]", SYSTEM},
};

/* What a conda prefix and a JDK hold, since they may lie anywhere. */
static const char *const prefix_signs[] = {"conda-meta", "lib/jrt-fs.jar"};

static enum owner owner_of(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(trees); i++)
        if (fnmatch(trees[i].pattern, path, 0) == 0)
            return trees[i].owner;
    return USER;
}

static bool lies_in_prefix(const char *path)
{
    bool found = false;
    for (const char *end = path; path[0] == '/' && !found && (end = strchr(end + 1, '/'));) {
        for (size_t i = 0; !found && i < COUNT_OF(prefix_signs); i++) {
            char *sign = mem_format("%.*s/%s", (int)(end - path), path, prefix_signs[i]);
            found = access(sign, F_OK) == 0;
            free(sign);
        }
    }
    return found;
}

bool path_has_package_folder(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(package_folders); i++)
        if (fnmatch(package_folders[i], path, 0) == 0)
            return true;
    return false;
}

bool path_is_packaged(const char *path)
{
    return owner_of(path) == SYSTEM || path_has_package_folder(path) || lies_in_prefix(path);
}

bool path_is_foreign(const char *path)
{
    return owner_of(path) == INSTALLED || path_is_packaged(path);
}
