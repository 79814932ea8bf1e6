#include "analyzer/top/scroll.h"

#include "analyzer/top/terminal.h"

#include <sys/param.h>

static size_t less_by(size_t number, size_t amount)
{
    return number - MIN(number, amount);
}

void scroll_fit(struct scroll *scroll, size_t count, int height)
{
    scroll->count = count;
    scroll->height = (size_t)MAX(height, 1);
    scroll->selected = MIN(scroll->selected, less_by(count, 1));
    scroll->first = MAX(scroll->first, less_by(scroll->selected + 1, scroll->height));
    scroll->first = MIN(scroll->first, scroll->selected);
    scroll->first = MIN(scroll->first, less_by(count, scroll->height));
}

bool scroll_by_key(struct scroll *scroll, int key)
{
    switch (key) {
    case PRESS_UP:
    case 'k':
        scroll->selected = less_by(scroll->selected, 1);
        break;
    case PRESS_DOWN:
    case 'j':
        scroll->selected++;
        break;
    case PRESS_PAGE_UP:
        scroll->selected = less_by(scroll->selected, scroll->height);
        scroll->first = less_by(scroll->first, scroll->height);
        break;
    case PRESS_PAGE_DOWN:
        scroll->selected += scroll->height;
        scroll->first += scroll->height;
        break;
    case PRESS_HOME:
    case 'g':
        scroll->selected = 0;
        break;
    case PRESS_END:
    case 'G':
        scroll->selected = scroll->count;
        break;
    default:
        return false;
    }
    scroll->is_held = key != PRESS_HOME && key != 'g';
    scroll_fit(scroll, scroll->count, (int)scroll->height);
    return true;
}
