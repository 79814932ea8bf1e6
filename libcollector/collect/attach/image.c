#include "libcollector/collect/attach/image.h"

#include "experiments/base/prefix.h"
#include "experiments/format/attachment.h"
#include "experiments/write/syscall.h"
#include "libcollector/collect/attach/loaded_files.h"
#include "libcollector/collect/launch/modules.h"

#include ARCH_HEADER(abi.h)

#include <stdlib.h>

#define VERSION_PREFIX "GLIBC_2."

struct reading {
    struct image *image;
    const struct target *target;
    struct surveyor *surveyor;
    struct loaded_files files;
    struct sym_elf *collector; /* our file */
    struct exp_error *error;
    const struct loaded_file *program, *libc, *loader; /* each may be NULL */
};

static const struct loaded_file *file_named(const struct reading *reading, const char *start)
{
    /* A copy that dlmopen has loaded lies below the first. */
    for (size_t i = reading->files.count; i-- > 0;)
        if (starts_with(basename(reading->files.items[i].path), start))
            return &reading->files.items[i];
    return NULL;
}

static void find_main_files(struct reading *reading)
{
    for (size_t i = 0; i < reading->files.count; i++)
        if (reading->files.items[i].is_program)
            reading->program = &reading->files.items[i];
    if (!(reading->libc = file_named(reading, "libc.so.6")))
        reading->libc = file_named(reading, "libc-2.");
    if (!(reading->loader = file_named(reading, "ld-linux")))
        reading->loader = file_named(reading, "ld-2.");
}

static uint64_t address_in(const struct loaded_file *file, const char *name)
{
    uint64_t address = exported_symbol(file->elf, name).address;
    return address ? file->bias + address : 0;
}

/* The names of versions stand among those of the dynamic symbols. NULL if it has them all. */
static const char *missing_version(const struct sym_elf *collector, const struct sym_elf *libc)
{
    size_t size = 0, libc_size = 0;
    const char *names = (const char *)sym_elf_find_section(collector, ".dynstr", &size);
    const unsigned char *known = sym_elf_find_section(libc, ".dynstr", &libc_size);
    const char *newest = NULL;
    for (const char *name = names; known && name && name < names + size; name += strlen(name) + 1)
        if (starts_with(name, VERSION_PREFIX) &&
            !memmem(known, libc_size, name, strlen(name) + 1) &&
            (!newest || strverscmp(name, newest) > 0))
            newest = name;
    return newest;
}

static bool check_program(struct reading *reading)
{
    const struct loaded_file *program = reading->program;
    GElf_Ehdr header;
    if (!program || !program->elf || !gelf_getehdr(program->elf->elf, &header))
        return exp_fail(reading->error, "its program cannot be read, or it is starting or ending; "
                                        "try again");
    reading->image->program = program->path;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ARCH_ELF_MACHINE)
        return exp_fail(reading->error, "it is a 32-bit program; build it for " ARCH_TITLE);
    size_t size = 0;
    const unsigned char *loader = sym_elf_find_section(program->elf, ".interp", &size);
    if (loader && memmem(loader, size, "musl", strlen("musl")))
        return exp_fail(reading->error, "it uses musl; run it on glibc, as in a Debian image");
    if (!reading->loader)
        return exp_fail(reading->error, "it is statically linked; link it dynamically with glibc");
    return true;
}

static bool check_libc(struct reading *reading)
{
    const struct loaded_file *libc = reading->libc, *loader = reading->loader;
    struct image *image = reading->image;
    if (!libc)
        return exp_fail(reading->error, "it has not loaded glibc; if it is starting, try again");
    if (!libc->elf || !loader->elf)
        return exp_fail(reading->error,
                        "its %s has been replaced since it started; run collect as "
                        "root, or restart it",
                        libc->elf ? loader->path : libc->path);
    const char *version = missing_version(reading->collector, libc->elf);
    image->dlopen = address_in(libc, "dlopen");
    image->dlerror = address_in(libc, "dlerror");
    image->errno_location = address_in(libc, "__errno_location");
    if (version || !image->dlopen || !image->dlerror || !image->errno_location)
        return exp_fail(reading->error,
                        "its glibc is too old: the collector needs %s; run it on a "
                        "newer image",
                        version ? strchr(version, '2') : "2.35");
    image->loader_data = address_in(loader, "_rtld_global");
    image->loader_data_size = exported_symbol(loader->elf, "_rtld_global").size;
    return true;
}

