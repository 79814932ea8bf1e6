"""Headless Chromium, driven through its DevTools pipe."""
import base64
import json
import os
import re
import select
import subprocess
from pathlib import Path

from harness import TIME_LIMIT, require, start, stop, wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--disable-dev-shm-usage", "--remote-debugging-pipe",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34,
             "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39,
             "ArrowDown": 40}
SHIFT = 8
# A live page may ask once more after the test has stopped its server.
SERVER_GONE = re.compile(r"net::ERR_(CONNECTION_|EMPTY_RESPONSE|CONTENT_LENGTH_MISMATCH)")


class Browser:
    """One tab. `errors` has what its scripts threw, and `requests` every address it asked for."""

    def __init__(self, folder, width=1280, height=1000):
        flags = [*FLAGS, f"--user-data-dir={folder}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # It takes commands on descriptor 3 and answers on 4.
        self.process = start(["sh", "-c", 'exec "$@" 3<&0 4>&1 0</dev/null 1>&2', "sh",
                              require("chromium"), *flags], env={"HOME": folder}, bufsize=0,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             stderr=subprocess.DEVNULL)
        self.unread, self.last_id, self.session = b"", 0, {}
        self.errors, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(width, height)

    def resize(self, width, height, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=width < 500)

    def set_scheme(self, scheme):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def close(self):
        stop(self.process)
        self.process.stdin.close()
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIME_LIMIT)[0], "Chromium hangs"
            data = self.process.stdout.read(1 << 20)
            assert data, "Chromium has ended"
            self.unread += data
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        event, details = message.get("method"), message.get("params")
        if event in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening") or (
                event == "Log.entryAdded" and details["entry"]["level"] == "error"
                and not SERVER_GONE.search(details["entry"]["text"])):
            self.errors.append(details)
        elif event == "Network.requestWillBeSent" and details["request"]["url"][:5] != "data:":
            self.requests.append(details["request"]["url"])
        return message

    def call(self, method, **params):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def open(self, page):
        """Takes a path or an address, and waits until the page has loaded."""
        self.errors, self.requests = [], []
        address = page.absolute().as_uri() if isinstance(page, Path) else page
        self.call("Page.navigate", url=address)
        self.wait_for(f"location.href == {json.dumps(address)}"
                      " && document.readyState == 'complete'")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, condition):
        wait_until(lambda: self.errors or self.evaluate(condition),
                   lambda: (condition, self.text("body")))
        assert not self.errors, self.errors

    def wait_for_text(self, selector, text):
        self.wait_for(f"{self.all(selector)}.some(e => e.innerText.includes({json.dumps(text)}))")

    @staticmethod
    def all(selector):
        return f"[...document.querySelectorAll({json.dumps(selector)})]"

    def text(self, selector):
        return "\n".join(self.evaluate(f"{self.all(selector)}.map(e => e.innerText)"))

    def table(self, selector):
        """Returns the rows as they are shown, each by the titles of the columns."""
        titles, *rows = self.evaluate(
            f"[...{self.all(selector + ' > table')}[0].rows]"
            ".filter(row => row.className != 'detail')"
            ".map(row => [...row.cells].filter(cell => cell.offsetWidth).map(e => e.innerText))")
        return [dict(zip(titles, row)) for row in rows]

    def box(self, selector, text=""):
        """Returns where the first such element that has the text is, once it is in view."""
        found = f"{self.all(selector)}.find(e => e.innerText.includes({json.dumps(text)}))"
        assert self.evaluate(f"Boolean({found})"), (selector, text, self.text("body"))
        return self.evaluate(f"{found}.scrollIntoView({{block: 'nearest'}}),"
                             f"{found}.getBoundingClientRect().toJSON()")

    def mouse(self, step, point, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{step}", **point, **more)

    def point_at(self, selector, text="", x=0.5):
        """Moves the mouse into such an element, to the fraction `x` of its width."""
        box = self.box(selector, text)
        point = {"x": box["x"] + x * box["width"], "y": box["y"] + box["height"] / 2}
        self.mouse("Moved", point)
        return point

    def click(self, *target, meanwhile=lambda: None, **place):
        point = self.point_at(*target, **place)
        self.mouse("Pressed", point, button="left", clickCount=1)
        meanwhile()
        self.mouse("Released", point, button="left", clickCount=1)

    def drag(self, selector, *fractions):
        """Presses at the first fraction of the element's width, and lets go at the last."""
        point, box = self.point_at(selector, x=fractions[0]), self.box(selector)
        self.mouse("Pressed", point, button="left", clickCount=1)
        for x in fractions[1:]:
            point["x"] = box["x"] + x * box["width"]
            self.mouse("Moved", point, button="left", buttons=1)
        self.mouse("Released", point, button="left", clickCount=1)

    def press(self, *keys):
        """Takes characters and names, such as Enter or Shift+End."""
        for name in keys:
            key = name.removeprefix("Shift+")
            text = key if len(key) == 1 else "\r" * (key == "Enter")
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0),
                     "modifiers": SHIFT * (key != name)}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def type(self, selector, text):
        """Replaces what the field holds."""
        self.click(selector)
        self.evaluate("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
