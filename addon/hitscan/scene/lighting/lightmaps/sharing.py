"""Grouping the receivers that share one set of UVs, and the size of each against its group."""

import hashlib
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from bpy.types import Mesh, Object

from ....core.lighting.charts.meshes import PolygonMesh
from ....core.runtime.arrays import Array
from ....core.runtime.groups import row_groups
from ....steps import Steps, with_status
from ...common.roles import LIGHTMAP_TAG
from .receivers import Receiver, ReceiverSource
from .uv_storage import (
    ModifierUvs,
    Unwrap,
    base_mesh_of,
    has_lightmap_modifier,
    unwrap_obstacle,
    uv_hash,
    write_to_mesh,
    write_to_modifiers,
)

_STRETCH_DECIMALS = 4
"""The decimals to which a stretch is rounded, so that turning an object does not change it."""


@dataclass(eq=False)
class UvGroup:
    """The receivers that share one set of lightmap UVs."""

    base_mesh: Mesh | None
    """The mesh that holds the UVs, or None if modifiers do."""
    receivers: list[Receiver] = field(default_factory=list)
    unwrap: Unwrap | None = None
    """The UVs, once they have been chosen or made."""
    is_new: bool = False
    """Whether `unwrap` has yet to be stored."""
    replaces_artists_map: bool = False

    @cached_property
    def sources(self) -> list[ReceiverSource]:
        """The distinct sources of the receivers."""
        return [*dict.fromkeys(each.source for each in self.receivers)]

    @property
    def name(self) -> str:
        """The name of an object that makes the mesh, for messages."""
        return self.sources[0].maker.name

    @property
    def present_uvs(self) -> Array | None:
        """The UVs of the Lightmap map that the evaluated mesh has now, if any."""
        return self.sources[0].mesh.uvs

    @cached_property
    def obstacle(self) -> str | None:
        """Why the group cannot be given new UVs, or None if it can."""
        return next(filter(None, map(unwrap_obstacle, self.sources)), None)

    @property
    def derives_from_own_uvs(self) -> bool:
        """Whether modifiers make the present UVs out of some that Hitscan made, and may replace."""
        return self.base_mesh is None and any(
            has_lightmap_modifier(each.maker) or LIGHTMAP_TAG in each.maker.data
            for each in self.sources
        )

    @cached_property
    def _metrics(self) -> tuple[Array, Array]:
        """Each receiver's metric MᵀM, as (a factor, a matrix whose mean eigenvalue is 1)."""
        linear = np.array([each.matrix[:3, :3] for each in self.receivers])
        metrics = linear.swapaxes(1, 2) @ linear
        factors = metrics.trace(axis1=1, axis2=2) / 3
        return factors, metrics / factors[:, None, None]

    @cached_property
    def _stretch(self) -> Array:
        """The mean of the receivers' uneven scales, as a symmetric matrix."""
        values, vectors = np.linalg.eigh(self._metrics[1].mean(axis=0))
        lengths = np.sqrt(values.clip(100**-_STRETCH_DECIMALS))
        return np.round(vectors * lengths @ vectors.T, _STRETCH_DECIMALS) + 0.0

    @cached_property
    def shape(self) -> PolygonMesh:
        """The mesh that is unwrapped: it has the receivers' proportions, but its own size."""
        return self.sources[0].mesh.polygons.stretched(self._stretch)

    @cached_property
    def shape_hash(self) -> str:
        """A hash of `shape`."""
        digest = self.sources[0].mesh.polygons.digest.encode()
        return hashlib.sha256(digest + self._stretch.tobytes()).hexdigest()[:32]

    @cached_property
    def area(self) -> float:
        """The area of `shape`."""
        return float(self.shape.areas.sum()) or 1e-30

    @cached_property
    def scales(self) -> Array:
        """For each receiver, the texels along a unit of `shape` at one texel a metre.

        A metric G takes an area vector n to one of length sqrt(nᵀ adj(G) n).
        """
        (factors, metrics), vectors = self._metrics, self.sources[0].mesh.polygons.area_vectors
        firsts, kinds = row_groups(metrics.reshape(-1, 9).round(_STRETCH_DECIMALS))
        areas = []
        for metric in metrics[firsts]:
            adjugate = np.cross(metric[[1, 2, 0]], metric[[2, 0, 1]])
            areas.append(np.sqrt((vectors @ adjugate * vectors).sum(axis=1).clip(0)).sum())
        own = np.array([each.scale for each in self.receivers])
        return np.sqrt(factors * np.take(areas, kinds) / self.area) * own

    @cached_property
    def unwrap_scale(self) -> float:
        """The scale for which the UVs are made. No rectangle is smaller, or its gaps would close.

        It is the smallest receiver's, unless that is far below the others.
        """
        return float(max(self.scales.min(), np.median(self.scales) / 2, math.ulp(1)))


def group_receivers(receivers: Iterable[Receiver]) -> Steps[list[UvGroup]]:
    """Return the groups of receivers that share UVs: by base mesh, or by what modifiers make."""
    groups: dict[Hashable, UvGroup] = {}
    by_source: dict[ReceiverSource, UvGroup] = {}
    for status, receiver in with_status("Reading meshes", [*receivers]):
        if (source := receiver.source) not in by_source:
            yield status
            base, (polygons, uvs) = base_mesh_of(source), (source.mesh.polygons, source.mesh.uvs)
            key = base or (polygons.digest, uvs is not None and uv_hash(uvs))
            by_source[source] = groups.setdefault(key, UvGroup(base))
        by_source[source].receivers.append(receiver)
    return [*groups.values()]


def store_uvs(groups: list[UvGroup]) -> Steps[None]:
    """Store the groups' new UVs in their meshes and modifiers. This cannot be undone."""
    by_maker: dict[Object, list[tuple[ReceiverSource, UvGroup]]] = {}
    for status, group in with_status("Storing UVs", groups):
        assert group.unwrap
        if group.base_mesh is None:
            for source in group.sources:
                by_maker.setdefault(source.maker, []).append((source, group))
        elif group.is_new:
            yield status
            write_to_mesh(group.base_mesh, group.unwrap, keeps_old_map=group.replaces_artists_map)
    yield from write_to_modifiers(
        {
            maker: ModifierUvs(
                [(source.mesh.polygons, group.unwrap) for source, group in own if group.unwrap],
                any(source.is_generated for source, _ in own),
            )
            for maker, own in by_maker.items()
            if any(group.is_new for _, group in own)
        }
    )
