"""A query and a hit, as kernels see them."""

from typing import TypeAlias

from ..geometry.vectors import ZERO, put
from ..runtime.arrays import AnyRecord
from ..runtime.compiler import inline
from ..runtime.memory import Span
from ..runtime.records import Double3, Float32, Int3, Int8, Int32, Record, RecordArray

NEAREST, UP_TO_BLOCK, ANY, EACH_SHAPE, EACH_FACE = range(5)
"""What a query gathers. A blocking hit shortens the first two. `NEAREST` writes one record a trace,
hit or miss; `ANY` only counts; `UP_TO_BLOCK` may also write hits that lie past the block."""

IGNORE, OVERLAP, BLOCK = range(3)

NO_BODY = -1
NO_FACE = -1


class QueryRecord(Record):
    """TODO: describe this record."""

    gather: Int32
    roles: Int32
    responses: Span  # for each of the collision settings' rows
    listed: Span  # the sorted ids of the bodies to ignore
    only_listed: bool  # or of the only ones not to
    cull_back_faces: bool
    voxel_policy: Int8
    # A ray has a direction in place of an end, and is plain geometry: it leaves a sphere from
    # inside, and a normal is the surface's own.
    is_ray: bool
    reach: float  # the greatest t: 1 for a trace, and a distance for a ray or a nearest point
    # The shape to sweep: a box grown by a radius.
    is_box: bool
    half: Double3
    radius: float


class HitRecord(Record):
    """TODO: describe this record."""

    time: float
    distance: float
    penetration_depth: float
    location: Double3
    impact_point: Double3
    normal: Double3
    impact_normal: Double3
    body: Int32
    member: Int32  # the body whose shape it is, which `body` may have had welded in
    part: Int32
    item: Int32
    element_index: Int32
    face_index: Int32
    triangle_index: Int32
    weight_b: Float32  # on a skinned mesh: the weights of the triangle's last two corners
    weight_c: Float32
    cell: Int3
    cell_material: Int32  # 0 on anything but voxels, where `cell` is not set; -1 if not loaded
    blocking_hit: bool
    initial_overlap: bool
    back_face: bool
    mesh_fallback: bool


Queries: TypeAlias = RecordArray[QueryRecord]
Hits: TypeAlias = RecordArray[HitRecord]


@inline
def write_miss(hit: AnyRecord) -> None:
    """Unreal's miss: time 1, and zero everywhere else."""
    hit.time, hit.distance, hit.penetration_depth = 1.0, 0.0, 0.0
    put(hit.location, ZERO)
    put(hit.impact_point, ZERO)
    put(hit.normal, ZERO)
    put(hit.impact_normal, ZERO)
    hit.body = hit.member = NO_BODY
    hit.part = hit.item = hit.element_index = hit.face_index = hit.triangle_index = 0
    hit.cell_material = 0
    hit.blocking_hit = hit.initial_overlap = hit.back_face = hit.mesh_fallback = False
