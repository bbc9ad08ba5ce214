"""Verifying an export: comparing the nodes read back from a file with the nodes that were
written.
"""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...errors import InputError
from ...tasks import Progress, reporting
from .layout import ExportMotion, ExportNode, FileBodies
from .settings import READ_BACK_ROUNDING, READ_BACK_TOLERANCE, READ_BACK_UV_TOLERANCE

RENDER_MESH, EMPTY_NODE = "render mesh", "plain node"
"""The kinds of a read-back node that is not a collider: one with a mesh, and one without."""

_NEIGHBOUR_OFFSETS = np.array(
    [each for each in itertools.product((-1.0, 0, 1), repeat=3) if any(each)]
)
_DIRECTIONS = _NEIGHBOUR_OFFSETS / np.linalg.norm(_NEIGHBOUR_OFFSETS, axis=1, keepdims=True)
"""The 26 unit directions of a 26-DOP: towards a cube's faces, edges and corners."""


class ReadBackError(InputError):
    """The error for a file that was just exported, but does not read back as the scene has it."""


@dataclass(frozen=True)
class StoredPhysics:
    """The physical properties that an engine's files hold, and that must therefore read back."""

    triggers_and_materials: bool = True
    """Whether a collider keeps its trigger flag, its friction and its restitution."""
    centre_of_mass: bool = True
    """Whether a dynamic body keeps its centre of mass."""


@dataclass
class FileNode:
    """One node of an exported file, as it was read back."""

    name: str
    parent: str | None
    """The name of the parent node, or None for a root."""
    kind: str
    """The kind of collider, such as "box", or else `RENDER_MESH` or `EMPTY_NODE`."""
    corners: Array
    """The corners of the node's triangles, (n, 3, 3), in metres with Z up.

    A node with no geometry has one triangle collapsed to its origin.
    """
    is_trigger: bool = False
    friction_and_restitution: tuple[float, float] | None = None
    """The collider's friction and restitution, or None if the file gives none."""
    material_count: int = 0
    uv_map_count: int = 0
    second_uvs: Array | None = None
    """The second UV set at `corners`, (n, 3, 2), with v running upward, or None."""
    has_normals: bool = False
    motion: ExportMotion = field(default_factory=ExportMotion)
    """How the node's body moves. Its centre of mass is in the file's space, like `corners`."""
    joined: tuple[str, ...] = ()
    """The names of the two bodies, if the node is a joint. That of the world is empty."""


def origin_triangle(matrix: Array) -> Array:
    """Return the `corners` of a node with no geometry: one triangle, (1, 3, 3), collapsed to a
    matrix's origin.
    """
    return np.tile(matrix[:3, 3], (1, 3, 1))


def _expected_node(node: ExportNode, stored: StoredPhysics) -> FileNode:
    """Return the `FileNode` that reading `node` back from a correct file would give."""
    parent, mesh, collider = node.parent.name if node.parent else None, node.mesh, node.collider
    if mesh is None:
        return FileNode(node.name, parent, EMPTY_NODE, origin_triangle(node.matrix))
    winding = -1 if np.linalg.det(node.matrix) < 0 else 1
    corners = transform_points(node.matrix, mesh.vertices)[mesh.triangles[:, ::winding]]
    expected = FileNode(node.name, parent, collider.kind if collider else RENDER_MESH, corners)
    if collider is None:
        expected.material_count, expected.uv_map_count = mesh.material_count, len(mesh.uvs)
        expected.has_normals = True
        if (uvs := mesh.lightmap_uvs) is not None:
            expected.second_uvs = uvs[:, ::winding]
    elif stored.triggers_and_materials:
        expected.is_trigger = collider.is_trigger
        expected.friction_and_restitution = (
            None
            if collider.is_trigger
            else (collider.material.friction, collider.material.restitution)
        )
    return expected


def _extents(corners: Array) -> Array:
    """Return a fingerprint of some triangles: their support distance along each of `_DIRECTIONS`,
    followed by the mean of their corners.
    """
    points = corners.reshape(-1, 3)
    return np.array([*((points @ each).max() for each in _DIRECTIONS), *points.mean(axis=0)])


def _signed_volume(corners: Array, apex: Array) -> float:
    """Return the signed volume of the tetrahedra from `apex` to each triangle.

    It is sum(det(corners - apex)) / 6, and changes sign if the triangles' winding is reversed.
    """
    return float(np.linalg.det(corners - apex).sum() / 6)


def _rounding_scale(node: ExportNode | None) -> float:
    """Return the sum, over a node and its ancestors, of each one's largest position coordinate, in
    metres.

    Each of those positions is rounded to float32 in the file, so the rounding error grows with this
    sum.
    """
    total = 0.0
    while node:
        total, node = total + max(map(abs, node.matrix[:3, 3].tolist())), node.parent
    return total


def _geometry_mismatch(found: Array, expected: Array, rounding_scale: float) -> str | None:
    """Return how the triangles that were read back differ from the expected ones, as the end of a
    sentence, or None if they agree within tolerance.
    """
    if len(found) != len(expected):
        return f"has {len(found):,} triangles, not {len(expected):,}"
    size = float(np.ptp(expected, axis=(0, 1)).max())
    tolerance = READ_BACK_TOLERANCE * size + READ_BACK_ROUNDING * max(
        np.abs(expected).max(), rounding_scale, 1
    )
    error = np.abs(_extents(found) - _extents(expected)).max()
    if not error <= tolerance:
        return f"differs in size or place by {error:.3g} m"
    apex, edges = expected.mean(axis=(0, 1)), expected[:, 1:] - expected[:, :1]
    twice_area = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1).sum()
    if abs(_signed_volume(found, apex) - _signed_volume(expected, apex)) > tolerance * (
        twice_area + size**2
    ):
        return "has another shape, or is inside out"
    return None


