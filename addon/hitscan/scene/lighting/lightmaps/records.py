"""The baked atlases that a scene stores, and the rectangle of each object and instance in them.

The scene holds the records, so linked objects can have them too, and a copy of an object does not
take its original's rectangle. Importing this module does not load the core.
"""

import json
import math
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import bpy
import numpy as np
from bpy.types import Image, Mesh, Object, Scene

from ...common.arrays import read_values
from ...common.versions import is_editable
from .positions import PositionFingerprints

if TYPE_CHECKING:
    from ....core.runtime.arrays import Array

LIGHTMAP_UV = "Lightmap"
"""The name of the UV map through which a mesh reads its rectangle of an atlas."""

InstanceKey: TypeAlias = tuple[int, ...]

DAMAGED_JSON_ERRORS = ValueError, LookupError, TypeError, OverflowError, RecursionError
"""What reading a stored text raises if it is no JSON, or is not of the expected form."""

_UNUSED_ID = 2**31 - 1
"""What fills an instance's `persistent_id` past its depth of nesting."""
_FINGERPRINT_TOLERANCE = 1e-6
"""How far a fingerprint may be off, since versions of Blender round a modifier's UVs unalike."""


class LightmapEntry(NamedTuple):
    """The rectangle of one object, or of one of its instances, in an atlas."""

    owner: Object
    """The original object: the instancer of an instance, or else the object itself."""
    instance: InstanceKey
    """() for the object itself, or else the `instance_key` of one of its instances."""
    image: Image
    uv_map: str
    scale_offset: tuple[float, float, float, float]
    """(su, sv, ou, ov), which takes the map's (u, v) to (u su + ou, v sv + ov) in the image."""
    fingerprint: tuple[float, ...] = ()
    """The `uv_fingerprint` of the UVs that were baked, or () if it is not known."""
    position: tuple[float, ...] = ()
    """Where the mesh was baked, from `PositionFingerprints`. `store_lightmap` fills it in."""


def instance_key(shown: Any) -> InstanceKey:
    """Return what tells an item of `depsgraph.object_instances` from the others of its owner.

    It is () for an object itself. Blender lists the mesh of a curve or a text as an instance of
    that object, and its key is () too.
    """
    if not shown.is_instance:
        return ()
    key = tuple(each for each in shown.persistent_id[:] if each != _UNUSED_ID)
    is_own_mesh = key == (0,) and shown.parent.original == shown.instance_object.original
    return () if is_own_mesh and shown.parent.type != "MESH" else key


def read_uvs(mesh: Mesh, uv_map: str = LIGHTMAP_UV) -> "Array | None":
    """Return each face corner's UV in the named map, as (n, 2), or None if there is no such map."""
    layer: Any = mesh.uv_layers.get(uv_map)
    return None if layer is None else read_values(layer.uv, "vector", np.float32, 2)


def uv_fingerprint(uvs: "Array") -> tuple[float, ...]:
    """Return three numbers that change when a mesh's corners or their UVs do."""
    weights = np.arange(1, len(uvs) + 1) * 0.6180339887498949 % 1
    return len(uvs), *((weights[:, None] * uvs).sum(axis=0) / max(len(uvs), 1)).tolist()


@dataclass(eq=False)
class StoredLightmap:
    """What one kind of bake has stored in a scene. It is not valid after an undo."""

    images: list[Image]
    entries: list[LightmapEntry]
    baked_lamps: list[str]
    """The names of the lamps whose direct and bounced light are both in the images."""
    bounce_only_lamps: list[str]
    """The names of the lamps whose bounced light alone is in the images."""

    @cached_property
    def _by_key(self) -> dict[tuple[Object, InstanceKey], LightmapEntry]:
        return {(each.owner, each.instance): each for each in self.entries}

    def entry_of(self, owner: Object, instance: InstanceKey = ()) -> LightmapEntry | None:
        """Return the entry of an original object or of one of its instances, or None."""
        return self._by_key.get((owner, instance))

    @staticmethod
    def is_stale(entry: LightmapEntry, evaluated_mesh: Mesh) -> bool:
        """Return whether a mesh's faces or UVs are no longer those that an entry was baked for."""
        uvs = read_uvs(evaluated_mesh, entry.uv_map)
        if uvs is None or not entry.fingerprint:
            return uvs is None
        changes = np.abs(np.subtract(uv_fingerprint(uvs), entry.fingerprint))
        return not changes.max() <= _FINGERPRINT_TOLERANCE


def _record_of(scene: Scene, kind: str) -> Any:
    """Return a scene's `StoredAtlases` of one kind or None, without creating any settings."""
    has_settings = scene.is_property_set("hitscan") and scene.hitscan.is_property_set("lightmap")
    return scene.hitscan.lightmap.bakes.get(kind) if has_settings else None


