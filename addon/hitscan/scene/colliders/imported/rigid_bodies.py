"""Reading the collision shapes that Blender's own simulation gives a rigid body.

A primitive is as large as the object's bounds, but is centred on its origin, and stays round under
non-uniform scale. With half-extents (x, y, z), r = max(x, y), and the scale (X, Y, Z):

    sphere     radius max(x, y, z) X
    capsule    radius r Y               half segment (z - r) Z
    cylinder   radius r X               half height z Z
    cone       radius r (X + Y) / 2     half height z Z

A part of a compound takes the compound's scale, along the part's own axes, in place of its own
scale. Two things that Blender does are not reproduced: the collision margin, and the inversion of a
mirrored body's shape through its origin, away from its mesh.
"""

import itertools

import numpy as np
from bpy.types import Object

from ....core import Box, Capsule, Cylinder, Hull, InputError, Shape, Sphere
from ....core.fitting.imported_shapes import ImportedShape, import_shape
from ....core.geometry.convex import CYLINDER_CORNERS, CYLINDER_SIDES
from ....core.geometry.transforms import polar_decompose
from ....core.runtime.arrays import Array
from ....core.settings import MIN_THICKNESS, UNIFORM_SCALE_TOLERANCE
from ...common.evaluation import (
    evaluated_object,
    overridden_properties,
    read_mesh,
    world_matrix_in_metres,
)
from ...common.hierarchy import Recursion, depth_first, run_recursion
from ...common.relations import Relations

_DEFORM_MODIFIERS = frozenset(
    "ARMATURE CAST CLOTH COLLISION CORRECTIVE_SMOOTH CURVE DISPLACE HOOK LAPLACIANDEFORM "  # noqa: SIM905
    "LAPLACIANSMOOTH LATTICE MESH_CACHE MESH_DEFORM PARTICLE_SYSTEM SHRINKWRAP SIMPLE_DEFORM "
    "SMOOTH SOFT_BODY SURFACE SURFACE_DEFORM WARP WAVE".split()
)
"""The types of the modifiers that only move vertices."""

PRIMITIVE_KINDS = frozenset({"BOX", "SPHERE", "CAPSULE", "CYLINDER", "CONE"})
"""The collision shapes that Blender sizes by an object's bounds."""

_CONE_CORNERS = np.vstack([CYLINDER_CORNERS[:CYLINDER_SIDES], (0, 0, 1)])


def _direct_parts(body: Object, relations: Relations) -> list[Object]:
    """Return the children that are parts of a Compound rigid body; [] for any other object."""
    if body.rigid_body is None or body.rigid_body.collision_shape != "COMPOUND":
        return []
    return [child for child in relations.children(body) if child.rigid_body]


def compound_parts(body: Object, relations: Relations) -> list[Object]:
    """Return the objects inside a Compound rigid body, at any depth; [] for any other object."""
    return list(depth_first([body], lambda each: _direct_parts(each, relations)))[1:]


def _simulated_mesh(body: Object, *, needs_faces: bool) -> tuple[Array, Array]:
    """Return the (vertices, triangles) with which an object collides in Blender's own physics.

    Its rigid body's Source setting chooses: Base is the mesh with no modifiers, Final has them all,
    and Deform has those before the first that does more than move vertices. If `needs_faces` is
    true, a mesh with no faces is refused.
    """
    source = body.rigid_body.mesh_source
    if source == "BASE":
        return read_mesh(body, needs_faces=needs_faces)
    active = [each for each in body.modifiers if each.show_viewport and source == "DEFORM"]
    ignored = itertools.dropwhile(lambda each: each.type in _DEFORM_MODIFIERS, active)
    with overridden_properties((each, "show_viewport", False) for each in ignored):
        return read_mesh(evaluated_object(body), needs_faces=needs_faces)


def primitive_shape(kind: str, half_extents: Array, scale: Array) -> Shape:
    """Return Blender's primitive for local half-extents and a scale. A cone becomes a hull."""

    def clamped(*sizes: float) -> list[float]:
        return [max(size, MIN_THICKNESS / 2) for size in sizes]

    radius, height = max(half_extents[:2]), half_extents[2]
    if kind == "BOX":
        return Box(clamped(*(half_extents * scale)))
    if kind == "SPHERE":
        return Sphere(*clamped(half_extents.max() * scale[0]))
    if kind == "CAPSULE":
        [scaled] = clamped(radius * scale[1])
        return Capsule(scaled, scaled + max(height - radius, 0) * scale[2])
    if kind == "CYLINDER":
        return Cylinder(*clamped(radius * scale[0], height * scale[2]))
    radius, height = clamped(radius * scale[:2].mean(), height * scale[2])
    return Hull(_CONE_CORNERS * (radius, radius, height))


def _body_shapes(
    body: Object, pose: Array, stretch: Array, relations: Relations
) -> Recursion[list[ImportedShape]]:
    """Return a rigid body's shapes, placed by the rigid `pose` and scaled by the 3x3 `stretch`."""
    kind = body.rigid_body.collision_shape
    if kind == "COMPOUND":
        shapes = []
        for part in _direct_parts(body, relations):
            shapes += yield _part_shapes(part, pose, stretch, relations)
        return shapes
    if kind in {"CONVEX_HULL", "MESH"}:
        mesh, matrix = _simulated_mesh(body, needs_faces=kind == "MESH"), pose.copy()
        matrix[:3, :3] = pose[:3, :3] @ stretch
        return [import_shape(kind.removeprefix("CONVEX_"), *mesh, matrix)._replace(flaw=None)]
    half_extents = np.ptp(read_mesh(evaluated_object(body), needs_faces=False)[0], axis=0) / 2
    shape = primitive_shape(kind, half_extents, np.linalg.norm(stretch, axis=0))
    return [ImportedShape("HULL" if kind == "CONE" else kind, shape.at(matrix=pose))]


def _part_shapes(
    part: Object, pose: Array, stretch: Array, relations: Relations
) -> Recursion[list[ImportedShape]]:
    """Return the shapes of one part of a compound, given the compound's `pose` and `stretch`."""
    try:
        local = np.linalg.solve(
            world_matrix_in_metres(part.parent, 1), world_matrix_in_metres(part, 1)
        )
    except np.linalg.LinAlgError:
        raise InputError(f"'{part.parent.name}' is scaled to nothing") from None
    rotation, own_stretch = polar_decompose(local[:3, :3])
    mirror = np.diag([np.sign(np.linalg.det(stretch)), 1, 1])
    local[:3, :3], local[:3, 3] = mirror @ rotation @ mirror, stretch @ local[:3, 3]
    is_scaled = np.abs(own_stretch - np.eye(3)).max() > UNIFORM_SCALE_TOLERANCE
    flaw = f"has the scaled part '{part.name}', whose scale is ignored, as Blender ignores it"
    shapes = yield _body_shapes(part, pose @ local, stretch, relations)
    return [shape._replace(flaw=flaw) for shape in shapes] if is_scaled else shapes


def rigid_body_shapes(body: Object, unit: float, relations: Relations) -> list[ImportedShape]:
    """Return the shapes that Blender simulates a rigid body with, in its `rigid_frame`, in metres.

    Call it inside `force_evaluation` of the body and its parts.
    """
    stretch = polar_decompose(world_matrix_in_metres(body, unit)[:3, :3])[1]
    shapes = run_recursion(_body_shapes(body, np.eye(4), stretch, relations))
    if not shapes:
        raise InputError("it is a compound rigid body, but none of its children is a rigid body")
    return shapes
