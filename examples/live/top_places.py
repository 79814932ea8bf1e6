"""Asks the profiler where this script's memory is.

    collect --live -H off --script-frames on python3 top_places.py
"""
import ctypes
from ctypes import c_char_p, c_long, c_size_t, c_uint64, c_void_p, sizeof


class Counters(ctypes.Structure):
    """A structure may end early: only as much as it holds is filled in."""
    _fields_ = [("level", c_uint64), ("peak", c_uint64)]


class Place(ctypes.Structure):
    _fields_ = [("id", c_uint64), ("live_bytes", c_uint64), ("live_blocks", c_uint64)]


def report(profiler: ctypes.CDLL) -> None:
    profiler.heapledger_live_counters.argtypes = [c_void_p, c_size_t]
    profiler.heapledger_live_places.argtypes = [c_uint64, c_void_p, c_size_t, c_size_t]
    profiler.heapledger_live_places.restype = c_long
    profiler.heapledger_live_location.argtypes = [c_uint64, c_char_p, c_size_t]

    counters = Counters()
    profiler.heapledger_live_counters(ctypes.byref(counters), sizeof(counters))
    print(f"level {counters.level}, peak {counters.peak}")

    places = (Place * 3)()
    count = profiler.heapledger_live_places(1_000_000, places, len(places), sizeof(Place))
    location = ctypes.create_string_buffer(1000)
    for place in places[:count]:
        profiler.heapledger_live_location(place.id, location, len(location))
        print(f"{place.live_bytes} bytes live in {place.live_blocks} blocks: "
              f"{location.value.decode(errors='replace')}")


cache = [bytes(100_000) for _ in range(100)]

# Under collect --live the functions are in the process already.
process = ctypes.CDLL(None)
if hasattr(process, "heapledger_live_is_active") and process.heapledger_live_is_active():
    process.heapledger_live_suspend()
    try:
        report(process)
    finally:
        process.heapledger_live_resume()
else:
    print("inactive: run me under collect --live")
