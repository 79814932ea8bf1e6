#include "libcollector/modules/java/class_archives.h"

#include "experiments/write/syscall.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A file of flags has them without `-XX:`. */
static bool has_sign(const char *options)
{
    static const char *const signs[] = {"-Xshare:dump",           "ArchiveClassesAtExit=",
                                        "+RecordDynamicDumpInfo", "+AutoCreateSharedArchive",
                                        "AOTMode=create",         "AOTCacheOutput="};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (strstr(options, signs[i]))
            return true;
    return false;
}

/* Anything but a regular file is left for the JVM to read. */
static bool file_has_sign(const char *path)
{
    struct stat status = {0};
    if (EXP_SYSCALL(newfstatat, AT_FDCWD, path, &status, 0) != 0 || !S_ISREG(status.st_mode))
        return false;
    size_t size = (size_t)status.st_size;
    char *text = java.host->map_memory(size + 1);
    long file = text ? EXP_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC) : -1;
    bool found = file >= 0 && EXP_SYSCALL(read, file, text, size) > 0 && has_sign(text);
    if (file >= 0)
        EXP_SYSCALL(close, file);
    if (text)
        java.host->unmap_memory(text, size + 1);
    return found;
}

/* `ends` are the characters that end a path in these options. */
static bool asks_for_archive(const char *options, const char *ends)
{
    static const char *const file_options[] = {"-XX:VMOptionsFile=", "-XX:Flags="};
    for (size_t i = 0; options && i < sizeof file_options / sizeof *file_options; i++) {
        const char *start = strstr(options, file_options[i]);
        if (!start)
            continue;
        start += strlen(file_options[i]);
        char path[PATH_MAX] = "";
        size_t length = strcspn(start, ends);
        memcpy(path, start, length < sizeof path ? length : 0);
        if (file_has_sign(path))
            return true;
    }
    return options && has_sign(options);
}

bool class_archive_is_written(const JavaVMInitArgs *arguments)
{
    for (jint i = 0; i < arguments->nOptions; i++)
        if (asks_for_archive(arguments->options[i].optionString, ""))
            return true;
    return asks_for_archive(getenv("JAVA_TOOL_OPTIONS"), " \t\n") ||
           asks_for_archive(getenv("_JAVA_OPTIONS"), " \t\n");
}
