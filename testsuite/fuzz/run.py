"""Fuzzes each target in turn. Corpora and findings stay in build/fuzz for the next run."""
import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time

import seeds
from harness import BUILD

FUZZ = BUILD / "fuzz"


def fuzz(target, seconds, folder):
    """Prints what the target got, and returns whether it found nothing."""
    corpus, findings = FUZZ / "corpus" / target, FUZZ / "findings" / target
    for path in (corpus, findings):
        path.mkdir(parents=True, exist_ok=True)
    if not any(corpus.iterdir()):
        with contextlib.chdir(folder):
            seeds.write(target, corpus)
    log = FUZZ / f"{target}.log"
    started, before = time.monotonic(), os.times()
    with log.open("wb") as output:
        status = subprocess.run(
            [FUZZ / "unit" / f"fuzz_{target}", corpus, f"-max_total_time={seconds}", "-timeout=30",
             "-rss_limit_mb=2048", "-malloc_limit_mb=1024", "-close_fd_mask=3",
             "-print_final_stats=1", f"-artifact_prefix={findings}/"],
            env=os.environ | {"TMPDIR": folder}, stdout=output, stderr=output).returncode
    after = os.times()
    cpu = after.children_user + after.children_system
    cpu -= before.children_user + before.children_system
    runs = re.search(r"number_of_executed_units: (\d+)", log.read_text(errors="replace"))
    print(f"{target:14} {time.monotonic() - started:5.0f} s {cpu:5.0f} s of CPU "
          f"{int(runs[1]) if runs else 0:12,} runs  {f'FAILED: see {log}' if status else 'clean'}",
          flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(seeds.SEEDS)}; default: all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target (600)")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(seeds.SEEDS):
        parser.error(f"no such target: {', '.join(unknown)}")
    clean = True
    for target in options.targets or seeds.SEEDS:
        # In memory where possible: each run writes files.
        with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK)
                                         else None) as folder:
            clean &= fuzz(target, options.seconds, folder)
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
