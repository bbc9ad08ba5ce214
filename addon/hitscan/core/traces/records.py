"""A query and a hit, as kernels see them."""

from typing import Annotated, TypeAlias

import numpy as np

from ..geometry.vectors import ZERO, put
from ..runtime.arrays import Array, Record, array_type, record_type
from ..runtime.compiler import inline

NEAREST, ANY, EACH_SHAPE, EACH_FACE = range(4)
"""What a query gathers. `NEAREST` writes one record a trace, hit or miss; `ANY` only counts."""

NO_BODY = -1
NO_FACE = -1

QUERY = record_type(
    gather=np.int32,
    roles=np.int32,
    # A ray has a direction in place of an end, goes as far as `reach`, and is plain geometry:
    # it leaves a sphere from inside, and a normal is the surface's own.
    is_ray=np.bool_,
    cull_back_faces=np.bool_,
    reach=np.float64,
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
    part=np.int32,
    item=np.int32,
    element_index=np.int32,
    face_index=np.int32,
    triangle_index=np.int32,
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
    hit.body = NO_BODY
    hit.part = hit.item = hit.element_index = hit.face_index = hit.triangle_index = 0
    hit.blocking_hit = hit.initial_overlap = hit.back_face = hit.mesh_fallback = False
