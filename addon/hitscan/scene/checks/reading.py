"""Reading a scene for the checks as an engine would get it, with its imported colliders in use."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from bpy.types import Context, Object

from ...core import Finding, Hull, InputError, PlacedShape, World
from ...core.checks.audit.hulls import check_hull_mesh
from ...core.checks.findings import framing_of
from ...core.fitting.surfaces import TriangleSurface
from ...core.runtime.arrays import Array
from ...formats.foreign_names import unreal_collider_kind
from ...steps import Steps, with_status
from ...tasks import on_thread
from ..colliders.imported.discovery import CollisionMeshIndex, collision_mesh_kind
from ..colliders.imported.planning import AdoptionPlan, plan_adoption
from ..colliders.objects import rigid_frame
from ..colliders.ownership import colliders_of
from ..colliders.provenance import is_hand_edited
from ..common.evaluation import (
    evaluated_object,
    force_evaluation,
    read_mesh,
    world_matrix_in_metres,
)
from ..common.roles import is_collider
from ..common.units import metres_per_unit
from ..sync.mirror import Mirror, mirror_in_steps
from ..sync.reading import READING


@dataclass(eq=False)
class CheckedScene:
    """A snapshot of a scene for the checks to run on."""

    world: World
    """A copy of the scene's world, in which colliders made for other programs count as adopted."""
    revision: int
    """The revision of the `Mirror` that the world was copied from."""
    findings: list[Finding] = field(default_factory=list)
    """The faults that show only in Blender's data, such as orphaned colliders."""
    warnings: list[str] = field(default_factory=list)


def _surface(source: Object, matrix: Array) -> TriangleSurface:
    """Return an object's mesh, transformed by `matrix`."""
    return TriangleSurface(*read_mesh(source, needs_faces=False)).transformed(matrix)


def _object_finding(kind: str, source: Object, fault: str, unit: float) -> Finding:
    """Return a finding whose message is an object's name and then `fault`, located at its mesh."""
    try:
        points, triangles = _surface(evaluated_object(source), world_matrix_in_metres(source, unit))
    except InputError:
        return Finding(
            kind, f"'{source.name}' {fault}", (source.name,), np.array(source.location) * unit
        )
    return Finding(
        kind,
        f"'{source.name}' {fault}",
        (source.name,),
        triangles=points[triangles],
        **framing_of(points),
    )


def _orphan_and_shape_findings(
    context: Context, index: CollisionMeshIndex, plans: list[AdoptionPlan]
) -> Steps[list[Finding]]:
    """Return findings for colliders with no prop, and for misshapen Unreal collision meshes."""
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
        for each in index.collision_meshes
        if not [*index.candidate_props(each)]
    }
    unreal = [each for each in plans if unreal_collider_kind(each.source.name)]
    findings = []
    with force_evaluation([*orphans, *(each.source for each in unreal)]):
        for status, (orphan, reason) in with_status(READING, orphans.items()):
            yield status
            findings.append(
                _object_finding("orphan", orphan, f"{reason}, so it never collides", unit)
            )
        for status, (source, _, shapes) in with_status(READING, unreal):
            yield status
            if collision_mesh_kind(source) == "HULL":
                findings += check_hull_mesh(
                    source.name,
                    _surface(evaluated_object(source), world_matrix_in_metres(source, unit)),
                    in_pieces=True,
                )
            elif flaw := next(filter(None, (each.flaw for each in shapes)), None):
                findings.append(
                    _object_finding("misshapen", source, flaw.partition(", so")[0], unit)
                )
    return findings


def _edited_hull_findings(context: Context, mirror: Mirror) -> Steps[list[Finding]]:
    """Return findings for hull colliders that were edited by hand into a shape that is not convex.

    Such a collider still collides as its convex hull, whatever its wireframe shows.
    """
    seen: set[object] = set()
    findings: list[Finding] = []
    for status, prop in with_status("Reading colliders", list(context.view_layer.objects)):
        yield status
        edited = {
            each.name: each
            for each in colliders_of(prop)
            if each.data not in seen and is_hand_edited(each, prop)
        }
        seen.update(each.data for each in edited.values())
        for body in mirror.bodies_of(prop)[:1] if edited else ():
            for placed in body.shapes:
                if isinstance(placed.shape, Hull) and placed.name in edited:
                    findings += check_hull_mesh(
                        placed.name,
                        _surface(edited[placed.name], body.matrix @ placed.matrix),
                        in_pieces=False,
                    )
    return findings


def _adopt_in_world(
    world: World, collision_meshes: list[Object], plans: list[AdoptionPlan], unit: float
) -> Steps[None]:
    """Change `world` as Adopt Colliders would, without changing the Blender scene.

    The props gain the planned shapes, and the bodies of the collision meshes are removed.
    """
    added_shapes: dict[str, list[PlacedShape]] = defaultdict(list)
    for status, (source, prop, shapes) in with_status(READING, plans):
        yield status
        frame = rigid_frame(prop or source, unit)
        if prop is None or prop.type in {"EMPTY", "ARMATURE"}:
            world.add(
                [each.placed for each in shapes],
                name=(prop or source).name,
                matrix=frame,
                complexity="simple_only",
            )
        else:
            frame_to_prop = np.linalg.solve(world_matrix_in_metres(prop, unit), frame)
            added_shapes[prop.name] += [
                each.placed.shape.at(matrix=frame_to_prop @ each.placed.matrix, name=source.name)
                for each in shapes
            ]
    replaced_names = {each.name for each in collision_meshes}
    for status, body in with_status(
        READING, world.bodies if replaced_names or added_shapes else ()
    ):
        yield status
        object_name = (body.complex[0].name if body.complex else "") or body.name
        if object_name in replaced_names or (object_name in added_shapes and body.complex):
            world.remove(body)
        if object_name in added_shapes and body.complex:
            world.add(
                [*body.shapes, *added_shapes[object_name]],
                name=body.name,
                matrix=body.matrix,
                profile=body.profile,
                complex=body.complex,
                double_sided=body.parts[0].double_sided,
                item=body.item,
            )


def read_checked_scene(context: Context) -> Steps[CheckedScene]:
    """Return a snapshot of the current scene for the checks. The scene itself is not changed."""
    index, unit = CollisionMeshIndex(context.scene), metres_per_unit(context.scene)
    plans, warnings = yield from plan_adoption(index, None, unit, default_hulls=False)
    findings = yield from _orphan_and_shape_findings(context, index, plans)
    mirror = yield from mirror_in_steps(context.scene)
    world = yield from on_thread(READING, lambda _progress: mirror.world.snapshot())
    checked = CheckedScene(world, mirror.revision, findings, mirror.warnings)
    checked.warnings += [each for each in warnings if "its render mesh" not in each]
    checked.findings += yield from _edited_hull_findings(context, mirror)
    checked.findings += [Finding("unreadable", each) for each in mirror.errors]
    yield from _adopt_in_world(checked.world, index.collision_meshes, plans, unit)
    return checked
