"""What all bakes into atlases share: laying the level out before them, and storing the result.

Nothing in the scene changes until the last steps of `AtlasBake.store`, which cannot be cancelled.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bpy.types import Context, Image, Object, Scene

from ...core.runtime.arrays import Array
from ...errors import InputError
from ...formats.folder import OutputFolder
from ...formats.messages import format_names
from ...scene.common.evaluation import evaluated_object
from ...scene.common.units import as_typed
from ...scene.common.versions import read_only_reason
from ...scene.lighting.lightmaps import atlas_images
from ...scene.lighting.lightmaps.density import automatic_density
from ...scene.lighting.lightmaps.layout import Layout, LayoutSettings, Rectangle, lay_out
from ...scene.lighting.lightmaps.receivers import read_receivers
from ...scene.lighting.lightmaps.records import (
    LIGHTMAP_UV,
    InstanceKey,
    LightmapEntry,
    lightmap_stamp,
    store_lightmap,
    stored_images,
    stored_lightmap,
    uv_fingerprint,
)
from ...scene.lighting.lightmaps.sharing import group_receivers, store_uvs
from ...scene.lighting.properties import SHOWN_BAKES
from ...steps import Steps, uncancellable
from ...wording import format_count
from .bake import BakeResult
from .files import write_files


class LampNames(NamedTuple):
    """The names of the lamps that a lightmap holds in full, and of those that give a bounce."""

    baked: Sequence[str] = ()
    bounce_only: Sequence[str] = ()


class _Tile(NamedTuple):
    """What an entry will record, before its image exists."""

    owner: Object
    instance: InstanceKey
    fingerprint: tuple[float, ...]
    rectangle: Rectangle


def require_object_mode(context: Context) -> None:
    """Raise `InputError` in Edit Mode, in which a mesh's faces and UVs cannot be relied on."""
    if context.mode.startswith("EDIT"):
        raise InputError("lightmap UVs cannot be made in Edit Mode; switch to Object Mode")


def _require_editable(scene: Scene) -> None:
    if reason := read_only_reason(scene):
        raise InputError(f"the bakes of the scene '{scene.name}' cannot be changed: {reason}")


def show_bake(scene: Scene, kind: str) -> None:
    """Have the viewport show a scene's bake of one kind."""
    scene.hitscan.lighting.shown_bake, scene.hitscan.lighting.show_baked = kind, True


def _fingerprints_by_kind(scene: Scene, but: str) -> dict[str, set[tuple[float, ...]]]:
    """Return the fingerprints of the UVs that the scene's bakes read, for all kinds but one."""
    bakes = {kind: stored_lightmap(scene, kind) for kind, *_ in SHOWN_BAKES if kind != but}
    return {kind: {e.fingerprint for e in bake.entries} for kind, bake in bakes.items() if bake}


def _kept_tiles(scene: Scene, kind: str, rebaked: set[Object]) -> tuple[list[_Tile], list[Image]]:
    """Return the stored rectangles of the objects that are not baked again, and their images."""
    stored, tiles, images = stored_lightmap(scene, kind), [], dict[Image, int]()
    for each in stored.entries if stored else ():
        if each.owner not in rebaked and atlas_images.rectangle_of(each, 0):
            rectangle = atlas_images.rectangle_of(each, images.setdefault(each.image, len(images)))
            assert rectangle
            tiles.append(_Tile(each.owner, each.instance, each.fingerprint, rectangle))
    return tiles, [*images]


