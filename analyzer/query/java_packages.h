/* Tells the program's Java classes from its libraries'. Their frames have no paths to go by. */
#pragma once

#include "analyzer/model/call_tree.h"

/* Starts zeroed. */
struct java_homes {
    struct string_set prefixes; /* of the classes that have a `main`, such as `com.example.` */
    size_t frames_seen;
};

/* Whether a method, named with its class, belongs to a widely used library. */
bool java_is_known_library(const char *method);
/* Whether it shares the start of its package with a `main` method that is no library's. */
bool java_is_at_home(struct java_homes *homes, const struct call_tree *tree, const char *method);
