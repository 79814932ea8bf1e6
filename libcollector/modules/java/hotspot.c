#include "libcollector/modules/java/hotspot.h"

#include "libcollector/include/loaded_segment.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

enum { THREAD_IN_NATIVE = 4, LARGEST_THREAD_SIZE = 1 << 16 };

static void *library;
static ptrdiff_t state_from_jni;

static uint64_t word_at(const char *address)
{
    uint64_t word;
    memcpy(&word, address, sizeof word);
    return word;
}

static const char *pointer_at(const char *address)
{
    return (const char *)word_at(address);
}

static uint64_t exported(const char *name)
{
    const char *address = library ? dlsym(library, name) : NULL;
    return address ? word_at(address) : 0;
}

/* Gives a field's offset or address, as `column` says; 0 if there is no such field. */
static uint64_t field_value(const char *type, const char *field, const char *column)
{
    const char *entry = (const char *)exported("gHotSpotVMStructs");
    uint64_t stride = exported("gHotSpotVMStructEntryArrayStride");
    uint64_t type_name = exported("gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field_name = exported("gHotSpotVMStructEntryFieldNameOffset");
    for (; entry && stride && pointer_at(entry + type_name); entry += stride)
        if (strcmp(pointer_at(entry + type_name), type) == 0 &&
            strcmp(pointer_at(entry + field_name), field) == 0)
            return word_at(entry + exported(column));
    return 0;
}

static uint64_t field_offset(const char *type, const char *field)
{
    return field_value(type, field, "gHotSpotVMStructEntryOffsetOffset");
}

static uint64_t static_word(const char *type, const char *field)
{
    uint64_t address = field_value(type, field, "gHotSpotVMStructEntryAddressOffset");
    return address ? word_at((const char *)address) : 0;
}

static uint64_t type_size(const char *type)
{
    const char *entry = (const char *)exported("gHotSpotVMTypes");
    uint64_t stride = exported("gHotSpotVMTypeEntryArrayStride");
    uint64_t type_name = exported("gHotSpotVMTypeEntryTypeNameOffset");
    for (; entry && stride && pointer_at(entry + type_name); entry += stride)
        if (strcmp(pointer_at(entry + type_name), type) == 0)
            return word_at(entry + exported("gHotSpotVMTypeEntrySizeOffset"));
    return 0;
}

bool hotspot_flag_is_set(const char *name)
{
    const char *flag = (const char *)static_word("JVMFlag", "flags");
    uint64_t size = type_size("JVMFlag"), count = static_word("JVMFlag", "numFlags");
    uint64_t name_offset = field_offset("JVMFlag", "_name");
    uint64_t value_offset = field_offset("JVMFlag", "_addr");
    for (; flag && size && name_offset != value_offset && count > 0; count--, flag += size)
        if (pointer_at(flag + name_offset) && strcmp(pointer_at(flag + name_offset), name) == 0)
            return *pointer_at(flag + value_offset) != 0;
    return false;
}

struct method_search {
    const char *name;
    void *function;
};

static bool has_bytes(const struct dl_phdr_info *object, const void *start, size_t size,
                      unsigned flags)
{
    const ElfW(Phdr) *segment = loaded_segment_of(object, start, size);
    return segment && (segment->p_flags & flags) == flags;
}

/* The tables that HotSpot hands to RegisterNatives lie among its data. */
static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct method_search *search = context;
    size_t name_size = strlen(search->name) + 1;
    if (!has_bytes(object, (void *)(*java.vm)->GetEnv, 1, PF_X))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr + object->dlpi_phnum;
         part-- > object->dlpi_phdr;) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        /* From the end, since the constant data come first and are many times as large. */
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        for (uintptr_t end = (start + part->p_filesz) & -sizeof(void *);
             end >= start + sizeof(JNINativeMethod); end -= sizeof(void *)) {
            const JNINativeMethod *entry = (const JNINativeMethod *)end - 1;
            if (has_bytes(object, entry->fnPtr, 1, PF_X) &&
                has_bytes(object, entry->signature, 1, PF_R) &&
                has_bytes(object, entry->name, name_size, PF_R) &&
                memcmp(entry->name, search->name, name_size) == 0) {
                search->function = entry->fnPtr;
                return 1;
            }
        }
    }
    return 1;
}

void *hotspot_native_method(const char *name)
{
    struct method_search search = {.name = name};
    dl_iterate_phdr(search_object, &search);
    return search.function;
}

/* A JNIEnv lies inside HotSpot's own thread object, whose address java.lang.Thread holds. */
static void locate_thread_state(JNIEnv *jni, jthread thread)
{
    uint64_t state_offset = field_offset("JavaThread", "_thread_state");
    if (!state_offset)
        return;
    jfieldID field = (*jni)->GetFieldID(jni, (*jni)->GetObjectClass(jni, thread), "eetop", "J");
    (*jni)->ExceptionClear(jni);
    uint64_t jni_offset = field ? (uintptr_t)jni - (*jni)->GetLongField(jni, thread, field) : 0;
    if (jni_offset && jni_offset < LARGEST_THREAD_SIZE)
        state_from_jni = (ptrdiff_t)(state_offset - jni_offset);
}

void hotspot_init(JNIEnv *jni, jthread thread)
{
    Dl_info jvm;
    if (dladdr((void *)(*java.vm)->GetEnv, &jvm))
        library = dlopen(jvm.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    locate_thread_state(jni, thread);
}

bool hotspot_is_in_native(const JNIEnv *jni)
{
    return state_from_jni &&
           *(const volatile int32_t *)((const char *)jni + state_from_jni) == THREAD_IN_NATIVE;
}
