"""The scenes that benchmarks run on."""

from pathlib import Path

import bpy
import numpy as np

from hitscan.scene.common.files import open_file
from scenes import demo_level


def reset_file() -> None:
    """Replace the open file with an empty one that has factory settings."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def open_level(path: Path | None) -> str:
    """Open the file at `path`, or build the courtyard if it is None. Return a name to print."""
    if path is None:
        reset_file()
        demo_level.build_level()
        return "the courtyard"
    open_file(path)
    return path.name


def scene_triangles() -> tuple[np.ndarray, np.ndarray]:
    """Return the world-space vertices and triangles of all the open scene's meshes, joined.

    The meshes are read without Hitscan, so that the peers' input is independent of it.
    """
    all_vertices, all_triangles, count = [np.empty((0, 3))], [np.empty((0, 3), np.int32)], 0
    for entry in bpy.context.evaluated_depsgraph_get().object_instances:
        if entry.object.type == "MESH":
            mesh, matrix = entry.object.data, np.array(entry.matrix_world, float)
            vertices = np.empty(3 * len(mesh.vertices), np.float32)
            triangles = np.empty(3 * len(mesh.loop_triangles), np.int32)
            mesh.vertices.foreach_get("co", vertices)
            mesh.loop_triangles.foreach_get("vertices", triangles)
            all_vertices.append(vertices.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3])
            all_triangles.append(triangles.reshape(-1, 3) + count)
            count += len(mesh.vertices)
    return np.vstack(all_vertices).astype(np.float32), np.vstack(all_triangles)


def random_directions(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` random unit vectors, uniformly distributed over the sphere."""
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def torus(triangle_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertices and triangles of a closed, rippled torus about the Z axis.

    Its major radius is 3 and its minor radius about 1. `triangle_count` is met approximately.
    """
    side = round((triangle_count / 2) ** 0.5)
    around, across = np.meshgrid(*[np.arange(side) * 2 * np.pi / side] * 2, indexing="ij")
    tube = 1 + 0.1 * np.sin(17 * around) * np.cos(11 * across)
    ring = 3 + tube * np.cos(across)
    vertices = np.stack([ring * np.cos(around), ring * np.sin(around), tube * np.sin(across)], 2)
    a = np.arange(side * side, dtype=np.int32).reshape(side, side)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    triangles = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3)
    return vertices.reshape(-1, 3).astype(np.float32), triangles
