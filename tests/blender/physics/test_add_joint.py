"""Add Joint, Chain and Glue: where they put joints, and what they leave alone."""

import itertools
import math
import random

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from hitscan import jobs
from hitscan.core import BallJoint, DistanceJoint, FixedJoint, HingeJoint, SixAxisJoint, SliderJoint
from hitscan.scene.assets.joints import scene_joints
from reference.fitting import prop
from reference.joint_props import box, joints
from reference.jointed_scenes import ragdoll
from reference.props import block
from reference.scenes import add, cube, instance, kit, link, select

ops = bpy.ops.hitscan


def pairs():
    return {frozenset(e.source and e.source.name for e in (j.a, j.b)) for j in joints()}


def motions(*props):
    return [each.hitscan.body.motion for each in props]


def assert_hinge(position, axis):
    [joint] = joints()
    assert joint.a.frame[:3, 3] == pytest.approx(position, abs=0.03)
    assert abs(joint.a.frame[:3, 0] @ axis) == pytest.approx(1)
    return joint


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("FIXED", FixedJoint),
        ("HINGE", HingeJoint),
        ("BALL", BallJoint),
        ("SLIDER", SliderJoint),
        ("ROPE", DistanceJoint),
        ("ROD", DistanceJoint),
        ("SPRING", DistanceJoint),
        ("SIX_AXIS", SixAxisJoint),
    ],
)
@pytest.mark.parametrize("to_world", [False, True])
def test_each_kind_joins_the_smaller_prop_to_the_larger_or_to_the_world(kind, expected, to_world):
    beam, load = box("Beam", (0, 0, 3), (4, 1, 1)), box("Load", (1, 0, 1), (1, 1, 1))
    select(load, *[beam] * (not to_world))
    assert ops.add_joint(kind=kind) == {"FINISHED"}
    [joint] = joints()
    assert type(joint.kind) is expected
    assert (joint.a.source, joint.b.source) == (None if to_world else beam, load)
    assert motions(beam, load) == ["AUTO", "DYNAMIC"]
    assert (bpy.context.object, joint.owner.hide_render) == (joint.owner, True)


@pytest.mark.parametrize("turn", [0, 0.7])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_door_is_hinged_on_the_edge_at_its_post(side, turn):
    door, post = (
        box("Door", (0, 0, 1), (1, 0.1, 2)),
        box("Post", (side * 0.6, 0, 1.5), (0.2, 0.2, 3)),
    )
    for each in (door, post):
        each.matrix_world = Matrix.Rotation(turn, 4, "Z") @ each.matrix_basis
    select(door, post)
    ops.add_joint()
    joint = assert_hinge((side * math.cos(turn) / 2, side * math.sin(turn) / 2, 1), (0, 0, 1))
    assert joint.kind.limits == pytest.approx((-math.pi / 2, math.pi / 2))


def test_a_door_with_no_frame_is_hinged_at_its_origin():
    select(box("Door", (0, 0, 1), (3, 0.1, 2), origin=(1.5, 0, -1)))
    ops.add_joint()
    assert_hinge((1.5, 0, 1), (0, 0, 1))


def hang_door(degrees, side=-1, inset=0.18):
    """Hinge a door 2 m wide, turned about its origin, in a thick wall along X. Return the door."""
    wall = prop("Doorway", block((4, 1, 4)) - block((2.02, 2, 2.8)))
    door = box("Door", (0, 0, 1.39), (2, 0.3, 2.74), origin=(side * (1 - inset), 0, -1.37))
    door.rotation_euler.z = math.radians(degrees)
    select(door, wall)
    ops.add_joint()
    return door


@pytest.mark.parametrize("degrees", [-110, -80, -30, 0, 45, 80])
@pytest.mark.parametrize(("side", "inset"), [(-1, 0.18), (1, 0.18), (1, 0.3)])
def test_an_open_door_is_hinged_through_the_pivot_at_its_origin(degrees, side, inset):
    door = hang_door(degrees, side, inset)
    [joint] = joints()
    assert joint.a.frame[:2, 3] == pytest.approx(door.location[:2], abs=1e-5)
    assert abs(joint.a.frame[2, 0]) == pytest.approx(1)
    span = max(90, abs(degrees)) if degrees else 180
    assert math.degrees(np.ptp(joint.kind.limits)) == pytest.approx(span, abs=0.01)


