"""The joints between the assets of a level, whose bodies are nodes within placed files."""

from typing import NamedTuple

from ...core.runtime.arrays import Array
from .joints import BodyKey, ExportJoint
from .layout import ExportNode, FileBodies
from .placements import Copy, Placement


class PlacedBody(NamedTuple):
    """A body within a placed copy of an asset."""

    placement: str
    """The name of the copy: its object's, until the level has given it an exported one."""
    path: tuple[str, ...]
    """The names of the nodes from below the file's root down to the body."""
    matrix: Array
    """The 4x4 matrix from the body's space to the scene's."""
    static_colliders: list[str]
    """The names of its colliders, if it is static."""


class LevelJoint(NamedTuple):
    """A joint in the scene's space, with the placed bodies of its two sides."""

    joint: ExportJoint
    a: PlacedBody
    b: PlacedBody


def _path_of(node: ExportNode) -> tuple[str, ...]:
    names = []
    while node.parent:
        names.append(node.name)
        node = node.parent
    return tuple(reversed(names))


def placed_bodies(
    copies: list[Copy], placements: list[Placement], prototype: Copy, nodes: list[ExportNode]
) -> dict[BodyKey, PlacedBody]:
    """Return the bodies in some copies that the level's joints hold, by each of their keys.

    `nodes` are those of the prototype's file, which every copy places.
    """
    bodies = FileBodies(nodes)
    found: dict[BodyKey, PlacedBody] = {}
    for copy, placement in zip(copies, placements, strict=True):
        for own, original in zip(copy.root.walk(), prototype.root.walk(), strict=True):
            if own.has_level_joint:
                node = bodies.nodes[original.keys[0]]
                matrix, colliders = placement.pose @ node.matrix, bodies.static_colliders[node]
                body = PlacedBody(placement.name, _path_of(node), matrix, colliders)
                found |= dict.fromkeys(own.keys, body)
    return found
