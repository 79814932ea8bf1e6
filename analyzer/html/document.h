/* The HTML file, which holds its style, its scripts and its datasets. */
#pragma once

#include "analyzer/html/dataset.h"

/* With this many bytes of datasets, it stays under 10 MB. */
#define DOCUMENT_ROOM ((size_t)7000000)

/* The findings must be settled. */
void document_begin(struct page *page, FILE *file);
/* The first one is the whole. `scope` is an id, or "". */
void document_add(enum exp_kind kind, const char *scope, const struct dataset *dataset, FILE *file);
void document_end(FILE *file);
