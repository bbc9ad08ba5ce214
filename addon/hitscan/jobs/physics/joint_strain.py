"""The marks of a running simulation's joints, coloured by how near each is to breaking."""

import weakref

import bpy
import numpy as np

from ...core import DistanceJoint
from ...core.runtime.arrays import Array
from ...scene.assets.constraints import is_constraint_object
from ...scene.physics.joint_marks import BROKEN, WHOLE, JointMarks, mark_size, strain_colours
from .simulation import Simulation
from .timeline import objects_by_id

_sizes: "weakref.WeakKeyDictionary[Simulation, Array]" = weakref.WeakKeyDictionary()


def _mark_sizes(simulation: Simulation) -> Array:
    """Return the size of each joint's mark: 0 unless a visible constraint object stores it."""
    if simulation not in _sizes:
        objects = objects_by_id(bpy.context.scene)
        owners = map(objects.get, simulation.joints.owner_uids)
        _sizes[simulation] = np.array(
            [
                mark_size(e) if e and is_constraint_object(e) and e.visible_get() else 0
                for e in owners
            ]
        )
    return _sizes[simulation]


def simulated_marks(simulation: Simulation) -> JointMarks:
    """Return the marks of a simulation's joints. A broken one stays on its second body."""
    sizes = _mark_sizes(simulation)
    joints = [simulation.joints.joints[row] for row in np.flatnonzero(sizes)]
    states = simulation.world.joint_states(joints)
    starts, ends = (each[:, :3, 3] / simulation.unit for each in (states.frame_a, states.frame_b))
    is_span = np.array([isinstance(each.kind, DistanceJoint) for each in joints], bool)
    can_break = [min(each.break_force, each.break_torque) < np.inf for each in joints]
    colours = np.where(np.reshape(can_break, (-1, 1)), strain_colours(states.strain), WHOLE)
    colours[states.is_broken] = BROKEN
    starts = np.where((is_span & ~states.is_broken)[:, None], starts, ends)
    return JointMarks(starts, ends, sizes[sizes > 0], colours, states.is_broken)
