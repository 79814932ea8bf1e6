/* The leading members of Ruby's structures, and its functions, for all versions in layouts.h.
 *
 * rb_profile_frames needs none of them, but it gives code that was evaluated inside a method the
 * method's file, always starts from the top, and does not say which frames native code called. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uintptr_t VALUE;

struct vm_code_body {
    int type;
    unsigned size;
    const VALUE *instructions;
};

struct vm_code {
    VALUE flags, wrapper;
    const struct vm_code_body *body;
};

struct vm_frame {
    const VALUE *pc, *sp;
    const struct vm_code *code;
    VALUE self;
    const VALUE *environment; /* starts with the flags */
};

enum { VM_FRAME_IS_ENTRY = 0x20, VM_FRAME_IS_NATIVE = 0x80 };

/* Of a fiber. Its frames grow down from the end of its stack. */
struct vm_context {
    const VALUE *stack;
    size_t stack_size;
    const VALUE *frame;
};

#define VM_IMPORT extern __attribute__((weak, visibility("default")))
VM_IMPORT const int ruby_api_version[3];
VM_IMPORT int rb_during_gc(void);
VM_IMPORT void rb_gc(void);
VM_IMPORT VALUE rb_gc_disable(void);
VM_IMPORT VALUE rb_gc_enable(void);
VM_IMPORT size_t rb_gc_count(void);
VM_IMPORT VALUE rb_thread_current(void);
VM_IMPORT void rb_set_end_proc(void (*function)(VALUE), VALUE argument);
VM_IMPORT int rb_postponed_job_register_one(unsigned flags, void (*job)(void *), void *argument);
VM_IMPORT int ruby_thread_has_gvl_p(void);
VM_IMPORT unsigned rb_iseq_line_no(const struct vm_code *code, size_t position);
VM_IMPORT VALUE rb_iseq_label(const struct vm_code *code);
VM_IMPORT VALUE rb_iseq_path(const struct vm_code *code);
/* Only until 3.2. */
VM_IMPORT const void *ruby_current_vm_ptr;
VM_IMPORT void rb_vm_exec(void);
/* Only from 3.4. */
VM_IMPORT void *rb_gc_get_objspace(void);
