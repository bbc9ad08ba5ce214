"""Finding cracks: slits between surfaces that look closed, through which a shot passes.

A crack has an edge of a collider for each lip. So a line is fired just past each sharp or open edge
near the player's reach, straight into the surface. It is in a crack if it goes on, while lines a
little way to each side of it stop.
"""

from collections.abc import Iterator

import numpy as np

from ....stock import DEFAULT_CHANNEL
from ....wording import format_length
from ...colliders.records import FALLBACK, SIMPLE
from ...fitting.wireframes import triangulate_shape
from ...geometry.edges import triangle_edges, undirected_edge_ids
from ...geometry.shape import ROUND, Shape
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...runtime.groups import row_groups
from ...settings import CRACK_DEPTH, CRACK_MARGIN, CRACK_SAMPLE_SPACING, CRACK_WIDTHS
from ...world import World
from ..findings import Finding, cluster_points

_SHARP_COSINE = 0.7
"""The cosine of the angle between two faces below which their edge can be a crack's lip."""
_STAND_OFF, _MAX_STEP = 0.2, 0.3
"""How far in front of a surface the lines start, and how far behind it they may stop, in metres."""
_SIGHT = 4.0
"""The side of the cubes in which the player's places are binned, in metres. A crack is looked for
in those cubes and in their neighbours."""
_MAX_EYES = 64
"""The most of the player's places from which a crack is looked at."""
_MAX_SAMPLES = 2000
"""The most points that are tried along one edge."""
_WIDTH_STEPS = np.geomspace(*CRACK_WIDTHS, 49)


def _lips(vertices: Array, triangles: Array) -> Array:
    """Return the sharp and open edges of some triangles, with their faces.

    Each row holds the edge's two ends, and the third corner of the face that it bounds.
    """
    used, triangles = np.unique(triangles, return_inverse=True)
    vertices, triangles = vertices[used], triangles.reshape(-1, 3)
    corners = vertices[triangles].astype(float)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1, keepdims=True)
    normals = (normals / np.maximum(areas, np.finfo(float).tiny)).repeat(3, axis=0)
    ids, counts = undirected_edge_ids(triangle_edges(row_groups(vertices)[1][triangles]))
    sums = np.column_stack([np.bincount(ids, each) for each in normals.T])[ids]
    is_smooth = (counts == 2) & ((sums * normals).sum(axis=1) > 1 + _SHARP_COSINE)
    faces, firsts = np.divmod(np.flatnonzero(~is_smooth & (areas.repeat(3) > 0)), 3)
    lips: Array = corners[faces[:, None], (firsts[:, None] + np.arange(3)) % 3]
    return lips


