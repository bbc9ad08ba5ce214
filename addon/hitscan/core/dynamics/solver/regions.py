"""Cutting a large batch into regions, so that threads can solve one island together.

The bodies, in order of place, are cut into 2, 4 or 8 regions with about as many constraints each.
The regions are the leaves of a binary tree, whose nodes are numbered as in a heap. An edge belongs
to the *group* of the lowest node that is above both of its bodies (nested dissection):

                 0               the edges between the two halves
           1           2         those between two quarters of one half
        3     4     5     6      those within one region

Groups of one depth share no dynamic body, so threads solve them side by side, depth after depth.
The cuts follow from the batch alone, so the result does not depend on the number of threads.
"""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from ...runtime.arrays import Array, Ints
from ...runtime.compiler import inline, subroutine
from ...runtime.simd import highest_set_bit
from ...runtime.tasks import make_task, raise_task_error, run_task
from ...runtime.team import Team, parallel_for
from ..settings import REGION_EDGES

MAX_GROUPS = (2 << len(REGION_EDGES)) - 1

GroupStarts: TypeAlias = Annotated[Array, np.int32, MAX_GROUPS + 1]
"""The index at which each group's items start, and then that at which the last one's end."""


class Schedule(NamedTuple):
    """The threads that solve some bundles, the depth of the regions, and their `GroupStarts`."""

    team: Team
    depth: int
    starts: Array


@inline
def region_depth(edge_count: int) -> int:
    """Return the depth of the regions in the tree of a batch that has so many edges."""
    depth = 0
    for least in REGION_EDGES:
        depth += edge_count >= least
    return depth


@inline
def assign_regions(bodies: Ints, degrees: Ints, depth: int, nodes: Ints) -> None:
    """Write the node of each body's region into `nodes`. That and `degrees` go by slot."""
    total, passed, count = 1, 0, 1 << depth
    for slot in bodies:
        total += degrees[slot]
    for slot in bodies:
        nodes[slot] = count - 1 + passed * count // total
        passed += degrees[slot]


@inline
def common_ancestor(a: int, b: int) -> int:
    """Return the lowest node that is above two nodes of one depth, or is both of them."""
    return int(((a + 1) >> highest_set_bit(((a + 1) ^ (b + 1)) * 2 + 1)) - 1)


@inline
def _run_group(index: int, first_group: int, starts: Array, task: int) -> None:
    run_task(task, starts[first_group + index], starts[first_group + index + 1])


@subroutine
def _run_groups(schedule: Schedule, task: int) -> None:
    for depth in range(schedule.depth + 1):
        count = 1 << depth
        parallel_for(schedule.team, count, 1, _run_group, (count - 1, schedule.starts, task))


@inline
def for_each_bundle(
    schedule: Schedule, body: Callable[..., None], arguments: tuple[Any, ...]
) -> None:
    """Call the `inline` function `body(index, *arguments)` for each bundle, group by group."""
    count = schedule.starts[(2 << schedule.depth) - 1]
    if count:
        task = make_task(body, arguments)
        if schedule.depth and len(schedule.team) > 1:
            _run_groups(schedule, task)
        else:
            run_task(task, 0, count)
        raise_task_error(task)
