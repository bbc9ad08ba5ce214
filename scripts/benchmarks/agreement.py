"""Checks that Hitscan's traces hit what Blender's `Scene.ray_cast` hits in each file."""

from pathlib import Path

import bpy
import numpy as np

from reference.rays import moller_trumbore

from .levels import open_level, random_directions, scene_triangles
from .report import BenchmarkReport

RAYS = 2000


def run(report: BenchmarkReport, paths: list[Path | None]) -> None:
    """Report how often Hitscan and `Scene.ray_cast` agree on rays aimed at each file's triangles.

    A slow reference judges the rays on which they differ, since Blender can report a hit beside a
    triangle that has no area. A path of None stands for the courtyard.
    """
    report.start_table("Agreement with `Scene.ray_cast`")
    for path in paths:
        name, scene = open_level(path), bpy.context.scene
        world, depsgraph = scene.hitscan.world(), bpy.context.evaluated_depsgraph_get()
        vertices, triangles = scene_triangles()
        rng, size = np.random.default_rng(0), float(np.linalg.norm(np.ptp(vertices, axis=0)))
        barycentrics = rng.dirichlet((1, 1, 1), RAYS)[:, :, None]
        ray_directions = random_directions(RAYS, rng)
        starts = (vertices[rng.choice(triangles, RAYS)] * barycentrics).sum(
            axis=1
        ) - ray_directions * size / 4
        unit = scene.unit_settings.scale_length
        hits = world.trace_batch(
            starts * unit, (starts + ray_directions * size) * unit, complex=True
        )
        same_positions = same_faces = confirmed = 0
        for start, direction, hit in zip(starts, ray_directions, hits, strict=True):
            found, point, _, face, source, _ = scene.ray_cast(
                depsgraph, start, direction, distance=size
            )
            distance = np.linalg.norm(hit.impact_point / unit - point[:])
            if found == bool(hit) and distance < 1e-4 * size:
                same_positions += 1
            elif hit:
                nearest = moller_trumbore(start, direction, vertices[triangles].astype(float)).min()
                confirmed += abs(hit.distance / unit - nearest) < 1e-4 * size
            same_faces += not found or (hit.component, hit.face_index) == (source.name, face)
        result = (
            f"{same_positions / RAYS:.2%} on the place, "
            f"{same_faces / RAYS:.2%} on the object and face; "
            f"Hitscan is right on {confirmed} of the {RAYS - same_positions} that differ in place"
        )
        is_correct = same_positions + confirmed >= 0.998 * RAYS
        report.add_check(name, result, "99.8% on the place, or right", correct=is_correct)
