"""The deviation between a prop's shapes and its visible mesh, measured in both directions.

Shapes that stand off the mesh are an invisible wall. Mesh that sticks out is missing collision.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....wording import format_area, format_length
from ...bvh.mesh import Mesh
from ...fitting.simple.closing import probe_radius
from ...geometry.shape import MESH, PlacedShape
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...settings import AUDIT_COARSE_PASS, AUDIT_SAMPLE_SIZE, FLUSH_GAP, MIN_FAULT_AREA
from ...world import World
from ..findings import Finding, cluster_points
from ..shape_queries import single_body_world
from .props import AuditedProp
from .samples import SurfaceSamples, sample_shapes

_INSIDE_TEST_RAYS = np.array([*itertools.product((-1, 0.013, 1), repeat=3)])
_INSIDE_TEST_RAYS = _INSIDE_TEST_RAYS[np.abs(_INSIDE_TEST_RAYS).sum(axis=1).round() % 2 == 1]
_INSIDE_TEST_RAYS /= np.linalg.norm(_INSIDE_TEST_RAYS, axis=1, keepdims=True)
"""Unit directions toward a cube's faces and corners, a little askew to miss a mesh's edges."""
_MIN_SHOWN_ERROR = 0.2
"""The fraction of the tolerance below which a stand-off is left out of a heat map."""
_UNDERSIDE_COSINE = 0.7
"""The least downward component of an underside's unit normal."""
_CORNERS_AT_ONCE = 16_384
_MESSAGES = {
    "invisible_wall": "the collision of '{}' stands {} off its mesh",
    "missing_collision": "'{}' sticks {} out of its colliders",
}
_NO_MESH_MESSAGE = "'{}' collides where no mesh shows"


@dataclass(frozen=True, eq=False)
class HeatMap:
    """A surface to colour by its error. `errors` has a fraction of the tolerance for each point."""

    kind: str
    """The kind of fault: "missing_collision" on a mesh, or "invisible_wall" on shapes."""
    points: Array
    triangles: Array
    errors: Array
    matrices: Array
    """The local-to-world matrix of each copy of the prop."""


class SampledDeviation(NamedTuple):
    """The error, in metres, at each sample of a prop's mesh or shapes.

    `copies` are the indices of the prop's copies that are over the tolerance at the same samples.
    """

    kind: str
    samples: SurfaceSamples
    errors: Array
    tolerance: float
    prop: AuditedProp
    copies: list[int]

    def heat_map(self) -> HeatMap:
        """Return the errors as a heat map. For shapes, triangles close to the mesh are left out."""
        fractions, surface = self.errors / self.tolerance, self.samples.surface
        uses, count = surface.triangles.ravel(), len(surface.points)
        totals = np.bincount(uses, fractions.repeat(3), count)
        errors = totals / np.bincount(uses, minlength=count).clip(1)
        is_shown = (fractions > _MIN_SHOWN_ERROR) | (self.kind != "invisible_wall")
        matrices = np.array([self.prop.poses[each] for each in self.copies])
        used, triangles = np.unique(surface.triangles[is_shown], return_inverse=True)
        triangles = triangles.reshape(-1, 3).astype(np.int32)
        return HeatMap(self.kind, surface.points[used], triangles, errors[used], matrices)

    def findings(self) -> Iterator[Finding]:
        """Yield one finding for each large enough patch of samples that are over the tolerance."""
        samples, over = self.samples, np.flatnonzero(self.errors > self.tolerance)
        names = tuple(dict.fromkeys(self.prop.names[each] for each in self.copies))
        pose = self.prop.poses[self.copies[0]]
        cell_size = 2 * max(self.tolerance, float(np.sqrt(samples.areas.max())))
        for rows in (over[each] for each in cluster_points(samples.points[over], cell_size)):
            if (area := samples.areas[rows].sum()) < MIN_FAULT_AREA * self.tolerance**2:
                continue
            points, errors = samples.points[rows], self.errors[rows]
            deepest = np.flatnonzero(errors >= 0.95 * errors.max())
            off_centre = np.linalg.norm(points[deepest] - points[deepest].mean(axis=0), axis=1)
            worst = deepest[off_centre.argmin()]
            is_unseen = not self.prop.meshes and errors.max() >= self.prop.diagonal
            template = _NO_MESH_MESSAGE if is_unseen else _MESSAGES[self.kind]
            yield Finding(
                self.kind,
                f"{template.format(names[0], format_length(errors.max()))}, "
                f"over {format_area(area)}",
                names,
                transform_points(pose, points[worst]),
                float(np.linalg.norm(points - points[worst], axis=1).max()) + 2 * self.tolerance,
                float(errors.max()),
                facing=pose[:3, :3] @ samples.normals[rows[worst]],
                triangles=transform_points(pose, samples.corners(rows)),
            )


