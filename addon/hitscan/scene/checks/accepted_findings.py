"""Storing the findings that an artist has accepted as not being faults.

A finding about a prop is stored in that object, in its local space, so that it survives moving,
renaming, duplicating and linking. A finding about the level, or about a linked prop, is stored in
the scene.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...core import Finding, InputError
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...defaults import BLOCKED_KINDS
from ..common.arrays import matrix_to_array
from ..common.overrides import is_library_entry
from ..common.relations import objects_by_name
from ..common.roles import settings_of
from ..common.units import metres_per_unit
from ..common.versions import is_editable

_LEVEL_KINDS = {"fall", "pit", "narrow_gap", "low_gap", "crack"}
"""The kinds of finding that are about the level as a whole, not about a prop."""
_MAX_GROWTH = 1.5
"""An accepted finding is reported again once its amount exceeds the accepted one by this factor."""


def _named(objects: Mapping[str, Object], finding: Finding) -> list[Object]:
    """Return those of a scene's `objects_by_name` that a finding names."""
    return [objects[name] for name in finding.objects if name in objects]


def objects_of(scene: Scene, finding: Finding) -> list[Object]:
    """Return the objects that a finding names and that are still in the scene."""
    return _named(objects_by_name(scene), finding)


def first_object_of(scene: Scene, finding: Finding) -> Object | None:
    """Return the first of `objects_of`, or None. This is fast enough for a panel."""
    return next(filter(None, map(scene.objects.get, finding.objects)), None)


def _world_matrix(scene: Scene, owner: Object) -> Array:
    return matrix_to_array(owner.matrix_world, metres_per_unit(scene))


def _props_of(objects: Mapping[str, Object], finding: Finding) -> list[Object]:
    """Return the props that a finding is about; none if it is about the level."""
    if finding.kind in BLOCKED_KINDS:
        return _named(objects, finding)[:1]
    return [] if finding.kind in _LEVEL_KINDS else _named(objects, finding)


def _resembles(finding: Finding, position: Array, amount: float) -> bool:
    """Return whether a finding is the one that was accepted at `position` with this `amount`.

    A goal stays accepted whatever blocks it. Format 1 has a pit accepted at its bottom.
    """
    if finding.kind in BLOCKED_KINDS:
        return True
    places: list[Any] = [finding.position]
    if finding.kind == "pit":
        places += [(x, y, finding.line[-1, 2]) for x, y, _ in finding.triangles[::2, 0]]
    distance = np.linalg.norm(np.array(places) - position, axis=1).min()
    return bool(distance <= finding.size / 2 + 1e-4 and finding.amount <= _MAX_GROWTH * amount)


def _local_position(scene: Scene, finding: Finding, prop: Object) -> Array:
    """Return a finding's position in the local space of `prop`."""
    return transform_points(np.linalg.pinv(_world_matrix(scene, prop)), finding.position)


def _matching_entries(
    scene: Scene, objects: Mapping[str, Object], finding: Finding
) -> Iterator[tuple[Any, int]]:
    """Yield (collection, index) for each stored acceptance that covers a finding.

    `objects` are the scene's, by name. Indices descend within a collection, so that the entries can
    be removed in this order.
    """
    props = _props_of(objects, finding)
    lists = [(scene.hitscan.checks.accepted, np.eye(4))]
    lists += [
        (settings.accepted, _world_matrix(scene, props[0]))
        for each in props
        if (settings := settings_of(each)) and settings.accepted
    ]
    for entries, matrix in lists:
        for index, entry in reversed([*enumerate(entries)]):
            is_same = entry.kind == finding.kind and (
                not entry.name or entry.name in finding.objects
            )
            position = transform_points(matrix, np.array(entry.position))
            if is_same and _resembles(finding, position, entry.amount):
                yield entries, index


def accepted_among(scene: Scene, findings: Iterable[Finding]) -> set[Finding]:
    """Return the findings that were accepted, or that resemble an accepted one in their place."""
    objects = objects_by_name(scene)
    placed = (each for each in findings if each.position is not None)
    return {each for each in placed if any(_matching_entries(scene, objects, each))}


def accept(scene: Scene, finding: Finding) -> None:
    """Store a finding as accepted, so that checks pass over it for its objects and their copies."""
    if finding.position is None:
        raise InputError("this finding cannot be accepted: it says that nothing was checked")
    props = _props_of(objects_by_name(scene), finding)
    if owners := [*filter(is_editable, props)]:
        added = [
            (each.hitscan.accepted.add(), _local_position(scene, finding, props[0]))
            for each in owners
        ]
    elif is_editable(scene):
        added = [(scene.hitscan.checks.accepted.add(), finding.position)]
        added[0][0].name = props[0].name if props else ""
    else:
        raise InputError(f"the scene '{scene.name}' cannot be changed")
    for entry, position in added:
        entry.kind, entry.position, entry.amount = finding.kind, position.tolist(), finding.amount


def unaccept(scene: Scene, finding: Finding) -> None:
    """Remove every stored acceptance that covers a finding, so that it counts as a fault again."""
    for entries, index in [*_matching_entries(scene, objects_by_name(scene), finding)]:
        if not is_editable(entries.id_data) or is_library_entry(entries, index):
            raise InputError(f"it was accepted in the file that '{entries.id_data.name}' is from")
        entries.remove(index)
