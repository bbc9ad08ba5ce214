"""What a render would show: its meshes and lamps, whatever their colliders and profiles."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bpy.types import Context, Depsgraph, Object

from ...core import InputError, Mesh
from ...core.lighting import Finish, Light, Stage
from ...formats.messages import listed
from ..common import changes
from ..common.arrays import array_of
from ..common.caches import file_cache
from ..sync.meshes import ShapeCache
from ..sync.mirror import mirror_of
from .lamps import read_light
from .materials import Look, look_of


@dataclass(eq=False)
class Shown:
    """A scene's stage and lights, and what was taken for something else or left out."""

    unit: float
    stage: Stage = field(default_factory=Stage)
    lights: list[Light] = field(default_factory=list)
    notes: dict[str, dict[str, None]] = field(default_factory=dict)

    def note(self, text: str, name: str) -> None:
        """Add a name to a warning."""
        self.notes.setdefault(text, {})[name] = None

    @property
    def warnings(self) -> list[str]:
        """A line for each kind of trouble."""
        return [f"{text}: {listed([*names])}" for text, names in self.notes.items()]


def _rendered(layer: Any) -> Iterator[Object]:
    """The objects of the collections that a render uses."""
    if not (layer.exclude or layer.collection.hide_render):
        yield from (each for each in layer.collection.objects if not each.hide_render)
        for child in layer.children:
            yield from _rendered(child)


def _matrix_of(original: Object) -> Any:
    """That of an object that the viewport does not evaluate."""
    parent = original.parent
    above: Any = parent and (parent.matrix_world if parent.visible_get() else _matrix_of(parent))
    return (
        above @ original.matrix_parent_inverse @ original.matrix_basis
        if parent
        else original.matrix_basis
    )


class _Reader:
    def __init__(self, cache: ShapeCache, unit: float) -> None:
        self.shown, self._cache = Shown(unit), cache
        self._looks: dict[Any, Look] = {}

    def _finishes(self, source: Object) -> list[Finish | None]:
        materials = [slot.material and slot.material.original for slot in source.material_slots]
        for material in materials:
            if material not in self._looks:
                self._looks[material] = look_of(material)
                if self._looks[material].is_see_through:
                    self.shown.note(
                        "materials that let light through are treated as opaque", material.name
                    )
        return [self._looks[each].finish for each in materials]

    def _place(self, mesh: Mesh, source: Object, owner: Object, matrix: Any) -> None:
        finishes = self._finishes(source)
        if None in finishes:
            slots = np.zeros(len(mesh.triangles), int) if mesh.slots is None else mesh.slots
            is_kept = np.take([each is not None for each in finishes], slots, mode="clip")
            mesh = Mesh(mesh.vertices, mesh.triangles[is_kept], slots=slots[is_kept])
        rays = {
            kind: all(getattr(each, f"visible_{kind}") for each in (source, owner))
            for kind in ("camera", "shadow", "diffuse")
        }
        self.shown.stage.add(
            mesh,
            array_of(matrix, self.shown.unit),
            [each or Finish() for each in finishes],
            **rays,
        )

    def take(
        self, source: Object, owner: Object, matrix: Any, *, is_evaluated: bool = True
    ) -> None:
        try:
            if source.type == "LIGHT":
                self.shown.lights.append(read_light(source, array_of(matrix), self.shown.unit))
            elif source.type == "MESH" and is_evaluated:
                self._place(
                    self._cache.mesh_of(source, source.original.session_uid), source, owner, matrix
                )
            elif source.type == "MESH":
                self._place(self._cache.unevaluated_mesh_of(source), source, owner, matrix)
        except InputError as error:
            self.shown.note(f"left out, since {error}", owner.name)


def _read(context: Context, depsgraph: Depsgraph, cache: ShapeCache, unit: float) -> Shown:
    reader = _Reader(cache, unit)
    rendered = dict.fromkeys(_rendered(context.view_layer.layer_collection))
    met = set()
    for entry in depsgraph.object_instances:
        owner = (entry.parent if entry.is_instance else entry.object).original
        met.add(owner)
        is_shown = (
            not entry.object.original.hide_render
            if entry.is_instance
            else not owner.is_instancer or owner.show_instancer_for_render
        )
        if owner in rendered and is_shown:
            reader.take(entry.object, owner, entry.matrix_world)
    for hidden in (each for each in rendered if each not in met):
        if (
            hidden.modifiers
            or hidden.is_instancer
            or hidden.type in {"CURVE", "SURFACE", "FONT", "META"}
        ):
            reader.shown.note(
                "what the viewport hides counts without its modifiers, instances and curves",
                hidden.name,
            )
        reader.take(hidden, hidden, _matrix_of(hidden), is_evaluated=False)
    return reader.shown


_last: dict[tuple[int, ...], Shown] = file_cache()


def read_shown(context: Context, *, afresh: bool = True) -> Shown:
    """Unless it is read `afresh`, it is the same object for as long as nothing has changed."""
    mirror, depsgraph = mirror_of(context.scene), context.evaluated_depsgraph_get()
    key = mirror.revision, changes.looks.count
    if afresh or key not in _last:
        with mirror.lend_meshes() as cache:
            shown = _read(context, depsgraph, cache, mirror.unit)
        _last.clear()
        _last[key] = shown
    return _last[key]
