#include "analyzer/symbols/mini_debug_info.h"

#include <lzma.h>
#include <stdlib.h>

/* Symbols shrink to about a fifth, and the padding between sections to nothing. */
enum { MAX_RATIO = 64, MAX_PADDING = 16 << 20 };
/* `xz -9` needs 65 MiB. */
enum { MAX_DECODER_MEMORY = 128 << 20 };

static struct sym_elf *unpack(const char *path, const unsigned char *packed, size_t packed_size,
                              const char **cause)
{
    size_t room = packed_size * MAX_RATIO + MAX_PADDING;
    /* Not mem_resize: a size that cannot be had loses these names, and not the report. */
    unsigned char *image = malloc(room);
    lzma_stream stream = {
        .next_in = packed, .avail_in = packed_size, .next_out = image, .avail_out = room};
    lzma_ret status = image ? lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0) : LZMA_MEM_ERROR;
    while (status == LZMA_OK)
        status = lzma_code(&stream, LZMA_FINISH);
    size_t size = room - stream.avail_out;
    lzma_end(&stream);
    if (status == LZMA_STREAM_END)
        return sym_elf_adopt(path, mem_resize(image, size + 1, 1), size, cause);
    free(image);
    *cause = size == room || status == LZMA_MEM_ERROR || status == LZMA_MEMLIMIT_ERROR
                 ? "too large to unpack"
                 : "damaged xz data";
    return NULL;
}

struct sym_elf *sym_mini_debug_info(struct sym_store *store, const struct sym_elf *binary,
                                    const char *path)
{
    size_t size;
    const unsigned char *packed = sym_elf_find_section(binary, ".gnu_debugdata", &size);
    if (!packed)
        return NULL;
    const char *cause;
    const char *name = string_set_format(&store->strings, "%s (.gnu_debugdata)", path);
    struct sym_elf *file = unpack(name, packed, size, &cause);
    if (!file)
        string_set_format(&store->problems, "%s: %s; only exported functions have names", name,
                          cause);
    return file;
}
