"""A world's shapes as those that an engine can hold."""

from dataclasses import dataclass, replace

import numpy as np

from ... import stock
from ...core import Body, Box, Capsule, Cylinder, Mesh, PhysicalMaterial, Profile, Shape, Sphere
from ...core.colliders.records import FALLBACK, SIMPLE
from ...core.fitting import wireframes
from ...core.fitting.hulls import fit_hull
from ...core.fitting.wireframes import wireframe
from ...core.geometry.shape import MESH, PlacedShape
from ...core.geometry.transforms import has_zero_scale, split_rotation
from ...core.runtime.arrays import Array
from ...core.voxels.voxels import Voxels
from .engines import Engine, Kind
from .settings import SHAPE_TOLERANCE, SHORTEST_CAPSULE
from .surfaces import Surface, compacted

_PRIMITIVES: dict[type[Shape], Kind] = {
    Box: "box",
    Sphere: "sphere",
    Capsule: "capsule",
    Cylinder: "cylinder",
}
_CONVEX_ONLY = {
    "unreal": "Unreal imports no mesh colliders",
    "unity": "a trigger in Unity must be convex",
}


@dataclass(frozen=True, eq=False)
class Solid:
    """One collision shape of an export."""

    kind: Kind
    surface: Surface
    """A primitive's lies about the origin, along Z, and reaches its `half_extents`."""
    matrix: Array
    """To the scene, in metres. A primitive's only turns and moves it."""
    material: PhysicalMaterial
    is_trigger: bool
    source: str
    """The name of the collider, or of the object whose own mesh this is."""

    @property
    def half_extents(self) -> Array:
        """Of a primitive. The first is a round one's radius, and the last its half-height."""
        half: Array = self.surface.vertices.max(axis=0)
        return half


def surface_of(shape: Shape) -> Surface:
    """A convex shape's wireframe, as triangles."""
    return Surface(*wireframes.surface_of(shape))


def primitive(kind: str, half_extents: Array) -> Shape:
    """The primitive of a kind that has these bounds."""
    radius, half_height = float(half_extents[0]), float(half_extents[2])
    if kind == "box":
        return Box(half_extents)
    if kind == "cylinder":
        return Cylinder(radius, half_height)
    return Sphere(radius) if kind == "sphere" else Capsule(radius, max(radius, half_height))


def _unscaled(kind: Kind, shape: Shape, matrix: Array) -> PlacedShape | None:
    """The same primitive with its scale taken into its sizes, if it can hold that."""
    half = shape.bounds[1]
    linear = matrix[:3, :3] * (np.sign(np.linalg.det(matrix)), 1, 1)  # it is its own mirror image
    rotation, stretch = split_rotation(linear * half)  # a thin side must not sway the rotation
    sized = primitive(kind, np.abs(stretch.diagonal()))
    error = wireframe(sized).vertices @ rotation.T - wireframe(shape).vertices @ linear.T
    if np.abs(error).max() > SHAPE_TOLERANCE * sized.bounds[1].max():
        return None
    if isinstance(sized, Capsule) and sized.half_height < sized.radius * (1 + SHORTEST_CAPSULE):
        sized = Sphere(sized.half_height)
    pose = matrix.copy()
    # Unreal measures a sphere by its bounds, which a turned wireframe does not reach.
    pose[:3, :3] = np.eye(3) if isinstance(sized, Sphere) else rotation
    return sized.at(matrix=pose)


def is_trigger(profile: Profile) -> bool:
    """Whether a profile overlaps some type of object, and blocks none of the stock ones."""
    responses = {
        channel.name: response
        for channel, response in profile.responses.items()
        if channel.is_object_type
    }
    blocks = any(responses.get(name, "block") == "block" for name in stock.OBJECT_TYPES)
    return not blocks and "overlap" in responses.values()


