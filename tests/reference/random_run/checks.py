"""Checks that Hitscan's cached copy of the scene matches what the scene holds."""

import importlib

import bpy
import numpy as np
from mathutils import Vector

from ..shapes import directions

_TOLERANCE = 2e-3
"""A distance in Blender's units that is far above float32's rounding, and far below any edit."""


def module(name):
    """Import and return the Hitscan module `name`, whatever the package is called as installed."""
    package = type(bpy.context.scene.hitscan).__module__.removesuffix(".scene.properties")
    return importlib.import_module(f"{package}.{name}")


class _ApproximateMatrix(list):
    """A matrix, as a list of rows, that compares equal to another within float32's rounding."""

    __hash__ = None

    def __eq__(self, other):
        return isinstance(other, _ApproximateMatrix) and np.allclose(self, other, rtol=0, atol=1e-5)

    def __ne__(self, other):
        return not self == other


def _describe_part(part):
    placed = part.placed
    vertices = getattr(placed.shape, "vertices", placed.shape.bounds)
    return {
        "kind": (placed.name, type(placed.shape).__name__, part.roles, part.double_sided),
        "matrix": _ApproximateMatrix(placed.matrix.tolist()),
        "vertices": hash(np.asarray(vertices).tobytes()),
        "surface": (placed.material, placed.slot_materials),
        "bones": (placed.bone, placed.skin and placed.skin.bones),
    }


def describe(world):
    """Return all that a trace could report of each body, comparably, keyed by (name, item)."""
    return {
        (body.name, body.item): {
            "matrix": _ApproximateMatrix(body.matrix.tolist()) if body.parts else None,
            "profile": (
                body.profile.enabled,
                body.profile.object_type.name,
                [body.profile.response_to(each) for each in world.collision.channels],
            ),
            "material": body.material,
            "root": body.root.name,
            **{
                (index, key): value
                for index, part in enumerate(body.parts)
                for key, value in _describe_part(part).items()
            },
        }
        for body in world.bodies
    }


def _random_segments(count, unit, rng):
    """Return the starts and the ends, in metres, of `count` random segments through the level."""
    centers = rng.uniform((-3, -3, 0), (3, 3, 2), (count, 3))
    ray_directions = directions(count, rng)
    return (centers - 9 * ray_directions) * unit, (centers + 9 * ray_directions) * unit


def compare_with_fresh(rng):
    """Assert that the scene's cached mirror equals one that is read afresh, and return
    the mirror.
    """
    kept = module("scene.sync.mirror").mirror_of(bpy.context.scene)
    starts, ends = _random_segments(60, kept.unit, rng)
    fresh = type(kept)()
    fresh._snapshots.existing = set()  # or it would have Blender evaluate Geometry Nodes again
    fresh.update(bpy.context.evaluated_depsgraph_get())
    ours, theirs = describe(kept.world), describe(fresh.world)
    assert ours.keys() == theirs.keys(), f"stale bodies: {ours.keys() ^ theirs.keys()}"
    for name, body in ours.items():
        both = {key: (body.get(key), theirs[name].get(key)) for key in body | theirs[name]}
        stale = {key: pair for key, pair in both.items() if pair[0] != pair[1]}
        assert not stale, f"stale body {name}: {stale}"
    assert (kept.errors, kept.warnings) == (fresh.errors, fresh.warnings), "stale messages"
    times = [each.world.trace_batch(starts, ends).time for each in (kept, fresh)]
    assert np.allclose(*times, atol=1e-7), "stale hits"
    _compare_lists()
    return kept


def _match_all_filter(world):
    """Return the trace arguments that match every object type, and both sides of each face."""
    kinds = [each.name for each in world.collision.channels if each.is_object_type]
    return {"object_types": kinds, "cull_back_faces": False}


