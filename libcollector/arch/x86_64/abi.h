/* How binaries, glibc and the kernel tell this processor from others. */
#pragma once

#define ARCH_NAME "x86_64" /* as `uname` has it */
#define ARCH_TITLE "x86-64"
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_SECCOMP_ID AUDIT_ARCH_X86_64

/* Whether a relocation stores a symbol's address. */
#define ARCH_RELOCATES_TO_SYMBOL(type) \
    ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT || (type) == R_X86_64_64)

/* Symbol versions, which versions.map must list: glibc's first, and those of later changes. */
#define ARCH_GLIBC_FIRST "GLIBC_2.2.5"
#define ARCH_GLIBC_REALPATH "GLIBC_2.3"
#define ARCH_GLIBC_SPAWN "GLIBC_2.15"
