"""One interface for simulating the same rigid bodies in Hitscan, Rapier, Jolt and Blender.

Every body has a friction of 0.5 and no restitution. `ground` lists the static bodies, and `items`
the dynamic ones. `masses`, if given, replaces the dynamic bodies' masses, in kilograms.
"""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
import rapier3d as rapier

from hitscan.core import Box, Capsule, Mesh, Sphere
from hitscan.core.fitting.wireframes import triangulate_shape
from hitscan.core.geometry.shape import PlacedShape, as_placed
from hitscan.core.geometry.transforms import pose_matrix, quaternion_from_matrix
from reference.stacks import BodySpec, simulate_for, world_of

from .levels import reset_file


class HitscanSimulator:
    """A scene simulated by Hitscan with its default settings, except that no body sleeps."""

    def __init__(
        self, ground: list[BodySpec], items: list[BodySpec], masses: Sequence[float] = ()
    ) -> None:
        self.world, self.bodies = world_of(items, ground)
        for body, mass in zip(self.bodies, masses, strict=False):
            body.mass = mass
        for body in self.bodies:
            body.can_sleep = False
        self.world.step()

    def run(self, seconds: float) -> None:
        """Simulate for `seconds`, at 60 steps a second."""
        simulate_for(self.world, seconds)

    def positions(self) -> np.ndarray:
        """Return the (n, 3) positions of the dynamic bodies."""
        return self.world.states(self.bodies).matrix[:, :3, 3]


def rapier_isometry(matrix: np.ndarray) -> Any:
    """Return a 4x4 rigid transform as Rapier's `Isometry3`."""
    rotation = rapier.Rotation3.from_quaternion(*quaternion_from_matrix(matrix[:3, :3]).tolist())
    return rapier.Isometry3(tuple(matrix[:3, 3].tolist()), rotation)


def _rapier_collider(placed: PlacedShape) -> Any:
    """Return the Rapier collider builder that matches a placed shape."""
    shape, make = placed.shape, rapier.Collider
    if isinstance(shape, Box):
        builder = make.cuboid(*shape.half_extents.tolist())
    elif isinstance(shape, Sphere):
        builder = make.ball(shape.radius)
    elif isinstance(shape, Capsule):
        builder = make.capsule_z(shape.half_height - shape.radius, shape.radius)
    elif isinstance(shape, Mesh):
        builder = make.trimesh(shape.vertices.astype(np.float32), shape.triangles.astype(np.uint32))
    else:
        builder = make.convex_hull(shape.vertices.astype(np.float32))
    return (
        builder.position(rapier_isometry(placed.matrix)).friction(0.5).restitution(0).density(1000)
    )


class RapierSimulator:
    """A scene simulated by Rapier on one thread with its defaults, except that no body sleeps."""

    def __init__(
        self, ground: list[BodySpec], items: list[BodySpec], masses: Sequence[float] = ()
    ) -> None:
        self.world = rapier.PhysicsWorld(gravity=(0, 0, -9.81))
        self.world.set_num_threads(1)
        for item in ground:
            self._add(rapier.RigidBody.fixed(), item, None)
        self.handles = [
            self._add(
                rapier.RigidBody.dynamic().can_sleep(False), item, masses[i] if masses else None
            )
            for i, item in enumerate(items)
        ]
        self.add_joints()
        self.world.step()

    def add_joints(self) -> None:
        """Join the bodies, before the first step. A scene of loose bodies has no joints."""

    def _add(self, body: Any, item: BodySpec, mass: float | None) -> Any:
        colliders = list(map(_rapier_collider, as_placed(item.shapes, "shapes")))
        colliders = [each.mass(mass) for each in colliders] if mass else colliders
        pose = rapier_isometry(pose_matrix(item.position, item.rotation, None))
        return self.world.add_body(body.position(pose), colliders=colliders)

    def run(self, seconds: float) -> None:
        """Simulate for `seconds`, at 60 steps a second."""
        for _ in range(round(60 * seconds)):
            self.world.step()

    def positions(self) -> np.ndarray:
        """Return the (n, 3) positions of the dynamic bodies."""
        return np.array([tuple(self.world.rigid_bodies[each].translation) for each in self.handles])


