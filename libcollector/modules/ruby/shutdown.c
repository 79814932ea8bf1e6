#include "libcollector/modules/ruby/shutdown.h"

#include "libcollector/modules/ruby/vm.h"
#include "libcollector/modules/script/module.h"

#include <stdatomic.h>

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

/* Registering allocates, so it has to wait for Ruby's next safe point. */
void ruby_shutdown_prepare(void)
{
    static atomic_bool is_prepared;
    if (!is_prepared && !atomic_exchange(&is_prepared, true) && rb_postponed_job_register_one)
        rb_postponed_job_register_one(0, register_finish, NULL);
}
