/* Perl's frames, read from the context stacks of the thread's interpreter. A frame's function is a
 * CV or one of `blocks`, and its position is a statement. */
#define PERL_NO_GET_CONTEXT
#include <EXTERN.h>
#include <perl.h>

#include "libcollector/modules/perl/shutdown.h"
#include "libcollector/modules/script/hash.h"
#include "libcollector/modules/script/runtime.h"
#include "libcollector/modules/script/stacks.h"

#pragma weak PL_revision
#pragma weak PL_version
#pragma weak PL_curinterp
#pragma weak PL_interp_size
#ifdef USE_ITHREADS
#pragma weak PL_thr_key
#pragma weak PL_current_context
#endif
#ifndef MULTIPLICITY
#pragma weak PL_compiling
#pragma weak PL_curcop
#pragma weak PL_curstackinfo
#pragma weak PL_phase
#pragma weak PL_start_env
#pragma weak PL_top_env
#endif

enum { BLOCK_MAIN, BLOCK_FILE, BLOCK_EVAL, BLOCK_COUNT };
static const char blocks[BLOCK_COUNT][12] = {"(main)", "(require)", "(eval)"};

static bool has_our_layout(void)
{
#ifdef MULTIPLICITY
    return &PL_interp_size && PL_interp_size == sizeof(PerlInterpreter);
#else
    return &PL_curcop;
#endif
}

static bool attach(const struct link_map *binary, struct exp_text *version)
{
    if (!&PL_version)
        return false;
    script_add_version(version, PL_revision, PL_version);
    if (PL_revision != PERL_REVISION || PL_version != PERL_VERSION || !has_our_layout())
        return false;
    script_stacks_find_loop(binary, script_runtime.symbol);
    perl_shutdown_prepare();
    return true;
}

/* False for a context that is no call, such as a loop or an eval block. The function is NULL while
 * the call is being left. */
static bool find_function(const PERL_CONTEXT *context, const void **function)
{
    if (CxTYPE(context) == CXt_SUB)
        *function = context->blk_sub.cv;
    else if (CxTYPE(context) == CXt_FORMAT)
        *function = context->blk_format.cv;
    else if (CxTYPE(context) != CXt_EVAL)
        return false;
    else if (CxOLD_OP_TYPE(context) == OP_REQUIRE || CxOLD_OP_TYPE(context) == OP_DOFILE)
        *function = blocks[BLOCK_FILE];
    else if (CxOLD_OP_TYPE(context) == OP_ENTEREVAL)
        *function = blocks[BLOCK_EVAL];
    else
        return false;
    return true;
}

/* The compiler has one statement for all files, which is right only for the innermost. */
static const COP *caller_of(pTHX_ const PERL_CONTEXT *context)
{
    return context->blk_oldcop == &PL_compiling ? NULL : context->blk_oldcop;
}

/* Returns the statement that the stack's outermost call came from. */
static const COP *walk_contexts(pTHX_ struct script_walk *found, const PERL_SI *stack,
                                const COP *statement)
{
    for (size_t left = (size_t)((ptrdiff_t)stack->si_cxix + 1); left > 0;) {
        const PERL_CONTEXT *context = &stack->si_cxstack[--left];
        const void *function;
        if (!find_function(context, &function))
            continue;
        /* Until its first statement, a call's memory is for the caller's line. */
        bool has_begun = found->count > 0 || statement != context->blk_oldcop;
        script_walk_add(found, function, has_begun ? statement : NULL, !context->blk_sub.retop);
        size_t worth_seeing = script_walk_shorten(found, left);
        statement = worth_seeing == left ? caller_of(aTHX_ context) : NULL;
        left = worth_seeing;
    }
    return statement;
}

static void walk(struct script_walk *found)
{
    PerlInterpreter *my_perl = PL_curinterp ? PERL_GET_CONTEXT : NULL;
    /* The thread's interpreter may also be one that it is cloning or destroying. */
    if (!my_perl || PL_phase < PERL_PHASE_START || PL_phase >= PERL_PHASE_DESTRUCT ||
        PL_top_env == &PL_start_env)
        return;
    const COP *statement = PL_curcop;
    for (const PERL_SI *stack = PL_curstackinfo; stack; stack = stack->si_prev)
        statement = walk_contexts(aTHX_ found, stack, statement);
    /* Under a thread's function lies the statement that created it, which may be gone. */
    if (statement && my_perl == PL_curinterp)
        script_walk_add(found, blocks[BLOCK_MAIN], statement, true);
}

