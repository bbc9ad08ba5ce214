"""A world's bodies, sorted into sets of copies, so that each set is audited once."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...colliders.body import Body
from ...colliders.records import FALLBACK, SIMPLE
from ...geometry.convex import box_corners
from ...geometry.shape import MESH, PlacedShape
from ...geometry.transforms import has_zero_scale, pose_of, split_rotation, transform_points
from ...runtime.arrays import Array
from ...world import World


@dataclass(eq=False)
class Prop:
    """Shapes and meshes at their true size, and the bodies that are these, moved and turned."""

    shapes: list[PlacedShape]
    """Those that answer simple traces."""
    meshes: list[PlacedShape]
    mesh_roles: int
    is_seen: bool
    """Whether its shapes should follow what shows. Hitboxes need not, and nor need what does not
    block the channel Visibility, which is meant to be an invisible wall."""
    is_double_sided: bool
    names: list[str] = field(default_factory=list)
    frames: list[Array] = field(default_factory=list)

    @property
    def is_bare(self) -> bool:
        """Whether it collides only because its mesh stands in for shapes."""
        return not self.shapes and bool(self.mesh_roles & FALLBACK)

    @property
    def is_covered(self) -> bool:
        """Whether other bodies' shapes stand for it, as hitboxes do for a skin."""
        return not self.shapes and not self.mesh_roles & (FALLBACK | SIMPLE)

    @property
    def is_own_mesh(self) -> bool:
        """Whether it has no mesh to show but its shapes, which are meshes or voxels themselves."""
        return not self.meshes and all(each.shape.kind >= MESH for each in self.shapes)

    @property
    def objects(self) -> tuple[str, ...]:
        """Its bodies' names, each once."""
        return tuple(dict.fromkeys(self.names))

    @functools.cached_property
    def corners(self) -> Array:
        """Of the boxes of its meshes, or else of its shapes."""
        return corners_of(self.meshes or self.shapes)

    @property
    def diagonal(self) -> float:
        """Of the box around those."""
        return float(np.linalg.norm(np.ptp(self.corners, axis=0)))


def corners_of(shapes: list[PlacedShape]) -> Array:
    """Of each shape's own box, in place."""
    boxes = [transform_points(each.matrix, box_corners(*each.shape.bounds)) for each in shapes]
    return np.vstack(boxes)


def _is_solid(world: World, body: Body) -> bool:
    channels = map(world.collision.channel, ("Pawn", "Visibility"))
    blocks = (body.profile.response_to(each) == "block" for each in channels)
    return body.profile.enabled != "none" and any(blocks) and not has_zero_scale(body.matrix)


def props_of(world: World) -> list[Prop]:
    """Of the bodies that block a pawn or a line of sight, in the order of their names."""
    props: dict[Any, Prop] = {}
    visibility = world.collision.channel("Visibility")
    for body in sorted(world.bodies, key=lambda each: (each.name, each.item)):
        if not _is_solid(world, body):
            continue
        frame, count = body.matrix.copy(), len(body.shapes)
        frame[:3, :3], stretch = split_rotation(frame[:3, :3])
        simple = [part for part in body.parts[:count] if part.roles & SIMPLE]
        drawn = [part for part in body.parts[count:] if not part.placed.shape.is_empty]
        if not (parts := simple + drawn):
            continue
        matrices = pose_of(stretch) @ np.array([part.placed.matrix for part in parts])
        traits = (
            drawn[0].roles if drawn else 0,
            body.profile.response_to(visibility) == "block" and not parts[0].placed.bone,
            parts[0].double_sided,
        )
        shapes, poses = (part.placed.shape for part in parts), (matrices.round(4) + 0.0).tobytes()
        key = traits, len(simple), poses, *shapes
        if key not in props:
            placed = [
                PlacedShape(part.placed.shape, matrix, part.placed.name)
                for part, matrix in zip(parts, matrices, strict=True)
            ]
            props[key] = Prop(placed[: len(simple)], placed[len(simple) :], *traits)
        props[key].names.append(body.name)
        props[key].frames.append(frame)
    return [*props.values()]


def placed_world(props: Iterable[Prop], *, meshes: bool) -> World:
    """Every copy of some props' meshes, or else of their shapes."""
    world = World(warn=False)
    for prop in props:
        for name, frame in zip(prop.names, prop.frames, strict=True):
            world.add(prop.meshes if meshes else prop.shapes, name=name, matrix=frame)
    return world
