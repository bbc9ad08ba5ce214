"""Exported joints and ragdolls in the real Godot. One level holds them all, since Godot is slow.

The expected signs are those of Blender's constraints, in the constraint object's own axes.
"""

import json
import math
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from pytest import approx

from hitscan.jobs.checks.godot.program import GodotProject
from hitscan.scene.assets.ragdolls import ragdoll_of
from reference import real_godot
from reference.bodies import block, floor, make_dynamic
from reference.engines import FROM_Y_UP
from reference.jointed_scenes import TILT, constrain, door, ragdoll
from reference.scenes import link

FRAMES = 240
RUNNER = Path(real_godot.__file__).with_name("joint_runner.gd")
LOCKED = dict.fromkeys(["lin_x", "lin_y", "lin_z", "ang_x", "ang_y", "ang_z"], (0, 0))
LOPSIDED = -0.2, 0.6
CONE = {"use_swing": True, "swing_y": 0.5, "swing_z": 0.5}
TWIST = {"use_twist": True, "twist_lower": -0.3, "twist_upper": 0.3}
OVAL = CONE | TWIST | {"swing_y": 0.8, "swing_z": 0.3, "twist_upper": 0.7}

LIMITS = {
    "hinge": ("HINGE", {"ang_z": LOPSIDED}, 5, (-0.6, 0.2)),
    "slider": ("SLIDER", {"lin_x": LOPSIDED}, 0, LOPSIDED),
    "piston": ("PISTON", {"lin_x": (0, 0), "ang_x": LOPSIDED}, 3, LOPSIDED),
    "generic_y": ("GENERIC", LOCKED | {"lin_y": LOPSIDED}, 1, LOPSIDED),
    "generic_z": ("GENERIC", LOCKED | {"lin_z": LOPSIDED}, 2, LOPSIDED),
    "generic_pitch": ("GENERIC", LOCKED | {"ang_y": LOPSIDED}, 4, (-0.6, 0.2)),
    "generic_yaw": ("GENERIC", LOCKED | {"ang_z": LOPSIDED}, 5, (-0.6, 0.2)),
    "cone": ("POINT", {"own": CONE | TWIST}, 4, (-0.5, 0.5)),
    "cone_twist": ("POINT", {"own": CONE | TWIST}, 3, (-0.3, 0.3)),
    "oval_twist": ("POINT", {"own": OVAL}, 3, (-0.3, 0.7)),
    "oval_y": ("POINT", {"own": OVAL}, 4, (-0.8, 0.8)),
    "oval_z": ("POINT", {"own": OVAL}, 5, (-0.3, 0.3)),
    "fixed": ("FIXED", {}, 4, (0, 0)),
    "pin": ("POINT", {}, 1, (0, 0)),
}
"""Each case's type, its settings, the coordinate that is pushed, and how far that gets each way."""

SPIN = {"motor": "SPEED", "motor_force": 50, "motor_spin": 0.5, "motor_speed": 0.5}
SPRING = {"stiffness": 20, "damping": 5, "rest_angle": 0.4, "rest_offset": 0.4}
SERVO = {"motor": "POSITION", "motor_force": 50, "target_angle": 0.4, "motor_spin": 0}
ANGULAR_MOTOR = {"use_motor_ang": True, "motor_ang_target_velocity": 0.5}
DRIVES = {
    "hinge_motor": ("HINGE", {"own": SPIN}, 5, -1.0),
    "motor": ("MOTOR", ANGULAR_MOTOR | {"motor_ang_max_impulse": 50}, 3, -1.0),
    "slider_motor": ("SLIDER", {"own": SPIN}, 0, 1.0),
    "hinge_spring": ("HINGE", {"own": SPRING}, 5, -0.4),
    "slider_spring": ("SLIDER", {"own": SPRING}, 0, 0.4),
    "servo": ("HINGE", {"own": SERVO}, 5, -0.4),
}
"""Each case's type, its settings, the coordinate that is driven, and its value after 2 s."""
DRIVEN_IN_BOTH = "hinge_motor", "motor"


def add_case(name, kind, settings, *, push=np.zeros(6), to_post=False, gravity=0):  # noqa: B008
    """Add a cube on a tilted joint at its centre, with a velocity in the joint's axes."""
    place = np.array([4.0 * len(bpy.data.objects), 30, 10])
    linear, angular = push.reshape(2, 3) @ np.array(TILT.to_matrix()).T
    cube = make_dynamic(block(name, place), mass=1, gravity_scale=gravity, can_sleep=False)
    body = cube.hitscan.body
    body.linear_velocity, body.angular_velocity, body.angular_damping = linear, angular, 0
    cube.parent = bpy.data.objects["Cubes"]
    post = block(f"{name}_post", place, parent=bpy.data.objects["Posts"]) if to_post else None
    return constrain(f"{name}_joint", kind, post, cube, place, TILT, **settings)


