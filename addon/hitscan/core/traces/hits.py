"""The results of single queries, which are read-only views of the records that kernels wrote."""

import dataclasses
import struct
from collections.abc import Mapping
from typing import Any, Generic, TypeVar, overload

import numpy as np

from ..bvh.mesh import Mesh
from ..colliders.body import Body
from ..geometry.shape import PlacedShape
from ..geometry.surface import PhysicalMaterial
from ..runtime.arrays import Array
from .records import NO_BODY, HitRecord

T = TypeVar("T")

ENDPOINTS_SIZE = 48
"""The size in bytes of a trace's start and end, which precede the record in a single result."""

_LAYOUT: Any = np.dtype(
    [("trace_start", np.float64, 3), ("trace_end", np.float64, 3)]
    + [(name, HitRecord.dtype[name]) for name in HitRecord.dtype.names or ()],
    align=True,
).fields


class _HitField(Generic[T]):
    """A descriptor that reads one field from a hit's bytes, as a number or an array of three."""

    def __init__(self, doc: str = "", field: str = "") -> None:
        self.__doc__, self._field = doc, field

    def __set_name__(self, owner: type, name: str) -> None:
        dtype, self._offset = _LAYOUT[self._field or name]
        self._is_vector = bool(dtype.shape)
        self._unpack = struct.Struct(3 * dtype.base.char if dtype.shape else dtype.char).unpack_from

    @overload
    def __get__(self, hit: None, owner: type) -> "_HitField[T]": ...
    @overload
    def __get__(self, hit: "_HitView", owner: type) -> T: ...
    def __get__(self, hit: "_HitView | None", owner: type) -> Any:
        if hit is None:
            return self
        values = self._unpack(hit._record, self._offset)
        return np.array(values) if self._is_vector else values[0]


class _HitView:
    """The base class that holds the fields which `Hit` and `RayHit` share.

    The record is held as bytes, which are made and read far faster than a NumPy record.
    """

    __slots__ = ("_bodies", "_record")

    _body_id = _HitField[int](field="body")
    _member_id = _HitField[int](field="member")
    _part = _HitField[int](field="part")
    _weight_b = _HitField[float](field="weight_b")
    _weight_c = _HitField[float](field="weight_c")
    _cell = _HitField[Array](field="cell")
    cell_material = _HitField[int](
        "The material of the voxel that was hit: -1 if it is not loaded, and 0 on other shapes."
    )
    item = _HitField[int](
        "Which instance of its object the hit body is, or -1 if it is no instance."
    )
    element_index = _HitField[int](
        "The index of the hit shape among its body's simple shapes, or among its meshes."
    )
    face_index = _HitField[int]("The index of the mesh face that was hit; -1 on any other shape.")
    triangle_index = _HitField[int](
        "The row of `Mesh.triangles` that was hit; -1 on any other shape."
    )
    back_face = _HitField[bool](
        "Whether a triangle was hit from behind, which Unreal would not see."
    )
    mesh_fallback = _HitField[bool](
        "Whether a mesh was hit because its body has no simple shapes. Unreal would miss it."
    )

    def __init__(self, record: bytes, bodies: Mapping[int, Body]) -> None:
        self._record, self._bodies = record, bodies

    @property
    def body(self) -> Body | None:
        """The body that was hit, or None on a miss."""
        return self._bodies.get(self._body_id)

    @property
    def object(self) -> str | None:
        """The name of the body that was hit, or None on a miss."""
        body = self.body
        return None if body is None else body.name

    @property
    def member(self) -> Body | None:
        """The body whose own shape was hit: `body`, or one welded into it. None on a miss."""
        return self._bodies.get(self._member_id)

    @property
    def shape(self) -> PlacedShape | None:
        """The shape that was hit, with its pose within `member`, or None on a miss."""
        member = self.member
        return None if member is None else member.parts[self._part].placed

    @property
    def component(self) -> str | None:
        """The name of the hit shape, or of `member` if the shape has none. None on a miss."""
        member, shape = self.member, self.shape
        return None if member is None or shape is None else shape.name or member.name

    @property
    def cell(self) -> Array | None:
        """The cell coordinates of the voxel that was hit, or None on any other shape."""
        return self._cell if self.cell_material else None

    @property
    def physical_material(self) -> PhysicalMaterial | None:
        """The physical material at the hit, or None on a miss.

        It is that of the triangle's slot or of the voxel, or else the shape's, or else the body's.
        """
        member, placed = self.member, self.shape
        if member is None or placed is None:
            return None
        slots, mesh = placed.slot_materials, placed.shape
        if slots and isinstance(mesh, Mesh):
            material = slots[min(mesh.slot_of(self.triangle_index), len(slots) - 1)]
            return material or placed.material or member.material
        material = slots[self.cell_material - 1] if 0 < self.cell_material <= len(slots) else None
        return material or placed.material or member.material

    @property
    def hit_bone_name(self) -> str | None:
        """The name of the bone that was hit, or None if the shape is on no bone.

        On a skinned mesh, it is the bone that has the most weight at the impact point.
        """
        placed = self.shape
        if placed is None or placed.skin is None or not isinstance(placed.shape, Mesh):
            return None if placed is None else placed.bone
        barycentric = np.array(
            [1 - self._weight_b - self._weight_c, self._weight_b, self._weight_c]
        )
        corners = placed.shape.triangles[self.triangle_index]
        return placed.skin.dominant_bone(corners, barycentric) or placed.bone

    def __bool__(self) -> bool:
        return self._body_id != NO_BODY


