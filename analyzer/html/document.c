#include "analyzer/html/document.h"

#include <resolv.h>
#include <stdlib.h>

enum { LONGEST_SUMMARY = 20000 };

/* The files that rules.mk lists, each as its name and its text. An empty name ends them. */
__asm__(".pushsection .rodata\n"
        "page_files:\n"
        ".irp path, " PAGE_FILES "\n"
        ".asciz \"\\path\"\n"
        ".incbin \"analyzer/html/\\path\"\n"
        ".byte 0\n"
        ".endr\n"
        ".byte 0\n"
        ".popsection");
extern const char page_files[] __attribute__((visibility("hidden")));

static const char *after(const char *string)
{
    return string + strlen(string) + 1;
}

static const char *text_of(const char *wanted)
{
    const char *name = page_files;
    while (strcmp(name, wanted) != 0)
        name = after(after(name));
    return after(name);
}

static void write_base64(const void *bytes, size_t size, FILE *file)
{
    size_t room = size / 3 * 4 + 5;
    char *text = mem_zeroed(room, 1);
    b64_ntop(bytes, size, text, room);
    fputs(text, file);
    free(text);
}

/* Each script is a module, which the others import by the name of its file. */
static void write_import_map(FILE *file)
{
    const char *separator = "";
    fputs("{\"imports\": {", file);
    for (const char *name = page_files; *name; name = after(after(name))) {
        const char *ending = strrchr(name, '.');
        if (strcmp(ending, ".js") != 0 && strcmp(ending, ".mjs") != 0)
            continue;
        fprintf(file, "%s\n\"%.*s\": \"data:text/javascript;base64,", separator,
                (int)(ending - basename(name)), basename(name));
        write_base64(after(name), strlen(after(name)), file);
        fputc('"', file);
        separator = ",";
    }
    fputs("}}", file);
}

/* For viewers that run no scripts. */
static void write_summary(struct page *page, FILE *file)
{
    char *whole = page->comparison ? mem_string("") : embedded_summary(page->found);
    char *summary = text_shortened(whole, LONGEST_SUMMARY);
    for (const char *next = summary; *next; next++)
        if (*next == '<' || *next == '&')
            fputs(*next == '<' ? "&lt;" : "&amp;", file);
        else
            fputc(*next, file);
    free(summary);
    free(whole);
}

/* Copies the markup up to `slot`, and returns what follows that. */
static const char *write_up_to(const char *markup, const char *slot, FILE *file)
{
    const char *found = strstr(markup, slot);
    fwrite(markup, 1, (size_t)(found - markup), file);
    return found + strlen(slot);
}

#define DATASETS_SLOT "/*datasets*/"

void document_begin(struct page *page, FILE *file)
{
    const char *markup = write_up_to(text_of("page.html"), "/*style*/", file);
    for (const char *name = page_files; *name; name = after(after(name)))
        if (strcmp(strrchr(name, '.'), ".css") == 0)
            fputs(after(name), file);
    markup = write_up_to(markup, "/*licence*/", file);
    fputs(text_of("preact/LICENSE.txt"), file);
    markup = write_up_to(markup, "/*imports*/", file);
    write_import_map(file);
    markup = write_up_to(markup, "/*summary*/", file);
    write_summary(page, file);
    write_up_to(markup, DATASETS_SLOT, file);
}

void document_add(enum exp_kind kind, const char *scope, const struct dataset *dataset, FILE *file)
{
    fprintf(file, "<script type=\"text/plain\" data-kind=\"%s\" data-scope=\"%s\">",
            kind_names[kind], scope);
    write_base64(dataset->bytes, dataset->size, file);
    fputs("</script>\n", file);
}

void document_end(FILE *file)
{
    fputs(strstr(text_of("page.html"), DATASETS_SLOT) + strlen(DATASETS_SLOT), file);
}
