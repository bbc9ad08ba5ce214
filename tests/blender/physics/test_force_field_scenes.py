"""Scenes with Blender's force fields, baked beside Blender's own simulation."""

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan.scene.physics.properties import keep_older_fields
from reference.bodies import block, drop, floor, insert_keys, make_dynamic, world_position
from reference.rigid_scenes import baked, corner_paths, crate, error_against_blender, force_field
from reference.scenes import add

TILT = (0.4, 0.7, 0)
FIELDS = {
    "force": ("FORCE", {"strength": 40}),
    "force, line": ("FORCE", {"strength": 40, "shape": "LINE", "flow": 0.5}),
    "force, plane": ("FORCE", {"strength": 40, "shape": "PLANE", "falloff_power": 1}),
    "force, gravitation": ("FORCE", {"strength": 200, "use_gravity_falloff": True}),
    "force, min and max": (
        "FORCE",
        {
            "strength": 100,
            "falloff_power": 2,
            "use_min_distance": True,
            "distance_min": 2.5,
            "use_max_distance": True,
            "distance_max": 4,
        },
    ),
    "wind": ("WIND", {"strength": 60}),
    "wind, tube": (
        "WIND",
        {"strength": 300, "falloff_type": "TUBE", "falloff_power": 1, "radial_falloff": 2}
        | {"use_radial_min": True, "radial_min": 0.5},
    ),
    "wind, cone": (
        "WIND",
        {"strength": 300, "falloff_type": "CONE", "radial_falloff": 0.5}
        | {"use_radial_max": True, "radial_max": 80},
    ),
    "wind, one side": ("WIND", {"strength": -100, "z_direction": "POSITIVE"}),
    "vortex": ("VORTEX", {"strength": 5, "falloff_power": 0.3}),
    "vortex, point": ("VORTEX", {"strength": 20, "shape": "POINT", "flow": 0.3}),
    "harmonic": ("HARMONIC", {"strength": 100, "harmonic_damping": 0.02}),
    "harmonic, rest length": (
        "HARMONIC",
        {"strength": 200, "harmonic_damping": 0.05, "rest_length": 1, "falloff_power": 0.5},
    ),
}


@pytest.fixture(autouse=True)
def weightless():
    bpy.context.scene.use_gravity = False


def floating_crate():
    return crate(location=(1.5, 0.5, 1.5))


def assert_follows(*props):
    assert error_against_blender(*props) < 0.01


@pytest.mark.parametrize("name", FIELDS)
def test_each_field_moves_a_body_as_blender_does(name):
    kind, settings = FIELDS[name]
    force_field(kind, (0.1, -0.2, 0.3), TILT, **settings)
    assert_follows(floating_crate())


@pytest.mark.parametrize(("linear", "quadratic"), [(3, 0), (0, 0.1), (1, 1)])
def test_drag_slows_a_fall_as_in_blender(linear, quadratic):
    bpy.context.scene.use_gravity = True
    force_field("DRAG", linear_drag=linear, quadratic_drag=quadratic)
    assert_follows(floating_crate())


@pytest.mark.parametrize(
    ("kind", "shape", "strength"),
    [
        ("FORCE", "SURFACE", 20),
        ("WIND", "SURFACE", 40),
        ("FORCE", "POINTS", 10),
        ("HARMONIC", "POINTS", 10),
    ],
)
def test_a_field_comes_from_a_mesh_as_in_blender(kind, shape, strength):
    source = add(bpy.ops.mesh.primitive_plane_add, "Sheet", rotation=TILT, location=(0, 0, -1))
    source.scale = 2, 3, 1
    force_field(kind, carrier=source, shape=shape, strength=strength, harmonic_damping=0.2)
    assert_follows(floating_crate())


def test_keyed_strength_weights_and_motion_are_followed():
    body, field = floating_crate(), force_field("FORCE")
    insert_keys(field, "field.strength", {1: 0, 20: 0, 30: 200, 49: -100})
    insert_keys(field, "location", {1: (0, 0, 0), 49: (4, -3, 0)})
    scene = bpy.context.scene
    for frame, weight in ((1, 1), (49, 0.3)):
        scene.rigidbody_world.effector_weights.force = weight
        scene.keyframe_insert("rigidbody_world.effector_weights.force", frame=frame)
    assert_follows(body)


def test_the_frame_rate_the_speed_and_the_unit_scale_count_as_in_blender():
    body, scene = floating_crate(), bpy.context.scene
    scene.render.fps, scene.unit_settings.scale_length = 30, 0.1
    scene.rigidbody_world.time_scale, scene.rigidbody_world.effector_weights.all = 1.5, 0.7
    force_field("FORCE", strength=300, use_gravity_falloff=True, falloff_power=0.5)
    force_field("VORTEX", strength=4)
    force_field("DRAG", linear_drag=0.2, quadratic_drag=0.02)
    assert_follows(body)


def test_a_wind_that_lifts_a_body_in_blender_does_so_in_centimetres_too():
    body, scene = floating_crate(), bpy.context.scene
    scene.use_gravity, scene.unit_settings.scale_length = True, 0.01
    start = world_position(body)[2]
    force_field("WIND", strength=9.81 * 24 * body.rigid_body.mass).rotation_euler = 0, 0, 0
    baked()
    assert corner_paths([body])[-1, 0, :, 2].mean() == approx(start, abs=0.01)


