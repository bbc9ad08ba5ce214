"""Compiling ahead from an empty cache: when it starts and stops, and what it takes first."""

import os
import sys
from pathlib import Path

import bpy

PACKAGE = "bl_ext.user_default.hitscan"


def compilers():
    """Return the niceness of each child process of this Blender that is compiling."""
    lists = Path("/proc/self/task").glob("*/children")
    children = [each for path in lists for each in path.read_text().split()]
    return [
        os.getpriority(os.PRIO_PROCESS, int(each))
        for each in children
        if b"compiler_child" in Path(f"/proc/{each}/cmdline").read_bytes()
    ]


def kernels():
    """Return the core's folder of each kernel in the cache, the oldest first."""
    found = Path(os.environ["HITSCAN_CACHE_DIR"]).glob("*/*.kernel")
    return [each.name.partition(".")[0] for each in sorted(found, key=os.path.getmtime)]


def play(user):
    record = user.record
    record["turned off"] = compilers()
    bpy.ops.preferences.addon_disable(module=PACKAGE)
    bpy.ops.preferences.addon_enable(module=PACKAGE)
    yield from user.wait_for(kernels)
    record["enabled"] = compilers()
    record["first kernel"], record["loaded Numba"] = kernels()[0], "numba" in sys.modules

    with user.in_viewport():
        bpy.ops.hitscan.bake_surfaces("INVOKE_DEFAULT")
    yield from user.wait_for(lambda: "lighting" in kernels())
    record["before the feature asked for"] = kernels()[: kernels().index("lighting")]
    yield from user.screenshot("compiling")

    bpy.ops.preferences.addon_disable(module=PACKAGE)
    yield from user.settle()
    record["disabled"] = compilers()
