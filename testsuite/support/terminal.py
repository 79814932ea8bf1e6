"""`analyzer top` in a tmux server of the test's own, and what its screen says."""
import contextlib
import os
import re
import signal
from pathlib import Path

from harness import (ANALYZER, SANITIZER_REPORT, analyzer, is_running, require, run, start, stop,
                     unavailable, wait_until)

# Relative, because the path of a socket may have only 107 bytes.
SOCKET = "tmux.socket"
# The shell outlives top, its signals and a hangup, to tell how it left the terminal.
PANE = """
trap : INT HUP QUIT
read go
stty -g >modes.before
sh -c 'echo $$ >top.pid; exec "$@" 2>top.errors' sh "$@"
status=$?
stty -g >modes.after
echo $status >top.status
read never
"""
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


def bytes_in(text):
    """The first size in a text, such as +97.7 KiB; 0 if there is none."""
    found = re.search(r"([-+]?[\d.]+) (B|KiB|MiB|GiB)", text)
    return float(found[1]) * UNITS[found[2]] if found else 0


def is_about(text, size):
    """Whether the text shows that size, with the three digits that it has."""
    return abs(bytes_in(text) - size) <= abs(size) * 0.005


class Screen:
    """`rows` are those of the list. Each has its cells by title, `name` and `selected`."""

    def __init__(self, text):
        self.text, self.lines = text, text.splitlines()
        self.state = self.lines[0]
        self.order, self.rows = None, []
        for index, line in enumerate(self.lines):
            if names := re.search(r"  (Place|Callers)\b", line):
                self.read_rows(line[:names.start()], names.start(1), self.lines[index + 1:-1])
                break

    def read_rows(self, titles, names, lines):
        columns, left = {}, 1
        for title in re.finditer(r"(\*?)(\w+( \w+)*)", titles):
            columns[title[2]] = slice(left, names if title[2] == "Verdict" else title.end())
            self.order = title[2] if title[1] else self.order
            left = title.end()
        for line in lines:
            if not line or line[0] not in " >":
                break
            self.rows.append({title: line[span].strip() for title, span in columns.items()}
                             | {"name": line[names:], "selected": line[0] == ">"})

    def __contains__(self, text):
        return text in self.text

    def functions(self):
        return [row["name"].lstrip(" +-*").split("  ")[0] for row in self.rows]

    def row(self, function):
        """The first of that function; empty if there is none."""
        return dict(zip(self.functions()[::-1], self.rows[::-1])).get(function, {})

    def shows(self, function, title, size):
        return title in self.row(function) and is_about(self.row(function)[title], size)

    def selected(self):
        return next((name for name, row in zip(self.functions(), self.rows) if row["selected"]),
                    None)

    def total(self, title):
        """What the heading says after that title."""
        found = re.search(rf"^  {title}  +(.*)", self.text, re.M)
        return found[1] if found else ""


class Top:
    """Runs it until the end of the `with` block. `ahead` are keys typed before it starts."""

    def __init__(self, *arguments, size=(140, 40), env=(), ahead=(), around=()):
        if "built without ncurses" in analyzer("top", status=2).stderr:
            unavailable("the analyzer was built without ncurses")
        for name in (SOCKET, "top.pid", "top.status", "top.output"):
            Path(name).unlink(missing_ok=True)
        self.server = start([require("tmux"), "-S", SOCKET, "-f", os.devnull, "-D"],
                            env={"LC_ALL": "C.UTF-8", "TMUX": None})
        try:
            wait_until(lambda: self.tmux("-N", "show-options", "-s", status=None).returncode == 0)
            self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", Path.cwd(),
                      "sh", "-c", PANE, "sh", "env", "TERM=screen", *env, *around,
                      ANALYZER, "top", *arguments)
            self.tmux("pipe-pane", f"cat >'{Path.cwd()}/top.output'")
            self.press("Enter", *ahead)
            self.pid = int(wait_until(Path("top.pid").read_text))
        except BaseException:
            stop(self.server)
            raise

    def __enter__(self):
        return self

    def __exit__(self, exception, *_):
        try:
            if not exception and is_running(self.pid):
                self.press("q")
                assert self.status() == 0
                assert self.errors() == ""
        finally:
            if is_running(self.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self.pid, signal.SIGKILL)
            stop(self.server)
        assert not SANITIZER_REPORT.search(self.errors()), self.errors()

    def tmux(self, *words, **options):
        return run(["tmux", "-u", "-S", SOCKET, *words], **options)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def ask(self, variable):
        return self.tmux("display-message", "-p", f"#{{{variable}}}").stdout.strip()

    def screen(self, *options):
        return Screen(self.tmux("capture-pane", "-p", *options).stdout)

    def wait_for(self, condition):
        """Returns the first screen that has this text, or meets this condition, and is whole."""
        def look():
            screen = self.screen()
            holds = condition in screen if isinstance(condition, str) else condition(screen)
            return holds and self.screen().lines[1:] == screen.lines[1:] and screen
        return wait_until(look, lambda: self.screen().text + self.errors())

    def output(self):
        """All that it has sent to the terminal."""
        return Path("top.output").read_bytes()

    def errors(self):
        return Path("top.errors").read_text()

    def status(self):
        return int(wait_until(Path("top.status").read_text, self.errors))

    def assert_restored(self):
        assert Path("modes.after").read_text() == Path("modes.before").read_text()
        wait_until(lambda: [self.ask(flag) for flag in ("alternate_on", "cursor_flag",
                                                        "keypad_cursor_flag")] == ["0", "1", "0"])
