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
    item=np.int32,
    solid=np.bool_,  # false for a free slot, and at zero scale
    moved=np.bool_,
)

COLLIDER = record_type(
    shape=np.int64,  # the address of a SHAPE record
    body=np.int32,  # a slot among the bodies
    part=np.int32,  # a place in Body.parts
    element=np.int32,  # a place in Body.shapes, or in Body.complex
    roles=np.int32,
    to_local=(np.float64, (3, 4)),
    to_world=(np.float64, (3, 4)),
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