def _confirm_hits(mirror, starts, ends):
    """Assert that `Scene.ray_cast` finds a surface where each trace hits a plain mesh.

    Return the number of hits that were confirmed.
    """
    scene, depsgraph = bpy.context.scene, bpy.context.evaluated_depsgraph_get()
    confirmed = 0
    for start, end in zip(starts, ends, strict=True):
        hit = mirror.world.trace(start, end, complex=True, **_match_all_filter(mirror.world))
        if hit and hit.face_index >= 0 and not hit.body.shapes and len(hit.body.members) == 1:
            direction = Vector(end - start).normalized()
            before = Vector(hit.impact_point / mirror.unit) - direction * _TOLERANCE
            found = scene.ray_cast(depsgraph, before, direction, distance=2 * _TOLERANCE)[0]
            assert found, f"stale hit on '{hit.object}' at {hit.impact_point}"
            confirmed += 1
    return confirmed


def _is_plain(candidate):
    """Return whether an object has the default settings, under which a complex trace hits it."""
    settings = candidate.hitscan if candidate.is_property_set("hitscan") else None
    return settings is None or (settings.shape, settings.profile, settings.complexity) == (
        "NONE",
        "BlockAll",
        "SIMPLE_AND_COMPLEX",
    )


def _largest_triangle(evaluated, matrix):
    """Return the world-space corners of an evaluated object's largest triangle, or None."""
    try:
        mesh = evaluated.to_mesh()
        largest = max(mesh.loop_triangles, key=lambda each: each.area, default=None)
        return largest and np.array([matrix @ mesh.vertices[i].co for i in largest.vertices])
    finally:
        evaluated.to_mesh_clear()


def _confirm_surfaces(mirror):
    """Assert that a ray hits the largest triangle of each visible mesh with default settings."""
    world, core = mirror.world, module("core")
    if not world.collision.profile("BlockAll").answers_queries:
        return
    for entry in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = (entry.parent if entry.is_instance else entry.object).original
        is_shown = entry.object.type == "MESH" and entry.show_self and owner.visible_get()
        is_plain = _is_plain(owner) and _is_plain(entry.object.original)
        if not (is_shown and is_plain) or abs(entry.matrix_world.determinant()) < 1e-6:
            continue
        corners = _largest_triangle(entry.object, entry.matrix_world)
        if corners is None or mirror.problem_with(owner):
            continue
        normal = Vector(np.cross(*(corners[1:] - corners[0]))).normalized()
        ray = core.Ray(
            (corners.mean(axis=0) + np.array(normal) * _TOLERANCE) * mirror.unit, -normal
        )
        hits = world.raycast_all(
            ray, 2 * _TOLERANCE * mirror.unit, complex=True, **_match_all_filter(world)
        )
        assert hits, f"a trace passes through '{owner.name}'"


def _confirm_colliders():
    """Assert that each collider of each prop is in a collection, and so has not been deleted.

    A fresh reading asks the same function for them, so it cannot tell.
    """
    colliders_of = module("scene.colliders.ownership").colliders_of
    for prop in bpy.context.view_layer.objects:
        deleted = [each.name for each in colliders_of(prop) if not each.users_collection]
        assert not deleted, f"deleted colliders still collide: {deleted}"


def _compare_lists():
    """Assert that the cached lists of traces, probes, markers and voxel colliders are current."""
    listing, traces = module("scene.common.listing"), module("scene.traces.objects")
    for kept, is_wanted in (
        (traces.traces_in, traces.is_trace),
        (listing.probes_in, listing.is_probe),
        (listing.markers_in, listing.marker_kind),
        (listing.voxel_colliders_in, listing.is_voxel_collider),
    ):
        wanted = {each for each in bpy.context.view_layer.objects if is_wanted(each)}
        assert set(kept(bpy.context)) == wanted, f"stale list: {kept.__name__}"


def check(rng):
    """Assert that nothing cached is stale. Return how many hits `Scene.ray_cast` confirmed."""
    mirror = compare_with_fresh(rng)
    _confirm_surfaces(mirror)
    _confirm_colliders()
    return _confirm_hits(mirror, *_random_segments(12, mirror.unit, rng))
