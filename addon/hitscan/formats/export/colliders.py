"""Converting the shapes of a world's bodies into colliders that an engine can hold."""

import functools
import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from ...core import Body, Box, Capsule, Cylinder, Mesh, PhysicalMaterial, Profile, Shape, Sphere
from ...core.colliders.records import FALLBACK, SIMPLE
from ...core.fitting import wireframes
from ...core.fitting.hulls import fit_hull
from ...core.fitting.rescaling import nearest_primitive
from ...core.geometry.shape import MESH, PlacedShape
from ...core.geometry.transforms import has_zero_scale
from ...core.runtime.arrays import Array
from ...core.voxels.grid_queries import Voxels
from .losses import Loss
from .meshes import ExportMesh, clean_triangles, divide_long_edges
from .settings import SHAPE_TOLERANCE, SHORTEST_CAPSULE

ColliderKind: TypeAlias = Literal["box", "sphere", "capsule", "cylinder", "hull", "mesh"]

_PRIMITIVES: dict[type[Shape], ColliderKind] = {
    Box: "box",
    Sphere: "sphere",
    Capsule: "capsule",
    Cylinder: "cylinder",
}
ALL_PRIMITIVES = frozenset(_PRIMITIVES.values())


@dataclass(frozen=True)
class ShapeLimits:
    """The collision shapes that an engine can hold. Any other is exported as a convex hull."""

    primitives: frozenset[ColliderKind]
    """The kinds of primitive that the engine has."""
    max_hull_vertices: int | None
    """The most vertices that a hull may have, or None for no limit."""
    why_no_mesh_colliders: str | None = None
    """The reason to warn with when a mesh collider must become a hull, or None if it need not.
    An object that collides as its own mesh is not affected."""
    why_no_mesh_triggers: str | None = None
    """The reason to warn with when a trigger's mesh must become a hull, or None if it need not."""
    max_edge: float = math.inf
    """The length in metres above which the edge of a collision triangle is divided."""


@dataclass(frozen=True, eq=False)
class ExportCollider:
    """One collision shape to export, with its transform and its physical material."""

    kind: ColliderKind
    mesh: ExportMesh
    """The shape's triangles.

    A primitive's are centred on the origin, lie along Z, and reach its `half_extents`.
    """
    matrix: Array
    """The 4x4 matrix from the shape's space to the scene's, in metres.

    A primitive's has no scale.
    """
    material: PhysicalMaterial
    is_trigger: bool
    source: str
    """The name of the collider object, or of the object whose own mesh this is."""
    profile: Profile
    is_double_sided: bool
    """Whether the triangles of a mesh are hit from behind."""
    bone: str | None
    """The name of the bone that the shape follows, or None."""
    properties: dict[str, Any] = field(default_factory=dict)
    """The custom properties of the collider object."""

    @property
    def half_extents(self) -> Array:
        """The half extents of a primitive in metres.

        For a round one, x is the radius and z the half-height to the tip.
        """
        half: Array = self.mesh.vertices.max(axis=0)
        return half


def tessellate(shape: Shape) -> ExportMesh:
    """Return a shape's surface as a triangle mesh.

    A round shape gets the facets of its wireframe.
    """
    return ExportMesh(*wireframes.triangulate_shape(shape))


def _bake_scale(shape: Shape, matrix: Array) -> PlacedShape | None:
    """Return a primitive with no scale in its matrix, or None if `matrix` distorts it.

    A capsule with almost no straight part becomes a sphere.
    """
    if (placed := nearest_primitive(shape, matrix, SHAPE_TOLERANCE)) is None:
        return None
    sized = placed.shape
    if isinstance(sized, Capsule) and sized.half_height < sized.radius * (1 + SHORTEST_CAPSULE):
        sized = Sphere(sized.half_height)
    # Unreal measures a sphere by its bounds, which a rotated wireframe does not reach.
    return sized.at(matrix[:3, 3]) if isinstance(sized, Sphere) else placed


