"""One interface for simulating the same `Linkage` in Hitscan, Rapier, Jolt and Blender.

Each engine has its own default settings, and the same bodies, masses and limits, as far as it can
hold them. Only Hitscan gives the joints their friction, so it does more work than the others.
"""

from typing import Any

import bpy
import numpy as np
import rapier3d as rapier

from hitscan.core import BallJoint, Box, HingeJoint, Sphere
from hitscan.core.geometry.transforms import pose_matrix, quaternion_from_matrix
from reference.linkages import JointSpec, Linkage
from reference.stacks import BodySpec, simulate_for

from .engines import BlenderSimulator, RapierSimulator, rapier_isometry

_ANCHOR = BodySpec(Sphere(0.01), (0, 0, 1000))
"""A static body, far from the rest, that stands for the world in an engine that needs one."""


def _matrix(body: BodySpec) -> np.ndarray:
    return pose_matrix(body.position, body.rotation, None)


def _angle_limits(kind: Any) -> list[tuple[float, float]]:
    """Return a ball joint's limits about X, Y and Z. A pyramid stands in for its cone."""
    return [kind.twist, *((-each, each) for each in kind.swing)] if kind.swing else []


class HitscanLinkage:
    """A linkage simulated by Hitscan, in which no body sleeps."""

    def __init__(self, scene: Linkage) -> None:
        self.world, self.bodies = scene.build()
        for body in self.bodies:
            body.can_sleep = False
        self.world.step()

    def run(self, seconds: float) -> None:
        """Simulate for `seconds`, at 60 steps a second."""
        simulate_for(self.world, seconds)

    def matrices(self) -> np.ndarray:
        """Return the (n, 4, 4) matrices of the dynamic bodies."""
        return self.world.states(self.bodies).matrix


class RapierLinkage(RapierSimulator):
    """A linkage simulated by Rapier's impulse joints on one thread, in which no body sleeps."""

    def __init__(self, scene: Linkage) -> None:
        self._scene = scene
        super().__init__(scene.ground, scene.bodies, scene.masses)

    def add_joints(self) -> None:
        """Join the bodies, before the first step."""
        world, axes = self._add(rapier.RigidBody.fixed(), _ANCHOR, None), rapier.JointAxis
        for kind, a, b, frame in self._scene.joints:
            is_hinge, masks = isinstance(kind, HingeJoint), rapier.JointAxesMask
            builder = rapier.GenericJointBuilder(
                masks.LOCKED_REVOLUTE_AXES if is_hinge else masks.LOCKED_SPHERICAL_AXES
            )
            limits = [kind.limits] if is_hinge else _angle_limits(kind)
            for axis, own in zip((axes.ANG_X, axes.ANG_Y, axes.ANG_Z), limits, strict=False):
                builder = builder.limits(axis, *own) if np.isfinite(own).all() else builder
            sides = _ANCHOR if a is None else self._scene.bodies[a], self._scene.bodies[b]
            one, two = (rapier_isometry(np.linalg.solve(_matrix(each), frame)) for each in sides)
            joint = builder.local_frame1(one).local_frame2(two).contacts_enabled(False).build()
            first = world if a is None else self.handles[a]
            self.world.impulse_joints.insert(first, self.handles[b], joint)

    def matrices(self) -> np.ndarray:
        """Return the (n, 4, 4) matrices of the dynamic bodies."""
        bodies = [self.world.rigid_bodies[each] for each in self.handles]
        poses = ((tuple(e.translation), np.roll(e.rotation.quaternion, 1)) for e in bodies)
        return np.array([pose_matrix(*each, None) for each in poses])


