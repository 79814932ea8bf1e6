"""A running `analyzer serve`, and a recorded program that allocates when it is told to."""
import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from attaching import wait_for_state
from harness import (ANALYZER, COLLECT, SANITIZER_REPORT, TIME_LIMIT, compile_program, is_running,
                     report, start, stop, unavailable, wait_until)


class Server:
    def __init__(self, host, port):
        self.host, self.port = host, port
        self.url = f"http://{host}:{port}/"

    def request(self, path, method="GET", **options):
        """Returns the response, with its `body` read."""
        with contextlib.closing(http.client.HTTPConnection(self.host, self.port,
                                                           timeout=TIME_LIMIT)) as connection:
            connection.request(method, path, **options)
            response = connection.getresponse()
            response.body = response.read()
            return response

    def get(self, path):
        response = self.request(path)
        assert response.status == 200, response.body
        return response.body

    def json(self, path="/places.json"):
        return json.loads(self.get(path))

    def wait_until(self, condition):
        """Returns the first /places.json that meets the condition."""
        return wait_until(lambda: condition(answer := self.json()) and answer, self.json)

    def caught_up(self):
        """For a quiet program: returns /places.json once it covers all that has happened."""
        def later_than(earlier):
            return lambda answer: answer["duration"] > earlier["duration"] and not answer["behind"]
        return self.wait_until(later_than(self.wait_until(later_than(self.json()))))


@contextlib.contextmanager
def serve(experiment, *options, listen=("--listen", "0")):
    process = start([ANALYZER, "serve", *listen, *options, experiment], stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE, text=True)
    try:
        found = re.search(r"http://(.*):(\d+)/", process.stdout.readline())
        if not found:
            error = process.stderr.read()
            assert "built without libmicrohttpd" in error, error
            unavailable("the analyzer was built without libmicrohttpd")
        yield Server(found[1], int(found[2]))
    finally:
        process.terminate()
        try:
            errors = process.communicate(timeout=TIME_LIMIT)[1]
        finally:
            stop(process)
        assert not SANITIZER_REPORT.search(errors), errors
    assert process.returncode == 0, errors


class Service:
    """programs/leaking_service.c under collect. It ends with the `with` block, or at finish()."""

    def __init__(self, *options):
        self.experiment = Path("run.er").absolute()
        self.process = start([COLLECT, "-q", "-o", self.experiment, *options,
                              compile_program("leaking_service.c")], bufsize=0,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.do(" ")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        stop(self.process)
        self.process.stdin.close()
        self.process.stdout.close()

    def do(self, orders):
        for order in orders:
            self.process.stdin.write(order.encode())
            assert self.process.stdout.read(1) == order.encode()

    @contextlib.contextmanager
    def killed_unnoted(self):
        """Kills the program. collect is stopped, and cannot note that, until the block ends."""
        pid = report(self.experiment, view="processes")["processes"][0]["pid"]
        self.process.send_signal(signal.SIGSTOP)
        wait_for_state(self.process.pid, "T")
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_running(pid))
        yield
        self.process.send_signal(signal.SIGCONT)
        self.process.wait(TIME_LIMIT)

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(TIME_LIMIT) == 0


def place_named(answer, function):
    [place] = (place for place in answer["places"] if place["function"] == function)
    return place