def build_level():
    """Add the cases. A joint to the world is in the cubes' file. One to a post is the level's."""
    floor(), link("Cubes"), link("Posts")
    for name, (kind, settings, coordinate, _) in LIMITS.items():
        add_case(f"{name}_down", kind, settings, push=-np.eye(6)[coordinate], to_post=True)
        add_case(f"{name}_up", kind, settings, push=np.eye(6)[coordinate])
    for name, (kind, settings, _, _) in DRIVES.items():
        add_case(name, kind, settings)
    add_case("friction", "HINGE", {"own": {"friction": 0.5}}, push=2 * np.eye(6)[5])
    add_case("rope", "POINT", {"own": {"span": "ROPE", "length": 2}}, gravity=1).location.z += 1
    for name, y, spin in (("Pushed", 6, 3), ("Pulled", 9, -3)):
        door(name, (6, y, 0), angular_velocity=(0, 0, spin), linear_velocity=(0, spin / 2, 0))
    gate, _ = door("Gate", (6, 12, 0), angular_velocity=(0, 0, 3), linear_velocity=(0, 1.5, 0))
    gate.parent = post = bpy.data.objects["GatePost"]
    gate.location -= post.location
    hero = ragdoll(location=(0, 0, 0.5), rotation_euler=(0.3, 0.2, 1))
    kneeling = ragdoll("Kneeling", 90, location=(-6, 0, 0.5), rotation_euler=(-0.4, 0.1, 2))
    for side in "LR":  # its joints must not take this pose for their zero
        bone = kneeling.pose.bones[f"shin.{side}"]
        axis = bone.bone.matrix_local.to_3x3().inverted().col[0]
        bone.matrix_basis = Matrix.Rotation(1.2, 4, axis)
    ragdoll("Hanging", location=(0, -6, 1)).pose.bones["hand.L"].hitscan.is_pinned = True
    bpy.context.view_layer.update()
    return hero, kneeling


class Run(NamedTuple):
    """What Godot did: the 4x4 matrices of each body and each bone, by frame, with Z up."""

    physics: str
    bodies: dict
    bones: dict
    classes: dict
    hits: dict

    def motion(self, name):
        """Return the matrices that take a body from where it started to where it is."""
        [track] = (each for path, each in self.bodies.items() if path.split("/")[-1] == name)
        return track @ np.linalg.inv(track[0])


def run_in(godot, physics):
    folder = godot.project.folder
    job = {"scene": godot.project.resource_path(godot.scene), "frames": FRAMES}
    (folder / "job.json").write_text(json.dumps(job))
    shutil.copy(RUNNER, folder)
    godot.project.use_physics(physics)
    output = godot.project.run_script(RUNNER.name, FRAMES + 30)
    assert not real_godot.COMPLAINT.search(output), output
    found = json.loads((folder / "tracks.json").read_bytes())
    for key in ("bodies", "bones"):
        found[key] = {
            name: FROM_Y_UP @ np.insert(rows, 3, (0, 0, 0, 1), axis=1)
            for name, rows in found[key].items()
        }
    return Run(physics, **found)


class Rig(NamedTuple):
    """What the tests need of a ragdoll, after its scene has gone."""

    rest: dict
    joined: list
    mass: float

    @classmethod
    def of(cls, armature):
        bones = ragdoll_of(armature).bones
        rest = {each.name: np.array(each.matrix_local) for each in armature.data.bones}
        joined = [(each.parent, each.name) for each in bones if each.parent]
        return cls(rest, joined, sum(each.mass for each in bones))


