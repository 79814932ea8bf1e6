#include "analyzer/serve/subject.h"

#include <stdlib.h>

bool subjects_open(struct subjects *subjects, struct findings *found, struct page_options options,
                   struct exp_error *error)
{
    *subjects = (struct subjects){.whole = {&subjects->page, .followed = followed_of(found)}};
    page_init(&subjects->page, found, options);
    return follower_open(&subjects->whole.followed.follower, options.paths, error);
}

static void close_part(struct subject *subject)
{
    follower_close(&subject->followed.follower);
    page_part_destroy(subject->part);
}

void subjects_close(struct subjects *subjects)
{
    while (subjects->part_count)
        close_part(&subjects->parts[--subjects->part_count]);
    follower_close(&subjects->whole.followed.follower);
    page_deinit(&subjects->page);
}

static bool step(struct subject *subject)
{
    followed_step(&subject->followed);
    return followed_is_behind(&subject->followed);
}

bool subjects_step(struct subjects *subjects)
{
    bool is_behind = step(&subjects->whole);
    for (size_t i = 0; i < subjects->part_count; i++)
        is_behind |= step(&subjects->parts[i]);
    return is_behind;
}

static struct subject *settled(struct subject *subject)
{
    followed_settle(&subject->followed);
    return subject;
}

static bool open_part(const struct page *whole, enum exp_kind kind, const char *id,
                      struct subject *subject, struct exp_error *error)
{
    size_t count, index = 0;
    struct page_scope *scopes = page_scopes(whole->found, &count);
    while (index < count && strcmp(scopes[index].id, id) != 0)
        index++;
    struct page_part *part =
        *id && index == count ? NULL : page_part_create(whole, kind, *id ? &scopes[index] : NULL);
    free(scopes);
    if (!part)
        return exp_fail(error, "the experiment has no '%s'", id);
    *subject = (struct subject){&part->page, part, followed_of(&part->found)};
    if (follower_open(&subject->followed.follower, &part->paths, error))
        return true;
    close_part(subject);
    return false;
}

struct subject *subjects_find(struct subjects *subjects, const char *kind_name, const char *scope,
                              struct exp_error *error)
{
    const struct page *whole = settled(&subjects->whole)->page;
    enum exp_kind kind = kind_name ? 0 : whole->found->kind;
    while (kind_name && kind < EXP_KIND_COUNT && strcmp(kind_names[kind], kind_name) != 0)
        kind++;
    scope = scope ? scope : "";
    if (kind == whole->found->kind && !*scope)
        return &subjects->whole;
    if (kind == EXP_KIND_COUNT) {
        exp_error_set(error, "there is no kind of memory named '%s'", kind_name);
        return NULL;
    }
    struct subject *parts = subjects->parts, found;
    size_t index = 0;
    while (index < subjects->part_count && (parts[index].page->found->kind != kind ||
                                            strcmp(parts[index].part->scope.id, scope) != 0))
        index++;
    if (index < subjects->part_count)
        found = parts[index];
    else if (!open_part(whole, kind, scope, &found, error))
        return NULL;
    else if (index == MOST_PARTS)
        close_part(&parts[--index]);
    else
        subjects->part_count++;
    memmove(parts + 1, parts, index * sizeof *parts);
    parts[0] = found;
    return settled(parts);
}