@pytest.mark.parametrize(("degrees", "side"), [(-80, -1), (60, -1), (60, 1)])
@pytest.mark.parametrize("shuts", [True, False])
def test_an_open_door_stops_when_it_is_shut_and_when_it_is_wide_open(degrees, side, shuts):
    door, scene = hang_door(degrees, side), bpy.context.scene
    inward = side * math.copysign(5, degrees)
    scene.gravity = (-5 * side, inward, 0) if shuts else (5 * side, -inward, 0)
    jobs.physics.bake.KeyframeBake(None, 1, 72).run_to_completion()
    scene.frame_set(72)
    expected = 0 if shuts else math.copysign(90, degrees)
    assert math.degrees(door.matrix_world.to_euler().z) == pytest.approx(expected, abs=2)


def test_an_origin_at_the_corner_that_is_far_from_the_post_is_no_pivot():
    door = box("Door", (0, 0, 1), (1, 0.1, 2), origin=(-0.5, -0.05, -1))
    select(door, box("Post", (0.6, 0, 1.5), (0.2, 0.2, 3)))
    ops.add_joint()
    assert_hinge((0.5, 0, 1), (0, 0, 1))


def test_a_door_that_stands_on_its_holder_turns_upright_about_its_origin():
    door = box("Door", (0, 0, 1), (1, 0.1, 2), origin=(0.4, 0, -1))
    select(door, box("Floor", (0, 0, -0.5), (6, 6, 1)))
    ops.add_joint()
    assert_hinge((0.4, 0, 1), (0, 0, 1))


def test_a_lid_is_hinged_on_the_short_edge_that_has_its_origin():
    lid = box("Lid", (0, 0, 1.1), (2, 1, 0.2), origin=(0.9, 0, 0))
    select(lid, box("Chest", (0, 0, 0.5), (2, 1, 1)))
    ops.add_joint()
    assert_hinge((0.9, 0, 1.1), (0, 1, 0))


@pytest.mark.parametrize(
    ("origin", "position", "axis"),
    [((0, 0.45, 0), (0, 0.45, 0), (0, 0, 1)), ((0, 0, -0.5), (0, 0, 0), (1, 0, 0))],
    ids=["hatch", "wheel that stands on its origin"],
)
def test_a_disc_is_a_hatch_only_if_its_origin_is_at_its_side(origin, position, axis):
    disc = add(bpy.ops.mesh.primitive_cylinder_add, "Disc", radius=0.5, depth=0.1, location=origin)
    disc.data.transform(
        Matrix.Translation(origin).inverted() @ Matrix.Rotation(math.pi / 2, 4, "Y")
    )
    select(disc)
    ops.add_joint()
    assert_hinge(position, axis)


def test_a_lid_is_hinged_on_a_long_edge_of_its_underside():
    select(box("Lid", (0, 0, 1.1), (2, 1, 0.2)), box("Chest", (0, 0, 0.5), (2, 1, 1)))
    ops.add_joint()
    assert_hinge((0, -0.5, 1), (1, 0, 0))


def test_wheels_turn_freely_about_their_axles_on_a_body_that_may_fall():
    body, places = box("Body", (0, 0, 1), (4, 2, 1)), [(1.5, -1.1, 0.5), (-1.5, 1.1, 0.5)]
    options = {"radius": 0.5, "depth": 0.2, "rotation": (math.pi / 2, 0, 0)}
    wheel = bpy.ops.mesh.primitive_cylinder_add
    select(*(add(wheel, f"Wheel{n}", location=e, **options) for n, e in enumerate(places)), body)
    ops.add_joint(dynamic="ALL")
    assert [(e.a.source, e.kind.is_free) for e in joints()] == [(body, True)] * 2
    assert np.array([e.a.frame[:3, 3] for e in joints()]) == pytest.approx(
        np.array(places), abs=1e-5
    )
    assert [abs(e.a.frame[1, 0]) for e in joints()] == pytest.approx([1, 1])
    assert motions(body) == ["DYNAMIC"]


@pytest.mark.parametrize(
    ("size", "sides", "expected"),
    [((2, 1, 0.3), (-1, 1), "DYNAMIC"), ((4, 1, 4), (-1, 1), "AUTO"), ((2, 1, 0.3), (1,), "AUTO")],
    ids=["car", "gears on a wall", "pulleys on a beam"],
)
def test_a_holder_becomes_dynamic_only_if_it_stands_on_its_wheels(size, sides, expected):
    holder = box("Holder", (0, 0, 0.4), size)
    options = {"radius": 0.3, "depth": 0.1, "rotation": (math.pi / 2, 0, 0)}
    places = [(x, 0.56 * side, 0.3) for x in (-0.7, 0, 0.7) for side in sides]
    wheel = bpy.ops.mesh.primitive_cylinder_add
    select(*(add(wheel, "Wheel", location=each, **options) for each in places), holder)
    ops.add_joint()
    assert motions(holder) == [expected]


