"""The collision audit: props' shapes against their meshes, engines' rules, and face winding."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ....defaults import AUDIT_MAX_SHAPES, AUDIT_MAX_VERTICES, DETAILS, MIN_HULL_VERTICES
from ....wording import format_count
from ...bvh.mesh import Mesh
from ...character import Player
from ...geometry.inputs import (
    Numbers,
    Progress,
    as_choice,
    as_count,
    as_instance,
    as_non_negative,
    as_points,
    as_progress,
)
from ...geometry.transforms import transform_points
from ...runtime.arrays import Array
from ...runtime.threads import map_items
from ...settings import (
    AUDIT_BATCH_SIZE,
    AUDIT_TOLERANCE,
    CONCAVITY_SAMPLES,
    COVERED_FRACTION,
    MIN_THICKNESS,
    SIMPLE_AUDIT_TOLERANCE,
)
from ...world import World
from ..findings import Finding, framing_of, sort_by_severity
from ..shape_queries import combined_surface, distances_to_shapes
from .deviation import HeatMap, SampledDeviation, measure_stand_off, measure_stick_out
from .exclusion import FaceExclusion
from .passages import check_openings, with_openings
from .props import AuditedProp, collect_props, world_of_props
from .rules import check_engine_rules
from .winding import find_flipped_triangles, flipped_faces_finding

_COPIES_BETWEEN_REPORTS = 16
"""How many bodies are handled between two calls of the progress callback, which may cancel."""


@dataclass(eq=False)
class Audit:
    """The result of `audit_collision`: its findings, and heat maps of the error over each prop."""

    findings: list[Finding] = field(default_factory=list)
    heats: list[HeatMap] = field(default_factory=list)
    objects: set[str] = field(default_factory=set)
    """The names of the bodies that were audited."""
    flipped_faces: dict[str, Array] = field(default_factory=dict)
    """The indices of the flipped faces of each body that has any, by the body's name."""

    def __repr__(self) -> str:
        objects, findings = len(self.objects), len(self.findings)
        return (
            f"<Audit of {format_count(objects, 'object')}, "
            f"with {format_count(findings, 'finding')}>"
        )