def _distances(world: World, points: Array, max_distance: float) -> Array:
    """Return each point's distance from the nearest shape in `world`, capped at `max_distance`."""
    hits = world.nearest_point_batch(points, max_distance)
    return np.where(hits.blocking_hit, hits.distance, max_distance)


def _distances_outside_meshes(
    meshes: World, points: Array, min_distance: float, max_distance: float
) -> Array:
    """Return each point's distance from the meshes, capped at `max_distance`, or 0 inside them.

    A point is inside if more of its rays hit back faces than front faces. Points within
    `min_distance` are not tested for that.
    """
    distances = _distances(meshes, points, max_distance)
    far = np.flatnonzero(distances > min_distance)
    starts = points[far].repeat(len(_INSIDE_TEST_RAYS), axis=0)
    hits = meshes.trace_batch(
        starts, starts + max_distance * np.tile(_INSIDE_TEST_RAYS, (len(far), 1))
    )
    votes = (2 * hits.back_face - 1) * hits.blocking_hit
    distances[far[votes.reshape(-1, len(_INSIDE_TEST_RAYS)).sum(axis=1) > 0]] = 0
    return distances


def _sample_size(prop: AuditedProp, tolerance: float) -> float:
    """Return the longest edge, in metres, that a sample triangle of a prop should have."""
    return min(AUDIT_SAMPLE_SIZE[0] * tolerance, AUDIT_SAMPLE_SIZE[1] * prop.diagonal)


def _coarse_pass(
    kind: str,
    prop: AuditedProp,
    surface: list[PlacedShape],
    tolerance: float,
    distances: Callable[[Array], Array],
) -> SampledDeviation | None:
    """Return a deviation from a few large samples if they prove the prop good, or else None.

    A distance is 1-Lipschitz, and no point of a triangle is farther from its centroid than 2/3 of
    its longest edge. With edges of at most the tolerance t, and errors of at most t/5 at the
    centroids, no error exceeds t/5 + 2t/3 < t.
    """
    min_ratio, max_triangles = AUDIT_COARSE_PASS
    meshes = (each.shape for each in surface if isinstance(each.shape, Mesh))
    is_dense = sum(len(each.triangles) for each in meshes) > max_triangles
    if is_dense or tolerance < min_ratio * _sample_size(prop, tolerance):
        return None
    samples = sample_shapes(surface, tolerance)
    errors = distances(samples.points)
    if (errors > _MIN_SHOWN_ERROR * tolerance).any():
        return None
    return SampledDeviation(kind, samples, errors, tolerance, prop, [*range(len(prop.poses))])


def _group_copies(
    deviation: SampledDeviation,
    errors_at: Callable[[Array], Array],
    check_in: Callable[[], object],
) -> Iterator[SampledDeviation]:
    """Split a deviation into one for each set of its copies that fail at the same samples.

    `errors_at` takes a copy's pose, and returns its errors. `check_in` may raise to cancel.
    """
    groups: dict[bytes, SampledDeviation] = {}
    for copy in deviation.copies:
        check_in()
        errors = errors_at(deviation.prop.poses[copy])
        key = np.packbits(errors > deviation.tolerance).tobytes()
        groups.setdefault(key, deviation._replace(errors=errors, copies=[])).copies.append(copy)
    yield from groups.values()


def _is_enclosed(prop: AuditedProp, poses: Array, colliders: World) -> Array:
    """Return for each pose whether one convex collider holds all the corners of a prop's bounds.

    It then holds the whole prop.
    """
    corners = prop.corners @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    hits = colliders.nearest_point_batch(corners.reshape(-1, 3), FLUSH_GAP)
    holders = np.column_stack([hits.body, hits.element_index]).reshape(len(poses), -1, 2)
    is_inside = (hits.blocking_hit & (hits.distance == 0)).reshape(len(poses), -1).all(axis=1)
    is_enclosed: Array = is_inside & (holders == holders[:, :1]).all(axis=(1, 2))
    is_enclosed[is_enclosed] = [
        colliders.body(body).shapes[element].shape.kind < MESH
        for body, element in holders[is_enclosed, 0].tolist()
    ]
    return is_enclosed


