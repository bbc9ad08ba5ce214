"""Taking moving parts out of an asset's tree, for engines that cannot nest them."""

from collections.abc import Callable
from dataclasses import replace

from .layout import AssetPart


def detach_parts(root: AssetPart, must_leave: Callable[[AssetPart, bool], bool]) -> list[AssetPart]:
    """Return a copy of an asset without some of its parts, followed by each of those as a root.

    `must_leave(part, is_carried)` chooses them. `is_carried` says whether a body above it moves.
    """
    roots = [replace(root)]
    queue = [(roots[0], False)]
    for part, is_carried in queue:  # the loop adds to the queue
        carries = is_carried or part.motion.kind != "static"
        children, part.children = [replace(each) for each in part.children], []
        for child in children:
            leaves = must_leave(child, carries)
            child.bone = None if leaves else child.bone
            (roots if leaves else part.children).append(child)
            queue.append((child, carries and not leaves))
    return roots


def unnest_bodies(root: AssetPart, kinds: set[str]) -> AssetPart:
    """Return an asset in which no body of these motion types lies below a body that moves.

    Such a body becomes a child of the root. If the root moves, a new root is put above them both.
    """

    def is_nested(part: AssetPart, is_carried: bool) -> bool:
        is_physical_bone = part.limb and part.bone
        return is_carried and part.is_solid and part.motion.kind in kinds and not is_physical_bone

    rest, *nested = detach_parts(root, is_nested)
    if nested and rest.motion.kind != "static":
        body = replace(rest, name=f"{root.name}_body")
        return AssetPart(root.name, root.pose, children=[body, *nested])
    rest.children += nested
    return rest


def with_still_root(root: AssetPart) -> AssetPart:
    """Return an asset with a root that does not move, if it has any joint to the world."""
    joints = (each for part in root.walk() for each in part.joints)
    if root.motion.kind == "static" or all(each.a.body and each.b.body for each in joints):
        return root
    return AssetPart(root.name, root.pose, children=[replace(root, name=f"{root.name}_body")])


def carried_bodies(root: AssetPart) -> list[AssetPart]:
    """Return the bodies of an asset that are not dynamic, and that a moving body carries along."""
    return detach_parts(
        root, lambda part, is_carried: is_carried and part.is_solid and not part.motion.mass
    )[1:]
