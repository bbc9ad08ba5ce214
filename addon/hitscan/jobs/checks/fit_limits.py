"""What kept Auto from fitting a prop well enough, and the options that fit it again."""

import dataclasses
from typing import Any

from bpy.types import Object, Scene

from ...core import Finding
from ...core.fitting.simple.settings import MAX_DEPTH
from ...core.settings import AUDIT_TOLERANCE, SIMPLE_AUDIT_TOLERANCE
from ...defaults import DEFAULT_MAX_VERTICES, MAX_SHAPES
from ...scene.colliders.ownership import colliders_of
from ...scene.colliders.provenance import kept_by_refit
from ...scene.common.units import as_typed, metres_per_unit
from ...wording import format_count
from ..colliders.fit_records import is_auto_fitted, recorded_options
from ..colliders.fitters import FitOptions

MISFIT_KINDS = {"invisible_wall", "missing_collision", "blocked_opening"}
"""The kinds of finding which say that colliders do not match the visible mesh."""
_SPENT_FRACTION, _MIRROR_IMAGES = 0.7, 4
"""A budget counts as spent if this fraction of it is, and too little is left for one more shape
with its mirror images."""
_TOLERANCE_FRACTION = 2 / 3
"""The fraction of the audit's tolerance that a refit aims for, so that it passes safely."""
_LARGEST_PROP = 40.0
"""The diagonal, in metres, beyond which Auto's grid may be too coarse for the audit's tolerance."""


def auto_options(prop: Object) -> FitOptions | None:
    """Return the options of a prop's last fit if that was Auto's, or else None."""
    return recorded_options(prop) if is_auto_fitted(prop) else None


def raised_budgets(prop: Object) -> dict[str, Any]:
    """Return twice each budget that a prop's untouched Auto fit has spent, by the option's name."""
    options, colliders = auto_options(prop), colliders_of(prop)
    if options is None or kept_by_refit(prop):
        return {}
    sizes = (len(each.data.vertices) for each in colliders if each.hitscan.shape == "HULL")
    budgets = {}
    least = max(_SPENT_FRACTION * options.max_shapes, options.max_shapes - _MIRROR_IMAGES + 1)
    if least <= len(colliders) and options.max_shapes < MAX_SHAPES:
        budgets["max_shapes"] = min(2 * options.max_shapes, MAX_SHAPES)
    if max(sizes, default=0) >= options.max_vertices < DEFAULT_MAX_VERTICES:
        budgets["max_vertices"] = 2 * options.max_vertices
    return budgets


def explain_misfit(scene: Scene, prop: Object) -> str | None:
    """Return what held Auto back on a prop and what to do about it, or None if nothing did."""
    if (options := auto_options(prop)) is None or kept_by_refit(prop):
        return None
    if budgets := raised_budgets(prop):
        limits = {
            "max_shapes": format_count(options.max_shapes, "shape"),
            "max_vertices": f"{options.max_vertices} vertices in a hull",
        }
        spent = " and ".join(map(limits.__getitem__, budgets))
        return f"Auto has spent its budget of {spent}, so raise that"
    is_huge = prop.dimensions.length * metres_per_unit(scene) > _LARGEST_PROP
    if is_huge or options.max_shapes == MAX_SHAPES:
        return "it is too large for Auto, so split it, or remove its colliders to use its mesh"
    return None


def refit_options(scene: Scene, prop: Object, finding: Finding) -> FitOptions:
    """Return the Auto fit that should mend a finding on a prop.

    It keeps the prop's detail. It has larger budgets if the last fit spent them, and otherwise
    keeps within the checks' limits.
    """
    fit, limits = scene.hitscan.fit, scene.hitscan.checks
    options = auto_options(prop) or FitOptions(
        detail=fit.chosen_detail.lower() if colliders_of(prop) else fit.detail.lower(),
        max_shapes=fit.max_shapes,
        max_vertices=fit.max_vertices,
    )
    if finding.kind in MISFIT_KINDS and (budgets := raised_budgets(prop)):
        return dataclasses.replace(options, **budgets)
    tolerance, is_simple = as_typed(limits.tolerance), options.detail == "simple"
    if not tolerance and finding.kind in MISFIT_KINDS:
        # Auto's default tolerance would give the same shapes again.
        fraction, minimum, maximum = SIMPLE_AUDIT_TOLERANCE if is_simple else AUDIT_TOLERANCE
        diagonal = prop.dimensions.length * metres_per_unit(scene)
        tolerance = min(max(fraction * diagonal, minimum), maximum) if diagonal else 0
    tolerance *= _TOLERANCE_FRACTION / (MAX_DEPTH if is_simple else 1)
    return dataclasses.replace(
        options,
        tolerance=tolerance or options.tolerance,
        max_shapes=min(options.max_shapes, limits.max_shapes),
        max_vertices=min(options.max_vertices, limits.max_vertices),
    )
