/* Defines the function `name` so that it calls `before_name` with its first three arguments, then
 * jumps to the function that this returns. It leaves no frame, which matters for the loader's
 * calls: they learn their caller from the return address. */
#pragma once

#define DEFINE_JUMPING_WRAPPER(name)                   \
    __asm__(".pushsection .text\n"                     \
            ".globl " #name "\n"                       \
            ".type " #name ", @function\n" #name ":\n" \
            "  .cfi_startproc\n"                       \
            "  endbr64\n"                              \
            "  push %rdi; .cfi_adjust_cfa_offset 8\n"  \
            "  push %rsi; .cfi_adjust_cfa_offset 8\n"  \
            "  push %rdx; .cfi_adjust_cfa_offset 8\n"  \
            "  call before_" #name "\n"                \
            "  pop %rdx; .cfi_adjust_cfa_offset -8\n"  \
            "  pop %rsi; .cfi_adjust_cfa_offset -8\n"  \
            "  pop %rdi; .cfi_adjust_cfa_offset -8\n"  \
            "  jmp *%rax\n"                            \
            "  .cfi_endproc\n"                         \
            ".size " #name ", . - " #name "\n"         \
            ".popsection\n")