class Solids:
    """Converts bodies for one engine. A shape that is placed many times is converted once."""

    def __init__(self, engine: Engine, *, match_unreal: bool) -> None:
        self._engine = engine
        self.notes: list[str] = []
        """What has been changed in a way that a player could notice."""
        self._roles = SIMPLE if match_unreal else SIMPLE | FALLBACK
        self._outsides: dict[Voxels, Mesh] = {}
        self._hulls: dict[Shape, tuple[Surface, Array]] = {}
        self._meshes: dict[tuple[Mesh, tuple[int, ...]], dict[int, Surface]] = {}

    def of(self, body: Body, *, is_dynamic: bool = False) -> list[Solid]:
        """The shapes of a body that a simple trace hits. A dynamic body's are convex."""
        if body.profile.enabled == "none" or has_zero_scale(body.matrix):
            return []
        shapes = [part.placed for part in body.parts if part.roles & self._roles]
        if is_dynamic and shapes:
            shapes = [each for each in body.shapes if each.shape.kind < MESH] or shapes
        return [solid for each in shapes for solid in self._convert(each, body, is_dynamic)]

    def _convert(self, placed: PlacedShape, body: Body, is_dynamic: bool) -> list[Solid]:
        shape, trigger, own = placed.shape, is_trigger(body.profile), placed in body.complex
        if isinstance(shape, Voxels):
            shape = self._outside(shape, placed.name)
        matrix, material = body.matrix @ placed.matrix, placed.material or body.material
        name = body.name if own else placed.name
        reason = self._why_convex(trigger=trigger, own=own, is_dynamic=is_dynamic)
        if isinstance(shape, Mesh) and not reason:
            materials = [each or material for each in placed.slot_materials] or [material]
            return [
                Solid("mesh", surface, matrix, materials[slot], trigger, name)
                for slot, surface in self._by_material(shape, materials).items()
            ]
        kind = _PRIMITIVES.get(type(shape))
        if kind in self._engine.primitives and (kept := _unscaled(kind, shape, matrix)):
            kind = _PRIMITIVES[type(kept.shape)]
            return [Solid(kind, surface_of(kept.shape), kept.matrix, material, trigger, name)]
        if isinstance(shape, Mesh):
            self.notes.append(
                f"'{name}' is exported as its convex hull, which fills any hollows: {reason}"
            )
        surface, within = self._hull(shape)
        return [Solid("hull", surface, matrix @ within, material, trigger, name)]

    def _outside(self, voxels: Voxels, name: str) -> Mesh:
        """No engine has a shape for voxels."""
        if len(voxels.unloaded_chunks):
            self.notes.append(f"'{name}' has unloaded chunks, which are exported as solid")
        if voxels not in self._outsides:
            vertices, triangles, slots = voxels.outside()
            self._outsides[voxels] = Mesh(vertices, triangles, slots=slots)
        return self._outsides[voxels]

    def _why_convex(self, *, trigger: bool, own: bool, is_dynamic: bool) -> str | None:
        if {"unreal": not own, "unity": trigger}.get(self._engine.name, False):
            return _CONVEX_ONLY[self._engine.name]
        return "a dynamic body must be convex, so give it colliders" if is_dynamic else None

    def _hull(self, shape: Shape) -> tuple[Surface, Array]:
        if shape not in self._hulls:
            outline = surface_of(shape)
            points = outline.vertices[np.unique(outline.triangles)]
            limit = self._engine.max_hull_vertices
            if isinstance(shape, Mesh) or len(points) > (limit or len(points)):
                fitted = fit_hull(points, max_vertices=limit)
                self._hulls[shape] = surface_of(fitted.shape), fitted.matrix
            else:
                self._hulls[shape] = outline, np.eye(4)
        return self._hulls[shape]

    def _by_material(self, mesh: Mesh, materials: list[PhysicalMaterial]) -> dict[int, Surface]:
        """A mesh in pieces that behave alike, each under the first slot that does so."""
        values = [replace(each, name="") for each in materials]
        firsts = tuple(map(values.index, values))
        if (mesh, firsts) not in self._meshes:
            groups = np.zeros(len(mesh.triangles), int)
            if any(firsts):
                slots = [mesh.slot_of(each) for each in range(len(groups))]
                groups = np.take(firsts, slots, mode="clip")
            self._meshes[mesh, firsts] = {
                slot: Surface(*compacted(mesh.vertices, mesh.triangles[groups == slot]))
                for slot in np.unique(groups).tolist()
            }
        return self._meshes[mesh, firsts]
