#include "experiments/edit/writers.h"

#include "experiments/edit/files.h"
#include "experiments/format/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

/* A job holds ranks, which hold descendants. */
#define MAX_NESTING 2

/* What is missing, or of the wrong type, has no writer. What we merely fail to open may have. */
static enum exp_presence after_failed_open(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EINVAL ? EXP_GONE
                                                                                    : EXP_UNSURE;
}

enum exp_presence exp_own_writers(int directory)
{
    int tree = exp_open_regular(directory, EXP_TREE_FILE, O_RDONLY);
    enum exp_presence collect = tree < 0 ? after_failed_open() : exp_collect_presence(tree);
    exp_close_file(tree);
    int control = exp_open_regular(directory, EXP_CONTROL_FILE, O_RDONLY);
    enum exp_presence process =
        control < 0 ? after_failed_open()
                    : exp_process_presence(exp_descriptor_path(directory).text, control);
    exp_close_file(control);
    return MAX(collect, process);
}

struct search {
    int nesting;
    enum exp_presence found;
};

static bool search_member(int directory, const char *name, void *context);

static void note(struct search *search, enum exp_presence presence)
{
    search->found = MAX(search->found, presence);
}

static void search_directory(int directory, struct search *search)
{
    note(search, exp_own_writers(directory));
    if (search->found != EXP_RUNNING && search->nesting < MAX_NESTING) {
        search->nesting++;
        if (!exp_each_entry(directory, search_member, search))
            note(search, EXP_UNSURE);
        search->nesting--;
    }
}

static bool search_member(int directory, const char *name, void *context)
{
    struct search *search = context;
    if (!exp_is_member_name(name))
        return true;
    int member = exp_open_directory(directory, name);
    if (member < 0)
        note(search, after_failed_open());
    else
        search_directory(member, search);
    exp_close_file(member);
    return search->found != EXP_RUNNING;
}

enum exp_presence exp_all_writers(int directory)
{
    struct search search = {0, EXP_GONE};
    search_directory(directory, &search);
    return search.found;
}
