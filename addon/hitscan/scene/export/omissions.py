"""Finding what a scene has that changes the game, and that no export holds."""

from collections.abc import Iterator
from typing import Any

from bpy.types import Object, Scene

from ...formats.export.layout import AssetPart
from ...formats.export.losses import Loss
from ..assets.motion import body_values_of, describe_pose_override, is_baked, moves_itself
from ..assets.settings import ROLLING_RESISTANCE
from ..common.hierarchy import self_and_ancestors
from ..common.units import as_typed
from .custom_properties import custom_properties_of

_ROUND_KINDS = {"sphere", "capsule", "cylinder"}


def _lost_animation(source: Object) -> Iterator[Loss]:
    """Yield a loss if an object is animated by anything but a bake of its physics."""
    if moves_itself(source) and not is_baked(source):
        yield Loss("animation", source.name, f"'{source.name}' loses its animation")


def omissions_of(member: Object, part: AssetPart) -> Iterator[Loss]:
    """Yield what is lost of one object, whose finished part is `part`."""
    name, modifiers = member.name, list[Any](member.modifiers)
    is_sampled = part.skeleton and not describe_pose_override(member)
    if not is_sampled:
        yield from _lost_animation(member)
    keys = getattr(member.data, "shape_keys", None)
    if keys and len(keys.key_blocks) > 1:
        yield Loss(
            "shape_keys", name, f"'{name}' loses its shape keys, and keeps its present shape"
        )
    if any(each.type == "ARMATURE" and each.use_bone_envelopes for each in modifiers):
        yield Loss("envelopes", name, f"'{name}' loses its bone envelopes: give it vertex groups")
    instanced = member.instance_collection.all_objects if member.instance_collection else ()
    if not part.skeleton and any(each.type == "ARMATURE" for each in (member, *instanced)):
        yield Loss("bones", name, f"'{name}' is exported as it is posed, without its bones")
    for each in (each for each in instanced if each.rigid_body_constraint):
        message = f"the joint '{each.name}' is left out: make the instance '{name}' real"
        yield Loss("constraint", each.name, message)
    if part.motion.mass and (resistance := body_values_of(member).rolling_resistance):
        is_round = any(each.kind in _ROUND_KINDS for each in part.colliders)
        if is_round or resistance != ROLLING_RESISTANCE:
            yield Loss("rolling", name, f"'{name}' loses its rolling resistance, so it rolls on")


def omissions_above(root: Object) -> Iterator[Loss]:
    """Yield what is lost with the empties above an asset, which are not exported."""
    for each in self_and_ancestors(root.parent):
        yield from _lost_animation(each)
        if custom_properties_of(each):
            message = f"'{each.name}' only groups props, so it goes with its custom properties"
            yield Loss("group_properties", each.name, message)


def merged_in_instance(instancer: Object, merged: list[Object]) -> Iterator[Loss]:
    """Yield a loss for each object that is merged into an instance, though it stands out."""
    for each in merged:
        message = (
            f"'{each.name}' is merged into '{instancer.name}', without its motion or custom "
            "properties: make the nested instance real"
        )
        yield Loss("nested_instance", each.name, message)


def scene_omissions(scene: Scene, exported: set[Object]) -> Iterator[Loss]:
    """Yield what is lost of the scene's force fields and gravity.

    `exported` holds the exported objects that are dynamic bodies.
    """
    if not exported:
        return
    for each in scene.objects:
        if each.field and each.field.type != "NONE":
            yield Loss("force_field", each.name, f"the force field '{each.name}' is left out")
    default = scene.bl_rna.properties["gravity"].default_array  # type: ignore[attr-defined]
    if not scene.use_gravity or [*map(as_typed, scene.gravity[:])] != [*map(as_typed, default)]:
        yield Loss("gravity", scene.name, "the scene's gravity is left out: set it in the project")
