"""Planning ragdolls: which bones get bodies, their masses, and which way their joints bend."""

import math

import numpy as np
import pytest
from pytest import approx

from hitscan.core import BallJoint, HingeJoint, InputError, Sphere, fit_capsule
from hitscan.core.geometry.convex import CUBE_CORNERS
from hitscan.core.geometry.transforms import affine_matrix, rotation_matrix
from hitscan.core.ragdolls import limits
from hitscan.core.ragdolls.overlaps import overlapping_pairs
from hitscan.core.ragdolls.planning import plan_ragdoll
from hitscan.core.ragdolls.skeleton import RestBone
from reference.skeletons import Link, biped, quadruped, with_twist_bones

FORWARD, UP = np.array([0, -1.0, 0]), np.array([0, 0, 1.0])
TURNS = {"upright": (1, 0, 0, 0), "about": (0, 0, 0, 1), "tumbled": (0.3, -0.8, 0.4, 0.5)}


def planned(links, turn=(1, 0, 0, 0), scale=1.0, *, named=True):
    """Return the planned bodies by name, with their joints' axes turned back to the table's."""
    rotation = rotation_matrix(turn)
    alias = {each.name: each.name if named else f"Bone.{i:03}" for i, each in enumerate(links)}
    bones = []
    for each in links:
        ends = np.array([each.head, each.tail])
        flesh = np.vstack([end + each.radius / 2 * CUBE_CORNERS for end in ends])
        hitboxes = [fit_capsule(scale * flesh @ rotation.T)] if each.radius else []
        head = scale * rotation @ ends[0]
        bones.append(RestBone(alias[each.name], alias.get(each.parent), head, hitboxes))
    names = {value: key for key, value in alias.items()}
    return {
        names[each.name]: each._replace(
            parent=names.get(each.parent),
            joint=each.joint._replace(axes=rotation.T @ each.joint.axes),
        )
        for each in plan_ragdoll(bones).bodies
    }


def bends_toward(body):
    """Return the way that a hinge's limb starts to move, after checking that it has only one."""
    axes, (kind, (least, most), _, _) = body.joint
    assert (kind, math.degrees(most - least)) == ("hinge", approx(130, abs=11))
    return np.cross(axes[:, 1], axes[:, 0])