def test_a_body_carries_its_field_and_feels_none():
    bpy.context.scene.use_gravity = True
    magnet = force_field("HARMONIC", carrier=crate("Magnet"), strength=20, harmonic_damping=0)
    force_field("WIND", rotation=(np.pi / 2, 0, 0), strength=30, flow=0)
    other = crate(location=(6, 0, 0))
    baked()
    carrier, pulled = corner_paths([magnet, other])[-1].mean(axis=1)
    assert carrier[:2] == approx((0, 0), abs=1e-6)
    assert pulled[0] < 0 > pulled[1]
    assert pulled[2] == approx(carrier[2], abs=0.6)  # a field left behind would hold it 4 m higher


def test_only_the_fields_that_blender_applies_act():
    body, scene = floating_crate(), bpy.context.scene
    fields = [force_field("WIND", rotation=(x, 0, 0), strength=50) for x in range(4)]
    fields[0].hide_set(True)
    fields[1].hide_viewport = True
    fields[2].field.apply_to_location = False
    excluded = bpy.data.collections.new("Excluded")
    scene.collection.children.link(excluded)
    fields[3].users_collection[0].objects.unlink(fields[3])
    excluded.objects.link(fields[3])
    bpy.context.view_layer.layer_collection.children["Excluded"].exclude = True
    assert_follows(body)


def test_the_effector_collection_picks_the_fields():
    body, only = floating_crate(), bpy.data.collections.new("Only")
    force_field("WIND", strength=500)
    only.objects.link(force_field("FORCE", strength=40))
    bpy.context.scene.rigidbody_world.effector_weights.collection = only
    assert_follows(body)


def test_a_field_wakes_a_body_that_starts_deactivated():
    body = crate(location=(2, 0, 0), use_deactivation=True, use_start_deactivated=True)
    insert_keys(force_field("FORCE"), "field.strength", {1: 0, 10: 0, 11: 100})
    assert_follows(body)


@pytest.mark.long
def test_turbulence_has_the_strength_and_the_size_of_blender_s():
    rng, first = np.random.default_rng(3), crate(size=(0.01, 0.01, 0.01), mass=100)
    starts, props = rng.uniform(-100, 100, (300, 3)), []
    for location in np.vstack([starts, starts + (0.4, 0, 0)]):
        props.append(first.copy())
        props[-1].location = location
        bpy.context.scene.collection.objects.link(props[-1])
    bpy.data.objects.remove(first)
    force_field("TURBULENCE", strength=1e4, size=2)

    def strength_and_likeness():
        paths = corner_paths(props, 4).mean(axis=2)
        here, beside = np.split(paths[-1] - paths[0], 2)
        return here.std(), np.corrcoef(here.ravel(), beside.ravel())[0, 1]

    theirs = strength_and_likeness()
    baked(4)
    ours = strength_and_likeness()
    assert ours[0] == approx(theirs[0], rel=0.1)
    assert 0.3 < ours[1] == approx(theirs[1], abs=0.1)


@pytest.mark.long
def test_gusts_are_about_as_strong_as_blender_s_and_repeat():
    body = floating_crate()
    force_field("WIND", strength=0, flow=0, noise=10, seed=5)

    def accelerations():
        return np.diff(corner_paths([body], 200)[:, 0, :, 2].mean(axis=1), 2) * 24**2

    theirs = accelerations()
    baked(200)
    ours = accelerations()
    assert 0.5 < ours.std() / theirs.std() < 2
    assert ours.mean() == approx(theirs.mean(), rel=0.25)
    baked(200)
    assert np.array_equal(accelerations(), ours)


@pytest.mark.parametrize("is_old", [False, True])
def test_fields_move_a_prop_with_no_rigid_body_only_in_a_new_scene(is_old):
    scene, prop = bpy.context.scene, make_dynamic(block("Crate", (0, 0, 0)), mass=1)
    force_field("WIND", strength=24, flow=0)
    if is_old:
        scene.hitscan.format_version = 1
        keep_older_fields()
        scene.hitscan.format_version = 2
    assert scene.hitscan.physics.fields_move_all != is_old
    bpy.ops.hitscan.step(frames=24)
    assert world_position(prop)[2] == approx(0 if is_old else 0.5, abs=1e-3)


def test_in_a_drop_a_wind_blows_dynamic_props_but_not_those_that_are_only_selected():
    bpy.context.scene.use_gravity = True
    floor()
    rigid, plain = crate(location=(0, 0, 3)), block("Plain", (0, 3, 3), (0.1, 0.1, 0.1))
    force_field("WIND", rotation=(0, np.pi / 2, 0), strength=24, flow=0)
    drop(rigid, plain)
    assert world_position(rigid)[0] > 0.25
    assert world_position(plain) == approx((0, 3, 0.05), abs=2e-3)


def test_what_is_not_simulated_is_named_and_the_rest_runs():
    body = floating_crate()
    force_field("MAGNET").name = "Magnet"
    force_field("WIND", strength=24, flow=0, use_absorption=True).name = "Wind"
    wire = add(bpy.ops.mesh.primitive_circle_add, "Wire", location=(9, 0, 0))
    force_field("FORCE", carrier=wire, shape="SURFACE")
    warnings = baked().warnings
    assert "Magnetic force fields are not simulated: 'Magnet'" in warnings
    assert "a force field's Absorption is ignored, so it acts through obstacles: 'Wind'" in warnings
    assert (
        "the force field 'Wire' is left out: its Shape is Surface, but it has no faces" in warnings
    )
    assert corner_paths([body])[-1, 0, :, 2].mean() == approx(1.5 + 2, rel=0.03)