class JoltLinkage:
    """A linkage simulated by Jolt, through culverin, which has no limit on a cone's twist."""

    def __init__(self, scene: Linkage) -> None:
        import culverin

        self._jolt = culverin
        settings = {"gravity": (0, 0, -9.81), "max_bodies": 2 * len(scene.bodies), "num_threads": 1}
        self.world = culverin.PhysicsWorld(settings=settings)
        anchor, *_ = (self._add(each, None) for each in (_ANCHOR, *scene.ground))
        self.handles = [*map(self._add, scene.bodies, scene.masses)]
        for kind, a, b, frame in scene.joints:
            pivot, axis = tuple(frame[:3, 3].tolist()), tuple(frame[:3, 0].tolist())
            number, params = culverin.CONSTRAINT_POINT, (pivot,)
            if isinstance(kind, HingeJoint):
                number, params = culverin.CONSTRAINT_HINGE, (pivot, axis, *kind.limits)
            elif kind.swing:
                number, params = culverin.CONSTRAINT_CONE, (pivot, axis, kind.swing[0])
            first = anchor if a is None else self.handles[a]
            self.world.create_constraint(number, first, self.handles[b], params)
        self.world.step(1 / 60)

    _Y_TO_Z = pose_matrix(None, (1, 1, 0, 0), None)
    """Jolt's capsules lie along Y, so each of its dynamic bodies is turned by this."""

    def _add(self, body: BodySpec, mass: float | None) -> int:
        jolt, shape, matrix = self._jolt, body.shapes, _matrix(body)
        if isinstance(shape, Box):
            number, size = jolt.SHAPE_BOX, tuple(shape.half_extents.tolist())
        elif isinstance(shape, Sphere):
            number, size = jolt.SHAPE_SPHERE, (shape.radius,)
        else:
            number, size = jolt.SHAPE_CAPSULE, (shape.half_height - shape.radius, shape.radius)
        matrix = matrix @ self._Y_TO_Z if mass else matrix
        w, x, y, z = quaternion_from_matrix(matrix[:3, :3]).tolist()
        motion = jolt.MOTION_DYNAMIC if mass else jolt.MOTION_STATIC
        place = tuple(matrix[:3, 3].tolist())
        return self.world.create_body(
            place, (x, y, z, w), size, number, motion, mass=mass or -1, friction=0.5
        )

    def run(self, seconds: float) -> None:
        """Simulate for `seconds`, at 60 steps a second."""
        for _ in range(round(60 * seconds)):
            self.world.step(1 / 60)

    def matrices(self) -> np.ndarray:
        """Return the (n, 4, 4) matrices of the dynamic bodies."""
        world = self.world
        poses = ((world.get_position(e), np.roll(world.get_rotation(e), 1)) for e in self.handles)
        return np.array([pose_matrix(*each, None) for each in poses]) @ self._Y_TO_Z.T


class BlenderLinkage(BlenderSimulator):
    """A linkage simulated by Blender's own rigid body world, which replaces the open file."""

    def __init__(self, scene: Linkage) -> None:
        self._scene = scene
        super().__init__([_ANCHOR, *scene.ground], scene.bodies)

    def add_joints(self) -> None:
        """Give the bodies their masses and join them, before the first step."""
        for obj, mass in zip(self.objects, self._scene.masses, strict=True):
            obj.rigid_body.mass, obj.rigid_body.angular_damping = mass, 0
            obj.rigid_body.linear_damping = 0
        constraints = bpy.data.collections.new("Constraints")
        bpy.context.scene.rigidbody_world.constraints = constraints
        empties = [bpy.data.objects.new(f"Joint {n}", None) for n in range(len(self._scene.joints))]
        for empty in empties:  # linking an object here gives it its constraint settings
            bpy.context.collection.objects.link(empty)
            constraints.objects.link(empty)
        bpy.context.scene.rigidbody_world.constraints = constraints
        bpy.context.view_layer.update()
        for empty, joint in zip(empties, self._scene.joints, strict=True):
            self._set_constraint(empty, joint)

    def _set_constraint(self, empty: Any, joint: JointSpec) -> None:
        (kind, a, b, frame), own = joint, empty.rigid_body_constraint
        own.object1, own.object2 = self.fixed[0] if a is None else self.objects[a], self.objects[b]
        limits = (
            dict(zip("xyz", _angle_limits(kind), strict=False)) if type(kind) is BallJoint else {}
        )
        own.type = "GENERIC" if limits else "POINT"
        if isinstance(kind, HingeJoint):  # Blender's turns about -Z
            own.type, limits, frame = (
                "HINGE",
                {"z": kind.limits},
                frame[:, [2, 1, 0, 3]] * (1, 1, -1, 1),
            )
        empty.matrix_basis = frame.T.tolist()
        for axis, (lower, upper) in limits.items():
            for name, low, high in ((f"ang_{axis}", lower, upper), (f"lin_{axis}", 0, 0)):
                setattr(own, f"use_limit_{name}", True)
                setattr(own, f"limit_{name}_lower", low)
                setattr(own, f"limit_{name}_upper", high)

    def matrices(self) -> np.ndarray:
        """Return the (n, 4, 4) matrices of the dynamic bodies."""
        return np.array([each.matrix_world for each in self.objects])
