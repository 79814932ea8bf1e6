#include "analyzer/top/text_page.h"

#include "analyzer/top/glyphs.h"
#include "analyzer/top/terminal.h"

#include <sys/param.h>

void text_page_draw(const struct string_list *paragraphs, struct scroll *scroll)
{
    struct string_list lines = {0};
    for (size_t i = 0; i < paragraphs->count; i++)
        glyphs_wrap(&lines, paragraphs->items[i], terminal_width());
    int height = MAX(terminal_height() - 1, 1);
    scroll_fit(scroll, lines.count - MIN(lines.count, (size_t)height) + 1, height);
    for (size_t y = 0; y < scroll->height && scroll->selected + y < lines.count; y++)
        terminal_put((int)y, 0, STYLE_PLAIN, lines.items[scroll->selected + y]);
    string_list_clear(&lines);
}

void text_page_help(struct string_list *paragraphs)
{
    static const char *const help[] = {
        "Keys",
        "  Up Down, k j      move; also PgUp PgDn, and Home End or g G",
        "  Enter, Right      open a place's callers; there, Enter folds a branch",
        "  e                 among the callers: open all branches, or only large ones",
        "  Esc, Backspace    go back; also Left",
        "  s, S              sort by the next or the previous figure; * marks it",
        "  z                 count Change from now",
        "  p, Space          pause the screen, or go on; the program keeps running",
        "  w                 all warnings and totals",
        "  Ctrl-L            draw the screen again",
        "  q, Ctrl-C         quit; the program and its recording go on",
        "",
        "Figures",
        "  Live now          the size: what running processes hold. After the end it is",
        "                    what leaked, or what a script had at its shutdown",
        "  Growth            what a place with the verdict \"growing\" has gained since",
        "                    start-up, in step with the work done. It stays when the",
        "                    load stops",
        "  Change            of the size, since top caught up or z was pressed",
        "  Verdict           as in analyzer places",
        "  Resident          the processes' latest readings, without the profiler",
        "  The graphs        the whole run so far, each from 0 to its own highest",
    };
    for (size_t i = 0; i < COUNT_OF(help); i++)
        string_list_add(paragraphs, help[i]);
}
