"""Running CoACD in a child process, which can be watched and cancelled, and may safely crash."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from ....defaults import MAX_SHAPES, MIN_HULL_VERTICES
from ....errors import InputError, SetupError
from ...geometry.convex import Hull
from ...geometry.inputs import Numbers, Progress, as_count, as_non_negative, as_progress
from ...geometry.shape import PlacedShape
from ...runtime.arrays import Array
from ...settings import CONCAVITY_PER_SIZE, CONCAVITY_RANGE, EPSILON_32, MIN_THICKNESS
from ..point_clouds import convex_hull, principal_axes, simplified_hull, thicken
from ..surfaces import as_surface
from . import child
from .progress import progress_from_log

POLL_SECONDS = 0.1
"""The time between two reports of progress, which is as often as anyone can read them."""

_LOG = "log.txt"
_DELETE_ATTEMPTS = 30


def _coacd_options(size: float, tolerance: Any, max_shapes: Any) -> dict[str, Any]:
    """Return `run_coacd`'s arguments for a tolerance and a shape limit. Either may be None.

    `size` is the mesh's longest side, in metres.
    """
    options: dict[str, Any] = {}
    if tolerance is not None:
        concavity = CONCAVITY_PER_SIZE * as_non_negative(tolerance, "tolerance") / size
        options["threshold"] = float(np.clip(concavity, *CONCAVITY_RANGE))
    if max_shapes is not None:
        options["max_convex_hull"] = as_count(max_shapes, "max_shapes", 1, MAX_SHAPES)
    return options


def _plane_normal(offsets: Array, triangles: Array) -> Array | None:
    """Return the normal of a centred mesh if it is flat, or else None. Raise if it has no area."""
    a, b, c = offsets[triangles.T]
    first, second = b - a, c - a
    spans = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    if (np.linalg.norm(np.cross(first, second), axis=1) <= EPSILON_32 * spans).all():
        raise InputError("the mesh has no area to decompose: its faces are all lines or points")
    normal: Array = principal_axes(offsets)[0]
    return normal if np.ptp(offsets @ normal) < MIN_THICKNESS / 2 else None


def _start_child(folder: Path) -> "subprocess.Popen[bytes]":
    """Start the child process on `folder`, with its output going to the log file there."""
    environment = {
        **os.environ,
        # Importing ignores an entry that is not a string, and another add-on may have added one.
        "PYTHONPATH": os.pathsep.join(each for each in sys.path if isinstance(each, str)),
        "PYTHONIOENCODING": "utf-8",
        # On several threads, CoACD lists its pieces as they finish, and merges them by that order.
        "OMP_NUM_THREADS": "1",
    }
    with (folder / _LOG).open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-P", child.__file__, folder],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def _clean_up(process: "subprocess.Popen[bytes]", folder: Path) -> None:
    """Kill the child process, wait for it, and remove its folder."""
    with process:  # closes its input, and waits for it
        process.kill()
    for _ in range(_DELETE_ATTEMPTS):  # on Windows, the child's console holds the log a moment more
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(POLL_SECONDS)


class ThoroughFit:
    """A CoACD decomposition that starts at once, in the background. Close it, or use `with`.

    `tolerance` is the deepest hollow that a hull may bridge, in metres. It is about 3% of the
    mesh's length by default, and never under 0.6%. `max_shapes` takes priority over it.
    `max_vertices` limits each hull, which loses its least significant vertices. `search` holds more
    of `run_coacd`'s arguments.
    """

    def __init__(
        self,
        vertices: Numbers,
        triangles: Numbers,
        *,
        tolerance: float | None = None,
        max_shapes: int | None = None,
        max_vertices: int | None = None,
        search: Mapping[str, Any] | None = None,
    ) -> None:
        vertices, triangles = as_surface(vertices, triangles)
        self._centre = vertices.mean(axis=0)
        offsets = vertices - self._centre
        self._normal = _plane_normal(offsets, triangles)
        options = _coacd_options(np.ptp(offsets, axis=0).max(), tolerance, max_shapes)
        self._max_vertices = sys.maxsize
        if max_vertices is not None:
            self._max_vertices = as_count(max_vertices, "max_vertices", MIN_HULL_VERTICES)
        if self._normal is not None:
            options["preprocess_mode"] = "on"  # CoACD takes a two-sided sheet for closed
        self._progress = 0.0
        with contextlib.ExitStack() as on_failure:
            try:
                self._folder = Path(tempfile.mkdtemp(prefix="hitscan-"))
                on_failure.callback(shutil.rmtree, self._folder, ignore_errors=True)
                np.savez(self._folder / child.MESH, vertices=offsets, triangles=triangles)
                (self._folder / child.OPTIONS).write_text(json.dumps({**options, **(search or {})}))
                self._process = _start_child(self._folder)
            except OSError as error:
                raise SetupError(f"Hitscan cannot start CoACD: {error}") from error
            self._finalizer = weakref.finalize(self, _clean_up, self._process, self._folder)
            on_failure.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    @property
    def has_ended(self) -> bool:
        """Whether the child process has stopped, with or without success."""
        return self._process.poll() is not None

    @property
    def progress(self) -> float:
        """The fraction of the work done. It never falls, and is 1 once there is a result."""
        if self._finalizer.alive:
            is_done = self.has_ended and (self._folder / child.HULLS).exists()
            self._progress = (
                1.0 if is_done else max(self._progress, progress_from_log(self._read_log()))
            )
        return self._progress

    def wait(self, seconds: float | None = None) -> bool:
        """Wait at most `seconds` (None: no limit) for the child process. Return `has_ended`."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self.has_ended

    def result(self) -> list[Array]:
        """Return each hull's vertices, in mesh space. Call after `has_ended`, before `close`.

        No hull is flat: those of a flat mesh are `MIN_THICKNESS` thick. If CoACD failed, this
        raises.
        """
        if not (self._finalizer.alive and self.has_ended):
            state = "is still running" if self._finalizer.alive else "has been closed"
            raise RuntimeError(f"the decomposition {state}")
        if not (self._folder / child.HULLS).exists():
            raise self._failure()
        with np.load(self._folder / child.HULLS) as arrays:
            hulls = [points for points in arrays.values() if len(points)]
        if not hulls or not all(np.isfinite(points).all() for points in hulls):
            raise InputError("CoACD found no usable hulls in this mesh; try another way to fit it")
        if self._normal is not None:  # flatten the slab that remeshing has made of the sheet
            hulls = [points - np.outer(points @ self._normal, self._normal) for points in hulls]
        return [
            simplified_hull(convex_hull(thicken(points)).vertices, self._max_vertices).vertices
            + self._centre
            for points in hulls
        ]

    def close(self) -> None:
        """Stop the child process if it still runs, and remove its files."""
        self._finalizer()

    def _read_log(self) -> str:
        try:
            return (self._folder / _LOG).read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:  # the system has cleared its temporary files
            return ""

    def _failure(self) -> Exception:
        """Return the error to raise for a child process that ended without a result."""
        status = self._process.returncode
        last_line = (self._read_log().strip().splitlines() or ["nothing"])[-1].strip()
        if status == child.NO_RUNTIME:
            return SetupError(
                "Hitscan cannot load CoACD, which on Windows needs VCOMP140.DLL. Install the "
                f"Microsoft Visual C++ Redistributable for x64. The error was: {last_line}"
            )
        if status == child.NO_LIBRARY:
            return SetupError(
                f"Hitscan cannot load CoACD. Install Hitscan again. The error was: {last_line}"
            )
        how = f"was stopped by signal {-status}" if status < 0 else f"ended with status {status}"
        return InputError(
            f"CoACD {how} before it had decomposed the mesh; try a larger tolerance, or another "
            f"way to fit it. The last that it said was: {last_line}"
        )


def fit_thorough(
    vertices: Numbers,
    triangles: Numbers,
    *,
    tolerance: float | None = None,
    max_shapes: int | None = None,
    max_vertices: int | None = None,
    progress: Progress = None,
    search: Mapping[str, Any] | None = None,
) -> list[PlacedShape]:
    """Decompose a mesh into convex hulls with CoACD, and return them. This can take minutes.

    The options are those of `ThoroughFit`. `progress` is called with the fraction that is done.
    Ctrl+C, or whatever `progress` raises, cancels the fit.
    """
    report = as_progress(progress)
    with ThoroughFit(
        vertices,
        triangles,
        tolerance=tolerance,
        max_shapes=max_shapes,
        max_vertices=max_vertices,
        search=search,
    ) as fit:
        has_ended = False
        while not has_ended:
            has_ended = fit.wait(POLL_SECONDS)
            report(fit.progress)
        hulls = fit.result()
    return [Hull(points - points.mean(axis=0)).at(points.mean(axis=0)) for points in hulls]