def _stick_out_of_others(
    deviation: SampledDeviation, colliders: World, check_in: Callable[[], object]
) -> Iterator[SampledDeviation]:
    """Yield how far each set of like copies of a prop with no shapes sticks out of `colliders`."""
    prop, points, is_enclosed = deviation.prop, deviation.samples.points, list[bool]()
    block = max(_CORNERS_AT_ONCE // len(prop.corners), 1)
    for start in range(0, len(prop.poses), block):
        check_in()
        poses = np.array(prop.poses[start : start + block])
        is_enclosed += _is_enclosed(prop, poses, colliders).tolist()
    if enclosed := np.flatnonzero(is_enclosed).tolist():
        yield deviation._replace(errors=np.zeros(len(points)), copies=enclosed)
    max_distance = max(prop.diagonal, 2 * deviation.tolerance)
    yield from _group_copies(
        deviation._replace(copies=np.flatnonzero(~np.array(is_enclosed)).tolist()),
        lambda pose: _distances(colliders, transform_points(pose, points), max_distance),
        check_in,
    )


def _is_underside(prop: AuditedProp, samples: SurfaceSamples, tolerance: float) -> Array:
    """Return a mask of the samples on the underside that every copy of a prop stands on.

    They are no invisible wall, since a mesh such as a heap of rubble needs no faces there.
    """
    is_under = np.ones(len(samples.points), bool)
    for up in np.unique(np.array(prop.poses)[:, 2, :3].round(3), axis=0):
        heights = samples.points @ up
        faces_down = samples.normals @ up < -_UNDERSIDE_COSINE
        is_under &= faces_down & (heights < heights.min() + tolerance)
    return is_under


def _gaps_before_ball(
    prop: AuditedProp, points: Array, normals: Array, distances: Callable[[Array], Array]
) -> Array:
    """Return how far from the mesh a ball is stopped that touches a prop's shapes at `points`.

    The ball is the one with which Simple closes gaps, so a gap that it cannot enter hardly counts.
    It does not sink into the ground. `distances` measures points' distances from the mesh.
    """
    radius, up = probe_radius(np.ptp(prop.corners, axis=0)), prop.poses[0][2, :3]
    centres = points + radius * normals
    centres += np.outer(((prop.corners @ up).min() + radius - centres @ up).clip(0), up)
    gaps: Array = distances(centres) - np.linalg.norm(centres - points, axis=1)
    return gaps


def measure_stand_off(
    prop: AuditedProp, tolerance: float, bare_meshes: World | None, check_in: Callable[[], object]
) -> tuple[Iterator[SampledDeviation], bool]:
    """Measure how far a prop's shapes stand off its mesh, which is what makes an invisible wall.

    Return (a deviation for each set of like copies, whether the shapes extend past the prop's own
    mesh). Where they do, a mesh in `bare_meshes`, which has no shapes of its own, counts too, and
    the iterator measures each copy, calling `check_in` in between.
    """
    max_distance = max(prop.diagonal, 2 * tolerance)
    outside_meshes = functools.partial(
        _distances_outside_meshes,
        single_body_world(prop.meshes),
        min_distance=_MIN_SHOWN_ERROR * tolerance,
        max_distance=max_distance,
    )
    if coarse := _coarse_pass("invisible_wall", prop, prop.shapes, tolerance, outside_meshes):
        return iter([coarse]), False
    samples = sample_shapes(prop.shapes, _sample_size(prop, tolerance))
    outside = samples.points + FLUSH_GAP * max_distance * samples.normals
    is_covered = _distances(single_body_world(prop.shapes), outside, max_distance) == 0
    exposed = np.flatnonzero(~is_covered & ~_is_underside(prop, samples, tolerance))
    errors = np.zeros(len(samples.points))
    errors[exposed] = outside_meshes(samples.points[exposed])
    if prop.is_simple:
        far = np.flatnonzero(errors > _MIN_SHOWN_ERROR * tolerance)
        gaps = _gaps_before_ball(prop, samples.points[far], samples.normals[far], outside_meshes)
        errors[far] = gaps.clip(0, errors[far])
    copies = [*range(len(prop.poses))]
    deviation = SampledDeviation("invisible_wall", samples, errors, tolerance, prop, copies)
    over = np.flatnonzero(errors > tolerance)
    if not len(over) or bare_meshes is None:
        return iter([deviation]), bool(len(over))

    def errors_with_neighbours(pose: Array) -> Array:
        copy_errors, points = errors.copy(), transform_points(pose, samples.points[over])
        copy_errors[over] = np.minimum(
            errors[over], _distances_outside_meshes(bare_meshes, points, tolerance, max_distance)
        )
        return copy_errors

    return _group_copies(deviation, errors_with_neighbours, check_in), True


def measure_stick_out(
    prop: AuditedProp, tolerance: float, colliders: World, check_in: Callable[[], object]
) -> Iterator[SampledDeviation]:
    """Measure how far a prop's mesh sticks out of its shapes, or out of `colliders` if it has none.

    Return one deviation for each set of like copies. With no shapes, the iterator measures each
    copy, calling `check_in` in between.
    """
    kind, copies = "missing_collision", [*range(len(prop.poses))]
    outside_shapes = functools.partial(
        _distances, single_body_world(prop.shapes), max_distance=max(prop.diagonal, 2 * tolerance)
    )
    if prop.shapes and (
        coarse := _coarse_pass(kind, prop, prop.solid_meshes, tolerance, outside_shapes)
    ):
        return iter([coarse])
    samples = sample_shapes(prop.solid_meshes, _sample_size(prop, tolerance))
    deviation = SampledDeviation(kind, samples, np.empty(0), tolerance, prop, copies)
    if prop.shapes:
        return iter([deviation._replace(errors=outside_shapes(samples.points))])
    return _stick_out_of_others(deviation, colliders, check_in)
