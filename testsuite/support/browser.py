"""Headless Chromium, driven through its DevTools pipe."""
import base64
import json
import os
import select
import subprocess
from pathlib import Path

from harness import TIME_LIMIT, require, start, stop, wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--disable-dev-shm-usage", "--remote-debugging-pipe",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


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
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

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
                event == "Log.entryAdded" and details["entry"]["level"] == "error"):
            self.errors.append(details)
        elif event == "Network.requestWillBeSent":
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
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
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

    def table(self, selector="#table > div > table"):
        """Returns the rows as they are shown, each by the titles of the columns."""
        titles, *rows = self.evaluate(
            f"[...{self.all(selector)}[0].rows].filter(row => row.className != 'detail')"
            ".map(row => [...row.cells].map(cell => cell.innerText))")
        return [dict(zip(titles, row)) for row in rows]

    def point_at(self, selector, text="", x=0.5, y=None):
        """Moves the mouse into the first such element that has the text: to the fraction `x` of
        its width, and `y` pixels below its top."""
        found = f"{self.all(selector)}.find(e => e.innerText.includes({json.dumps(text)}))"
        box = self.evaluate(f"{found}.scrollIntoView({{block: 'nearest'}}),"
                            f"{found}.getBoundingClientRect().toJSON()")
        point = {"x": box["x"] + x * box["width"],
                 "y": box["y"] + (box["height"] / 2 if y is None else y)}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)
        return point

    def click(self, *target, **place):
        point = self.point_at(*target, **place)
        for step in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **point)

    def type(self, selector, text):
        self.click(selector)
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
