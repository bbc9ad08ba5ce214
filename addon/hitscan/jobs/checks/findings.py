"""Acting on one finding: showing it, accepting it, and mending it."""

import bmesh
import bpy
from bpy.types import Context, Object
from mathutils import Vector

from ...core import Finding, InputError
from ...core.checks.pictures import best_eye
from ...core.settings import AUDIT_TOLERANCE
from ...scene.checks.accepting import accept, objects_of, withdraw
from ...scene.colliders.ownership import colliders_of
from ...scene.colliders.provenance import fitted
from ...scene.common.armatures import armature_of
from ...scene.common.units import as_typed, metres_per_unit
from ...scene.common.versions import is_editable
from ...scene.sync.contents import may_have_instances
from ...scene.sync.mirror import mirror_of
from ..colliders.conversion import FittingJob, Options
from ..common.picking import select
from .scene_checks import MISFITS, CheckResults, last_results

_REFITTED = {*MISFITS, "stale_colliders", "uneven_scale", "over_budget"}
_TOLERANCE_SHARE = 2 / 3
"""Of the audit's tolerance, that a mend aims for: it must then pass with room to spare."""


def finding_at(context: Context, index: int) -> tuple[CheckResults, Finding]:
    """The last results, and one of their findings."""
    results = last_results(context)
    if results is None or not 0 <= index < len(results.findings):
        raise InputError(f"there is no finding {index}: check the scene first")
    return results, results.findings[index]


def show_finding(context: Context, results: CheckResults, finding: Finding) -> None:
    """Select its object, and turn any viewport to it."""
    for each in objects_of(context.scene, finding)[:1]:
        if context.mode == "OBJECT" and each.visible_get():
            select(context, each, toggle=False)
    view, unit = getattr(context.space_data, "region_3d", None), metres_per_unit(context.scene)
    if view and finding.position is not None:
        back = Vector((best_eye(results.subject.world, finding) - finding.position).tolist()) / unit
        view.view_perspective, view.view_location = "PERSP", finding.position / unit
        view.view_rotation, view.view_distance = back.to_track_quat("Z", "Y"), back.length


def set_accepted(
    context: Context, results: CheckResults, finding: Finding, *, accepted: bool
) -> None:
    """That is saved in the file."""
    results.refresh_accepted(context.scene)
    if accepted != (finding in results.accepted):
        (accept if accepted else withdraw)(context.scene, finding)
        results.refresh_accepted(context.scene)


def _can_flip(prop: Object) -> bool:
    """Whether the faces that are seen are those of its own mesh."""
    if prop.type != "MESH" or prop.data.library or may_have_instances(prop):
        return False
    shown = prop.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return len(shown.polygons) == len(prop.data.polygons)


def available_fix(context: Context, finding: Finding) -> str | None:
    """Flip, Fit or Refit, if that is all that a finding needs."""
    prop = next(iter(objects_of(context.scene, finding)), None)
    if prop is None or not is_editable(prop):
        return None
    if finding.kind == "flipped_faces":
        return "Flip" if _can_flip(prop) else None
    if prop.type == "ARMATURE" or armature_of(prop):
        return None
    if finding.kind == "no_collision":
        return "Fit"
    is_all_fitted = colliders_of(prop) and fitted(prop) == colliders_of(prop)
    return "Refit" if finding.kind in _REFITTED and is_all_fitted else None


def start_refit(context: Context, finding: Finding) -> FittingJob:
    """With Auto, within the checks' own tolerance and budgets."""
    fit, limits = context.scene.hitscan.fit, context.scene.hitscan.checks
    props, tolerance = objects_of(context.scene, finding), as_typed(limits.tolerance)
    if not tolerance and finding.kind in MISFITS:  # Auto's own would give the same shapes again
        share, least, most = AUDIT_TOLERANCE
        diagonal = props[0].dimensions.length * metres_per_unit(context.scene)
        tolerance = min(max(share * diagonal, least), most) if diagonal else 0
    options = Options(
        tolerance=tolerance * _TOLERANCE_SHARE or None,
        max_shapes=min(fit.max_shapes, limits.max_shapes),
        max_vertices=min(fit.max_vertices, limits.max_vertices),
    )
    return FittingJob(props, options)


def flip_faces(context: Context, results: CheckResults, finding: Finding) -> int:
    """Turn the faces that look the wrong way, and return how many those were."""
    if mirror_of(context.scene).revision != results.subject.revision:
        raise InputError("the scene has changed: check it again first")
    faces = results.audit.flipped_faces[finding.objects[0]].tolist()
    for data in {each.data for each in objects_of(context.scene, finding) if _can_flip(each)}:
        mesh = bmesh.new()
        mesh.from_mesh(data)
        mesh.faces.ensure_lookup_table()
        bmesh.ops.reverse_faces(mesh, faces=[mesh.faces[each] for each in faces])
        mesh.to_mesh(data)
        mesh.free()
        data.update()
    return len(faces)
