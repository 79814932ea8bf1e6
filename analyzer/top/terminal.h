/* The screen and the keyboard, through ncurses. */
#pragma once

#include "experiments/base/error.h"

#include <stdbool.h>

/* Other keys are their characters. */
enum press {
    PRESS_NONE = -1,
    PRESS_HANGUP = 0x1000, /* the terminal is gone */
    PRESS_RESIZE,
    PRESS_UP,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_ENTER,
    PRESS_BACK,
};

/* These are bits. A terminal without colours shows an alarm in bold. */
enum style { STYLE_PLAIN = 0, STYLE_BOLD = 1, STYLE_ALARM = 2, STYLE_BAR = 4, STYLE_TITLE = 8 };

/* Whether standard input and output are a terminal that can show a screen. */
bool terminal_check(struct exp_error *error);
/* Until it is closed, a signal that ends the program also restores the terminal. */
bool terminal_open(struct exp_error *error);
void terminal_close(void);

/* Waits for up to `milliseconds`, or without end if that is negative. */
int terminal_key(int milliseconds);

int terminal_width(void);
int terminal_height(void);
void terminal_erase(void);
void terminal_fill_line(int y, unsigned style);
/* Writes any bytes as glyphs.h has it, within the screen. Gives the column after them. */
int terminal_put(int y, int x, unsigned style, const char *text);
/* The same, in no more than `width` columns. */
int terminal_put_within(int y, int x, int width, unsigned style, const char *text);
/* Sends what has changed. */
void terminal_show(void);
/* The next terminal_show sends everything, in case another program has written to the screen. */
void terminal_distrust(void);
