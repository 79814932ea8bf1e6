/* V8 is given its flags directly. NODE_OPTIONS would show in process.env, and may not hold those
 * that keep V8 from leaving a log in the current folder. */
#include "libcollector/modules/jit/node.h"

#include "libcollector/modules/jit/node_calls.h"
#include "libcollector/modules/jit/node_shutdown.h"
#include "libcollector/modules/jit/program_name.h"
#include "libcollector/modules/jit/streams.h"

#include <stdlib.h>
#include <string.h>

#define NO_FRAMES "node's stacks have no JavaScript frames, because "

bool node_is_here(void)
{
    return node_start && v8_set_flags;
}

/* V8 takes `_` for `-`. A `*` ends a prefix. */
static bool is_option(const char *word, const char *pattern)
{
    while (*pattern && (*word == *pattern || (*word == '_' && *pattern == '-')))
        word++, pattern++;
    return *pattern == '*' || (!*pattern && strchr("= \"", *word));
}

static bool is_any_of(const char *word, const char *const *patterns)
{
    while (*patterns && !is_option(word, *patterns))
        patterns++;
    return *patterns;
}

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool takes_next_word(const char *word)
{
    return !strchr(word, '=') &&
           is_any_of(word, OPTIONS("-r", "--require", "--import", "--loader", "-e", "--eval", "-p",
                                   "--print", "-C", "--conditions", "--experimental-loader",
                                   "--env-file*", "--input-type", "--title", "--inspect-port"));
}

/* What follows the script's name is the script's. */
static bool was_given(char *const *arguments, const char *const *patterns)
{
    for (char *const *word = arguments + 1; *word && strcmp(*word, "--") != 0; word++) {
        if (**word != '-' && !takes_next_word(word[-1]))
            break;
        if (is_any_of(*word, patterns))
            return true;
    }
    for (const char *at = getenv("NODE_OPTIONS"); at && *(at += strspn(at, " \""));
         at += strcspn(at, " "))
        if (is_any_of(at, patterns))
            return true;
    return false;
}

static void set_flag(const char *flag)
{
    int count = 2;
    char *words[] = {(char *)"node", (char *)flag, NULL};
    v8_set_flags(&count, words, true);
}

const char *node_prepare(char *const *arguments)
{
    if (!program_name_starts_with("node"))
        return NO_FRAMES "under another name it may hold a snapshot, which other flags would break";
    if (was_given(arguments, OPTIONS("--jitless", "--lite-mode")))
        return NO_FRAMES "it is told to generate no code";
    if (was_given(arguments, OPTIONS("--snapshot-blob", "--build-snapshot*",
                                     "--experimental-sea-config", "--build-sea")))
        return NO_FRAMES "a snapshot works only under the flags that it was made with";
    if (!was_given(arguments, OPTIONS("--perf-basic-prof*")))
        streams_divert_map(node_shutdown_prepare);
    if (!was_given(arguments, OPTIONS("--prof", "--prof-cpp", "--log*", "--perf-*", "--ll-prof"))) {
        set_flag("--logfile=" STREAMS_NOWHERE);
        set_flag("--no-logfile-per-isolate");
    }
    set_flag("--perf-basic-prof");
    set_flag("--interpreted-frames-native-stack");
    /* The map tells neither of code that has moved nor of functions that were inlined. */
    set_flag("--no-compact-code-space");
    set_flag("--no-turbo-inlining");
    set_flag("--no-maglev-inlining");
    return NULL;
}
