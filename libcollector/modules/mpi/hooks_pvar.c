/* MPI_T's calls on performance variables. Ours are continuous and read-only, so calls on
 * MPI_T_PVAR_ALL_HANDLES leave them alone and go to the library. */
#include "libcollector/modules/mpi/variables.h"

#include <string.h>

static bool is_our_index(int index)
{
    return index >= 0 && index < VARIABLE_COUNT && library_is_extended();
}

/* MPICH 4.0, which has no variables, crashes when it is asked for one. */
static bool is_missing(int index)
{
    int count = 0;
    return library_is_extended() && LIBRARY_CALL(pvar_get_num, &count) == MPI_SUCCESS &&
           (index < 0 || index - VARIABLE_COUNT >= count);
}

static int library_index(int index)
{
    return index >= VARIABLE_COUNT && library_is_extended() ? index - VARIABLE_COUNT : index;
}

static int shifted(int error, int *index)
{
    if (error == MPI_SUCCESS && index && library_is_extended())
        *index += VARIABLE_COUNT;
    return error;
}

/* With this, a script finds all the calls that it needs in the process's global symbols. */
int MPI_T_init_thread(int required, int *provided)
{
    return LIBRARY_CALL(init_thread, required, provided);
}

int MPI_T_finalize(void)
{
    int error = LIBRARY_CALL(finalize);
    if (!library_is_extended())
        session_forget(NULL);
    return error;
}

int MPI_T_pvar_get_num(int *num_pvar)
{
    return shifted(LIBRARY_CALL(pvar_get_num, num_pvar), num_pvar);
}

int MPI_T_pvar_get_index(const char *name, int var_class, int *pvar_index)
{
    for (int i = 0; name && pvar_index && i < VARIABLE_COUNT; i++) {
        if (strcmp(variables[i].name, name) == 0 && library_is_extended() &&
            library()->abi.classes[variables[i].class] == var_class) {
            *pvar_index = i;
            return MPI_SUCCESS;
        }
    }
    return shifted(LIBRARY_CALL(pvar_get_index, name, var_class, pvar_index), pvar_index);
}

int MPI_T_pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
                        void *datatype, void **enumtype, char *desc, int *desc_len, int *bind,
                        int *readonly, int *continuous, int *atomic)
{
    if (is_missing(pvar_index))
        return MPI_ERROR(invalid_index);
    if (!is_our_index(pvar_index))
        return LIBRARY_CALL(pvar_get_info, library_index(pvar_index), name, name_len, verbosity,
                            var_class, datatype, enumtype, desc, desc_len, bind, readonly,
                            continuous, atomic);
    const struct variable *variable = &variables[pvar_index];
    library_give_text(variable->name, name, name_len);
    library_give_text(variable->description, desc, desc_len);
    const struct abi *abi = &library()->abi;
    GIVE(verbosity, abi->verbosity_user_basic);
    GIVE(var_class, abi->classes[variable->class]);
    uintptr_t type =
        variable->class == CLASS_COUNTER ? abi->unsigned_long : abi->unsigned_long_long;
    if (abi->datatype_size == sizeof(int))
        GIVE((int *)datatype, (int)type);
    else
        GIVE((void **)datatype, (void *)type);
    GIVE(enumtype, NULL);
    GIVE(bind, abi->bind_no_object);
    GIVE(readonly, 1);
    GIVE(continuous, 1);
    GIVE(atomic, 0);
    return MPI_SUCCESS;
}

int MPI_T_pvar_session_create(MPI_T_pvar_session *session)
{
    int error = LIBRARY_CALL(pvar_session_create, session);
    if (error == MPI_SUCCESS && library_is_extended() &&
        (error = session_add(*session)) != MPI_SUCCESS)
        (void)LIBRARY_CALL(pvar_session_free, session);
    return error;
}

int MPI_T_pvar_session_free(MPI_T_pvar_session *session)
{
    /* First, since another thread's new session may then get its address. */
    if (session && *session)
        session_forget(*session);
    return LIBRARY_CALL(pvar_session_free, session);
}

int MPI_T_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void *obj_handle,
                            MPI_T_pvar_handle *handle, int *count)
{
    if (is_missing(pvar_index))
        return MPI_ERROR(invalid_index);
    if (!is_our_index(pvar_index))
        return LIBRARY_CALL(pvar_handle_alloc, session, library_index(pvar_index), obj_handle,
                            handle, count);
    int error = handle ? handle_create(session, pvar_index, handle) : MPI_ERROR(invalid);
    if (error == MPI_SUCCESS)
        GIVE(count, 1);
    return error;
}

/* The answer to a call on one of our handles, if nothing else is wrong with it. */
static int answer(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int otherwise)
{
    int error = library_is_extended() ? handle_check(session, handle) : MPI_ERROR(not_initialized);
    return error == MPI_SUCCESS ? otherwise : error;
}

int MPI_T_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle)
{
    if (!handle || !handle_is_ours(*handle))
        return LIBRARY_CALL(pvar_handle_free, session, handle);
    int error =
        library_is_extended() ? handle_destroy(session, *handle) : MPI_ERROR(not_initialized);
    if (error == MPI_SUCCESS)
        *handle = NULL;
    return error;
}

int MPI_T_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    if (!handle_is_ours(handle))
        return LIBRARY_CALL(pvar_read, session, handle, buf);
    return buf && library_is_extended() ? handle_read(session, handle, buf)
                                        : answer(session, handle, MPI_ERROR(invalid));
}

int MPI_T_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return handle_is_ours(handle) ? answer(session, handle, MPI_ERROR(no_start_stop))
                                  : LIBRARY_CALL(pvar_start, session, handle);
}

int MPI_T_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return handle_is_ours(handle) ? answer(session, handle, MPI_ERROR(no_start_stop))
                                  : LIBRARY_CALL(pvar_stop, session, handle);
}

int MPI_T_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return handle_is_ours(handle) ? answer(session, handle, MPI_ERROR(no_write))
                                  : LIBRARY_CALL(pvar_reset, session, handle);
}

int MPI_T_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf)
{
    return handle_is_ours(handle) ? answer(session, handle, MPI_ERROR(no_write))
                                  : LIBRARY_CALL(pvar_write, session, handle, buf);
}

int MPI_T_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    return handle_is_ours(handle) ? answer(session, handle, MPI_ERROR(no_write))
                                  : LIBRARY_CALL(pvar_readreset, session, handle, buf);
}
