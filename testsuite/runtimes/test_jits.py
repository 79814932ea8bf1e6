"""JavaScript and Erlang frames, under --script-frames on."""
import os
from pathlib import Path

import pytest

from conda import conda
from harness import (analyzer, collect, function_names, record, report, require, run,
                     stacks_holding, sums)

pytestmark = pytest.mark.unsanitized

FRAMES = ("--script-frames", "on")
# The loop is long enough for the optimizing compilers, which would inline `remember`.
JAVASCRIPT = """const kept = [];
function remember() { kept.push(Buffer.alloc(5000, 1)); }
function work(i) { if (i % 5000 == 0) remember(); }
for (let i = 0; i < 4000; i++) remember();
for (let i = 0; i < 5e6; i++) work(i);
console.log(JSON.stringify([process.execArgv, process.argv.slice(2), process.env.NODE_OPTIONS]));
console.error(process.pid);
"""
ERLANG = """-module(shop).
-export([main/0]).
remember(Key) -> put(Key, binary:copy(<<1>>, 20000)), ok.
loop(0) -> ok;
loop(Count) -> remember(Count), loop(Count - 1).
main() -> loop(2000), io:format("~s ~p~n", [os:getpid(), init:get_plain_arguments()]), halt().
"""


def command(name, package):
    return conda(package) / "bin" / name if package else require(name)


def first_at_peak(experiment):
    return analyzer(experiment).stdout.split("At the peak\n")[1].splitlines()[0]


@pytest.mark.parametrize("package", [None, "nodejs=18", "nodejs=26"])
def test_a_kept_buffer_names_its_function(package):
    Path("app.js").write_text(JAVASCRIPT)
    node = [command("node", package), "app.js", "--log-level=debug", "--prof"]
    result = collect("-q", "-O", "run.er", *FRAMES, *node)
    assert result.stdout == run(node).stdout
    assert sorted(os.listdir()) == ["app.js", "run.er"]
    assert not Path(f"/tmp/perf-{int(result.stderr)}.map").exists()
    assert "remember  app.js:2" in first_at_peak("run.er")
    buffers = report("run.er", "--size", "5000-5000", "--at", "shutdown")
    assert sums(buffers, "remember")["leaked_blocks"] == 5000
    assert all("node::Start" in function_names(stack)
               for stack in stacks_holding(buffers, "remember"))


SERVER = """const http = require('http'), kept = [];
function remember() { if (process.argv[2]) kept.push(Buffer.alloc(20000, 1)); }
function render() { return Buffer.alloc(30000, 65); }
const server = http.createServer((request, answer) => { remember(); answer.end(render()); });
server.listen('socket', async () => {
  const options = {socketPath: 'socket', agent: new http.Agent({keepAlive: true})};
  for (let i = 0; i < 3000; i++)
    await new Promise(done => http.get(options, answer => answer.resume().on('end', done)));
  options.agent.destroy();
  server.close();
});
"""


@pytest.mark.parametrize("package", [None, "nodejs=26"])
@pytest.mark.parametrize("leaks", [True, False])
def test_a_servers_leak_grows_and_its_garbage_does_not(package, leaks):
    Path("app.js").write_text(SERVER)
    experiment = record(command("node", package), "app.js", *["leak"] * leaks, options=FRAMES)
    gate = analyzer("check", "--max-growing", "1M", experiment, status=int(leaks)).stdout
    assert ("remember  app.js:2" in gate) == leaks and "render" not in gate


def test_a_leak_without_collections_does_not_pass_the_gate():
    leak = "kept = []; for (let i = 0; i < 500; i++) kept.push(Buffer.alloc(10000))"
    experiment = record(require("node"), "--min-semi-space-size=64", "-e", leak, options=FRAMES)
    assert "--allow uncollected" in \
        analyzer("check", "--max-growing", "1M", experiment, status=1).stdout


def test_workers_modules_and_child_processes():
    Path("my app.mjs").write_text("""import {Worker, isMainThread} from 'node:worker_threads';
import {execFileSync} from 'node:child_process';
function inWorker() { return Buffer.alloc(3000000, 1); }
if (isMainThread) new Worker(new URL(import.meta.url)); else globalThis.kept = inWorker();
if (isMainThread) execFileSync(process.execPath,
                               ['-e', '(function inChild() { Buffer.alloc(3e6, 1) })()']);
""")
    heap = report(record(require("node"), "my app.mjs", options=FRAMES),
                  "--size", "3000000-3000000")
    assert sums(heap, "inWorker")["allocs"] == sums(heap, "inChild")["allocs"] == 1
    stack, = stacks_holding(heap, "inWorker")
    assert stack["frames"][function_names(stack).index("inWorker")]["file"] == \
        str(Path("my app.mjs").absolute())


def test_node_keeps_the_files_that_the_user_asks_for():
    Path("app.js").write_text(JAVASCRIPT)
    pid = collect("-q", "-O", "run.er", *FRAMES, require("node"), "--prof", "--perf-basic-prof",
                  "app.js").stderr
    perf_map = Path(f"/tmp/perf-{int(pid)}.map")
    text = perf_map.read_text()
    perf_map.unlink()
    assert "remember" in text and list(Path().glob("isolate-*.log"))
    assert "remember  app.js:2" in first_at_peak("run.er")


def test_node_does_not_write_through_a_planted_link():
    Path("target").write_text("precious")
    pid = collect("-q", "-O", "run.er", *FRAMES, "sh", "-c",
                  'ln -s $PWD/target /tmp/perf-$$.map && exec "$0" -p process.pid',
                  require("node")).stdout
    Path(f"/tmp/perf-{int(pid)}.map").unlink()
    assert Path("target").read_text() == "precious"


def warnings(experiment):
    return " ".join(report(experiment)["warnings"])


def test_node_runs_unchanged_where_the_flags_would_break_it():
    node = require("node")
    Path("start.js").write_text("globalThis.answer = 42")
    Path("use.js").write_text("console.log(answer)")
    run([node, "--snapshot-blob", "blob", "--build-snapshot", "start.js"])
    for words, reason in [(["--snapshot-blob", "blob", "use.js"], "snapshot"),
                          (["--jitless", "-p", "42"], "no code")]:
        assert collect("-O", "run.er", *FRAMES, node, *words).stdout == "42\n"
        assert reason in warnings("run.er")


@pytest.mark.parametrize("package", [None, "erlang=29"])
def test_a_kept_binary_names_its_function(package):
    Path("shop.erl").write_text(ERLANG)
    run([command("erlc", package), "shop.erl"])
    pid, arguments = collect("-O", "run.er", *FRAMES, command("erl", package), "+Mea", "min",
                             "-noshell", "-s", "shop", "main", "-extra", "word").stdout.split()
    assert arguments == '["word"]' and not Path(f"/tmp/perf-{pid}.map").exists()
    assert "shop:remember/1" in first_at_peak("run.er")
    binaries = report("run.er", "--size", "20000-20100")
    assert sums(binaries, "shop:remember/1")["allocs"] == 2000
    assert all({"shop:loop/1", "shop:main/0"} <= {*function_names(stack)} and not stack["truncated"]
               for stack in stacks_holding(binaries, "shop:remember/1"))


def test_a_vm_without_the_jit_still_starts():
    said = collect("-O", "run.er", *FRAMES, command("erl", "erlang=23"), "-noshell", "-eval",
                   'io:format("~p", [6 * 7]), halt().')
    assert said.stdout == "42" and "no JIT" in warnings("run.er")
