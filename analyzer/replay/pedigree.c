#include "analyzer/replay/pedigree.h"

#include "analyzer/replay/gaps.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

enum { LONG_LINEAGE = NAME_MAX - 48 };
/* A child logs its parent's pid within this time of its start, in nanoseconds. */
#define START_UP UINT64_C(1000000000)

static struct exp_process *parent_by_lineage(const struct exp_process *child)
{
    const struct experiment *experiment = child->experiment;
    char *lineage =
        mem_substring(child->lineage, (size_t)(strrchr(child->lineage, '_') - child->lineage));
    size_t index = string_set_find(&experiment->lineages, lineage);
    free(lineage);
    return index < experiment->process_count ? experiment->processes[index] : NULL;
}

static struct exp_process *parent_by_pid(struct pedigree *pedigree, const struct exp_process *child)
{
    const struct experiment *experiment = child->experiment;
    for (; pedigree->seen < experiment->process_count; pedigree->seen++)
        if (strlen(experiment->processes[pedigree->seen]->lineage) > LONG_LINEAGE)
            *MEM_APPEND(pedigree->cut_short, pedigree->cut_short_count) =
                experiment->processes[pedigree->seen];
    struct exp_process *parent = NULL;
    for (size_t i = 0; i < pedigree->cut_short_count; i++) {
        struct exp_process *other = pedigree->cut_short[i];
        if (other->pid == child->parent_pid &&
            other->control.start_time < child->control.start_time &&
            (!parent || other->control.start_time > parent->control.start_time))
            parent = other;
    }
    return parent;
}

/* A daemon's parent may be gone before the daemon has asked for its pid. */
static bool may_have_orphaned(const struct exp_process *parent, const struct exp_process *child)
{
    return !parent->running && parent->control.end_time <= child->control.start_time + START_UP;
}

struct exp_process *pedigree_parent(struct pedigree *pedigree, const struct exp_process *child)
{
    if (!*child->lineage || !process_was_forked(child))
        return NULL;
    struct exp_process *named = parent_by_lineage(child);
    if (named && named->pid == child->parent_pid)
        return named;
    struct exp_process *by_pid = parent_by_pid(pedigree, child);
    /* The first process of a PID namespace has no parent that it can see. */
    return by_pid                                                             ? by_pid
           : named && (!child->parent_pid || may_have_orphaned(named, child)) ? named
                                                                              : NULL;
}

uint64_t pedigree_fork_time(const struct exp_process *parent, const struct exp_process *child)
{
    size_t position = 0;
    const struct exp_element *event = exp_log_next_event(child, "forked", &position);
    uint64_t time = child->control.start_time;
    if (event)
        return MIN(time, child->run_time + exp_attribute_time(event, "tstamp"));
    return parent->control.end_time ? MIN(time, parent->control.end_time - 1) : time;
}

void pedigree_deinit(struct pedigree *pedigree)
{
    free(pedigree->cut_short);
}