def test_the_place_the_axis_the_holder_and_the_breaking_force_can_be_chosen():
    bpy.context.scene.unit_settings.scale_length, bpy.context.scene.cursor.location = 0.5, (1, 2, 3)
    large, small = cube("Large"), box("Small", (0, 0, 1.5), (1, 1, 1))
    select(large, small)
    ops.add_joint(place="CURSOR", axis="Y", limits="FREE", swap=True, break_force=500)
    joint = assert_hinge((0.5, 1, 1.5), (0, 1, 0))
    assert (joint.a.source, joint.kind.is_free) == (small, True)
    assert (joint.break_force, joint.owner.hitscan_break_force) == pytest.approx((500, 500))
    joint.owner.hitscan_break_force = 70
    assert joints()[0].break_force == pytest.approx(70)


def test_a_rope_runs_between_the_surfaces_and_its_second_anchor_follows_its_prop():
    load = cube("Load", (1, 0, 1), scale=(0.5,) * 3)
    select(load, box("Beam", (0, 0, 4), (4, 1, 1)))
    ops.add_joint(kind="ROPE")
    load.location.x = 2
    [rope] = joints()
    assert rope.kind.limits == pytest.approx((0, 2))
    assert [*rope.a.frame[:3, 3], *rope.b.frame[:3, 3]] == pytest.approx([1, 0, 3.5, 2, 0, 1.5])


@pytest.mark.parametrize("height", [0.3, 4])
@pytest.mark.parametrize("x", [-1.9, 0.3])
def test_a_rope_meets_a_plank_on_its_surface_below_the_hook(x, height):
    select(box("Plank", (0, 0, 0), (4, 1, 0.1)), box("Hook", (x, 0, height), (0.01,) * 3))
    ops.add_joint(kind="ROPE")
    assert joints()[0].b.frame[:3, 3] == pytest.approx((x, 0, 0.05), abs=0.006)


@pytest.mark.parametrize("shape", ["cube", "plane", "cylinder", "monkey"])
def test_a_rope_keeps_its_anchors_through_apply_transform_and_set_origin(shape):
    primitive = getattr(bpy.ops.mesh, f"primitive_{shape}_add")
    load = add(primitive, "Load", location=(1, 0, 2), rotation=(0.3, 0.2, 1))
    load.scale = 0.2, 0.4, -0.3
    hook = cube("Hook", (1, 0, 5), scale=(0.1,) * 3)
    select(load, hook)
    ops.add_joint(kind="ROPE")

    def anchors():
        [rope] = joints()
        return [*rope.a.frame[:3, 3], *rope.b.frame[:3, 3]]

    expected, bpy.context.scene.cursor.location = anchors(), (3, 2, 1)
    select(load, hook)
    bpy.ops.object.transform_apply()
    assert anchors() == pytest.approx(expected, abs=1e-4)
    bpy.ops.object.origin_set(type="ORIGIN_CURSOR")
    assert anchors() == pytest.approx(expected, abs=1e-4)
    joints()[0].owner.hitscan.joint.anchor = 0, 0, 1
    assert anchors()[3:] == pytest.approx([3, 2, 2], abs=1e-4)


def test_moving_one_vertex_leaves_a_rope_s_anchor():
    select(load := cube("Load"))
    ops.add_joint(kind="ROPE")
    load.data.vertices[0].co.z -= 1
    assert joints()[0].b.frame[:3, 3] == pytest.approx((0, 0, 1))


def test_a_collider_a_group_and_an_instance_stand_for_their_props():
    group = link("Group")
    cube("Part", (0, 0, 0), parent=group)
    placed = instance(kit(box("Inner", (0, 0, 0), (1, 1, 1))), location=(0, 0, 1.5))
    select(group, placed)
    ops.add_joint(kind="BALL")
    [joint] = joints()
    assert (joint.a.source, joint.b.source) == (group, placed)
    assert joint.a.frame[:3, 3] == pytest.approx((0, 0, 1), abs=0.02)


