"""Noticing when a mesh with no rigid body changes a simulation, or would have changed it."""

import numpy as np
from bpy.types import Object

from ...core import Body, Capsule, Sphere, World
from ...core.geometry.convex import CUBE_CORNERS
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...formats.messages import format_names
from ...scene.assets.motion import explicit_motion_type
from ...scene.physics.poses import invert_affine
from ...scene.physics.settings import PROBE_FRACTION
from .readback import begun_contacts, matrix_reader

_AXES = np.vstack([np.eye(3), -np.eye(3)])


def is_plain(source: Object) -> bool:
    """Return whether an object has no rigid body, and no Motion of its own."""
    return source.rigid_body is None and explicit_motion_type(source) is None


def _probe_points(body: Body) -> Array:
    """Return points in a body's space that lie just inside the extremes of its shapes."""
    to_body, found = invert_affine(body.matrix), []
    for member in body.members:
        for placed in member.shapes:
            if isinstance(shape := placed.shape, Sphere | Capsule):
                points = _AXES * shape.bounds[1]
            else:
                vertices: Array = shape.vertices  # type: ignore[attr-defined]
                points = vertices[np.unique((CUBE_CORNERS @ vertices.T).argmax(axis=1))]
            centre = points.mean(axis=0)
            inset = centre + PROBE_FRACTION * (points - centre)
            found.append(transform_points(to_body @ member.matrix @ placed.matrix, inset))
    return np.vstack(found)


class ContactWatch:
    """A record of which meshes with no rigid body have stopped one of Blender's rigid bodies."""

    def __init__(self, world: World, plain: list[Body], rigid_bodies: list[Body]) -> None:
        self._world, self._names = world, dict[str, None]()
        self._untouched = {each.id: each.name for each in plain}
        size = 1 + max(each.id for each in (*plain, *rigid_bodies))
        self._is_untouched, self._is_rigid = np.zeros((2, size + 1), bool)
        self._is_untouched[[*self._untouched]] = True
        self._is_rigid[[each.id for each in rigid_bodies]] = True

    def after_step(self) -> None:
        """Note the contacts that began in the world's last step."""
        for a, b in begun_contacts(self._world) if self._untouched else ():
            for own, other in (a, b), (b, a):
                is_new = self._is_untouched.take(own, mode="clip")
                is_new &= self._is_rigid.take(other, mode="clip")
                for body_id in dict.fromkeys(own[is_new].tolist()):
                    self._names[self._untouched.pop(body_id)] = None
                    self._is_untouched[body_id] = False

    @property
    def warnings(self) -> list[str]:
        """One warning that names the meshes that were touched, or none."""
        text = (
            "rigid bodies hit meshes that have none, which Blender would pass through; "
            "switch off Plain Meshes Collide to do the same"
        )
        return [f"{text}: {format_names([*self._names])}"] if self._names else []


class PassageWatch:
    """A record of which of the meshes that are no obstacles a body has passed into.

    After each step, it traces the paths of a few points of each body. `still` is a world of those
    meshes that stand still, and `moving` has each of the others alone in a world of its own.
    """

    def __init__(self, world: World, bodies: list[Body], still: World, moving: list[World]) -> None:
        self._read_matrices, self._names = matrix_reader(world, bodies), dict[str, None]()
        self._still, self._moving = still, {each: each.bodies[0].matrix for each in moving}
        points = list(map(_probe_points, bodies))
        self._rows = np.repeat(np.arange(len(bodies)), list(map(len, points)))
        self._local_points = np.vstack(points)
        self._points = self._world_points()

    def _world_points(self) -> Array:
        matrices = self._read_matrices()[self._rows]
        points: Array = np.einsum("nij,nj->ni", matrices[:, :3, :3], self._local_points)
        points += matrices[:, :3, 3]
        return points

    def _trace(self, meshes: World, starts: Array) -> None:
        """Note the bodies of `meshes` that lie between `starts` and the points' present places."""
        has_moved = (starts != self._points).any(axis=1) & np.isfinite(self._points).all(axis=1)
        if has_moved.any():
            hits = meshes.trace_batch(starts[has_moved], self._points[has_moved])
            for body_id in np.unique(hits.body[hits.blocking_hit]).tolist():
                self._names[meshes.body(body_id).name] = None

    def after_step(self) -> None:
        """Note the meshes that a body has crossed since the last call."""
        starts, self._points = self._points, self._world_points()
        self._trace(self._still, starts)
        for meshes, previous in self._moving.items():
            [body] = meshes.bodies
            if body.name not in self._names:
                matrix = self._moving[meshes] = body.matrix
                self._trace(meshes, transform_points(matrix @ np.linalg.pinv(previous), starts))

    @property
    def warnings(self) -> list[str]:
        """One warning that names the meshes that were passed through, or none."""
        text = (
            "bodies passed through meshes that have no rigid body; "
            "switch on Plain Meshes Collide to make them obstacles"
        )
        return [f"{text}: {format_names([*self._names])}"] if self._names else []
