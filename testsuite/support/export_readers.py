"""Reads the exports back, through other projects' readers where Debian has one."""
import codecs
import gzip
import re
from collections import Counter, defaultdict
from pathlib import Path

from harness import require, run
from synthetic import Process

PPROF_SCHEMA = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
MS = 1_000_000
# Each name, and the text that it must become.
AWKWARD_NAMES = {
    b"</script><img src=x onerror=alert(1)><!--": "</script><img src=x onerror=alert(1)><!--",
    b"=HYPERLINK(\"x\", 'y') & \\": "=HYPERLINK(\"x\", 'y') & \\",
    b"caf\xc3\xa9 \xff\xfe": "café \\xff\\xfe",
    b"/*script*/ %s": "/*script*/ %s",
}


def three_phases(path="run.er"):
    """`load` holds 3,000 bytes from 10 to 300 ms, and `sort` 4,000 from 200 to 250 ms. `remember`
    leaks 100 bytes every 50 ms from 400 ms on, ten times."""
    process = Process(path)
    for i in range(3):
        process.malloc(10 * MS + i, 0x1000 * (i + 1), 1000, "load", "main")
    process.malloc(200 * MS, 0x10000, 4000, "sort", "work", "main")
    process.free(250 * MS, 0x10000)
    for i in range(3):
        process.free(300 * MS + i, 0x1000 * (i + 1))
    for i in range(10):
        process.malloc((400 + 50 * i) * MS, 0x20000 + 0x100 * i, 100, "remember", "work", "main")
    return process.write(end_time=1000 * MS)


def awkward_names(*more):
    process = Process()
    for number, name in enumerate([*AWKWARD_NAMES, *more], 1):
        process.malloc(number * MS, 0x1000 * number, 100, name, "main")
    return process.write()


def parse_text_format(lines):
    message = defaultdict(list)
    for line in lines:
        if line == "}":
            break
        if line.endswith("{"):
            message[line[:-2]].append(parse_text_format(lines))
            continue
        field, value = line.split(": ", 1)
        message[field].append(codecs.escape_decode(value[1:-1])[0].decode() if value[0] == '"'
                              else value == "true" or int(value))
    return message


class Pprof:
    """`samples` are pairs of frames, innermost first as (function, file, line), and values."""

    def __init__(self, data):
        text = run([require("protoc"), "--decode=perftools.profiles.Profile",
                    f"--proto_path={PPROF_SCHEMA.parent}", require(PPROF_SCHEMA)],
                   input=gzip.decompress(data)).stdout
        profile = parse_text_format(line.strip() for line in text.splitlines())
        strings = profile["string_table"]
        assert strings[0] == ""

        def string(message, field):
            return strings[sum(message[field])]

        def by_id(field):
            table = {item["id"][0]: item for item in profile[field]}
            assert len(table) == len(profile[field])
            return table

        functions, locations, mappings = map(by_id, ("function", "location", "mapping"))
        assert all(location["mapping_id"][0] in mappings for location in locations.values())

        def frame(line):
            function = functions[line["function_id"][0]]
            return string(function, "name"), string(function, "filename"), sum(line["line"])

        self.types = [(string(kind, "type"), string(kind, "unit"))
                      for kind in profile["sample_type"]]
        self.time = sum(profile["time_nanos"])
        self.comments = [strings[number] for number in profile["comment"]]
        frames = {number: [*map(frame, location["line"])] for number, location in locations.items()}
        self.samples = [([each for number in sample["location_id"] for each in frames[number]],
                         sample["value"]) for sample in profile["sample"]]

    def values(self, function=None):
        """Returns the sums over the stacks that hold the function, or over all."""
        rows = [values for frames, values in self.samples
                if function is None or function in (name for name, _, _ in frames)]
        return [sum(column) for column in zip(*rows)]


def read_folded(text):
    stacks = Counter()
    for line in text.splitlines():
        stack, weight = re.fullmatch(r"(.+) (\d+)", line).groups()
        assert tuple(stack.split(";")) not in stacks
        stacks[tuple(stack.split(";"))] = int(weight)
    return stacks


def ms_print(path):
    result = run([require("ms_print"), "--threshold=0", path])
    assert result.stderr == ""
    return result.stdout
