"""Helpers that export the open scene, and compare what an engine would import with the scene."""

import bpy
import numpy as np
import pytest

from hitscan import jobs
from hitscan.core import World
from hitscan.scene.colliders.objects import add_collider

from . import shapes
from .engines import IMPORTERS, SUFFIXES, triangle_mesh
from .scenes import world

each_engine = pytest.mark.parametrize("engine", IMPORTERS)
each_tree_engine = pytest.mark.parametrize("engine", ["GODOT", "UNITY", "USD"])


def attach_collider(prop, placed, kind=None):
    """Give `prop` a collider of exactly the shape `placed`, and return the collider's object.

    The shape is in metres, in the prop's frame without its scale.
    """
    bpy.context.view_layer.update()
    unit = bpy.context.scene.unit_settings.scale_length
    return add_collider(prop, kind or type(placed.shape).__name__.upper(), placed, unit)


def export(engine, folder, **settings):
    """Export to `folder`, by default every asset.

    Return the folder's model files, keyed by stem.
    """
    settings = {"scope": "ALL", **settings}
    assert bpy.ops.hitscan.export(engine=engine, folder=str(folder), **settings) == {"FINISHED"}
    return {path.stem: path for path in sorted(folder.glob(f"*{SUFFIXES[engine]}"))}


def export_and_import(engine, folder, **settings):
    """Export the scene, which must make exactly one file. Return what `engine` would import."""
    [path] = export(engine, folder, **settings).values()
    return IMPORTERS[engine](path)


def bounds(points):
    """Return the lower and upper corners of the bounding box of an (n, 3, 3) array of triangles."""
    return np.array([np.min(points, axis=(0, 1)), np.max(points, axis=(0, 1))])


def assert_worlds_alike(ours, theirs, targets, error, **options):
    """Assert that most random rays near `targets` hit two worlds within `error` metres alike."""
    rng = np.random.default_rng(5)
    ends = rng.choice(targets, 500) + rng.normal(0, 0.3, (500, 3))
    directions = shapes.directions(500, rng)
    expected = ours.trace_batch(ends - 40 * directions, ends + 40 * directions, **options)
    actual = theirs.trace_batch(ends - 40 * directions, ends + 40 * directions)
    assert expected.blocking_hit.sum() > 100
    # A hull that stands for a curved shape lies just inside it, so a grazing ray differs widely.
    quantile = 0.99 if error < 0.01 else 0.85
    assert np.quantile(np.abs(actual.distance - expected.distance), quantile) < error


def assert_matches_scene(result, error=1e-3):
    """Assert that rays hit an import's colliders and render meshes where they hit the scene's.

    `error` is the tolerance for the colliders, in metres.
    """
    bodies, shown = world().bodies, World()
    targets = [(body.matrix @ part.placed.matrix)[:3, 3] for body in bodies for part in body.parts]
    assert_worlds_alike(world(), result.collision(), targets, error)
    shown.add(triangle_mesh(result.corners))
    assert_worlds_alike(world(), shown, targets, 1e-3, complex=True)


def state():
    """Return all that an artist could see of the open file."""
    data, layer = bpy.data, bpy.context.view_layer
    kinds = [each.identifier for each in data.bl_rna.properties if each.type == "COLLECTION"]
    return {
        "blocks": {
            kind: [(each.name, each.users) for each in getattr(data, kind)] for kind in kinds
        },
        "objects": [
            (each.mode, each.select_get(), each.visible_get(), each.matrix_world.copy())
            for each in layer.objects
        ],
        "active": (layer.objects.active, layer.active_layer_collection.name),
        "scene": (bpy.context.scene.frame_current, list(bpy.context.scene.collection.children)),
        "file": (data.filepath, data.is_dirty),
    }


def report_of(engine, folder, **options):
    """Export every asset through the job, and return its report."""
    exporting = jobs.export.exporting
    return exporting.export_assets(None, exporting.ExportOptions(engine, folder, **options))
