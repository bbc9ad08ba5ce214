"""The records of a query and of a hit, which kernels read and write."""

from typing import TypeAlias

from ..geometry.vectors import ZERO, put
from ..runtime.compiler import inline
from ..runtime.memory import Span
from ..runtime.records import Double3, Float32, Int3, Int8, Int32, Record, RecordArray

CLOSEST_HIT, UNTIL_BLOCK, ANY_HIT, ALL_SHAPES, ALL_FACES = range(5)
"""The query modes, which say which hits a query collects.

- `CLOSEST_HIT` writes one record for each trace, hit or miss.
- `UNTIL_BLOCK` writes one hit for each shape up to the first blocking hit. It may also write hits
  that lie past that one, which the caller drops.
- `ANY_HIT` writes no record, and counts 1 at the first hit that it finds.
- `ALL_SHAPES` writes one hit for each shape, and `ALL_FACES` one for each surface crossed.

A blocking hit shortens the trace in the first two modes, so they must have the lowest numbers.
"""

IGNORE, OVERLAP, BLOCK = range(3)
"""The responses of a collider to a query, from the weakest to the strongest."""

NO_BODY = -1
NO_FACE = -1


class QueryRecord(Record):
    """The options that all the traces of one batch share, in the form that kernels read."""

    mode: Int32
    """Which hits to collect: `CLOSEST_HIT`, `ANY_HIT` or another of those constants."""
    roles: Int32
    """A bit mask of the collider roles that answer this query, such as `SIMPLE`."""
    responses: Span
    """The response to this query of each profile, in the order of the collision settings' rows."""
    body_ids: Span
    """The sorted ids of the bodies to ignore or, with `is_allow_list`, of the only ones to hit."""
    is_allow_list: bool
    """Whether `body_ids` lists the only bodies to hit, and not the bodies to ignore."""
    cull_back_faces: bool
    voxel_policy: Int8
    is_ray: bool
    """Whether the query is a plain ray, which has a direction in place of an end.

    A ray that starts in a sphere hits its far side, and a ray's normal is the surface's outward
    one.
    """
    t_max: float
    """The greatest t: 1 for a trace, and a distance in metres for a ray or a nearest point."""
    is_box: bool
    """Whether the swept shape is a `Box`, whose hits have two equal normals."""
    half_extents: Double3
    """Half the size of the box that, grown by `radius`, is the swept shape."""
    radius: float


class HitRecord(Record):
    """One hit as a kernel writes it. The class `Hit` describes the fields that it exposes."""

    time: float
    distance: float
    penetration_depth: float
    location: Double3
    impact_point: Double3
    normal: Double3
    impact_normal: Double3
    body: Int32
    """The id of the body that was hit, or `NO_BODY` on a miss."""
    member: Int32
    """The id of the body whose own shape was hit, which may be welded into `body`."""
    part: Int32
    """The index of the shape that was hit among the member's parts."""
    item: Int32
    element_index: Int32
    face_index: Int32
    triangle_index: Int32
    weight_b: Float32
    """On a skinned mesh, the barycentric weight of the triangle's second corner."""
    weight_c: Float32
    """On a skinned mesh, the barycentric weight of the triangle's third corner."""
    cell: Int3
    cell_material: Int32
    """The voxel's material, or -1 if not loaded. On other shapes it is 0, and `cell` is unset."""
    blocking_hit: bool
    initial_overlap: bool
    back_face: bool
    mesh_fallback: bool


QueryRecords: TypeAlias = RecordArray[QueryRecord]
HitRecords: TypeAlias = RecordArray[HitRecord]


@inline
def write_miss(hit: HitRecord) -> None:
    """Write a miss into a hit record, as Unreal does: time 1, no body, and zero in the rest."""
    hit.time, hit.distance, hit.penetration_depth = 1.0, 0.0, 0.0
    put(hit.location, ZERO)
    put(hit.impact_point, ZERO)
    put(hit.normal, ZERO)
    put(hit.impact_normal, ZERO)
    hit.body = hit.member = NO_BODY
    hit.part = hit.item = hit.element_index = hit.face_index = hit.triangle_index = 0
    hit.cell_material = 0
    hit.blocking_hit = hit.initial_overlap = hit.back_face = hit.mesh_fallback = False
