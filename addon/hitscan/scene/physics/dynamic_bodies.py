"""Selecting the objects that are simulated as dynamic bodies, and those that are their parts."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Container, Iterable
from typing import NamedTuple

from bpy.types import Object, Scene

from ...core.geometry.transforms import has_zero_scale
from ..assets.grouping import SceneAssets
from ..assets.motion import describe_pose_override, explicit_motion_type, is_separate_body
from ..colliders.imported.discovery import collision_mesh_kind, compound_of
from ..common.arrays import matrix_to_array
from ..common.hierarchy import depth_first, self_and_ancestors
from ..common.roles import is_collider, settings_of
from ..common.versions import read_only_reason
from ..sync.mirror import Mirror
from .bakes import has_bake
from .ragdoll_selection import RagdollSelection
from .rigid_body_world import is_active_rigid_body


class DynamicProp(NamedTuple):
    """The objects that move together as one dynamic body."""

    root: Object
    """The object whose transform the simulation sets."""
    members: list[Object]
    """The root, and then its descendants that are part of the same body."""
    parent_index: int | None
    """The index in `DynamicProps.props` of the nearest dynamic ancestor body, or None."""


def _owner_of_part(part: Object) -> Object:
    """Return the owner of a collider, a welded child or a compound's part, or else `part`."""
    while part.parent:
        settings = settings_of(part)
        if not (is_collider(part) or compound_of(part) or (settings and settings.weld)):
            break
        part = part.parent
    return part


def _expand_selection(scene: Scene, mirror: Mirror, chosen: Iterable[Object]) -> set[Object]:
    """Return the objects that become rigid bodies when the user has selected `chosen`.

    A collider or a welded part is replaced by the prop that it belongs to. An empty that groups
    separate props is replaced by those props, as it is in an export.
    """
    wanted = {each for each in map(_owner_of_part, chosen) if not collision_mesh_kind(each)}
    empties = [each for each in wanted if each.type == "EMPTY" and not mirror.bodies_of(each)]
    assets = SceneAssets(scene, mirror, "auto") if empties else None
    for empty in empties:
        if len(roots := assets.roots_at(empty)) > 1:
            wanted.discard(empty)
            wanted.update(each for each in roots if not collision_mesh_kind(each))
    return wanted


def _reason_not_simulated(root: Object) -> str | None:
    """Return the reason why an object cannot be simulated, or None if it can."""
    if reason := read_only_reason(root):
        return reason
    if explicit_motion_type(root) in {"static", "kinematic"}:
        return f"it is set to be {explicit_motion_type(root)}"
    if has_bake(root):
        return "it is baked: press Clear Bake first"
    if has_zero_scale(matrix_to_array(root.matrix_world)):
        return "it has a scale of zero"
    override = describe_pose_override(root)
    return override and f"{override} places it: switch that off first"


class DynamicProps:
    """The dynamic bodies of a simulation, in `props`, with parents before their children.

    They are the `chosen` objects or, if that is None, all that are set to be dynamic. `warnings`
    says why any of those was left out. The objects in `staying` are left out in silence.
    """

    def __init__(
        self,
        scene: Scene,
        mirror: Mirror,
        chosen: Iterable[Object] | None,
        staying: Container[Object] = (),
    ) -> None:
        self.props: list[DynamicProp] = []
        chosen = None if chosen is None else list(chosen)
        self.ragdolls = RagdollSelection(scene, chosen)
        """The ragdolls among those objects. Neither they nor their parts are props."""
        self.warnings = [*self.ragdolls.warnings]
        self._ragdoll_parts = self.ragdolls.parts | self.ragdolls.refused
        self._ragdolls_below = {
            above: each.armature
            for each in self.ragdolls.ragdolls
            for above in self_and_ancestors(each.armature)
        }
        self._mirror, self._staying = mirror, staying
        self._wanted = None if chosen is None else _expand_selection(scene, mirror, chosen)
        self._children: dict[Object | None, list[Object]] = defaultdict(list)
        present = {each for each in scene.objects if not is_collider(each)}
        for each in sorted(present, key=lambda each: each.name_full):
            parent = each.parent
            while parent is not None and parent not in present:
                parent = parent.parent
            self._children[parent].append(each)
        queue: list[tuple[Object, int | None]] = [(top, None) for top in self._children[None]]
        for member, parent_index in queue:  # the loop also visits what it appends
            index = self._add_object(member, parent_index)
            queue += [(child, index) for child in self._children[member]]

    @functools.cached_property
    def has_rigid_bodies(self) -> bool:
        """Whether any of the props is one of Blender's active rigid bodies."""
        return any(is_active_rigid_body(each.root) for each in self.props)

    def _is_requested(self, member: Object, parent_index: int | None) -> bool:
        """Return whether an object should be a body. `parent_index` is the body above, if any."""
        if parent_index is not None:
            return is_separate_body(member)
        return (
            explicit_motion_type(member) == "dynamic"
            if self._wanted is None
            else member in self._wanted
        )

    def _has_bodies(self, root: Object) -> bool:
        """Return whether an object, or a descendant that would move with it, has collision."""
        members = depth_first(
            [root], lambda member: itertools.filterfalse(is_separate_body, self._children[member])
        )
        return any(self._mirror.bodies_of(e) for e in members if e not in self._ragdoll_parts)

    def _add_object(self, member: Object, parent_index: int | None) -> int | None:
        """Add an object as a new body or a member of the body above, and return the body's index.

        Returns None if the object belongs to no dynamic body.
        """
        if member in self._staying or member in self._ragdoll_parts:
            return None
        if ragdoll := self._ragdolls_below.get(member):
            if self._is_requested(member, None) and self._has_bodies(member):
                reason = f"it holds the ragdoll '{ragdoll.name}': clear that one's parent first"
                self.warnings.append(f"'{member.name}' is not simulated: {reason}")
            return None
        if self._is_requested(member, parent_index):
            if self._has_bodies(member):
                reason = _reason_not_simulated(member)
                if reason is None:
                    self.props.append(DynamicProp(member, [member], parent_index))
                    return len(self.props) - 1
                self.warnings.append(f"'{member.name}' is not simulated: {reason}")
            elif self._wanted is not None and member.type not in {"CAMERA", "LIGHT"}:
                reason = "has no faces and no colliders" if member.visible_get() else "is hidden"
                if self._mirror.is_lower_lod(member):
                    reason = "is a lower level of detail: parent it to the first, to move with that"
                self.warnings.append(f"'{member.name}' is not simulated: it {reason}")
        if parent_index is not None:
            self.props[parent_index].members.append(member)
        return parent_index
