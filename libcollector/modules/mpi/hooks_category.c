/* MPI_T's calls on categories. Ours come first, one for each scope, and the library's follow. */
#include "libcollector/modules/mpi/variables.h"

#include <string.h>

static const char *const descriptions[SCOPE_COUNT] = {
    [SCOPE_PROCESS] = "Heap memory of the whole process, counted by Heapledger",
    [SCOPE_LIBRARY] = "Heap memory of the MPI library, counted by Heapledger",
};

/* Names must be unique, and MVAPICH2 may have the category whose name we borrow. */
static const char *name_of(enum scope scope)
{
    if (scope == SCOPE_PROCESS)
        return "heapledger";
    return LIBRARY_CALL(category_get_index, "MEM", &(int){0}) == MPI_SUCCESS ? "heapledger_MEM"
                                                                             : "MEM";
}

static bool is_our_category(int index)
{
    return index >= 0 && index < SCOPE_COUNT && library_is_extended();
}

static int library_index(int index)
{
    return index >= SCOPE_COUNT && library_is_extended() ? index - SCOPE_COUNT : index;
}

static void shift(int *indices, int count, int by)
{
    for (int i = 0; indices && i < count; i++)
        indices[i] += by;
}

static int shifted(int error, int *index)
{
    if (error == MPI_SUCCESS && library_is_extended())
        shift(index, 1, SCOPE_COUNT);
    return error;
}

struct member_counts {
    int cvars, pvars, categories;
};

/* How many of the first `limit` members of one of the library's categories need shifting. */
static struct member_counts members_to_shift(int index, int limit)
{
    struct member_counts counts = {0};
    if (library_is_extended())
        (void)LIBRARY_CALL(category_get_info, library_index(index), NULL, &(int){0}, NULL,
                           &(int){0}, &counts.cvars, &counts.pvars, &counts.categories);
    counts.pvars = counts.pvars < limit ? counts.pvars : limit;
    counts.categories = counts.categories < limit ? counts.categories : limit;
    return counts;
}

int MPI_T_category_get_num(int *num_cat)
{
    return shifted(LIBRARY_CALL(category_get_num, num_cat), num_cat);
}

int MPI_T_category_get_index(const char *name, int *cat_index)
{
    for (int i = 0; name && cat_index && is_our_category(i); i++) {
        if (strcmp(name, name_of((enum scope)i)) == 0) {
            *cat_index = i;
            return MPI_SUCCESS;
        }
    }
    return shifted(LIBRARY_CALL(category_get_index, name, cat_index), cat_index);
}

int MPI_T_category_get_info(int cat_index, char *name, int *name_len, char *desc, int *desc_len,
                            int *num_cvars, int *num_pvars, int *num_categories)
{
    if (!is_our_category(cat_index))
        return LIBRARY_CALL(category_get_info, library_index(cat_index), name, name_len, desc,
                            desc_len, num_cvars, num_pvars, num_categories);
    library_give_text(name_of((enum scope)cat_index), name, name_len);
    library_give_text(descriptions[cat_index], desc, desc_len);
    GIVE(num_cvars, 0);
    GIVE(num_pvars, VARIABLES_PER_SCOPE);
    GIVE(num_categories, 0);
    return MPI_SUCCESS;
}

int MPI_T_category_get_pvars(int cat_index, int len, int indices[])
{
    if (is_our_category(cat_index)) {
        for (int i = 0; indices && i < len && i < VARIABLES_PER_SCOPE; i++)
            indices[i] = cat_index * VARIABLES_PER_SCOPE + i;
        return len < 0 || (len && !indices) ? MPI_ERROR(invalid) : MPI_SUCCESS;
    }
    int error = LIBRARY_CALL(category_get_pvars, library_index(cat_index), len, indices);
    if (error == MPI_SUCCESS)
        shift(indices, members_to_shift(cat_index, len).pvars, VARIABLE_COUNT);
    return error;
}

int MPI_T_category_get_categories(int cat_index, int len, int indices[])
{
    if (is_our_category(cat_index))
        return MPI_SUCCESS;
    int error = LIBRARY_CALL(category_get_categories, library_index(cat_index), len, indices);
    if (error == MPI_SUCCESS)
        shift(indices, members_to_shift(cat_index, len).categories, SCOPE_COUNT);
    return error;
}

int MPI_T_category_get_cvars(int cat_index, int len, int indices[])
{
    return is_our_category(cat_index)
               ? MPI_SUCCESS
               : LIBRARY_CALL(category_get_cvars, library_index(cat_index), len, indices);
}

int MPI_T_category_get_events(int cat_index, int len, int indices[])
{
    return is_our_category(cat_index)
               ? MPI_SUCCESS
               : LIBRARY_CALL(category_get_events, library_index(cat_index), len, indices);
}

int MPI_T_category_get_num_events(int cat_index, int *num_events)
{
    if (!is_our_category(cat_index))
        return LIBRARY_CALL(category_get_num_events, library_index(cat_index), num_events);
    GIVE(num_events, 0);
    return MPI_SUCCESS;
}
