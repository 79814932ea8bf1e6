/* A function at an address, which has several where calls are inlined. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SYM_MAX_FRAMES = 513 }; /* at one address */

struct sym_frame {
    const char *function; /* demangled, without version or clone suffix; NULL if unknown */
    const char *symbol;   /* mangled, if `function` is of C++ or Rust and has one; or NULL */
    const char *file;     /* NULL if unknown */
    const char *home;     /* the source file that a static function is private to, or NULL */
    uint32_t line;        /* 0 if unknown */
    bool inlined;         /* into the next frame */
};
