"""Whether Hitscan reads each file as `Scene.ray_cast` sees it."""

from pathlib import Path

import bpy
import numpy as np

from .levels import directions, open_level, scene_triangles
from .report import Report

RAYS = 2000


def run(report: Report, paths: list[Path | None]) -> None:
    """Aim rays at random points of each file's triangles, from a little way off."""
    report.table("Agreement with `Scene.ray_cast`")
    for path in paths:
        name, scene = open_level(path), bpy.context.scene
        world, depsgraph = scene.hitscan.world(), bpy.context.evaluated_depsgraph_get()
        vertices, triangles = scene_triangles()
        rng, size = np.random.default_rng(0), float(np.linalg.norm(np.ptp(vertices, axis=0)))
        weights = rng.dirichlet((1, 1, 1), RAYS)[:, :, None]
        aims = directions(RAYS, rng)
        starts = (vertices[rng.choice(triangles, RAYS)] * weights).sum(axis=1) - aims * size / 4
        unit = scene.unit_settings.scale_length
        hits = world.trace_batch(starts * unit, (starts + aims * size) * unit, complex=True)
        places = faces = 0
        for start, aim, hit in zip(starts, aims, hits, strict=True):
            found, point, _, face, source, _ = scene.ray_cast(depsgraph, start, aim, distance=size)
            gap = np.linalg.norm(hit.impact_point / unit - point[:])
            places += found == bool(hit) and gap < 1e-4 * size
            faces += not found or (hit.component, hit.face_index) == (source.name, face)
        result = f"{places / RAYS:.2%} on the place, {faces / RAYS:.2%} on the object and face"
        report.answer(name, result, "99.8% on the place", right=places >= 0.998 * RAYS)