class _Sight:
    """The parts of a level that are near the player's places."""

    def __init__(self, places: Array) -> None:
        cells = np.floor(places / _SIGHT).astype(int)
        self._lower = cells.min(axis=0) - 1
        self._sides = cells.max(axis=0) + 2 - self._lower
        own = np.unique(np.ravel_multi_index((cells - self._lower).T, self._sides))
        around = np.array(np.ravel_multi_index(np.indices((3, 3, 3)).reshape(3, -1), self._sides))
        self._keys = np.unique(own[:, None] + around - around[len(around) // 2])
        self.bounds = self._lower * _SIGHT, (self._lower + self._sides) * _SIGHT

    def may_hold(self, vertices: Array, triangles: Array) -> Array:
        """Return whether each triangle is not wholly to one side of all the places."""
        is_beyond = np.hstack([vertices < self.bounds[0], vertices > self.bounds[1]])
        outcodes = np.packbits(is_beyond, axis=1)[:, 0]
        is_near: Array = np.bitwise_and.reduce(outcodes[triangles], axis=1) == 0
        return is_near

    def holds(self, points: Array) -> Array:
        """Return whether each point is near a place."""
        cells = np.floor(points / _SIGHT).astype(int) - self._lower
        is_inside = ((cells >= 0) & (cells < self._sides)).all(axis=1)
        keys = np.ravel_multi_index(cells.T, self._sides, mode="clip")
        is_near: Array = is_inside & np.isin(keys, self._keys)
        return is_near


def _placed_lips(world: World, sight: _Sight) -> Array:
    """Return the lips of all the shapes that stop a shot, in world space."""
    matrices: dict[Shape, list[Array]] = {}
    channel = world.collision.channel(DEFAULT_CHANNEL)
    for body in world.bodies:
        if body.profile.answers_queries and body.profile.response_to(channel) == "block":
            for part in body.parts:
                if part.roles & (SIMPLE | FALLBACK) and part.placed.shape.kind != ROUND:
                    matrices.setdefault(part.placed.shape, []).append(
                        body.matrix @ part.placed.matrix
                    )
    found = [np.empty((0, 3, 3))]
    for shape, own in matrices.items():
        poses, (lower, upper) = np.array(own), shape.bounds
        centres = poses[:, :3, :3] @ ((lower + upper) / 2) + poses[:, :3, 3]
        halves = np.abs(poses[:, :3, :3]) @ ((upper - lower) / 2)
        is_near = (centres + halves > sight.bounds[0]) & (centres - halves < sight.bounds[1])
        poses = poses[is_near.all(axis=1) & (2 * np.sort(halves)[:, 1] >= CRACK_MARGIN)]
        if not len(poses):
            continue
        vertices, triangles = triangulate_shape(shape)
        if len(poses) == 1:  # the player may see only a little of a large mesh
            triangles = triangles[sight.may_hold(transform_points(poses[0], vertices), triangles)]
        lips = _lips(vertices, triangles).reshape(-1, 3) if len(triangles) else np.empty((0, 3))
        for pose in poses:
            placed = transform_points(pose, lips).reshape(-1, 3, 3)
            found.append(
                placed[np.linalg.norm(placed[:, 1] - placed[:, 0], axis=1) >= CRACK_MARGIN / 2]
            )
    return np.concatenate(found)


def _sample_lips(lips: Array, sight: _Sight) -> tuple[Array, Array, Array]:
    """Return points along some lips, the way outward across each, and its face's normal."""
    along, inward = lips[:, 1] - lips[:, 0], lips[:, 2] - lips[:, 0]
    lengths, normals = np.linalg.norm(along, axis=1), np.cross(along, inward)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    outward = np.cross(along / lengths[:, None], normals)
    counts = np.ceil(lengths / CRACK_SAMPLE_SPACING).astype(int).clip(max=_MAX_SAMPLES)
    rows = np.repeat(np.arange(len(lips)), counts)
    shares = (np.arange(len(rows)) - np.searchsorted(rows, rows) + 0.5) / counts[rows]
    points = lips[rows, 0] + along[rows] * shares[:, None]
    is_near = sight.holds(points)
    return points[is_near], outward[rows[is_near]], normals[rows[is_near]]


class _Lines:
    """Lines that are fired into surfaces beside points on their lips. Each test thins them out."""

    def __init__(self, world: World, points: Array, outward: Array, normals: Array) -> None:
        self._world, self.points, self.outward, self.normals = world, points, outward, normals

    def add_backs(self) -> None:
        """Add a line from the other side of each face, since faces may point either way."""
        self.points, self.outward = np.tile(self.points, (2, 1)), np.tile(self.outward, (2, 1))
        self.normals = np.vstack([self.normals, -self.normals])

    def keep(self, rows: Array) -> None:
        """Drop all but some of the lines."""
        self.points, self.outward, self.normals = (
            each[rows] for each in (self.points, self.outward, self.normals)
        )

    def is_stopped(self, across: float, depth: float) -> Array:
        """Return whether a line that is `across` outward of each lip stops within `depth` of it."""
        mouths = self.points + across * self.outward
        starts, ends = mouths + _STAND_OFF * self.normals, mouths - depth * self.normals
        return self._world.trace_test_batch(starts, ends, cull_back_faces=False)

    def is_flat(self, across: float) -> Array:
        """Return whether each lip's own face goes on, `across` inward of it."""
        points, slack = self.points - across * self.outward, _STAND_OFF / 10 * self.normals
        return self._world.trace_test_batch(points + slack, points - slack, cull_back_faces=False)

    def is_walled(self, across: float) -> Array:
        """Return whether a wall rises between each lip's own side and `across` outward of it."""
        fronts = self.points + _STAND_OFF / 4 * self.normals
        starts, ends = fronts - CRACK_WIDTHS[1] * self.outward, fronts + across * self.outward
        return self._world.trace_test_batch(starts, ends, cull_back_faces=False)

    def is_closed(self, across: float) -> Array:
        """Return whether there is a surface `across` outward of each lip, or a wall before that."""
        is_closed: Array = self.is_walled(across) | self.is_stopped(across, _MAX_STEP)
        return is_closed


def _is_only_way_through(
    world: World, eyes: Array, mouth: Array, normal: Array, outward: Array
) -> bool:
    """Return whether some eyes in front of a crack see it, but see behind it by no other way.

    The slit behind a pillar is no crack, since a shot could as well pass the pillar.
    """
    offsets = eyes - mouth
    distances = np.where(offsets @ normal > 0, np.linalg.norm(offsets, axis=1), np.inf)
    nearest = np.argsort(distances)[:_MAX_EYES]
    eyes = eyes[nearest[distances[nearest] < 2 * _SIGHT]]
    offsets, depth = eyes - mouth, 0.9 * CRACK_DEPTH
    is_aside = np.abs(offsets @ outward) * depth / (depth + offsets @ normal) > CRACK_WIDTHS[1]
    is_hidden = world.trace_test_batch(eyes, mouth + _STAND_OFF / 4 * normal).all()
    return not is_hidden and bool(
        world.trace_test_batch(eyes[is_aside], mouth - depth * normal).all()
    )


def find_cracks(world: World, places: Array, eye_height: float) -> Iterator[Finding]:
    """Yield a warning for each crack that a shot passes, in view of the player's `places`."""
    if not len(places):
        return
    sight, (narrowest, widest) = _Sight(places), CRACK_WIDTHS
    lines = _Lines(world, *_sample_lips(_placed_lips(world, sight), sight))
    lines.keep(lines.is_flat(CRACK_MARGIN))
    lines.add_backs()
    for across in (narrowest / 2, narrowest):
        lines.keep(~lines.is_stopped(across, CRACK_DEPTH))
    lines.keep(~lines.is_walled(narrowest))
    lines.keep(lines.is_closed(widest))
    for share in (0.25, 0.5, 0.75, 1):
        lines.keep(lines.is_flat(share * CRACK_MARGIN))
        lines.keep(lines.is_closed(widest + share * CRACK_MARGIN))
    widths = _WIDTH_STEPS[np.argmax([lines.is_closed(each) for each in _WIDTH_STEPS], axis=0)]
    mouths = lines.points + lines.outward * widths[:, None] / 2
    eyes = places[row_groups(np.floor(places))[0]] + (0, 0, eye_height)
    for rows in cluster_points(mouths, 2 * CRACK_SAMPLE_SPACING):
        rows = rows[np.argsort(np.linalg.norm(mouths[rows] - mouths[rows].mean(axis=0), axis=1))]  # noqa: PLW2901
        seen = (
            row
            for row in rows[:8]
            if _is_only_way_through(
                world, eyes, mouths[row], lines.normals[row], lines.outward[row]
            )
        )
        if (row := next(seen, None)) is not None:
            mouth, normal = mouths[row], lines.normals[row]
            beside = lines.points[row] - lines.outward[row] * CRACK_MARGIN / 4
            hit = world.trace(
                beside + _STAND_OFF * normal, beside - _MAX_STEP * normal, cull_back_faces=False
            )
            yield Finding(
                "crack",
                f"a shot passes through a crack that is about {format_length(widths[row])} wide",
                (str(hit.object),),
                mouth,
                amount=float(widths[row]),
                is_error=False,
                facing=normal,
                line=np.array([mouth + normal, mouth - CRACK_DEPTH * normal]),
            )