class _Auditor:
    """One run of the audit, which gathers its results in `audit`.

    A `tolerance` of 0 gives each prop one that suits its size. `check_in` is called often in loops
    over a prop's copies, and may raise to cancel.
    """

    def __init__(
        self,
        props: list[AuditedProp],
        tolerance: float,
        markers: Array,
        check_in: Callable[[], object],
    ) -> None:
        self.audit, self._props, self._tolerance, self._markers = Audit(), props, tolerance, markers
        self._check_in, bare = check_in, [each for each in props if not each.shapes]
        self._bare_meshes = world_of_props(bare, check_in, meshes=True) if bare else None
        self._colliders = world_of_props(
            (each for each in props if each.shapes), check_in, meshes=False
        )
        self._oversized: set[str] = set()
        """The names of the bodies whose shapes extend past their own meshes."""
        self._tolerances = {
            name: self._tolerance_of(each) for each in props if each.shapes for name in each.names
        }
        self._max_tolerance = max(self._tolerances.values(), default=0)

    def _tolerance_of(self, prop: AuditedProp) -> float:
        fraction, minimum, maximum = SIMPLE_AUDIT_TOLERANCE if prop.is_simple else AUDIT_TOLERANCE
        scaled = max(fraction * prop.diagonal, minimum)
        return self._tolerance or (scaled if prop.is_covered_by_others else min(scaled, maximum))

    def _measure(self, prop: AuditedProp) -> Iterator[SampledDeviation]:
        """Measure how far a prop's shapes stand off its mesh, and its mesh sticks out of them.

        What differs from copy to copy is left to the iterator, so that `check_in` is called on the
        thread that started the audit.
        """
        deviations, tolerance = [], self._tolerance_of(prop)
        is_exact = prop.is_own_visual and self._bare_meshes is None
        if prop.shapes and prop.should_match_mesh and not is_exact:
            measurements, is_oversized = measure_stand_off(
                prop, tolerance, self._bare_meshes, self._check_in
            )
            deviations.append(measurements)
            self._oversized.update(prop.names if is_oversized else ())
        if prop.solid_meshes and (prop.shapes or prop.is_covered_by_others):
            deviations.append(measure_stick_out(prop, tolerance, self._colliders, self._check_in))
        return itertools.chain(*deviations)

    def check_deviations(self, props: list[AuditedProp], player: Player) -> None:
        """Compare each prop's shapes with its mesh, and record findings and heat maps.

        Where the shapes stand off the mesh at all, its openings are tried with the player.
        """
        findings, loose = list[Finding](), dict[AuditedProp, None]()
        for deviation in itertools.chain(*map_items(self._measure, props)):
            findings += deviation.findings()
            self.audit.heats.append(deviation.heat_map())
            if (
                deviation.kind == "invisible_wall"
                and deviation.errors.max(initial=0) > MIN_THICKNESS
            ):
                loose[deviation.prop] = None
        props = [each for each in loose if each.blocks_pawns and each.solid_meshes]
        openings = map_items(lambda each: check_openings(each, player), props)
        self.audit.findings += with_openings(findings, [*itertools.chain(*openings)])

    def copies_without_collision(
        self, prop: AuditedProp, families: Mapping[str, str]
    ) -> Iterator[int]:
        """Yield the index of each copy of a bare prop that no other body's shapes cover.

        Shapes count if they are within their tolerance of the mesh, and either belong to the same
        asset in `families` or extend past their own mesh.
        """
        points = combined_surface(prop.meshes)[0].points
        points = points[:: 1 + len(points) // CONCAVITY_SAMPLES]
        for copy, (name, pose) in enumerate(zip(prop.names, prop.poses, strict=True)):
            self._check_in()
            near = self._colliders.nearest_point_batch(
                transform_points(pose, points), self._max_tolerance
            )
            if near.blocking_hit.mean() < COVERED_FRACTION:
                yield copy
                continue
            family = families.get(name, name)
            covered = sum(
                distance <= self._tolerances[other]
                and (other in self._oversized or families.get(other, other) == family)
                for other, distance in zip(near.object, near.distance, strict=True)
                if other is not None
            )
            if covered < COVERED_FRACTION * len(points):
                yield copy

    @functools.cached_property
    def _landmarks(self) -> tuple[Array, Array]:
        """A pair: the positions of all body centres and markers, and the prop index of each.

        A marker's index is past the last prop's.
        """
        positions = [
            np.array(prop.poses)[:, :3] @ (*prop.corners.mean(axis=0), 1) for prop in self._props
        ]
        positions.append(self._markers)
        return np.vstack(positions), np.arange(len(positions)).repeat([*map(len, positions)])

    def check_winding(self, prop: AuditedProp, index: int) -> None:
        """Record the flipped faces of `prop`, whose position in the list of props is `index`."""

        def is_solid(points: Array) -> bool:
            centre = framing_of(points)["position"]
            return bool(prop.shapes and distances_to_shapes(prop.shapes, centre[None])[0] == 0)

        def has_contents(points: Array) -> bool:
            positions, owners = self._landmarks
            others = transform_points(np.linalg.inv(prop.poses[0]), positions[owners != index])
            is_within = (points.min(axis=0) <= others) & (others <= points.max(axis=0))
            return bool(is_within.all(axis=1).any())

        for mesh in () if prop.is_double_sided else prop.solid_meshes:
            if (
                isinstance(mesh.shape, Mesh)
                and (mask := find_flipped_triangles(mesh, is_solid, has_contents)).any()
            ):
                faces = np.unique(mesh.shape.faces[mask])
                self.audit.flipped_faces |= dict.fromkeys(prop.names, faces)
                self.audit.findings.append(flipped_faces_finding(prop, mesh, mask, len(faces)))


def _no_collision(prop: AuditedProp, copies: list[int], *, is_error: bool) -> Finding:
    """Return the finding that the given `copies` of a prop have no colliders."""
    names = tuple(dict.fromkeys(prop.names[each] for each in copies))
    outcome = (
        "so simple traces and pawns pass through it"
        if is_error
        else "so it collides as its mesh here, but not in Unreal"
    )
    corners = transform_points(prop.poses[copies[0]], prop.corners)
    return Finding(
        "no_collision",
        f"'{names[0]}' has no colliders, {outcome}",
        names,
        amount=prop.diagonal,
        is_error=is_error,
        **framing_of(corners),
    )


def audit_collision(
    world: World,
    tolerance: float | None = None,
    *,
    max_vertices: int = AUDIT_MAX_VERTICES,
    max_shapes: int = AUDIT_MAX_SHAPES,
    families: Mapping[str, str] | None = None,
    markers: Numbers = (),
    details: Mapping[str, str] | None = None,
    exclusion: FaceExclusion | None = None,
    player: Player | None = None,
    progress: Progress = None,
) -> Audit:
    """Check the collision of every body that blocks the channel Pawn or Visibility.

    `tolerance` is how far shapes and mesh may differ, in metres; by default it follows each prop's
    size. `max_vertices` is the budget for a hull, and `max_shapes` for a prop. `families` maps
    bodies' names to those of their assets, whose shapes may cover any of the asset's meshes.
    `markers` are points inside rooms, which tell a room from a solid that is inside out.
    `details` maps bodies' names to the detail that Auto fitted them at: "simple" is held to less.
    `exclusion` has the faces that need no colliders. An opening in a mesh must let `player`
    through, who is by default Unreal's.
    """
    budgets = (
        as_count(max_vertices, "the most vertices", MIN_HULL_VERTICES),
        as_count(max_shapes, "the most shapes", 1),
    )
    tolerance, report = as_non_negative(tolerance or 0, "the tolerance"), as_progress(progress)
    fraction, calls = 0.0, itertools.count(1)

    def check_in() -> None:
        if next(calls) % _COPIES_BETWEEN_REPORTS == 0:
            report(fraction)

    details = {name: as_choice(each, DETAILS, "detail") for name, each in (details or {}).items()}
    exclusion = as_instance(exclusion or FaceExclusion(), FaceExclusion, "exclusion")
    player = as_instance(player or Player(), Player, "player")
    props = collect_props(as_instance(world, World, "world"), details, exclusion, check_in)
    auditor = _Auditor(props, tolerance, as_points(markers, "markers"), check_in)
    audit = auditor.audit
    for index, prop in enumerate(props):
        report(fraction := index / len(props))
        if index % AUDIT_BATCH_SIZE == 0:
            auditor.check_deviations(props[index : index + AUDIT_BATCH_SIZE], player)
        auditor.check_winding(prop, index)
        audit.findings += check_engine_rules(prop, *budgets)
        audit.objects.update(prop.names)
    for prop in props:
        if prop.is_bare and (copies := [*auditor.copies_without_collision(prop, families or {})]):
            audit.findings.append(_no_collision(prop, copies, is_error=world.match_unreal))
    audit.findings = sort_by_severity(audit.findings)
    return audit
