"""Asks valgrind's memcheck what a command loses."""
from pathlib import Path
from xml.etree import ElementTree

from harness import require, run

ADDRESS_SPACE = 16 << 30
# These two change no class. They save the time that goes into naming frames.
QUICK = ("--read-inline-info=no", "--num-callers=2")
# Its heap is otherwise so low that a count of cycles may happen to point into a large block.
HIGH_HEAP = "--aspace-minaddr=0x200000000"


def leak_summary(*command, options=(), **run_options):
    """Returns valgrind's figures for the first process, under the names that the analyzer uses."""
    output = Path("memcheck.xml").absolute()
    run([require("prlimit"), f"--as={ADDRESS_SPACE}", require("valgrind"), "--leak-check=full",
         "--show-leak-kinds=definite,indirect,possible", "--leak-check-heuristics=none",
         "--child-silent-after-fork=yes", HIGH_HEAP,
         "--vgdb=no", "--xml=yes", f"--xml-file={output}", *QUICK, *options, *command],
        **run_options)
    log = ElementTree.parse(output)
    assert log.findall("status/state")[-1].text == "FINISHED"

    def total(kind, figure):
        return sum(int(error.findtext(f"xwhat/leaked{figure}")) for error in log.iter("error")
                   if error.findtext("kind") == f"Leak_{kind}")

    # The bytes of a definite loss include what hangs from it, but its blocks do not.
    return {"lost_bytes": total("DefinitelyLost", "bytes"),
            "lost_blocks": total("DefinitelyLost", "blocks") + total("IndirectlyLost", "blocks"),
            "indirectly_lost_bytes": total("IndirectlyLost", "bytes"),
            "possibly_lost_bytes": total("PossiblyLost", "bytes")}
