"""Auto, which fits a mesh at one of three details and then keeps its openings open.

`fitting/simple` makes the shapes for the detail Simple, and `fitting/auto` for Balanced and Fine.
"""

from collections.abc import Callable

import numpy as np

from ..defaults import (
    DEFAULT_DETAIL,
    DEFAULT_MAX_VERTICES,
    DETAILS,
    MAX_SHAPES,
    MAX_SHAPES_BY_DETAIL,
    MIN_HULL_VERTICES,
    PLAYER_PRESETS,
    STAIRS_SHAPES,
)
from ..errors import InputError
from .bvh.mesh import Mesh
from .character import Player
from .checks.openings import Opening, OpeningFinder, may_have_openings
from .checks.shape_queries import distances_to_shapes
from .fitting.auto.fit import decompose, default_tolerance, grid_axes
from .fitting.boxes import fit_box
from .fitting.carving import carve_box, overlaps_box, solid_of
from .fitting.simple.fit import SimpleFit
from .fitting.surfaces import TriangleSurface, as_surface, sample_surface, weld
from .geometry.inputs import (
    Numbers,
    Progress,
    as_choice,
    as_count,
    as_instance,
    as_non_negative,
    as_progress,
)
from .geometry.shape import PlacedShape
from .geometry.transforms import affine_matrix
from .runtime.arrays import Array
from .settings import CARVING_ROUNDS, MIN_THICKNESS, REMNANT_REACH


def _carved(
    shapes: list[PlacedShape], opening: Opening, sill: float, samples: Array, max_vertices: int
) -> list[PlacedShape]:
    """Return the shapes, with an opening carved out of those that reach `sill` metres up it.

    A remnant is dropped unless some of the mesh's `samples` need it.
    """
    lower, upper = (
        opening.frame @ opening.centre + each for each in (opening.lower, opening.upper)
    )
    raised = lower + (0, 0, 0 if opening.is_hatch else sill)
    kept, remnants = [], []
    for each in shapes:
        if overlaps_box(each, opening.frame, raised, upper):
            remnants += carve_box(each, opening.frame, lower, upper, max_vertices)
        else:
            kept.append(each)
    for remnant in sorted(remnants, key=lambda each: solid_of(each).volume()):
        held = samples[distances_to_shapes(remnant, samples) < REMNANT_REACH]
        others = kept + [each for each in remnants if each is not remnant]
        if others and (distances_to_shapes(others, held) < 2 * REMNANT_REACH).all():
            remnants.remove(remnant)
    return kept + remnants


def _keep_openings(
    fit: Callable[[int], list[PlacedShape]],
    surface: TriangleSurface,
    players: list[Player],
    max_shapes: int,
    max_vertices: int,
) -> list[PlacedShape]:
    """Return the shapes that `fit` makes for a budget, carved where they close an opening.

    If carving exceeds the budget, the fit is made again with room for that. If even this fails, the
    budget wins and the opening stays closed.
    """
    first = shapes = fit(max_shapes)
    if not shapes or not may_have_openings(surface.points, players):
        return shapes
    finder, budget = OpeningFinder(surface, Mesh(*surface), players), max_shapes
    for is_last in False, True:
        for sill in CARVING_ROUNDS:
            if not (openings := finder.blocked_by(shapes, may_sidestep=False)):
                break
            samples = np.vstack([sample_surface(surface)[0], surface.points])
            for opening in openings[:max_shapes]:
                shapes = _carved(shapes, opening, sill, samples, max_vertices)
        if len(shapes) <= max_shapes:
            return shapes or first
        if is_last or (budget := min(budget, len(first)) - (len(shapes) - max_shapes)) < 1:
            break
        shapes = fit(budget)
    return first


def fit_auto(
    vertices: Numbers,
    triangles: Numbers,
    *,
    detail: str = DEFAULT_DETAIL,
    stairs: str = STAIRS_SHAPES[0],
    tolerance: float | None = None,
    max_shapes: int | None = None,
    max_vertices: int = DEFAULT_MAX_VERTICES,
    player: Player | None = None,
    covered: Numbers = None,
    progress: Progress = None,
) -> list[PlacedShape]:
    """Return a few primitives and convex hulls that approximate a Z-up mesh.

    `detail` is "simple", "balanced" or "fine". Simple makes stairs a "ramp" or "steps", as `stairs`
    says. The shapes stand off the mesh by about `tolerance` metres at most, unless `max_shapes` are
    too few for that. Both follow the detail by default, and the tolerance the mesh's size too.
    `max_vertices` limits each hull. An opening that `player` or an engine's own player passes stays
    open. `covered` is a mask of the triangles that need no shape. `progress` is called with the
    fraction that is done, and may raise to cancel. The same input gives the same result.
    """
    detail = as_choice(detail, DETAILS, "detail")
    as_steps = as_choice(stairs, STAIRS_SHAPES, "shape for stairs") == "steps"
    max_shapes = MAX_SHAPES_BY_DETAIL[detail] if max_shapes is None else max_shapes
    max_shapes = as_count(max_shapes, "max_shapes", 1, MAX_SHAPES)
    max_vertices = as_count(max_vertices, "max_vertices", MIN_HULL_VERTICES)
    tolerance = None if tolerance is None else as_non_negative(tolerance, "tolerance")
    players = [*map(Player.of, PLAYER_PRESETS)]
    players += [] if player is None else [as_instance(player, Player, "player")]
    surface, report = weld(as_surface(vertices, triangles)), as_progress(progress)
    wanted = ~np.asarray(np.zeros(len(surface.triangles)) if covered is None else covered, bool)
    if wanted.shape != (len(surface.triangles),):
        raise InputError(f"covered must have one value for each triangle, not {wanted.shape}")
    if not wanted.any():
        return []

    centre = surface.points.mean(axis=0)
    axes = grid_axes(surface.points - centre, keeps_upright=detail == "simple")
    local = TriangleSurface((surface.points - centre) @ axes.T, surface.triangles)
    if np.ptp(local.points, axis=0).max() < MIN_THICKNESS or not surface.areas().any():
        return [fit_box(surface.points)]
    tolerance = default_tolerance(local.points, detail) if tolerance is None else tolerance
    simple = SimpleFit(local, wanted, tolerance) if detail == "simple" else None

    def fit(budget: int) -> list[PlacedShape]:
        if simple:
            shapes = simple.run(budget, max_vertices, report, as_steps=as_steps)
        else:
            shapes = decompose(local, wanted, tolerance, budget, max_vertices, report)
        return [
            each.shape.at(matrix=affine_matrix(axes.T, centre) @ each.matrix) for each in shapes
        ]

    return _keep_openings(fit, surface, players, max_shapes, max_vertices)