def test_a_joint_goes_with_its_prop_and_blender_moves_nothing():
    door, post = box("Door", (0, 0, 1), (1, 0.1, 2)), box("Post", (0.6, 0, 1.5), (0.2, 0.2, 3))
    select(door, post)
    ops.add_joint()
    door.location.y = post.location.y = 5
    for frame in range(1, 6):
        bpy.context.scene.frame_set(frame)
    assert (door.matrix_world.translation[:], door.rigid_body) == ((0, 5, 1), None)
    assert_hinge((0.5, 5, 1), (0, 0, 1))


@pytest.mark.parametrize(
    ("operator", "count", "message"),
    [
        ("add_joint", 0, "one or more props"),
        ("chain", 1, "at least two"),
        ("glue", 1, "at least two"),
        ("glue", 2, "raise the Gap"),
    ],
)
def test_a_refusal_changes_nothing(operator, count, message):
    props = [cube(location=(5 * each, 0, 0)) for each in range(count)]
    select(link("Empty"), *props)
    with pytest.raises(RuntimeError, match=message):
        getattr(ops, operator)()
    assert (len(bpy.data.objects), bpy.context.scene.rigidbody_world) == (count + 1, None)
    assert motions(*props) == ["AUTO"] * count


@pytest.mark.parametrize("is_skin", [False, True])
def test_a_joint_to_a_ragdoll_is_refused_and_one_that_is_set_by_hand_has_a_warning(is_skin):
    rig, beam = ragdoll(), box("Beam", (0, 0, 3.5), (2, 0.1, 0.1))
    side = next(e for e in bpy.data.objects if e.find_armature() == rig) if is_skin else rig
    select(side, beam)
    with pytest.raises(RuntimeError, match=r"ragdoll 'Hero'.*Pinned"):
        ops.add_joint(kind="ROPE")
    assert joints() == []
    select(cube("Load"), beam)
    ops.add_joint(kind="ROPE")
    bpy.context.object.rigid_body_constraint.object2 = side
    found, [warning] = scene_joints(bpy.context.scene)
    assert (found, "is left out: a joint cannot hold the ragdoll 'Hero'" in warning) == ([], True)


def test_a_chain_follows_a_bend_whatever_the_names_and_hangs_from_its_top():
    places = [(0, 0, 5 - n) for n in range(4)] + [(n, 0, 2) for n in (1, 2)] + [(2, 0, 3)]
    names = random.Random(1).sample("ABCDEFG", 7)
    select(*(box(name, each, (0.9,) * 3) for name, each in zip(names, places, strict=True)))
    ops.chain()
    assert pairs() == set(map(frozenset, itertools.pairwise([None, *names])))
    found = sorted(each.a.frame[:3, 3].round(3).tolist() for each in joints())
    assert found == sorted([[0, 0, 5.45], *(np.add(places[1:], places[:-1]) / 2).tolist()])


def test_a_chain_hangs_from_a_ceiling_that_stays_and_carries_a_ball():
    ceiling = box("Ceiling", (3, 0, 3.5), (10, 10, 1))
    links = [box(f"Link{n}", (0, 0, 2.75 - n / 2), (0.1, 0.1, 0.5)) for n in range(4)]
    ball = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball")
    select(ball, ceiling, *links)
    ops.chain()
    assert sorted(each.a.frame[2, 3] for each in joints()) == pytest.approx(
        [1, 1.5, 2, 2.5, 3], abs=0.01
    )
    assert motions(ceiling, ball, *links) == ["AUTO"] + ["DYNAMIC"] * 5
    assert (ops.chain(), len(joints())) == ({"CANCELLED"}, 5)


@pytest.mark.parametrize("active", [0, -1])
@pytest.mark.parametrize("rise", [0, 0.1])
def test_a_level_chain_carries_its_ball_and_says_where_it_hangs(active, rise, capfd):
    links = [box(f"Link{n}", (0.1 + n / 5, 0, 0), (0.2, 0.05, 0.05)) for n in range(10)]
    ball = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball", radius=0.5, location=(2.5, 0, rise))
    select(*links, ball)
    bpy.context.view_layer.objects.active = [*links, ball][active]
    ops.chain()
    assert [each.b.source for each in joints() if each.a.source is None] == links[:1]
    assert motions(ball) == ["DYNAMIC"]
    assert "hangs from 'Link0'" in capfd.readouterr().out


def test_a_level_chain_hangs_from_a_wall():
    links = [box(f"Link{n}", (0.1 + n / 5, 0, 0), (0.2, 0.05, 0.05)) for n in range(10)]
    support = box("Wall", (2.1, 0, 0), (0.2, 3, 3))
    select(support, *links)
    bpy.context.view_layer.objects.active = links[0]
    ops.chain()
    assert (len(joints()), motions(support)) == (10, ["AUTO"])


