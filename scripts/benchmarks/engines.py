"""One scene of rigid bodies in each of three engines, all with friction 0.5 and no bounce."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
import rapier3d as rapier

from hitscan.core import Box, Capsule, Mesh, Sphere
from hitscan.core.fitting.wireframes import surface_of
from hitscan.core.geometry.shape import PlacedShape, as_placed
from hitscan.core.geometry.transforms import pose_matrix, quaternion_of
from reference.stacks import Item, run, world_of

from .levels import clear


class Hitscan:
    """With its defaults, but that nothing sleeps."""

    def __init__(self, ground: list[Item], items: list[Item], masses: Sequence[float] = ()) -> None:
        self.world, self.bodies = world_of(items, ground)
        for body, mass in zip(self.bodies, masses, strict=False):
            body.mass = mass
        for body in self.bodies:
            body.can_sleep = False
        self.world.step()

    def run(self, seconds: float) -> None:
        """Step at 60 a second."""
        run(self.world, seconds)

    def positions(self) -> np.ndarray:
        """Of the dynamic bodies."""
        return self.world.states(self.bodies).matrix[:, :3, 3]


def _isometry(matrix: np.ndarray) -> Any:
    rotation = rapier.Rotation3.from_quaternion(*quaternion_of(matrix[:3, :3]).tolist())
    return rapier.Isometry3(tuple(matrix[:3, 3].tolist()), rotation)


def _rapier_collider(placed: PlacedShape) -> Any:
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
    return builder.position(_isometry(placed.matrix)).friction(0.5).restitution(0).density(1000)


class Rapier:
    """With its defaults, on one thread."""

    def __init__(self, ground: list[Item], items: list[Item], masses: Sequence[float] = ()) -> None:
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
        self.world.step()

    def _add(self, body: Any, item: Item, mass: float | None) -> Any:
        colliders = list(map(_rapier_collider, as_placed(item.shapes, "shapes")))
        colliders = [each.mass(mass) for each in colliders] if mass else colliders
        pose = _isometry(pose_matrix(item.position, item.rotation, None))
        return self.world.add_body(body.position(pose), colliders=colliders)

    def run(self, seconds: float) -> None:
        """Step at 60 a second."""
        for _ in range(round(60 * seconds)):
            self.world.step()

    def positions(self) -> np.ndarray:
        """Of the dynamic bodies."""
        return np.array([tuple(self.world.rigid_bodies[each].translation) for each in self.handles])


class Blender:
    """Its own simulation with its defaults: 10 substeps in each of 24 frames a second."""

    def __init__(self, ground: list[Item], items: list[Item]) -> None:
        clear()
        bpy.ops.rigidbody.world_add()
        scene = bpy.context.scene
        scene.rigidbody_world.collection = bpy.data.collections.new("Bodies")
        self._meshes: dict[Any, Any] = {}
        self._kinds: dict[Any, str] = {}
        self._parents: dict[Any, Any] = {}
        fixed = [self._add(item) for item in ground]
        self.objects = [self._add(item) for item in items]
        for made in self._kinds:  # which gives them their settings
            scene.rigidbody_world.collection.objects.link(made)
        bpy.context.view_layer.update()
        for made, kind in self._kinds.items():
            made.rigid_body.collision_shape = kind
            made.rigid_body.type = "PASSIVE" if made in fixed else "ACTIVE"
        for made, whole in self._parents.items():  # any sooner, Blender would see a cycle
            made.parent = whole
        for frame in (1, 2):
            scene.frame_set(frame)

    def _object(self, placed: PlacedShape, matrix: np.ndarray) -> Any:
        shape = placed.shape
        if shape not in self._meshes:
            self._meshes[shape] = bpy.data.meshes.new("Shape")
            vertices, triangles = surface_of(shape)
            self._meshes[shape].from_pydata(vertices.tolist(), [], triangles.tolist())
        made = bpy.data.objects.new("Body", self._meshes[shape])
        made.matrix_basis = matrix.T.tolist()
        bpy.context.collection.objects.link(made)
        kinds = {Box: "BOX", Sphere: "SPHERE", Capsule: "CAPSULE", Mesh: "MESH"}
        self._kinds[made] = kinds.get(type(shape), "CONVEX_HULL")
        return made

    def _add(self, item: Item) -> Any:
        shapes = as_placed(item.shapes, "shapes")
        pose = pose_matrix(item.position, item.rotation, None)
        if len(shapes) == 1:
            return self._object(shapes[0], pose @ shapes[0].matrix)
        whole = self._object(shapes[0], pose)
        self._kinds[whole] = "COMPOUND"
        for each in shapes:
            self._parents[self._object(each, each.matrix)] = whole
        return whole

    def run(self, seconds: float) -> None:
        """Play frame by frame."""
        scene = bpy.context.scene
        for _ in range(round(24 * seconds)):
            scene.frame_set(scene.frame_current + 1)

    def positions(self) -> np.ndarray:
        """Of the dynamic bodies."""
        return np.array([each.matrix_world.translation for each in self.objects])
