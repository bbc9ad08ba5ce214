"""Holding what was read back from a file to what the scene has."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...errors import InputError
from .engines import Engine
from .layout import Motion, Node
from .settings import READ_BACK_ROUNDING, READ_BACK_TOLERANCE

RENDER_MESH, PARENT = "render mesh", "plain node"

_STEPS = np.array([each for each in itertools.product((-1.0, 0, 1), repeat=3) if any(each)])
_DIRECTIONS = _STEPS / np.linalg.norm(_STEPS, axis=1, keepdims=True)


class MismatchError(InputError):
    """A file that was just written does not hold what the scene does."""


@dataclass
class Found:
    """One node of a file."""

    name: str
    parent: str | None
    kind: str
    """That of a collider, or `RENDER_MESH`, or `PARENT`."""
    corners: Array
    """Of its triangles, (n, 3, 3), in metres with Z up. A plain node has its origin instead."""
    is_trigger: bool = False
    grip: tuple[float, float] | None = None
    """Friction and restitution."""
    materials: int = 0
    uv_maps: int = 0
    has_normals: bool = False
    motion: Motion = field(default_factory=Motion)
    """Its centre is in the file's space, like the corners."""


def origin_of(matrix: Array) -> Array:
    """The `corners` of a plain node."""
    return np.tile(matrix[:3, 3], (1, 3, 1))


def _expected(node: Node, engine: Engine) -> Found:
    parent, surface, solid = node.parent.name if node.parent else None, node.surface, node.solid
    if surface is None:
        return Found(node.name, parent, PARENT, origin_of(node.matrix))
    winding = -1 if np.linalg.det(node.matrix) < 0 else 1
    corners = transform_points(node.matrix, surface.vertices)[surface.triangles[:, ::winding]]
    found = Found(node.name, parent, solid.kind if solid else RENDER_MESH, corners)
    if solid is None:
        found.materials, found.uv_maps = surface.material_count, len(surface.uvs)
        found.has_normals = True
    elif engine.name != "unreal":
        found.is_trigger = solid.is_trigger
        found.grip = (
            None if solid.is_trigger else (solid.material.friction, solid.material.restitution)
        )
    return found


def _reach(corners: Array) -> Array:
    """How far the triangles go in each direction, and then where their corners' mean is."""
    points = corners.reshape(-1, 3)
    return np.array([*((points @ each).max() for each in _DIRECTIONS), *points.mean(axis=0)])


def _volume(corners: Array, apex: Array) -> float:
    """Of the cones from a point to the triangles. It changes sign if they are turned over."""
    return float(np.linalg.det(corners - apex).sum() / 6)


def _leverage(node: Node | None) -> float:
    """How far from the origin a node and those above it are, all told. Each adds its rounding."""
    return float(np.abs(node.matrix[:3, 3]).max()) + _leverage(node.parent) if node else 0


def _wrong_geometry(found: Array, wanted: Array, leverage: float) -> str | None:
    if len(found) != len(wanted):
        return f"has {len(found):,} triangles, not {len(wanted):,}"
    size = float(np.ptp(wanted, axis=(0, 1)).max())
    allowed = READ_BACK_TOLERANCE * size + READ_BACK_ROUNDING * max(
        np.abs(wanted).max(), leverage, 1
    )
    error = np.abs(_reach(found) - _reach(wanted)).max()
    if not error <= allowed:
        return f"differs in size or place by {error:.3g} m"
    apex, edges = wanted.mean(axis=(0, 1)), wanted[:, 1:] - wanted[:, :1]
    twice_area = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1).sum()
    if abs(_volume(found, apex) - _volume(wanted, apex)) > allowed * (twice_area + size**2):
        return "has another shape, or is inside out"
    return None


def _wrong_motion(found: Motion, node: Node, engine: Engine) -> str | None:
    wanted = (node.motion or Motion()).seen_from(node.matrix)
    if found.kind != wanted.kind:
        return f"is {found.kind}, not {wanted.kind}"
    if not math.isclose(found.mass or 0, wanted.mass or 0, rel_tol=READ_BACK_TOLERANCE):
        return f"has the mass {found.mass}, not {wanted.mass}"
    if wanted.centre is None or engine.name == "unity":  # which finds the centre by itself
        return None
    error = math.inf if found.centre is None else np.abs(found.centre - wanted.centre).max()
    allowed = READ_BACK_ROUNDING * max(np.abs(wanted.centre).max(), _leverage(node), 1)
    return None if error <= allowed else f"has its centre of mass {error:.3g} m out of place"


def _difference(found: Found, node: Node, engine: Engine) -> str | None:
    wanted = _expected(node, engine)
    if found.kind != wanted.kind:
        return f"is a {found.kind}, not a {wanted.kind}"
    if found.parent != wanted.parent:
        return f"is under {found.parent!r}, not {wanted.parent!r}"
    if fault := _wrong_motion(found.motion, node, engine):
        return fault
    if found.is_trigger != wanted.is_trigger:
        return "is a trigger" if found.is_trigger else "is not a trigger"
    if wanted.grip and not all(
        math.isclose(a, b, rel_tol=READ_BACK_TOLERANCE)
        for a, b in zip(found.grip or (math.nan, math.nan), wanted.grip, strict=True)
    ):
        return f"has the friction and restitution {found.grip}, not {wanted.grip}"
    lost = {
        "a material": found.materials < wanted.materials,
        "a UV map": found.uv_maps < wanted.uv_maps,
        "its normals": found.has_normals < wanted.has_normals,
    }
    losses = (f"has lost {what}" for what, is_lost in lost.items() if is_lost)
    return _wrong_geometry(found.corners, wanted.corners, _leverage(node)) or next(losses, None)


def compare(read: list[Found], nodes: list[Node], engine: Engine) -> None:
    """Raise `MismatchError` unless a file's nodes are these."""
    by_name, names = {each.name: each for each in read}, {node.name for node in nodes}
    faults = [
        f"'{each.name}' should not be there"
        for each in read
        if each.name not in names or by_name[each.name] is not each
    ]
    for node in nodes:
        found = by_name.get(node.name)
        if fault := _difference(found, node, engine) if found else "is missing":
            faults.append(f"'{node.name}' {fault}")
    if faults:
        more = f", and {len(faults) - 1:,} more" if faults[1:] else ""
        raise MismatchError(f"read back, the file does not match the scene: {faults[0]}{more}")
