#include "libcollector/core/segments.h"

#include "experiments/write/syscall.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/core/events.h"
#include "libcollector/core/process.h"
#include "libcollector/unwind/stack_key.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

struct headers {
    const ElfW(Phdr) * first, *end;
};

struct bytes {
    const uint8_t *data;
    size_t size;
};

static bool is_program(const struct link_map *object)
{
    return !object->l_prev && !*object->l_name;
}

uintptr_t segments_start(const struct dl_find_object *found)
{
    /* The loader reports a program with gaps one segment at a time. */
    return is_program(found->dlfo_link_map) ? exp_page_floor(getauxval(AT_PHDR))
                                            : (uintptr_t)found->dlfo_map_start;
}

static struct headers headers_of(const struct link_map *object, uintptr_t start)
{
    if (is_program(object)) {
        const ElfW(Phdr) *first = (const ElfW(Phdr) *)getauxval(AT_PHDR);
        return (struct headers){first, first + getauxval(AT_PHNUM)};
    }
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > EXP_PAGE_SIZE)
        return (struct headers){0};
    const ElfW(Phdr) *first = (const ElfW(Phdr) *)(start + header->e_phoff);
    return (struct headers){first, first + header->e_phnum};
}

static bool is_code(const ElfW(Phdr) * segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

static uintptr_t first_page(const struct link_map *object, const ElfW(Phdr) * segment)
{
    return exp_page_floor(object->l_addr + segment->p_vaddr);
}

static uintptr_t end_page(const struct link_map *object, const ElfW(Phdr) * segment)
{
    return exp_page_ceiling(object->l_addr + segment->p_vaddr + segment->p_memsz);
}

size_t segments_of(const struct link_map *object, uintptr_t start, uintptr_t *end,
                   uintptr_t code[SEGMENTS_MAX])
{
    struct headers headers = headers_of(object, start);
    size_t count = 0;
    for (const ElfW(Phdr) *segment = headers.first; segment < headers.end; segment++) {
        if (segment->p_type == PT_LOAD && end_page(object, segment) > *end)
            *end = end_page(object, segment);
        if (is_code(segment) && count < SEGMENTS_MAX)
            code[count++] = first_page(object, segment);
    }
    return count;
}

static struct bytes build_id_in(const uint8_t *notes, size_t size, size_t alignment)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        size_t value = (at + sizeof *note + note->n_namesz + alignment - 1) & -alignment;
        if (value + note->n_descsz > size)
            break;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0)
            return (struct bytes){notes + value, note->n_descsz};
        at = (value + note->n_descsz + alignment - 1) & -alignment;
    }
    return (struct bytes){0};
}

static struct bytes build_id_of(const struct link_map *object, struct headers headers)
{
    struct bytes id = {0};
    for (const ElfW(Phdr) *segment = headers.first; segment < headers.end && !id.size; segment++)
        if (segment->p_type == PT_NOTE)
            id = build_id_in((const uint8_t *)(object->l_addr + segment->p_vaddr), segment->p_memsz,
                             segment->p_align == 8 ? 8 : 4);
    return id;
}

uint64_t segments_identity(const struct link_map *object, uintptr_t start)
{
    struct bytes id = build_id_of(object, headers_of(object, start));
    if (!id.size)
        return process_now();
    struct stack_key key = stack_key_root(start);
    for (size_t i = 0; i < id.size; i++)
        key = stack_key_extend(key, id.data[i]);
    for (const char *letter = object->l_name; *letter; letter++)
        key = stack_key_extend(key, (unsigned char)*letter);
    return key.wide;
}

static bool read_link(const char *link, char *path, size_t size)
{
    static const char deleted[] = " (deleted)";
    long length = EXP_SYSCALL(readlinkat, AT_FDCWD, link, path, size - 1);
    if (length <= 0)
        return false;
    path[length] = '\0';
    long stem = length - (long)strlen(deleted);
    if (stem > 0 && strcmp(path + stem, deleted) == 0)
        path[stem] = '\0';
    return true;
}

/* Readers know our libraries by their folder, and an earlier attachment may have had another way
 * to it. */
static const char *path_in_this_run(const struct link_map *library, char path[EXP_PATH_SIZE])
{
    const char *last = strrchr(process.preload, ':') + 1;
    struct exp_text text = exp_text_in(path, EXP_PATH_SIZE);
    exp_text_add_bytes(&text, last, (size_t)(strrchr(last, '/') - last));
    exp_text_add(&text, strrchr(library->l_name, '/'));
    return path;
}

