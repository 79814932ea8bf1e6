/* Everything that knows the processor lies in one folder beside this file. It depends on
 * nothing else of ours, and its headers are all hook-safe. Include one as ARCH_HEADER(clock.h). */
#pragma once

#define ARCH_QUOTED(path) #path

// clang-format off
#if defined __x86_64__
#define ARCH_HEADER(name) ARCH_QUOTED(libcollector/arch/x86_64/name) // NOLINT(*-macro-parentheses)
#else
#error "libcollector/arch has no folder for this processor"
#endif
// clang-format on
