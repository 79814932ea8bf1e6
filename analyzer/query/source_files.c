#include "analyzer/query/source_files.h"

#include "experiments/read/files.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_SOURCE_SIZE = 64 << 20 };

static int open_source(const struct string_list *directories, const char *path)
{
    for (size_t i = 0; i < directories->count; i++) {
        for (const char *rest = path; rest; rest = strchr(rest + 1, '/')) {
            int file = exp_open_in(directories->items[i], rest);
            if (file >= 0)
                return file;
        }
    }
    return exp_open_file(path);
}

static void warn_if_newer(struct model *model, int file, const char *path)
{
    struct stat source;
    uint64_t recorded = model->experiments[0].unix_time;
    if (recorded && fstat(file, &source) == 0 && source.st_mtime > (time_t)recorded + 1)
        model_warn(model, "source", false,
                   "%s has changed since the recording; its lines may have moved", path);
}

struct string_list source_file_read(struct model *model, const struct string_list *directories,
                                    const char *path)
{
    struct string_list lines = {0};
    int file = open_source(directories, path);
    if (file < 0) {
        if (!strchr("<(", path[0])) /* <string> and (eval) never were files */
            model_warn(model, "source", false, "%s: %s; --source-dir says where to look", path,
                       exp_open_failure());
        return lines;
    }
    warn_if_newer(model, file, path);
    size_t size = MIN(exp_file_size(file), MAX_SOURCE_SIZE);
    char *text = mem_zeroed(size + 1, 1), *end = text + exp_read_at(file, text, size, 0);
    for (char *line = text, *stop; line < end; line = stop + 1) {
        stop = memchr(line, '\n', (size_t)(end - line));
        stop = stop ? stop : end;
        *MEM_APPEND(lines.items, lines.count) =
            mem_substring(line, (size_t)(stop - line) - (stop > line && stop[-1] == '\r'));
    }
    free(text);
    exp_close_file(file);
    return lines;
}
