"""A skeleton at rest, as the tree of those bones that have hitboxes.

Only the heads of bones and their hitboxes are used. Importers guess the tails, often wrongly.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..fitting.wireframes import triangulate_shape
from ..geometry.convex import Capsule
from ..geometry.mass import combine_mass_properties
from ..geometry.shape import PlacedShape
from ..geometry.transforms import affine_matrix, transform_points
from ..runtime.arrays import Array
from . import settings
from .names import hints_of, stem_of

_CENTRE_WEIGHT = 0.1
"""How much the distance to a hitbox's centre counts beside that to its surface, to break ties."""
_SIZE_WEIGHT = 0.25
"""How much nearer a hitbox counts for its size, so that a face joins the head, not itself."""


class RestBone(NamedTuple):
    """One bone of a skeleton in its rest pose, in metres."""

    name: str
    parent: str | None
    head: Array
    hitboxes: Sequence[PlacedShape] = ()
    """Its convex shapes, in the same space as `head`."""
    deforms: bool = True


def unit_vector(vector: Array) -> Array:
    """Return a vector scaled to a length of 1, or zero if it has no length."""
    scaled: Array = vector / (np.linalg.norm(vector) or 1.0)
    return scaled


def angle_between(a: Array, b: Array) -> float:
    """Return the angle between two vectors, from 0 to pi."""
    return float(np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b))


def corner_points(placed: PlacedShape) -> Array:
    """Return points on a placed convex shape whose hull is close to that shape."""
    return transform_points(placed.matrix, triangulate_shape(placed.shape)[0])


def bone_capsules(ends: Mapping[str, Array]) -> list[PlacedShape]:
    """Return a capsule for each bone of a skeleton with no mesh, from its head and its tail."""
    if not ends:
        return []
    size, capsules = np.linalg.norm(np.ptp(np.vstack([*ends.values()]), axis=0)), []
    for bone, (head, tail) in ends.items():
        length = float(np.linalg.norm(tail - head))
        radius = min(float(settings.BARE_RADIUS * size), settings.MAX_BARE_RADIUS * length)
        along = unit_vector(tail - head)
        across = unit_vector(np.cross(along, np.eye(3)[np.abs(along).argmin()]))
        axes = np.column_stack([across, np.cross(along, across), along])
        matrix = affine_matrix(axes, (head + tail) / 2)
        capsules.append(Capsule(radius, (length + radius) / 2).at(matrix=matrix, bone=bone))
    return capsules


@dataclass(eq=False)
class Segment:
    """A bone that has hitboxes. Its cached measures are valid once its tree is complete."""

    bone: RestBone
    parent: "Segment | None" = None
    children: list["Segment"] = field(default_factory=list)

    def __post_init__(self) -> None:
        solids = ((each.shape, each.matrix, 1.0) for each in self.bone.hitboxes)
        self.volume, self.centre, inertia = combine_mass_properties(solids)
        self.name, self.head = self.bone.name, np.asarray(self.bone.head, float)
        self.hints = hints_of(self.name)
        self.points = np.vstack([corner_points(each) for each in self.bone.hitboxes])
        self._axes = np.linalg.eigh(inertia)[1]
        self._half_extents = np.abs((self.points - self.centre) @ self._axes).max(axis=0)

    def distance_to(self, points: Array) -> Array:
        """Return the distance from each point to the hitboxes' box along their principal axes."""
        outside = np.abs((points - self.centre) @ self._axes) - self._half_extents
        distances: Array = np.linalg.norm(np.maximum(outside, 0), axis=-1)
        return distances

    def remoteness_of(self, points: Array) -> Array:
        """Return for each point a distance that is least for the segment that it belongs with."""
        to_centre = np.linalg.norm(points - self.centre, axis=-1)
        distances: Array = self.distance_to(points) + _CENTRE_WEIGHT * to_centre
        distances -= _SIZE_WEIGHT * np.cbrt(self.volume)
        return distances

    def subtree(self) -> list["Segment"]:
        """Return this segment and its descendants, with parents before their children."""
        found = [self]
        for each in found:  # the loop also visits what it appends
            found += each.children
        return found

    @functools.cached_property
    def subtree_volume(self) -> float:
        """The volume of this segment and its descendants."""
        return self.volume + sum(each.subtree_volume for each in self.children)

    @functools.cached_property
    def subtree_centre(self) -> Array:
        """The centroid of this segment and its descendants."""
        moment = sum(each.subtree_volume * each.subtree_centre for each in self.children)
        centre: Array = (self.volume * self.centre + moment) / self.subtree_volume
        return centre

    def reach_through(self, child: "Segment") -> float:
        """Return the length of the longest way from this segment's head through a child."""
        return float(np.linalg.norm(child.head - self.head)) + child.reach

    @functools.cached_property
    def reach(self) -> float:
        """The length of the longest way from the head to a tip, along the bones."""
        own = float(np.linalg.norm(self.points - self.head, axis=1).max())
        return max([own, *map(self.reach_through, self.children)])

    @functools.cached_property
    def main_child(self) -> "Segment | None":
        """The child that reaches farthest, or None."""
        return max(self.children, key=self.reach_through, default=None)

    @property
    def vector(self) -> Array:
        """The way from the head to the main child's, or with none, through the hitboxes."""
        child = self.main_child
        vector: Array = child.head - self.head if child else 2 * (self.centre - self.head)
        return vector

    def chain(self) -> Iterator["Segment"]:
        """Yield this segment, its main child, that one's main child, and so on."""
        link: Segment | None = self
        while link is not None:
            yield link
            link = link.main_child


