"""A JVM under -j on reads and writes its class archives and AOT caches as it does alone."""
import re
from pathlib import Path

import pytest
from conda import conda
from harness import (JAVA_HOME, LIB, QUICK_JAVAC, build_once, collect, report, require, sums,
                     unavailable)

pytestmark = pytest.mark.unsanitized

APP = """
public class App {
    static Object[] kept = new Object[100];
    public static void main(String[] arguments) {
        for (int i = 0; i < kept.length; i++)
            kept[i] = new App();
        kept[0] = java.nio.ByteBuffer.allocateDirect(123456);
        System.out.println("hi");
    }
}"""
RUN_APP = ("-cp", "app.jar", "App")


@pytest.fixture(autouse=True)
def jar(monkeypatch):
    if not (LIB / "java.so").exists():
        unavailable("the Java module was not built")
    for name in ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH"):
        monkeypatch.delenv(name, raising=False)
    build_once(["sh", "-c", 'printf %s "$0" > App.java', APP],
               [require(JAVA_HOME / "bin" / "javac"), *QUICK_JAVAC, "App.java"],
               [JAVA_HOME / "bin" / "jar", "cf", "app.jar", "App.class"])


def java_of(version):
    return (conda("openjdk=25") if version == "25" else JAVA_HOME) / "bin" / "java"


def profile(java, *options, **run_options):
    return collect("-j", "on", "-O", "run.er", java, *options, *RUN_APP, **run_options).stdout


def assert_runs_from_archive(java, *options):
    assert profile(java, "-Xlog:class+load:file=classes.log", *options) == "hi\n"
    assert re.search(r"\] App source: shared objects file", Path("classes.log").read_text())
    classes = {row["class"]: row for row in report("run.er", view="classes")["classes"]}
    assert (classes["App"]["allocs"], classes["App"]["leaked_blocks"]) == (100, 99)
    assert sums(report("run.er"), "java.nio.ByteBuffer.allocateDirect")["bytes"] == 123456


@pytest.mark.parametrize("steps", [
    [["-XX:AOTCacheOutput=app.aot"]],
    [["-XX:AOTMode=record", "-XX:AOTConfiguration=app.conf"],
     ["-XX:AOTMode=create", "-XX:AOTConfiguration=app.conf", "-XX:AOTCache=app.aot"]],
], ids=["one step", "two steps"])
def test_an_aot_cache_is_made_and_used(steps):
    java = java_of("25")
    assert "error" not in "".join(profile(java, *options) for options in steps).lower()
    assert_runs_from_archive(java, "-XX:AOTCache=app.aot", "-XX:AOTMode=on")


@pytest.mark.parametrize("version, options, environment", [
    ("default", ["-XX:VMOptionsFile=options"], {}),
    ("default", [], {"JAVA_TOOL_OPTIONS": "-XX:Flags=flags -Xmx64m"}),
    ("25", ["@options"], {}),
])
def test_a_class_archive_is_made_and_used(version, options, environment):
    java = java_of(version)
    Path("options").write_text("-Xss1m\n-XX:ArchiveClassesAtExit=app.jsa\n")
    Path("flags").write_text("ArchiveClassesAtExit=app.jsa\n")
    assert profile(java, *options, env=environment) == "hi\n"
    assert "java_agent" in report("run.er")["warning_codes"]
    assert_runs_from_archive(java, "-XX:SharedArchiveFile=app.jsa", "-Xshare:on")


def test_a_file_of_other_options_keeps_the_agent():
    Path("options").write_text("-Xss1m\n")
    assert profile(java_of("default"), "-XX:VMOptionsFile=options") == "hi\n"
    assert report("run.er", view="summary")["kind"] == "java"
