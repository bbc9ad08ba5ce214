"""Building a shot of `tests/reference/shots.py` as an ordinary Blender rigid body scene.

The scene has no Hitscan settings, so either program can bake it. It also has materials, a light
and a close-up camera, for pictures.
"""

import math
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector

from hitscan.core import Box, Capsule, Cylinder, Hull, Mesh, Sphere, mass_properties
from hitscan.core.fitting.wireframes import wireframe
from hitscan.core.geometry.shape import as_placed
from hitscan.core.geometry.transforms import pose_matrix, transform_points
from reference.overlaps import thickness
from reference.shots import FRAME_RATE, EverydayShot

_KINDS = {
    Box: "BOX",
    Sphere: "SPHERE",
    Capsule: "CAPSULE",
    Cylinder: "CYLINDER",
    Hull: "CONVEX_HULL",
    Mesh: "MESH",
}
_MARGIN = 0.04
"""Blender's collision margin, as a fraction of the thinnest body. It is its default for 1 m."""
_ANGULAR_DAMPING = 1 - math.exp(-0.1)
"""The fraction of its spin that a body loses in a second, as in `simulate_shot`."""
_PALETTE = (0.8, 0.45, 0.15), (0.7, 0.15, 0.1), (0.1, 0.35, 0.65), (0.85, 0.75, 0.5)
_GROUND, _MOVER = (0.35, 0.36, 0.38), (0.1, 0.5, 0.2)
_TO_CAMERA = Vector((0.55, -0.7, 0.45)).normalized()


def _material(colour: tuple[float, ...]) -> Any:
    """Return a new material of one colour, in renders and in the viewport."""
    material: Any = bpy.data.materials.new("Paint")
    material.diffuse_color, material.roughness = (*colour, 1), 0.4
    if tree := material.node_tree:
        tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (*colour, 1)
    return material


def _add_shape(target: Any, shape: Any, matrix: np.ndarray) -> None:
    """Add the faces that an artist would give a shape to a BMesh."""
    placement = Matrix(matrix.tolist())
    if isinstance(shape, Sphere):
        sizes: Any = {"u_segments": 32, "v_segments": 16, "radius": shape.radius}
        bmesh.ops.create_uvsphere(target, matrix=placement, **sizes)
    elif isinstance(shape, Cylinder):
        sizes = {"radius1": shape.radius, "radius2": shape.radius, "depth": 2 * shape.half_height}
        bmesh.ops.create_cone(target, cap_ends=True, segments=32, matrix=placement, **sizes)
    else:
        points, faces = wireframe(shape)
        vertices = [target.verts.new(each) for each in transform_points(matrix, points)]
        for face in faces:
            target.faces.new([vertices[each] for each in face])


class _SceneBuilder:
    """A builder of one shot's objects, which share their meshes as linked duplicates do."""

    def __init__(self, shot: EverydayShot) -> None:
        self._shot, self._meshes = shot, dict[Any, Any]()
        self._settings: dict[Any, dict[str, Any]] = {}
        self._compounds: dict[Any, Any] = {}

    def _mesh(self, shapes: Any) -> Any:
        """Return the mesh of one shape or several, which has one material slot."""
        placed = as_placed(shapes, "shapes")
        key = tuple(each.shape for each in placed)
        if key not in self._meshes:
            mesh, edited = bpy.data.meshes.new("Shape"), bmesh.new()
            for each in placed:
                _add_shape(edited, each.shape, each.matrix)
            edited.to_mesh(mesh)
            edited.free()
            if isinstance(key[0], Sphere | Capsule | Mesh):
                mesh.shade_smooth()
            mesh.materials.append(None)
            self._meshes[key] = mesh
        return self._meshes[key]

    def add(
        self, name: str, shapes: Any, matrix: np.ndarray, material: Any, **settings: Any
    ) -> Any:
        """Add and return an object whose rigid body will have some settings."""
        placed = as_placed(shapes, "shapes")
        added = bpy.data.objects.new(name, self._mesh(shapes))
        added.matrix_basis = Matrix(matrix.tolist())
        added.material_slots[0].link = "OBJECT"
        added.material_slots[0].material = material
        bpy.context.collection.objects.link(added)
        kind = "COMPOUND" if len(placed) > 1 else _KINDS[type(placed[0].shape)]
        self._settings[added] = {"collision_shape": kind, **settings}
        for each in placed if len(placed) > 1 else ():
            part = self.add(f"{name} Part", each.shape, each.matrix, None, type="PASSIVE")
            part.hide_render, part.display_type, self._compounds[part] = True, "WIRE", added
        return added

    def add_rigid_bodies(self) -> None:
        """Give the scene a rigid body world, and each object its rigid body."""
        scene, shot = bpy.context.scene, self._shot
        bpy.ops.rigidbody.world_add()
        world = scene.rigidbody_world
        world.collection, world.point_cache.frame_end = (
            bpy.data.collections.new("RigidBodyWorld"),
            scene.frame_end,
        )
        for each in self._settings:  # being in that collection gives an object its rigid body
            world.collection.objects.link(each)
        bpy.context.view_layer.update()
        shapes = (each.shape for body in shot.bodies for each in as_placed(body.shapes, "shapes"))
        common = {"use_margin": True, "collision_margin": _MARGIN * min(map(thickness, shapes))}
        # Two rigid bodies multiply their values.
        common |= {"friction": shot.friction**0.5, "restitution": shot.restitution**0.5}
        for each, settings in self._settings.items():
            for name, value in (common | settings).items():
                setattr(each.rigid_body, name, value)
        for part, compound in self._compounds.items():  # any sooner, it makes a dependency cycle
            part.parent = compound


