"""Writes and reads the Erlang VM's memory trace, independently of the analyzer's codec."""
import struct
from collections import namedtuple

START_WORD = 0xFFF04711
(EXIT, STOP, ALLOC, REALLOC, FREE, CARRIER_ALLOC, CARRIER_REALLOC, CARRIER_FREE, TIME_INC,
 EXTENSION) = range(10)
FIELDS = {
    EXIT: "status dt", STOP: "dt", ALLOC: "type new size dt", REALLOC: "type new old size dt",
    FREE: "type old dt", CARRIER_ALLOC: "provider user new size dt",
    CARRIER_REALLOC: "provider user new old size dt", CARRIER_FREE: "provider user old dt",
    TIME_INC: "secs usecs",
}
V1_FIELDS = {3: "type new size dt", 4: "type new size dt", 5: "new old size dt", 6: "new size dt",
             7: "old dt", 8: "secs usecs", 9: "dt", 10: "status dt"}
WIDTH_BITS = {"provider": 1, "user": 1, "type": 1, "new": 3, "old": 3, "size": 3,
              "dt": 2, "status": 2, "secs": 2, "usecs": 2}

Stream = namedtuple("Stream", "allocators types entries longest_row")


def counted(data):
    return bytes([len(data)]) + data


def prolog(highest_allocator, highest_type, *, flags=3, minor=0, segment=0, start=(1, 7, 0),
           strings=(b"node", b"host", b"4711"), surplus=b""):
    body = struct.pack(">IHHHIII", flags, segment, highest_allocator, highest_type, *start)
    body += b"".join(map(counted, strings)) + surplus
    return struct.pack(">IIII", START_WORD, 2, minor, len(body) + 4) + body


def row(tag, body=b""):
    return struct.pack(">BH", tag, len(body) + 3) + body


def allocator_row(index, name, providers=(), flags=1, surplus=b""):
    return row(1, struct.pack(">HH", flags, index) + counted(name) +
               struct.pack(f">B{len(providers)}H", len(providers), *providers) + surplus)


def type_row(index, name, allocator, flags=0, surplus=b""):
    return row(2, struct.pack(">HH", flags, index) + counted(name) +
               struct.pack(">H", allocator) + surplus)


def header(allocators, types, **options):
    """`allocators` are names and `types` pairs of name and allocator; both count from 1."""
    return b"".join([prolog(len(allocators), len(types), **options),
                     *(allocator_row(i, name, (0,)) for i, name in enumerate(allocators, 1)),
                     *(type_row(i, *pair) for i, pair in enumerate(types, 1)), row(0)])


def pack_fields(names, values, rng):
    word, shift, body = 0, 0, b""
    for name in names.split():
        value = values.get(name, 0)
        width = max(1, (value.bit_length() + 7) // 8)
        if rng:
            width = rng.randint(width, 1 << WIDTH_BITS[name])
        word |= width - 1 << shift
        shift += WIDTH_BITS[name]
        body += value.to_bytes(width, "big")
    return word | (rng.getrandbits(16) << shift & 0xFFFF if rng else 0), body


def entry(tag, rng=None, **values):
    """Missing fields are 0. With `rng`, the widths and the spare bits are random."""
    word, body = pack_fields(FIELDS[tag], values, rng)
    return struct.pack(">BH", tag, word) + body


def v1_entry(tag, **values):
    word, body = pack_fields(V1_FIELDS[tag], values, None)
    return struct.pack(">H", word << 4 | tag) + body


def v1_header(allocators, types):
    data = struct.pack(">IIII4sHH", START_WORD, 1, 0, 0, b"junk", len(allocators), len(types))
    for index, name in enumerate(allocators, 1):
        data += struct.pack(">HH", 1, index) + counted(name)
    for index, (name, allocator) in enumerate(types, 1):
        data += struct.pack(">HH", 2, index) + counted(name) + struct.pack(">H", allocator)
    return data


def parse(data):
    """Reads a whole version 2 stream without extensions. Entries are dicts, with their `tag`."""
    start_word, major, _, length = struct.unpack_from(">IIII", data)
    assert (start_word, major) == (START_WORD, 2)
    offset, tag, longest = 12 + length, None, 0
    tables = {1: {}, 2: {}}
    while tag != 0:
        tag, length = struct.unpack_from(">BH", data, offset)
        if tag in tables:
            index, size = struct.unpack_from(">HB", data, offset + 5)
            tables[tag][index] = data[offset + 8:offset + 8 + size].decode()
        longest = max(longest, length)
        offset += length
    entries = []
    while offset < len(data):
        tag, word = struct.unpack_from(">BH", data, offset)
        offset += 3
        values = {"tag": tag}
        for name in FIELDS[tag].split():
            width = word % (1 << WIDTH_BITS[name]) + 1
            word >>= WIDTH_BITS[name]
            values[name] = int.from_bytes(data[offset:offset + width], "big")
            offset += width
        entries.append(values)
    assert offset == len(data)
    return Stream(tables[1], tables[2], entries, longest)


def strict_totals(entries, tags=(ALLOC, REALLOC, FREE)):
    """Replays entries, and fails on those that kill emem: unknown or doubly allocated blocks."""
    live, level = {}, 0
    totals = {"allocs": 0, "bytes": 0, "peak_bytes": 0}
    for values in entries:
        if values["tag"] not in tags or values.get("new") == 0:
            continue
        if values.get("old"):
            level -= live.pop((values.get("provider"), values["old"]))
        if "new" in values:
            key = (values.get("provider"), values["new"])
            assert key not in live
            live[key] = values["size"]
            level += values["size"]
            totals["allocs"] += 1
            totals["bytes"] += values["size"]
            totals["peak_bytes"] = max(totals["peak_bytes"], level)
    return totals | {"leaked_bytes": level, "leaked_blocks": len(live)}
