/* Adds the agent to the options of every JVM that the process creates. JAVA_TOOL_OPTIONS would do
 * that too, but the JVM announces it on stderr, and scripts reset it. */
#include "libcollector/arch/arch.h"
#include "libcollector/modules/java/class_archives.h"

#include ARCH_HEADER(jumping_wrapper.h)

#include <dlfcn.h>
#include <string.h>

/* The JVM finds Agent_OnLoad_heapledger in this preloaded library, so no path needs quoting. */
#define AGENT_OPTION "-agentlib:heapledger"
#define CREATOR_NAME "JNI_CreateJavaVM"
#define JVM_LIBRARY "libjvm.so"

typedef jint creator(JavaVM **vm, void **env, void *arguments);
typedef void *symbol_finder(void *handle, const char *name);

static creator *launchers_creator;

static symbol_finder *next_dlsym(void)
{
    static symbol_finder *known;
    symbol_finder *next = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!next) {
        symbol_finder *libcs = (symbol_finder *)dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
        next = (symbol_finder *)libcs(RTLD_NEXT, "dlsym");
        __atomic_store_n(&known, next, __ATOMIC_RELAXED);
    }
    return next;
}

static bool wants_agent(const JavaVMInitArgs *arguments)
{
    if (!java.is_recorded || !arguments || arguments->version < JNI_VERSION_1_2 ||
        arguments->nOptions < 0)
        return false;
    if (!class_archive_is_written(arguments))
        return true;
    java.host->warn("java_agent", JAVA_NOT_RECORDED
                    "it writes a class archive, which it cannot do with an agent");
    return false;
}

/* The copy is never freed, so that its callers can end in a jump and stay out of the stacks. */
static JavaVMInitArgs *with_agent(JavaVMInitArgs *given)
{
    if (!wants_agent(given))
        return given;
    size_t count = (size_t)given->nOptions + 1;
    JavaVMInitArgs *copy = java.host->map_memory(sizeof *copy + count * sizeof(JavaVMOption));
    if (!copy) {
        java.host->warn("java_agent", JAVA_NOT_RECORDED "memory ran out");
        return given;
    }
    *copy = *given;
    copy->nOptions++;
    copy->options = (JavaVMOption *)(copy + 1);
    /* First, so that we see what other agents allocate as they start. */
    copy->options[0].optionString = AGENT_OPTION;
    for (jint i = 0; i < given->nOptions; i++)
        copy->options[i + 1] = given->options[i];
    return copy;
}

static jint create_for_launcher(JavaVM **vm, void **env, void *arguments)
{
    return launchers_creator(vm, env, with_agent(arguments));
}

/* Native images export the same function, and the minimal VM has no JVMTI: both reject agents. */
static bool takes_agents(creator *create)
{
    Dl_info library;
    if (!dladdr((void *)create, &library))
        return false;
    const char *slash = strrchr(library.dli_fname, '/');
    return strcmp(slash ? slash + 1 : library.dli_fname, JVM_LIBRARY) == 0 &&
           !strstr(library.dli_fname, "/minimal/" JVM_LIBRARY);
}

/* The definition that ours hides; a plugin's libjvm.so is not in the global scope. */
static creator *hidden_creator(void)
{
    void *library = dlopen(JVM_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        dlclose(library);
    return (creator *)next_dlsym()(library ? library : RTLD_NEXT, CREATOR_NAME);
}

/* For programs that are linked with libjvm.so. */
JNIEXPORT jint JNI_CreateJavaVM(JavaVM **vm, void **env, void *arguments)
{
    creator *create = hidden_creator();
    if (!create)
        return JNI_ERR;
    return create(vm, env, takes_agents(create) ? with_agent(arguments) : arguments);
}

/* For the `java` launcher and others that open libjvm.so themselves. */
static void *find_creator(void *handle, const char *name)
{
    creator *create = (creator *)next_dlsym()(handle, name);
    if (create == JNI_CreateJavaVM)
        create = hidden_creator();
    if (!create || !takes_agents(create))
        return (void *)create;
    launchers_creator = create;
    return (void *)create_for_launcher;
}

/* As Java's foreign function API does: a library's own scope does not hold the preloaded malloc. */
static void warn_of_bypass(const void *handle, const char *name)
{
    if (java_is_running() && handle != RTLD_DEFAULT && handle != RTLD_NEXT &&
        (strcmp(name, "malloc") == 0 || strcmp(name, "calloc") == 0))
        java.host->warn("bypassed", "a JVM looked up a library's own malloc or calloc: calls "
                                    "through that address may bypass the profiler");
}

__attribute__((used)) static symbol_finder *before_dlsym(const void *handle, const char *name)
{
    warn_of_bypass(handle, name);
    return handle != RTLD_NEXT && strcmp(name, CREATOR_NAME) == 0 ? find_creator : next_dlsym();
}

DEFINE_JUMPING_WRAPPER(dlsym);
