#include "analyzer/query/java_packages.h"

#include <fnmatch.h>
#include <stdlib.h>

bool java_is_known_library(const char *method)
{
    static const char *const prefixes[] = {
        "java.",          "javax.",
        "jakarta.",       "jdk.",
        "sun.",           "com.sun.",
        "kotlin",         "scala.",
        "clojure.",       "groovy.",
        "com.google.",    "org.apache.",
        "org.eclipse.",   "org.junit.",
        "org.gradle.",    "org.slf4j.",
        "ch.qos.",        "io.netty.",
        "com.fasterxml.", "org.hibernate.",
        "org.codehaus.",  "org.springframework.",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(method, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* Up to two parts of the package; "" if the class has none. The caller frees it. */
static char *prefix_of(const char *method)
{
    const char *end = method;
    for (int parts = 0; parts < 2 && fnmatch("*.*.*", end, 0) == 0; parts++)
        end = strchr(end, '.') + 1;
    return mem_substring(method, (size_t)(end - method));
}

bool java_is_at_home(struct java_homes *homes, const struct call_tree *tree, const char *method)
{
    for (; homes->frames_seen < tree->frame_count; homes->frames_seen++) {
        const struct frame *frame = &tree->frames[homes->frames_seen];
        if (frame_has_role(frame, "java") && fnmatch("*.main", frame->name, 0) == 0 &&
            !java_is_known_library(frame->name)) {
            char *prefix = prefix_of(frame->name);
            string_set_add(&homes->prefixes, prefix);
            free(prefix);
        }
    }
    char *own = prefix_of(method);
    bool found = false;
    for (size_t i = 0; !found && i < homes->prefixes.list.count; i++) {
        const char *home = homes->prefixes.list.items[i];
        found = *home ? strncmp(own, home, strlen(home)) == 0 : !*own;
    }
    free(own);
    return found;
}