def lightmap_stamp(scene: Scene, kind: str = "LIGHTMAP") -> str:
    """Return a text that changes with each bake of a kind, or "" if there is none. It is quick."""
    record = _record_of(scene, kind)
    return record.stamp if record else ""


def _read_entry(owner: Object, image: Image, key: Any, uv_map: Any, *numbers: Any) -> LightmapEntry:
    """Return the entry for a row of a stored table, or raise ValueError if that is damaged."""
    values: Any = [tuple(map(float, each)) for each in numbers]
    entry = LightmapEntry(
        owner, tuple(map(int, key)), image, str(uv_map).encode().decode(), *values
    )
    is_whole = len(entry.scale_offset) == 4 and len(entry.fingerprint) in (0, 3)
    if not (is_whole and math.isfinite(sum(map(sum, values)))):
        raise ValueError(numbers)
    return entry


def stored_lightmap(scene: Scene, kind: str = "LIGHTMAP") -> StoredLightmap | None:
    """Return a scene's bake of one kind, or None if it has none.

    `kind` is "LIGHTMAP", "SHADOWS", "OCCLUSION" or "PROBES". Entries whose object has left the
    scene, or whose image has been deleted, are left out. This reads every entry, so keep the result
    for as long as `lightmap_stamp` and the scene stay the same.
    """
    record = _record_of(scene, kind)
    if record is None:
        return None
    in_scene = set(scene.objects)
    owners = [each.owner if each.owner in in_scene else None for each in record.owners]
    images = [each.image for each in record.atlases]
    try:
        table = json.loads(record.table)
        entries = [
            _read_entry(owners[owner], images[atlas], key, uv_map, *numbers)
            for owner, key, atlas, uv_map, *numbers in table["entries"]
            if owners[owner] and images[atlas]
        ]
        lamps = [*map(str, table["baked_lamps"])], [*map(str, table["bounce_only_lamps"])]
    except DAMAGED_JSON_ERRORS:  # a damaged table is as good as no bake
        return None
    used = {each.image for each in entries}
    return StoredLightmap([e for e in images if e in used], entries, *lamps) if entries else None


def stored_images(scene: Scene, kind: str = "LIGHTMAP") -> list[Image]:
    """Return every image that a scene's bake of one kind refers to, even if no object uses it."""
    record = _record_of(scene, kind)
    return [each.image for each in record.atlases if each.image] if record else []


def _positions_now(keys: set[tuple[Object, InstanceKey]]) -> dict[Any, tuple[float, ...]]:
    """Return the present position fingerprint of each (owner, instance) that the viewport shows."""
    fingerprints, found = PositionFingerprints(), {}
    for shown in bpy.context.evaluated_depsgraph_get().object_instances:
        key = (shown.parent if shown.is_instance else shown.object).original, instance_key(shown)
        if key in keys and shown.object.type == "MESH":
            found[key] = fingerprints.of(shown)
    return found


def store_lightmap(
    scene: Scene,
    entries: Sequence[LightmapEntry],
    kind: str = "LIGHTMAP",
    *,
    baked_lamps: Iterable[str] = (),
    bounce_only_lamps: Iterable[str] = (),
) -> None:
    """Make `entries` a scene's whole bake of one kind. With no entries, the bake is forgotten."""
    bakes = scene.hitscan.lightmap.bakes
    if kind in bakes:
        bakes.remove(bakes.find(kind))
    if not entries:
        return
    owners, images = dict[Object, int](), dict[Image, int]()
    positions = _positions_now({(e.owner, e.instance) for e in entries if not e.position})
    rows = [
        (
            owners.setdefault(each.owner, len(owners)),
            each.instance,
            images.setdefault(each.image, len(images)),
            each.uv_map,
            [*map(float, each.scale_offset)],
            each.fingerprint,
            each.position or positions.get((each.owner, each.instance), ()),
        )
        for each in entries
    ]
    record = bakes.add()
    record.name, record.stamp = kind, uuid.uuid4().hex
    for owner in owners:
        record.owners.add().owner = owner
    for image in images:
        record.atlases.add().image = image
    lamps = {"baked_lamps": [*baked_lamps], "bounce_only_lamps": [*bounce_only_lamps]}
    record.table = json.dumps({"entries": rows, **lamps}, separators=(",", ":"))


def release_deleted_owners() -> None:
    """Drop each scene's references to objects that have left it, so that they are not saved."""
    for scene in filter(is_editable, bpy.data.scenes):
        if scene.is_property_set("hitscan") and scene.hitscan.is_property_set("lightmap"):
            links = [each for record in scene.hitscan.lightmap.bakes for each in record.owners]
            in_scene = set(scene.objects) if links else set()
            for link in links:
                if link.owner and link.owner not in in_scene:
                    link.owner = None
