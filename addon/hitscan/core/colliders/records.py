"""The world as kernels see it. A collider is one shape of one body, in place."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from ..bvh.nodes import Nodes
from ..runtime.arrays import Array, Ints, array_type, record_type

SIMPLE, COMPLEX, FALLBACK = 1, 2, 4
"""A collider's roles: the kinds of query that it answers. A fallback is a mesh that answers simple
queries only because its body has no simple shapes."""

BODY = record_type(
    matrix=(np.float64, (4, 4)),
    id=np.int32,
    root=np.int32,  # the id of the body that it is welded into, or else its own
    item=np.int32,
    profile=np.int32,  # a place in CollisionSettings.rows
    solid=np.bool_,  # false for a free slot, and at zero scale
    moved=np.bool_,
)

COLLIDER = record_type(
    shape=np.int64,  # the address of a SHAPE record
    body=np.int32,  # a slot among the bodies
    part=np.int32,  # a place in Body.parts
    element=np.int32,  # a place in Body.shapes, or in Body.complex
    roles=np.int16,
    double_sided=np.bool_,
    skinned=np.bool_,
    to_local=(np.float64, (3, 4)),
    to_world=(np.float64, (3, 4)),
    even_scale=np.float64,  # 0 if it is stretched or sheared
    offset=(np.float64, (4, 4)),  # from the shape's space to the body's
)

Bodies: TypeAlias = Annotated[Array, array_type(BODY)]
Colliders: TypeAlias = Annotated[Array, array_type(COLLIDER)]


class WorldArrays(NamedTuple):
    """Everything that a query reads. The tree's leaves are single colliders."""

    nodes: Nodes
    order: Ints
    extent: float
    """The largest coordinate in the tree."""
    colliders: Colliders
    bodies: Bodies
