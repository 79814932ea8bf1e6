#include "experiments/write/log.h"

#include "experiments/format/layout.h"
#include "experiments/format/packet.h"
#include "experiments/write/syscall.h"
#include "libcollector/arch/arch.h"

#include ARCH_HEADER(abi.h)

#include <string.h>

/* Kept free after the command line, for the rest of the head. */
enum { HEAD_TAIL_SIZE = 256, LONGEST_ESCAPE = 32 };

static bool needs_quotes(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=/.,:@%";
    return !*word || word[strspn(word, plain)];
}

static bool add_word(struct exp_text *text, const char *word)
{
    const char *quote = needs_quotes(word) ? "&apos;" : "";
    exp_text_add(text, quote);
    for (; *word; word++) {
        if (text->length + HEAD_TAIL_SIZE + LONGEST_ESCAPE > text->capacity)
            return false;
        if (*word == '\'')
            exp_text_add(text, "&apos;\\&apos;");
        exp_xml_escaped(text, word, 1);
    }
    exp_text_add(text, quote);
    return text->length + HEAD_TAIL_SIZE + LONGEST_ESCAPE <= text->capacity;
}

static void add_process(struct exp_text *text, const struct exp_log_head *head)
{
    exp_text_add(text, "<process");
    exp_xml_number(text, "pid", head->pid);
    exp_xml_number(text, "ppid", head->parent_pid);
    exp_xml_number(text, "wsize", 64);
    if (head->cwd)
        exp_xml_string(text, "cwd", head->cwd);
    if (head->parameters)
        exp_xml_string(text, "params", head->parameters);
    exp_text_add(text, ">");
    for (const char *const *word = head->arguments; word && *word; word++) {
        if (word != head->arguments)
            exp_text_add(text, " ");
        if (!add_word(text, *word)) {
            exp_text_add(text, "...");
            break;
        }
    }
    exp_text_add(text, "</process>\n");
}

void exp_log_head(struct exp_text *text, const struct exp_log_head *head)
{
    exp_text_add(text, "<experiment version=\"" EXP_GPROFNG_VERSION "\"");
    exp_xml_number(text, "heapledger", EXP_FORMAT_VERSION);
    exp_xml_string(text, "source", head->source);
    exp_text_add(text, ">\n<collector>Heapledger " HEAPLEDGER_VERSION "</collector>\n"
                       "</experiment>\n<system");
    exp_xml_string(text, "hostname", head->host ? head->host : "");
    exp_xml_string(text, "arch", ARCH_NAME);
    exp_xml_string(text, "os", "Linux");
    exp_xml_number(text, "pagesz", EXP_PAGE_SIZE);
    exp_xml_end(text);
    add_process(text, head);
    exp_text_add(text, "<dataptr name=\"frameinfo\" format=\"binary\"/>\n");
    exp_xml_event(text, "run", head->start_time);
    exp_xml_number(text, "time", head->start_unix_seconds);
    exp_xml_end(text);
}

static void add_field(struct exp_text *text, const char *name, const char *title, size_t offset,
                      const char *type)
{
    exp_text_add(text, "<field");
    exp_xml_string(text, "name", name);
    exp_xml_string(text, "uname", title);
    exp_xml_number(text, "offset", offset);
    exp_xml_string(text, "type", type);
    exp_xml_end(text);
}

const char *exp_log_heap_layout(char *buffer, size_t capacity)
{
    struct exp_text text = exp_text_in(buffer, capacity);
    exp_text_add(&text, "<profile name=\"" EXP_HEAP_FILE "\">\n"
                        "<profdata fname=\"" EXP_HEAP_FILE "\"/>\n<profpckt");
    exp_xml_number(&text, "kind", EXP_PACKET_HEAP);
    exp_xml_number(&text, "auxkind", EXP_PACKET_AUX);
    exp_text_add(&text, " uname=\"Heap events\">\n");
#define ADD_FIELD(member, name, type, title) \
    add_field(&text, name, title, offsetof(Heap_packet, member), type);
    EXP_HEAP_FIELDS(ADD_FIELD)
#undef ADD_FIELD
    exp_text_add(&text, "</profpckt>\n</profile>\n");
    return buffer;
}

void exp_log_warning(struct exp_text *text, uint64_t time, const char *code, const char *message)
{
    exp_xml_event(text, "warning", time);
    exp_xml_string(text, "code", code);
    exp_xml_string(text, "text", message);
    exp_xml_end(text);
}

void exp_map_named_frame(struct exp_text *text, uint64_t address,
                         const struct exp_named_frame *frame)
{
    exp_text_add(text, "<event kind=\"map\" object=\"function\" tstamp=\"0.000000000\"");
    exp_xml_hex(text, "vaddr", address);
    exp_xml_number(text, "size", EXP_NAMED_FRAME_SIZE);
    exp_xml_string(text, "name", frame->name);
    exp_xml_string(text, "role", frame->role);
    if (frame->file)
        exp_xml_string(text, "file", frame->file);
    if (frame->line)
        exp_xml_number(text, "line", frame->line);
    exp_xml_end(text);
}