def sided(*names):
    return {f"{name}.{side}" for name in names for side in "LR"}


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(("turn", "droop"), [("upright", 0), ("about", 45), ("tumbled", 80)])
def test_a_biped_bends_its_knees_back_and_its_elbows_forward(turn, droop, named):
    bodies = planned(biped(droop), TURNS[turn], named=named)
    limbs = sided("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
    assert bodies.keys() == limbs | {"hips", "spine", "chest", "head"}
    assert (bodies["upper_arm.L"].parent, bodies["head"].parent) == ("chest", "chest")
    for name in sided("shin", "forearm"):
        assert bends_toward(bodies[name]) @ FORWARD == approx(-1 if "shin" in name else 1, abs=0.01)
        assert bodies[name].joint.limits.bend[0] == approx(0, abs=0.01)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("turn", TURNS)
def test_a_quadruped_folds_its_legs_in_zigzags(turn, named):
    bodies = planned(quadruped(), TURNS[turn], named=named)
    for part, sign in ("forearm", 1), ("shin", -1), ("hock", 1):
        assert all(sign * bends_toward(bodies[each]) @ FORWARD > 0.7 for each in sided(part))
    knee = math.atan2(0.07, 0.19) + math.atan2(0.13, 0.15)
    assert bodies["shin.L"].joint.limits.bend[0] == approx(-knee)  # it opens until it is straight
    assert {bodies[each].joint.limits.kind for each in ("tail1", "tail2", "neck")} == {"ball"}


@pytest.mark.parametrize("named", [True, False])
def test_twist_bones_get_no_bodies_and_are_no_knees(named):
    plain, split = (
        planned(biped(30), named=named),
        planned(with_twist_bones(biped(30)), named=named),
    )
    assert {n: e.parent for n, e in split.items()} == {n: e.parent for n, e in plain.items()}
    assert bends_toward(split["shin.R"]) == approx(-FORWARD, abs=0.01)


@pytest.mark.parametrize("droop", [0, 45, 80])
def test_an_arm_reaches_down_and_forward_but_not_behind_the_back_from_any_rest_pose(droop):
    axes, own = planned(biped(droop))["upper_arm.L"].joint
    kind, turn, _ = limits.solver_joint(own)

    def reaches(direction):
        _, y, z = limits.shortest_arc(np.eye(3)[0], np.dot(direction, axes @ turn))
        return math.hypot(y / kind.swing[0], z / kind.swing[1]) < 1

    assert all(map(reaches, (axes[:, 0], (0.1, 0, -1), FORWARD, (1, 0, 0.5))))
    assert not any(map(reaches, (-FORWARD, (-1, 0, 0))))


@pytest.mark.parametrize("links", [biped(), quadruped()], ids=["biped", "quadruped"])
def test_masses_follow_the_size_and_no_body_far_outweighs_its_neighbour(links):
    bodies, halved = planned(links), planned(links, scale=0.5)
    assert {n: 8 * e.mass for n, e in halved.items()} == approx(
        {n: e.mass for n, e in bodies.items()}
    )
    ratios = [each.mass / bodies[each.parent].mass for each in bodies.values() if each.parent]
    assert 1 / 3.001 < min(ratios) < max(ratios) < 3.001


def test_a_rope_of_many_bones_gets_fewer_bodies_and_a_lone_bone_one():
    rope = [
        Link(f"b{i}", f"b{i - 1}" if i else None, (i / 50, 0, 0), ((i + 1) / 50, 0, 0), 0.01)
        for i in range(150)
    ]
    bodies = planned(rope)
    assert 15 < len(bodies) < 25
    assert {each.joint.limits.kind for each in bodies.values()} == {"ball"}
    assert [*planned(rope[:1])] == ["b0"]
    with pytest.raises(InputError, match="no bone has a hitbox"):
        plan_ragdoll([RestBone("bare", None, np.zeros(3))])


def test_only_unjoined_bodies_that_overlap_are_kept_from_colliding():
    places = {"a": 0, "b": 1.5, "c": -1.9, "d": 3.6}
    hitboxes = {name: [Sphere(1).at((x, 0, 0))] for name, x in places.items()}
    assert overlapping_pairs(hitboxes, {"a": None, "b": "a", "c": "b", "d": "a"}) == [("a", "c")]


def test_an_off_centre_cone_is_drawn_where_its_ranges_say():
    own = limits.JointLimits("ball", bend=(-0.2, 1.4), side=(-0.5, 0.5))
    most, _, least, _, _ = limits.limit_outline(own, 5)
    for direction, angle in (most, 1.4), (least, -0.2):
        assert direction == approx((math.cos(angle), 0, -math.sin(angle)))


def test_a_joint_admits_a_pose_that_is_past_its_limits():
    def turned(*vector):
        return affine_matrix(limits.rotation_about(np.array(vector, float)))

    hinge, frame = limits.admit_pose(
        HingeJoint((0, 1)), np.eye(4), turned(0, 0.3, 0) @ turned(-0.2, 0, 0)
    )
    assert (hinge.limits, frame) == (approx((-0.2, 1)), approx(turned(-0.2, 0, 0)))
    ball = BallJoint((0.5, 0.25), (-0.1, 0.1))
    assert limits.admit_pose(ball, np.eye(4), turned(0, 0.4, 0.1))[0].swing == ball.swing
    wider, _ = limits.admit_pose(ball, np.eye(4), turned(0, 0, 0.6) @ turned(0.3, 0, 0))
    assert (wider.swing, wider.twist) == (approx((0.5, 0.6)), approx((-0.1, 0.3)))


def test_loose_bones_of_a_face_all_join_the_head_and_a_backward_tail_stays_stiff():
    face = [
        Link(f"bit{i}", "root", (0.03 * i - 0.15, -0.13, 1.7), (0.03 * i - 0.12, -0.13, 1.7), 0.02)
        for i in range(10)
    ]
    tip = Link("tip", "root", (0, 0.9, 1), (0, 0.5, 1), 0.04)
    tail = [tip, Link("base", "tip", tip.tail, (0, 0.1, 1), 0.04)]
    assert planned([*biped(), *face, *tail]).keys() == planned(biped()).keys()
