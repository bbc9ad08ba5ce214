"""Reading the meshes and lights that a render would show, whatever their colliders and profiles."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bpy.types import Context, Depsgraph, Object

from ...core import InputError, Mesh
from ...core.lighting import Light, LightingScene, SurfaceMaterial
from ...formats.messages import format_names
from ..common import changes
from ..common.arrays import matrix_to_array
from ..common.caches import file_cache
from ..common.hierarchy import depth_first, self_and_ancestors
from ..sync.mirror import mirror_of
from ..sync.shape_cache import ShapeCache
from .lights import read_light
from .materials import MaterialApproximation, approximate_material


@dataclass(eq=False)
class RenderScene:
    """The meshes and lights that a render of a scene would show, in the core's form."""

    unit: float
    """The length of one Blender unit in metres."""
    stage: LightingScene = field(default_factory=LightingScene)
    """The mesh instances that rays are traced against, with their materials."""
    lights: list[Light] = field(default_factory=list)
    names_by_warning: dict[str, dict[str, None]] = field(default_factory=dict)
    """For each warning's text, the names of the objects or materials concerned, as keys."""

    def add_warning(self, text: str, name: str) -> None:
        """Record that the warning `text` applies to the object or material called `name`."""
        self.names_by_warning.setdefault(text, {})[name] = None

    @property
    def warnings(self) -> list[str]:
        """One line for each kind of warning, with the names that it applies to."""
        return [
            f"{text}: {format_names([*names])}" for text, names in self.names_by_warning.items()
        ]


def _rendered_objects(layer: Any) -> Iterator[Object]:
    """Yield the objects in and below a layer collection that are enabled in renders."""

    def rendered(layers: Any) -> list[Any]:
        return [each for each in layers if not (each.exclude or each.collection.hide_render)]

    for below in depth_first(rendered([layer]), lambda each: rendered(each.children)):
        yield from (each for each in below.collection.objects if not each.hide_render)


def _unevaluated_world_matrix(original: Object) -> Any:
    """Return the world matrix of an object that the viewport does not evaluate."""
    matrix, child = original.matrix_basis, original
    for parent in self_and_ancestors(original.parent):
        matrix, child = child.matrix_parent_inverse @ matrix, parent
        if parent.visible_get():
            return parent.matrix_world @ matrix
        matrix = parent.matrix_basis @ matrix
    return matrix


class _RenderSceneBuilder:
    """Builds a `RenderScene` from objects and instances, one at a time."""

    def __init__(self, cache: ShapeCache, unit: float) -> None:
        self.render_scene, self._cache = RenderScene(unit), cache
        self._materials: dict[Any, MaterialApproximation] = {}

    def _slot_materials(self, source: Object) -> list[SurfaceMaterial | None]:
        """Return the `SurfaceMaterial` of each of an object's material slots; None for a volume."""
        materials = [slot.material and slot.material.original for slot in source.material_slots]
        for material in materials:
            if material not in self._materials:
                self._materials[material] = approximate_material(material)
                if self._materials[material].is_transparent:
                    self.render_scene.add_warning(
                        "materials that let light through are treated as opaque", material.name
                    )
        return [self._materials[each].surface for each in materials]

    def _add_mesh(self, mesh: Mesh, source: Object, owner: Object, matrix: Any) -> None:
        """Add a mesh to the stage with its materials and ray visibility, less its volume faces."""
        materials = self._slot_materials(source)
        if None in materials:
            slots = np.zeros(len(mesh.triangles), int) if mesh.slots is None else mesh.slots
            is_kept = np.take([each is not None for each in materials], slots, mode="clip")
            mesh = Mesh(mesh.vertices, mesh.triangles[is_kept], slots=slots[is_kept])
        rays = {
            kind: all(getattr(each, f"visible_{kind}") for each in (source, owner))
            for kind in ("camera", "shadow", "diffuse")
        }
        self.render_scene.stage.add(
            mesh,
            matrix_to_array(matrix, self.render_scene.unit),
            [each or SurfaceMaterial() for each in materials],
            **rays,
        )

    def add(self, source: Object, owner: Object, matrix: Any, *, is_evaluated: bool = True) -> None:
        """Add `source` if it is a light or a mesh. `owner` is its instancer, or itself."""
        try:
            if source.type == "LIGHT":
                self.render_scene.lights.append(
                    read_light(source, matrix_to_array(matrix), self.render_scene.unit)
                )
            elif source.type == "MESH" and is_evaluated:
                self._add_mesh(
                    self._cache.mesh_of(source, source.original.session_uid), source, owner, matrix
                )
            elif source.type == "MESH":
                self._add_mesh(self._cache.unevaluated_mesh_of(source), source, owner, matrix)
        except InputError as error:
            self.render_scene.add_warning(f"left out, since {error}", owner.name)


def _build_render_scene(
    context: Context, depsgraph: Depsgraph, cache: ShapeCache, unit: float
) -> RenderScene:
    """Read every object and instance that a render would show, even if the viewport hides it."""
    builder = _RenderSceneBuilder(cache, unit)
    rendered = dict.fromkeys(_rendered_objects(context.view_layer.layer_collection))
    visited = set()
    for entry in depsgraph.object_instances:
        owner = (entry.parent if entry.is_instance else entry.object).original
        visited.add(owner)
        is_shown = (
            not entry.object.original.hide_render
            if entry.is_instance
            else not owner.is_instancer or owner.show_instancer_for_render
        )
        if owner in rendered and is_shown:
            builder.add(entry.object, owner, entry.matrix_world)
    for hidden in (each for each in rendered if each not in visited):
        if (
            hidden.modifiers
            or hidden.is_instancer
            or hidden.type in {"CURVE", "SURFACE", "FONT", "META"}
        ):
            builder.render_scene.add_warning(
                "what the viewport hides counts without its modifiers, instances and curves",
                hidden.name,
            )
        builder.add(hidden, hidden, _unevaluated_world_matrix(hidden), is_evaluated=False)
    return builder.render_scene


_cached_scene: dict[tuple[int, ...], RenderScene] = file_cache()
"""The last scene that was read, keyed by (the mirror's revision, the count of render updates)."""


def read_render_scene(context: Context, *, force_read: bool = True) -> RenderScene:
    """Return the meshes and lights that a render of the current scene would show.

    If `force_read` is false, the same cached object is returned for as long as nothing has changed.
    """
    mirror, depsgraph = mirror_of(context.scene), context.evaluated_depsgraph_get()
    key = mirror.revision, changes.render_updates.count
    if force_read or key not in _cached_scene:
        with mirror.shared_shape_cache() as cache:
            render_scene = _build_render_scene(context, depsgraph, cache, mirror.unit)
        _cached_scene.clear()
        _cached_scene[key] = render_scene
    return _cached_scene[key]
