#include "libcollector/collect/patch/function_list.h"

#include "experiments/base/memory.h"
#include "experiments/base/order.h"
#include "experiments/base/prefix.h"

#include <stdlib.h>
#include <sys/param.h>

static Elf_Scn *find_table(const struct sym_elf *file, uint32_t type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

bool has_full_symbols(const struct sym_elf *file)
{
    return find_table(file, SHT_SYMTAB, &(GElf_Shdr){0});
}

struct table {
    const unsigned char *symbols;
    size_t count;
    const char *names;
    size_t names_size;
};

/* Empty if it is missing or damaged. */
static struct table read_table(const struct sym_elf *file, uint32_t type)
{
    GElf_Shdr symbols, names;
    if (gelf_getclass(file->elf) != ELFCLASS64 || !find_table(file, type, &symbols) ||
        !gelf_getshdr(elf_getscn(file->elf, symbols.sh_link), &names))
        return (struct table){0};
    struct table table = {sym_elf_section_bytes(file, &symbols),
                          symbols.sh_size / sizeof(Elf64_Sym),
                          (const char *)sym_elf_section_bytes(file, &names), names.sh_size};
    return table.symbols && table.names && table.names_size && !table.names[table.names_size - 1]
               ? table
               : (struct table){0};
}

static struct table best_table(const struct sym_elf *file)
{
    return read_table(file, has_full_symbols(file) ? SHT_SYMTAB : SHT_DYNSYM);
}

static void each_symbol(struct table table, bool wants_data,
                        void (*visit)(void *context, const struct function *function),
                        void *context)
{
    for (size_t i = 0; i < table.count; i++) {
        Elf64_Sym symbol;
        memcpy(&symbol, table.symbols + i * sizeof symbol, sizeof symbol);
        int type = ELF64_ST_TYPE(symbol.st_info);
        if ((type == STT_FUNC || type == STT_GNU_IFUNC || (wants_data && type == STT_OBJECT)) &&
            symbol.st_shndx != SHN_UNDEF && symbol.st_name < table.names_size)
            visit(context, &(struct function){table.names + symbol.st_name, symbol.st_value,
                                              type == STT_GNU_IFUNC ? 0 : symbol.st_size});
    }
}

void functions_each(const struct sym_elf *file,
                    void (*visit)(void *context, const struct function *function), void *context)
{
    each_symbol(best_table(file), false, visit, context);
}

static void match(void *context, const struct function *function)
{
    struct function *wanted = context;
    if (*function->name == *wanted->name && strcmp(function->name, wanted->name) == 0)
        *wanted = *function;
}

struct function exported_symbol(const struct sym_elf *file, const char *name)
{
    struct function wanted = {.name = name};
    each_symbol(read_table(file, SHT_DYNSYM), true, match, &wanted);
    return wanted;
}

static void append(void *context, const struct function *function)
{
    struct function_list *list = context;
    *MEM_APPEND(list->items, list->count) = *function;
}

static int by_address(const void *a, const void *b)
{
    const struct function *first = a, *second = b;
    return compare_uint64(&first->address, &second->address);
}

struct function_list function_list_read(const struct sym_elf *binary, const struct sym_elf *symbols)
{
    struct function_list list = {.binary = binary};
    functions_each(symbols, append, &list);
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_address);
    return list;
}

static size_t count_up_to(const struct function_list *list, uint64_t address)
{
    return COUNT_LEADING(i, list->count, list->items[i].address <= address);
}

const struct function *function_holding(const struct function_list *list, uint64_t address)
{
    size_t count = count_up_to(list, address);
    const struct function *last = count ? &list->items[count - 1] : NULL;
    return last && address - last->address < last->size ? last : NULL;
}

const struct function *function_named(const struct function_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (*list->items[i].name == *name && strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

struct arch_code next_code_segment(const struct sym_elf *binary, int *index)
{
    for (GElf_Phdr segment; gelf_getphdr(binary->elf, (*index)++, &segment);)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && segment.p_filesz &&
            segment.p_offset <= binary->size && segment.p_filesz <= binary->size - segment.p_offset)
            return (struct arch_code){binary->image + segment.p_offset, segment.p_vaddr,
                                      segment.p_filesz, segment.p_filesz};
    return (struct arch_code){0};
}

struct arch_code function_code(const struct function_list *list, const struct function *function)
{
    struct arch_code segment;
    for (int index = 0; function && (segment = next_code_segment(list->binary, &index)).size;) {
        uint64_t offset = function->address - segment.address, room = segment.size - offset;
        if (offset >= segment.size || function->size > room)
            continue;
        size_t next = count_up_to(list, function->address);
        if (next < list->count)
            room = MIN(room, MAX(function->size, list->items[next].address - function->address));
        return (struct arch_code){segment.bytes + offset, function->address, function->size, room};
    }
    return (struct arch_code){0};
}

bool is_import_stub(const struct sym_elf *binary, uint64_t address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
            address - header.sh_addr < header.sh_size) {
            const char *name = sym_elf_section_name(binary, &header);
            return name && starts_with(name, ".plt");
        }
    }
    return false;
}
