"""The first trace, the first Auto fit or compiling everything, in the window or in background mode.

This uses only Hitscan's public names, so that it can time an earlier release too.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import bpy


def _start(job: str) -> None:
    """Press the button that starts a job. The fit is of a torus, and the trace of the cube."""
    if job == "fit":
        bpy.ops.mesh.primitive_torus_add()
    operator = {"trace": "build_bvh", "fit": "convert_to_colliders", "all": "compile"}[job]
    getattr(bpy.ops.hitscan, operator)("INVOKE_DEFAULT")


def _finish(job: str) -> None:
    """Fire the trace, or check that the fit has made colliders."""
    if job == "trace":
        assert bpy.context.scene.hitscan.world().trace((0, 0, 5), (0, 0, 0)).distance == 4
    elif job == "fit":
        assert bpy.data.objects["Torus"].children


def play(user: Any, job: str, cache: str) -> Iterator[None]:
    """Time a job with `cache` as the kernel cache folder, as if Hitscan was enabled just now."""
    os.environ["HITSCAN_CACHE_DIR"] = cache
    started = turned = time.perf_counter()
    bpy.context.preferences.addons["bl_ext.user_default.hitscan"].preferences.compile_ahead = True
    with user.in_viewport():
        _start(job)
    holds = []
    while user.is_working():
        yield
        holds.append(time.perf_counter() - turned)
        turned = time.perf_counter()
    _finish(job)
    ended = time.perf_counter()
    user.record |= {"seconds": ended - started, "longest hold": max(ended - turned, *holds)}


if __name__ == "__main__":
    began = time.perf_counter()
    _start(sys.argv[-1])
    _finish(sys.argv[-1])
    print("Record", json.dumps({"seconds": time.perf_counter() - began}))
