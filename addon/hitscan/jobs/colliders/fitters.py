"""Fitting shapes to one prop's geometry, on any thread. Nothing here touches Blender's data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import core
from ...core import FitError, InputError, Mesh, PhysicalMaterial, PlacedShape, Player, VoxelGrid
from ...core.checks.shape_queries import distances_to_shapes
from ...core.fitting.auto.fit import default_tolerance
from ...core.fitting.hitboxes import fit_hitbox
from ...core.fitting.point_clouds import convex_hull, thicken
from ...core.fitting.surfaces import TriangleSurface, loose_parts
from ...core.geometry.inputs import as_count, as_non_negative
from ...core.geometry.shape import rotated_shapes
from ...core.geometry.transforms import affine_matrix, is_sheared, transform_points
from ...core.runtime.arrays import Array
from ...core.settings import LOCAL_AXES_PREFERENCE, STICK_OUT_LIMIT
from ...defaults import (
    DEFAULT_CELL_SIZE,
    DEFAULT_DETAIL,
    DEFAULT_MAX_SHAPES,
    DEFAULT_MAX_VERTICES,
    MAX_LOOSE_PARTS,
    MAX_SHAPES,
    MIN_HULL_VERTICES,
    STAIRS_SHAPES,
)
from ...tasks import Progress, step_progress


@dataclass(frozen=True)
class FitOptions:
    """The settings of a fit. Names and values are those of `hitscan colliders`, in metres."""

    shape: str = "auto"
    per: str = "object"
    tolerance: float | None = None
    max_shapes: int = DEFAULT_MAX_SHAPES
    max_vertices: int = DEFAULT_MAX_VERTICES
    dop: str = "18"
    min_size: float = 0.0
    adopt: bool = True
    cell_size: float = DEFAULT_CELL_SIZE
    solid: bool = False
    detail: str = DEFAULT_DETAIL
    stairs: str = STAIRS_SHAPES[0]
    keeps_chosen_shapes: bool = False
    """Whether a prop that was last given another shape than Auto is given that shape again."""
    skips_skins: bool = False
    """Whether a skinned mesh is left alone if its armature has hitboxes, though it is chosen."""

    def __post_init__(self) -> None:
        as_non_negative(self.tolerance or 0, "the tolerance")
        as_non_negative(self.min_size, "the least size")
        as_count(self.max_shapes, "the most shapes", 1, MAX_SHAPES)
        as_count(self.max_vertices, "the most vertices", MIN_HULL_VERTICES)
        if self.per == "bone" and self.shape in {"mesh", "thorough", "voxels"}:
            raise InputError(f"a bone takes one convex shape, so it cannot be given '{self.shape}'")


@dataclass
class FitTask:
    """The geometry of one prop to fit, in metres, in its frame without scale or shear."""

    surface: TriangleSurface
    stretch: Array
    """The prop's 3 by 3 scale and shear, from `stretch_of`. The surface already has it."""
    up_rotation: Array
    """The 3 by 3 rotation that takes the prop's up axis to Z."""
    manual_shapes: list[PlacedShape] = field(default_factory=list)
    """The shapes of the prop's hand-made colliders, which the fit keeps."""
    bones: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    """For hitboxes, by the name of each bone: its axes as columns, and its points."""
    materials: list[PhysicalMaterial | None] = field(default_factory=list)
    material_indices: Array | int = 0
    """For voxels: the index in `materials` of each triangle's material."""
    player: Player | None = None
    """The player whom the prop's openings must let through, besides the engines' own."""
    warnings: list[str] = field(default_factory=list)
    """The warnings that the fit gives about the prop."""


def _fit_box(points: Array, stretch: Array, *, aligned: bool) -> PlacedShape:
    """Fit a box around points. Under shear, a sheared box may be returned, as a convex hull.

    The sheared box is taken if `aligned` asks for the prop's own axes, or if it is about as small.
    """
    upright_box = core.fit_box(points, aligned=aligned)
    if not is_sheared(stretch):
        return upright_box
    local_box: Any = core.fit_box(points @ np.linalg.inv(stretch).T, aligned=aligned)
    corners = transform_points(affine_matrix(stretch) @ local_box.matrix, local_box.shape.vertices)
    volume = convex_hull(thicken(corners)).volume * LOCAL_AXES_PREFERENCE
    is_smaller = volume < 8 * upright_box.shape.bounds[1].prod()
    return core.fit_hull(corners) if aligned or is_smaller else upright_box


