"""Laying receivers out in atlases, which changes nothing in the scene.

1. Receivers that share UVs are grouped.
2. A group keeps the UVs that it has if they are an artist's valid map, or Hitscan's and still fit.
3. The other groups are divided into charts, and the size of the atlases is estimated and checked.
4. Each group's charts are packed into its unit square.
5. Each receiver gets a rectangle for that square, and the rectangles are packed into atlases.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ....core.lighting.charts.cutting import box_texels
from ....core.lighting.charts.flattening import Charts
from ....core.lighting.charts.meshes import signed_areas
from ....core.lighting.charts.overlaps import has_wide_gaps, uv_flaw
from ....core.lighting.charts.settings import (
    BACKDROP_SIZE,
    CHART_GAP,
    MAX_LIGHTMAP_TEXELS,
    PACKING_EFFICIENCY,
    REUSE_RANGE,
)
from ....core.runtime.arrays import Array
from ....errors import InputError
from ....formats.messages import format_names
from ....steps import Steps, shown_as, with_status
from ..unwrapping import PackedCharts, pack_charts, unwrapper
from .density import automatic_density, find_backdrops, highest_density
from .packing import BLOCK_SIZE, pack_atlases
from .receivers import Receiver
from .records import LIGHTMAP_UV, uv_fingerprint
from .sharing import UvGroup
from .uv_storage import (
    BACKUP_UV,
    Unwrap,
    UnwrapNote,
    has_lightmap_modifier,
    may_be_artists_map,
    read_notes,
    uv_hash,
)

BORDER = CHART_GAP // 2
"""The texels around a rectangle that belong to it, and that its light is spread into."""

_GAP_GROWTHS = 1, 1.4, 2
"""The factors on the size of an artist's map that are tried, to make its gaps wide enough."""
_SHARED_RANGE = 0.5, 2
"""`REUSE_RANGE` for UVs that a bake of another kind reads too."""


class Rectangle(NamedTuple):
    """The texels of an atlas that a mesh's unit square takes, without their `BORDER`."""

    atlas: int
    x: int
    y: int
    width: int
    height: int

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and the columns of the rectangle with its border."""
        return (
            slice(self.y - BORDER, self.y + self.height + BORDER),
            slice(self.x - BORDER, self.x + self.width + BORDER),
        )

    def scale_offset(self, sizes: list[tuple[int, int]]) -> tuple[float, float, float, float]:
        """Return (su, sv, ou, ov) among atlases of these sizes."""
        width, height = sizes[self.atlas]
        return self.width / width, self.height / height, self.x / width, self.y / height


class PlacedReceiver(NamedTuple):
    """A receiver with its UVs and its rectangle."""

    receiver: Receiver
    uvs: Array
    """The UV of each corner. Receivers that share UVs share this array."""
    rectangle: Rectangle


class LayoutSettings(NamedTuple):
    """What a layout is asked for."""

    density: float
    """Texels along each metre, or 0 for `automatic_density`."""
    max_size: int
    pinned: Collection[tuple[float, ...]] = ()
    """The fingerprints of UVs that must stay, since rectangles that are not baked use them."""
    shared: Collection[tuple[float, ...]] = ()
    """The fingerprints of UVs that should stay, since bakes of other kinds use them."""


@dataclass
class Layout:
    """The atlases of a bake, and the place of each receiver in them."""

    groups: list[UvGroup]
    density: float
    placements: list[PlacedReceiver] = field(default_factory=list)
    sizes: list[tuple[int, int]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def place_rectangles(
    sizes: Array, max_size: int
) -> Steps[tuple[list[Rectangle], list[tuple[int, int]]]]:
    """Pack rectangles of these (width, height), and return them with the sizes of the atlases."""
    packed = yield from pack_atlases(sizes + 2 * BORDER, max_size - max_size % BLOCK_SIZE)
    rows = np.column_stack([packed.atlases, packed.places + BORDER, sizes]).astype(int)
    return [Rectangle(*row) for row in rows.tolist()], packed.sizes


def read_charts(groups: list[UvGroup]) -> Steps[dict[str, Charts]]:
    """Return the charts of the groups' shapes, by `shape_hash`."""
    shapes, charts = {each.shape_hash: each.shape for each in groups}, {}
    with unwrapper() as tool:
        for status, (key, shape) in with_status("Unwrapping", shapes.items()):
            yield status
            charts[key] = yield from shown_as(status, tool.charts_of(shape))
    return charts


def new_unwrap(group: UvGroup, packed: PackedCharts, asked_density: float, limit: int) -> Unwrap:
    """Return the UVs of packed charts, with their note."""
    made_for = group.shape_hash, packed.size, packed.density, asked_density, limit
    return Unwrap(packed.uvs, UnwrapNote(uv_hash(packed.uvs), *made_for))


