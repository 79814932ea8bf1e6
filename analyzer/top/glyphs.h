/* Any bytes as characters that are harmless on a terminal, measured in its columns. What the locale
 * cannot print becomes \xHH. */
#pragma once

#include "experiments/base/memory.h"

#include <wchar.h>

bool glyphs_are_unicode(void);
int glyphs_width(const char *text);
/* At most `width` columns; a text that is cut ends in "...". The caller frees it. */
wchar_t *glyphs_fitted(const char *text, int width);
/* Adds the text as lines of at most `width` columns, broken at spaces where it has some. */
void glyphs_wrap(struct string_list *lines, const char *text, int width);
