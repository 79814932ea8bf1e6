"""Reads the MPI_T variables in a job of mpi4py's, which has no calls of its own for them."""
import ctypes
from ctypes import byref, c_int, c_ulonglong, c_void_p

from mpi4py import MPI  # type: ignore

MEBIBYTE = 1 << 20


def levels(mpi):
    """Of the process and of the library: the first variable of each category."""
    session, handle, index, value = c_void_p(), c_void_p(), c_int(), c_ulonglong()
    assert mpi.MPI_T_init_thread(MPI.THREAD_SINGLE, byref(c_int())) == 0
    assert mpi.MPI_T_pvar_session_create(byref(session)) == 0
    for category in (b"heapledger", b"MEM"):
        assert mpi.MPI_T_category_get_index(category, byref(index)) == 0
        assert mpi.MPI_T_category_get_pvars(index, 1, byref(index)) == 0
        assert mpi.MPI_T_pvar_handle_alloc(session, index, None, byref(handle), byref(c_int())) == 0
        assert mpi.MPI_T_pvar_read(session, handle, byref(value)) == 0
        yield value.value


kept = []
for library in (ctypes.CDLL(MPI.__file__), ctypes.CDLL(None)):
    before = list(levels(library))
    assert 0 < before[1] < before[0]
    kept += [MPI.Alloc_mem(16 * MEBIBYTE), bytearray(32 * MEBIBYTE)]
    assert [round((new - old) / MEBIBYTE) for old, new in zip(before, levels(library))] == [48, 16]
assert MPI.COMM_WORLD.allreduce(1) == 2
print("checked")
