"""Reading the meshes and lights that a render would show, whatever their colliders and profiles.

To draw a mesh with its materials on the GPU, take its `ShownMesh` from `RenderScene.meshes`. Each
slot's `TexturedMaterial` has a `color` and an `emission`, which multiply its `color_map` and its
`emission_map`. A map has a small linear texture with a UV for each corner of each of the mesh's
triangles, or a colour for each such corner, or both.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import bpy
import numpy as np
from bpy.types import Context, Depsgraph, Object

from ...core import InputError, Mesh
from ...core.geometry.inputs import as_matrix
from ...core.lighting import Light, LightingScene, TexturedMaterial
from ...core.runtime.arrays import Array
from ...formats.messages import format_names
from ...garbage import garbage_collector_paused
from ...steps import Steps, complete, with_status
from ..common import changes
from ..common.arrays import matrix_to_array
from ..common.caches import file_cache
from ..common.changes import ObjectRef
from ..common.hierarchy import depth_first, self_and_ancestors
from ..sync.instances import ShownObject, read_shown_objects
from ..sync.mirror import mirror_in_steps
from ..sync.shape_cache import ShapeCache
from .lights import read_light
from .materials import MaterialReader
from .shading.mesh_groups import MeshGroup

_STAGE = "Placing meshes and lights"


_STILL_SECONDS = 0.4
"""How long the scene must stay the same before Cycles evaluates materials for a preview."""


class ShownMesh(NamedTuple):
    """One instance of a mesh that a render shows."""

    owner_uid: int
    """The `session_uid` of its object, or of that object's instancer."""
    mesh: Mesh
    matrix: Array
    """Its world matrix, in metres."""
    materials: list[TexturedMaterial]
    """The material of each slot. A triangle whose slot is past the last has the last."""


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
    meshes: list[ShownMesh] = field(default_factory=list)
    material_problems: list[str] = field(default_factory=list)
    """Why some materials could not be read, such as a missing image. Each names its materials."""
    is_complete: bool = True
    """False while some materials wait for Cycles, and have their viewport colours."""

    def require_materials(self) -> None:
        """Raise `InputError` if a material could not be read, for a bake that must be right."""
        if self.material_problems:
            raise InputError(f"{'; '.join(self.material_problems)}: mend that, and bake again")

    def add_warning(self, text: str, name: str) -> None:
        """Record that the warning `text` applies to the object or material called `name`."""
        self.names_by_warning.setdefault(text, {})[name] = None

    @property
    def warnings(self) -> list[str]:
        """One line for each kind of warning, with the names that it applies to."""
        return [
            f"{text}: {format_names([*names])}" for text, names in self.names_by_warning.items()
        ] + [f"{each}; the viewport color stands in" for each in self.material_problems]


def rendered_objects(layer: Any) -> Iterator[Object]:
    """Yield the objects in and below a layer collection that are enabled in renders."""

    def rendered(layers: Any) -> list[Any]:
        return [each for each in layers if not (each.exclude or each.collection.hide_render)]

    for below in depth_first(rendered([layer]), lambda each: rendered(each.children)):
        yield from (each for each in below.collection.objects if not each.hide_render)


def unevaluated_world_matrix(original: Object) -> Any:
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

    def __init__(
        self, depsgraph: Depsgraph, cache: ShapeCache, unit: float, *, reads_colors: bool
    ) -> None:
        self.render_scene, self._depsgraph, self._cache = RenderScene(unit), depsgraph, cache
        self._materials = MaterialReader(depsgraph, reads_colors=reads_colors)
        self._placed: list[tuple[Mesh, MeshGroup, int, ObjectRef, dict[str, bool]]] = []

    def _mesh_placer(self, source: Object, owner: Object, *, is_evaluated: bool) -> _Placer:
        """Return the placer of a mesh with its materials and ray visibility, less volumes."""
        mesh = (
            self._cache.mesh_of(source, source.original.session_uid)
            if is_evaluated
            else self._cache.unevaluated_mesh_of(source)
        )
        rays = {
            kind: all(getattr(each, f"visible_{kind}") for each in (source, owner))
            for kind in ("camera", "shadow", "diffuse")
        }
        is_shown, ref = not mesh.is_empty and any(rays.values()), ObjectRef.of(owner)
        shaded = is_shown and self._materials.read(mesh, source, owner, is_evaluated=is_evaluated)

        def place(matrix: Array) -> None:
            if shaded:
                index = self._materials.place(shaded, as_matrix(matrix))
                self._placed.append((mesh, shaded.group, index, ref, rays))

        return place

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
                return self._mesh_placer(source, owner, is_evaluated=is_evaluated), owner.name
        return None

    def place(self, placer: _Placer, name: str, matrix: Array) -> None:
        """Add a light or a mesh, whose owner is called `name`, at a world matrix."""
        with self._errors_as_warnings(name):
            placer(matrix)

    def finish(self, *, runs_cycles: bool) -> Steps[RenderScene]:
        """Complete the materials, add the meshes to the stage, and return the scene."""
        scene, to_metres = self.render_scene, np.array([[self.render_scene.unit]] * 3 + [[1]])
        materials = yield from self._materials.finish(scene.unit, runs_cycles=runs_cycles)
        for status, (mesh, group, index, owner, rays) in with_status(_STAGE, self._placed):
            yield status
            matrix, slots = group.instances[index].matrix * to_metres, materials[group][index]
            with self._errors_as_warnings(owner.name):
                scene.stage.add(mesh, matrix, slots, **rays)
                scene.meshes.append(ShownMesh(owner.uid, mesh, matrix, slots))
        scene.is_complete = self._materials.is_complete
        scene.material_problems = [
            f"the material{'s' * (len(names) > 1)} {format_names([*names])} cannot be read, "
            f"since {cause}"
            for cause, names in self._materials.problems.items()
        ]
        return scene


