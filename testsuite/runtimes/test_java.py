"""Java objects, and native memory under Java, in real JVMs."""
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import (BUILD, JAVA_HOME, LIB, PROGRAMS, QUICK_JAVAC, WORKLOADS, analyzer, collect,
                     compile_java, compile_program, compile_text, function_names, gprofng, record,
                     report, require, run, stacks_holding, sums, unavailable)

SOURCES = PROGRAMS / "java"
SHOP = WORKLOADS / "Shop.java"
JAVA, JAVAC = JAVA_HOME / "bin" / "java", JAVA_HOME / "bin" / "javac"
JNI_FLAGS = (f"-I{JAVA_HOME}/include", f"-I{JAVA_HOME}/include/linux")
THREADS = 4
ITEM_SIZE = 32  # a header of 12 bytes (16 under ZGC), aligned to 8, and two longs


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    if not (LIB / "java.so").exists():
        unavailable("the Java module was not built")
    folder = tmp_path_factory.mktemp("classes")
    compile_java(folder)
    return folder


@pytest.fixture(autouse=True)
def class_path(classes, monkeypatch):
    monkeypatch.setenv("CLASSPATH", str(classes))
    for name in ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"):
        monkeypatch.delenv(name, raising=False)


def record_java(*command, options=(), **run_options):
    return record(*command, options=("-j", "on", *options), **run_options)


def line_marked(source, mark):
    lines = source.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


def by_class(experiment):
    return {row["class"]: row for row in report(experiment, view="classes")["classes"]}


def item_counts(experiment):
    row = by_class(experiment)["Counts$Item"]
    return row["allocs"], row["leaked_blocks"]


def warning_codes(experiment):
    return report(experiment, view="classes")["warning_codes"]


def place(frame):
    return frame["function"], frame.get("file"), frame.get("line")


@pytest.fixture(scope="module")
def counts(classes, tmp_path_factory):
    return record_java(JAVA, "-cp", classes, "Counts", 1000,
                       name=tmp_path_factory.mktemp("counts") / "run.er")


@pytest.mark.unsanitized
@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1"])
def test_known_counts(collector):
    """Also the main thread's first objects, and releases that only a last collection finds."""
    experiment = record_java(JAVA, f"-XX:+Use{collector}GC", "Counts", 20_000)
    row = by_class(experiment)["Counts$Item"]
    assert (row["allocs"], row["bytes"]) == (THREADS * 20_000, THREADS * 20_000 * ITEM_SIZE)
    kept = THREADS * 2000
    assert (row["leaked_blocks"], row["leaked_bytes"]) == (kept, kept * ITEM_SIZE)
    assert set(warning_codes(experiment)) <= {"truncated_stacks"}


@pytest.mark.unsanitized
@pytest.mark.parametrize("collector", ["Z", "Shenandoah", "Epsilon"])
def test_no_last_collection(collector):
    flags = ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC", "-Xmx128m"]
    if run([JAVA, *flags, "-version"], status=None).returncode != 0:
        unavailable(f"this JVM has no {collector}GC")
    experiment = record_java(JAVA, *flags, "Counts", 1000, timeout=60)
    allocated, leaked = item_counts(experiment)
    assert allocated == THREADS * 1000
    assert THREADS * 100 <= leaked <= allocated
    if collector != "Epsilon":
        assert leaked < allocated, "System.gc() released some"
    assert "not yet collected" in analyzer(experiment).stdout


@pytest.mark.unsanitized
@pytest.mark.parametrize("ending, status", [("exit", 3), ("halt", 3), ("throw", 1)])
def test_ways_to_end(ending, status):
    experiment = record_java(JAVA, "-XX:+DisableExplicitGC", "Counts", 1000, ending, status=status)
    assert item_counts(experiment) == (THREADS * 1000, THREADS * 100)


