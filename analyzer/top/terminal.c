#define NCURSES_WIDECHAR 1

#include "analyzer/top/terminal.h"

#include "analyzer/top/glyphs.h"
#include "analyzer/top/terminal_rescue.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <term.h>
#include <unistd.h>

enum { ESCAPE = 27, DELETE = 127, ALARM_COLOURS = 1 };
/* So long may the rest of a key's escape sequence take, over a network. */
enum { ESCAPE_MILLISECONDS = 100 };

static SCREEN *screen;
static attr_t alarm_attribute;
static sigset_t usual_signal_mask;

bool terminal_check(struct exp_error *error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return exp_fail(error,
                        "top needs a terminal, and standard %s is none: use ssh -t, or "
                        "analyzer places for plain text",
                        isatty(STDOUT_FILENO) ? "input" : "output");
    const char *name = getenv("TERM");
    if (!name || !*name)
        return exp_fail(error,
                        "top needs the terminal's type, and TERM is not set: try TERM=xterm");
    int status;
    if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return exp_fail(error, "this machine does not know the terminal '%s': try TERM=xterm",
                        name);
    bool moves_cursor = cursor_address != NULL;
    del_curterm(cur_term);
    return moves_cursor ||
           exp_fail(error, "the terminal '%s' cannot move its cursor: use analyzer places", name);
}

bool terminal_open(struct exp_error *error)
{
    setlocale(LC_CTYPE, "");
    /* ncurses would go by these, also after a resize. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    terminal_rescue_arm();
    screen = newterm(NULL, stdout, stdin);
    if (!screen) {
        terminal_rescue_disarm();
        return exp_fail(error, "cannot set up the terminal");
    }
    terminal_rescue_learn();
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_MILLISECONDS);
    curs_set(0);
    const char *no_colour = getenv("NO_COLOR");
    bool has_red = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                   use_default_colors() == OK && init_pair(ALARM_COLOURS, COLOR_RED, -1) == OK;
    alarm_attribute = A_BOLD | (has_red ? COLOR_PAIR(ALARM_COLOURS) : 0);
    /* It is let through only while waiting, so that none slips in just before. */
    sigset_t resize;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_BLOCK, &resize, &usual_signal_mask);
    return true;
}

void terminal_close(void)
{
    move(LINES - 1, 0);
    clrtoeol();
    refresh();
    endwin();
    terminal_rescue_disarm();
    delscreen(screen);
}

static int press_of(int key)
{
    static const int presses[][2] = {
        {ERR, PRESS_NONE},          {KEY_RESIZE, PRESS_RESIZE},   {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},     {KEY_LEFT, PRESS_LEFT},       {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN}, {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},       {KEY_ENTER, PRESS_ENTER},     {'\n', PRESS_ENTER},
        {'\r', PRESS_ENTER},        {KEY_BACKSPACE, PRESS_BACK},  {'\b', PRESS_BACK},
        {DELETE, PRESS_BACK},       {ESCAPE, PRESS_BACK},
    };
    for (size_t i = 0; i < COUNT_OF(presses); i++)
        if (presses[i][0] == key)
            return presses[i][1];
    return key;
}

/* The sequence of a key that TERM does not describe must not pass for Esc and some letters. */
static int read_key(void)
{
    int key = getch();
    if (key != ESCAPE)
        return key;
    int next = getch();
    if (next != '[' && next != 'O') {
        if (next != ERR)
            ungetch(next);
        return key;
    }
    do
        next = getch();
    while (next >= ' ' && next < '@');
    return 0;
}

int terminal_key(int milliseconds)
{
    int key = read_key();
    if (key != ERR)
        return press_of(key);
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    struct timespec patience = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    sigset_t mask = usual_signal_mask;
    sigdelset(&mask, SIGWINCH);
    ppoll(&input, 1, milliseconds < 0 ? NULL : &patience, &mask);
    return input.revents & (POLLHUP | POLLERR | POLLNVAL) ? PRESS_HANGUP : press_of(read_key());
}

int terminal_width(void)
{
    return COLS;
}

int terminal_height(void)
{
    return LINES;
}

void terminal_erase(void)
{
    erase();
}

static attr_t attributes_of(unsigned style)
{
    attr_t bold = style & (STYLE_BOLD | STYLE_ALARM) ? A_BOLD : 0;
    if (style & STYLE_BAR)
        return A_REVERSE | bold;
    return style & STYLE_ALARM ? alarm_attribute : bold | (style & STYLE_TITLE ? A_UNDERLINE : 0);
}

void terminal_fill_line(int y, unsigned style)
{
    mvhline(y, 0, ' ' | attributes_of(style), COLS);
}

int terminal_put_within(int y, int x, int width, unsigned style, const char *text)
{
    width = MIN(width, COLS - x);
    if (width <= 0 || move(y, x) == ERR)
        return x;
    wchar_t *glyphs = glyphs_fitted(text, width);
    attrset((int)attributes_of(style));
    addwstr(glyphs);
    attrset(A_NORMAL);
    x += wcswidth(glyphs, wcslen(glyphs));
    free(glyphs);
    return x;
}

int terminal_put(int y, int x, unsigned style, const char *text)
{
    return terminal_put_within(y, x, COLS, style, text);
}

/* The cursor rests on the last line, which a download of debug files borrows for its progress. */
void terminal_show(void)
{
    wredrawln(stdscr, LINES - 1, 1);
    move(LINES - 1, 0);
    refresh();
}

void terminal_distrust(void)
{
    clearok(curscr, true);
}
