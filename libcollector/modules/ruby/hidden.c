#include "libcollector/modules/ruby/hidden.h"

#include "libcollector/arch/arch.h"
#include "libcollector/include/loaded_segment.h"
#include "libcollector/modules/ruby/vm.h"

#include ARCH_HEADER(instructions.h)

#include <dlfcn.h>
#include <link.h>
#include <string.h>

enum { MOST_THREAD_WORDS = 256, DECOY_WORDS = 32 };

static int keep_if_ruby(struct dl_phdr_info *object, size_t size, void *kept)
{
    (void)size;
    *(struct dl_phdr_info *)kept = *object;
    return loaded_segment_of(object, (const void *)rb_gc_count, 1) != NULL;
}

/* Both functions start by loading `vm`: one is vm->objspace, the other vm->objspace->count. */
const void *const *hidden_vm_pointer(void)
{
    struct dl_phdr_info ruby;
    if (!dl_iterate_phdr(keep_if_ruby, &ruby))
        return NULL;
    const void *const *variable = arch_first_variable(
        rb_gc_get_objspace ? (const void *)rb_gc_get_objspace : (const void *)rb_gc_count);
    const ElfW(Phdr) *segment =
        variable ? loaded_segment_of(&ruby, variable, sizeof *variable) : NULL;
    /* It starts as NULL, so it lies beyond what the file holds. */
    return segment && (uintptr_t)variable - ruby.dlpi_addr - segment->p_vaddr >= segment->p_filesz
               ? variable
               : NULL;
}

/* rb_thread_current is context->thread->self. Each word of a decoy points to that decoy, so the
 * result says which decoy it started from, whatever the layouts are. */
static const void *find_context_among(void **words, size_t count)
{
    void *others[DECOY_WORDS], *tried[DECOY_WORDS], *saved[MOST_THREAD_WORDS];
    for (size_t i = 0; i < DECOY_WORDS; i++) {
        others[i] = others;
        tried[i] = tried;
    }
    memcpy(saved, words, count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = others;
    const void *found = NULL;
    for (size_t i = 0; i < count && !found; i++) {
        words[i] = tried;
        if (rb_thread_current() == (VALUE)tried)
            found = &words[i];
    }
    memcpy(words, saved, count * sizeof *words);
    return found;
}

/* It is one of libruby's few thread-local words. */
const void *hidden_context_pointer(void)
{
    struct dl_phdr_info ruby;
    if (!rb_thread_current || !dl_iterate_phdr(keep_if_ruby, &ruby) || !ruby.dlpi_tls_data)
        return NULL;
    for (size_t i = 0; i < ruby.dlpi_phnum; i++) {
        size_t count = ruby.dlpi_phdr[i].p_memsz / sizeof(void *);
        if (ruby.dlpi_phdr[i].p_type == PT_TLS && count <= MOST_THREAD_WORDS)
            return find_context_among(ruby.dlpi_tls_data, count);
    }
    return NULL;
}

/* .eh_frame_hdr as linkers write it: where each function starts, in rising order. */
struct function_table {
    uint8_t format[4];
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, frame;
    } functions[];
};

bool hidden_function_around(uintptr_t address, uintptr_t *start, size_t *size)
{
    static const uint8_t usual_format[] = {1, 0x1b, 0x03, 0x3b};
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0)
        return false;
    const struct function_table *table = object.dlfo_eh_frame;
    if (!table || memcmp(table->format, usual_format, sizeof usual_format) != 0)
        return false;
    for (uint32_t i = 1; i < table->count; i++) {
        *start = (uintptr_t)((const char *)table + table->functions[i - 1].start);
        *size = (size_t)(table->functions[i].start - table->functions[i - 1].start);
        if (address - *start < *size)
            return true;
    }
    return false;
}
