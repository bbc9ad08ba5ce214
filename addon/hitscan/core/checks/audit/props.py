"""Grouping a world's bodies into sets of identical copies, so that each set is audited once."""

import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...colliders.body import Body
from ...colliders.records import FALLBACK, SIMPLE
from ...geometry.convex import box_corners
from ...geometry.shape import MESH, PlacedShape
from ...geometry.transforms import affine_matrix, has_zero_scale, polar_decompose, transform_points
from ...runtime.arrays import Array
from ...world import World
from .exclusion import FaceExclusion


@dataclass(eq=False)
class AuditedProp:
    """A set of bodies that differ only by position and rotation, with their shapes and meshes.

    The shapes and meshes have the bodies' scale applied. Each copy has an entry in `names`, and its
    rigid local-to-world matrix in `poses`.
    """

    shapes: list[PlacedShape]
    """The simple collision: the shapes that answer simple traces."""
    meshes: list[PlacedShape]
    """The visible meshes."""
    mesh_roles: int
    """The role flags of the first visible mesh, such as `FALLBACK`; 0 if there is none."""
    should_match_mesh: bool
    """Whether the shapes should follow the visible mesh.

    Hitboxes need not. Nor need a body that does not block the channel Visibility, which is meant to
    be an invisible wall.
    """
    is_double_sided: bool
    blocks_pawns: bool
    is_simple: bool
    """Whether the shapes were fitted at the detail Simple, which fills small gaps."""
    solid_meshes: list[PlacedShape]
    """The visible meshes without the faces that need no colliders."""
    names: list[str] = field(default_factory=list)
    poses: list[Array] = field(default_factory=list)

    @property
    def is_bare(self) -> bool:
        """Whether the prop has no shapes, and collides only because its mesh is the fallback."""
        return not self.shapes and bool(self.mesh_roles & FALLBACK)

    @property
    def is_covered_by_others(self) -> bool:
        """Whether the prop relies on other bodies' shapes, as a skinned mesh does on hitboxes."""
        return not self.shapes and not self.mesh_roles & (FALLBACK | SIMPLE)

    @property
    def is_own_visual(self) -> bool:
        """Whether the prop has no separate visible mesh, and its shapes are meshes or voxels."""
        return not self.meshes and all(each.shape.kind >= MESH for each in self.shapes)

    @property
    def objects(self) -> tuple[str, ...]:
        """The names of the prop's bodies, without repeats."""
        return tuple(dict.fromkeys(self.names))

    @functools.cached_property
    def corners(self) -> Array:
        """The bounding box corners of the prop's meshes, or of its shapes if it has no mesh."""
        return bounds_corners(self.meshes or self.shapes)

    @property
    def diagonal(self) -> float:
        """The diagonal of the prop's bounds in its own space, in metres."""
        return float(np.linalg.norm(np.ptp(self.corners, axis=0)))


def bounds_corners(shapes: list[PlacedShape]) -> Array:
    """Return the eight corners of each shape's local bounding box, transformed by its placement."""
    boxes = [transform_points(each.matrix, box_corners(*each.shape.bounds)) for each in shapes]
    return np.vstack(boxes)


def _is_audited(world: World, body: Body) -> bool:
    """Return whether a body collides, has a size, and blocks the channel Pawn or Visibility."""
    channels = map(world.collision.channel, ("Pawn", "Visibility"))
    blocks = (body.profile.response_to(each) == "block" for each in channels)
    return body.profile.enabled != "none" and any(blocks) and not has_zero_scale(body.matrix)


def collect_props(
    world: World,
    details: Mapping[str, str],
    exclusion: FaceExclusion,
    check_in: Callable[[], object],
) -> list[AuditedProp]:
    """Return the bodies that block Pawn or Visibility, grouped into props, sorted by name.

    `details` and `exclusion` are as for `audit_collision`. `check_in` is called for each body, and
    may raise to cancel.
    """
    props: dict[Any, AuditedProp] = {}
    pawn, visibility = map(world.collision.channel, ("Pawn", "Visibility"))
    for body in sorted(world.bodies, key=lambda each: (each.name, each.item)):
        check_in()
        if not _is_audited(world, body):
            continue
        pose, count = body.matrix.copy(), len(body.shapes)
        pose[:3, :3], stretch = polar_decompose(pose[:3, :3])
        simple = [part for part in body.parts[:count] if part.roles & SIMPLE]
        drawn = [part for part in body.parts[count:] if not part.placed.shape.is_empty]
        if not (parts := simple + drawn):
            continue
        matrices = affine_matrix(stretch) @ np.array([part.placed.matrix for part in parts])
        traits = (
            drawn[0].roles if drawn else 0,
            body.profile.response_to(visibility) == "block" and not parts[0].placed.bone,
            parts[0].double_sided,
            body.profile.response_to(pawn) == "block",
            details.get(body.name, details.get(parts[-1].placed.name)) == "simple",
        )
        solids = [exclusion.remainder(part.placed, body.name) for part in drawn]
        shapes = [part.placed.shape for part in parts] + [each and each.shape for each in solids]
        placements = (matrices.round(4) + 0.0).tobytes()
        key = traits, tuple(part.placed.bone for part in simple), placements, *shapes
        if key not in props:
            placed = [
                PlacedShape(part.placed.shape, matrix, part.placed.name, bone=part.placed.bone)
                for part, matrix in zip(parts, matrices, strict=True)
            ]
            meshes = placed[len(simple) :]
            solid = [
                replace(mesh, shape=each.shape)
                for mesh, each in zip(meshes, solids, strict=True)
                if each
            ]
            props[key] = AuditedProp(placed[: len(simple)], meshes, *traits, solid)
        props[key].names.append(body.name)
        props[key].poses.append(pose)
    return [*props.values()]


def world_of_props(
    props: Iterable[AuditedProp], check_in: Callable[[], object], *, meshes: bool
) -> World:
    """Return a world of every copy of the props: their meshes if `meshes`, or else their shapes.

    `check_in` is called for each copy, and may raise to cancel.
    """
    world = World(warn=False)
    for prop in props:
        for name, pose in zip(prop.names, prop.poses, strict=True):
            check_in()
            world.add(prop.meshes if meshes else prop.shapes, name=name, matrix=pose)
    return world