def test_killed_jvm_says_that_garbage_remains():
    Path("Killed.java").write_text("""
        class Killed {
            public static void main(String[] arguments) throws Exception {
                new ProcessBuilder("sh", "-c", "kill -9 $PPID").start().waitFor();
            }
        }""")
    run([JAVAC, *QUICK_JAVAC, "Killed.java"])
    experiment = record_java(JAVA, "-cp", ".", "Killed", status=None)
    assert "java_uncollected" in warning_codes(experiment)


def test_stacks_have_class_methods_and_lines(counts):
    stacks = stacks_holding(report(counts, "--kind", "java"), "Counts.work")
    source = SOURCES / "Counts.java"
    found = {(stack["frames"][0]["function"], place(stack["frames"][1])) for stack in stacks}
    assert ("Counts$Item", ("Counts.work", "Counts.java", line_marked(source, "item"))) in found
    assert ("Counts$Item[]", ("Counts.work", "Counts.java", line_marked(source, "array"))) in found
    outermost = {place(stack["frames"][-1])[:2] for stack in stacks}
    assert outermost == {("Counts.main", "Counts.java"),
                         ("java.lang.Thread.run", "java/lang/Thread.java")}


def test_deep_stack_keeps_both_ends(counts):
    stacks = {stack["frames"][0]["function"]: stack
              for stack in stacks_holding(report(counts, "--kind", "java"), "Counts.recurse")}
    assert (stacks["short[][]"]["allocs"], stacks["short[]"]["allocs"]) == (1, 3)
    names = function_names(stacks["short[]"])
    assert stacks["short[]"]["truncated"]
    assert (names.count("Counts.recurse"), names[-1]) == (255, "Counts.main")


def test_classes_add_up(counts):
    view = report(counts, view="classes")
    assert view["totals"] == report(counts, "--kind", "java")["totals"]
    for metric in ("allocs", "bytes", "leaked_bytes", "peak_bytes"):
        assert sum(row[metric] for row in view["classes"]) == view["totals"][metric]
    assert re.search(r"4,000 +Counts\$Item\n", analyzer("classes", counts).stdout)
    assert "--kind java" in analyzer("classes", "--kind", "mmap", counts, status=2).stderr


def test_stock_gprofng_names_methods(counts):
    assert "Counts.work" in gprofng("display", "text", "-functions", counts).stdout


@pytest.mark.unsanitized
def test_no_class_is_guessed_beside_the_agents_blocks():
    experiment = record_java(JAVA, "-version", options=("--scan", "on"))
    found = report(experiment, "--kind", "malloc", view="lost")
    assert found["scan"]["reason_code"] == "jvm" and "lost_bytes" not in found["totals"]
    assert "no_snapshot" in found["warning_codes"]


def test_agent_memory_is_not_the_jvms():
    """The JVM calls malloc three times for each object that it reports."""
    heap = report(record_java(JAVA, "Counts", 25_000))
    assert 1000 < heap["totals"]["allocs"] < THREADS * 25_000 / 3
    assert "unknown_frees" not in heap["warning_codes"]


@pytest.mark.unsanitized
def test_size_range():
    experiment = record_java(JAVA, "Counts", 1000, options=("-H", "100-100000"))
    rows = by_class(experiment)
    assert "Counts$Item" not in rows
    assert rows["Counts$Item[]"]["allocs"] == THREADS


def test_sampling_estimates():
    """About 3,100 samples, a tenth of them kept; the margins are five standard deviations."""
    experiment = record_java(JAVA, "Counts", 400_000, options=("--sample", 16384))
    allocated, leaked = item_counts(experiment)
    assert allocated == pytest.approx(THREADS * 400_000, rel=0.1)
    assert leaked == pytest.approx(THREADS * 40_000, rel=0.3)
    version = int(re.search(r'JAVA_VERSION="(\d+)', (JAVA_HOME / "release").read_text())[1])
    assert ("java_sampling" in report(experiment, view="classes")["note_codes"]) == (version < 25)


