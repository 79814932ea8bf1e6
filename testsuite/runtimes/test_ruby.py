"""What is particular to Ruby's versions."""
import pytest

from harness import compile_program, report, run
from scripting import RUBIES, each, interpreter, places, record_script, write_script


@each("ruby", *RUBIES)
def test_layout_is_that_of_the_headers(name):
    def setting(key):
        return run([interpreter(name), "-e", f"print RbConfig::CONFIG['{key}']"],
                   env={"RUBYOPT": None}).stdout

    folder = setting("libdir")
    run([compile_program("scripts/ruby_layout.c", f"-I{setting('rubyhdrdir')}",
                         f"-I{setting('rubyarchhdrdir')}", f"-L{folder}", f"-Wl,-rpath,{folder}",
                         f"-l{setting('RUBY_SO_NAME')}")])


@each("ruby", "ruby=4.0")
@pytest.mark.parametrize("setting, most_left", [("", 3), ("GC.disable", 10)])
def test_last_collection_leaves_what_is_kept_unless_collections_are_off(name, setting, most_left):
    script = write_script(name, f'{setting}\nKEPT = Array.new(10) {{ "x" * SIZE }}.first(2)')
    record_script(name, script)
    stack = report("run.er", "--at", "shutdown", "--sort", "leaked_bytes",
                   "--limit", 1)["stacks"][0]
    assert places(stack)[0] == (str(script), 3)
    # A stale word on the stack may keep one more.
    assert most_left - 1 <= stack["leaked_blocks"] <= most_left
