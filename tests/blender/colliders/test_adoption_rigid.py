"""Adopted rigid body shapes, held to where a ball meets them in Blender's own simulation."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector
from pytest import approx

from hitscan.core import Box, Capsule, Cylinder, Hull, Mesh, Sphere
from hitscan.scene.colliders.imported.adoption import adopt, adoptable
from reference.scenes import add, convert, cube, height_at, select, trace_down, world

KINDS = {
    "BOX": Box,
    "SPHERE": Sphere,
    "CAPSULE": Capsule,
    "CYLINDER": Cylinder,
    "CONE": Hull,
    "CONVEX_HULL": Hull,
    "MESH": Mesh,
}
RADIUS, START, GRAVITY = 0.1, 7, 3
AXES = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, -1)


def simulate(body, shape, kind="PASSIVE"):
    select(body)
    bpy.ops.rigidbody.object_add(type=kind)
    body.rigid_body.collision_shape = shape
    body.rigid_body.use_margin, body.rigid_body.collision_margin = True, 0
    return body


def block(name, shape, **attributes):
    """Of three different sizes, and not centred on its origin."""
    body = cube(name, **attributes)
    body.data.transform(Matrix.Translation((0.1, 0, 0.3)) @ Matrix.Diagonal((0.7, 1, 2, 1)))
    return simulate(body, shape)


def met_in_simulation(start, aim):
    """How far a ball sinks, slowly, before it stops or is turned aside."""
    scene = bpy.context.scene
    scene.frame_set(1)
    ball = add(bpy.ops.mesh.primitive_cube_add, "Ball", size=2 * RADIUS, location=start)
    simulate(ball, "SPHERE", "ACTIVE").rigid_body.linear_damping = 0.9
    scene.gravity, scene.rigidbody_world.substeps_per_frame = aim * GRAVITY, 20
    travelled = 0
    for frame in range(1, 250):
        scene.frame_set(frame)
        moved = ball.matrix_world.translation - start
        if moved.cross(aim).length > 0.005 or (frame > 5 and moved.dot(aim) < travelled + 1e-4):
            break
        travelled = moved.dot(aim)
    scene.frame_set(1)
    bpy.data.objects.remove(ball)
    return travelled


def assert_as_simulated(body, lines):
    """Each line is a point and the direction that a ball comes from, along the body's axes."""
    bpy.context.view_layer.update()
    origin, turn, _ = body.matrix_world.decompose()
    paths = [
        (origin + turn @ (Vector(at) + START * Vector(axis)), turn @ -Vector(axis))
        for at, axis in lines
    ]
    expected = [met_in_simulation(*path) for path in paths]
    result = adopt([body])
    ball = Sphere(RADIUS)
    hits = [world().trace(start, start + 2 * START * aim, shape=ball) for start, aim in paths]
    assert [hit.distance for hit in hits] == approx(expected, abs=0.03)
    assert {hit.object for hit in hits} == {body.name}
    return result


@pytest.mark.parametrize("shape", KINDS)
@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 1.3, 1.6)])
def test_each_shape_is_where_the_simulation_has_it(shape, scale):
    body = block("Body", shape, location=(1, 2, 3), rotation_euler=(0.4, -0.7, 1.1), scale=scale)
    # Along Y, the simulation lets a ball sink into a cylinder that is scaled more in X.
    axes = [axis for axis in AXES if not (shape == "CYLINDER" and axis[1] and scale[0] != 1)]
    result = assert_as_simulated(body, [((0, 0, 0), axis) for axis in axes])
    assert (result.props, result.warnings) == ([body], [])
    assert [type(each.shape) for each in world().bodies[0].shapes] == [KINDS[shape]]
    assert (body.rigid_body.collision_shape, adopt([body]).colliders) == (shape, [])
    assert list(bpy.context.scene.rigidbody_world.collection.objects) == [body]


@pytest.mark.parametrize("source", ["BASE", "DEFORM", "FINAL"])
@pytest.mark.parametrize("shape", ["BOX", "CONVEX_HULL", "MESH"])
def test_modifiers_count_as_they_do_in_the_simulation(shape, source):
    body = block("Body", shape)
    body.rigid_body.mesh_source = source
    for kind in ("DISPLACE", "ARRAY", "DISPLACE"):
        body.modifiers.new(kind, kind)
    body.modifiers[1].relative_offset_displace = (0, 0, 0.5)
    assert_as_simulated(body, [((0, 0, 0), (0, 0, 1))])
    assert all(modifier.show_viewport for modifier in body.modifiers)


@pytest.mark.parametrize("scale", [(1, 1, 1), (1.5, 1.2, 0.8)])
def test_a_compound_is_its_childrens_shapes(scale):
    whole = block("Whole", "COMPOUND", location=(1, 2, 3), rotation_euler=(0, 0.5, 1), scale=scale)
    parts = [
        block("Turned", "BOX", location=(5, 0, 0), rotation_euler=(math.pi / 2, 0, 0)),
        block("Scaled", "SPHERE", location=(-5, 0, 1), scale=(0.5, 0.5, 0.5)),
        block("Hull", "CONVEX_HULL", location=(0, 5, 0)),
    ]
    for part in parts:
        part.parent = whole
    assert adoptable(bpy.context.scene) == [whole]
    lines = [(np.multiply(part.location, scale), (0, 0, 1)) for part in parts]
    result = assert_as_simulated(whole, lines)
    assert (len(result.colliders), len(result.warnings)) == (3, 1)
    assert "scaled part 'Scaled'" in result.warnings[0]
    assert not adopt(parts).colliders


def test_a_part_stands_for_its_compound_and_an_empty_compound_is_left_alone():
    whole, empty = block("Whole", "COMPOUND"), block("Empty", "COMPOUND", location=(20, 0, 0))
    part = block("Part", "BOX", location=(5, 0, 0), parent=whole)
    result = adopt([part, empty])
    assert (result.props, height_at(), trace_down(5).object) == ([whole], None, "Whole")
    assert "'Empty' is left alone: it is a compound" in result.warnings[0]


@pytest.mark.parametrize(("shape", "height"), [("CONE", 2), ("CONVEX_HULL", 1.7), ("MESH", 1.7)])
def test_a_mirrored_body_in_centimetres_keeps_to_its_mesh(shape, height):
    bpy.context.scene.unit_settings.scale_length = 0.01
    adopt([block("Body", shape, scale=(100, 100, -100))])
    assert height_at(0.5) == approx(height)


def test_a_flat_body_gets_a_thin_box():
    simulate(add(bpy.ops.mesh.primitive_plane_add, "Floor"), "BOX")
    adopt(None)
    assert height_at(0.9, 0.9) == 0.0005


def test_the_default_hull_is_adopted_only_when_asked_for():
    ring = simulate(add(bpy.ops.mesh.primitive_torus_add, "Ring"), "CONVEX_HULL")
    assert not adoptable(bpy.context.scene)
    [warning] = adopt(None).warnings
    assert "'Ring', Convex Hull, is only Blender's default" in warning
    assert (adopt([ring], default_hulls=False).props, height_at()) == ([], None)
    assert (adopt(None, default_hulls=True).props, height_at()) == ([ring], 0.25)


def test_colliders_of_any_other_kind_outrank_a_rigid_body():
    convert(block("Fitted", "SPHERE"), "BOX")
    block("Named", "SPHERE")
    cube("UBX_Named")
    assert [each.name for each in adopt(None).colliders] == ["Named.box"]
