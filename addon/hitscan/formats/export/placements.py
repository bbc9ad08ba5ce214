"""Finding which assets of a level are copies of one another, and where each copy stands."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import astuple, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...core.geometry.transforms import affine_matrix
from ...core.runtime.arrays import Array
from ...tasks import Progress, reporting
from .colliders import ExportCollider
from .joints import BodyKey, ExportJoint
from .layout import AssetPart
from .settings import COPY_TOLERANCE, SHAPE_TOLERANCE

_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True, eq=False)
class Placement:
    """One copy of an asset in a level, or a marker."""

    name: str
    """The name of the copy's object in the scene."""
    kind: str
    """The word "asset", or for a marker "start" or "goal"."""
    file: str
    """The name of the asset's file, or "" for a marker."""
    pose: Array
    """The 4x4 position and rotation of the file's space in the scene, in metres."""
    scale: Array
    """The scale along the file's three axes."""
    properties: dict[str, Any]
    """The copy's custom properties. The file holds only those that all the copies share."""


class Copy(NamedTuple):
    """An asset, and the part of its scale that a placement can hold."""

    root: AssetPart
    scale: Array


def _placeable_scale(root: AssetPart, *, is_per_axis: bool) -> Array:
    """Return the scale, along each of its axes, by which an engine could place an asset.

    A rigid body, a skeleton or a joint cannot be scaled, and a tree of nodes only uniformly.
    """
    if any(each.motion.mass or each.skeleton or each.has_level_joint for each in root.walk()):
        return np.ones(3)
    diagonal, size = root.stretch.diagonal(), np.abs(root.stretch).max()
    has_shear = np.abs(root.stretch - np.diag(diagonal)).max() > SHAPE_TOLERANCE * size
    is_free = is_per_axis and not (has_shear or root.children) and diagonal.all()
    return diagonal if is_free else np.full(3, size or 1.0)


def _collider_frame(collider: ExportCollider, to_local: Array) -> Array:
    """Return 3x4 numbers that fix a collider's place and size in an asset's own space.

    A primitive is mirror-symmetric, and a sphere has no axes. So its edges E give way to
    (E E^T)^(1/2) and a weighted form of that, which tells a cube from the same cube turned.
    """
    matrix: Array = (to_local @ collider.matrix)[:3]
    if collider.kind in {"hull", "mesh"}:
        return matrix
    edges = matrix[:, :3] * collider.half_extents
    edges = edges * (1 if collider.kind == "sphere" else np.array([1, 2, 3]))
    return np.column_stack([edges @ edges.T / np.linalg.norm(edges), matrix[:, 3]])


def _joint_description(
    joint: ExportJoint, to_local: Array, places: dict[BodyKey | None, int]
) -> tuple[Hashable, Array]:
    """Return (what must be equal, what must be close) of a joint. `places` numbers the bodies."""
    traits: list[Hashable] = [type(joint.kind).__name__, joint.collide]
    traits += [places.get(each.body) for each in (joint.a, joint.b)]
    values = [joint.break_force, joint.break_torque, *(getattr(joint.kind, "cone", None) or ())]
    for axis in joint.kind.axes:
        motor = [each for each in astuple(axis.motor) if each is not None] if axis.motor else []
        traits.append(len(motor))
        values += [*axis.limits, axis.stiffness, axis.damping, axis.rest, axis.friction, *motor]
    frames = [(to_local @ each.frame)[:3] for each in (joint.a, joint.b)]
    return (*traits, len(values)), np.append(frames, np.arcsinh(np.nan_to_num(values)))