class ColliderConverter:
    """A converter from bodies to the colliders that one engine can hold.

    A shape that is placed many times is converted once.
    """

    def __init__(self, limits: ShapeLimits, *, match_unreal: bool) -> None:
        self._limits = limits
        self.losses: list[Loss] = []
        """The conversions that a player could notice."""
        self._match_unreal = match_unreal
        self._roles = SIMPLE if match_unreal else SIMPLE | FALLBACK
        self._voxel_meshes: dict[Voxels, Mesh] = {}
        self._divisions: dict[tuple[ExportMesh, float], ExportMesh] = {}
        self._hulls: dict[Shape, tuple[ExportMesh, Array]] = {}
        self._meshes: dict[tuple[Mesh, tuple[int, ...]], dict[int, ExportMesh]] = {}

    def convert_body(self, body: Body, *, is_dynamic: bool = False) -> list[ExportCollider]:
        """Return the colliders for the shapes of a body that a simple trace hits.

        A dynamic body's are all convex.
        """
        if body.profile.enabled == "none" or has_zero_scale(body.matrix):
            return []
        shapes = [part.placed for part in body.parts if part.roles & self._roles]
        if is_dynamic and shapes:
            shapes = [each for each in body.shapes if each.shape.kind < MESH] or shapes
        return [
            collider for each in shapes for collider in self._convert_shape(each, body, is_dynamic)
        ]

    def _convert_shape(
        self, placed: PlacedShape, body: Body, is_dynamic: bool
    ) -> list[ExportCollider]:
        """Return the colliders for one shape of a body: a primitive, a hull, or a mesh for each
        physical material.
        """
        shape, trigger, is_own_mesh = placed.shape, body.profile.is_trigger, placed in body.complex
        if isinstance(shape, Voxels):
            shape = self._voxel_mesh(shape, placed.name)
        matrix, material = body.matrix @ placed.matrix, placed.material or body.material
        name = body.name if is_own_mesh else placed.name
        reason = self._why_convex(trigger=trigger, is_own_mesh=is_own_mesh, is_dynamic=is_dynamic)
        make = functools.partial(
            ExportCollider,
            is_trigger=trigger,
            source=name,
            profile=body.profile,
            is_double_sided=body.parts[0].double_sided or not self._match_unreal,
            bone=placed.bone,
        )
        if isinstance(shape, Mesh) and not reason:
            materials = [each or material for each in placed.slot_materials] or [material]
            return [
                make("mesh", self._divided(piece, matrix), matrix, materials[slot])
                for slot, piece in self._split_by_material(shape, materials).items()
            ]
        kind = _PRIMITIVES.get(type(shape))
        if kind in self._limits.primitives and (kept := _bake_scale(shape, matrix)):
            kind = _PRIMITIVES[type(kept.shape)]
            return [make(kind, tessellate(kept.shape), kept.matrix, material)]
        if isinstance(shape, Mesh):
            message = f"'{name}' is exported as its convex hull, which fills any hollows: {reason}"
            self.losses.append(Loss("hollows", name, message))
        elif isinstance(shape, Sphere | Capsule):
            message = f"'{name}' is exported as a hull, which lies up to 4% inside its curve"
            self.losses.append(Loss("curve", name, message))
        mesh, hull_matrix = self._hull(shape)
        return [make("hull", mesh, matrix @ hull_matrix, material)]

    def _divided(self, mesh: ExportMesh, matrix: Array) -> ExportMesh:
        """Return a collision mesh with no edge that `matrix` makes too long for the engine."""
        limit = self._limits.max_edge / np.abs(matrix[:3, :3]).max()
        if mesh.diagonal <= limit:
            return mesh
        limit = 2.0 ** math.floor(math.log2(limit))  # so that copies of like size share a result
        if (mesh, limit) not in self._divisions:
            self._divisions[mesh, limit] = divide_long_edges(mesh, limit)
        return self._divisions[mesh, limit]

    def _voxel_mesh(self, voxels: Voxels, name: str) -> Mesh:
        """Return the outer surface of a voxel shape as a mesh, since no engine has a shape for
        voxels.
        """
        if len(voxels.unloaded_chunks):
            message = f"'{name}' has unloaded chunks, which are exported as solid"
            self.losses.append(Loss("unloaded_chunks", name, message))
        if voxels not in self._voxel_meshes:
            vertices, triangles, slots = voxels.surface_mesh()
            self._voxel_meshes[voxels] = Mesh(vertices, triangles, slots=slots)
        return self._voxel_meshes[voxels]

    def _why_convex(self, *, trigger: bool, is_own_mesh: bool, is_dynamic: bool) -> str | None:
        """Return the reason why a mesh must be exported as its convex hull, or None if it can stay
        a mesh.
        """
        if self._limits.why_no_mesh_colliders and not is_own_mesh:
            return self._limits.why_no_mesh_colliders
        if self._limits.why_no_mesh_triggers and trigger:
            return self._limits.why_no_mesh_triggers
        return "a dynamic body must be convex, so give it colliders" if is_dynamic else None

    def _hull(self, shape: Shape) -> tuple[ExportMesh, Array]:
        """Return a shape's convex hull within the engine's vertex limit, and the 4x4 matrix from
        the hull's space to the shape's.
        """
        if shape not in self._hulls:
            outline = tessellate(shape)
            points = outline.vertices[np.unique(outline.triangles)]
            limit = self._limits.max_hull_vertices
            if isinstance(shape, Mesh) or len(points) > (limit or len(points)):
                fitted = fit_hull(points, max_vertices=limit)
                self._hulls[shape] = tessellate(fitted.shape), fitted.matrix
            else:
                self._hulls[shape] = outline, np.eye(4)
        return self._hulls[shape]

    def _split_by_material(
        self, mesh: Mesh, materials: list[PhysicalMaterial]
    ) -> dict[int, ExportMesh]:
        """Split a mesh by physical material, and return each piece under its material's slot.

        Materials that differ only in name count as one, under the first such slot.
        """
        values = [replace(each, name="") for each in materials]
        firsts = tuple(map(values.index, values))
        if (mesh, firsts) not in self._meshes:
            groups = np.zeros(len(mesh.triangles), int)
            if any(firsts):
                slots = [mesh.slot_of(each) for each in range(len(groups))]
                groups = np.take(firsts, slots, mode="clip")
            self._meshes[mesh, firsts] = {
                slot: ExportMesh(*clean_triangles(mesh.vertices, mesh.triangles[groups == slot]))
                for slot in np.unique(groups).tolist()
            }
        return self._meshes[mesh, firsts]
