"""A query and a hit, as kernels see them."""

from typing import Annotated, TypeAlias

import numpy as np

from ..geometry.vectors import ZERO, put
from ..runtime.arrays import Array, Record, array_type, record_type
from ..runtime.compiler import inline
from ..runtime.memory import SPAN

NEAREST, UP_TO_BLOCK, ANY, EACH_SHAPE, EACH_FACE = range(5)
"""What a query gathers. A blocking hit shortens the first two. `NEAREST` writes one record a trace,
hit or miss; `ANY` only counts; `UP_TO_BLOCK` may also write hits that lie past the block."""

IGNORE, OVERLAP, BLOCK = range(3)

NO_BODY = -1
NO_FACE = -1

QUERY = record_type(
    gather=np.int32,
    roles=np.int32,
    responses=SPAN,  # for each of the collision settings' rows
    listed=SPAN,  # the sorted ids of the bodies to ignore
    only_listed=np.bool_,  # or of the only ones not to
    cull_back_faces=np.bool_,
    voxel_policy=np.int8,
    # A ray has a direction in place of an end, and is plain geometry: it leaves a sphere from
    # inside, and a normal is the surface's own.
    is_ray=np.bool_,
    reach=np.float64,  # the greatest t: 1 for a trace, and a distance for a ray or a nearest point
    # The shape to sweep: a box grown by a radius.
    is_box=np.bool_,
    half=(np.float64, 3),
    radius=np.float64,
)

HIT = record_type(
    time=np.float64,
    distance=np.float64,
    penetration_depth=np.float64,
    location=(np.float64, 3),
    impact_point=(np.float64, 3),
    normal=(np.float64, 3),
    impact_normal=(np.float64, 3),
    body=np.int32,
    member=np.int32,  # the body whose shape it is, which `body` may have had welded in
    part=np.int32,
    item=np.int32,
    element_index=np.int32,
    face_index=np.int32,
    triangle_index=np.int32,
    weight_b=np.float32,  # on a skinned mesh: the weights of the triangle's last two corners
    weight_c=np.float32,
    cell=(np.int32, 3),
    cell_material=np.int32,  # 0 on anything but voxels, where `cell` is not set; -1 if not loaded
    blocking_hit=np.bool_,
    initial_overlap=np.bool_,
    back_face=np.bool_,
    mesh_fallback=np.bool_,
)

Queries: TypeAlias = Annotated[Array, array_type(QUERY)]
Hits: TypeAlias = Annotated[Array, array_type(HIT)]


@inline
def write_miss(hit: Record) -> None:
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
