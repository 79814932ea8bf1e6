#include "experiments/binaries/elf_file.h"

#include "experiments/base/memory.h"
#include "experiments/format/archive.h"
#include "experiments/read/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void sym_format_build_id(const unsigned char *bytes, size_t size, char hex[SYM_BUILD_ID_SIZE])
{
    hex[0] = '\0';
    for (size_t i = 0; size <= SYM_MAX_BUILD_ID_BYTES && i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
}

static void scan_notes(struct sym_elf *file, Elf_Data *notes)
{
    GElf_Nhdr note;
    size_t name;
    size_t content;
    for (size_t next = 0; notes && (next = gelf_getnote(notes, next, &note, &name, &content));) {
        const unsigned char *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            sym_format_build_id(bytes + content, note.n_descsz, file->build_id);
        if (note.n_type == EXP_EXTRACT_NOTE_TYPE && note.n_namesz == sizeof EXP_EXTRACT_NOTE_NAME &&
            memcmp(bytes + name, EXP_EXTRACT_NOTE_NAME, note.n_namesz) == 0 &&
            note.n_descsz == sizeof file->original_size)
            memcpy(&file->original_size, bytes + content, note.n_descsz);
    }
}

/* A dwz file has only sections, and a fully stripped binary only segments. */
static void read_notes(struct sym_elf *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            scan_notes(file, elf_getdata(section, NULL));
    if (file->build_id[0])
        return;
    GElf_Phdr segment;
    for (int i = 0; !file->build_id[0] && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            scan_notes(file,
                       elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset, segment.p_filesz,
                                            segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
    file->has_build_id_in_segment = file->build_id[0];
}

/* These return why they failed, or NULL. */

static const char *map_descriptor(struct sym_elf *file, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return strerror(errno);
    if (status.st_size < EI_NIDENT)
        return "not an ELF file";
    /* Writable, because libelf may write to an image in memory. */
    void *image = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    if (image == MAP_FAILED)
        return strerror(errno);
    file->image = image;
    file->size = (size_t)status.st_size;
    file->mtime = status.st_mtime;
    return NULL;
}

static const char *map_file(struct sym_elf *file)
{
    int descriptor = exp_open_file(file->path);
    if (descriptor < 0)
        return exp_open_failure();
    const char *cause = map_descriptor(file, descriptor);
    close(descriptor);
    return cause;
}

static const char *read_headers(struct sym_elf *file)
{
    if (!file->image || file->size < EI_NIDENT || memcmp(file->image, ELFMAG, SELFMAG) != 0)
        return "not an ELF file";
    elf_version(EV_CURRENT);
    file->elf = elf_memory((char *)file->image, file->size);
    GElf_Ehdr header;
    if (!file->elf || !gelf_getehdr(file->elf, &header))
        return "damaged ELF header";
    if (header.e_shoff > file->size ||
        (uint64_t)header.e_shnum * header.e_shentsize > file->size - header.e_shoff)
        return "truncated ELF file";
    file->original_size = file->size;
    read_notes(file);
    return NULL;
}

struct sym_elf *sym_elf_open(const char *path, const char **cause)
{
    struct sym_elf *file = mem_zeroed(1, sizeof *file);
    file->path = path;
    if ((*cause = map_file(file)) || (*cause = read_headers(file))) {
        sym_elf_close(file);
        return NULL;
    }
    return file;
}

struct sym_elf *sym_elf_adopt(const char *path, unsigned char *image, size_t size,
                              const char **cause)
{
    struct sym_elf *file = mem_zeroed(1, sizeof *file);
    *file = (struct sym_elf){.path = path, .image = image, .is_adopted = true, .size = size};
    if ((*cause = read_headers(file))) {
        sym_elf_close(file);
        return NULL;
    }
    return file;
}

void sym_elf_close(struct sym_elf *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->is_adopted)
        free(file->image);
    else if (file->image)
        munmap(file->image, file->size);
    free(file);
}

bool sym_elf_address(const struct sym_elf *file, uint64_t file_offset, uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && file_offset >= segment.p_offset &&
            file_offset - segment.p_offset < segment.p_filesz) {
            *address = file_offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

Elf_Scn *sym_elf_section_of_type(const struct sym_elf *file, uint32_t type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return section;
    return NULL;
}

const char *sym_elf_section_name(const struct sym_elf *file, const GElf_Shdr *header)
{
    size_t names;
    return elf_getshdrstrndx(file->elf, &names) == 0 ? elf_strptr(file->elf, names, header->sh_name)
                                                     : NULL;
}

unsigned char *sym_elf_section_bytes(const struct sym_elf *file, const GElf_Shdr *header)
{
    if (header->sh_type == SHT_NOBITS || header->sh_offset > file->size ||
        header->sh_size > file->size - header->sh_offset)
        return NULL;
    return file->image + header->sh_offset;
}

const unsigned char *sym_elf_find_section(const struct sym_elf *file, const char *name,
                                          size_t *size)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *found =
            gelf_getshdr(section, &header) ? sym_elf_section_name(file, &header) : NULL;
        if (found && strcmp(found, name) == 0) {
            *size = header.sh_size;
            return sym_elf_section_bytes(file, &header);
        }
    }
    return NULL;
}