def _description(copy: Copy) -> Iterator[tuple[Hashable, Array]]:
    """Yield (what must be equal, what must be close) for each thing that an asset is made of."""
    root = copy.root
    to_local = np.linalg.inv(root.pose @ affine_matrix(np.diag(copy.scale)))
    places: dict[BodyKey | None, int] = {
        key: place for place, part in enumerate(root.walk()) for key in part.keys
    }
    for part in root.walk():
        yield from (_joint_description(each, to_local, places) for each in part.joints)
        if skeleton := part.skeleton:
            clips = tuple((each.name, len(each.times)) for each in skeleton.animations)
            yield (*skeleton.names, clips), np.append(skeleton.rest, skeleton.all_poses)
        motion, socket = part.motion, part.role and part.name
        properties = None if part is root else repr(part.properties)
        traits = len(part.children), socket, part.bone, properties
        traits_of_body = motion.kind, motion.dynamics, part.limb and part.limb.is_pinned
        axes = to_local @ part.pose @ affine_matrix(np.diag(copy.scale))
        yield (*traits, *traits_of_body), np.append(axes[:3], np.log(motion.mass or 1))
        for instance in part.render_meshes:
            yield (instance.mesh.digest, instance.lod), (to_local @ instance.matrix)[:3]
        for each in part.colliders:
            mesh = each.mesh.digest if each.kind in {"hull", "mesh"} else None
            surface = each.material, each.profile, each.is_double_sided, repr(each.properties)
            yield (each.kind, mesh, surface), _collider_frame(each, to_local)


def group_copies(
    roots: list[AssetPart], progress: Progress, *, scales_per_axis: bool
) -> list[list[Copy]]:
    """Return the assets in groups whose members differ only by a placement, each sorted by name.

    `scales_per_axis` says whether the engine can place an asset with a mirrored or uneven scale.
    To avoid comparing all pairs, the numbers of each asset are averaged with fixed weights. Assets
    that are close then have averages in the same cell or the next.
    """
    groups: list[list[Copy]] = []
    cells: dict[Hashable, list[tuple[Array, list[Copy]]]] = defaultdict(list)
    for root in reporting(sorted(roots, key=lambda each: each.name), progress):
        copy = Copy(root, _placeable_scale(root, is_per_axis=scales_per_axis))
        traits, arrays = zip(*_description(copy), strict=True)
        numbers = np.concatenate(arrays, axis=None)
        weights = np.arange(1, len(numbers) + 1) * _GOLDEN_RATIO % 1
        cell = int(np.average(numbers, weights=weights) // COPY_TOLERANCE)
        near = itertools.chain(*(cells[traits, cell + step] for step in (0, -1, 1)))
        tolerance = COPY_TOLERANCE / max(np.abs(copy.scale).max(), 1) ** 0.5
        found = (group for own, group in near if np.abs(own - numbers).max() <= tolerance)
        if (group := next(found, None)) is None:
            groups.append(group := [])
            cells[traits, cell].append((numbers, group))
        group.append(copy)
    return groups


def upright_turn(copies: list[Copy]) -> Array:
    """Return the 4x4 right-angle rotation that turns up whichever axis most copies stand on."""
    ups = (each.root.pose[2, :3] for each in copies)
    [((axis, sign), _)] = Counter((i := np.abs(up).argmax(), up[i] > 0) for up in ups).most_common(
        1
    )
    z = np.eye(3)[axis] * (1 if sign else -1)
    x = np.eye(3)[0] if axis else np.cross((0, 1, 0), z)
    return affine_matrix(np.array([x, np.cross(z, x), z]))


def prototype_of(copies: list[Copy]) -> Copy:
    """Return the copy to write to the file: the one whose scale is nearest 1, and not mirrored.

    Its root has the first copy's name, and only the custom properties that all the copies share.
    """
    best = min(copies, key=lambda each: round(np.abs(each.scale - 1).sum(), 3))
    shared = {
        key: value
        for key, value in best.root.properties.items()
        if all(each.root.properties.get(key) == value for each in copies)
    }
    return best._replace(root=replace(best.root, name=copies[0].root.name, properties=shared))


def placement_of(copy: Copy, prototype: Copy, to_file: Array, file: str) -> Placement:
    """Return the placement that brings a prototype's file to where a copy stands.

    `to_file` is the 4x4 matrix from the scene's space to the file's, in which the prototype's axes
    must lie along the file's unless the two have the same scale.
    """
    turn, root = to_file @ prototype.root.pose, copy.root
    scale = np.square(turn[:3, :3]) @ (copy.scale / prototype.scale)
    pose = root.pose @ np.linalg.inv(turn)
    return Placement(root.name, "asset", file, pose, scale, root.properties)
