"""The joints that Unity's editor script would make, from a file as assimp reads it.

Unity is not run. The model here mirrors X as Unity's importer does, and measures the connected body
in the frame of the joint's own body, as a ConfigurableJoint is said to.
"""

import json
import math
import re

import bpy
import numpy as np
from mathutils import Matrix
from pytest import approx

from hitscan.formats.export.unity_script import UNITY_SCRIPT
from hitscan.scene.assets.ragdolls import ragdoll_of
from reference import engines
from reference.bodies import block, make_dynamic
from reference.exports import report_of
from reference.jointed_scenes import TILT, constrain, door, ragdoll
from reference.shapes import apply_matrix

TO_UNITY = np.array([(-1.0, 0, 0), (0, 0, 1), (0, -1, 0)])
MIRROR = np.diag([-1.0, 1, 1, 1])
LOCKED, LIMITED, FREE = range(3)


class UnityJoint:
    """A joint's values, with its frame in Unity's axes."""

    def __init__(self, node):
        self.values = json.loads(node.properties["hitscan_joint"])
        placed = MIRROR @ node.matrix @ MIRROR
        axis, secondary = placed[:3, 0], -placed[:3, 2]
        self.axes = np.column_stack([axis, secondary, np.cross(axis, secondary)])
        self.anchor, self.connected_anchor = (
            placed[:3, 3] + self.axes @ self.values[key] for key in ("anchor", "connectedAnchor")
        )

    def angles_after(self, axis, degrees):
        """Return the joint's angles once its second body has turned about an axis of Blender's."""
        turn = TO_UNITY @ np.array(Matrix.Rotation(math.radians(degrees), 3, axis)) @ TO_UNITY.T
        return np.degrees(
            Matrix(self.axes.T @ turn @ self.axes).to_quaternion().to_exponential_map()
        )

    def offset_after(self, shift):
        """Return the joint's lengths once its second body has moved by a vector of Blender's."""
        return (self.connected_anchor + TO_UNITY @ shift - self.anchor) @ self.axes


def imported(folder):
    [file] = report_of("unity", folder, single_file="level").files
    nodes = {each.name: each for each in engines.read_with_assimp(file.path).nodes}
    return nodes, {k: UnityJoint(e) for k, e in nodes.items() if "hitscan_joint" in e.properties}


def test_a_door_opens_the_same_way_in_a_mirrored_world(tmp_path):
    door(location=(2, 3, 0))
    hinge = imported(tmp_path)[1]["DoorHinge"]
    values, ends = hinge.values, [hinge.angles_after("Z", each) for each in (70, -20)]
    assert (values["body"], values["connectedBody"]) == ("DoorPost", "Door")
    assert values["motions"] == [LOCKED] * 3 + [LIMITED, LOCKED, LOCKED]
    assert np.array(sorted(map(tuple, ends))) == approx(
        np.outer(values["twistLimits"], (1, 0, 0)), abs=1e-3
    )
    assert hinge.anchor == approx((-2, 1, -3), abs=1e-5)


def test_linear_limits_and_drives_keep_their_ends_and_their_signs(tmp_path):
    spring, axes = (
        {"stiffness": 9, "rest_offset": 0.5, "rest_angle": 0.5},
        np.array(TILT.to_matrix()),
    )
    cases = {
        "Drawer": ("SLIDER", {"lin_x": (-0.25, 1), "own": spring}),
        "Lift": ("GENERIC", {"lin_y": (-0.25, 1), "lin_z": (-0.25, 1)}),
        "Flap": ("HINGE", {"use_breaking": True, "own": spring}),
        "Rope": ("POINT", {"own": {"span": "ROPE", "length": 3}}),
    }
    for name, (kind, settings) in cases.items():
        crate = make_dynamic(block(f"{name}Crate", (1, 2, 4)))
        constrain(name, kind, None, crate, (1, 2, 5), TILT, **settings)
    drawer, lift, flap, rope = map(imported(tmp_path)[1].get, cases)
    for joint, axis in ((drawer, 0), (lift, 1), (lift, 2)):
        ends = sorted(joint.offset_after(each * axes[:, axis])[axis] for each in (-0.25, 1))
        assert ends == approx([-joint.values["linearLimit"], joint.values["linearLimit"]], abs=1e-5)
    at_rest = (
        drawer.offset_after(0.5 * axes[:, 0])[0],
        flap.angles_after(-axes[:, 2], math.degrees(0.5))[0],
    )
    targets = (
        drawer.values["drives"][0]["position"],
        math.degrees(flap.values["drives"][3]["position"]),
    )
    assert targets == approx(at_rest, abs=1e-3)
    assert flap.values["breakForce"] == approx(2400)
    assert (rope.values["motions"], rope.values["linearLimit"]) == ([LIMITED] * 3 + [FREE] * 3, 3)
    assert rope.connected_anchor == approx((-1, 4, -2), abs=1e-5)