/* The loader's name may be relative to a directory that the program has since left. */
static const char *path_of(const struct link_map *object, const ElfW(Phdr) * code)
{
    static char path[EXP_PATH_SIZE];
    if (process.attachment && symbols_is_module(object))
        return path_in_this_run(object, path);
    if (object->l_name[0] == '/')
        return object->l_name;
    char link[64];
    struct exp_text text = exp_text_in(link, sizeof link);
    exp_text_add(&text, "/proc/self/map_files/");
    exp_text_add_number(&text, first_page(object, code), 16, 1);
    exp_text_add(&text, "-");
    exp_text_add_number(&text, end_page(object, code), 16, 1);
    if (read_link(link, path, sizeof path) ||
        (is_program(object) && read_link("/proc/thread-self/exe", path, sizeof path)))
        return path;
    const char *name = is_program(object) ? (const char *)getauxval(AT_EXECFN) : object->l_name;
    if (name[0] == '/' || !strchr(name, '/') || EXP_SYSCALL(getcwd, path, sizeof path) <= 0)
        return name;
    text = (struct exp_text){path, sizeof path, strlen(path), false};
    exp_text_add(&text, "/");
    exp_text_add(&text, name);
    return path;
}

static void add_hex(struct exp_text *text, struct bytes id)
{
    for (size_t i = 0; i < id.size; i++)
        exp_text_add_number(text, id.data[i], 16, 2);
}

/* What tells builds apart where they have no ID; zeros if that is not known. */
static struct stat status_without(struct bytes id, const char *path)
{
    struct stat status = {0};
    if (!id.size)
        EXP_SYSCALL(newfstatat, AT_FDCWD, path, &status, 0);
    return status;
}

static void add_identity(struct exp_text *text, struct bytes id, const char *path)
{
    struct stat status = status_without(id, path);
    if (id.size) {
        exp_text_add(text, " buildid=\"");
        add_hex(text, id);
        exp_text_add(text, "\"");
    } else if (status.st_size) {
        exp_xml_number(text, "filesize", (uint64_t)status.st_size);
        exp_xml_number(text, "mtime", (uint64_t)status.st_mtime);
    }
}

static const ElfW(Phdr) * first_code(struct headers headers)
{
    const ElfW(Phdr) *code = headers.first;
    while (code < headers.end && !is_code(code))
        code++;
    return code < headers.end ? code : NULL;
}

const char *segments_path(const struct link_map *object, uintptr_t start)
{
    const ElfW(Phdr) *code = first_code(headers_of(object, start));
    return code ? path_of(object, code) : NULL;
}

bool segments_describe(const struct link_map *object, struct exp_binary_query *query, size_t room)
{
    struct dl_find_object found;
    if (room <= sizeof *query || _dl_find_object(object->l_ld, &found) != 0)
        return false;
    struct headers headers = headers_of(object, segments_start(&found));
    const ElfW(Phdr) *code = first_code(headers);
    if (!code)
        return false;
    struct bytes id = build_id_of(object, headers);
    const char *path = path_of(object, code);
    struct stat status = status_without(id, path);
    struct exp_text text = exp_text_in(query->text, room - sizeof *query);
    add_hex(&text, id);
    exp_text_add_bytes(&text, "", 1);
    exp_text_add(&text, path);
    exp_text_add_bytes(&text, (char[8]){0}, 8 - text.length % 8);
    *query = (struct exp_binary_query){first_page(object, code), end_page(object, code),
                                       (uint64_t)status.st_size, status.st_mtime,
                                       sizeof *query + text.length};
    return !text.overflowed;
}

void segments_publish(const struct link_map *object, uintptr_t start)
{
    struct headers headers = headers_of(object, start);
    struct bytes id = build_id_of(object, headers);
    for (const ElfW(Phdr) *segment = headers.first; segment < headers.end; segment++) {
        if (!is_code(segment))
            continue;
        const char *path = path_of(object, segment);
        struct exp_text text = events_text();
        exp_xml_event(&text, "map", process_elapsed());
        exp_xml_string(&text, "object", "segment");
        exp_xml_hex(&text, "vaddr", first_page(object, segment));
        exp_xml_number(&text, "size", end_page(object, segment) - first_page(object, segment));
        exp_xml_hex(&text, "foffset", exp_page_floor(segment->p_offset));
        exp_xml_string(&text, "modes", "0x005");
        exp_xml_string(&text, "name", path);
        add_identity(&text, id, path);
        exp_xml_end(&text);
        events_write_map(&text);
        /* `collect` archives such files, and they may be gone soon. */
        if (strncmp(path, "/usr/", strlen("/usr/")) != 0 &&
            strncmp(path, "/lib", strlen("/lib")) != 0)
            process_ring_doorbell();
    }
}
