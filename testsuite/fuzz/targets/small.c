/* The small parsers. The first byte is a letter that chooses one, and the rest is its input. */
#include "testsuite/fuzz/target.h"

#include "analyzer/commands/analysis.h"
#include "analyzer/model/foreign_paths.h"
#include "analyzer/query/java_packages.h"
#include "analyzer/serve/host.h"
#include "analyzer/serve/routes.h"
#include "analyzer/symbols/debuginfod_servers.h"
#include "analyzer/symbols/function_name.h"
#include "analyzer/symbols/generated_name.h"
#include "analyzer/symbols/names.h"
#include "analyzer/symbols/rust_name.h"
#include "experiments/base/quantity.h"
#include "libcollector/collect/options/signal_name.h"
#include "libcollector/collect/proc/status.h"
#include "libcollector/collect/scan/epoll.h"
#include "libcollector/collect/watch/access_list.h"
#include "libcollector/collect/watch/smaps.h"
#include "libcollector/follow/seccomp_filter.h"
#include "libcollector/include/perf_lines.h"
#include "libcollector/modules/python/interpreter.h"
#include "libcollector/modules/python/lines.h"

#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <unistd.h>

/* A copy that the parser may change, with a NUL after it. */
struct input {
    char *text;
    size_t size;
};

static void quantities(struct input input)
{
    static quantity_parser *const parsers[] = {quantity_parse_id, quantity_parse_count,
                                               quantity_parse_size, quantity_parse_duration};
    uint64_t least, most;
    for (size_t i = 0; i < COUNT_OF(parsers); i++)
        quantity_parse_range(input.text, parsers[i], &least, &most);
    quantity_parse_size_in(input.text, 1 << 20, &least);
    parse_signal(input.text, &(int){0});
}

static void names(struct input input)
{
    struct sym_store store = {0};
    const char *name = sym_readable_name(&store, input.text);
    rust_name_is_library(name, sym_mangled_name(&store, name));
    sym_is_rust(input.text);
    free(sym_demangle(input.text, SYM_SIGNATURE));
    free(function_name_bare(name));
    free(function_name_short(name));
    function_is_startup(name);
    java_is_known_library(name);
    path_is_foreign(name);
    struct generated_name generated = generated_name_parse(input.text);
    if (generated.file)
        generated_file_is_built_in(generated.file);
    free(generated.function);
    free(generated.file);
    string_set_clear(&store.strings);
    id_map_clear(&store.symbols);
}

static void check_perf_line(uintptr_t address, size_t size, const char *name)
{
    (void)address;
    if (!size || !*name || strchr(name, '\n'))
        abort();
}

static void perf_map(struct input input)
{
    struct perf_lines lines = {0};
    size_t half = input.size / 2;
    perf_lines_feed(&lines, input.text, half, check_perf_line);
    perf_lines_feed(&lines, input.text + half, input.size - half, check_perf_line);
}

static void debuginfod_log(struct input input)
{
    static struct sym_servers servers; /* They are never freed. */
    struct sym_store store = {0};
    if (!servers.count)
        sym_servers_init(&servers, "http://one/ http://user:word@two file:///three");
    sym_servers_judge(&servers, &(struct sym_query){input.text, (double)(input.size % 8),
                                                    input.size % 2 ? "silence" : NULL});
    free(sym_servers_left(&servers));
    sym_servers_complain(&servers, &store);
    string_set_clear(&store.problems);
}

static void use_mapping(void *context, const struct mapping *mapping)
{
    *(size_t *)context += strlen(mapping->name);
}

/* The readers take a pid. The linker leads their fopen here, so that any file of /proc has the
 * input. */
static const struct input *proc_file;
FILE *__real_fopen(const char *path, const char *mode);
FILE *__wrap_fopen(const char *path, const char *mode);

FILE *__wrap_fopen(const char *path, const char *mode)
{
    return proc_file ? fmemopen(proc_file->text, proc_file->size, "r") : __real_fopen(path, mode);
}

static void proc_text(struct input input)
{
    static const struct smaps_subject subject = {0, "/run.er/control", "/run.er/", "/lib/ours/"};
    static struct smaps_reading reading;
    proc_file = &input;
    smaps_read(&subject, &reading);
    smaps_glance(0);
    listing_each_briefly(0, use_mapping, &(size_t){0});
    proc_stat_field(0, STAT_BIRTH);
    proc_first_child(0);
    proc_descriptor_limit(0);
    proc_call_of(0, &(struct proc_call){0});
    struct exp_scan_layout layout = {0};
    epoll_add_pointers((uint32_t)getpid(), &layout);
    exp_scan_layout_clear(&layout);
    proc_file = NULL;
}

