"""File systems for a test to record on. Only this process and its children see the mounts."""
import contextlib
import ctypes
import functools
import os
from pathlib import Path

from harness import require, run, unavailable

CLONE_NEWNS = 0x20000
IMAGE_SIZE = 320 << 20


@functools.cache
def own_mount_namespace():
    return ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0 and \
        run(["mount", "--make-rprivate", "/"], status=None).returncode == 0


def layers(base):
    for layer in ("lower", "upper", "work"):
        (base / layer).mkdir()
    return f"lowerdir={base}/lower,upperdir={base}/upper,workdir={base}/work"


def image_of(kind, base):
    with open(base / "image", "wb") as image:
        image.truncate(IMAGE_SIZE)
    run([require(f"mkfs.{kind}"), "-q", image.name])
    return image.name


@contextlib.contextmanager
def mount(command, folder):
    folder.mkdir()
    result = run([*command, folder], status=None)
    if result.returncode:
        unavailable(f"cannot mount {folder.name} here: {result.stderr}")
    try:
        yield folder
    finally:
        run(["umount", "--lazy", folder])


@contextlib.contextmanager
def mounted(kind, name="disk"):
    """Yields a fresh file system. An overlay's upper layer is ../layers/upper from there."""
    if os.geteuid() or not own_mount_namespace():
        unavailable("mounting a file system needs root")
    folder, base = Path(name).absolute(), Path("layers")
    with contextlib.ExitStack() as stack:
        # An overlay cannot lie on another, which the current folder may be on.
        if kind in ("overlayfs", "fuse", "overlayfs-on-btrfs"):
            below = "btrfs" if kind.endswith("btrfs") else "tmpfs"
            options = layers(stack.enter_context(mounted(below, base)))
            command = [require("fuse-overlayfs"), "-o", options] if kind == "fuse" else \
                ["mount", "-t", "overlay", "-o", options, "overlay"]
        elif kind == "unmappable":
            base.mkdir()
            command = [require("bindfs"), "-o", "direct_io", base]
        elif kind == "tmpfs":
            command = ["mount", "-t", "tmpfs", "-o", f"size={IMAGE_SIZE}", "tmpfs"]
        else:
            command = ["mount", "-o", "loop", image_of(kind, Path.cwd())]
        yield stack.enter_context(mount(command, folder))


def fill(folder):
    """Takes all the room, and has every page written back, so that the next write faults."""
    for block_size in ("1M", "4k", "4k"):
        run(["dd", "if=/dev/zero", f"of={folder}/filler", f"bs={block_size}", "oflag=append",
             "conv=notrunc"], status=1)
        run(["sync", "--file-system", folder])
