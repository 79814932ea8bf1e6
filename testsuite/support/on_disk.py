"""An experiment's binary files, read without the analyzer, and waiting for its writers."""
import contextlib
import os
import struct
from collections import namedtuple
from pathlib import Path

from harness import report, wait_until

BLOCK = 16384
PACKET = 56
Control = namedtuple("Control", "pid start_time end_time end end_status")
Reading = namedtuple("Reading", "time pid flags parts ranges lineage")
READING = struct.Struct("<4sIQIHH6Q")
PARTS = ("break", "anonymous", "stacks", "files", "shared", "profiler")
END_EXIT, END_EXEC, END_SIGNAL = 1, 2, 3


def process_folders(experiment):
    return [Path(experiment), *sorted(Path(experiment).glob("_*.er"))]


def mapped_files():
    """The paths of all files that a process maps. A lock would not show them on overlayfs."""
    paths = set()
    for listing in Path("/proc").glob("[0-9]*/maps"):
        with contextlib.suppress(OSError):
            paths.update(os.fsdecode(line[line.find(b"/"):])
                         for line in listing.read_bytes().splitlines())
    return paths


def wait_for_writers(experiment):
    """Waits until neither collect nor any process can write."""
    folder = f"{Path(experiment).resolve()}/"
    wait_until(lambda: not any(path.startswith(folder) for path in mapped_files()))
    # A dying process's mappings leave /proc a moment before the kernel lets go of the files.
    wait_until(lambda: "live" not in report(experiment, view="header")["warning_codes"])


def control(folder):
    return Control(*struct.unpack_from("<4xIQQII", (Path(folder) / "control").read_bytes()))


def parameters(experiment):
    """Returns the parameters and our part of LD_PRELOAD, as `tree` has them."""
    return (Path(experiment) / "tree").read_bytes()[152:].decode(errors="replace").split("\0")[:2]


def plain_chunks(folder):
    """Returns the packets' bytes of each chunk of heaptrace that has any, by id and lane."""
    data = (Path(folder) / "heaptrace").read_bytes()
    chunks, offset = {}, 0
    while offset < len(data):
        size, chunk_id, lane = struct.unpack_from("<4xIQI", data, offset)
        end = offset + 64
        while end + PACKET <= offset + size and data[end]:
            end += PACKET
        if chunk_id and end > offset + 64:
            assert (chunk_id, lane) not in chunks
            chunks[chunk_id, lane] = data[offset + 64:end]
        offset += size or BLOCK
    return chunks


def memory_readings(experiment):
    path = Path(experiment) / "memory.samples"
    data = path.read_bytes() if path.exists() else b""
    readings, offset = [], 0
    while offset + 96 <= len(data):
        magic, size, stamp, pid, flags, count, *parts = READING.unpack_from(data, offset)
        assert magic == b"HLMS"
        if offset + size > len(data):
            break
        ranges = [struct.unpack_from("<QQQI", data, offset + 96 + 32 * i) for i in range(count)]
        lineage = data[offset + 96 + 32 * count:offset + size].rstrip(b"\0").decode()
        readings.append(Reading(stamp, pid, flags, dict(zip(PARTS, parts)), ranges, lineage))
        offset += size
    return readings
