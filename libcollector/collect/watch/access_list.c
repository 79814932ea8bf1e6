#include "libcollector/collect/watch/access_list.h"

#include "experiments/base/memory.h"
#include "experiments/read/files.h"

#include <errno.h>
#include <linux/posix_acl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define ATTRIBUTE "system.posix_acl_access"
#define NO_ID UINT32_MAX

enum { VERSION = 2, MOST_ENTRIES = 256, ALL_RIGHTS = 7 };

struct attribute {
    uint32_t version;
    struct access_entry entries[MOST_ENTRIES];
};

bool access_list_init(struct access_list *list, int file)
{
    *list = (struct access_list){.file = file};
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return false;
    struct attribute found = {VERSION,
                              {{ACL_USER_OBJ, status.st_mode >> 6 & ALL_RIGHTS, NO_ID},
                               {ACL_GROUP_OBJ, status.st_mode >> 3 & ALL_RIGHTS, NO_ID},
                               {ACL_OTHER, status.st_mode & ALL_RIGHTS, NO_ID}}};
    ssize_t size = fgetxattr(file, ATTRIBUTE, &found, sizeof found);
    if (size < 0 && errno != ENODATA)
        return false;
    size_t count = size > 0 ? (size_t)size / sizeof *found.entries : 3;
    list->entries = memcpy(mem_zeroed(count, sizeof *found.entries), found.entries,
                           count * sizeof *found.entries);
    list->count = count;
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct access_entry *a = left, *b = right;
    return a->tag != b->tag ? a->tag - b->tag : (a->id > b->id) - (a->id < b->id);
}

static bool store(int file, struct attribute *attribute, size_t count)
{
    qsort(attribute->entries, count, sizeof *attribute->entries, compare_entries);
    return fsetxattr(file, ATTRIBUTE, attribute,
                     sizeof attribute->version + count * sizeof *attribute->entries, 0) == 0;
}

static uint16_t first_mask(const struct access_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->entries[i].tag == ACL_MASK)
            return list->entries[i].rights;
    return ALL_RIGHTS;
}

static bool is_among(uint32_t user, const uint32_t *users, size_t count)
{
    while (count && users[count - 1] != user)
        count--;
    return count != 0;
}

bool access_list_grant(const struct access_list *list, const uint32_t *users, size_t count,
                       uint16_t rights)
{
    errno = E2BIG;
    if (list->count + count >= MOST_ENTRIES)
        return false;
    struct attribute attribute = {.version = VERSION};
    size_t used = 0;
    uint16_t mask = rights;
    for (size_t i = 0; i < list->count; i++) {
        struct access_entry entry = list->entries[i];
        if (entry.tag == ACL_MASK || (entry.tag == ACL_USER && is_among(entry.id, users, count)))
            continue;
        /* The wider mask must give them nothing new. */
        if (entry.tag != ACL_USER_OBJ && entry.tag != ACL_OTHER)
            mask |= entry.rights &= first_mask(list);
        attribute.entries[used++] = entry;
    }
    for (size_t i = 0; i < count; i++)
        attribute.entries[used++] = (struct access_entry){ACL_USER, rights, users[i]};
    attribute.entries[used++] = (struct access_entry){ACL_MASK, mask, NO_ID};
    return store(list->file, &attribute, used);
}

void access_list_deinit(struct access_list *list)
{
    if (list->entries) {
        struct attribute attribute = {.version = VERSION};
        memcpy(attribute.entries, list->entries, list->count * sizeof *list->entries);
        store(list->file, &attribute, list->count);
    }
    exp_close_file(list->file);
    free(list->entries);
    *list = (struct access_list){.file = -1};
}