struct name {
    const HEK *package, *sub;
};

static bool is_block(const void *function)
{
    return (uintptr_t)function - (uintptr_t)blocks < sizeof blocks;
}

/* The heads of freed values stay readable, in their arenas. */
static bool is_alive(const void *value, svtype type)
{
    return value && SvREFCNT((const SV *)value) > 0 && SvTYPE((const SV *)value) == type;
}

/* CvGV would make a glob for a sub that has none. */
static struct name name_of(CV *sub)
{
    struct name name = {NULL, CvNAME_HEK(sub)};
    HV *package = name.sub && !CvLEXICAL(sub) ? CvSTASH(sub) : NULL;
    GV *glob = CvNAMED(sub) ? NULL : ((XPVCV *)SvANY(sub))->xcv_gv_u.xcv_gv;
    if (is_alive(glob, SVt_PVGV) && isGV_with_GP(glob)) {
        name.sub = GvNAME_HEK(glob);
        package = GvSTASH(glob);
    }
    name.package = is_alive(package, SVt_PVHV) ? HvNAME_HEK(package) : NULL;
    return name;
}

static uint64_t hash_name(uint64_t hash, const HEK *name)
{
    return name ? hash_bytes(hash, HEK_KEY(name), (size_t)HEK_LEN(name)) : hash_word(hash, 0);
}

/* Every string eval has a number of its own, which would scatter one line over many places. */
static const char *file_of(const COP *statement)
{
    const char *file = CopFILE(statement);
    return file && *file == '(' && strncmp(file, "(eval ", strlen("(eval ")) == 0 ? "(eval)" : file;
}

static uint64_t key(const struct script_frame *frame)
{
    const COP *statement = frame->position;
    const char *file = statement ? file_of(statement) : NULL;
    if (!file || !frame->function)
        return 0;
    uint64_t hash = hash_bytes(CopLINE(statement), file, strlen(file));
    if (is_block(frame->function))
        return hash_word(hash, (uintptr_t)frame->function);
    if (!is_alive(frame->function, SVt_PVCV) && !is_alive(frame->function, SVt_PVFM))
        return 0;
    struct name name = name_of((CV *)frame->function);
    return hash_name(hash_name(hash, name.package), name.sub);
}

static void add_name(struct exp_text *text, const HEK *name)
{
    for (I32 i = 0; name && i < HEK_LEN(name); i++) {
        U8 byte = (U8)HEK_KEY(name)[i];
        const char from_latin1[] = {(char)(0xc0 | byte >> 6), (char)(0x80 | (byte & 0x3f))};
        if (byte < 0x80 || HEK_UTF8(name))
            exp_text_add_bytes(text, HEK_KEY(name) + i, 1);
        else
            exp_text_add_bytes(text, from_latin1, sizeof from_latin1);
    }
}

static uint32_t describe(const struct script_frame *frame, struct exp_text *function,
                         struct exp_text *file)
{
    const COP *statement = frame->position;
    if (is_block(frame->function)) {
        exp_text_add(function, frame->function);
    } else {
        struct name name = name_of((CV *)frame->function);
        add_name(function, name.package);
        exp_text_add(function, name.package ? "::" : "");
        add_name(function, name.sub);
    }
    exp_text_add(file, file_of(statement));
    return CopLINE(statement);
}

static const char *pools(void)
{
    return "Perl takes scalars and hash entries from arenas that it never frees; "
           "an arena counts for the line that needed a new one";
}

const struct script_runtime script_runtime = {
    .name = "perl",
    .language = "Perl",
    .symbol = "Perl_runops_standard",
    .remedy = "the module reads only the Perl " SCRIPT_VERSION(
        PERL_REVISION,
        PERL_VERSION) " that it was built for, so build Heapledger with ./configure PERL=PATH",
    .attach = attach,
    /* The thread's pointer to its interpreter outlives the interpreter. */
    .needs_loop = true,
    .walk = walk,
    .key = key,
    .describe = describe,
    .pools = pools,
};
