"""The child process that runs CoACD for `ThoroughFit`: `child.py FOLDER`.

It reads the mesh and CoACD's options from the folder, and writes the hulls there. CoACD logs to
standard output. Nothing of Hitscan is imported, so neither is Numba.
"""

import functools
import itertools
import json
import os
import shutil
import sys
import threading
from pathlib import Path
from typing import Any

import manifold3d
import numpy as np

MESH, OPTIONS, HULLS = "mesh.npz", "options.json", "hulls.npz"

NO_LIBRARY = 78
"""The exit status when CoACD cannot be loaded."""
NO_RUNTIME = 79
"""The exit status when Windows cannot find a DLL that CoACD's own needs."""


def _exit_with_parent(folder: Path) -> None:
    """Block until the parent process dies, then remove `folder` and exit.

    The parent holds standard input open and never writes to it, so the read returns only then.
    """
    os.read(0, 1)
    try:
        os.closerange(1, 3)  # close the log: Windows cannot remove an open file
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        os._exit(1)


def _weld(vertices: Any, triangles: Any) -> tuple[Any, Any]:
    """Return (vertices, triangles) with equal vertices merged and degenerate triangles removed.

    CoACD remeshes a mesh that is not closed, which is far slower.
    """
    vertices, index = np.unique(vertices + 0.0, axis=0, return_inverse=True)
    triangles = index.ravel()[triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    used, index = np.unique(triangles, return_inverse=True)
    return vertices[used], index.reshape(-1, 3)


def _merge_hulls(hulls: list[Any], count: int) -> list[Any]:
    """Return at most `count` hulls, by greedily merging the pair that adds the least volume.

    Each hull is an array of points. CoACD merges only hulls that touch, so it overruns its limit on
    a mesh of separate parts.
    """
    solids = {index: manifold3d.Manifold.hull_points(each) for index, each in enumerate(hulls)}
    hulls = list(hulls)

    def joint_hull(pair: tuple[int, ...]) -> Any:
        return manifold3d.Manifold.batch_hull([solids[index] for index in pair])

    @functools.cache
    def added_volume(pair: tuple[int, ...]) -> float:
        return float(joint_hull(pair).volume() - sum(solids[index].volume() for index in pair))

    while len(solids) > count:
        first, second = min(itertools.combinations(solids, 2), key=added_volume)
        solids[len(hulls)] = joint_hull((first, second))
        hulls.append(np.vstack([hulls[first], hulls[second]]))
        del solids[first], solids[second]
    return [hulls[index] for index in solids]


def main(folder: Path) -> None:
    """Decompose the mesh in `folder` with CoACD, and write each hull's points to `HULLS`."""
    try:
        import coacd

        coacd.set_log_level("info")
    except Exception as error:  # noqa: BLE001 (without its library, it fails with a NameError)
        print(error)
        sys.exit(NO_RUNTIME if isinstance(error, FileNotFoundError) else NO_LIBRARY)
    # Not before the import: on Windows, a pending read of standard input can stall a DLL's loading.
    threading.Thread(target=_exit_with_parent, args=(folder,), daemon=True).start()

    with np.load(folder / MESH) as arrays:
        mesh = coacd.Mesh(*_weld(arrays["vertices"], arrays["triangles"]))
    options = json.loads((folder / OPTIONS).read_bytes())
    hulls = [points for points, _ in coacd.run_coacd(mesh, **options)]
    hulls = _merge_hulls(hulls, options.get("max_convex_hull", len(hulls)))
    draft = folder / f"draft-{HULLS}"
    np.savez(draft, *hulls)
    draft.replace(folder / HULLS)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
