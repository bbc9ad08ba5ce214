"""A capsule stays a capsule under any scale: in traces, the audit, physics and exports."""

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core import Capsule, Sphere, audit_collision
from reference import shapes
from reference.exports import attach_collider
from reference.scenes import cube, height_at, instance, kit, scatter, world

SCALES = [
    ((1, 1, 5), 0.5, 5),
    ((1, 1, 0.75), 0.5, 0.75),
    ((1.5, 1, 1), 0.75, 1),
    ((0.5, -0.2, 3), 0.25, 3),
    ((1, 1, 0.1), 0.5, 0.5),
]
"""A scale, with the radius and half-height that it gives a capsule of 0.5 and 1."""


def pill():
    return attach_collider(cube("Pill"), Capsule(0.5, 1).at())


def assert_is_capsule(radius, half_height, centre=(0, 0, 0)):
    """Assert that every ray toward `centre` hits at `radius` from a capsule's upright segment."""
    starts = centre + 8 * shapes.directions(200, np.random.default_rng(0))
    points = world().trace_batch(starts, centre).impact_point - centre
    points[:, 2] -= points[:, 2].clip(radius - half_height, half_height - radius)
    assert np.linalg.norm(points, axis=1) == approx(radius, abs=1e-5)


@pytest.mark.long
@pytest.mark.parametrize(("scale", "radius", "half_height"), SCALES)
@pytest.mark.parametrize("scaled", ["collider", "prop", "instance", "applied"])
def test_a_scaled_capsule_is_traced_and_audited_as_a_capsule(scaled, scale, radius, half_height):
    collider = pill()
    assert_is_capsule(0.5, 1)
    if scaled == "applied":
        collider.data.transform(np.diag([*scale, 1]).tolist())
        collider.data.update()
    elif scaled == "instance":
        instance(kit(collider, collider.parent)).scale = scale
    else:
        (collider if scaled == "collider" else collider.parent).scale = scale
    assert_is_capsule(radius, half_height)
    assert "uneven_scale" not in [each.kind for each in audit_collision(world()).findings]
    if scaled != "instance":
        assert (collider.hitscan_radius, collider.hitscan_height / 2) == approx(
            (radius, half_height), rel=1e-5
        )


@pytest.mark.parametrize("scaled", ["collider", "prop"])
@pytest.mark.parametrize("engine", ["godot", "unreal", "unity", "usd"])
def test_a_longer_capsule_is_exported_as_a_capsule(scaled, engine, tmp_path):
    collider = pill()
    collider.rotation_euler.x = 0.5
    (collider if scaled == "collider" else collider.parent).scale.z = 5
    exporting = jobs.export.exporting
    [file] = exporting.export_assets(None, exporting.ExportOptions(engine, tmp_path)).files
    assert file.collider_counts == {"capsule": 1}


def test_a_widened_capsule_lies_on_the_floor_at_its_radius():
    cube("Floor", (0, 0, -1), scale=(9, 9, 1))
    collider = pill()
    prop, collider.scale = collider.parent, (0.2, 1, 3)
    prop.location.z, prop.rotation_euler.y, prop.hitscan.body.motion = 1, np.pi / 2, "DYNAMIC"
    bpy.context.scene.frame_end = 40
    bpy.ops.hitscan.bake_simulation()
    bpy.context.scene.frame_set(40)
    assert prop.matrix_world.translation.z == approx(0.5, abs=0.01)


def test_scattered_capsules_are_round_and_a_moved_prop_keeps_its_body():
    collider = pill()
    collider.parent.location.y = 50
    scatter([(0, 0, 0), (20, 0, 0)], collider.parent).scale.z = 4
    for x in (0, 20):
        assert_is_capsule(0.5, 4, (x, 0, 0))
    collider.scale.z = 2
    before = [each.id for each in world().bodies]
    collider.parent.rotation_euler.x = 1
    assert [each.id for each in world().bodies] == before


def test_a_scaled_sphere_is_still_an_ellipsoid():
    attach_collider(cube(), Sphere(1).at()).scale.z = 3
    assert height_at(0.6, 0) == approx(2.4)


def test_a_stretched_wireframe_is_redrawn_as_the_capsule_that_it_collides_as():
    collider = pill()
    collider.scale.z = 5
    jobs.colliders.resizing.round_wireframe(collider)
    assert_is_capsule(0.5, 5)
    points = np.array([collider.matrix_world @ each.co for each in collider.data.vertices])
    points[:, 2] -= points[:, 2].clip(-4.5, 4.5)
    assert np.linalg.norm(points, axis=1) == approx(0.5, abs=1e-5)
    assert (collider.scale[:], len(bpy.data.meshes)) == (approx((1, 1, 1)), 2)