def test_planted_leak_heads_the_summary():
    experiment = record_java(JAVA, "Shop", 5000)
    first = report(experiment, view="summary")["leaks"][0]
    assert place(first) == ("Shop.serve", "Shop.java", line_marked(SHOP, "leak"))
    assert re.search(r"%  +(\S+)", analyzer(experiment).stdout)[1] == "Shop.serve"


@pytest.mark.unsanitized
def test_javac():
    run([JAVAC, *QUICK_JAVAC, "-d", "alone", SHOP])
    experiment = record_java(JAVAC, *QUICK_JAVAC, "-d", "profiled", SHOP)
    run(["diff", "-r", "alone", "profiled"])
    rows = by_class(experiment)
    assert rows["com.sun.tools.javac.main.JavaCompiler"]["allocs"] == 1
    assert rows["com.sun.tools.javac.tree.JCTree$JCIf"]["allocs"] >= SHOP.read_text().count("if (")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_program("java/natives.c", "-shared", "-fPIC", *JNI_FLAGS,
                           output=tmp_path_factory.mktemp("natives") / "natives.so")


@pytest.fixture(scope="module")
def natives(classes, library):
    """A JVM that was asked for its stack inside each of these mallocs would crash or hang."""
    experiment = library.with_name("run.er")
    result = collect("-j", "on", "-O", experiment, JAVA, "-cp", classes, "Natives", library,
                     "fork", env={"MALLOC_PERTURB_": 165})
    assert result.stdout == "done\n"
    return report(experiment)


@pytest.mark.parametrize("mark, method, blocks, size", [
    ("leak", "Natives.leak", 20_000, 11),
    ("copy", "Natives.copyString", 1, 4321),
    ("critical", "Natives.mallocInCriticalRegion", 1, 7001),
    ("buffer", "java.nio.ByteBuffer.allocateDirect", 10, 1_000_000),
])
def test_malloc_shows_java_callers(natives, mark, method, blocks, size):
    totals = sums(natives, method)
    assert (totals["leaked_blocks"], totals["leaked_bytes"]) == (blocks, blocks * size)
    for stack in stacks_holding(natives, method):
        names = function_names(stack)
        assert (names[0], names[-1]) == ("malloc", "Natives.main")
        caller = stack["frames"][names.index(method) + 1]
        assert caller["line"] == line_marked(SOURCES / "Natives.java", mark)


def test_statistics_have_java_callers_and_no_objects(library):
    experiment = record_java(JAVA, "Natives", library, "fork", options=("--live", "-H", "off"))
    heap = report(experiment)
    assert sums(heap, "Natives.leak")["leaked_blocks"] == 20_000
    assert heap["note_codes"] == ["java_agent", "noted_peak"]
    assert "java_uncollected" not in heap["warning_codes"]


def test_jni_stack_keeps_native_frames(natives):
    stacks = stacks_holding(natives, "Java_Natives_leak")
    assert {tuple(function_names(stack)) for stack in stacks} == {
        ("malloc", "Java_Natives_leak", "Natives.leak", "Natives.callLibrary", "Natives.main")}