def _key_motion(target: Any, matrices: list[np.ndarray]) -> None:
    """Give an object a key at each frame, from frame 1 on, at which it starts, stops or moves."""
    preferences = bpy.context.preferences.edit
    usual = preferences.keyframe_new_interpolation_type
    preferences.keyframe_new_interpolation_type = "LINEAR"
    for index, matrix in enumerate(matrices):
        if any((each != matrix).any() for each in matrices[max(index - 1, 0) : index + 2]):
            target.matrix_basis = Matrix(matrix.tolist())
            for path in ("location", "rotation_euler"):
                target.keyframe_insert(path, frame=index + 1)
    preferences.keyframe_new_interpolation_type = usual


def aim_camera(points: np.ndarray) -> None:
    """Move the scene's camera so that some points fill its view."""
    camera: Any = bpy.context.scene.camera
    lower, upper = points.min(axis=0), points.max(axis=0)
    distance = 2.1 * float(np.linalg.norm(upper - lower))
    camera.location = Vector((lower + upper) / 2) + distance * _TO_CAMERA
    camera.rotation_euler = _TO_CAMERA.to_track_quat("Z", "Y").to_euler()
    camera.data.clip_start, camera.data.clip_end = distance / 100, distance * 100


def _add_camera_and_light(shot: EverydayShot) -> None:
    """Add a sun, a grey sky, and a camera that shows the bodies where they start."""
    scene: Any = bpy.context.scene
    sun: Any = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.rotation_euler = 3, (0.7, 0.2, -0.3)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = 0.3, 0.33, 0.38
    for each in (sun, scene.camera):
        scene.collection.objects.link(each)
    size = np.abs(as_placed(shot.bodies[0].shapes, "shapes")[0].shape.bounds).max()
    centres = np.array([each.position for each in shot.bodies])
    aim_camera(np.vstack([centres - size, centres + size]))


def build_shot(shot: EverydayShot) -> list[Any]:
    """Replace the open file with a shot, which starts at frame 1. Return its dynamic objects."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene, builder = bpy.context.scene, _SceneBuilder(shot)
    scene.render.fps, scene.frame_end = FRAME_RATE, 1 + shot.seconds * FRAME_RATE
    ground, paints = _material(_GROUND), list(map(_material, _PALETTE))
    for shapes, *pose in shot.ground:
        builder.add("Ground", shapes, pose_matrix(*pose, None), ground, type="PASSIVE")
    for shape, matrix_at in shot.movers:
        animated = {"type": "PASSIVE", "kinematic": True}
        mover = builder.add("Mover", shape, matrix_at(0), _material(_MOVER), **animated)
        _key_motion(mover, [matrix_at(frame / FRAME_RATE) for frame in range(scene.frame_end)])
    settings: dict[str, Any] = {"linear_damping": 0, "angular_damping": _ANGULAR_DAMPING}
    settings["use_deactivation"] = settings["use_start_deactivated"] = shot.starts_asleep
    bodies = [
        builder.add(
            f"Body {index:04}",
            shapes,
            pose_matrix(*pose, None),
            paints[index % len(paints)],
            mass=mass_properties(shapes, shot.density).mass,
            **settings,
        )
        for index, (shapes, *pose) in enumerate(shot.bodies)
    ]
    builder.add_rigid_bodies()
    _add_camera_and_light(shot)
    scene.frame_set(1)
    return bodies


def played_matrices(bodies: list[Any]) -> np.ndarray:
    """Play the scene's frames, and return the bodies' world matrices as (frames, bodies, 4, 4)."""
    scene, frames = bpy.context.scene, []
    rows = {each: row for row, each in enumerate(scene.objects)}
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        frames.append(np.empty(16 * len(rows), np.float32))
        scene.objects.foreach_get("matrix_world", frames[-1])
    matrices = np.reshape(frames, (len(frames), -1, 4, 4)).swapaxes(2, 3)
    return matrices[:, [rows[each] for each in bodies]]
