/* Defines the function `name` so that it calls `before_name` with its first six arguments, then
 * jumps to the function that this returns. It leaves no frame, which matters for the loader's
 * calls, which learn their caller from the return address, and for calls that change stacks. */
#pragma once

#define JUMPING_WRAPPER_EACH(registers, operation, bytes) \
    ".irp r, " registers "\n" operation " %\\r; .cfi_adjust_cfa_offset " bytes "\n.endr\n"

/* The seventh register keeps the stack aligned. */
#define JUMPING_WRAPPER_SAVE JUMPING_WRAPPER_EACH("rdi, rsi, rdx, rcx, r8, r9, rax", "push", "8")
#define JUMPING_WRAPPER_RESTORE JUMPING_WRAPPER_EACH("rax, r9, r8, rcx, rdx, rsi, rdi", "pop", "-8")

#define DEFINE_JUMPING_WRAPPER(name)                                       \
    __asm__(".pushsection .text\n"                                         \
            ".globl " #name "\n"                                           \
            ".type " #name ", @function\n" #name ":\n"                     \
            "  .cfi_startproc\n"                                           \
            "  endbr64\n" JUMPING_WRAPPER_SAVE "  call before_" #name "\n" \
            "  mov %rax, %r11\n" JUMPING_WRAPPER_RESTORE "  jmp *%r11\n"   \
            "  .cfi_endproc\n"                                             \
            ".size " #name ", . - " #name "\n"                             \
            ".popsection\n")
