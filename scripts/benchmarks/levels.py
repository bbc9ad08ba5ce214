"""The scenes that benchmarks run on."""

from pathlib import Path

import bpy
import numpy as np

from hitscan.scene.common.files import open_file
from scenes import demo_level


def clear() -> None:
    """Start from an empty file."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def open_level(path: Path | None) -> str:
    """Open a file, or build the demo's level, and return its name."""
    if path is None:
        clear()
        demo_level.build_level()
        return "the demo's level"
    open_file(path)
    return path.name


def scene_triangles() -> tuple[np.ndarray, np.ndarray]:
    """The whole scene as one mesh, for the peers. It is read without Hitscan."""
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


def directions(count: int, rng: np.random.Generator) -> np.ndarray:
    """Unit vectors, evenly spread."""
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def torus(triangle_count: int) -> tuple[np.ndarray, np.ndarray]:
    """A closed, rippled ring about Z, of radius 3 with a tube of radius about 1."""
    side = round((triangle_count / 2) ** 0.5)
    around, across = np.meshgrid(*[np.arange(side) * 2 * np.pi / side] * 2, indexing="ij")
    tube = 1 + 0.1 * np.sin(17 * around) * np.cos(11 * across)
    ring = 3 + tube * np.cos(across)
    vertices = np.stack([ring * np.cos(around), ring * np.sin(around), tube * np.sin(across)], 2)
    a = np.arange(side * side, dtype=np.int32).reshape(side, side)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    triangles = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3)
    return vertices.reshape(-1, 3).astype(np.float32), triangles