@dataclass
class AtlasBake:
    """A bake of one kind that is laid out, and waits for its light. Get one from `prepare`."""

    scene: Scene
    kind: str
    folder: Path | None
    layout: Layout
    kept: list[_Tile]
    """The rectangles of an earlier bake that stay, since only a selection is baked."""
    kept_images: list[Image]
    moving: list[str]
    """The names of the objects that were left out because they can move."""

    def _new_tiles(self) -> list[_Tile]:
        uvs = {id(each.uvs): each.uvs for each in self.layout.placements}
        fingerprints = {key: uv_fingerprint(each) for key, each in uvs.items()}
        return [
            _Tile(receiver.owner, receiver.instance, fingerprints[id(own)], rectangle)
            for receiver, own, rectangle in self.layout.placements
        ]

    def _merged(self, atlases: list[Array]) -> Steps[tuple[list[_Tile], list[Array]]]:
        """Return the tiles and the atlases of the new bake together with what is kept."""
        tiles = self._new_tiles()
        if not self.kept:
            return tiles, atlases
        rectangles = [each.rectangle for each in tiles] + [
            each.rectangle._replace(atlas=each.rectangle.atlas + len(atlases)) for each in self.kept
        ]
        moved, merged = yield from atlas_images.repack(
            rectangles, [*atlases, *self.kept_images], self.scene.hitscan.lightmap.max_size
        )
        pairs = zip(tiles + self.kept, moved, strict=True)
        return [tile._replace(rectangle=each) for tile, each in pairs], merged

    def _kept_lamps(self) -> LampNames:
        """Return the lamps of the earlier bake if some of it is kept, and else none."""
        earlier = stored_lightmap(self.scene, self.kind) if self.kept else None
        return LampNames(earlier.baked_lamps, earlier.bounce_only_lamps) if earlier else LampNames()

    def require_same_modes(self, lamps: LampNames) -> None:
        """Raise `InputError` if a lamp is Bounce Only in just one of this bake and what is kept.

        An engine could then light only one of the two parts rightly.
        """
        kept = self._kept_lamps()
        changed = {*lamps.baked} & {*kept.bounce_only} | {*lamps.bounce_only} & {*kept.baked}
        if changed:
            raise InputError(
                f"Bounce Only has changed for {format_names(sorted(changed))} since the rest was "
                "baked, so bake the whole level and not a selection"
            )

    def _all_lamps(self, lamps: LampNames) -> LampNames:
        """Return the lamps of this bake, and those of the earlier one if some of that is kept."""
        kept, named = self._kept_lamps(), {*lamps.baked, *lamps.bounce_only}
        return LampNames(
            [*lamps.baked, *(each for each in kept.baked if each not in named)],
            [*lamps.bounce_only, *(e for e in kept.bounce_only if e not in named)],
        )

    def _outdated_warnings(self) -> list[str]:
        """Return a warning for each other kind of bake that reads UVs which are to be replaced."""
        replaced = {
            uv_fingerprint(each.present_uvs)
            for each in self.layout.groups
            if each.present_uvs is not None
            and each.unwrap
            and each.unwrap.uvs is not each.present_uvs
        }
        return [
            f"some meshes have new lightmap UVs, so bake the {kind.lower()} again"
            for kind, used in _fingerprints_by_kind(self.scene, self.kind).items()
            if used & replaced
        ]

    def _commit(
        self,
        tiles: list[_Tile],
        sizes: list[tuple[int, int]],
        images: list[Image],
        lamps: LampNames,
    ) -> Steps[None]:
        """Put the UVs and the records in place, and remove the earlier bake's images."""
        yield from store_uvs(self.layout.groups)
        earlier = stored_images(self.scene, self.kind)
        entries = [
            LightmapEntry(owner, key, images[at.atlas], LIGHTMAP_UV, at.scale_offset(sizes), uvs)
            for owner, key, uvs, at in tiles
        ]
        named: Any = {"baked_lamps": lamps.baked, "bounce_only_lamps": lamps.bounce_only}
        store_lightmap(self.scene, entries, self.kind, **named)
        atlas_images.retire_images(self.scene, self.kind, earlier, images)
        for number, image in enumerate(images):
            image.name = f"{self.kind.title()} {number}"
        show_bake(self.scene, self.kind)

    def _document(
        self, tiles: list[_Tile], sizes: list[tuple[int, int]], names: list[str], lamps: LampNames
    ) -> dict[str, Any]:
        """Return the JSON that describes a bake whose images have these names."""
        objects = [
            {
                "object": each.owner.name,
                "instance": [*each.instance],
                "image": names[each.rectangle.atlas],
                "uv_map": LIGHTMAP_UV,
                "scale_offset": [*each.rectangle.scale_offset(sizes)],
            }
            for each in tiles
        ]
        return {
            "texel_density": self.layout.density,
            "atlases": [{"image": e, "size": [*at]} for e, at in zip(names, sizes, strict=True)],
            "objects": objects,
            "baked_lamps": [*lamps.baked],
            "bounce_only_lamps": [*lamps.bounce_only],
        }

    def store(self, atlases: list[Array], lamps: LampNames) -> Steps[BakeResult]:
        """Store the baked atlases and the UVs in the scene. The images are packed, or are files."""
        tiles, atlases = yield from self._merged(atlases)
        sizes, lamps = [each.shape[1::-1] for each in atlases], self._all_lamps(lamps)
        warnings, stem, files = (
            self.layout.warnings + self._outdated_warnings(),
            self.kind.lower(),
            [],
        )
        if self.folder:
            names = [f"{stem}_{number}.exr" for number in range(len(atlases))]
            contents: dict[str, Any] = dict(zip(names, atlases, strict=True))
            contents[f"{stem}.json"] = self._document(tiles, sizes, names, lamps)
            files = yield from write_files(self.folder, contents, half=True)
            images = atlas_images.file_images(files[:-1])
        else:
            images = yield from atlas_images.packed_images(atlases)
        yield from uncancellable(self._commit(tiles, sizes, images, lamps))
        names = [*map(str, files[:-1])] or [each.name for each in images]
        details = self._document(tiles, sizes, names, lamps)
        details["unwrapped"] = [each.name for each in self.layout.groups if each.is_new]
        return BakeResult(self._summary(sizes), files, warnings, details)

    def _summary(self, sizes: list[tuple[int, int]]) -> str:
        count = format_count(len(self.layout.placements), "object")
        atlases = "an atlas of {} x {}".format(*sizes[0]) if len(sizes) == 1 else None
        place = f" in {self.folder}" if self.folder else ""
        density = f"{self.layout.density:g} texels a metre"
        return f"baked {count} to {atlases or f'{len(sizes)} atlases'}{place}, at {density}"


