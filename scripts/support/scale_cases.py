"""The scenes of production size, and the jobs whose growth `stress.py` measures on each."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import bpy
import numpy as np

from benchmarks.levels import torus
from hitscan import jobs
from hitscan.formats.export.engines import ENGINES
from hitscan.steps import Status, complete
from reference.scenes import cube, link, mesh_object, scatter

from .stress_cases import grid_positions, triangle_mesh

Report: TypeAlias = Callable[[Status], object]


class ScaleScene(NamedTuple):
    """A scene that can be built at any fraction of its full size."""

    name: str
    build: Callable[[float], None]
    """The function that adds a given fraction of the scene to an empty file."""
    shape: str
    """The shape that its objects are converted to."""


def _floor_under(count: int, spacing: float) -> None:
    """Add a slab whose top is at z = 0, under a grid of `count` objects."""
    half_side = spacing * (math.sqrt(count) / 2 + 2)
    cube("Floor", (0, 0, -1), scale=(half_side, half_side, 1))


def _separate_objects(fraction: float) -> None:
    """Add boxes that each have a mesh and proportions of their own. Every tenth is dynamic."""
    count = round(20_000 * fraction)
    _floor_under(count, 4)
    box = bpy.data.meshes[0]
    corners = np.array([each.co for each in box.vertices])
    faces = [each.vertices for each in box.polygons]
    sizes = np.random.default_rng(1).uniform(0.3, 1, (count, 3))
    for index, position in enumerate(grid_positions(count, 4)):
        block = mesh_object(f"Block {index:05}", corners * sizes[index], faces)
        block.location = position + (0, 0, 1)
        if index % 10 == 0:
            block.hitscan.body.motion = "DYNAMIC"


def _hill_heights(points: np.ndarray) -> np.ndarray:
    return 2 * np.sin(points[:, 0] / 20) * np.cos(points[:, 1] / 30)


def _on_hills(points: np.ndarray, height: float) -> np.ndarray:
    """Return points that stand `height` above the terrain, at the given points' x and y."""
    return np.column_stack([points[:, :2], _hill_heights(points) + height])


def _terrain(fraction: float) -> None:
    """Add hills of one mesh with rocks instanced on them, and a dynamic crate for 1,000 rocks."""
    side, rock_count = round(math.sqrt(2_000_000 * fraction)) + 1, round(200_000 * fraction)
    vertices = _on_hills(grid_positions(side**2, 1), 0).astype(np.float32)
    corners = np.arange(side**2, dtype=np.int32).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    offsets = np.array([0, 1, side + 1, 0, side + 1, side], np.int32)
    link("Terrain", triangle_mesh("Terrain", vertices, (corners + offsets).reshape(-1, 3)))
    scatter(_on_hills(grid_positions(rock_count, 3), 0.3), name="Rocks")
    for index, position in enumerate(_on_hills(grid_positions(rock_count // 1000 + 1, 60), 3)):
        cube(f"Crate {index}", position).hitscan.body.motion = "DYNAMIC"


def _kit(fraction: float) -> None:
    """Add dynamic rings of 500 triangles, each with a mesh and a material of its own."""
    count, (vertices, triangles) = max(round(500 * fraction), 2), torus(500)
    _floor_under(count, 12)
    for index, position in enumerate(grid_positions(count, 12)):
        ring = mesh_object(f"Ring {index}", vertices * (1, 1 + index / count / 4, 1), triangles)
        ring.data.materials.append(bpy.data.materials.new(ring.name))
        ring.location, ring.hitscan.body.motion = position + (0, 0, 2), "DYNAMIC"


SCENES = [
    ScaleScene("20,000 objects", _separate_objects, "box"),
    ScaleScene("terrain", _terrain, "box"),
    ScaleScene("kit of 500", _kit, "hull"),
]


def _convert(scene: ScaleScene, _folder: Path, report: Report) -> None:
    conversion = jobs.colliders.conversion
    complete(conversion.convert_in_steps(None, conversion.FitOptions(scene.shape)), report)


def _check(_scene: ScaleScene, _folder: Path, report: Report) -> None:
    bpy.context.scene.hitscan.checks.use_walk = False
    complete(jobs.checks.reports.check_open_file(), report)


def _simulate(_scene: ScaleScene, _folder: Path, report: Report) -> None:
    jobs.physics.bake.bake_frames(None, 1, 24, report)


def _bake(_scene: ScaleScene, _folder: Path, report: Report) -> None:
    settings = bpy.context.scene.hitscan.lighting
    settings.bake, settings.samples = "OCCLUSION", 4
    complete(jobs.lighting.surfaces.bake(bpy.context, None), report)


def _export(engine: str, _scene: ScaleScene, folder: Path, report: Report) -> None:
    exporting = jobs.export.exporting
    steps = exporting.export_in_steps(None, exporting.ExportOptions(engine, folder))
    if failures := complete(steps, report).failures:
        raise RuntimeError(failures[0].message)


JOBS: dict[str, Callable[[ScaleScene, Path, Report], None]] = {
    "convert": _convert,
    "check": _check,
    "simulate": _simulate,
    "bake": _bake,
    **{f"export {engine}": partial(_export, engine) for engine in ENGINES},
}
"""The jobs by name. Each runs on the open file, and may write to a folder."""
