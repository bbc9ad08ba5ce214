"""The solver's work arrays, of which each batch that is being solved has a part."""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array, Floats
from ...runtime.compiler import inline
from ...runtime.scratch import Scratch
from ...runtime.simd import LANES
from ..joints.records import MAX_AXES
from .body_states import STATE_SIZE
from .constraint_graph import ConstraintGraph, bundle_counts
from .contact_constraints import (
    ROWS_PER_BUNDLE,
    ContactConstraints,
    JacobianRow,
    WideContact,
    WideImpact,
    WideManifold,
)
from .joint_constraints import JointConstraints, JointDrive, JointRow, WideJoint
from .point_joints import PointConstraints, WidePoint


class Workspace(NamedTuple):
    """The solver states and the bundles of constraints. Nothing in them outlasts a batch."""

    states: Floats
    points: PointConstraints
    joints: JointConstraints
    contacts: ContactConstraints


def allocate_workspace(
    scratch: Scratch, states: int, points: int, joints: int, contacts: int
) -> Workspace:
    """Return arrays from `scratch` for so many states, and so many bundles of each kind."""
    take = scratch.take
    return Workspace(
        take("states", np.float32, states * STATE_SIZE),
        take("point bundles", WidePoint, points),
        JointConstraints(
            take("joint bundles", WideJoint, joints),
            take("joint rows", JointRow, joints * MAX_AXES),
            take("joint drives", JointDrive, joints * MAX_AXES),
        ),
        ContactConstraints(
            take("contact bundles", WideContact, contacts),
            take("contact rows", JacobianRow, contacts * ROWS_PER_BUNDLE),
            take("manifolds", WideManifold, contacts),
            take("impacts", WideImpact, contacts),
            take("lane edges", np.int32, contacts * LANES),
        ),
    )


@inline
def _cut(items: Array, part: tuple[int, int], count: int, each: int) -> slice:
    """Return where `count` groups of `each` items lie in one of the equal parts of an array."""
    start = len(items) // each // part[1] * part[0]
    return slice(start * each, (start + count) * each)


@inline
def workspace_part(whole: Workspace, part: tuple[int, int], graph: ConstraintGraph) -> Workspace:
    """Return the arrays for a coloured graph. `part` is (index, number of equal parts)."""
    states, points, (joints, joint_rows, drives), contacts = whole
    point_count, joint_count, contact_count = bundle_counts(graph)
    of_joint_rows = _cut(joint_rows, part, joint_count, MAX_AXES)
    of_bundles = _cut(contacts.bundles, part, contact_count, 1)
    return Workspace(
        states[_cut(states, part, graph.state_count, STATE_SIZE)],
        points[_cut(points, part, point_count, 1)],
        JointConstraints(
            joints[_cut(joints, part, joint_count, 1)],
            joint_rows[of_joint_rows],
            drives[of_joint_rows],
        ),
        ContactConstraints(
            contacts.bundles[of_bundles],
            contacts.rows[_cut(contacts.rows, part, contact_count, ROWS_PER_BUNDLE)],
            contacts.manifolds[of_bundles],
            contacts.impacts[of_bundles],
            contacts.lane_edges[_cut(contacts.lane_edges, part, contact_count, LANES)],
        ),
    )
