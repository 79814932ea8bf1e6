#include "analyzer/symbols/split.h"

#include "experiments/binaries/paths.h"

#include <stdlib.h>
#include <string.h>

void sym_split_files_deinit(struct sym_split_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        struct sym_elf *elf = (struct sym_elf *)files->files[i]->elf;
        sym_dwarf_close(files->files[i]);
        sym_elf_close(elf);
    }
    free(files->files);
    id_map_clear(&files->numbers);
}

/* `path` is interned. */
static struct sym_dwarf *open_file(struct sym_split_files *files, struct sym_store *store,
                                   const char *path)
{
    uint64_t number = id_map_get(&files->numbers, (uintptr_t)path);
    if (number)
        return files->files[number - 1];
    const char *cause;
    struct sym_elf *elf = sym_elf_open(path, &cause);
    if (!elf)
        return NULL;
    struct sym_dwarf *file = sym_dwarf_open(store, elf, true);
    *MEM_APPEND(files->files, files->count) = file;
    id_map_put(&files->numbers, (uintptr_t)path, files->count);
    return file;
}

/* The ID that ties the two parts together; libdwarf finds it in the header or the root. */
static bool read_unit_id(struct sym_entry root, Dwarf_Sig8 *id)
{
    Dwarf_Sig8 *signature = NULL;
    if (!sym_dwarf_ok(root.file,
                      dwarf_cu_header_basics(root.die, NULL, NULL, NULL, NULL, NULL, NULL,
                                             &signature, NULL, NULL, &root.file->error)) ||
        !signature)
        return false;
    *id = *signature;
    return true;
}

static struct sym_entry find_unit(struct sym_dwarf *file, Dwarf_Sig8 *id)
{
    struct sym_entry found = {file, NULL};
    if (!file || !file->debug || !sym_section_bytes(&file->sections[SYM_INFO]))
        return found;
    if (file->sections[SYM_CU_INDEX].name) {
        Dwarf_Die die;
        if (sym_dwarf_ok(file,
                         dwarf_die_from_hash_signature(file->debug, id, "cu", &die, &file->error)))
            found.die = die;
        return found;
    }
    for (struct sym_entry root; (root = sym_entry_next_unit(file)).die;) {
        Dwarf_Sig8 other;
        if (!found.die && read_unit_id(root, &other) && memcmp(&other, id, sizeof other) == 0)
            found = root;
        else
            sym_entry_release(root);
    }
    return found;
}

struct sym_entry sym_split_find(struct sym_split_files *files, struct sym_entry skeleton)
{
    struct sym_store *store = skeleton.file->store;
    struct sym_entry root = {0};
    const char *name = sym_entry_text(skeleton, DW_AT_dwo_name);
    if (!name)
        name = sym_entry_text(skeleton, DW_AT_GNU_dwo_name);
    Dwarf_Sig8 id;
    if (!name || !read_unit_id(skeleton, &id))
        return root;
    const char *slash = strrchr(name, '/');
    const char *const paths[] = {
        string_set_format(&store->strings, "%s.dwp", files->binary_path),
        sym_path_join(store, sym_entry_text(skeleton, DW_AT_comp_dir), name),
        sym_path_beside(store, files->binary_path, slash ? slash + 1 : name),
    };
    for (size_t i = 0; !root.die && i < COUNT_OF(paths); i++)
        root = find_unit(open_file(files, store, paths[i]), &id);
    if (!root.die && !files->complained) {
        files->complained = true;
        string_set_format(&store->problems,
                          "%s: split debug files such as %s are missing or belong to "
                          "another build; some inlined functions are not shown",
                          files->binary_path, name);
    }
    return root;
}
