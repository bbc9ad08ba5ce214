"""Deciding which prop each foreign collider belongs to, and reading its shapes. Nothing changes."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ....core import InputError
from ....core.fitting.foreign_pieces import loose_pieces
from ....core.fitting.foreign_shapes import Reading, read_shape
from ....core.geometry.transforms import has_zero_scale
from ....core.runtime.arrays import Array
from ....formats.foreign_names import godot_name, unreal_kind
from ...common.evaluation import evaluated, read_mesh, revealed, world_bounds, world_matrix
from ...common.roles import is_collider
from ...common.versions import is_editable
from ..objects import rigid_frame
from .discovery import DEFAULT_SHAPE, Survey, asks_for_shape, compound_of, stand_in_kind
from .rigid_shapes import parts_of, rigid_shapes

BOUNDS_MARGIN = 0.05
"""Relative to a prop's length. A collider that is centred this near its bounds is on the prop."""


class Plan(NamedTuple):
    """The shapes of a stand-in, or of a prop itself, in the `rigid_frame` of their prop."""

    source: Object
    prop: Object | None
    """None if an empty is to be made, in the source's `rigid_frame`."""
    shapes: list[Reading]


def _likeliest(
    stand_in: Object, props: list[Object | None], bounds_of: Callable[[Object], tuple[Array, Array]]
) -> Object | None:
    """Of the props that a name may mean, the first that the stand-in lies on, or else the first."""
    if len(props) > 1:
        centre = np.mean(bounds_of(stand_in), axis=0)
        for prop in props:
            lower, upper = bounds_of(prop)
            margin = BOUNDS_MARGIN * (upper - lower).max()
            if np.maximum(lower - centre, centre - upper).max() <= margin:
                return prop
    return props[0]


def _require_usable(source: Object, prop: Object, unit: float) -> None:
    for each in (source, prop):
        who = "it" if each == source else f"its prop '{each.name}'"
        if each.library or each.override_library:
            raise InputError(f"{who} is linked: adopt it in its own file")
        if not is_editable(each):
            raise InputError(f"{who} was set up by a newer Hitscan")
    if has_zero_scale(world_matrix(prop, unit)):
        raise InputError(f"'{prop.name}' is scaled to nothing")
    if source.mode != "OBJECT" and stand_in_kind(source):
        raise InputError("it is being edited: go back to Object Mode")


def _read(source: Object, prop: Object, unit: float) -> list[Reading]:
    _require_usable(source, prop, unit)
    suffix = godot_name(source.name)
    kind = stand_in_kind(source) or (suffix and suffix.kind)
    if not kind:
        return rigid_shapes(source, unit)
    matrix = np.linalg.solve(rigid_frame(prop, unit), world_matrix(source, unit))
    mesh = read_mesh(evaluated(source), needs_faces=kind == "MESH")
    if unreal_kind(source.name):
        return [read_shape(kind, *piece, matrix) for piece in loose_pieces(*mesh)]
    reading = read_shape(kind, *mesh, matrix)
    if suffix.is_only:
        return [reading]
    doubt = "gets a collider for its name, as it will in Godot; rename it if that is not meant"
    return [reading._replace(flaw=doubt if suffix.is_doubtful else None)]


def _with_wholes(objects: list[Object]) -> list[Object]:
    """The objects, with the props of any colliders and the compounds of any parts."""
    found = list(objects)
    for each in found:  # it grows as it goes
        whole = each.parent if is_collider(each) else compound_of(each)
        if whole is not None:
            found.append(whole)
    return list(dict.fromkeys(found))


def _passed_over(objects: list[Object]) -> list[str]:
    names = [
        f"'{each.name}'"
        for each in objects
        if each.rigid_body
        and each.rigid_body.collision_shape == DEFAULT_SHAPE
        and asks_for_shape(each, default_hulls=True)
        and not godot_name(each.name)
    ]
    if not names:
        return []
    which = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
    advice = "is only Blender's default, so it is adopted only for objects that are chosen"
    return [f"the rigid body shape of {which}, Convex Hull, {advice}"]


def plan(
    survey: Survey, objects: list[Object] | None, unit: float, *, default_hulls: bool
) -> tuple[list[Plan], list[str]]:
    """What can be adopted among the objects, or in the whole scene, and why the rest cannot."""
    wanted = survey.objects if objects is None else _with_wholes(objects)
    chosen = set(wanted)
    choices = {each: list(survey.props_for(each)) for each in survey.stand_ins}
    choices = {e: props for e, props in choices.items() if not chosen.isdisjoint([e, *props])}
    askers = [each for each in wanted if asks_for_shape(each, default_hulls=default_hulls)]
    involved = {*choices, *askers, *(part for each in askers for part in parts_of(each))}
    involved.update(*choices.values())

    plans, warnings = [], []
    with revealed(involved - {None}):
        bounds_of, pairs = functools.cache(world_bounds), {}
        for stand_in, props in choices.items():
            if not props:
                warnings.append(
                    f"'{stand_in.name}' is left alone: its render mesh is not in the scene"
                )
            elif {stand_in, prop := _likeliest(stand_in, props, bounds_of)} & chosen:
                pairs[stand_in] = prop
        served = set(pairs.values())  # a name outranks a rigid body
        pairs |= {each: each for each in askers if godot_name(each.name) or each not in served}
        for source, prop in pairs.items():
            try:
                plans.append(Plan(source, prop, _read(source, prop or source, unit)))
            except InputError as error:
                warnings.append(f"'{source.name}' is left alone: {error}")
    if not default_hulls:
        warnings += _passed_over([each for each in wanted if each not in served])
    return plans, warnings
