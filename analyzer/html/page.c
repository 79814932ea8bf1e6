#include "analyzer/html/page.h"

#include <string.h>

/* The files, one after another, as a string. */
#define EMBED(symbol, files)                                                      \
    __asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection"); \
    extern const char(symbol)[] __attribute__((visibility("hidden")))
#define SOURCE(name) ".incbin \"analyzer/html/" name "\"\n"

EMBED(page_markup, SOURCE("page.html"));
EMBED(page_style, SOURCE("page.css"));
EMBED(page_script, SOURCE("common.js") SOURCE("timeline.js") SOURCE("flame.js") SOURCE("table.js")
                       SOURCE("tables.js") SOURCE("page.js"));

void page_init(struct page *page, struct findings *found, bool is_served)
{
    *page = (struct page){.found = found, .is_served = is_served, .places = {.found = found}};
    flames_init(&page->flames, found);
}

void page_deinit(struct page *page)
{
    flames_deinit(&page->flames);
    place_table_deinit(&page->places);
}

/* Copies the markup up to `slot`, and returns what follows that. */
static const char *write_up_to(const char *markup, const char *slot, FILE *file)
{
    const char *found = strstr(markup, slot);
    fwrite(markup, 1, (size_t)(found - markup), file);
    return found + strlen(slot);
}

void page_write(struct page *page, FILE *file)
{
    const char *markup = write_up_to(page_markup, "/*style*/", file);
    fputs(page_style, file);
    markup = write_up_to(markup, "/*data*/", file);
    page_write_data(page, file);
    markup = write_up_to(markup, "/*script*/", file);
    fputs(page_script, file);
    fputs(markup, file);
}
