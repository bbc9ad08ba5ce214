"""Removing the fitted colliders of skinned meshes whose armatures have been given hitboxes."""

from collections.abc import Iterable

import bpy
from bpy.types import Object

from ...scene.colliders.objects import delete_colliders
from ...scene.colliders.ownership import colliders_of
from ...scene.colliders.provenance import replaced_by_refit
from ...scene.colliders.skins import is_covered_by_hitboxes, rigid_collider_advice
from ...scene.common.armatures import armature_of
from ...scene.common.versions import is_editable


def remove_skin_colliders(armatures: Iterable[Object]) -> tuple[int, list[str]]:
    """Delete the fitted, unedited colliders of the meshes that some armatures' hitboxes cover.

    Return how many were deleted, and a warning for each mesh that still has some.
    """
    rigs, objects = set(armatures), bpy.context.scene.objects
    skins = [e for e in objects if armature_of(e) in rigs and is_covered_by_hitboxes(e)]
    fitted = {each: replaced_by_refit(each) for each in skins if is_editable(each)}
    outdated = [collider for own in fitted.values() for collider in own]
    if outdated:
        delete_colliders(outdated, [each for each, own in fitted.items() if own])
    return len(outdated), [rigid_collider_advice(each) for each in skins if colliders_of(each)]
