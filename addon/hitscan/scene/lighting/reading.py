"""Reading the meshes and lights that a render would show, whatever their colliders and profiles."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from bpy.types import Context, Depsgraph, Object

from ...core import InputError, Mesh
from ...core.lighting import Light, LightingScene, SurfaceMaterial
from ...core.runtime.arrays import Array
from ...formats.messages import format_names
from ...garbage import garbage_collector_paused
from ...steps import Steps, complete, with_status
from ..common import changes
from ..common.arrays import matrix_to_array
from ..common.caches import file_cache
from ..common.hierarchy import depth_first, self_and_ancestors
from ..sync.instances import ShownObject, read_shown_objects
from ..sync.mirror import Mirror, mirror_in_steps
from ..sync.shape_cache import ShapeCache
from .lights import read_light
from .materials import MaterialApproximation, approximate_material

_STAGE = "Placing meshes and lights"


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


_Placer: TypeAlias = Callable[[Array], None]
"""A function that adds a mesh or a light to a `RenderScene`, at a matrix in Blender's units."""


class _RenderSceneBuilder:
    """Builds a `RenderScene` from objects and instances, one at a time."""

    def __init__(self, depsgraph: Depsgraph, cache: ShapeCache, unit: float) -> None:
        self.render_scene, self._depsgraph, self._cache = RenderScene(unit), depsgraph, cache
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

    def _mesh_placer(self, mesh: Mesh, source: Object, owner: Object) -> _Placer:
        """Return the placer of a mesh with its materials and ray visibility, less volume faces."""
        materials = self._slot_materials(source)
        if None in materials:
            slots = np.zeros(len(mesh.triangles), int) if mesh.slots is None else mesh.slots
            is_kept = np.take([each is not None for each in materials], slots, mode="clip")
            mesh = Mesh(mesh.vertices, mesh.triangles[is_kept], slots=slots[is_kept])
        rays = {
            kind: all(getattr(each, f"visible_{kind}") for each in (source, owner))
            for kind in ("camera", "shadow", "diffuse")
        }
        surfaces = [each or SurfaceMaterial() for each in materials]
        to_metres = np.array([[self.render_scene.unit]] * 3 + [[1]])
        return lambda matrix: self.render_scene.stage.add(
            mesh, matrix * to_metres, surfaces, **rays
        )

    def _light_placer(self, source: Object) -> _Placer:
        """Return the placer of a lamp. An instance does not last, so its own lamp is kept."""
        lamp, scene = source.original.evaluated_get(self._depsgraph), self.render_scene
        return lambda matrix: scene.lights.append(read_light(lamp, matrix, scene.unit))

    @contextlib.contextmanager
    def _errors_as_warnings(self, name: str) -> Iterator[None]:
        """Turn an InputError in the block into a warning that the named object is left out."""
        try:
            yield
        except InputError as error:
            self.render_scene.add_warning(f"left out, since {error}", name)

    def placer_of(
        self, source: Object, owner: Object, *, is_evaluated: bool = True
    ) -> tuple[_Placer, str] | None:
        """Return (the placer of `source`, the name of `owner`), or None if it is no light or mesh.

        `owner` is the instancer of `source`, or that itself.
        """
        with self._errors_as_warnings(owner.name):
            if source.type == "LIGHT":
                return self._light_placer(source), owner.name
            if source.type == "MESH":
                mesh = (
                    self._cache.mesh_of(source, source.original.session_uid)
                    if is_evaluated
                    else self._cache.unevaluated_mesh_of(source)
                )
                return self._mesh_placer(mesh, source, owner), owner.name
        return None

    def place(self, placer: _Placer, name: str, matrix: Array) -> None:
        """Add a light or a mesh, whose owner is called `name`, at a world matrix."""
        with self._errors_as_warnings(name):
            placer(matrix)


def _build_render_scene(
    context: Context, depsgraph: Depsgraph, cache: ShapeCache, mirror: Mirror
) -> Steps[RenderScene]:
    """Read every object and instance that a render would show, even if the viewport hides it.

    Of an LOD set, only the first level is read.
    """
    builder = _RenderSceneBuilder(depsgraph, cache, mirror.unit)
    in_renders = _rendered_objects(context.view_layer.layer_collection)
    rendered = dict.fromkeys(itertools.filterfalse(mirror.is_lower_lod, in_renders))
    visited = set()

    def read(shown: ShownObject) -> tuple[_Placer, str] | None:
        owner = shown.owner
        visited.add(owner)
        source = shown.evaluated.original
        if owner.instance_type == "COLLECTION" and mirror.is_lower_lod(source):
            return None
        is_shown = (
            not source.hide_render
            if shown.is_instance
            else not owner.is_instancer or owner.show_instancer_for_render
        )
        return builder.placer_of(shown.evaluated, owner) if owner in rendered and is_shown else None

    placers, matrices = yield from read_shown_objects(depsgraph, read)
    for (status, placer), matrix in zip(with_status(_STAGE, placers), matrices, strict=True):
        yield status
        builder.place(*placer, matrix)
    for status, hidden in with_status(_STAGE, [each for each in rendered if each not in visited]):
        yield status
        if (
            hidden.modifiers
            or hidden.is_instancer
            or hidden.type in {"CURVE", "SURFACE", "FONT", "META"}
        ):
            builder.render_scene.add_warning(
                "what the viewport hides counts without its modifiers, instances and curves",
                hidden.name,
            )
        if found := builder.placer_of(hidden, hidden, is_evaluated=False):
            builder.place(*found, matrix_to_array(_unevaluated_world_matrix(hidden)))
    return builder.render_scene


_cached_scene: dict[tuple[int, ...], RenderScene] = file_cache()
"""The last scene that was read, keyed by (the mirror's revision, the count of render updates)."""


def read_render_scene_in_steps(context: Context, *, force_read: bool = True) -> Steps[RenderScene]:
    """Return the meshes and lights that a render of the current scene would show.

    If `force_read` is false, the same cached object is returned for as long as nothing has changed.
    """
    mirror = yield from mirror_in_steps(context.scene)
    depsgraph = context.evaluated_depsgraph_get()
    key = mirror.revision, changes.render_updates.count
    if force_read or key not in _cached_scene:
        with mirror.shared_shape_cache() as cache, garbage_collector_paused():
            render_scene = yield from _build_render_scene(context, depsgraph, cache, mirror)
        _cached_scene.clear()
        _cached_scene[key] = render_scene
    return _cached_scene[key]


def read_render_scene(context: Context, *, force_read: bool = True) -> RenderScene:
    """Do all the steps of `read_render_scene_in_steps` at once, and return their result."""
    return complete(read_render_scene_in_steps(context, force_read=force_read))
