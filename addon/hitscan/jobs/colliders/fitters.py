"""From a prop's geometry to its shapes and their error. Nothing here touches Blender's data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import core
from ...core import FitError, InputError, Mesh, PhysicalMaterial, PlacedShape, VoxelGrid
from ...core.checks.shapes import distances_outside
from ...core.fitting.auto.fit import default_tolerance
from ...core.fitting.hitboxes import fit_limb
from ...core.fitting.point_clouds import hull_of, thickened
from ...core.fitting.surfaces import Surface, loose_parts
from ...core.geometry.inputs import as_count, as_size
from ...core.geometry.transforms import is_sheared, pose_of, transform_points
from ...core.runtime.arrays import Array
from ...core.settings import OWN_AXES_PREFERENCE, STICK_OUT_LIMIT
from ...defaults import (
    DEFAULT_CELL_SIZE,
    DEFAULT_SHAPES,
    DEFAULT_VERTICES,
    FEWEST_CORNERS,
    MAX_PARTS,
    MAX_SHAPES,
)
from ..common.background import Progress, step_progress


@dataclass(frozen=True)
class Options:
    """What to fit, and to what. The words are those of the command line; lengths are in metres."""

    shape: str = "auto"
    per: str = "object"
    tolerance: float | None = None
    max_shapes: int = DEFAULT_SHAPES
    max_vertices: int = DEFAULT_VERTICES
    dop: str = "18"
    min_size: float = 0.0
    adopt: bool = True
    cell_size: float = DEFAULT_CELL_SIZE
    solid: bool = False

    def __post_init__(self) -> None:
        as_size(self.tolerance or 0, "the tolerance")
        as_size(self.min_size, "the least size")
        as_count(self.max_shapes, "the most shapes", 1, MAX_SHAPES)
        as_count(self.max_vertices, "the most vertices", FEWEST_CORNERS)
        if self.per == "bone" and self.shape in {"mesh", "thorough", "voxels"}:
            raise InputError(f"a bone takes one convex shape, so it cannot be given '{self.shape}'")


@dataclass
class Task:
    """One prop's geometry, in its rigid frame."""

    surface: Surface
    stretch: Array
    """The prop's scale and shear, which the surface has had."""
    upright: Array
    """The turn that makes Z the prop's up."""
    kept: list[PlacedShape] = field(default_factory=list)
    """Its shapes that were made by hand."""
    limbs: dict[str, tuple[Array, Array]] = field(default_factory=dict)
    """For hitboxes: each bone's axes, as columns, and its points."""
    materials: list[PhysicalMaterial | None] = field(default_factory=list)
    slots: Array | int = 0
    """For voxels: the place of each triangle's material among those."""
    warnings: list[str] = field(default_factory=list)
    """What the fit has to say of the prop."""


def _moved(shapes: list[PlacedShape], turn: Array) -> list[PlacedShape]:
    return [each.shape.at(matrix=pose_of(turn) @ each.matrix, bone=each.bone) for each in shapes]


def _box(points: Array, stretch: Array, *, aligned: bool) -> PlacedShape:
    """A box. Under shear the prop's own box leans, and that is a hull."""
    square = core.fit_box(points, aligned=aligned)
    if not is_sheared(stretch):
        return square
    own: Any = core.fit_box(points @ np.linalg.inv(stretch).T, aligned=aligned)
    corners = transform_points(pose_of(stretch) @ own.matrix, own.shape.vertices)
    volume = hull_of(thickened(corners)).volume * OWN_AXES_PREFERENCE
    is_smaller = volume < 8 * square.shape.bounds[1].prod()
    return core.fit_hull(corners) if aligned or is_smaller else square


def _one_shape(points: Array, stretch: Array, options: Options) -> PlacedShape:
    fitters: dict[str, Callable[[], PlacedShape]] = {
        "auto": lambda: fit_limb(points),
        "box": lambda: _box(points, stretch, aligned=False),
        "aligned-box": lambda: _box(points, stretch, aligned=True),
        "sphere": lambda: core.fit_sphere(points),
        "capsule": lambda: core.fit_capsule(points),
        "cylinder": lambda: core.fit_cylinder(points),
        "dop": lambda: core.fit_dop(points, options.dop),
        "hull": lambda: core.fit_hull(points, options.max_vertices),
    }
    return fitters[options.shape]()


def _covered(surface: Surface, kept: list[PlacedShape], tolerance: float | None) -> Array:
    """Marks the triangles that the shapes made by hand already stand for."""
    if not kept:
        return np.zeros(len(surface.triangles), bool)
    limit = STICK_OUT_LIMIT * (tolerance or default_tolerance(surface.points))
    corners = distances_outside(kept, surface.points)[surface.triangles].max(axis=1)
    centres = distances_outside(kept, surface.points[surface.triangles].mean(axis=1))
    return np.maximum(corners, centres) <= limit


def _shapes(
    surface: Surface, task: Task, options: Options, progress: Progress
) -> list[PlacedShape]:
    if options.shape == "mesh":
        return [Mesh(*surface).at()]
    if options.shape not in {"auto", "thorough"}:
        return [_one_shape(surface.points, task.stretch, options)]
    covered = _covered(surface, task.kept, options.tolerance)
    limits: dict[str, Any] = {
        name: getattr(options, name) for name in ("tolerance", "max_shapes", "max_vertices")
    }
    if options.shape == "thorough":
        if covered.all():
            return []
        return core.fit_thorough(*surface.only(~covered), **limits, progress=progress)
    points = surface.points @ task.upright.T
    found = core.fit_auto(points, surface.triangles, **limits, covered=covered, progress=progress)
    return _moved(found, task.upright.T)


def _voxels(task: Task, options: Options) -> list[PlacedShape]:
    grid = VoxelGrid.from_mesh(
        *task.surface,
        options.cell_size,
        solid=options.solid,
        materials=task.slots + 1,
        warn=task.warnings.append,
    )
    if not grid.cell_count:
        raise InputError("its faces are too small for a cell of that size")
    return [grid.at(slot_materials=task.materials)]


def _hitboxes(task: Task, options: Options, progress: Progress) -> list[PlacedShape]:
    shapes = []
    for done, (bone, (axes, points)) in enumerate(task.limbs.items()):
        progress(done / len(task.limbs))
        found = _one_shape(points @ axes, np.eye(3), options)
        shapes += _moved([found.shape.at(matrix=found.matrix, bone=bone)], axes)
    return shapes


def _parts(task: Task, options: Options) -> list[Surface]:
    parts = loose_parts(*task.surface) if options.per == "part" else [task.surface]
    if len(parts) > MAX_PARTS:
        raise InputError(
            f"it has {len(parts):,} loose parts, and the limit is {MAX_PARTS:,}; "
            "fit the whole object with Auto"
        )
    return parts


def fit(task: Task, options: Options, progress: Progress) -> tuple[list[PlacedShape], FitError]:
    """The new shapes, and their error together with those that are kept."""
    is_grid = options.shape == "voxels"
    shapes = _voxels(task, options) if is_grid else _hitboxes(task, options, progress)
    parts = [] if is_grid or options.per == "bone" else _parts(task, options)
    for done, part in enumerate(parts):
        report = step_progress(progress, done, len(parts))
        report(0)
        shapes += _shapes(part, task, options, report)
    points, triangles = task.surface
    every = _moved(shapes + task.kept, task.upright)
    return shapes, core.measure_fit(points @ task.upright.T, triangles, every)