class _LayoutPlanner:
    """Works out one `Layout`."""

    def __init__(self, groups: list[UvGroup], settings: LayoutSettings) -> None:
        self.layout = Layout(groups, settings.density or automatic_density(groups))
        self._settings, self._notes = settings, read_notes()
        self._backdrops = find_backdrops(groups)
        self._artists: set[UvGroup] = set()
        self._charts: dict[str, Charts] = {}
        self._names_by_warning: dict[str, list[str]] = {}

    def _warn(self, text: str, group: UvGroup) -> None:
        self._names_by_warning.setdefault(text, []).append(group.name)

    def _limit(self, group: UvGroup) -> int:
        """Return the most texels along a rectangle of a group."""
        size = self._settings.max_size
        size = min(size, BACKDROP_SIZE) if group in self._backdrops else size
        return size - size % BLOCK_SIZE - 2 * BORDER

    def _fitting_note(self, group: UvGroup, notes: list[UnwrapNote]) -> UnwrapNote | None:
        """Return the note of a group's present UVs, which Hitscan made, if they are to stay."""
        assert group.present_uvs is not None
        fingerprint, limit = uv_fingerprint(group.present_uvs), self._limit(group)
        low, high = _SHARED_RANGE if fingerprint in self._settings.shared else REUSE_RANGE
        wanted = self.layout.density * group.unwrap_scale
        same_shape = [each for each in notes if each.shape == group.shape_hash]
        for note in same_shape:
            has_same_room = note.limit == limit or note.density == note.asked_density
            has_same_density = low <= wanted / note.asked_density <= high
            if has_same_density and has_same_room and max(note.size) <= limit:
                return note
        if not (group.obstacle or fingerprint in self._settings.pinned):
            return None
        return (same_shape or notes)[0]

    def _artists_note(self, group: UvGroup, uvs: Array) -> UnwrapNote:
        """Return a note for an artist's map as a square of one texel, which any size may scale."""
        uv_area = np.abs(signed_areas(uvs[group.shape.triangles].astype(float))).sum()
        density = math.sqrt(uv_area / group.area)
        return UnwrapNote(uv_hash(uvs), group.shape_hash, (1, 1), density, density, 1)

    def _keep_present_uvs(self, group: UvGroup) -> None:
        """Give a group the UVs that it has, if they will do."""
        if (uvs := group.present_uvs) is None:
            return
        if notes := self._notes.get(uv_hash(uvs)):
            note = self._fitting_note(group, notes)
            group.unwrap = note and Unwrap(uvs, note)
            # Nodes may have copied the UVs from another object, which a later bake may unwrap.
            group.is_new = not (group.base_mesh or group.obstacle) and not all(
                has_lightmap_modifier(each.maker) for each in group.sources
            )
        elif group.obstacle or not group.derives_from_own_uvs:
            if (flaw := uv_flaw(group.shape, uvs)) is None:
                group.unwrap = Unwrap(uvs, self._artists_note(group, uvs))
                self._artists.add(group)
            elif group.base_mesh and may_be_artists_map(group.base_mesh):
                group.replaces_artists_map = True
                kept = f"so it is renamed '{BACKUP_UV}' and a new one is made"
                self._warn(f"the UV map '{LIGHTMAP_UV}' {flaw}, {kept}", group)

    def choose_uvs(self) -> Steps[None]:
        """Keep the UVs that will do and chart the other meshes, or raise if one cannot be."""
        for status, group in with_status("Checking UVs", self.layout.groups):
            yield status
            self._keep_present_uvs(group)
        lacking = [each for each in self.layout.groups if each.unwrap is None]
        if blocked := [each for each in lacking if each.obstacle]:
            first, *others = blocked
            more = f" (nor {format_names([each.name for each in others])})" if others else ""
            raise InputError(
                f"'{first.name}' has no usable lightmap UVs{more}, and cannot be given any: "
                f"{first.obstacle}; or bake a selection without it"
            )
        self._charts = yield from read_charts(lacking)

    def _estimate(self, density: float) -> float:
        """Return about how many texels the atlases need at a density, if none has a limit."""
        total = 0.0
        for group in self.layout.groups:
            scales = group.scales.clip(group.unwrap_scale)
            if group.shape_hash in self._charts:
                extents = self._charts[group.shape_hash].extents
                texels = box_texels(extents, density * group.unwrap_scale).sum()
                texels = texels * (scales / group.unwrap_scale) ** 2
            else:
                assert group.unwrap
                note = group.unwrap.note
                texels = math.prod(note.size) * (density * scales / note.density) ** 2
            total += texels.clip(0, BACKDROP_SIZE**2 if group in self._backdrops else None).sum()
        return total / PACKING_EFFICIENCY

    def require_room(self) -> None:
        """Raise `InputError` if the atlases would pass the limit, and say what density fits."""
        density = self.layout.density
        if (texels := self._estimate(density)) > MAX_LIGHTMAP_TEXELS:
            fitting = highest_density(lambda e: self._estimate(e) <= MAX_LIGHTMAP_TEXELS, density)
            advice = f"a texel density of {fitting:g} would fit" if fitting else "bake a selection"
            raise InputError(
                f"a texel density of {density:g} a metre needs about {texels / 1e6:,.0f} million "
                f"texels, and the limit is {MAX_LIGHTMAP_TEXELS:,}; {advice}"
            )

    def unwrap_rest(self) -> Steps[None]:
        """Pack the charts of each group that has no UVs yet."""
        made: dict[tuple[str, str, int], Unwrap] = {}
        lacking = [each for each in self.layout.groups if each.unwrap is None]
        for status, group in with_status("Packing charts", lacking):
            yield status
            density, limit = self.layout.density * group.unwrap_scale, self._limit(group)
            key, charts = (
                (group.shape_hash, f"{density:.4g}", limit),
                self._charts[group.shape_hash],
            )
            if key not in made:
                packed = yield from shown_as(status, pack_charts(charts, density, limit))
                if max(packed.size) > limit:
                    raise InputError(
                        f"'{group.name}' has {len(charts.extents):,} charts, which no atlas of "
                        f"{self._settings.max_size:,} texels holds; raise Max Size, split the "
                        "mesh, or set its Lightmap Scale to 0"
                    )
                made[key] = new_unwrap(group, packed, density, limit)
            group.unwrap, group.is_new = made[key], True

    def _least_factor(self, group: UvGroup, wanted: float) -> float:
        """Return the least factor on a group's size, for a smallest rectangle of `wanted` times."""
        assert group.unwrap
        narrow = "the gaps in these lightmap UVs are under 2 texels, so light may bleed across them"
        if group in self._artists:
            sides = (min(math.ceil(wanted * each), self._limit(group)) for each in _GAP_GROWTHS)
            for side in sides:
                if has_wide_gaps(group.shape, group.unwrap.uvs, side):
                    return side
        elif max(group.unwrap.note.size) <= self._limit(group):
            return 1
        self._warn(narrow, group)
        return wanted

    def _rectangle_sizes(self, group: UvGroup) -> Array:
        """Return the (width, height) of the rectangle of each receiver of a group."""
        assert group.unwrap
        note, density = group.unwrap.note, self.layout.density
        wanted = density * group.scales / note.density
        least = self._least_factor(group, density * group.unwrap_scale / note.density)
        most = self._limit(group) / max(note.size)
        factors = np.minimum(np.where(wanted < 1.01 * least, least, wanted), most)
        if (share := float((factors / wanted).min())) < 0.9:
            cause, advice = "is too large for one atlas", "split it to give it more"
            if group in self._backdrops:
                cause, advice = "dwarfs the rest of the level", "set its Lightmap Scale to choose"
            self.layout.warnings.append(
                f"'{group.name}' {cause}, so its texel density is {share * density:.2g} and not "
                f"{density:g}; {advice}"
            )
        return np.ceil(factors[:, None] * note.size - 1e-6).clip(1)

    def place(self) -> Steps[None]:
        """Give each receiver its rectangle in an atlas."""
        layout, sizes = self.layout, []
        for status, group in with_status("Sizing rectangles", layout.groups):
            yield status
            sizes.append(self._rectangle_sizes(group))
        rectangles, layout.sizes = yield from place_rectangles(
            np.concatenate(sizes), self._settings.max_size
        )
        members = ((e, g.unwrap.uvs) for g in layout.groups if g.unwrap for e in g.receivers)
        layout.placements = [
            PlacedReceiver(*e, at) for e, at in zip(members, rectangles, strict=True)
        ]
        layout.warnings += [f"{k}: {format_names(v)}" for k, v in self._names_by_warning.items()]


def lay_out(groups: list[UvGroup], settings: LayoutSettings) -> Steps[Layout]:
    """Choose or make the UVs of some groups, and place their receivers in atlases.

    Raises `InputError` if a mesh that needs UVs cannot take them, or if there are too many texels.
    """
    planner = _LayoutPlanner(groups, settings)
    yield from planner.choose_uvs()
    planner.require_room()
    yield from planner.unwrap_rest()
    yield from planner.place()
    return planner.layout