def _fit_one_shape(points: Array, stretch: Array, options: FitOptions) -> PlacedShape:
    """Fit one convex shape, of the kind that `options.shape` names, around points."""
    fitters: dict[str, Callable[[], PlacedShape]] = {
        "auto": lambda: fit_hitbox(points),
        "box": lambda: _fit_box(points, stretch, aligned=False),
        "aligned-box": lambda: _fit_box(points, stretch, aligned=True),
        "sphere": lambda: core.fit_sphere(points),
        "capsule": lambda: core.fit_capsule(points),
        "cylinder": lambda: core.fit_cylinder(points),
        "dop": lambda: core.fit_dop(points, options.dop),
        "hull": lambda: core.fit_hull(points, options.max_vertices),
    }
    return fitters[options.shape]()


def _covered_triangles(
    surface: TriangleSurface, manual_shapes: list[PlacedShape], options: FitOptions
) -> Array:
    """Return a mask of the triangles that the hand-made shapes cover, within the tolerance."""
    if not manual_shapes:
        return np.zeros(len(surface.triangles), bool)
    limit = STICK_OUT_LIMIT * (
        options.tolerance or default_tolerance(surface.points, options.detail)
    )
    corners = distances_to_shapes(manual_shapes, surface.points)[surface.triangles].max(axis=1)
    centres = distances_to_shapes(manual_shapes, surface.points[surface.triangles].mean(axis=1))
    return np.maximum(corners, centres) <= limit


def _fit_surface(
    surface: TriangleSurface, task: FitTask, options: FitOptions, progress: Progress
) -> list[PlacedShape]:
    """Fit the shapes that the options ask for to a surface: a whole prop or one loose part."""
    if options.shape == "mesh":
        return [Mesh(*surface).at()]
    if options.shape not in {"auto", "thorough"}:
        return [_fit_one_shape(surface.points, task.stretch, options)]
    covered = _covered_triangles(surface, task.manual_shapes, options)
    limits: dict[str, Any] = {
        name: getattr(options, name) for name in ("tolerance", "max_shapes", "max_vertices")
    }
    if options.shape == "thorough":
        if covered.all():
            return []
        return core.fit_thorough(*surface.subset(~covered), **limits, progress=progress)
    points = surface.points @ task.up_rotation.T
    limits |= {"detail": options.detail, "stairs": options.stairs, "player": task.player}
    found = core.fit_auto(points, surface.triangles, **limits, covered=covered, progress=progress)
    return rotated_shapes(found, task.up_rotation.T)


def _fit_voxels(task: FitTask, options: FitOptions) -> list[PlacedShape]:
    """Voxelise a task's surface, and return the grid as the only shape of a list."""
    grid = VoxelGrid.from_mesh(
        *task.surface,
        options.cell_size,
        solid=options.solid,
        materials=task.material_indices + 1,
        warn=task.warnings.append,
    )
    if not grid.cell_count:
        raise InputError("its faces are too small for a cell of that size")
    return [grid.at(slot_materials=task.materials)]


def _fit_hitboxes(task: FitTask, options: FitOptions, progress: Progress) -> list[PlacedShape]:
    """Fit one shape to each bone of a task, in that bone's axes."""
    shapes = []
    for done, (bone, (axes, points)) in enumerate(task.bones.items()):
        progress(done / len(task.bones))
        found = _fit_one_shape(points @ axes, np.eye(3), options)
        shapes += rotated_shapes([found.shape.at(matrix=found.matrix, bone=bone)], axes)
    return shapes


def _parts(task: FitTask, options: FitOptions) -> list[TriangleSurface]:
    """Return the surfaces that are fitted separately: the loose parts, or else the whole."""
    parts = loose_parts(*task.surface) if options.per == "part" else [task.surface]
    if len(parts) > MAX_LOOSE_PARTS:
        raise InputError(
            f"it has {len(parts):,} loose parts, and the limit is {MAX_LOOSE_PARTS:,}; "
            "fit the whole object with Auto"
        )
    return parts


def fit(
    task: FitTask, options: FitOptions, progress: Progress
) -> tuple[list[PlacedShape], FitError]:
    """Fit a task. Return the new shapes, and their error together with the hand-made shapes."""
    is_grid = options.shape == "voxels"
    shapes = _fit_voxels(task, options) if is_grid else _fit_hitboxes(task, options, progress)
    parts = [] if is_grid or options.per == "bone" else _parts(task, options)
    for done, part in enumerate(parts):
        part_progress = step_progress(progress, done, len(parts))
        part_progress(0)
        shapes += _fit_surface(part, task, options, part_progress)
    points, triangles = task.surface
    all_shapes = rotated_shapes(shapes + task.manual_shapes, task.up_rotation)
    return shapes, core.measure_fit(points @ task.up_rotation.T, triangles, all_shapes)
