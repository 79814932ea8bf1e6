#include "experiments/read/xml.h"

#include "experiments/base/memory.h"
#include "experiments/read/files.h"

#include <ctype.h>
#include <expat.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    PIECE_SIZE = 65536, /* also the size to which gprofng pads */
    MAX_NESTING = 16,
    MAX_ELEMENT_BYTES = 4 << 20, /* of a top-level element, with all that it holds */
};

/* Opened before the file's bytes. It makes them one document, and leaves no place for a DOCTYPE,
 * so that no entity can be declared. */
static const char root_tag[] = "<root>";

struct open_element {
    struct string_list words; /* the name, then the attributes' names and values */
    char *text;
    size_t text_length;
};

struct xml_reader {
    XML_Parser parser;
    exp_element_handler *handler;
    void *context;
    uint64_t first_offset, whole_offset;
    struct open_element open[MAX_NESTING];
    size_t depth;
    struct exp_element **waiting; /* ended, inside a top-level element that has not */
    size_t waiting_count;
    const char *refusal;
};

const char *exp_attribute(const struct exp_element *element, const char *name)
{
    for (const char *const *pair = element->attributes; *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

bool exp_attribute_is(const struct exp_element *element, const char *name, const char *value)
{
    const char *found = exp_attribute(element, name);
    return found && strcmp(found, value) == 0;
}

uint64_t exp_attribute_number(const struct exp_element *element, const char *name,
                              uint64_t fallback)
{
    const char *text = exp_attribute(element, name);
    if (!text)
        return fallback;
    text += *text == '+'; /* gprofng gives file offsets a sign */
    char *end;
    uint64_t value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return end == text ? fallback : value;
}

uint64_t exp_attribute_time(const struct exp_element *element, const char *name)
{
    const char *text = exp_attribute(element, name);
    if (!text)
        return 0;
    char *end;
    uint64_t seconds = strtoull(text, &end, 10);
    return seconds * 1000000000 + (*end == '.' ? strtoull(end + 1, NULL, 10) : 0);
}

/* Expat read the file as Latin-1, so that any byte passes; this gives the bytes back. Returns
 * the position after the terminator. */
static char *copy_decoded(char *to, const char *from)
{
    while (*from) {
        const uint8_t *bytes = (const uint8_t *)from;
        if (bytes[0] == '%' && isxdigit(bytes[1]) && isxdigit(bytes[2]) && bytes[3] == '%') {
            *to++ = (char)strtoul(from + 1, NULL, 16);
            from += 4;
        } else if ((bytes[0] & 0xfe) == 0xc2 && bytes[1]) {
            *to++ = (char)(bytes[0] << 6 | (bytes[1] & 0x3f));
            from += 2;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return to + 1;
}

static struct exp_element *build_element(const struct open_element *open)
{
    const struct string_list *words = &open->words;
    size_t size =
        sizeof(struct exp_element) + words->count * sizeof(char *) + open->text_length + 1;
    for (size_t i = 0; i < words->count; i++)
        size += strlen(words->items[i]) + 1;
    struct exp_element *element = mem_zeroed(1, size);
    char *next = (char *)&element->attributes[words->count];
    for (size_t i = 0; i < words->count; i++) {
        *(i == 0 ? &element->name : &element->attributes[i - 1]) = next;
        next = copy_decoded(next, words->items[i]);
    }
    element->text = next;
    copy_decoded(next, open->text ? open->text : "");
    return element;
}

static void discard(struct open_element *open)
{
    string_list_clear(&open->words);
    free(open->text);
    *open = (struct open_element){0};
}

static void refuse(struct xml_reader *reader, const char *reason)
{
    reader->refusal = reason;
    XML_StopParser(reader->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct xml_reader *reader = context;
    if (reader->depth == MAX_NESTING) {
        refuse(reader, "elements are nested too deeply");
        return;
    }
    struct open_element *open = &reader->open[reader->depth++];
    string_list_add(&open->words, name);
    for (; *attributes; attributes++)
        string_list_add(&open->words, *attributes);
}

static void on_text(void *context, const char *text, int length)
{
    struct xml_reader *reader = context;
    if (reader->depth < 2)
        return;
    struct open_element *open = &reader->open[reader->depth - 1];
    open->text = mem_resize(open->text, open->text_length + (size_t)length + 1, 1);
    memcpy(open->text + open->text_length, text, (size_t)length);
    open->text_length += (size_t)length;
    open->text[open->text_length] = '\0';
}

/* The offset in the file just after the tag that is being handled. */
static uint64_t offset_after_tag(const struct xml_reader *reader)
{
    XML_Parser parser = reader->parser;
#if XML_MAJOR_VERSION * 100 + XML_MINOR_VERSION >= 209
    uint64_t end = (uint64_t)XML_GetCurrentByteIndex64(parser) + XML_GetCurrentByteCount64(parser);
#else
    uint64_t end = (uint64_t)(XML_GetCurrentByteIndex(parser) + XML_GetCurrentByteCount(parser));
#endif
    return reader->first_offset + end - strlen(root_tag);
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct xml_reader *reader = context;
    if (reader->refusal || reader->depth < 2)
        return;
    struct open_element *open = &reader->open[--reader->depth];
    *MEM_APPEND(reader->waiting, reader->waiting_count) = build_element(open);
    discard(open);
    if (reader->depth > 1)
        return;
    for (size_t i = 0; i < reader->waiting_count; i++)
        reader->handler(reader->context, reader->waiting[i]);
    reader->waiting_count = 0;
    reader->whole_offset = offset_after_tag(reader);
}

/* Blanks what XML forbids, in place. Returns how many of the bytes count. */
static size_t clean_piece(char *piece, size_t size, uint64_t offset)
{
    char *declaration_end = memmem(piece, size, "?>", 2);
    if (offset == 0 && size > 5 && memcmp(piece, "<?xml", 5) == 0 && declaration_end)
        memset(piece, ' ', (size_t)(declaration_end + 2 - piece));
    for (size_t i = 0; i < size; i++) {
        if (piece[i] == '\0') {
            /* gprofng's padding ends its block with a newline; any other zero ends the file. */
            size_t end = i;
            while (end < size && piece[end] == '\0')
                end++;
            if (end + 1 != size || piece[end] != '\n' || (offset + size) % PIECE_SIZE != 0)
                return i;
            memset(piece + i, ' ', end - i);
        } else if ((uint8_t)piece[i] < ' ' && !strchr("\t\n\r", piece[i])) {
            piece[i] = ' ';
        }
    }
    return size;
}

static bool parse_file(struct xml_reader *reader, int file)
{
    XML_Parse(reader->parser, root_tag, (int)strlen(root_tag), XML_FALSE);
    char piece[PIECE_SIZE];
    for (uint64_t offset = reader->first_offset;;) {
        size_t wanted = PIECE_SIZE - offset % PIECE_SIZE;
        size_t size = clean_piece(piece, exp_read_at(file, piece, wanted, offset), offset);
        if (XML_Parse(reader->parser, piece, (int)size, size < wanted) != XML_STATUS_OK) {
            enum XML_Error code = XML_GetErrorCode(reader->parser);
            return code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN;
        }
        if (size < wanted)
            return true;
        offset += size;
        if (offset - reader->whole_offset > MAX_ELEMENT_BYTES) {
            reader->refusal = "an element is longer than 4 MiB";
            return false;
        }
    }
}

bool exp_xml_read(const char *path, uint64_t *offset, exp_element_handler *handler, void *context,
                  struct exp_error *error)
{
    int file = exp_open_file(path);
    if (file < 0)
        return exp_fail(error, "%s: %s", path, exp_open_failure());
    struct xml_reader reader = {
        .parser = XML_ParserCreate("ISO-8859-1"),
        .handler = handler,
        .context = context,
        .first_offset = *offset,
        .whole_offset = *offset,
    };
    if (!reader.parser)
        mem_exhausted();
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);

    bool parsed = parse_file(&reader, file);
    if (!parsed)
        exp_error_set(error, "%s: damaged after byte %" PRIu64 ": %s", path, reader.whole_offset,
                      reader.refusal ? reader.refusal
                                     : XML_ErrorString(XML_GetErrorCode(reader.parser)));
    *offset = reader.whole_offset;

    while (reader.depth)
        discard(&reader.open[--reader.depth]);
    while (reader.waiting_count)
        free(reader.waiting[--reader.waiting_count]);
    free(reader.waiting);
    XML_ParserFree(reader.parser);
    exp_close_file(file);
    return parsed;
}

bool exp_xml_check_length(const char *path, uint64_t offset, uint64_t written,
                          struct exp_error *error)
{
    struct stat status;
    uint64_t whole = offset + strlen("\n");
    if (whole >= written || stat(path, &status) != 0)
        return true;
    uint64_t size = (uint64_t)status.st_size;
    return size >= written || (size > 0 && size <= whole) ||
           exp_fail(error, "%s: cut short after byte %" PRIu64, path, offset);
}