def _place_everything(
    context: Context,
    depsgraph: Depsgraph,
    builder: _RenderSceneBuilder,
    is_left_out: Callable[[Object], bool],
) -> Steps[None]:
    """Read every object and instance that a render would show, even if the viewport hides it.

    Objects that are left out are not read, even within a collection instance.
    """
    in_renders = rendered_objects(context.view_layer.layer_collection)
    rendered = dict.fromkeys(itertools.filterfalse(is_left_out, in_renders))
    visited = set()

    def read(shown: ShownObject) -> tuple[_Placer, str] | None:
        owner = shown.owner
        visited.add(owner)
        source = shown.evaluated.original
        if owner.instance_type == "COLLECTION" and is_left_out(source):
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
            builder.place(*found, matrix_to_array(unevaluated_world_matrix(hidden)))


_cached_scene: dict[tuple[int, ...], RenderScene] = file_cache()
"""The last scene that was read, keyed by (the mirror's revision, the count of render updates)."""


def _complete_preview() -> float | None:
    """Have Cycles evaluate what the cached scene waits for, and redraw. This is a timer."""
    if all(each.is_complete for each in _cached_scene.values()):
        return None
    windows = bpy.context.window_manager.windows
    running = [each.bl_idname for window in windows for each in window.modal_operators]
    if any(each.startswith(("HITSCAN", "TRANSFORM")) for each in running) or any(
        each.screen.is_animation_playing for each in windows
    ):
        return _STILL_SECONDS
    with contextlib.suppress(InputError):  # the preview shows it when it next reads the scene
        read_render_scene(bpy.context)
    for area in (area for window in windows for area in window.screen.areas):
        area.tag_redraw()
    return None


def read_render_scene_in_steps(
    context: Context,
    *,
    force_read: bool = True,
    reads_colors: bool = True,
    without: Callable[[Object], bool] | None = None,
) -> Steps[RenderScene]:
    """Return the meshes and lights that a render of the current scene would show.

    If `force_read` is false, the same cached object is returned for as long as nothing has changed.
    That is safe while a window draws: Cycles is then left to a timer, which redraws afterwards.
    If `reads_colors` is false, only the materials' alpha is right, which is all that shadows need.
    Lower LODs are left out, and so are the objects for which `without` is true.
    """
    mirror = yield from mirror_in_steps(context.scene)
    depsgraph = context.evaluated_depsgraph_get()
    if not force_read and (key := (mirror.revision, changes.render_updates.count)) in _cached_scene:
        return _cached_scene[key]
    with garbage_collector_paused():
        with mirror.shared_shape_cache() as cache:
            builder = _RenderSceneBuilder(depsgraph, cache, mirror.unit, reads_colors=reads_colors)
            yield from _place_everything(
                context,
                depsgraph,
                builder,
                lambda e: mirror.is_lower_lod(e) or bool(without and without(e)),
            )
        render_scene = yield from builder.finish(runs_cycles=force_read or bpy.app.background)
    if reads_colors and without is None:
        _cached_scene.clear()
        _cached_scene[mirror.revision, changes.render_updates.count] = render_scene
    if not render_scene.is_complete:
        if bpy.app.timers.is_registered(_complete_preview):
            bpy.app.timers.unregister(_complete_preview)
        bpy.app.timers.register(_complete_preview, first_interval=_STILL_SECONDS)
    return render_scene


def read_render_scene(context: Context, *, force_read: bool = True) -> RenderScene:
    """Do all the steps of `read_render_scene_in_steps` at once, and return their result."""
    return complete(read_render_scene_in_steps(context, force_read=force_read))
