#include "libcollector/modules/ruby/shutdown.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/modules/ruby/vm.h"
#include "libcollector/modules/script/module.h"

#include <stdatomic.h>
#include <string.h>

static atomic_bool is_prepared;
static bool (*may_call_ruby)(void);
static struct redirection real_getenv;

/* Without the collection, garbage could not be told from what the script has kept. */
static void finish(VALUE unused)
{
    (void)unused;
    if (!script_is_recording())
        return;
    bool was_disabled = rb_gc_disable();
    if (!was_disabled) {
        rb_gc_enable();
        rb_gc();
    }
    script_mark_shutdown();
}

/* Blocks run in reverse order, so the first to be registered is the last. */
static void register_finish(void *unused)
{
    (void)unused;
    rb_set_end_proc(finish, 0);
}

static bool claim_preparation(void)
{
    return !is_prepared && !atomic_exchange(&is_prepared, true);
}

/* Ruby reads RUBYLIB once its virtual machine is up, and before it loads any library or script.
 * Unlike a call of its own functions, this one can be seen in a Ruby that is linked statically. */
static char *get_variable(const char *name)
{
    if (!is_prepared && strcmp(name, "RUBYLIB") == 0 && may_call_ruby() && claim_preparation())
        register_finish(NULL);
    return ((__typeof__(get_variable) *)real_getenv.original)(name);
}

void ruby_shutdown_await_start(bool (*is_in_ruby)(void))
{
    may_call_ruby = is_in_ruby;
    real_getenv = (struct redirection){.name = "getenv", .wrapper = (void *)get_variable};
    symbols_redirect(symbols_next("getenv").object, &real_getenv, 1);
}

/* Registering allocates, so it has to wait for Ruby's next safe point. */
void ruby_shutdown_prepare(void)
{
    if (claim_preparation() && rb_postponed_job_register_one)
        rb_postponed_job_register_one(0, register_finish, NULL);
}
