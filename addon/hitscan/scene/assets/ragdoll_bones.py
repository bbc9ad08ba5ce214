"""Which bones of a ragdoll have bodies, and which body carries each of the others.

Importing this module does not load the core.
"""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import Object, PoseBone

from ...errors import InputError
from ..common.armatures import armature_of, parent_bone_name
from ..common.hierarchy import self_and_ancestors
from ..common.roles import has_stored


def is_ragdoll(armature: Object) -> bool:
    """Return whether an object is an armature that has been made a ragdoll."""
    return (
        armature.type == "ARMATURE"
        and has_stored(armature, "ragdoll", "is_made")
        and armature.hitscan.ragdoll.is_made
        and armature.pose is not None
    )


def armature_behind(source: Object) -> Object | None:
    """Return the armature that an object is, is deformed by or hangs on a bone of, or None."""
    if source.type == "ARMATURE":
        return source
    return armature_of(source) or (source.parent if parent_bone_name(source) else None)


def armatures_among(objects: Iterable[Object]) -> list[Object]:
    """Return the armatures that some objects stand for. An empty stands for those below it."""
    objects = list(objects)
    found = list(map(armature_behind, objects))
    if empties := {each for each in objects if each.type == "EMPTY"}:
        armatures = (each for each in bpy.context.scene.objects if each.type == "ARMATURE")
        found += [each for each in armatures if not empties.isdisjoint(self_and_ancestors(each))]
    return [each for each in dict.fromkeys(found) if each and each.type == "ARMATURE"]


def bone_settings(bone: Any) -> Any:
    """Return a pose bone's `BoneSettings`, or None if it has none. This does not create them."""
    return bone.hitscan if bone.is_property_set("hitscan") else None


def has_body(bone: PoseBone) -> bool:
    """Return whether a pose bone is set to have a body."""
    return bool((own := bone_settings(bone)) and own.has_body)


def body_bones(armature: Object) -> list[Any]:
    """Return the pose bones that are set to have bodies."""
    return list(filter(has_body, armature.pose.bones))


def attached_to(bone: PoseBone) -> PoseBone | None:
    """Return the bone that carries a bone along: that which it is Joined To, or its parent."""
    own = bone_settings(bone)
    if not (own and own.joined_to):
        return bone.parent
    armature: Any = bone.id_data
    if (other := armature.pose.bones.get(own.joined_to)) is None:
        raise InputError(
            f"the bone '{bone.name}' is joined to '{own.joined_to}', which is no bone: "
            "choose another, or press Make Ragdoll again"
        )
    found: PoseBone = other
    return found


def carriers_of(armature: Object, bodies: set[str]) -> dict[str, str | None]:
    """Return for each bone the name of the nearest of `bodies` above it, or None.

    Each bone comes after the one that it is attached to. Raises `InputError` for a loop.
    """
    carriers: dict[str, str | None] = {}
    for first in armature.pose.bones:
        path: dict[str, None] = {}
        bone: PoseBone | None = first
        while bone is not None and bone.name not in carriers:
            if bone.name in path:
                raise InputError(f"the bone '{bone.name}' is joined to one that it carries")
            path[bone.name] = None
            bone = attached_to(bone)
        above = bone.name if bone else None
        for name in reversed(path):
            carriers[name] = above if above is None or above in bodies else carriers[above]
            above = name
    return carriers
