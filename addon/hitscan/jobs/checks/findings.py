"""Acting on one finding: showing it, accepting it, and fixing it."""

import bmesh
import bpy
from bpy.types import Context, Object
from mathutils import Vector

from ...core import Finding, InputError
from ...core.checks.pictures import choose_viewpoint
from ...scene.checks.accepted_findings import accept, first_object_of, objects_of, unaccept
from ...scene.colliders.ownership import colliders_of
from ...scene.colliders.provenance import replaced_by_refit
from ...scene.common.armatures import armature_of
from ...scene.common.units import metres_per_unit
from ...scene.common.versions import is_editable
from ...scene.sync.contents import may_have_instances
from ...scene.sync.mirror import mirror_of
from ...steps import Steps
from ..colliders.conversion import ConversionResult, convert_in_steps
from ..common.picking import select
from .fit_limits import MISFIT_KINDS, raised_budgets, refit_options
from .scene_checks import CheckResults, last_results

_FIXED_BY_REFIT = {*MISFIT_KINDS, "stale_colliders", "uneven_scale", "over_budget"}
"""The kinds of finding that fitting the colliders again can fix."""


def finding_at(context: Context, index: int) -> tuple[CheckResults, Finding]:
    """Return the scene's last check results, and the finding at `index` in them."""
    results = last_results(context)
    if results is None or not 0 <= index < len(results.findings):
        raise InputError(f"there is no finding {index}: check the scene first")
    return results, results.findings[index]


def show_finding(context: Context, results: CheckResults, finding: Finding) -> None:
    """Select a finding's first object, and aim the context's viewport, if any, at the finding."""
    first = first_object_of(context.scene, finding)
    if first and context.mode == "OBJECT" and first.visible_get():
        select(context, first, toggle=False)
    view, unit = getattr(context.space_data, "region_3d", None), metres_per_unit(context.scene)
    if view and finding.position is not None:
        to_eye = (
            Vector((choose_viewpoint(results.subject.world, finding) - finding.position).tolist())
            / unit
        )
        view.view_perspective, view.view_location = "PERSP", finding.position / unit
        view.view_rotation, view.view_distance = to_eye.to_track_quat("Z", "Y"), to_eye.length


def set_accepted(
    context: Context, results: CheckResults, finding: Finding, *, accepted: bool
) -> None:
    """Mark a finding as accepted or not. The mark is saved in the .blend file."""
    results.refresh_accepted(context.scene)
    if accepted != (finding in results.accepted):
        (accept if accepted else unaccept)(context.scene, finding)
        results.refresh_accepted(context.scene)


def _can_flip(prop: Object) -> bool:
    """Return whether a prop's evaluated faces are those of its own editable mesh."""
    if prop.type != "MESH" or prop.data.library or may_have_instances(prop):
        return False
    evaluated = prop.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return len(evaluated.polygons) == len(prop.data.polygons)


def available_fix(context: Context, finding: Finding) -> str | None:
    """Return the button that would fix a finding: "Flip", "Fit", "Refit" or "Raise Budget".

    The result is None if none would.
    """
    prop = first_object_of(context.scene, finding)
    if prop is None or not is_editable(prop):
        return None
    if finding.kind == "flipped_faces":
        return "Flip" if _can_flip(prop) else None
    if prop.type == "ARMATURE" or armature_of(prop):
        return None
    if finding.kind == "no_collision":
        return "Fit"
    if finding.kind in MISFIT_KINDS and raised_budgets(prop):
        return "Raise Budget"
    is_all_fitted = colliders_of(prop) and replaced_by_refit(prop) == colliders_of(prop)
    return "Refit" if finding.kind in _FIXED_BY_REFIT and is_all_fitted else None


def refit(context: Context, finding: Finding) -> Steps[ConversionResult]:
    """Fit Auto colliders to a finding's objects, with the options that should mend it.

    If that raises a budget past the audit's own, the audit's is raised too.
    """
    props = objects_of(context.scene, finding)
    options = refit_options(context.scene, props[0], finding)
    conversion = yield from convert_in_steps(props, options)
    limits = bpy.context.scene.hitscan.checks
    if (
        most := max((len(each.colliders) for each in conversion.fits), default=0)
    ) > limits.max_shapes:
        limits.max_shapes = most
    return conversion


def flip_faces(context: Context, results: CheckResults, finding: Finding) -> int:
    """Reverse the faces that a finding reports as flipped, and return how many they are."""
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
