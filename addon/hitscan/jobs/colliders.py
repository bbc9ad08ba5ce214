"""Convert to Colliders, and Remove Colliders."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import bpy
import numpy as np
from bpy.types import Object

from ..core import (
    Body,
    InputError,
    Mesh,
    PlacedShape,
    fit_box,
    fit_capsule,
    fit_cylinder,
    fit_hull,
    fit_sphere,
)
from ..core.geometry.transforms import has_zero_scale, transform_points
from ..core.runtime.arrays import Array
from ..scene.collider_objects import add_collider, delete_colliders, rigid_frame
from ..scene.mirror import Mirror, mirror_of
from ..scene.ownership import colliders_of, is_collider, is_editable, mend
from ..scene.units import rows_of

_FITTERS: dict[str, Callable[[Array], PlacedShape]] = {
    "BOX": fit_box,
    "SPHERE": fit_sphere,
    "CAPSULE": fit_capsule,
    "CYLINDER": fit_cylinder,
    "HULL": fit_hull,
}


@dataclass
class Conversion:
    """The colliders that were made, and why any object got none."""

    colliders: list[Object] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _props_among(objects: Iterable[Object]) -> list[Object]:
    """The objects, each once, with a collider standing for its prop."""
    props = (each.parent if is_collider(each) else each for each in objects)
    return [prop for prop in dict.fromkeys(props) if prop is not None]


def _surface(bodies: list[Body], frame: Array) -> tuple[Array, Array]:
    """The vertices and triangles of the bodies' meshes, as one, in a frame."""
    all_vertices, all_triangles, count = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    to_frame = np.linalg.inv(frame)
    for body in bodies:
        for placed in body.complex:
            matrix, mesh = to_frame @ body.matrix @ placed.matrix, placed.shape
            if isinstance(mesh, Mesh) and not mesh.is_empty and not has_zero_scale(matrix):
                used, triangles = np.unique(mesh.triangles, return_inverse=True)
                winding = -1 if np.linalg.det(matrix) < 0 else 1
                all_vertices.append(transform_points(matrix, mesh.vertices[used]))
                all_triangles.append(triangles.reshape(-1, 3)[:, ::winding] + count)
                count += len(used)
    return np.concatenate(all_vertices), np.concatenate(all_triangles)


def _fit(prop: Object, kind: str, mirror: Mirror) -> PlacedShape:
    """The shape for a prop, in its rigid frame."""
    if not is_editable(prop):
        raise InputError(
            mirror.problem_with(prop)
            or f"'{prop.name}' is linked from another file: make its colliders there"
        )
    bodies = mirror.bodies_of(prop)
    if bodies and not has_zero_scale(np.array(rows_of(prop.matrix_world))):
        vertices, triangles = _surface(bodies, rigid_frame(prop, mirror.unit))
        if len(triangles):
            return Mesh(vertices, triangles).at() if kind == "MESH" else _FITTERS[kind](vertices)
    reason = "has no faces" if prop.visible_get() else "is hidden"
    raise InputError(mirror.problem_with(prop) or f"'{prop.name}' is skipped: it {reason}")


def convert(objects: Iterable[Object] | None, kind: str) -> Conversion:
    """Give each object one collider around all that it shows, in place of those it has.

    With no objects named, that is every object that has faces.
    """
    scene = bpy.context.scene
    mend(scene.objects)
    mirror, result = mirror_of(scene), Conversion()
    if objects is None:
        objects = [each for each in scene.objects if mirror.bodies_of(each)]
    shapes = {}
    for prop in _props_among(objects):
        try:
            shapes[prop] = _fit(prop, kind, mirror)
        except InputError as error:
            result.warnings.append(str(error))
    delete_colliders([collider for prop in shapes for collider in colliders_of(prop)])
    result.colliders = [add_collider(prop, kind, shapes[prop], mirror.unit) for prop in shapes]
    return result


def remove(objects: Iterable[Object]) -> int:
    """Remove these colliders and the colliders of these props. Returns how many there were."""
    objects = list(objects)
    mend(objects)
    found = [each for each in objects if is_collider(each)]
    found += [collider for each in objects if is_editable(each) for collider in colliders_of(each)]
    doomed = [collider for collider in dict.fromkeys(found) if is_editable(collider)]
    delete_colliders(doomed)
    return len(doomed)
