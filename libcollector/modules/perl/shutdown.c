#define PERL_NO_GET_CONTEXT
#include <EXTERN.h>
#include <perl.h>

#include "libcollector/modules/perl/shutdown.h"
#include "libcollector/modules/script/module.h"

#pragma weak PL_curinterp
#pragma weak PL_ppaddr
#ifndef MULTIPLICITY
#pragma weak PL_main_root
#pragma weak PL_op
#pragma weak PL_origargv
#endif

extern void *__libc_stack_end;

static Perl_ppaddr_t real_leave, real_exit;

/* A program that embeds Perl runs a main program as it starts, and calls subs long after. */
static void mark_if_command(pTHX)
{
    static bool has_marked;
    bool has_our_arguments = PL_origargv == (char **)__libc_stack_end + 1;
    if (has_our_arguments && !__atomic_exchange_n(&has_marked, true, __ATOMIC_RELAXED))
        script_mark_shutdown();
}

static OP *leave_block(pTHX)
{
    if (PL_op == PL_main_root)
        mark_if_command(aTHX);
    return real_leave(aTHX);
}

static OP *call_exit(pTHX)
{
#ifdef MULTIPLICITY
    if (my_perl == PL_curinterp)
#endif
        mark_if_command(aTHX);
    return real_exit(aTHX);
}

void perl_shutdown_prepare(void)
{
    if (real_leave || !PL_ppaddr)
        return;
    real_leave = PL_ppaddr[OP_LEAVE];
    real_exit = PL_ppaddr[OP_EXIT];
    PL_ppaddr[OP_LEAVE] = leave_block;
    PL_ppaddr[OP_EXIT] = call_exit;
}
