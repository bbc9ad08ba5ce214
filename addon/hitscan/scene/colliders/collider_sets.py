"""Reading all of a prop's colliders as one value, and comparing those of two props.

Importing this module does not load the core.
"""

from functools import cached_property
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ..common.arrays import corner_vertices, matrix_to_array, positions_of
from ..common.roles import settings_of
from ..common.units import rows_of
from .ownership import colliders_of
from .provenance import kept_by_refit
from .stamps import short_hash

_TOLERANCE, _ROUNDING = 1e-4, 1e-6
"""Two colliders coincide within these fractions of their size, and of their props' positions."""

_DIRECTIONS = np.sin(np.outer((1, 2, 3), np.arange(1.0, 17) ** 2))
"""The columns are irregular directions, along which the extents of two colliders are compared."""


class ColliderState(NamedTuple):
    """All that linked duplicates share of one collider."""

    kind: str
    pose: Any
    """(Its parent inverse, its own matrix), or None if an action decides that."""
    parent_type: str
    pinned: bool
    as_fitted: tuple[float, ...] | None
    has_material: bool
    voxels: Any
    """(A hash of its grid, its unloaded chunks), or None if it has no grid."""
    mesh: str
    """A hash of its mesh's content."""
    names: tuple[str, ...]
    """The names of its bone, its action and its materials."""


def _name_of(data: bpy.types.ID | None) -> str:
    return data.name if data else ""


def action_of(collider: Object) -> bpy.types.Action | None:
    """Return the action that animates a collider, or None."""
    return collider.animation_data.action if collider.animation_data else None


def _fit_settings(prop: Object) -> tuple[str, tuple[tuple[str, Any], ...]]:
    """Return (the vertex group that a prop's fits leave out, the items of its last fit)."""
    settings = settings_of(prop)
    if settings is None:
        return "", ()
    record = settings.fitted_with if settings.is_property_set("fitted_with") else None
    names = type(record).__annotations__ if record and record.is_property_set("shape") else ()
    return settings.exclude_group, tuple((name, getattr(record, name)) for name in names)


class ColliderSet:
    """A prop's colliders and fit settings, as they were when a `ColliderReader` read them."""

    def __init__(self, prop: Object, colliders: list[Object], states: list[ColliderState]) -> None:
        self.prop, self.colliders, self.states = prop, colliders, tuple(states)
        self.fit_settings = _fit_settings(prop)

    @property
    def value(self) -> Any:
        """A hashable value, which is equal for exact copies."""
        return self.states, self.fit_settings

    @cached_property
    def hand_made(self) -> list[int]:
        """The indices of the colliders that were made, edited or pinned by hand."""
        kept = set(kept_by_refit(self.prop))
        return [index for index, each in enumerate(self.colliders) if each in kept]

    @cached_property
    def _extents(self) -> list[Any]:
        """Each collider's least, greatest and mean vertex along `_DIRECTIONS`, in prop space."""
        found = []
        for each in self.colliders:
            matrix = matrix_to_array(each.matrix_parent_inverse) @ rows_of(each.matrix_basis)
            points = positions_of(each.data) if len(each.data.vertices) else np.zeros((1, 3))
            along = (points @ matrix[:3, :3].T + matrix[:3, 3]) @ _DIRECTIONS
            found.append(np.array([along.min(axis=0), along.max(axis=0), along.mean(axis=0)]))
        return found

    def _coincides(self, index: int, other: "ColliderSet", other_index: int) -> bool:
        """Return whether two colliders, one of each set, differ by no more than rounding."""
        own, theirs = self.states[index], other.states[other_index]
        ignored: Any = {"pose": None, "as_fitted": None, "mesh": ""}
        if own._replace(**ignored) != theirs._replace(**ignored):
            return False
        if (own.pose, own.mesh) == (theirs.pose, theirs.mesh):
            return True
        extents = self._extents[index]
        distance = max(each.prop.matrix_world.translation.length for each in (self, other))
        allowed = _TOLERANCE * np.abs(extents).max() + _ROUNDING * distance
        return bool(np.abs(extents - other._extents[other_index]).max() <= allowed)

    def missing_from(self, other: "ColliderSet", indices: list[int] | range) -> list[int]:
        """Return those of some colliders' `indices` for which `other` has no like collider."""
        count = len(other.states)
        return [
            index
            for index in indices
            if not any(
                self._coincides(index, other, (index + offset) % count) for offset in range(count)
            )
        ]

    def has_same_colliders(self, other: "ColliderSet") -> bool:
        """Return whether two props' colliders differ by no more than rounding and order."""
        every = range(len(self.states))
        return self.states == other.states or (
            len(self.states) == len(other.states)
            and not (self.missing_from(other, every) or other.missing_from(self, every))
        )


class ColliderReader:
    """A reader of collider sets. It hashes each mesh once, so keep it for one job only."""

    def __init__(self) -> None:
        self._mesh_hashes: dict[bpy.types.Mesh, str] = {}
        self._set_hashes: dict[Any, tuple[str, str, str]] = {}

    def _mesh_hash(self, mesh: bpy.types.Mesh) -> str:
        if mesh not in self._mesh_hashes:
            corners = corner_vertices(mesh).tobytes() if len(mesh.loops) else b""
            self._mesh_hashes[mesh] = short_hash(positions_of(mesh).tobytes() + corners)
        return self._mesh_hashes[mesh]

    def _state_of(self, collider: Object) -> ColliderState:
        settings, action = collider.hitscan, action_of(collider)
        kind, material, voxels = settings.shape, settings.material, None
        names = [collider.parent_bone, _name_of(action), _name_of(material)]
        if kind == "VOXELS":
            grid = settings.voxels
            voxels = short_hash(grid.data.encode()), tuple(each.key[:] for each in grid.unloaded)
            names += [_name_of(each.material) for each in grid.materials]
        matrices = collider.matrix_parent_inverse, collider.matrix_basis
        return ColliderState(
            kind,
            None if action else tuple(map(rows_of, matrices)),
            collider.parent_type,
            settings.pinned,
            settings.as_fitted[:] if settings.is_property_set("as_fitted") else None,
            material is not None,
            voxels,
            self._mesh_hash(collider.data),
            tuple(names),
        )

    def read(self, prop: Object) -> ColliderSet:
        """Return a prop's colliders as they are now."""
        colliders = colliders_of(prop)
        return ColliderSet(prop, colliders, [self._state_of(each) for each in colliders])

    def hashes_of(self, colliders: ColliderSet) -> tuple[str, str, str]:
        """Return the `layout`, `meshes` and `names` of the `Stamp` of a set of colliders."""
        value = colliders.value
        hashes = self._set_hashes.get(value)
        if hashes is None:
            states = colliders.states
            hashes = self._set_hashes[value] = (
                short_hash([colliders.fit_settings, *(each[:-2] for each in states)]),
                short_hash([each.mesh for each in states]),
                short_hash([each.names for each in states]),
            )
        return hashes
