"""Choosing the ragdolls of a simulation, and finding the objects that move with each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from bpy.types import Object, Scene

from ...core import InputError
from ..assets.motion import explicit_motion_type
from ..assets.ragdoll_bones import armatures_among, is_ragdoll
from ..assets.ragdolls import RagdollDefinition, ragdoll_of
from ..common.armatures import armature_of, parent_bone_name
from ..common.roles import is_collider
from ..common.versions import read_only_reason
from .bakes import has_bake

_ATTACHING_CONSTRAINTS = {"ARMATURE", "CHILD_OF", "COPY_LOCATION", "COPY_TRANSFORMS"}


class DynamicRagdoll(NamedTuple):
    """A ragdoll that is to be simulated."""

    armature: Object
    definition: RagdollDefinition
    holders: set[str]
    """The names of the bones that have objects on them, other than hitboxes."""


def is_dynamic_ragdoll(source: Object) -> bool:
    """Return whether an object is a ragdoll whose Motion lets it fall."""
    return is_ragdoll(source) and explicit_motion_type(source) in {None, "dynamic"}


def _reason_not_simulated(armature: Object) -> str | None:
    """Return the reason why a ragdoll cannot be simulated, or None if it can."""
    if not is_dynamic_ragdoll(armature):
        return f"it is set to be {explicit_motion_type(armature)}"
    if not armature.visible_get():
        return "it is hidden"
    if armature.data.pose_position == "REST":
        return "it is in its Rest Position: choose Pose Position in the armature's properties"
    if has_bake(armature):
        return "it is baked: press Clear Bake first"
    return read_only_reason(armature)


def _holds_of(source: Object) -> Iterator[tuple[Object, str | None]]:
    """Yield each object that moves an object along, with the bone that does so, if any."""
    if source.parent:
        yield source.parent, parent_bone_name(source)
    if armature := armature_of(source):
        yield armature, None
    constraint: Any
    for constraint in source.constraints:
        if constraint.type in _ATTACHING_CONSTRAINTS and constraint.enabled:
            targets = getattr(constraint, "targets", [constraint])
            yield from ((e.target, e.subtarget) for e in targets if e.target and e.subtarget)


class RagdollSelection:
    """The ragdolls that the `chosen` objects stand for or, if that is None, all that may fall."""

    def __init__(self, scene: Scene, chosen: Iterable[Object] | None) -> None:
        self.ragdolls: list[DynamicRagdoll] = []
        self.warnings: list[str] = []
        self.parts: set[Object] = set()
        """The ragdolls, their skins and all that they hold. None is a prop or an obstacle."""
        self.refused: set[Object] = set()
        """The same for the ragdolls that cannot be simulated. They are obstacles, but no props."""
        if chosen is None:
            wanted = [e for e in scene.objects if is_dynamic_ragdoll(e) and e.visible_get()]
        else:
            wanted = [*filter(is_ragdoll, armatures_among(chosen))]
        self._held: dict[Object, list[tuple[Object, str | None]]] = defaultdict(list)
        for each in scene.objects if wanted else ():
            for holder, bone in _holds_of(each):
                self._held[holder].append((each, bone))
        parts = {each: self._parts_of(each) for each in sorted(wanted, key=lambda e: e.name_full)}
        held = {part for armature, own in parts.items() for part in own if part != armature}
        for armature, own in parts.items():
            try:
                if armature in held:
                    raise InputError(f"'{armature.name}' is not simulated: a ragdoll holds it")
                self._add(armature, scene)
                self.parts.update(own)
            except InputError as error:
                self.warnings.append(str(error))
                self.refused.update(own)

    def _parts_of(self, armature: Object) -> list[Object]:
        found, seen = [armature], {armature}
        for holder in found:  # the loop also visits what it appends
            new = {each for each, _ in self._held[holder]} - seen
            found += new
            seen |= new
        return found

    def _add(self, armature: Object, scene: Scene) -> None:
        if reason := _reason_not_simulated(armature):
            raise InputError(f"'{armature.name}' is not simulated: {reason}")
        definition = ragdoll_of(armature, scene)
        holders = {bone for each, bone in self._held[armature] if bone and not is_collider(each)}
        self.ragdolls.append(DynamicRagdoll(armature, definition, holders))
        self.warnings += definition.warnings