static void seccomp_filter(struct input input)
{
    struct sock_fprog filter = {(unsigned short)(input.size / sizeof *filter.filter),
                                (struct sock_filter *)input.text};
    for (uint32_t call = 0; call < 4; call++)
        seccomp_filter_tolerates(&filter, call);
}

/* The input is the list that a file has at first. Only one that the kernel takes can be met. */
static void access_list(struct input input)
{
    static const char attribute[] = "system.posix_acl_access";
    static const uint32_t users[] = {1000, 33};
    int file = memfd_create("list", 0);
    struct access_list list, later;
    fsetxattr(file, attribute, input.text, input.size, 0);
    if (access_list_init(&list, dup(file)))
        access_list_grant(&list, users, COUNT_OF(users), R_OK | W_OK);
    size_t count = list.count;
    access_list_deinit(&list);
    /* A list that only repeats the file's mode comes back as three entries, as it was. */
    if (access_list_init(&later, file) && later.count != count)
        abort();
    access_list_deinit(&later);
}

struct python python;

/* A program can give a code object any table. */
static void python_lines(struct input input)
{
    enum { ROWS_WITH_EACH_FORM = 3, OBJECT_ROOM = 256 };
    for (size_t row = 0; row < ROWS_WITH_EACH_FORM; row++) {
        python.layout = python_layouts[row];
        void *code = mem_zeroed(1, OBJECT_ROOM);
        void *table = mem_zeroed(1, python.layout.object.bytes + input.size);
        memcpy(&PYTHON_FIELD(char, table, object.bytes), input.text, input.size);
        PYTHON_FIELD(ssize_t, table, object.size) = (ssize_t)input.size;
        PYTHON_FIELD(void *, code, code.lines) = table;
        PYTHON_FIELD(int, code, code.first_line) = 1;
        for (intptr_t offset = 0; offset < 1000; offset = 4 * offset + 2)
            python_line_at(code, offset);
        free(table);
        free(code);
    }
}

#ifdef HAVE_MICROHTTPD
static struct subjects *served_subjects(void)
{
    static const char trace[] = "= Start\n@ a:[0x10] + 0x5000 0x10\n@ a:[0x20] + 0x6000 0x20\n"
                                "@ a:[0x20] + 0x7000 0x30\n- 0x6000\n= End\n";
    static struct analysis analysis;
    static struct subjects subjects;
    if (analysis.paths.count)
        return &subjects;
    fuzz_import((const uint8_t *)trace, strlen(trace));
    analysis_init(&analysis);
    string_list_add(&analysis.paths, "run.er");
    struct page_options options = {&analysis.paths, &analysis.asked.source_directories,
                                   .is_served = true};
    struct exp_error error;
    if (!analysis_prepare_from_logs(&analysis, &error) ||
        !subjects_open(&subjects, &analysis.found, options, &error))
        errx(1, "%s", error.message);
    return &subjects;
}

/* Lines with the host, the path, and then each parameter's name and value. There is no socket. */
static void request(struct input input)
{
    host_is_allowed(strsep(&input.text, "\n"), &(struct string_list){(char *[]){"own:80"}, 1});
    struct http_request request = {.path = strsep(&input.text, "\n")};
    if (!request.path)
        return;
    for (const char *name; (name = strsep(&input.text, "\n")) && input.text;) {
        string_list_add(&request.names, name);
        string_list_add(&request.values, strsep(&input.text, "\n"));
    }
    request.answer = fopen("/dev/null", "we");
    if (routes_answer(served_subjects(), &request) != HTTP_OK)
        printf("refused: %s\n", request.path);
    fclose(request.answer);
    string_list_clear(&request.names);
    string_list_clear(&request.values);
}
#endif

static void (*const parsers[UINT8_MAX + 1])(struct input) = {
    ['a'] = access_list, ['d'] = debuginfod_log, ['m'] = perf_map,       ['n'] = names,
    ['p'] = proc_text,   ['q'] = quantities,     ['s'] = seccomp_filter, ['y'] = python_lines,
#ifdef HAVE_MICROHTTPD
    ['r'] = request,
#endif
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 || !parsers[*data])
        return -1; /* not for the corpus */
    char *text = memcpy(mem_zeroed(size, 1), data + 1, size - 1);
    parsers[*data]((struct input){text, size - 1});
    free(text);
    return 0;
}