def _uv_moments(node: FileNode, origin: Array, size: float) -> Array:
    """Return the means over a node's corners of its second UVs times (1, u, v, x, y, z)."""
    assert node.second_uvs is not None
    uvs, points = node.second_uvs.reshape(-1, 2), (node.corners.reshape(-1, 3) - origin) / size
    moments: Array = uvs.T.astype(float) @ np.column_stack([np.ones(len(uvs)), uvs, points])
    return moments / len(uvs)


def _has_lightmap_uvs(found: FileNode, expected: FileNode) -> bool:
    """Return whether any lightmap UVs that a node should have were read back as its second set."""
    if expected.second_uvs is None:
        return True
    if found.second_uvs is None or found.corners.shape != expected.corners.shape:
        return False
    size = float(np.ptp(expected.corners, axis=(0, 1)).max()) or 1.0
    actual, wanted = (_uv_moments(e, e.corners.mean(axis=(0, 1)), size) for e in (found, expected))
    scale = max(np.abs(expected.second_uvs).max(), 1) ** 2
    return bool(np.abs(actual - wanted).max() <= READ_BACK_UV_TOLERANCE * scale)


def _motion_mismatch(found: ExportMotion, node: ExportNode, stored: StoredPhysics) -> str | None:
    """Return how a motion that was read back differs from that of `node`, as the end of a sentence,
    or None if they agree.
    """
    expected = (node.motion or ExportMotion()).transformed(node.matrix)
    if found.kind != expected.kind:
        return f"is {found.kind}, not {expected.kind}"
    if not math.isclose(found.mass or 0, expected.mass or 0, rel_tol=READ_BACK_TOLERANCE):
        return f"has the mass {found.mass}, not {expected.mass}"
    if expected.centre is None or not stored.centre_of_mass:
        return None
    error = math.inf if found.centre is None else np.abs(found.centre - expected.centre).max()
    tolerance = READ_BACK_ROUNDING * max(np.abs(expected.centre).max(), _rounding_scale(node), 1)
    return None if error <= tolerance else f"has its centre of mass {error:.3g} m out of place"


def _node_mismatch(found: FileNode, node: ExportNode, stored: StoredPhysics) -> str | None:
    """Return the first way in which a node that was read back differs from `node`, as the end of a
    sentence, or None if they agree.
    """
    expected = _expected_node(node, stored)
    if found.kind != expected.kind:
        return f"is a {found.kind}, not a {expected.kind}"
    if found.parent != expected.parent:
        return f"is under {found.parent!r}, not {expected.parent!r}"
    if fault := _motion_mismatch(found.motion, node, stored):
        return fault
    if found.is_trigger != expected.is_trigger:
        return "is a trigger" if found.is_trigger else "is not a trigger"
    actual, wanted = found.friction_and_restitution, expected.friction_and_restitution
    if wanted and not all(
        math.isclose(a, b, rel_tol=READ_BACK_TOLERANCE)
        for a, b in zip(actual or (math.nan, math.nan), wanted, strict=True)
    ):
        return f"has the friction and restitution {actual}, not {wanted}"
    lost = {
        "a material": found.material_count < expected.material_count,
        "a UV map": found.uv_map_count < expected.uv_map_count,
        "the lightmap as its second UV set": not _has_lightmap_uvs(found, expected),
        "its normals": found.has_normals < expected.has_normals,
    }
    losses = (f"has lost {what}" for what, is_lost in lost.items() if is_lost)
    return _geometry_mismatch(found.corners, expected.corners, _rounding_scale(node)) or next(
        losses, None
    )


def _joint_mismatch(found: FileNode, node: ExportNode, bodies: FileBodies) -> str | None:
    """Return how the bodies that a read-back node joins are wrong, as the end of a sentence.

    The file's root, which is a joint's parent, may stand for the world.
    """
    joined = found.joined, bodies.names_for(node.joint) if node.joint else ()
    actual, expected = (sorted(name or found.parent or "" for name in each) for each in joined)
    return None if actual == expected else f"joins {actual}, not {expected}"


def verify_nodes(
    read: list[FileNode], nodes: list[ExportNode], stored: StoredPhysics, progress: Progress
) -> None:
    """Raise `ReadBackError` unless the nodes read back from a file match the `nodes` that were
    written to it.
    """
    by_name, names = {each.name: each for each in read}, {node.name for node in nodes}
    faults = [
        f"'{each.name}' should not be there"
        for each in read
        if each.name not in names or by_name[each.name] is not each
    ]
    bodies = FileBodies(nodes)
    for node in reporting(nodes, progress):
        if (found := by_name.get(node.name)) is None:
            faults.append(f"'{node.name}' is missing")
        elif fault := _node_mismatch(found, node, stored) or _joint_mismatch(found, node, bodies):
            faults.append(f"'{node.name}' {fault}")
    if faults:
        more = f", and {len(faults) - 1:,} more" if faults[1:] else ""
        raise ReadBackError(f"read back, the file does not match the scene: {faults[0]}{more}")
