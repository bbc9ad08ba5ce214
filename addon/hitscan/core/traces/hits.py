"""What queries return: views of the records that the kernels wrote."""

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

ENDS_SIZE = 48
"""A single result is the bytes of its trace's start and end, and then those of its record."""

_LAYOUT: Any = np.dtype(
    [("trace_start", np.float64, 3), ("trace_end", np.float64, 3)]
    + [(name, HitRecord.dtype[name]) for name in HitRecord.dtype.names or ()],
    align=True,
).fields


class _Field(Generic[T]):
    """A field of one hit's record: a Python number, or an array of three."""

    def __init__(self, doc: str = "", field: str = "") -> None:
        self.__doc__, self._field = doc, field

    def __set_name__(self, owner: type, name: str) -> None:
        kind, self._offset = _LAYOUT[self._field or name]
        self._is_vector = bool(kind.shape)
        self._unpack = struct.Struct(3 * kind.base.char if kind.shape else kind.char).unpack_from

    @overload
    def __get__(self, hit: None, owner: type) -> "_Field[T]": ...
    @overload
    def __get__(self, hit: "_Result", owner: type) -> T: ...
    def __get__(self, hit: "_Result | None", owner: type) -> Any:
        if hit is None:
            return self
        values = self._unpack(hit._record, self._offset)
        return np.array(values) if self._is_vector else values[0]


class _Result:
    """Holds its record as bytes, which are made and read far faster than a NumPy record."""

    __slots__ = ("_bodies", "_record")

    _body_id = _Field[int](field="body")
    _member_id = _Field[int](field="member")
    _part = _Field[int](field="part")
    _weight_b = _Field[float](field="weight_b")
    _weight_c = _Field[float](field="weight_c")
    _cell = _Field[Array](field="cell")
    cell_material = _Field[int]("That of a voxel, or -1 if it is not loaded; 0 on other shapes.")
    item = _Field[int]("Which instance of its object the body is, or -1.")
    element_index = _Field[int]("The shape's place among its body's simple shapes, or its meshes.")
    face_index = _Field[int]("The face of a mesh; -1 on any other shape.")
    triangle_index = _Field[int]("The row of `Mesh.triangles`; -1 on any other shape.")
    back_face = _Field[bool]("Whether a triangle was met from behind, which Unreal would not see.")
    mesh_fallback = _Field[bool](
        "Whether a mesh stood in for simple shapes, as it would not in Unreal."
    )

    def __init__(self, record: bytes, bodies: Mapping[int, Body]) -> None:
        self._record, self._bodies = record, bodies

    @property
    def body(self) -> Body | None:
        """What was hit."""
        return self._bodies.get(self._body_id)

    @property
    def object(self) -> str | None:
        """The body's name."""
        body = self.body
        return None if body is None else body.name

    @property
    def member(self) -> Body | None:
        """The body whose own shape was hit: `body`, or one that is welded into it."""
        return self._bodies.get(self._member_id)

    @property
    def shape(self) -> PlacedShape | None:
        """The shape that was hit, with its place in `member`."""
        member = self.member
        return None if member is None else member.parts[self._part].placed

    @property
    def component(self) -> str | None:
        """The name that the shape was placed with, or else that of `member`."""
        member, shape = self.member, self.shape
        return None if member is None or shape is None else shape.name or member.name

    @property
    def cell(self) -> Array | None:
        """The voxel that was hit; None on any other shape."""
        return self._cell if self.cell_material else None

    @property
    def physical_material(self) -> PhysicalMaterial | None:
        """That of the triangle's slot or the voxel, or else the shape's, or else the body's."""
        member, placed = self.member, self.shape
        if member is None or placed is None:
            return None
        slots, mesh = placed.slot_materials, placed.shape
        if slots and isinstance(mesh, Mesh):
            own = slots[min(mesh.slot_of(self.triangle_index), len(slots) - 1)]
            return own or placed.material or member.material
        own = slots[self.cell_material - 1] if 0 < self.cell_material <= len(slots) else None
        return own or placed.material or member.material

    @property
    def hit_bone_name(self) -> str | None:
        """The bone that the shape is on; on a skinned mesh, the one with the most weight here."""
        placed = self.shape
        if placed is None or placed.skin is None or not isinstance(placed.shape, Mesh):
            return None if placed is None else placed.bone
        shares = np.array([1 - self._weight_b - self._weight_c, self._weight_b, self._weight_c])
        corners = placed.shape.triangles[self.triangle_index]
        return placed.skin.heaviest(corners, shares) or placed.bone

    def __bool__(self) -> bool:
        return self._body_id != NO_BODY


class RayHit(_Result):
    """Where a ray meets a shape."""

    __slots__ = ()

    t = _Field[float]("The distance along the ray.", "distance")
    point = _Field[Array]("The point on the surface.", "impact_point")
    normal = _Field[Array]("The surface's outward normal, whichever side the ray came from.")

    @classmethod
    def of(cls, hit: _Result) -> "RayHit":
        """The same record, read as a ray's."""
        return cls(hit._record, hit._bodies)

    def __repr__(self) -> str:
        return f"<RayHit on {self.object!r} at t={self.t:g}>"


class Hit(_Result):
    """The result of a trace, with the fields of Unreal's. It is false on a miss."""

    __slots__ = ()

    blocking_hit = _Field[bool]("Whether the trace was stopped.")
    initial_overlap = _Field[bool]("Whether the trace began inside the shape.")
    time = _Field[float]("How far along the trace the hit is, from 0 to 1; 1 on a miss.")
    distance = _Field[float]("From the start to `location`; 0 on a miss.")
    penetration_depth = _Field[float]("How far along `normal` frees a shape that began inside.")
    location = _Field[Array]("Where the trace stopped: the centre of its shape.")
    impact_point = _Field[Array]("The point of contact on the surface.")
    normal = _Field[Array]("The normal of the contact, against the trace.")
    impact_normal = _Field[Array]("The normal of the face, against the trace.")
    trace_start = _Field[Array]("Where the trace began.")
    trace_end = _Field[Array]("Where the trace would have ended.")

    bone_name = None
    """The mover's own bone in a collision of two skeletons. As in Unreal, no trace sets it."""

    def as_dict(self) -> dict[str, Any]:
        """Every field, as plain values that JSON can hold."""
        values = {name: getattr(self, name) for name in FIELDS}
        if material := values["physical_material"]:
            values["physical_material"] = dataclasses.asdict(material)
        return {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in values.items()}

    def __repr__(self) -> str:
        return f"<Hit on {self.object!r} at {self.distance:g} m>" if self else "<Hit: a miss>"


FIELDS = (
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
        """Whether any of them blocks: what Unreal's multi traces return."""
        return any(hit.blocking_hit for hit in self)
