"""Writes experiments from doc/format.md, for tests whose answers are known by construction."""
import struct
from pathlib import Path

START = 1_000_000_000
NO_TIME = -START
ALLOC, FREE, REALLOC, MAP, UNMAP, GENERATION, FOREIGN = range(7)
MMAP, JAVA, POOL, CARRIER = range(1, 5)
PAIRED, FILE_BACKED, SAMPLED, FAILED = 8, 16, 32, 64
BY_MALLOC, BY_REALLOC, BY_FREE = 1 << 8, 3 << 8, 5 << 8
UNKNOWN, EXIT, EXEC, SIGNAL = range(4)
DURATION, DETACHED, ABANDONED = 1, 5, 6
BREAK, AFTER_FILE = 1, 2
TRUNCATED, UNWIND_FAILED = 2**64 - 2, 2**64 - 3
CHUNK_SIZE = 16384
PACKET = struct.Struct("<HHIQQQQQII")
PACKETS_PER_CHUNK = (CHUNK_SIZE - 64) // PACKET.size
FIELDS = (("THRID", 4, "INT32"), ("TSTAMP", 8, "INT64"), ("FRINFO", 16, "INT64"),
          ("HSIZE", 24, "UINT64"), ("HVADDR", 32, "UINT64"), ("HOVADDR", 40, "UINT64"),
          ("HTYPE", 48, "INT32"), ("HFLAGS", 52, "UINT32"))


def escaped(text):
    data = text if isinstance(text, bytes) else text.encode()
    return "".join(chr(byte) if chr(byte).isalnum() and byte < 128 else f"%{byte:02X}%"
                   for byte in data)


def profile(name, kind, fields, extra=""):
    lines = "".join(f'<field name="{field}" offset="{offset}" type="{type_name}"/>\n'
                    for field, offset, type_name in fields)
    return (f'<profile name="{name}">\n<profpckt kind="{kind}" {extra}>\n{lines}'
            "</profpckt>\n</profile>\n")