@pytest.mark.parametrize("count", [12, 11])
def test_a_ring_is_closed_and_hangs_from_its_top_but_one_with_a_gap_stays_open(count):
    angles = [math.tau * n / 12 for n in range(count)]
    beads = [box(f"B{a}", (math.cos(a), 0, math.sin(a)), (0.3,) * 3) for a in angles]
    select(*beads)
    ops.chain()
    names = [each.name for each in beads]
    expected = {frozenset((names[n - 1], names[n])) for n in range(count < 12, count)}
    assert pairs() == expected | {frozenset((None, names[3 if count == 12 else 0]))}


def test_a_bridge_is_hinged_along_its_planks_and_pinned_at_both_ends():
    select(*(box("Plank", (0, n / 2, 0), (2, 0.45, 0.1)) for n in range(4)))
    ops.chain(kind="HINGE", pin="BOTH")
    assert [abs(each.a.frame[0, 0]) for each in joints()] == pytest.approx([1] * 5)
    pins = sorted(each.a.frame[1, 3] for each in joints() if each.a.source is None)
    assert pins == pytest.approx([-0.225, 1.725])


def wall(size=1.0, gap=0.0):
    """Add a wall of 3 by 3 cubes, named for their places."""
    cells = itertools.product(range(3), repeat=2)
    return [box(f"{x}{z}", (x * size, 0, (z + 0.5) * size), (size - gap,) * 3) for x, z in cells]


@pytest.mark.parametrize("gap", [-0.1, 0, 0.02])
def test_glue_joins_faces_that_touch_and_a_floor_stays(gap):
    floor, shards = box("Floor", (0, 0, -0.5), (20, 20, 1)), wall(gap=gap)
    select(floor, *shards)
    ops.glue()
    beside = {frozenset((f"{x}{z}", f"{x + 1}{z}")) for x in range(2) for z in range(3)}
    above = {frozenset((f"{x}{z}", f"{x}{z + 1}")) for x in range(3) for z in range(2)}
    expected = beside | above | {frozenset(("Floor", f"{x}0")) for x in range(3)}
    assert pairs() >= expected if gap < 0 else pairs() == expected
    assert motions(floor, *shards) == ["AUTO"] + ["DYNAMIC"] * 9


@pytest.mark.parametrize(("size", "unit"), [(1, 1), (0.05, 1), (100, 0.01)])
def test_glue_bears_a_multiple_of_a_columns_weight_at_any_size(size, unit):
    bpy.context.scene.unit_settings.scale_length = unit
    select(*wall(size))
    column = 3 * (size * unit) ** 3 * 1000 * 9.81
    for strength in (5, 40):
        ops.glue(strength=strength)
        forces = [each.break_force for each in joints()]
        assert forces == pytest.approx([strength * column] * 12, rel=0.1)


def test_the_joints_of_a_prop_are_selected_and_removed():
    shards = wall()
    select(*shards)
    ops.glue()
    select(shards[4])
    ops.select_joints()
    assert [bool(each.rigid_body_constraint) for each in bpy.context.selected_objects] == [True] * 4
    ops.remove_joints()
    select(shards[0])
    ops.remove_joints()
    assert (len(joints()), len(bpy.data.objects)) == (6, 15)
    assert ops.remove_joints() == {"CANCELLED"}


def test_a_mesh_that_is_a_joint_only_loses_its_constraint():
    holder = cube("Holder")
    bpy.ops.rigidbody.world_add()
    bpy.ops.rigidbody.constraint_add()
    ops.remove_joints()
    assert (holder.rigid_body_constraint, [*bpy.data.objects]) == (None, [holder])


def test_a_limit_is_set_but_never_past_the_other_and_the_axis_is_aimed():
    select(box("Door", (0, 0, 1), (1, 0.1, 2)))
    ops.add_joint()
    ops.adjust_joint(handle="ANG_Z_UPPER", angle=0.5)
    ops.adjust_joint(handle="ANG_Z_LOWER", angle=0.9)
    ops.adjust_joint(handle="AXIS", direction=(0, 2, 0))
    assert assert_hinge((-0.5, 0, 1), (0, 1, 0)).kind.limits == (0.5, 0.5)
    with pytest.raises(RuntimeError, match="no such limit"):
        ops.adjust_joint(handle="LIN_X_UPPER")
