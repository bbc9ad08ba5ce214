"""A scene as an engine would get it: a copy of its World, with its foreign colliders in use."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from bpy.types import Context, Object

from ...core import Finding, Hull, InputError, PlacedShape, World
from ...core.checks.audit.hulls import hull_faults
from ...core.checks.findings import around
from ...core.fitting.surfaces import Surface
from ...core.runtime.arrays import Array
from ...formats.foreign_names import unreal_kind
from ..colliders.imported.discovery import Survey, stand_in_kind
from ..colliders.imported.planning import Plan, plan
from ..colliders.objects import rigid_frame
from ..colliders.ownership import colliders_of
from ..colliders.provenance import is_changed
from ..common.evaluation import evaluated, read_mesh, revealed, world_matrix
from ..common.roles import is_collider
from ..common.units import metres_per_unit
from ..sync.mirror import Mirror, mirror_of


@dataclass(eq=False)
class Subject:
    """`findings` are those that only Blender's own data shows."""

    world: World
    revision: int
    """Of the mirror that it was made from."""
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _surface(source: Object, matrix: Array) -> Surface:
    return Surface(*read_mesh(source, needs_faces=False)).moved(matrix)


def _at_object(kind: str, source: Object, fault: str, unit: float) -> Finding:
    try:
        points, triangles = _surface(evaluated(source), world_matrix(source, unit))
    except InputError:
        return Finding(
            kind, f"'{source.name}' {fault}", (source.name,), np.array(source.location) * unit
        )
    return Finding(
        kind,
        f"'{source.name}' {fault}",
        (source.name,),
        triangles=points[triangles],
        **around(points),
    )


def _loose_ends(context: Context, survey: Survey, plans: list[Plan]) -> Iterator[Finding]:
    """Colliders that belong to nothing, and Unreal's that it would not take as they are."""
    unit = metres_per_unit(context.scene)
    orphans = dict.fromkeys(
        (
            each
            for each in context.view_layer.objects
            if is_collider(each) and (each.parent is None or is_collider(each.parent))
        ),
        "has no prop for a parent",
    )
    orphans |= {
        each: "is named for a mesh that is not there"
        for each in survey.stand_ins
        if not [*survey.props_for(each)]
    }
    unreal = [each for each in plans if unreal_kind(each.source.name)]
    with revealed([*orphans, *(each.source for each in unreal)]):
        for orphan, reason in orphans.items():
            yield _at_object("orphan", orphan, f"{reason}, so it never collides", unit)
        for source, _, shapes in unreal:
            if stand_in_kind(source) == "HULL":
                yield from hull_faults(
                    source.name,
                    _surface(evaluated(source), world_matrix(source, unit)),
                    in_pieces=True,
                )
            elif flaw := next(filter(None, (each.flaw for each in shapes)), None):
                yield _at_object("misshapen", source, flaw.partition(", so")[0], unit)


def _edited_hulls(context: Context, mirror: Mirror) -> Iterator[Finding]:
    """A hull that was shaped by hand collides as if it were convex, whatever it shows."""
    seen: set[object] = set()
    for prop in context.view_layer.objects:
        edited = {
            each.name: each
            for each in colliders_of(prop)
            if each.data not in seen and is_changed(each, prop)
        }
        seen.update(each.data for each in edited.values())
        for body in mirror.bodies_of(prop)[:1] if edited else ():
            for placed in body.shapes:
                if isinstance(placed.shape, Hull) and placed.name in edited:
                    yield from hull_faults(
                        placed.name,
                        _surface(edited[placed.name], body.matrix @ placed.matrix),
                        in_pieces=False,
                    )


def _put_to_use(world: World, stand_ins: list[Object], plans: list[Plan], unit: float) -> None:
    """What Adopt Colliders would do, but to the world alone."""
    gained: dict[str, list[PlacedShape]] = defaultdict(list)
    for source, prop, shapes in plans:
        frame = rigid_frame(prop or source, unit)
        if prop is None or prop.type in {"EMPTY", "ARMATURE"}:
            world.add(
                [each.placed for each in shapes],
                name=(prop or source).name,
                matrix=frame,
                complexity="simple_only",
            )
        else:
            within = np.linalg.solve(world_matrix(prop, unit), frame)
            gained[prop.name] += [
                each.placed.shape.at(matrix=within @ each.placed.matrix, name=source.name)
                for each in shapes
            ]
    retired = {each.name for each in stand_ins}
    for body in world.bodies if retired or gained else ():
        shown = (body.complex[0].name if body.complex else "") or body.name
        if shown in retired or (shown in gained and body.complex):
            world.remove(body)
        if shown in gained and body.complex:
            world.add(
                [*body.shapes, *gained[shown]],
                name=body.name,
                matrix=body.matrix,
                profile=body.profile,
                complex=body.complex,
                double_sided=body.parts[0].double_sided,
                item=body.item,
            )


def read_subject(context: Context) -> Subject:
    """The scene is left as it is."""
    survey, unit = Survey(context.scene), metres_per_unit(context.scene)
    plans, warnings = plan(survey, None, unit, default_hulls=False)
    findings, mirror = [*_loose_ends(context, survey, plans)], mirror_of(context.scene)
    subject = Subject(mirror.world.snapshot(), mirror.revision, findings, mirror.warnings)
    subject.warnings += [each for each in warnings if "its render mesh" not in each]
    subject.findings += _edited_hulls(context, mirror)
    subject.findings += [Finding("unreadable", each) for each in mirror.errors]
    _put_to_use(subject.world, survey.stand_ins, plans, unit)
    return subject
