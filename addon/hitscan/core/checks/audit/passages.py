"""Checking that a player who passes an opening in a prop's mesh passes it on the colliders too."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...character import Player
from ...geometry.convex import CUBE_TRIANGLES, box_corners
from ...geometry.shape import rotated_shapes
from ...geometry.transforms import affine_matrix, transform_points
from ...runtime.arrays import Array
from ..findings import VIEW_RADIUS, Finding
from ..openings import OpeningFinder, may_have_openings
from ..shape_queries import combined_surface
from .props import AuditedProp

_UPRIGHT_COSINE = 0.996
"""The cosine of 5 degrees. A copy that is tilted farther off all its axes has tumbled."""


def _copies_by_rotation(prop: AuditedProp) -> Iterator[tuple[Array, list[int]]]:
    """Yield, for each of a prop's axes that points up in some copies, a rotation and those copies.

    The rotation takes that axis to Z.
    """
    copies = defaultdict(list)
    for copy, up in enumerate(np.array(prop.poses)[:, 2, :3]):
        if np.abs(up).max() > _UPRIGHT_COSINE:
            copies[int(np.abs(up).argmax()), bool(up.max() > -up.min())].append(copy)
    for (axis, is_positive), alike in copies.items():
        yield (
            np.roll(np.eye(3), 2 - axis, axis=0) * np.where(is_positive, 1, [[1], [-1], [-1]]),
            alike,
        )


def _is_within(one: Finding, other: Finding) -> bool:
    """Return whether one finding's position is within the radius that the other covers."""
    return bool(np.linalg.norm(np.array(one.position) - np.array(other.position)) < other.size)


def with_openings(walls: list[Finding], openings: list[Finding]) -> list[Finding]:
    """Return some findings with those of blocked openings, each of which is reported once.

    An opening that an invisible wall stands in is added to that finding's message.
    """
    findings = list(walls)
    for opening in openings:
        for index, wall in enumerate(findings):
            is_alike = wall.kind == "invisible_wall" and wall.objects[0] == opening.objects[0]
            if is_alike and _is_within(opening, wall):
                clause = "closes" + opening.message.rpartition("closes")[2]
                if not wall.message.endswith(clause):
                    findings[index] = replace(wall, message=f"{wall.message}, and {clause}")
                break
        else:
            findings.append(opening)
    return findings


def check_openings(prop: AuditedProp, player: Player) -> list[Finding]:
    """Return a finding for each opening of a prop's mesh that its colliders close to the player."""
    findings = []
    for rotation, copies in _copies_by_rotation(prop):
        meshes = rotated_shapes(prop.solid_meshes, rotation)
        surface = combined_surface(meshes)[0]
        if not may_have_openings(surface.points, [player]):
            continue
        finder = OpeningFinder(surface, meshes, [player])
        names = tuple(dict.fromkeys(prop.names[each] for each in copies))
        to_world = prop.poses[copies[0]] @ affine_matrix(rotation.T)
        for opening in finder.blocked_by(rotated_shapes(prop.shapes, rotation), may_sidestep=True):
            corners = box_corners(opening.lower, opening.upper) @ opening.frame + opening.centre
            kind = "a hatch" if opening.is_hatch else "an opening"
            findings.append(
                Finding(
                    "blocked_opening",
                    f"the collision of '{names[0]}' closes {kind} that the player fits through",
                    names,
                    transform_points(to_world, opening.centre),
                    VIEW_RADIUS * player.height,
                    facing=to_world[:3, :3] @ -opening.frame[1],
                    triangles=transform_points(to_world, corners)[CUBE_TRIANGLES],
                )
            )
    return findings