class RayHit(_HitView):
    """The point at which a ray hits a shape, as `World.raycast` returns it."""

    __slots__ = ()

    t = _HitField[float]("The distance along the ray to the hit, in metres.", "distance")
    point = _HitField[Array]("The point at which the ray hits the surface.", "impact_point")
    normal = _HitField[Array]("The surface's outward normal, whichever side the ray came from.")

    @classmethod
    def of(cls, hit: _HitView) -> "RayHit":
        """Return a `RayHit` that reads the same record as `hit`."""
        return cls(hit._record, hit._bodies)

    def __repr__(self) -> str:
        return f"<RayHit on {self.object!r} at t={self.t:g}>"


class Hit(_HitView):
    """The result of a trace, with the fields of Unreal's hit result. It is false on a miss."""

    __slots__ = ()

    blocking_hit = _HitField[bool]("Whether the trace was stopped.")
    initial_overlap = _HitField[bool]("Whether the trace began inside the shape.")
    time = _HitField[float]("How far along the trace the hit is, from 0 to 1; 1 on a miss.")
    distance = _HitField[float]("The distance from the trace's start to `location`; 0 on a miss.")
    penetration_depth = _HitField[float](
        "How far a swept shape that began in an overlap must move along `normal` to be free."
    )
    location = _HitField[Array]("Where the trace stopped: the centre of its shape.")
    impact_point = _HitField[Array]("The point of contact on the surface.")
    normal = _HitField[Array]("The unit normal of the contact, which points against the trace.")
    impact_normal = _HitField[Array](
        "The unit normal of the face that was hit, on the trace's side."
    )
    trace_start = _HitField[Array]("Where the trace began.")
    trace_end = _HitField[Array]("Where the trace would have ended.")

    bone_name = None
    """The moving body's bone when two skeletons collide. As in Unreal, no trace sets it."""

    def as_dict(self) -> dict[str, Any]:
        """Return the hit's fields by name, as plain values that JSON can hold."""
        values = {name: getattr(self, name) for name in _DICT_FIELDS}
        if material := values["physical_material"]:
            values["physical_material"] = dataclasses.asdict(material)
        return {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in values.items()}

    def __repr__(self) -> str:
        return f"<Hit on {self.object!r} at {self.distance:g} m>" if self else "<Hit: a miss>"


_DICT_FIELDS = (
    "object",
    "component",
    "blocking_hit",
    "initial_overlap",
    "time",
    "distance",
    "penetration_depth",
    "location",
    "impact_point",
    "normal",
    "impact_normal",
    "physical_material",
    "hit_bone_name",
    "bone_name",
    "item",
    "element_index",
    "face_index",
    "triangle_index",
    "cell",
    "cell_material",
    "back_face",
    "mesh_fallback",
    "trace_start",
    "trace_end",
)


class HitList(list[Hit]):
    """The hits of one trace, nearest first."""

    @property
    def blocking_hit(self) -> bool:
        """Whether any of the hits blocks the trace, as Unreal's multi traces report."""
        return any(hit.blocking_hit for hit in self)
