#include "analyzer/symbols/generated_name.h"

#include "experiments/base/memory.h"
#include "experiments/base/prefix.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#define OTP_FILE "<internal:otp>"
#define FILE_URL "file://"

/* V8's kinds of code that come from a function, under their old and new names. */
static const char *const javascript_kinds[] = {
    "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};

/* Erlang's map names no files, so its library is known by the modules that programs call most. */
static const char otp_modules[] =
    "@(erlang|erts_*|erl_*|prim_*|init|atomics|counters|persistent_term|zlib|socket|application?(_*"
    ")|"
    "array|base64|beam_lib|binary|calendar|code|code_server|crypto|dets?(_*)|dict|digraph|ets|file|"
    "file_io_server|filelib|filename|gb_sets|gb_trees|gen|gen_@(event|server|statem|tcp|udp)|"
    "inet?(_*)|io|io_lib?(_*)|json|lists|logger?(_*)|maps|orddict|ordsets|os|proc_lib|proplists|"
    "queue|rand|raw_file_io*|re|sets|string|supervisor|sys|timer|unicode?(_util)|uri_string|"
    "?(')Elixir.@(Agent|Base|Enum|File|GenServer|IO|Kernel|Keyword|List|Map|MapSet|Process|Regex|"
    "Stream|"
    "String|Task)?(.*)?(')):*";

/* Takes `:NUMBER` off the end. */
static bool cut_number(char *text, uint32_t *number)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return false;
    *number = (uint32_t)strtoul(colon + 1, NULL, 10);
    *colon = '\0';
    return true;
}

/* ES modules go by their URLs. */
static char *path_of_script(const char *script)
{
    if (!starts_with(script, FILE_URL))
        return mem_string(script);
    char *path = mem_string(script + strlen(FILE_URL)), *end = path;
    for (const char *at = path; *at; at++) {
        if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            *end++ = (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else {
            *end++ = *at;
        }
    }
    *end = '\0';
    return path;
}

/* Both the function, as in `get size`, and the path may hold blanks. */
static char *blank_before_script(char *text)
{
    for (char *blank = text; (blank = strchr(blank, ' ')); blank++)
        if (blank[1] == '/' || starts_with(blank + 1, FILE_URL))
            return blank;
    return strrchr(text, ' ');
}

/* `~remember /srv/app.js:2:18`: a sign for the compiler, the function, and where that begins. */
static struct generated_name parse_javascript(const char *rest)
{
    rest += *rest && strchr("~^+*", *rest);
    char *text = mem_string(rest + (*rest == '\''));
    struct generated_name name = {.is_script = true};
    char *blank = blank_before_script(text);
    if (blank && cut_number(blank, &name.line)) {
        cut_number(blank, &name.line);
        *blank = '\0';
        name.file = path_of_script(blank[1] ? blank + 1 : "<eval>");
    }
    name.function = mem_string(*text ? text : "(anonymous)");
    name.is_script = name.file;
    free(text);
    return name;
}

/* `lists:map/2`, which may go on with the name of a part of the function. */
static struct generated_name parse_erlang(const char *rest)
{
    const char *arity = strrchr(rest, '/') + 1;
    char *function = mem_substring(rest, (size_t)(arity - rest) + strspn(arity, "0123456789"));
    bool is_otp = fnmatch(otp_modules, function, FNM_EXTMATCH) == 0;
    return (struct generated_name){function, is_otp ? mem_string(OTP_FILE) : NULL, 0, true};
}

struct generated_name generated_name_parse(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(javascript_kinds); i++)
        if (starts_with(name, javascript_kinds[i]))
            return parse_javascript(name + strlen(javascript_kinds[i]));
    if (fnmatch("$*:*/[0-9]*", name, 0) == 0)
        return parse_erlang(name + 1);
    return (struct generated_name){.function = mem_string(name)};
}

bool generated_file_is_built_in(const char *file)
{
    return file && (starts_with(file, "node:") || strcmp(file, OTP_FILE) == 0);
}
