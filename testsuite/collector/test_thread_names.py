"""Threads' names reach the log and the report, however they were given."""
import re
import signal
import xml.etree.ElementTree as ElementTree

import pytest

from harness import compile_program, record, report
from on_disk import process_folders

# By the size that the thread of named_threads.c allocates. None: it has no name of its own.
NAMES = {
    1001: b"self, before", 1002: b"self, after", 1003: b"other, before", 1004: b"other, after",
    1005: b"by prctl and fa", 1006: b'<"%41%&\n\xff>', 1007: b"by proc", 1008: b"kept",
    1010: b"parent", 1011: b"parent", 1012: None, 1013: b"task 10000", 1014: b"task 10000",
}


def unescaped(text):
    return re.sub(rb"%([0-9A-F]{2})%", lambda escape: bytes([int(escape[1], 16)]), text.encode())


def logged_names(experiment):
    """Returns each pair of a thread's id and a name, in the order of the logs."""
    logs = ((folder / "log.xml").read_text().rstrip("\0") for folder in process_folders(experiment))
    return [(int(event.get("tid")), unescaped(event.get("name"))) for log in logs
            for event in ElementTree.fromstring(f"<log>{log}</log>")
            if event.get("kind") == "thread_name"]


@pytest.mark.parametrize("end", ["exit", "exec", "kill"])
def test_every_way_to_name_a_thread(end):
    experiment = record(compile_program("named_threads.c"), end,
                        status=-signal.SIGKILL if end == "kill" else 0)
    logged = logged_names(experiment)
    threads = report(experiment, view="threads")["threads"]
    found = {thread["bytes"]: dict(logged).get(thread["thread"]) for thread in threads}
    # The last thread's last name was still held back.
    expected = NAMES | ({1014: b"task 32"} if end == "kill" else {})
    assert {size: found[size] for size in NAMES} == expected
    shown = {thread["bytes"]: thread["name"] for thread in threads}
    plain = {size: name.decode() for size, name in expected.items() if name and name.isascii()}
    assert {size: shown[size] for size in plain} == plain and not shown[1012]
    assert logged[0][1] == b"named_threads"
    assert len(logged) < 100, "20,000 changes of name do not fill the log"