def test_no_java_callers_where_the_jvm_cannot_be_asked(natives):
    assert sums(natives, "unattached_thread")["bytes"] == 7002
    in_children = stacks_holding(natives, "Java_Natives_mallocInForkedChild")
    assert sum(stack["bytes"] for stack in in_children) == 10 * 7003
    assert {function_names(stack)[-1] for stack in in_children} == {"<JVM generated code>"}
    own = [stack for stack in natives["stacks"]
           if any(name.startswith("InterpreterRuntime::") for name in function_names(stack))]
    assert {function_names(stack)[-1] for stack in own} == {"<JVM generated code>"}
    assert "failed_stacks" not in natives["warning_codes"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("collector", ["Serial", "G1"])
def test_daemon_in_a_critical_region_does_not_hang_the_exit(library, collector):
    experiment = record_java(JAVA, f"-XX:+Use{collector}GC", "Natives", library, "stay", timeout=60)
    assert "java_uncollected" in warning_codes(experiment)


@pytest.mark.unsanitized
def test_jni_checks_find_no_fault(library):
    result = collect("-q", "-j", "on", JAVA, "-Xcheck:jni", "Natives", library, "look up")
    assert result.stdout == "", "the checks report there"


def test_malloc_looked_up_in_libc_is_warned_of(natives, library):
    assert "bypassed" in warning_codes(record_java(JAVA, "Natives", library, "look up"))
    assert "bypassed" not in natives["warning_codes"]


@pytest.mark.unsanitized
def test_program_sees_no_difference():
    script = f'echo "$JAVA_TOOL_OPTIONS"; exec "{JAVA}" Counts 10'
    for env in ({}, {"JAVA_TOOL_OPTIONS": "-Xmx64m"}):
        alone = run(["sh", "-c", script], env=env)
        profiled = collect("-q", "-j", "on", "-O", "run.er", "sh", "-c", script, env=env)
        assert (profiled.stdout, profiled.stderr) == (alone.stdout, alone.stderr)
        assert item_counts("run.er") == (THREADS * 10, THREADS)


@pytest.mark.unsanitized
def test_script_that_clears_the_environment(classes):
    command = f'env -i "{JAVA}" -cp "{classes}" Counts 10'
    assert item_counts(record_java("sh", "-c", f"{command} && {command}")) \
        == (2 * THREADS * 10, 2 * THREADS)


@pytest.mark.unsanitized
def test_options_copied_from_a_profiled_jvm():
    experiment = record_java(JAVA, "-agentlib:heapledger", "Counts", 10)
    assert item_counts(experiment) == (THREADS * 10, THREADS)


@pytest.mark.unsanitized
def test_maven():
    experiment = record_java(require("mvn"), "--offline", "--version", env={"JAVA_HOME": JAVA_HOME})
    assert by_class(experiment)["org.apache.maven.cli.MavenCli"]["allocs"] == 1


def test_prefix_with_awkward_characters():
    prefix = Path("my tools=1").absolute()
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, prefix / folder, symlinks=True)
    run([prefix / "bin" / "collect", "-j", "on", "-O", "run.er", JAVA, "Counts", 10],
        env={"TMPDIR": Path.cwd()})
    assert item_counts("run.er") == (THREADS * 10, THREADS)


@pytest.mark.unsanitized
@pytest.mark.parametrize("as_plugin", [False, True])
def test_embedded_jvm(classes, as_plugin):
    server = JAVA_HOME / "lib" / "server"
    flags = [*JNI_FLAGS, f"-L{server}", f"-Wl,-rpath,{server}", "-ljvm"]
    if as_plugin:
        plugin = compile_program("java/embed.c", "-shared", "-fPIC", *flags)
        command = [sys.executable, "-c", f"import ctypes; exit(ctypes.CDLL('{plugin}').main())"]
    else:
        command = [compile_program("java/embed.c", *flags)]
    assert item_counts(record_java(*command, cwd=classes))[0] == 1000


def test_jvm_that_writes_a_class_archive_runs_without_the_agent():
    experiment = record_java(JAVA, "-XX:ArchiveClassesAtExit=app.jsa", "-version",
                             env={"CLASSPATH": None})
    assert "java_agent" in warning_codes(experiment)


def test_harmless_without_a_jvm():
    """The module stands in front of dlsym, whose answer depends on who calls it."""
    program = compile_text("""
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdlib.h>
        int main(void)
        {
            if (dlsym(RTLD_NEXT, "malloc") != (void *)malloc || dlerror())
                return 1;
            return dlsym(RTLD_DEFAULT, "JNI_CreateJavaVM") || !dlerror() ? 2 : 0;
        }""")
    run([program])
    experiment = record_java(program)
    assert by_class(experiment) == {}
    assert report(experiment)["warnings"] == []
    assert report(experiment, view="summary")["totals"] == report(experiment)["totals"]
