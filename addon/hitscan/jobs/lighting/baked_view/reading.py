"""Reading the baked objects and instances that a depsgraph shows, with a cache of their parts."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object

from ....core import InputError
from ....core.lighting.materials import as_materials
from ....core.runtime.arrays import Array
from ....scene.common.triangles import triangles_of
from ....scene.lighting.lightmaps.records import instance_key
from ....scene.lighting.materials import approximate_material
from ....steps import Steps, with_status
from .batches import Batch, PlacedPart, make_batches
from .parts import Part, split_into_parts
from .sources import BakedLight, LightFinder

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
        self._meshes: dict[Hashable, _CachedMesh] = {}
        self._used: set[Hashable] = set()

    def forget(self, changed: set[int]) -> None:
        """Drop the parts that came from any of the objects and materials with these uids."""
        self._meshes = {k: v for k, v in self._meshes.items() if changed.isdisjoint(v.inputs)}

    def drop_unused(self) -> None:
        """Drop the parts that have not been asked for since the last call."""
        self._meshes = {k: v for k, v in self._meshes.items() if k in self._used}
        self._used = set()

    def parts_of(self, evaluated: Object, owner: Object, light: BakedLight) -> list[Part] | None:
        """Return the parts of an evaluated mesh object, or None if it no longer fits its bake."""
        materials = [slot.material for slot in evaluated.material_slots]
        uids = tuple(each and each.original.session_uid for each in materials)
        mesh = evaluated.data
        key = mesh.as_pointer(), mesh.original.session_uid, uids, light.layout
        if key not in self._meshes:
            self._meshes[key] = _CachedMesh(_read_parts(evaluated, light), {*filter(None, uids)})
        self._meshes[key].inputs.update((owner.session_uid, evaluated.original.session_uid))
        self._used.add(key)
        return self._meshes[key].parts


def _read_parts(evaluated: Object, light: BakedLight) -> list[Part] | None:
    """Return the parts of an evaluated mesh object, or None if it no longer fits its bake."""
    try:
        triangles = triangles_of(evaluated.data)
    except InputError:
        return None
    corner_light = light.read(evaluated.data) if len(triangles.triangles) else None
    if corner_light is None:
        return None
    slots = [slot.material and slot.material.original for slot in evaluated.material_slots] or [None]
    surfaces = [approximate_material(each).surface for each in slots]
    materials = [each and as_materials([each], "")[0] for each in surfaces]
    single_sided = [bool(each and each.use_backface_culling) for each in slots]
    return split_into_parts(triangles, corner_light, materials, single_sided)


@dataclass
class BakedObjects:
    """The baked objects and instances of a view layer, as draw calls."""

    batches: list[Batch] = field(default_factory=list)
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


def read_baked_objects(
    depsgraph: Depsgraph, find: LightFinder, cache: PartCache
) -> Steps[BakedObjects]:
    """Read every baked object and instance. Close the steps if the depsgraph's objects change."""
    found: list[tuple[int, Object, int, BakedLight, Object | list[Part] | None]] = []
    uids, row_count = object_uids(depsgraph), len(depsgraph.object_instances)
    for row, shown in enumerate(depsgraph.object_instances):  # one step: instances do not last
        evaluated, is_instance = shown.object, shown.is_instance
        if evaluated.type != "MESH" or not shown.show_self:
            continue
        owner = (shown.parent if is_instance else evaluated).original
        light = find(owner, instance_key(shown), evaluated)
        if light and _is_drawn_solid(evaluated, owner):
            content = cache.parts_of(evaluated, owner, light) if is_instance else evaluated
            found.append((row, owner, evaluated.original.session_uid, light, content))
    instances, placed, outdated = [], list[PlacedPart](), {}
    for status, (row, owner, source, light, content) in with_status(_STAGE, found):
        yield status
        parts = cache.parts_of(content, owner, light) if isinstance(content, Object) else content
        if parts is None:
            outdated[owner.name] = None
            continue
        placed += (PlacedPart(each, light.atlas, len(instances)) for each in parts)
        instances.append((row, owner.session_uid, source, tuple(light.scale_offset)))
    cache.drop_unused()
    rows = np.array(instances, INSTANCE_DTYPE)
    return BakedObjects(make_batches(placed), rows, uids, row_count, [*outdated])
