"""Rigid bodies move in the real Godot as they do in Hitscan."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from pytest import approx

from hitscan.core import Sphere
from reference.bodies import add_rigid_body, bake, ball, block, make_dynamic
from reference.export_scenes import surface
from reference.exports import attach_collider
from reference.real_godot import to_blender
from reference.scenes import link, mesh_object

FRAMES = 120


def paths_in_hitscan(*props):
    """Bake the scene at 60 frames a second, and return each prop's position at every frame."""
    scene, places = bpy.context.scene, []
    scene.render.fps = 60
    bake(FRAMES + 1)
    for frame in range(2, FRAMES + 2):
        scene.frame_set(frame)
        places.append([each.matrix_world.translation[:] for each in props])
    return np.swapaxes(places, 0, 1)


def rebound(heights):
    """Return the greatest height after the first bounce."""
    return np.max(heights[np.argmax(np.diff(heights) > 0) :])


@pytest.mark.parametrize("physics", ["jolt", "godot"])
def test_sliding_bouncing_and_floating(godot, physics):
    tilt = Matrix.Rotation(math.radians(15), 4, "Y")
    ramp = block("Ramp", (0, 0, 0), (40, 8, 1), matrix_basis=tilt)
    sliders = [
        make_dynamic(block(name, (0, 0, 0), matrix_basis=tilt @ Matrix.Translation((0, y, 1))))
        for name, y in (("Puck", 0), ("Brick", 9))
    ]
    ramp.active_material = sliders[0].active_material = surface("Ice", 0.1)
    rough = block("Rough", (0, 0, 0), (40, 2, 1), matrix_basis=tilt @ Matrix.Translation((0, 9, 0)))
    rough.active_material = sliders[1].active_material = surface("Stone", 0.7)
    pad, bouncer = (
        block("Pad", (0, 20, -0.5), (4, 4, 1)),
        make_dynamic(ball("Ball", (0, 20, 2.2), 0.2)),
    )
    pad.active_material = bouncer.active_material = surface("Rubber", 0.7, 0.8)
    kite = make_dynamic(block("Kite", (0, 30, 0)), gravity_scale=0.3, linear_damping=1.5)
    kite.hitscan.body.linear_velocity = 4, 2, 0
    props = [*sliders, bouncer, kite]
    starts = np.array([each.location for each in props])
    godot.project.use_physics(physics)
    godot.export()
    nodes = godot.nodes(FRAMES)
    paths = paths_in_hitscan(*props)
    ours = paths[:, -1] - starts
    theirs = [to_blender(nodes[each.name]["position"]) for each in props] - starts
    assert np.linalg.norm(ours[0]) == approx(9.81 * (0.2588 - 0.1 * 0.9659) * 2, rel=0.03)
    assert theirs[0] == approx(ours[0], rel=0.1, abs=0.02)
    assert np.linalg.norm(theirs[1]) < 0.05
    assert rebound(nodes["Ball"]["heights"]) - 0.2 == approx(rebound(paths[2, :, 2]) - 0.2, rel=0.1)
    assert theirs[3] == approx(ours[3], rel=0.05)


def test_one_floor_with_ice_in_one_of_its_materials(godot):
    corners = [(x, y, 0) for y in (-4, 0, 4) for x in (-20, 20)]
    ground = mesh_object("Floor", corners, [(0, 1, 3, 2), (2, 3, 5, 4)])
    for material in (surface("Ice", 0), surface("Stone", 0.7)):
        ground.data.materials.append(material)
    ground.data.polygons[1].material_index = 1
    ground.data.materials[0].hitscan.surface_type = "Slippery"
    for name, y in (("Glides", -2), ("Stops", 2)):
        make_dynamic(block(name, (0, y, 0.5)), linear_velocity=(3, 0, 0))
    godot.export()
    nodes = godot.nodes(FRAMES)
    assert [nodes[name]["position"][0] for name in ("Glides", "Stops")] == approx(
        [6, 0.66], abs=0.1
    )
    assert nodes["Floor"]["meta"]["surface_type"] == "Slippery"


def test_rigid_bodies_pass_through_what_only_blocks_traces(godot):
    for x, profile in enumerate(("BlockAll", "IgnoreOnlyPawn", "InvisibleWall", "Trigger")):
        block(profile, (4 * x, 0, 0), (3, 3, 1)).hitscan.profile = profile
        make_dynamic(block(f"On{x}", (4 * x, 0, 1.1)))
    godot.export()
    nodes = godot.nodes(60)
    assert [nodes[f"On{x}"]["position"][1] > 0.9 for x in range(4)] == [True, False, True, False]


def test_a_props_root_is_its_body_with_its_metadata_and_no_mass_from_a_trigger(godot):
    crate = make_dynamic(block("Crate", (5, 0, 0), (0.8, 0.7, 1)))
    crate["health"], crate["loot"], crate["odd key"] = 100, {"gold": [1.5, 2.5]}, 'a"b\\'
    sensor = link("Sensor", parent=crate)
    attach_collider(sensor, Sphere(0.6).at())
    sensor.hitscan.profile = "Trigger"
    link("SOCKET_Lid", parent=crate, location=(0, 0.3, 0.5))
    add_rigid_body(block("Keg", (0, 9, 0)), mass=12, linear_damping=0.5)
    godot.export(pivot="origin")
    found = godot.run(1, scene="Crate.glb")
    root = found["."]
    assert (root["name"], root["class"], root["mass"]) == ("Crate", "RigidBody3D", approx(560))
    assert (repr(root["meta"]["health"]), root["meta"]["loot"]) == ("100", {"gold": [1.5, 2.5]})
    assert root["meta"]["extras"]["odd key"] == 'a"b\\'
    assert (found["Crate_trigger"]["class"], found["SOCKET_Lid"]["class"]) == ("Area3D", "Marker3D")
    assert to_blender(found["SOCKET_Lid"]["position"]) == approx((0, 0.3, 0.5), abs=0.02)
    keg = godot.run(scene="Keg.glb")["."]
    assert (keg["mass"], keg["linear_damp"]) == approx((12, math.log(2)))


def test_a_dynamic_child_is_not_dragged_by_its_dynamic_parent(godot):
    block("Shelf", (3, 0, -1))
    cart = make_dynamic(block("Cart", (0, 0, 0)))
    make_dynamic(block("Load", (3, 0, 0), parent=cart))
    godot.export()
    nodes = godot.nodes(60)
    assert nodes["Load"]["position"] == approx([3, 0, 0], abs=0.03)
    assert nodes["Cart"]["position"][1] < -4