def reading_bytes(time, pid, resident, ranges, requested=False, *, shared=0, mark=0, lineage=""):
    """A record of memory.samples. Ranges are (address, size, resident), and may have flags."""
    name = lineage.encode().ljust(len(lineage) // 8 * 8 + 8, b"\0")
    segment = sum(each[2] for each in ranges if each[3:] == (BREAK,))
    head = struct.pack("<IIQIHH9Q", 0x534d4c48, 96 + 32 * len(ranges) + len(name), time, pid,
                       requested, len(ranges), segment, resident - segment, 0, 0, shared, 0, 0,
                       mark, 0)
    return head + b"".join(struct.pack("<3QII", *(*each, 0)[:4], 0) for each in ranges) + name


class Process:
    """One process's files. Times count from the start; stacks are names, innermost first."""

    def __init__(self, path="run.er", *, pid=100, start=0, params="H:on;", version=1,
                 ppid=1):
        self.path, self.pid, self.start = Path(path), pid, start
        self.log = (f'<experiment version="12.4" heapledger="{version}" source="collect"/>\n'
                    f'<process pid="{pid}" ppid="{ppid}" params="{params}">./app</process>\n'
                    '<event kind="run" tstamp="1.000000000" time="86400"/>\n'
                    + profile("heaptrace", 5, FIELDS, 'auxkind="64"'))
        self.map = []  # pieces of text; adding to one long string would copy it each time
        self.frames = bytearray(struct.pack("<HHIQ", 16, 11, 16, 1))
        self.addresses, self.stacks, self.lanes = {}, {(): 1}, {}
        self.last_time = start
        self.params, self.forks = params, 0
        self.readings = []

    def fork(self, time, pid, *, orphaned=False):
        """Returns the child, which starts recording a little later."""
        self.forks += 1
        is_first = not self.path.name.startswith("_")
        name = f"{'' if is_first else self.path.stem}_f{self.forks}.er"
        child = Process((self.path if is_first else self.path.parent) / name, pid=pid,
                        start=time + 2, params=self.params, ppid=1 if orphaned else self.pid)
        child.log += f'<event kind="forked" tstamp="{time / 1e9:.9f}"/>\n'
        self.last_time = max(self.last_time, time)
        return child

    def address_of(self, name):
        if isinstance(name, int):
            return name
        if name not in self.addresses:
            # Different in every process, as after address randomization.
            self.addresses[name] = address = 2**56 + 16 * (self.pid + len(self.addresses))
            role = "entry" if name in ("malloc", "realloc", "mmap") else "caller"
            self.map.append(
                f'<event kind="map" object="function" tstamp="0.000000000" vaddr="{address:#x}" '
                f'size="16" name="{escaped(name)}" role="{role}"/>\n')
        return self.addresses[name]

    def add_stack(self, names, link=None):
        number = self.stacks[names] = len(self.stacks) + 1
        words = [*map(self.address_of, names), *([link] if link else [])]
        size = 16 + 8 * len(words)
        self.frames += struct.pack(f"<HHIQIIQ{len(words)}Q", 16 + size, 11, 16, number,
                                   size, 1 | bool(link) << 31, number, *words)
        return number

    def event(self, time, operation, address, size=0, *stack, old=0, flags=0, thread=1):
        number = self.stacks.get(stack) or self.add_stack(stack)
        is_heap = operation <= REALLOC and flags & 7 in (0, JAVA) and not flags & FAILED
        self.lanes.setdefault(thread, []).append(PACKET.pack(
            PACKET.size, 5 if is_heap else 64, thread, START + time, number, size, address, old,
            operation, flags))
        self.last_time = max(self.last_time, time)

    def malloc(self, time, address, size, *stack, flags=0, **options):
        self.event(time, ALLOC, address, size, "malloc", *stack, flags=flags | BY_MALLOC, **options)

    def free(self, time, address, **options):
        self.event(time, FREE, address, flags=BY_FREE, **options)

    def marker(self, time, label):
        self.log += f'<event kind="sample" tstamp="{time / 1e9:.9f}" label="{escaped(label)}"/>\n'

    def reading(self, time, *ranges, of=None, **options):
        """Only the first process has the file, so it takes those `of` its descendants too."""
        self.readings.append(reading_bytes(
            START + time, (of or self).pid, sum(each[2] for each in ranges), ranges,
            lineage=of.path.stem if of else "", **options))
        (of or self).last_time = max((of or self).last_time, time)

    def chunks(self):
        """In falling order of their ids, as reuse may leave them."""
        chunks = []
        for lane, packets in self.lanes.items():
            for first in range(0, len(packets), PACKETS_PER_CHUNK):
                head = struct.pack("<HHIQII40x", 64, 65, CHUNK_SIZE, len(chunks) + 1, lane, 2)
                body = b"".join(packets[first:first + PACKETS_PER_CHUNK])
                chunks.append((head + body).ljust(CHUNK_SIZE, b"\0"))
        return chunks[::-1]

    def write(self, *, end=EXIT, end_time=None, stop=(0, 0, 0), lost=0):
        self.path.mkdir(parents=True, exist_ok=True)
        chunks, map_text = self.chunks(), "".join(self.map)
        end_time = self.last_time + 1 if end_time is None else end_time
        control = struct.pack("<4sIQQIIIIQ6Q32x", b"HLCT", self.pid, START + self.start,
                              START + end_time, end, 0, stop[0], stop[1], START + stop[2], lost,
                              len(chunks) * CHUNK_SIZE, len(self.frames), len(self.log),
                              len(map_text), len(chunks))
        for name, data in (("log.xml", self.log.encode()), ("map.xml", map_text.encode()),
                           ("heaptrace", b"".join(chunks)), ("data.frameinfo", self.frames),
                           ("control", control)):
            (self.path / name).write_bytes(data)
        if self.readings:
            (self.path / "memory.samples").write_bytes(b"".join(self.readings))
        return self.path
