#pragma once

/* Hooks the entry points that jemalloc, mimalloc and tcmalloc add, if one of them is loaded. */
void extra_redirect(void);
