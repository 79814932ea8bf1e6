#include "libcollector/modules/java/frames.h"

#include "experiments/format/packet.h"
#include "experiments/write/xml.h"
#include "libcollector/modules/java/critical.h"

#include <string.h>

enum { BUCKET_BITS = 15, LONGEST_NAME = 1024 };

/* The JVM never gives a method's id to another, even after unloading its class. */
struct known_location {
    struct known_location *next;
    jvmtiFrameInfo location;
    uint64_t frame;
};

static struct known_location *buckets[1 << BUCKET_BITS];
static struct Heap *heap;
/* Each environment has its own tags. In this one, a class's tag is its frame. */
static jvmtiEnv *class_tags;

bool frames_init(void)
{
    jvmtiCapabilities wanted = {.can_tag_objects = 1};
    heap = java.collector->newHeap();
    return heap && (*java.vm)->GetEnv(java.vm, (void **)&class_tags, JVMTI_VERSION_11) == JNI_OK &&
           (*class_tags)->AddCapabilities(class_tags, &wanted) == JVMTI_ERROR_NONE;
}

static const char *primitive_name(char letter)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const names[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? names[found - letters] : "?";
}

/* `[[Ljava/lang/String;` becomes `java.lang.String[][]`. A hidden class loses what follows its dot:
 * an address, which differs from run to run. */
static void add_type(struct exp_text *text, const char *signature)
{
    size_t dimensions = strspn(signature, "["), start = text->length;
    const char *element = signature + dimensions;
    if (*element == 'L')
        exp_text_add_bytes(text, element + 1, strcspn(element + 1, ".;"));
    else
        exp_text_add(text, primitive_name(*element));
    for (char *slash = text->data + start; (slash = strchr(slash, '/'));)
        *slash = '.';
    while (dimensions-- > 0)
        exp_text_add(text, "[]");
}

uint64_t frames_of_class(jclass type)
{
    jlong frame = 0;
    if ((*class_tags)->GetTag(class_tags, type, &frame) == JVMTI_ERROR_NONE && frame)
        return (uint64_t)frame;
    char name[LONGEST_NAME], *signature = NULL;
    struct exp_text text = exp_text_in(name, sizeof name);
    (*java.jvmti)->GetClassSignature(java.jvmti, type, &signature, NULL);
    add_type(&text, signature ? signature : "");
    java_deallocate(signature);
    frame = (jlong)java.host->name_frame(name, "class", NULL, 0);
    (*class_tags)->SetTag(class_tags, type, frame);
    return frame ? (uint64_t)frame : EXP_FRAME_TRUNCATED;
}

/* 0 in a native method, and in a class without line numbers. The table is in no order. */
static uint32_t line_of(jvmtiFrameInfo location)
{
    jint count = 0;
    jvmtiLineNumberEntry *table = NULL, best = {-1, 0};
    (*java.jvmti)->GetLineNumberTable(java.jvmti, location.method, &count, &table);
    /* Compiled code reports -1 at a method's entry. */
    jlocation index = location.location < 0 ? 0 : location.location;
    for (jint i = 0; table && i < count; i++)
        if (table[i].start_location <= index && table[i].start_location > best.start_location)
            best = table[i];
    java_deallocate(table);
    return (uint32_t)best.line_number;
}

/* A class names its file without the folders of its package. */
static void add_source_path(struct exp_text *text, jclass type, const char *signature)
{
    char *file = NULL;
    if ((*java.jvmti)->GetSourceFileName(java.jvmti, type, &file) != JVMTI_ERROR_NONE)
        return;
    const char *slash = strrchr(signature, '/');
    if (slash)
        exp_text_add_bytes(text, signature + 1, (size_t)(slash - signature));
    exp_text_add(text, file);
    java_deallocate(file);
}

static __attribute__((noinline)) uint64_t name_location(JNIEnv *jni, jvmtiFrameInfo location)
{
    jvmtiEnv *jvmti = java.jvmti;
    jclass type = NULL;
    char *signature = NULL, *method = NULL;
    char name[LONGEST_NAME], path[LONGEST_NAME];
    struct exp_text name_text = exp_text_in(name, sizeof name);
    struct exp_text path_text = exp_text_in(path, sizeof path);
    uint64_t frame = 0;
    if ((*jvmti)->GetMethodDeclaringClass(jvmti, location.method, &type) != JVMTI_ERROR_NONE)
        return 0;
    if ((*jvmti)->GetClassSignature(jvmti, type, &signature, NULL) == JVMTI_ERROR_NONE &&
        (*jvmti)->GetMethodName(jvmti, location.method, &method, NULL, NULL) == JVMTI_ERROR_NONE) {
        add_type(&name_text, signature);
        exp_text_add(&name_text, ".");
        exp_text_add(&name_text, method);
        add_source_path(&path_text, type, signature);
        frame = java.host->name_frame(name, "java", path, line_of(location));
    }
    java_deallocate(method);
    java_deallocate(signature);
    /* Otherwise it goes when the native method returns. */
    if (!critical_holds_this_thread())
        (*jni)->DeleteLocalRef(jni, type);
    return frame;
}

/* Two threads may both add a location, which does no harm. */
static void remember(struct known_location **bucket, jvmtiFrameInfo location, uint64_t frame)
{
    struct known_location *known = java.collector->allocCSize(heap, sizeof *known, 0);
    if (!known)
        return;
    *known = (struct known_location){__atomic_load_n(bucket, __ATOMIC_RELAXED), location, frame};
    while (!__atomic_compare_exchange_n(bucket, &known->next, known, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        ;
}

static uint64_t frame_at(JNIEnv *jni, jvmtiFrameInfo location)
{
    uint64_t key = (uintptr_t)location.method ^ (uint64_t)location.location << 40;
    struct known_location **bucket =
        &buckets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
    const struct known_location *known = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    for (; known; known = known->next)
        if (known->location.method == location.method &&
            known->location.location == location.location)
            return known->frame;
    uint64_t frame = name_location(jni, location);
    if (!frame)
        return EXP_FRAME_TRUNCATED;
    remember(bucket, location, frame);
    return frame;
}

/* A negative start counts from the outermost frame. */
static size_t read_locations(jint start, size_t limit, jvmtiFrameInfo *locations)
{
    jint count = 0;
    jvmtiError error =
        (*java.jvmti)->GetStackTrace(java.jvmti, NULL, start, (jint)limit, locations, &count);
    return error == JVMTI_ERROR_NONE ? (size_t)count : 0;
}

static size_t name_locations(JNIEnv *jni, const jvmtiFrameInfo *locations, size_t count,
                             uint64_t *frames)
{
    for (size_t i = 0; i < count; i++)
        frames[i] = frame_at(jni, locations[i]);
    return count;
}

size_t frames_of_thread(JNIEnv *jni, const struct java_scratch *scratch, uint64_t *frames)
{
    size_t count = read_locations(0, java.depth + 1, scratch->locations);
    if (count <= java.depth)
        return name_locations(jni, scratch->locations, count, frames);
    /* Both ends, in the shares of a native stack. */
    size_t outer = java.depth / 4;
    count = name_locations(jni, scratch->locations, java.depth - outer, frames);
    frames[count++] = EXP_FRAME_TRUNCATED;
    outer = read_locations(-(jint)outer, outer, scratch->locations);
    return count + name_locations(jni, scratch->locations, outer, frames + count);
}