def _why_nothing(warnings: list[str], moving: list[str], is_whole_scene: bool) -> str:
    """Return the message for a bake that has found no mesh to bake to."""
    advice = f"{format_names(moving)} can move; to bake such an object, set its Motion to Static"
    reasons = [*warnings, advice] if moving else warnings
    reason = "; ".join(reasons) or "it must be rendered, and have a Lightmap Scale above 0"
    return f"the {'scene' if is_whole_scene else 'selection'} has no mesh to bake to: {reason}"


def prepare(
    context: Context,
    objects: list[Object] | None,
    kind: str,
    folder: Path | None,
    may_move: Callable[[Object], bool] = lambda _object: False,
) -> Steps[AtlasBake]:
    """Lay out some objects, or with None the whole scene, less those that `may_move`."""
    scene, settings = context.scene, context.scene.hitscan.lightmap
    _require_editable(scene)
    if folder:
        OutputFolder(folder).require_writable()
    require_object_mode(context)
    moving: set[str] = set()

    def is_noted(candidate: Object) -> bool:
        if moves := may_move(candidate):
            moving.add(candidate.name)
        return moves

    receivers = yield from read_receivers(context, objects, is_noted)
    if not receivers.found:
        raise InputError(_why_nothing(receivers.warnings, sorted(moving), objects is None))
    groups = yield from group_receivers(receivers.found)
    kept, images = ([], []) if objects is None else _kept_tiles(scene, kind, set(objects))
    density = as_typed(settings.texel_density)
    if objects is not None and not density:
        level = yield from read_receivers(context, None, may_move)
        density = automatic_density((yield from group_receivers(level.found)))
    shared = set().union(*_fingerprints_by_kind(scene, kind).values())
    pinned = {each.fingerprint for each in kept}
    layout = yield from lay_out(groups, LayoutSettings(density, settings.max_size, pinned, shared))
    layout.warnings[:0] = receivers.warnings
    return AtlasBake(scene, kind, folder, layout, kept, images, sorted(moving))


def record_own_images(scene: Scene, kind: str, images: dict[Object | None, Image | None]) -> None:
    """Record that objects were baked to images of their own, or with None to attributes.

    The viewport then shows that, in place of the objects' earlier bake of the kind.
    """
    if read_only_reason(scene):
        return
    stored, earlier = stored_lightmap(scene, kind), stored_images(scene, kind)
    entries = [e for e in (stored.entries if stored else ()) if e.instance or e.owner not in images]
    for owner, image in images.items():
        if owner and image:
            layers = evaluated_object(owner).data.uv_layers
            if layer := layers.get(LIGHTMAP_UV) or layers.active:
                entries.append(LightmapEntry(owner, (), image, layer.name, (1, 1, 0, 0)))
    store_lightmap(scene, entries, kind)
    atlas_images.retire_images(scene, kind, earlier, [])
    show_bake(scene, kind)


def clear(scene: Scene, kind: str) -> bool:
    """Remove a scene's bake of one kind, and return whether it had one. The UVs stay."""
    _require_editable(scene)
    earlier = stored_images(scene, kind)
    had_bake = bool(lightmap_stamp(scene, kind))
    store_lightmap(scene, [], kind)
    atlas_images.retire_images(scene, kind, earlier, [])
    return had_bake
