"""Where joints stand, worked out in float64 from their bodies' matrices. It needs no step."""

from typing import NamedTuple

import numpy as np

from ...colliders.records import Bodies
from ...geometry.transforms import unit_vectors
from ...runtime.arrays import Array
from ..records import NULL_INDEX
from .records import CONE, DISTANCE, FIRST_ANGLE, MAX_AXES, ROLLED_ORDER, SIX_AXIS
from .store import JointStore


class JointStates(NamedTuple):
    """The state of several joints, as arrays with one row for each joint, in world space."""

    frame_a: Array
    frame_b: Array
    coordinates: Array
    """Three lengths and three angles. A distance joint has its distance first, and then zeros."""
    force: Array
    """The force on body B at the end of the last step, or when the joint broke, in newtons."""
    torque: Array
    """The torque on body B about frame B's origin, likewise."""
    strain: Array
    """The force or the torque as a fraction of that which breaks the joint, whichever is more."""
    is_broken: Array
    gap: Array
    """The metres by which the joint is open, or past its linear limits."""
    angle_error: Array
    """The radians by which the joint is farthest past a lock, a limit or its cone."""


def _world_frames(bodies: Bodies, slots: Array, local: Array) -> Array:
    """Return frames that are given in their bodies' spaces as world matrices with no scale."""
    frames = np.tile(np.eye(4), (len(slots), 1, 1))
    frames[:, :3] = local
    is_held = slots != NULL_INDEX
    frames[is_held] = bodies["matrix"][slots[is_held]] @ frames[is_held]
    x = unit_vectors(frames[:, :3, 0])
    z = unit_vectors(np.cross(x, frames[:, :3, 1]))
    frames[:, :3, :3] = np.stack([x, np.cross(z, x), z], axis=2)
    return frames


def _swing_twist(turn: Array) -> Array:
    """Return the twist about X, and the Y and the Z of the swing, of rotation matrices."""
    x, y, z = turn[:, :, 0].T
    swing = unit_vectors(np.stack([-z, y], axis=1)) * np.arctan2(np.hypot(y, z), x)[:, None]
    twist = np.arctan2(turn[:, 2, 1] - turn[:, 1, 2], turn[:, 1, 1] + turn[:, 2, 2])
    return np.column_stack([twist, swing])


def _euler(turn: Array) -> Array:
    """Return the XYZ Euler angles of rotation matrices."""
    x, y, z = turn[:, :, 0].T
    about_x = np.arctan2(turn[:, 2, 1], turn[:, 2, 2])
    return np.column_stack([about_x, np.arctan2(-z, np.hypot(x, y)), np.arctan2(y, x)])


def measure_joints(store: JointStore, bodies: Bodies, indices: Array) -> JointStates:
    """Return the states of the joints at `indices`."""
    records, mounts, motions = store.records[indices], store.mounts[indices], store.motions[indices]
    axes = store.axes.reshape(-1, MAX_AXES)[indices][:, :CONE]
    frame_a = _world_frames(bodies, mounts["slot_a"], mounts["local_a"])
    frame_b = _world_frames(bodies, mounts["slot_b"], mounts["local_b"])
    to_a = frame_a[:, :3, :3].transpose(0, 2, 1)
    lengths = np.einsum("nij,nj->ni", to_a, frame_b[:, :3, 3] - frame_a[:, :3, 3])
    turn = to_a @ frame_b[:, :3, :3]
    is_rolled, rolled = records["is_rolled"], ROLLED_ORDER[:FIRST_ANGLE]
    lengths[is_rolled] = lengths[is_rolled][:, rolled]
    turn[is_rolled] = turn[is_rolled][:, rolled][:, :, rolled]
    angles = np.where((records["kind"] == SIX_AXIS)[:, None], _euler(turn), _swing_twist(turn))
    near = np.clip(
        motions["angles"], axes["lower"][:, FIRST_ANGLE:], axes["upper"][:, FIRST_ANGLE:]
    )
    angles += np.round((near - angles) / (2 * np.pi)) * 2 * np.pi
    is_distance = records["kind"] == DISTANCE
    lengths[is_distance] = np.linalg.norm(lengths[is_distance], axis=1)[:, None] * (1, 0, 0)
    angles[is_distance] = 0
    coordinates = np.hstack([lengths, angles])
    excess = np.abs(coordinates - np.clip(coordinates, axes["lower"], axes["upper"]))
    coordinates[is_rolled] = coordinates[is_rolled][:, np.argsort(ROLLED_ORDER)]
    swing, cone = angles[:, 1:], np.where(records["cone"] > 0, records["cone"], np.inf)
    fullness = np.maximum(np.linalg.norm(swing / cone, axis=1), 1)
    past_cone = np.linalg.norm(swing, axis=1) * (1 - 1 / fullness)
    force, torque = motions["force"].astype(float), motions["torque"].astype(float)
    loads = np.linalg.norm([force, torque], axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        strains = np.where(loads > 0, loads / [records["break_force"], records["break_torque"]], 0)
    return JointStates(
        frame_a,
        frame_b,
        coordinates,
        force,
        torque,
        strains.max(axis=0),
        motions["is_broken"].copy(),
        np.linalg.norm(excess[:, :FIRST_ANGLE], axis=1),
        np.maximum(excess[:, FIRST_ANGLE:].max(axis=1), past_cone),
    )
