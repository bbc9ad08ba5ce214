"""Grouping a scene's objects into assets.

A prop and all its descendants are one asset. An empty above several props may be the root of one
asset, or may only organise the scene. Nothing in a file says which, so the empty counts as a root
if the props below it touch.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from bpy.types import Object, Scene

from ...core import Body
from ...core.geometry.convex import CUBE_CORNERS
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...formats.export.settings import TOUCHING_GAP
from ...formats.foreign_names import SOCKET_PREFIX, parse_lod_name
from ..common.armatures import armature_of
from ..common.hierarchy import Recursion, run_recursion, self_and_ancestors
from ..common.lods import LodSets
from ..sync.mirror import Mirror
from .motion import explicit_motion_type


def _asset_parent(member: Object, *, gathers_skins: bool) -> Object | None:
    """Return an object's parent. A skinned mesh with no parent counts as its armature's child.

    With `gathers_skins`, so does any that is not already below its armature.
    """
    if not (armature := armature_of(member)) or (member.parent and not gathers_skins):
        return member.parent
    is_below = armature in self_and_ancestors(member)
    may_loop = any(map(armature_of, self_and_ancestors(armature)))
    return member.parent if is_below or may_loop else armature


def is_socket(candidate: Object) -> bool:
    """Return whether an object is an empty whose name begins with `SOCKET_`, in any letter case."""
    return candidate.type == "EMPTY" and candidate.name.upper().startswith(SOCKET_PREFIX)


def shape_bounds(bodies: Iterable[Body]) -> Array:
    """Return the world AABB of every shape of the bodies, as (n, 2, 3) min and max corners."""
    corners = [
        transform_points(
            body.matrix @ part.placed.matrix, np.where(CUBE_CORNERS < 0, *part.placed.shape.bounds)
        )
        for body in bodies
        for part in body.parts
        if not part.placed.shape.is_empty
    ]
    return np.reshape([(each.min(axis=0), each.max(axis=0)) for each in corners], (-1, 2, 3))


def _all_touch(boxes: Array) -> bool:
    """Return whether AABBs form one connected cluster, with gaps of at most `TOUCHING_GAP`."""
    reached, rest = list(boxes[:1]), boxes[1:]
    for low, high in reached:  # the loop also visits what it appends
        near = (np.maximum(rest[:, 0] - high, low - rest[:, 1]) <= TOUCHING_GAP).all(axis=1)
        reached += list(rest[near])
        rest = rest[~near]
    return not len(rest)


class SceneAssets:
    """The grouping of a scene's objects into assets, each identified by its root object.

    `empties` says what an empty above props is: "asset" makes it the root of one asset, "group"
    makes its children separate assets, and "auto" makes it a root if there are several and they
    touch. With `gathers_skins`, each skinned mesh belongs to its armature's asset.
    """

    def __init__(
        self, scene: Scene, mirror: Mirror, empties: str, *, gathers_skins: bool = False
    ) -> None:
        self._parent_of = functools.partial(_asset_parent, gathers_skins=gathers_skins)
        self._scene, self._mirror, self._empties = scene, mirror, empties
        self._children: dict[Object | None, list[Object]] = defaultdict(list)
        visited: set[Object] = set()
        for prop in filter(self._is_prop, scene.objects):
            member = prop
            while member is not None and member not in visited:
                visited.add(member)
                self._children[self._parent_of(member)].append(member)
                member = self._parent_of(member)
        for siblings in self._children.values():
            siblings.sort(key=lambda each: each.name_full)

    def _is_prop(self, member: Object) -> bool:
        """Return whether an object has bodies, or had a problem when it was read."""
        return bool(self._mirror.bodies_of(member) or self._mirror.problem_with(member))

    def children(self, member: Object | None) -> list[Object]:
        """Return an object's children that are props or ancestors of props.

        For None, return the top-level ones. This leaves out lights, cameras, traces and colliders.
        """
        return self._children.get(member, [])

    def members(self, root: Object) -> list[Object]:
        """Return `root` and its descendants that are props or ancestors of props, parents first."""
        members = [root]
        for member in members:  # the loop also visits what it appends
            members += self.children(member)
        return members

    @cached_property
    def lod_sets(self) -> LodSets:
        """The scene's LOD sets. Of each, only the first level is a member of an asset."""
        return LodSets(self._scene)

    def lod_grouped_by(self, member: Object) -> Object | None:
        """Return the first level of the LOD set that an empty holds, if it holds no other prop."""
        children, lower = self.children(member), self.lod_sets.lower_levels
        if len(children) != 1 or member.type != "EMPTY" or self._is_prop(member):
            return None
        return children[0] if any(e.parent == member for e in lower.get(children[0], ())) else None

    def name_of(self, member: Object) -> str:
        """Return the name under which an object is exported: for an LOD set, without `_LOD0`."""
        name = parse_lod_name(member.name) if member in self.lod_sets.lower_levels else None
        return name.stem + name.copy_suffix if name else member.name

    @cached_property
    def sockets(self) -> dict[Object | None, list[Object]]:
        """The `SOCKET_` empties that are not members, by the member that each is attached to.

        That is its nearest ancestor in an asset, or else the only asset beside it, or else None.
        The sockets of a hidden prop are left out with it.
        """
        found = defaultdict(list)
        for socket in sorted(filter(is_socket, self._scene.objects), key=lambda each: each.name):
            props = (e for e in self_and_ancestors(socket) if e.data or e.is_instancer)
            is_on_hidden_prop = (prop := next(props, None)) and not prop.visible_get()
            if not (
                socket in self._root_of or socket in self.lod_sets.first_of or is_on_hidden_prop
            ):
                found[self._holder_of(socket)].append(socket)
        return found

    def _holder_of(self, socket: Object) -> Object | None:
        for ancestor in self_and_ancestors(socket.parent):
            if ancestor in self._root_of:
                return ancestor
            if self.children(ancestor):
                roots = self.roots_at(ancestor)
                return roots[0] if len(roots) == 1 else None
        return None

    @cached_property
    def roots(self) -> list[Object]:
        """The root object of every asset in the scene."""
        return [root for top in self.children(None) for root in self.roots_at(top)]

    def roots_at(self, member: Object) -> list[Object]:
        """Return the asset roots at or below an object, as if that object had no parent."""
        return run_recursion(self._find_roots(member))

    def _find_roots(self, member: Object) -> Recursion[list[Object]]:
        is_indivisible = member.type == "ARMATURE" or explicit_motion_type(member) == "dynamic"
        is_indivisible |= self.lod_grouped_by(member) is not None
        if self._is_prop(member) or is_indivisible or self._empties == "asset":
            return [member]
        below = []
        for child in self.children(member):
            below += yield self._find_roots(child)
        if self._empties == "auto" and len(below) > 1 and self._are_one_prop(below):
            return [member]
        return below

    def _are_one_prop(self, roots: list[Object]) -> bool:
        """Return whether the bounds of the assets with these roots form one connected cluster."""
        bodies = (
            [b for m in self.members(each) for b in self._mirror.bodies_of(m)] for each in roots
        )
        boxes = [
            (each[:, 0].min(axis=0), each[:, 1].max(axis=0))
            for each in map(shape_bounds, bodies)
            if len(each)
        ]
        return _all_touch(np.reshape(boxes, (-1, 2, 3)))

    @cached_property
    def _root_of(self) -> dict[Object, Object]:
        """The root of the asset that each member belongs to."""
        return {member: root for root in self.roots for member in self.members(root)}

    def are_together(self, member: Object, other: Object) -> bool:
        """Return whether a member of an asset and another object are in the same asset."""
        return self._root_of[member] == self._root_of.get(other)

    def roots_of(self, chosen: Object) -> list[Object]:
        """Return the root of the asset that holds an object, or else the roots below the object."""
        ancestor: Object | None = self.lod_sets.first_of.get(chosen, chosen)
        while ancestor is not None and ancestor not in self._root_of:
            ancestor = self._parent_of(ancestor)
        found = [ancestor] if ancestor is not None else self.members(chosen)
        return list(dict.fromkeys(self._root_of[each] for each in found if each in self._root_of))