static bool check_collector(struct reading *reading)
{
    struct image *image = reading->image;
    image->attach_function = exported_symbol(reading->collector, EXP_ATTACH_FUNCTION).address;
    image->detach_function = exported_symbol(reading->collector, EXP_DETACH_FUNCTION).address;
    const struct loaded_file *loaded = file_named(reading, MODULES_CORE_LIBRARY);
    if (loaded && !loaded_file_is(reading->target, loaded, reading->collector))
        return exp_fail(reading->error,
                        "it has loaded another build of the collector, which cannot "
                        "be unloaded; use that build's collect, or restart it");
    image->collector = loaded ? loaded->header : 0;
    return true;
}

static void add_code(struct range_set *set, const struct loaded_file *file)
{
    range_set_cover(set, file->code_start, file->code_end - file->code_start);
}

struct moving {
    struct range_set *set;
    uint64_t bias;
};

static void add_moved(void *context, const struct range *range)
{
    const struct moving *moving = context;
    range_set_cover(moving->set, moving->bias + range->start, range->size);
}

/* In a library, all code counts as the allocator's. A program's own runs beside it. */
static void mark_allocator(struct image *image, const struct loaded_file *file,
                           const struct survey *survey)
{
    if (file->is_program && survey->reach.root)
        range_set_each(&survey->reach, add_moved, &(struct moving){&image->unsafe, file->bias});
    else
        add_code(&image->unsafe, file);
}

static void survey_file(struct reading *reading, const struct loaded_file *file, const char *root)
{
    struct image *image = reading->image;
    bool is_libc = file == reading->libc;
    add_code(&image->code, file);
    if (file == reading->loader || !file->elf ||
        exported_symbol(file->elf, "__collector_module_init").address) {
        add_code(&image->unsafe, file);
        return;
    }
    struct survey survey =
        is_libc ? survey_libc(reading->surveyor, file->elf)
                : survey_binary(reading->surveyor, file->elf, root, file->is_program);
    bool exports_malloc = exported_symbol(file->elf, "malloc").address;
    if (exports_malloc)
        mark_allocator(image, file, &survey);
    if (!survey.count && !survey.warning)
        return;
    for (size_t i = 0; i < survey.count; i++)
        survey.plans[i].address += file->bias;
    *MEM_APPEND(image->binaries, image->count) = (struct patched_binary){
        file->path, survey, is_libc || (exports_malloc && file->is_program)};
}

static bool survey_files(struct reading *reading)
{
    struct image *image = reading->image;
    struct proc_path root = proc_root(reading->target->id);
    range_set_cover(&image->unsafe, reading->files.kernel_code, reading->files.kernel_code_size);
    for (size_t i = 0; i < reading->files.count; i++)
        survey_file(reading, &reading->files.items[i], root.text);
    for (const struct patched_binary *one = image->binaries; one < image->binaries + image->count;
         one++)
        if (one->is_essential && !one->survey.count)
            return exp_fail(reading->error, "%s %s; start the program under collect instead",
                            one->path, one->survey.warning);
    return true;
}

/* The end of a binary's last page of code is mapped, but never used. */
static uint64_t room_in(const struct loaded_file *file, size_t size)
{
    struct arch_code segment;
    for (int index = 0; file->elf && (segment = next_code_segment(file->elf, &index)).size;) {
        uint64_t end = file->bias + segment.address + segment.size;
        if (exp_page_ceiling(end) == file->code_end && file->code_end - end >= size)
            return file->code_end - size;
    }
    return 0;
}

/* Only binaries that are never unloaded will do. */
static bool find_room(struct reading *reading, size_t size)
{
    uint64_t *room = &reading->image->stub_room;
    if (!(*room = room_in(reading->loader, size)))
        *room = room_in(reading->libc, size);
    for (size_t i = 0; !*room && i < reading->files.count; i++)
        if (reading->files.items[i].is_program)
            *room = room_in(&reading->files.items[i], size);
    return *room ||
           exp_fail(reading->error, "its code has no room for the few bytes that attaching "
                                    "needs; start the program under collect instead");
}

bool image_read(struct image *image, const struct target *target, struct surveyor *surveyor,
                size_t stub_size, struct exp_error *error)
{
    *image = (struct image){.stub_size = stub_size};
    struct string_set *strings = &surveyor->store.strings;
    const char *path = string_set_format(strings, "%s/" MODULES_CORE_LIBRARY, modules_directory()),
               *cause;
    struct reading reading = {.image = image,
                              .target = target,
                              .surveyor = surveyor,
                              .files = loaded_files_read(target, strings),
                              .collector = sym_elf_open(path, &cause),
                              .error = error};
    find_main_files(&reading);
    bool is_read = (reading.collector || exp_fail(error, "%s: %s", path, cause)) &&
                   check_program(&reading) && check_libc(&reading) && check_collector(&reading) &&
                   survey_files(&reading) && find_room(&reading, stub_size);
    sym_elf_close(reading.collector);
    loaded_files_close(&reading.files);
    return is_read;
}
