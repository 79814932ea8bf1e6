#include "analyzer/symbols/symbol_source.h"

#include <string.h>
#include <sys/param.h>

struct sym_source sym_source_of_section(const struct sym_elf *file, Elf_Scn *section,
                                        const GElf_Shdr *header)
{
    Elf_Data *names = elf_getdata(elf_getscn(file->elf, header->sh_link), NULL);
    return (struct sym_source){
        .entries = elf_getdata(section, NULL),
        .names = names && names->d_buf && names->d_type == ELF_T_BYTE ? names : NULL,
        .versions = header->sh_type == SHT_DYNSYM
                        ? elf_getdata(sym_elf_section_of_type(file, SHT_GNU_versym), NULL)
                        : NULL,
    };
}

const char *sym_source_name(const struct sym_source *source, const GElf_Sym *entry)
{
    const Elf_Data *names = source->names;
    if (!names || entry->st_name >= names->d_size)
        return NULL;
    const char *text = names->d_buf;
    return text[names->d_size - 1] ? NULL : text + entry->st_name;
}

/* Up to `count` items at an address, as many as its segment has. NULL if it has none. */
static Elf_Data *read_at(const struct sym_elf *file, uint64_t address, uint64_t count,
                         Elf_Type type)
{
    size_t item_size = gelf_fsize(file->elf, type, 1, EV_CURRENT);
    GElf_Phdr segment;
    for (int i = 0; address && item_size && gelf_getphdr(file->elf, i, &segment); i++) {
        uint64_t inside = address - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || inside >= segment.p_filesz)
            continue;
        count = MIN(count, (segment.p_filesz - inside) / item_size);
        return count ? elf_getdata_rawchunk(file->elf, (int64_t)(segment.p_offset + inside),
                                            count * item_size, type)
                     : NULL;
    }
    return NULL;
}

/* 0 if there is no such entry. */
static uint64_t value_of(Elf_Data *dynamic, int64_t tag)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    return 0;
}

/* The last symbol ends the chain of the bucket that starts latest. */
static uint64_t count_by_gnu_hash(const struct sym_elf *file, uint64_t address)
{
    enum { BUCKET_COUNT, FIRST_HASHED, FILTER_SIZE, FILTER_SHIFT, HEADER_WORDS };
    const Elf_Data *table = read_at(file, address, UINT64_MAX, ELF_T_WORD);
    uint64_t size = table ? table->d_size / sizeof(uint32_t) : 0;
    if (size < HEADER_WORDS)
        return 0;
    const uint32_t *words = table->d_buf;
    uint64_t filter_words =
        gelf_fsize(file->elf, ELF_T_ADDR, words[FILTER_SIZE], EV_CURRENT) / sizeof(uint32_t);
    uint64_t buckets = HEADER_WORDS + filter_words, chains = buckets + words[BUCKET_COUNT];
    uint64_t last = 0;
    for (uint64_t i = buckets; i < chains && i < size; i++)
        last = MAX(last, words[i]);
    if (!last || last < words[FIRST_HASHED])
        return chains <= size ? words[FIRST_HASHED] : 0;
    for (uint64_t i = chains + last - words[FIRST_HASHED]; i < size; i++, last++)
        if (words[i] & 1)
            return last + 1;
    return 0;
}

/* Only the hash tables tell. */
static uint64_t count_symbols(const struct sym_elf *file, Elf_Data *dynamic)
{
    uint32_t header[2]; /* buckets, symbols */
    const Elf_Data *table = read_at(file, value_of(dynamic, DT_HASH), 2, ELF_T_WORD);
    if (!table || table->d_size < sizeof header)
        return count_by_gnu_hash(file, value_of(dynamic, DT_GNU_HASH));
    memcpy(header, table->d_buf, sizeof header);
    return header[1];
}

bool sym_source_of_segments(const struct sym_elf *file, struct sym_source *source)
{
    Elf_Data *dynamic = NULL;
    GElf_Phdr segment;
    int index = 0;
    while (gelf_getphdr(file->elf, index, &segment) && segment.p_type != PT_DYNAMIC)
        index++;
    if (gelf_getphdr(file->elf, index, &segment))
        dynamic = read_at(file, segment.p_vaddr, segment.p_filesz / sizeof(Elf32_Dyn), ELF_T_DYN);
    if (!dynamic || !value_of(dynamic, DT_SYMTAB))
        return false;
    uint64_t count = count_symbols(file, dynamic);
    *source = (struct sym_source){
        .entries = read_at(file, value_of(dynamic, DT_SYMTAB), count, ELF_T_SYM),
        .names =
            read_at(file, value_of(dynamic, DT_STRTAB), value_of(dynamic, DT_STRSZ), ELF_T_BYTE),
        .versions = read_at(file, value_of(dynamic, DT_VERSYM), count, ELF_T_HALF),
    };
    return true;
}