def test_a_ragdoll_s_bones_are_rigidbodies_whose_knees_bend_back_from_their_pose(tmp_path):
    rig = ragdoll(droop=90)
    shin = rig.pose.bones["shin.L"]
    shin.matrix_basis = Matrix.Rotation(0.5, 4, shin.bone.matrix_local.to_3x3().inverted().col[0])
    bpy.context.view_layer.update()
    (nodes, joints), bones = imported(tmp_path), ragdoll_of(rig).bones
    masses = [
        e.properties["hitscan_mass"] for e in nodes.values() if "hitscan_mass" in e.properties
    ]
    assert sorted(masses) == approx(sorted(each.mass for each in bones))
    assert len(joints) == len(bones) - 1
    ignored = " ".join(
        each.properties.get("hitscan_ignores", "") for each in nodes.values()
    ).split()
    assert ignored
    assert all("hitscan_mass" in nodes[each].properties for each in ignored)
    knee, bend = joints["shin_L_joint"], np.degrees(np.subtract(shin.hitscan.bend, 0.5))
    ends = sorted(knee.angles_after("X", each)[0] for each in bend)
    assert ends == approx(knee.values["twistLimits"], abs=0.01)


def test_the_script_declares_and_uses_every_value_of_a_joint(tmp_path):
    own = {"motor": "SPEED", "motor_force": 1, "motor_spin": 1}
    crate = make_dynamic(block("Crate", (0, 0, 0)))
    constrain("Motor", "HINGE", None, crate, (0, 0, 0), own=own)
    constrain("Spring", "HINGE", None, crate, (0, 0, 0), own={"stiffness": 1, "rest_angle": 1})
    script, joints = UNITY_SCRIPT.read_text(), [e.values for e in imported(tmp_path)[1].values()]
    written = {key for each in joints for own in (each, *each["drives"]) for key in own}
    fields = re.findall(r"^        public [\w\[\]]+ ([\w, ]+);", script, re.MULTILINE)
    assert written == set(", ".join(fields).split(", "))
    assert all(re.search(rf"(values|each|\])\.{key}\b", script) for key in written)


def test_each_ragdoll_s_skin_is_bound_to_its_own_bodies_as_it_is_posed(tmp_path):
    rig, _ = ragdoll(scale=0.01, rotation_euler=TILT), ragdoll("Twin", scale=0.01)
    rig.pose.bones["thigh.L"].matrix_basis = Matrix.Rotation(0.7, 4, "X")
    bpy.context.view_layer.update()
    skin = bpy.data.objects["Skin"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    group = skin.vertex_groups["shin.L"].index
    shin = [skin.matrix_world @ e.co for e in skin.data.vertices if e.groups[0].group == group]
    [file] = report_of("unity", tmp_path, single_file="level").files
    scene = engines.read_with_assimp(file.path)
    nodes = {each.name: each for each in scene.nodes}
    for owner, name in (("Twin", "Skin_001_mesh"), ("Hero", "Skin_mesh")):
        [mesh] = nodes[name].meshes
        assert sum(weights for _, weights in mesh.bones.values()) == approx(1)
        for bone, (offset, _) in mesh.bones.items():
            assert nodes[bone].parent == owner
            assert nodes[bone].matrix @ offset == approx(nodes[name].matrix, abs=1e-4)
    moved = mesh.corners[mesh.bones["shin_L_body"][1] > 0]
    found = apply_matrix(engines.FROM_Y_UP @ nodes[name].matrix, moved)
    distances = np.linalg.norm(found[:, None] - np.array(shin), axis=2)
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-4