class Skeleton:
    """The segments of some bones, joined into one tree.

    A segment's parent is its nearest ancestor that has hitboxes. In a control rig many have none,
    and each of those joins the nearest segment, by Prim's algorithm from the heaviest. If a
    segment is named after one of its ancestors, as "DEF-head" is after "ORG-head", it joins that.
    """

    def __init__(self, bones: Sequence[RestBone]) -> None:
        self._parents = {each.name: each.parent for each in bones}
        self._by_name = {each.name: Segment(each) for each in bones if each.hitboxes}
        if not self._by_name:
            raise InputError("no bone has a hitbox")
        self.attachments: dict[str, str] = {}
        """For each bone that no ancestor carries along, the name of the bone that does."""
        for each in self._by_name.values():
            if parent := self._segment_above(each.name):
                each.parent = parent
                parent.children.append(each)
        self.root = self._join_orphans()
        self.segments = self.root.subtree()
        for each in reversed(self.segments):  # children first, so that no measure recurses deeply
            _ = each.subtree_centre, each.reach
        self.span = max(
            max(each.reach, sum(sorted(map(each.reach_through, each.children))[-2:]))
            for each in self.segments
        )
        """The length of the longest way from one tip to another."""
        self._attach_loose_bones(bones)

    def _ancestors(self, name: str) -> Iterator[str]:
        parent = self._parents[name]
        while parent is not None:
            yield parent
            parent = self._parents[parent]

    def _segment_above(self, name: str) -> Segment | None:
        return next(filter(None, map(self._by_name.get, self._ancestors(name))), None)

    def _namesakes(self, orphans: list[Segment]) -> Array:
        """Return for each orphan the segment that is named after its nearest ancestor, or None."""
        by_stem = {stem_of(name): each for name, each in self._by_name.items()}
        found = np.full(len(orphans), None)
        for index, orphan in enumerate(orphans):
            own = {None, *orphan.subtree()}
            named = (by_stem.get(stem_of(each)) for each in self._ancestors(orphan.name))
            found[index] = next((each for each in named if each not in own), None)
        return found

    def _join_orphans(self) -> Segment:
        """Give every segment but one a parent, and return that one."""
        orphans = [each for each in self._by_name.values() if each.parent is None]
        root = newest = max(orphans, key=lambda top: sum(each.volume for each in top.subtree()))
        heads = np.array([each.head for each in orphans])
        costs, nearest = np.full(len(orphans), np.inf), np.full(len(orphans), root)
        is_waiting = np.array([each is not root for each in orphans])
        namesakes = self._namesakes(orphans)
        delays = np.ptp(heads, axis=0).sum() * namesakes.astype(bool)
        while is_waiting.any():
            for each in newest.subtree():
                own = np.where(namesakes == each, -np.inf, each.remoteness_of(heads) + delays)
                nearest[own < costs], costs = each, np.minimum(own, costs)
            index = int(np.where(is_waiting, costs, np.inf).argmin())
            newest, is_waiting[index] = orphans[index], False
            newest.parent = nearest[index]
            nearest[index].children.append(newest)
            self.attachments[newest.name] = nearest[index].name
        return root

    def _attach_loose_bones(self, bones: Sequence[RestBone]) -> None:
        """Attach the deforming bones that are neither above nor below a segment to the nearest."""
        above = {name for each in self._by_name for name in self._ancestors(each)}
        loose = [
            each
            for each in bones
            if each.deforms
            and not (each.hitboxes or each.name in above or self._segment_above(each.name))
        ]
        if loose:
            heads = np.array([each.head for each in loose])
            nearest = np.argmin([each.remoteness_of(heads) for each in self.segments], axis=0)
            for bone, index in zip(loose, nearest.tolist(), strict=True):
                self.attachments[bone.name] = self.segments[index].name
