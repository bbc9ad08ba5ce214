"""The audit: each prop's shapes beside its mesh, the engines' rules, and how faces look."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ....defaults import AUDIT_SHAPES, AUDIT_VERTICES, FEWEST_CORNERS
from ...bvh.mesh import Mesh
from ...geometry.inputs import (
    Numbers,
    Progress,
    as_count,
    as_instance,
    as_points,
    as_progress,
    as_size,
)
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...runtime.threads import map_items
from ...settings import AUDIT_AT_ONCE, AUDIT_TOLERANCE, COVERED_SHARE, DENT_SAMPLES
from ...wording import counted
from ...world import World
from ..findings import Finding, around, worst_first
from ..shapes import distances_outside, outline_of
from .deviation import Heat, Measured, holes, walls
from .props import Prop, placed_world, props_of
from .rules import broken_rules
from .winding import flipped, flipped_finding


@dataclass(eq=False)
class Audit:
    """What an audit has found."""

    findings: list[Finding] = field(default_factory=list)
    heats: list[Heat] = field(default_factory=list)
    objects: set[str] = field(default_factory=set)
    """The names of the bodies that were looked at."""
    flipped_faces: dict[str, Array] = field(default_factory=dict)
    """By the name of each body that has any: their face indices."""

    def __repr__(self) -> str:
        objects, findings = len(self.objects), len(self.findings)
        return f"<Audit of {counted(objects, 'object')}, with {counted(findings, 'finding')}>"


class _Auditor:
    def __init__(self, props: list[Prop], tolerance: float, markers: Array) -> None:
        self.audit, self._props, self._tolerance, self._markers = Audit(), props, tolerance, markers
        self._bare = placed_world((each for each in props if not each.shapes), meshes=True)
        self._solids = placed_world((each for each in props if each.shapes), meshes=False)
        self._reaching: set[str] = set()
        """The bodies whose shapes reach past their own meshes."""
        self._tolerances = {
            name: self._tolerance_of(each) for each in props if each.shapes for name in each.names
        }
        self._widest = max(self._tolerances.values(), default=0)

    def _tolerance_of(self, prop: Prop) -> float:
        share, least, most = AUDIT_TOLERANCE
        wanted = max(share * prop.diagonal, least)
        return self._tolerance or (wanted if prop.is_covered else min(wanted, most))

    def _measure(self, prop: Prop) -> list[Measured]:
        found: list[Measured] = []
        stands_for_itself = prop.is_own_mesh and not self._bare.bodies
        if prop.shapes and prop.is_seen and not stands_for_itself:
            measurements, reaches = walls(prop, self._tolerance_of(prop), self._bare)
            found += measurements
            self._reaching.update(prop.names if reaches else ())
        if prop.meshes and (prop.shapes or prop.is_covered):
            found += holes(prop, self._tolerance_of(prop), self._solids)
        return found

    def compare(self, props: list[Prop]) -> None:
        for measured in itertools.chain(*map_items(self._measure, props)):
            self.audit.findings += measured.findings()
            self.audit.heats.append(measured.heat())

    def unserved(self, prop: Prop, families: Mapping[str, str]) -> Iterator[int]:
        """The copies of a bare prop that no other's shapes stand for."""
        points = outline_of(prop.meshes)[0].points
        points = points[:: 1 + len(points) // DENT_SAMPLES]
        for copy, (name, frame) in enumerate(zip(prop.names, prop.frames, strict=True)):
            near = self._solids.nearest_point_batch(transform_points(frame, points), self._widest)
            if near.blocking_hit.mean() < COVERED_SHARE:
                yield copy
                continue
            family = families.get(name, name)
            served = sum(
                distance <= self._tolerances[other]
                and (other in self._reaching or families.get(other, other) == family)
                for other, distance in zip(near.object, near.distance, strict=True)
                if other is not None
            )
            if served < COVERED_SHARE * len(points):
                yield copy

    @functools.cached_property
    def _contents(self) -> tuple[Array, Array]:
        """The middle of each body, and each marker; and the number of the prop that each is of."""
        places = [
            np.array(prop.frames)[:, :3] @ (*prop.corners.mean(axis=0), 1) for prop in self._props
        ]
        places.append(self._markers)
        return np.vstack(places), np.arange(len(places)).repeat([*map(len, places)])

    def face(self, prop: Prop, number: int) -> None:
        def is_solid(points: Array) -> bool:
            middle = around(points)["position"]
            return bool(prop.shapes and distances_outside(prop.shapes, middle[None])[0] == 0)

        def holds_any(points: Array) -> bool:
            places, owners = self._contents
            others = transform_points(np.linalg.inv(prop.frames[0]), places[owners != number])
            is_within = (points.min(axis=0) <= others) & (others <= points.max(axis=0))
            return bool(is_within.all(axis=1).any())

        for mesh in () if prop.is_double_sided else prop.meshes:
            if isinstance(mesh.shape, Mesh) and (marks := flipped(mesh, is_solid, holds_any)).any():
                faces = np.unique(mesh.shape.faces[marks])
                self.audit.flipped_faces |= dict.fromkeys(prop.names, faces)
                self.audit.findings.append(flipped_finding(prop, mesh, marks, len(faces)))


def _no_collision(prop: Prop, copies: list[int], *, is_error: bool) -> Finding:
    names = tuple(dict.fromkeys(prop.names[each] for each in copies))
    outcome = (
        "so simple traces and pawns pass through it"
        if is_error
        else "so it collides as its mesh here, but not in Unreal"
    )
    corners = transform_points(prop.frames[copies[0]], prop.corners)
    return Finding(
        "no_collision",
        f"'{names[0]}' has no colliders, {outcome}",
        names,
        amount=prop.diagonal,
        is_error=is_error,
        **around(corners),
    )


def audit_collision(
    world: World,
    tolerance: float | None = None,
    *,
    max_vertices: int = AUDIT_VERTICES,
    max_shapes: int = AUDIT_SHAPES,
    families: Mapping[str, str] | None = None,
    markers: Numbers = (),
    progress: Progress = None,
) -> Audit:
    """Audit every body that blocks a pawn or a line of sight.

    The tolerance is in metres, and by default goes by each prop's size. `families` maps names to
    those of their assets, whose shapes may stand for all their meshes. `markers` are points that
    tell a room from a solid that is inside out.
    """
    budgets = (
        as_count(max_vertices, "the most vertices", FEWEST_CORNERS),
        as_count(max_shapes, "the most shapes", 1),
    )
    tolerance, report = as_size(tolerance or 0, "the tolerance"), as_progress(progress)
    props = props_of(as_instance(world, World, "world"))
    auditor = _Auditor(props, tolerance, as_points(markers, "markers"))
    audit = auditor.audit
    for number, prop in enumerate(props):
        report(number / len(props))
        if number % AUDIT_AT_ONCE == 0:
            auditor.compare(props[number : number + AUDIT_AT_ONCE])
        auditor.face(prop, number)
        audit.findings += broken_rules(prop, *budgets)
        audit.objects.update(prop.names)
    for prop in props:
        if prop.is_bare and (copies := [*auditor.unserved(prop, families or {})]):
            audit.findings.append(_no_collision(prop, copies, is_error=world.match_unreal))
    audit.findings = worst_first(audit.findings)
    return audit
