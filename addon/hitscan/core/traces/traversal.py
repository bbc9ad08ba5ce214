"""The two-level traversal that line traces, sweeps and lighting's rays all use.

The top-level tree has one collider in each leaf, in world space. A ray visits those colliders
nearest box first. For each, a visitor takes the ray into the collider's own space and tests its
shape; for a mesh, that traverses the mesh's own tree, which all its instances share.
"""

from collections.abc import Callable
from typing import TypeVar

from ..bvh.nodes import decode_leaf
from ..bvh.traverse import (
    NO_LEAF,
    begin_at_first_child,
    begin_traversal,
    new_traversal_stack,
    next_leaf,
    placeholder_ray,
    prepare_ray,
)
from ..colliders.records import ColliderRecord, WorldArrays
from ..geometry.vectors import Vec3, sub, transform_vector, translation
from ..runtime.arrays import to_int64
from ..runtime.compiler import inline
from ..runtime.counters import CounterRecord

Context = TypeVar("Context")
State = TypeVar("State")


@inline
def collider_index(world: WorldArrays, leaf: int) -> int:
    """Return the row of `world.colliders` that a leaf of the top-level tree holds.

    The lower the row, the earlier the collider was added.
    """
    index: int = to_int64(world.order[decode_leaf(leaf)[0]])
    return index


@inline
def ray_to_local(collider: ColliderRecord, origin: Vec3, direction: Vec3) -> tuple[Vec3, Vec3]:
    """Return a world ray's origin and direction in a collider's space. Each t keeps its point."""
    # Subtracting first keeps a hit 10 km from the origin as exact as one beside it.
    offset = sub(origin, translation(collider.to_world))
    return transform_vector(collider.to_local, offset), transform_vector(
        collider.to_local, direction
    )


def make_world_traversal(
    visit: Callable[
        [WorldArrays, int, float, Context, State, CounterRecord], tuple[State, float, bool]
    ],
) -> Callable[[WorldArrays, Vec3, Vec3, Vec3, float, Context, State, CounterRecord], State]:
    """Return an inline function that calls `visit` for each collider whose box a ray hits.

    `visit(world, index, t_max, context, state, counters)` tests the collider in row `index`. It
    returns the new state, the new `t_max`, and whether to stop. `context` never changes.

    The returned function gives the last state. Its `half_extents` widen the ray to a moving box.
    It is compiled with `visit` inlined, so a kernel holds only the shape tests that it asks for.
    """

    def traverse(
        world: WorldArrays,
        origin: Vec3,
        direction: Vec3,
        half_extents: Vec3,
        t_max: float,
        context: Context,
        state: State,
        counters: CounterRecord,
    ) -> State:
        stack = new_traversal_stack()
        if len(world.order) == 1:  # a lone collider tests its own bounds, so no ray is prepared
            ray, stack_size = placeholder_ray(), begin_at_first_child(stack)
        else:
            ray = prepare_ray(world.extent, origin, direction, half_extents)
            stack_size = begin_traversal(ray, stack)
        while True:
            leaf, stack_size = next_leaf(world.nodes, ray, stack, stack_size, t_max, counters)
            if leaf == NO_LEAF:
                return state
            index = collider_index(world, leaf)
            state, t_max, is_done = visit(world, index, t_max, context, state, counters)
            if is_done:
                return state

    traverse.__qualname__ = f"make_world_traversal.{visit.__name__}"
    return inline(traverse)
