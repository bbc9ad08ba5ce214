"""Reading the baked objects and instances that a depsgraph shows, with a cache of their parts."""

import contextlib
import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object

from ....core import InputError
from ....core.runtime.arrays import Array
from ....scene.common.arrays import read_values
from ....scene.common.triangles import TriangleArrays, triangles_of
from ....scene.common.units import metres_per_unit
from ....scene.lighting.lightmaps.records import instance_key
from ....scene.lighting.materials import MaterialReader
from ....scene.lighting.shading.mesh_groups import MeshGroup
from ....steps import Steps, with_status
from .batches import DrawBatch, PlacedPart, make_batches
from .parts import Part, split_into_parts
from .sources import LightFinder, ShownLight

_STAGE = "Reading baked meshes"

INSTANCE_DTYPE = np.dtype(
    [
        ("row", np.int64),  # in the depsgraph's list of objects and instances
        ("owner", np.int64),  # the `session_uid` of the object, or of its instancer
        ("source", np.int64),  # that of the object whose mesh it shows
        ("scale_offset", np.float32, 4),
    ]
)


class _CachedMesh(NamedTuple):
    parts: list[Part] | None
    """None if the mesh no longer fits its bake."""
    inputs: set[int]
    """The `session_uid` of each object and material whose change makes the parts out of date."""


class PartCache:
    """The parts of the meshes that have been read, by the address of the evaluated mesh."""

    def __init__(self) -> None:
        self.meshes: dict[Hashable, _CachedMesh] = {}

    def forget(self, changed: set[int]) -> None:
        """Drop the parts that came from any of the objects and materials with these uids."""
        self.meshes = {k: v for k, v in self.meshes.items() if changed.isdisjoint(v.inputs)}


class _NewMesh(NamedTuple):
    """A mesh that the cache lacks, with the light of each corner of each triangle."""

    triangles: TriangleArrays
    light: Array
    single_sided: list[bool]


class _WantedObject(NamedTuple):
    """One object or instance whose parts are wanted."""

    key: Hashable
    group: MeshGroup | None = None
    """What its materials are being read in, or None if its parts are known."""
    instance: int = 0


class _PartReader:
    """Reads the parts that a cache lacks. Call `add` for each object, and then `finish`."""

    def __init__(self, depsgraph: Depsgraph, cache: PartCache) -> None:
        self._cache, self._materials = cache, MaterialReader(depsgraph, reads_colors=True)
        self._used: dict[Hashable, _CachedMesh] = {}
        self._new: dict[Hashable, _NewMesh] = {}

    def _read_mesh(self, key: Hashable, evaluated: Object, light: ShownLight) -> None:
        with contextlib.suppress(InputError):  # it has too many triangles to have been baked
            triangles = triangles_of(evaluated.data)
            if len(triangles.triangles) and (corners := light.read(evaluated.data)) is not None:
                materials = [slot.material for slot in evaluated.material_slots]
                culling = [bool(each and each.use_backface_culling) for each in materials]
                self._new[key] = _NewMesh(triangles, corners, culling or [False])

    def add(
        self, evaluated: Object, owner: Object, light: ShownLight, matrix: Array
    ) -> _WantedObject:
        """Read what is needed of an evaluated mesh object, at a world matrix."""
        materials = [slot.material for slot in evaluated.material_slots]
        uids = tuple(each and each.original.session_uid for each in materials)
        key = evaluated.data.as_pointer(), evaluated.data.original.session_uid, uids, light.layout
        if key not in self._used:
            cached = self._cache.meshes.get(key)
            self._used[key] = cached or _CachedMesh(None, {each for each in uids if each})
            if not cached:
                self._read_mesh(key, evaluated, light)
        self._used[key].inputs.update((owner.session_uid, evaluated.original.session_uid))
        if key not in self._new:
            return _WantedObject(key)
        shaded = self._materials.read(self._new[key].triangles, evaluated, owner, is_evaluated=True)
        if shaded is None:  # a volume
            self._used[key] = self._used[key]._replace(parts=[])
            return _WantedObject(key)
        return _WantedObject(key, shaded.group, self._materials.place(shaded, matrix))

    def finish(self, uses: list[_WantedObject], unit: float) -> Steps[list[list[Part] | None]]:
        """Return the parts of each use, or None if it no longer fits its bake. Renew the cache."""
        materials = yield from self._materials.finish(unit, runs_cycles=True)
        found, uncached = [], set()
        for status, (key, group, index) in with_status(_STAGE, uses):
            yield status
            parts = self._used[key].parts
            if group and parts is None:
                triangles, light, single_sided = self._new[key]
                parts = split_into_parts(triangles, light, materials[group][index], single_sided)
                if group.differs_by_instance:
                    uncached.add(key)
                else:
                    self._used[key] = self._used[key]._replace(parts=parts)
            found.append(parts)
        self._cache.meshes = {k: v for k, v in self._used.items() if k not in uncached}
        return found


