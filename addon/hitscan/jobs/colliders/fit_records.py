"""Fit options as Blender's properties hold them, and the record of them that each prop keeps."""

import dataclasses
from typing import Any

from bpy.types import Object

from ...scene.colliders.ownership import colliders_of
from ...scene.common.roles import settings_of
from ...scene.common.units import as_typed
from .fitters import FitOptions

_ENUMS = "shape", "per", "dop", "detail", "stairs"
_LENGTHS = "tolerance", "min_size", "cell_size"
_PLAIN = "max_shapes", "max_vertices", "solid"


def options_from(settings: Any, unit: float, **others: Any) -> FitOptions:
    """Return the fit options that an operator's properties or a prop's record hold.

    Their lengths are in units of `unit` metres. `others` are further fields of `FitOptions`.
    """
    values = {name: getattr(settings, name) for name in _PLAIN}
    values |= {name: getattr(settings, name).lower().replace("_", "-") for name in _ENUMS}
    values |= {name: as_typed(as_typed(getattr(settings, name)) * unit) for name in _LENGTHS}
    return FitOptions(**values | {"tolerance": values["tolerance"] or None} | others)


def record_options(prop: Object, options: FitOptions) -> None:
    """Store in a prop the options that it has just been fitted with."""
    values = {name: getattr(options, name) for name in _PLAIN}
    values |= {name: getattr(options, name).upper().replace("-", "_") for name in _ENUMS}
    values |= {name: getattr(options, name) or 0 for name in _LENGTHS}
    record = prop.hitscan.fitted_with
    for name, value in values.items():
        if name == "shape" or getattr(record, name) != value:  # each write updates the scene
            setattr(record, name, value)


def recorded_options(prop: Object) -> FitOptions | None:
    """Return the options of a prop's last fit, or None if it has no colliders or had no fit."""
    record = prop.hitscan.fitted_with
    is_recorded = record.is_property_set("shape") and colliders_of(prop)
    return options_from(record, 1) if is_recorded else None


def is_auto_fitted(prop: Object) -> bool:
    """Return whether an object's last fit was Auto's, and not one of hitboxes."""
    settings = settings_of(prop)
    record = settings.fitted_with if settings and settings.colliders else None
    return bool(
        record
        and record.is_property_set("shape")
        and record.shape == "AUTO"
        and record.per != "BONE"
    )


def options_for(prop: Object, options: FitOptions) -> FitOptions | None:
    """Return the options to fit a prop with in a job that has `options`, or None to leave it.

    A chosen shape is left as it is if it took minutes, holds a grid, or covers other props too.
    """
    may_differ = options.keeps_chosen_shapes and options.per != "selection"
    recorded = recorded_options(prop) if may_differ else None
    if recorded is None or recorded.shape == "auto":
        return options
    if recorded.shape in {"thorough", "voxels"} or recorded.per not in {"object", "part"}:
        return None
    return dataclasses.replace(recorded, adopt=options.adopt)
