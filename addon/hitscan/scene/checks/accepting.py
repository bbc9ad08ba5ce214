"""The findings that an artist has accepted.

One about a prop is kept in that object, in its own space, so it follows a move, a new name, a
duplicate or a link. One about the level, or about a linked prop, is kept in the scene.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...core import Finding, InputError
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ..common.arrays import array_of
from ..common.roles import settings_of
from ..common.units import metres_per_unit
from ..common.versions import is_editable

_OF_THE_LEVEL = {"fall", "pit", "narrow_gap", "low_gap"}
_WORSE = 1.5
"""A finding that has grown this many times as bad is a new one."""


def objects_of(scene: Scene, finding: Finding) -> list[Object]:
    """Those that are still there."""
    return [*filter(None, map(scene.objects.get, finding.objects))]


def _matrix(scene: Scene, owner: Object) -> Array:
    return array_of(owner.matrix_world, metres_per_unit(scene))


def _props(scene: Scene, finding: Finding) -> list[Object]:
    return [] if finding.kind in _OF_THE_LEVEL else objects_of(scene, finding)


def _in_prop(scene: Scene, finding: Finding, first: Object) -> Array:
    return transform_points(np.linalg.pinv(_matrix(scene, first)), finding.position)


def _matches(scene: Scene, finding: Finding) -> Iterator[tuple[Any, int]]:
    """Each list that has an entry for a finding, with its place in that: the last first."""
    props = _props(scene, finding)
    lists = [(scene.hitscan.checks.accepted, np.eye(4))]
    lists += [
        (settings.accepted, _matrix(scene, props[0]))
        for each in props
        if (settings := settings_of(each))
    ]
    for entries, matrix in lists:
        for index, entry in reversed([*enumerate(entries)]):
            if entry.kind == finding.kind and entry.name in {"", *finding.objects}:
                gap = np.linalg.norm(
                    transform_points(matrix, np.array(entry.position)) - finding.position
                )
                if gap <= finding.size / 2 + 1e-4 and finding.amount <= _WORSE * entry.amount:
                    yield entries, index


def is_accepted(scene: Scene, finding: Finding) -> bool:
    """Whether it, or one much like it in the same place, has been."""
    return finding.position is not None and any(_matches(scene, finding))


def accept(scene: Scene, finding: Finding) -> None:
    """For its object and all its copies."""
    if finding.position is None:
        raise InputError("this finding cannot be accepted: it says that nothing was checked")
    props = _props(scene, finding)
    if owners := [*filter(is_editable, props)]:
        made = [
            (each.hitscan.accepted.add(), _in_prop(scene, finding, props[0])) for each in owners
        ]
    elif is_editable(scene):
        made = [(scene.hitscan.checks.accepted.add(), finding.position)]
        made[0][0].name = props[0].name if props else ""
    else:
        raise InputError(f"the scene '{scene.name}' cannot be changed")
    for entry, position in made:
        entry.kind, entry.position, entry.amount = finding.kind, position.tolist(), finding.amount


def withdraw(scene: Scene, finding: Finding) -> None:
    """Have it count again."""
    for entries, index in [*_matches(scene, finding)]:
        if not is_editable(entries.id_data):
            raise InputError(f"it was accepted in the file that '{entries.id_data.name}' is from")
        entries.remove(index)
