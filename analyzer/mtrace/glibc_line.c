#include "analyzer/mtrace/glibc_line.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static char *skip_blanks(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool take_number(char **text, uint64_t *value)
{
    char *start = skip_blanks(*text);
    if (start == *text)
        return false;
    if (strncmp(start, "(nil)", 5) == 0) {
        *text = start + 5;
        *value = 0;
        return true;
    }
    errno = 0;
    *value = strtoull(start, text, 16);
    return isxdigit((unsigned char)*start) && errno == 0;
}

bool glibc_parse_line(char *text, struct glibc_line *line)
{
    *line = (struct glibc_line){.operation = GLIBC_REMARK, .caller = ""};
    text = skip_blanks(text);
    if (!*text || *text == GLIBC_REMARK)
        return true;
    if (*text == '@') {
        /* A path may hold anything, but no bracket follows the caller's. */
        char *end = strrchr(text, ']');
        if (!end || !isspace((unsigned char)end[1]))
            return false;
        end[1] = '\0';
        line->caller = skip_blanks(text + 1);
        text = skip_blanks(end + 2);
    }
    if (!*text || !strchr("+-<>!", *text))
        return false;
    line->operation = (enum glibc_operation) * text++;
    bool has_size = line->operation != GLIBC_FREE && line->operation != GLIBC_REALLOC_FROM;
    return take_number(&text, &line->address) && (!has_size || take_number(&text, &line->size)) &&
           !*skip_blanks(text);
}

struct glibc_caller glibc_parse_caller(char *text)
{
    struct glibc_caller caller = {.file = text, .symbol = ""};
    char *end = strrchr(text, '[');
    if (!end)
        return caller;
    caller.address = strtoull(end + 1, NULL, 16);
    *end = '\0';
    char *open = strrchr(text, '(');
    if (open && end[-1] == ')') {
        caller.symbol = open + 1;
        char *sign = open + 1 + strcspn(open + 1, "+-)");
        caller.offset = strtoull(sign, NULL, 16);
        *sign = '\0';
        end = open;
    }
    if (end > text && end[-1] == ':')
        end--;
    *end = '\0';
    return caller;
}