@pytest.fixture(scope="module")
def level(tmp_path_factory):
    """The project with the imported level, and the level's ragdolls by name."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    project = GodotProject(os.environ["HITSCAN_TEST_GODOT"], tmp_path_factory.mktemp("joints"))
    rigs, godot = {e.name: Rig.of(e) for e in build_level()}, real_godot.RealGodot(project)
    godot.export(placements="level", empties="asset")
    return godot, rigs


@pytest.fixture(scope="module", params=["jolt", "godot"])
def run(level, request):
    return run_in(level[0], request.param)


@pytest.fixture
def rigs(level):
    return level[1]


def coordinates(run, name):
    """Return a case's offset and rotation vector in its joint's axes, as (frames, 6)."""
    axes, track = np.array(TILT.to_matrix()), run.bodies[f"Cubes/{name}"]
    turns = [Matrix(each[:3, :3]).to_quaternion() for each in run.motion(name)]
    vectors = [(each if each.w > 0 else -each).to_exponential_map() for each in turns]
    return np.hstack([(track[:, :3, 3] - track[0, :3, 3]) @ axes, np.array(vectors) @ axes])


def test_each_joint_moves_along_its_own_axis_as_far_as_its_limits(run):
    for name, (_, _, pushed, limits) in LIMITS.items():
        down, up = (coordinates(run, f"{name}_{way}")[:70] for way in ("down", "up"))
        # A body glances off a swing limit, and GodotPhysics3D has a hinge's angle 4 degrees out.
        is_rough = name.startswith(("cone", "oval_y", "oval_z")) or run.physics == "godot"
        error = 0.08 if is_rough else 0.02
        assert (down[:, pushed].min(), up[:, pushed].max()) == approx(limits, abs=error), name
        assert np.abs(np.delete([down, up], pushed, axis=2)).max() < error, name


def test_motors_and_springs_drive_the_right_way(run):
    for name in DRIVES if run.physics == "jolt" else DRIVEN_IN_BOTH:
        _, _, driven, value = DRIVES[name]
        assert coordinates(run, name)[120] == approx(value * np.eye(6)[driven], abs=0.03), name


def test_friction_stops_a_hinge(run):
    angles, inertia = coordinates(run, "friction")[:, 5], 1 / 6
    assert angles[-1] == approx(angles[90], abs=1e-3)
    if run.physics == "jolt":
        assert angles[-1] == approx(inertia * 2**2 / (2 * 0.5), rel=0.05)


def test_a_body_on_a_slack_rope_falls_to_its_length(run):
    assert run.motion("rope")[-1, :3, 3] == approx((0, 0, -1), abs=0.03)


def test_a_door_swings_within_its_limits(run):
    for name, y, limit in (("Pushed", 6, 70), ("Pulled", 9, -20), ("Gate", 12, 70)):
        motion, error = run.motion(name), 3 if run.physics == "jolt" else 7
        angles = np.degrees(np.arctan2(motion[:, 1, 0], motion[:, 0, 0]))
        assert (angles.max() if limit > 0 else angles.min()) == approx(limit, abs=error), name
        assert -20 - error < angles.min() < angles.max() < 70 + error, name
        for hinge in ((6, y, 0.1, 1), (6, y, 2.1, 1)):
            assert np.abs(motion @ hinge - hinge).max() < 0.02, name


def test_joints_are_the_simplest_nodes_that_hold_them_and_no_empty_is_left(run):
    classes = {path.split("/")[-1]: each for path, each in run.classes.items()}
    names = "hinge_up_joint", "slider_down_joint", "pin_up_joint", "cone_up_joint", "GateHinge"
    kinds = "Hinge", "Slider", "Pin", "ConeTwist", "Hinge"
    assert [classes[each] for each in names] == [f"{each}Joint3D" for each in kinds]
    assert not [name for name, each in classes.items() if each == "Node3D" and "_joint" in name]
    assert not [name for name, each in classes.items() if each == "RigidBody3D" and "_L_" in name]


def bones_of(run, name):
    paths = (each for each in run.bones if each.startswith(f"{name}/"))
    return {each.partition(":")[2]: run.bones[each] for each in paths}


@pytest.mark.parametrize("name", ["Hero", "Kneeling"])
def test_a_ragdoll_waits_and_then_falls_and_stays_whole(run, rigs, name):
    rig, bones = rigs[name], bones_of(run, name)
    on_impact = 0.12  # Godot may stop a body a tick before its neighbour, which falls at 7 m/s
    at_rest = 0.015 if run.physics == "jolt" else 0.03
    assert bones["head"][5] == approx(bones["head"][0], abs=1e-4)
    assert bones["head"][0, 2, 3] > 1.7
    for parent, child in rig.joined:
        head = np.linalg.solve(rig.rest[parent], rig.rest[child][:, 3])
        gaps = np.linalg.norm(bones[parent] @ head - bones[child][:, :, 3], axis=1)
        assert (gaps.max() < on_impact, gaps[-1] < at_rest) == (True, True), (
            child,
            gaps.max(),
            gaps[-1],
        )
        assert -0.02 < bones[child][-1, 2, 3] < 0.6, child
        assert np.abs(bones[child][-1] - bones[child][-10])[:, 3].max() < 0.02, child


def test_knees_bend_only_backwards(run, rigs):
    angles = []
    for name, rig in rigs.items():
        bones = bones_of(run, name)
        for side in "LR":
            thigh, shin = (
                bones[bone] @ np.linalg.inv(rig.rest[bone])
                for bone in (f"thigh.{side}", f"shin.{side}")
            )
            bend = np.linalg.solve(thigh, shin)
            assert bend[-1, 0, 0] > math.cos(0.1)  # about the character's X alone
            angles.append(np.arctan2(bend[:, 2, 1], bend[:, 1, 1]))
    assert np.min(angles) > -0.3
    assert np.min(np.array(angles)[:, -1]) > -0.15
    assert np.max(angles[:2]) > 0.4
    assert angles[2][0] == approx(1.2, abs=0.01)
    assert abs(angles[2][10] - 1.2) < 0.1


def test_a_ragdoll_hangs_from_its_pinned_bone(run):
    hand, hips = (bones_of(run, "Hanging")[each][:, :3, 3] for each in ("hand.L", "hips"))
    assert hand[-1] == approx(hand[0], abs=1e-4)
    assert 0.9 < hips[-1, 2] < hips[0, 2] - 0.2
    assert np.linalg.norm(hips - hand, axis=1).max() < 1.3


def test_a_fallen_ragdoll_has_its_mass_and_its_hitboxes(run, rigs):
    for name, rig in rigs.items():
        hits = [each for path, each in run.hits.items() if path.startswith(f"{name}/")]
        assert (len(hits), sum(e["mass"] for e in hits)) == (len(rig.joined) + 1, approx(rig.mass))
        assert all(each["bone"] in rig.rest for each in hits)