class JoltSimulator:
    """Hulls on boxes, simulated by Jolt through culverin with its defaults.

    Its fewest threads are two: one worker, and the caller, which works too.
    """

    def __init__(self, ground: list[BodySpec], items: list[BodySpec]) -> None:
        import culverin

        settings = {"gravity": (0, 0, -9.81), "max_bodies": 2 * len(items), "num_threads": 1}
        self.world = world = culverin.PhysicsWorld(settings=settings)
        for each in ground:
            size, kinds = (
                each.shapes.half_extents.tolist(),
                (culverin.SHAPE_BOX, culverin.MOTION_STATIC),
            )
            world.create_body(*self._pose(each), tuple(size), *kinds, friction=0.5)
        self.handles = [
            world.create_convex_hull(
                *self._pose(each), each.shapes.vertices.astype(np.float32).tobytes(), friction=0.5
            )
            for each in items
        ]
        world.step(1 / 60)

    @staticmethod
    def _pose(body: BodySpec) -> tuple[tuple[float, ...], tuple[float, ...]]:
        matrix = pose_matrix(body.position, body.rotation, None)
        w, x, y, z = quaternion_from_matrix(matrix[:3, :3]).tolist()
        return tuple(matrix[:3, 3].tolist()), (x, y, z, w)

    def run(self, seconds: float) -> None:
        """Simulate for `seconds`, at 60 steps a second."""
        for _ in range(round(60 * seconds)):
            self.world.step(1 / 60)

    def positions(self) -> np.ndarray:
        """Return the (n, 3) positions of the dynamic bodies."""
        return np.array([self.world.get_position(each) for each in self.handles])


class BlenderSimulator:
    """A scene simulated by Blender's own rigid-body world, which replaces the open file.

    Blender's defaults apply: 24 frames a second, with 10 substeps in each.
    """

    def __init__(self, ground: list[BodySpec], items: list[BodySpec]) -> None:
        reset_file()
        bpy.ops.rigidbody.world_add()
        scene = bpy.context.scene
        scene.rigidbody_world.collection = bpy.data.collections.new("Bodies")
        self._meshes: dict[Any, Any] = {}
        self._kinds: dict[Any, str] = {}
        self._parents: dict[Any, Any] = {}
        self.fixed = [self._add_body(item) for item in ground]
        self.objects = [self._add_body(item) for item in items]
        for obj in self._kinds:  # linking an object here gives it its rigid body settings
            scene.rigidbody_world.collection.objects.link(obj)
        bpy.context.view_layer.update()
        for obj, kind in self._kinds.items():
            obj.rigid_body.collision_shape = kind
            obj.rigid_body.type = "PASSIVE" if obj in self.fixed else "ACTIVE"
        for obj, compound in self._parents.items():  # parenting sooner makes a dependency cycle
            obj.parent = compound
        self.add_joints()
        for frame in (1, 2):
            scene.frame_set(frame)

    def add_joints(self) -> None:
        """Join the bodies, before the first step. A scene of loose bodies has no joints."""

    def _add_shape(self, placed: PlacedShape, matrix: np.ndarray) -> Any:
        """Add and return an object with the mesh of a shape, and note its collision shape."""
        shape = placed.shape
        if shape not in self._meshes:
            self._meshes[shape] = bpy.data.meshes.new("Shape")
            vertices, triangles = triangulate_shape(shape)
            self._meshes[shape].from_pydata(vertices.tolist(), [], triangles.tolist())
        obj = bpy.data.objects.new("Body", self._meshes[shape])
        obj.matrix_basis = matrix.T.tolist()
        bpy.context.collection.objects.link(obj)
        kinds = {Box: "BOX", Sphere: "SPHERE", Capsule: "CAPSULE", Mesh: "MESH"}
        self._kinds[obj] = kinds.get(type(shape), "CONVEX_HULL")
        return obj

    def _add_body(self, item: BodySpec) -> Any:
        """Add and return the object of one body. A body with several shapes is a compound."""
        shapes = as_placed(item.shapes, "shapes")
        pose = pose_matrix(item.position, item.rotation, None)
        if len(shapes) == 1:
            return self._add_shape(shapes[0], pose @ shapes[0].matrix)
        compound = self._add_shape(shapes[0], pose)
        self._kinds[compound] = "COMPOUND"
        for each in shapes:
            self._parents[self._add_shape(each, each.matrix)] = compound
        return compound

    def run(self, seconds: float) -> None:
        """Simulate for `seconds`, by advancing the scene one frame at a time."""
        scene = bpy.context.scene
        for _ in range(round(24 * seconds)):
            scene.frame_set(scene.frame_current + 1)

    def positions(self) -> np.ndarray:
        """Return the (n, 3) positions of the dynamic bodies."""
        return np.array([each.matrix_world.translation for each in self.objects])
