"""Other profilers, each as what to put before a command."""
import os
import subprocess

import conda_forge
import loads
from loads import Command
from measure import Failure


def preloading(library: str, *others: str) -> Command:
    path = subprocess.check_output(["gcc", f"-print-file-name={library}"], text=True).strip()
    if os.sep not in path:
        raise Failure(f"{library} is not installed")
    return ["env", f"LD_PRELOAD={':'.join([path, *others])}"]


def floor() -> Command:
    """The least that any tracer with time stamps must do."""
    return ["env", f"LD_PRELOAD={loads.built('floor.c', '-shared', '-fPIC')}"]


def sampling_floor() -> Command:
    """The least that any sampler outside the allocator must do."""
    return ["env", f"LD_PRELOAD={loads.built('sampling_floor.c', '-shared', '-fPIC')}"]


def heaptrack() -> Command:
    """It records into peer.zst or peer.gz."""
    return ["heaptrack", "-o", "peer"]


def heaptrack_1_5() -> Command:
    return [str(conda_forge.environment("heaptrack=1.5") / "bin" / "heaptrack"), "-o", "peer"]


def leak_sanitizer() -> Command:
    starter = loads.built("start_lsan.c", "-shared", "-fPIC")
    return [*preloading("liblsan.so", starter), "LSAN_OPTIONS=exitcode=0"]


def jemalloc(is_profiling: bool) -> Command:
    """Its profiler samples every 512 KiB."""
    settings = "prof:true,prof_final:true,lg_prof_sample:19" if is_profiling else ""
    return [*preloading("libjemalloc.so"), f"MALLOC_CONF={settings}"]
