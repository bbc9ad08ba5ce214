"""Exporting the open scene, and holding what an engine would import to it."""

import bpy
import numpy as np
import pytest

from hitscan.core import World
from hitscan.scene.colliders.objects import add_collider

from . import shapes
from .engines import IMPORTERS, SUFFIXES, triangle_mesh
from .scenes import world

each_engine = pytest.mark.parametrize("engine", IMPORTERS)
each_tree_engine = pytest.mark.parametrize("engine", ["GODOT", "UNITY", "USD"])


def give(prop, placed, kind=None):
    """A collider of an exact shape, in the prop's unscaled frame."""
    bpy.context.view_layer.update()
    unit = bpy.context.scene.unit_settings.scale_length
    return add_collider(prop, kind or type(placed.shape).__name__.upper(), placed, unit)


def export(engine, folder, **settings):
    """Export, by default every asset. Returns the folder's files, by their stems."""
    settings = {"scope": "ALL", **settings}
    assert bpy.ops.hitscan.export(engine=engine, folder=str(folder), **settings) == {"FINISHED"}
    return {path.stem: path for path in sorted(folder.glob(f"*{SUFFIXES[engine]}"))}


def imported(engine, folder, **settings):
    """The one file that an export writes, as the engine would take it."""
    [path] = export(engine, folder, **settings).values()
    return IMPORTERS[engine](path)


def bounds(points):
    return np.array([np.min(points, axis=(0, 1)), np.max(points, axis=(0, 1))])


def _assert_alike(ours, theirs, targets, error, **options):
    rng = np.random.default_rng(5)
    ends = rng.choice(targets, 500) + rng.normal(0, 0.3, (500, 3))
    aims = shapes.directions(500, rng)
    wanted = ours.trace_batch(ends - 40 * aims, ends + 40 * aims, **options)
    found = theirs.trace_batch(ends - 40 * aims, ends + 40 * aims)
    assert wanted.blocking_hit.sum() > 100
    # A hull that stands for a curved shape lies just inside it, so a grazing ray differs widely.
    share = 0.99 if error < 0.01 else 0.85
    assert np.quantile(np.abs(found.distance - wanted.distance), share) < error


def assert_matches_scene(result, error=1e-3):
    """Rays meet a file's colliders and its render meshes where they meet the scene's."""
    bodies, shown = world().bodies, World()
    targets = [(body.matrix @ part.placed.matrix)[:3, 3] for body in bodies for part in body.parts]
    _assert_alike(world(), result.collision(), targets, error)
    shown.add(triangle_mesh(result.corners))
    _assert_alike(world(), shown, targets, 1e-3, complex=True)
