"""The jobs behind Make Ragdoll and Remove Ragdoll."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import bpy
from bpy.types import Object

from ...core import InputError
from ...core.geometry.transforms import has_zero_scale
from ...core.ragdolls.settings import MAX_BELIEVABLE_SPAN
from ...scene.assets.ragdoll_bones import armatures_among, is_ragdoll
from ...scene.assets.ragdolls import rest_hitboxes
from ...scene.common.armatures import armature_of
from ...scene.common.arrays import matrix_to_array
from ...scene.common.files import MAX_FRAME
from ...scene.common.relations import Relations
from ...scene.common.units import metres_per_unit
from ...scene.common.versions import read_only_reason
from ...scene.physics import ragdoll_plans
from ...steps import Steps, complete, uncancellable, with_status
from ...wording import format_count
from ..colliders.conversion import FitOptions, convert_in_steps
from ..colliders.skins import remove_skin_colliders
from .unskinned_hitboxes import add_unskinned_hitboxes


@dataclass
class RagdollResult:
    """The armatures that were made ragdolls, and their totals."""

    armatures: list[Object] = field(default_factory=list)
    bodies: int = 0
    mass: float = 0.0
    hitboxes: int = 0
    """The number of hitboxes that were fitted."""
    warnings: list[str] = field(default_factory=list)
    removed: int = 0
    """The number of fitted colliders that were removed from the armatures' skinned meshes."""


def _editable(armatures: list[Object], warnings: list[str]) -> list[Object]:
    """Return the armatures that may be changed, and warn of the others. Raise if none may."""
    reasons = {each: read_only_reason(each) for each in armatures}
    warnings += [f"'{each.name}' is skipped: {why}" for each, why in reasons.items() if why]
    if all(reasons.values()):
        raise InputError("; ".join(warnings))
    return [each for each, why in reasons.items() if not why]


def _plan_each(armatures: list[Object], result: RagdollResult) -> Steps[None]:
    """Plan and store the ragdoll of each armature that has hitboxes, or that deforms no mesh."""
    unit, relations = metres_per_unit(bpy.context.scene), Relations()
    skinned = set(map(armature_of, bpy.context.scene.objects))
    for status, armature in with_status("Planning ragdolls", armatures):
        yield status
        try:
            if has_zero_scale(matrix_to_array(armature.matrix_world)):
                raise InputError("it has a scale of zero")
            if armature not in skinned and not rest_hitboxes(armature, unit):
                result.hitboxes += add_unskinned_hitboxes(armature, relations, unit)
            plan = ragdoll_plans.plan_for(armature, unit)
        except InputError as error:
            if not any(f"'{armature.name}'" in each for each in result.warnings):
                result.warnings.append(f"'{armature.name}' is skipped: {error}")
            continue
        ragdoll_plans.store_plan(armature, plan)
        result.armatures.append(armature)
        result.bodies += len(plan.bodies)
        result.mass += sum(each.mass for each in plan.bodies)
        if plan.span > MAX_BELIEVABLE_SPAN:
            result.warnings.append(
                f"'{armature.name}' is {plan.span:,.0f} m long, so it will seem to fall slowly: "
                "if that is not meant, scale it down and press Make Ragdoll again"
            )


def make_in_steps(objects: Iterable[Object]) -> Steps[RagdollResult]:
    """Make a ragdoll of each armature that some objects stand for, and return the result.

    An armature with no hitboxes gets them first. Raises `InputError` if no ragdoll can be made.
    """
    result, unit = RagdollResult(), metres_per_unit(bpy.context.scene)
    if not (armatures := armatures_among(objects)):
        raise InputError("a ragdoll needs an armature, or a mesh that one deforms")
    armatures = _editable(armatures, result.warnings)
    bpy.context.view_layer.update()
    skinned = set(map(armature_of, bpy.context.scene.objects))
    if bare := [each for each in armatures if each in skinned and not rest_hitboxes(each, unit)]:
        uids = {each.session_uid for each in armatures}
        fitted = yield from convert_in_steps(bare, FitOptions(per="bone"))
        result.hitboxes, result.removed = len(fitted.colliders), fitted.removed
        result.warnings += fitted.warnings
        armatures = [each for each in bpy.context.scene.objects if each.session_uid in uids]
    yield from uncancellable(_plan_each(armatures, result))
    if not result.armatures:
        raise InputError("; ".join(result.warnings) or "the armature was deleted")
    removed, warnings = remove_skin_colliders(result.armatures)
    result.removed += removed
    result.warnings += [each for each in warnings if each not in result.warnings]
    return result


def ensure_ragdolls(objects: list[Object], start_frame: int | None) -> RagdollResult:
    """Make ragdolls of the armatures that are none yet, and return a result that has them all.

    Each of `objects` must stand for an armature. With `start_frame`, they take over at that frame.
    """
    for each in objects:
        if not armatures_among([each]):
            raise InputError(f"'{each.name}' is no armature, and no armature deforms it")
    if start_frame is not None and abs(start_frame) > MAX_FRAME:
        raise InputError(f"frame {start_frame} passes Blender's limit of {MAX_FRAME:,}")
    armatures = armatures_among(objects)
    new = [each for each in armatures if not is_ragdoll(each)]
    result = complete(make_in_steps(new)) if new else RagdollResult()
    result.armatures = [*filter(is_ragdoll, armatures)]
    if result.removed:
        colliders = format_count(result.removed, "collider")
        result.warnings.append(f"removed {colliders} from the skin, which hitboxes now cover")
    if start_frame is not None:
        for own in (each.hitscan.ragdoll for each in _editable(result.armatures, result.warnings)):
            own.use_start_frame, own.start_frame = True, start_frame
    return result


def remove(objects: Iterable[Object]) -> tuple[int, list[str]]:
    """Remove the ragdolls that some objects stand for. Return how many, and any warnings."""
    warnings: list[str] = []
    if not (ragdolls := [*filter(is_ragdoll, armatures_among(objects))]):
        raise InputError("nothing that is selected is a ragdoll")
    ragdolls = _editable(ragdolls, warnings)
    for each in ragdolls:
        ragdoll_plans.remove_plan(each)
    return len(ragdolls), warnings