@dataclass
class BakedObjects:
    """The baked objects and instances of a view layer, as draw calls."""

    batches: list[DrawBatch] = field(default_factory=list)
    instances: Array = field(default_factory=lambda: np.zeros(0, INSTANCE_DTYPE))
    uids: list[int] = field(default_factory=list)
    """The `object_uids` of the depsgraph that was read."""
    row_count: int = 0
    """The number of its objects and instances. The rows hold while this and `uids` do."""
    outdated: list[str] = field(default_factory=list)
    """The names of the objects that are not shown, because their meshes no longer fit the bake."""


def object_uids(depsgraph: Depsgraph) -> list[int]:
    """Return the `session_uid` of each object that a depsgraph shows."""
    return [each.original.session_uid for each in depsgraph.objects]


def _is_drawn_solid(evaluated: Object, owner: Object) -> bool:
    """Return whether Blender draws a mesh's faces, and the artist is not editing or painting it."""
    source = evaluated.original
    is_wire = not {"WIRE", "BOUNDS"}.isdisjoint((source.display_type, owner.display_type))
    return not (is_wire or source.mode != "OBJECT" or evaluated.data.original.is_editmode)


class _Found(NamedTuple):
    """A baked object or instance."""

    row: int
    owner: Object
    source: int
    light: ShownLight
    use: Callable[[], _WantedObject]


def read_baked_objects(
    depsgraph: Depsgraph, find: LightFinder, cache: PartCache
) -> Steps[BakedObjects]:
    """Read every baked object and instance. Close the steps if the depsgraph's objects change."""
    found, reader, listed = (
        list[_Found](),
        _PartReader(depsgraph, cache),
        depsgraph.object_instances,
    )
    uids, row_count = object_uids(depsgraph), len(listed)
    matrices = read_values(listed, "matrix_world", np.float32, 16).reshape(-1, 4, 4)
    for row, shown in enumerate(listed):  # one step: instances do not last
        evaluated = shown.object
        if evaluated.type != "MESH" or not shown.show_self:
            continue
        owner = (shown.parent if shown.is_instance else evaluated).original
        light = find(owner, instance_key(shown), evaluated)
        if light and _is_drawn_solid(evaluated, owner):
            add = functools.partial(
                reader.add, evaluated, owner, light, matrices[row].T.astype(float)
            )
            use = functools.partial(_WantedObject, *add()) if shown.is_instance else add
            found.append(_Found(row, owner, evaluated.original.session_uid, light, use))
    uses = []
    for status, each in with_status(_STAGE, found):
        yield status
        uses.append(each.use())
    all_parts = yield from reader.finish(uses, metres_per_unit(depsgraph.scene))
    instances, placed, outdated = list[tuple[object, ...]](), list[PlacedPart](), dict[str, None]()
    for (row, owner, source, light, _), parts in zip(found, all_parts, strict=True):
        if parts is None:
            outdated[owner.name] = None
            continue
        placed += (PlacedPart(each, light.atlas, len(instances)) for each in parts)
        instances.append((row, owner.session_uid, source, tuple(light.scale_offset)))
    rows = np.array(instances, INSTANCE_DTYPE)
    return BakedObjects(make_batches(placed), rows, uids, row_count, [*outdated])
