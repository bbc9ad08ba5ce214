"""The jobs behind Convert to Colliders, Adopt Colliders and Remove Colliders."""

import functools
import operator
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ...core import FitError, InputError, PlacedShape, thread_count
from ...core.runtime.compiler import kernels_of
from ...scene.colliders.imported.adoption import adopt, collision_mesh_kind, find_sources
from ...scene.colliders.objects import add_colliders, delete_colliders
from ...scene.colliders.ownership import colliders_of, repair_links
from ...scene.colliders.provenance import fingerprint_of, mark_as_fitted, replaced_by_refit
from ...scene.common.armatures import armature_of
from ...scene.common.changes import ObjectRef
from ...scene.common.roles import is_collider
from ...scene.common.versions import is_editable
from ...scene.sync.mirror import mirror_of
from ..common.background import Progress, TaskPool, ignore_progress
from .features import for_fitting
from .fit_tasks import FitGroup, FitTaskReader
from .fitters import FitOptions, fit

__all__ = ["ConversionResult", "FitOptions", "FittingJob", "adopt", "convert", "remove"]


class PropFit(NamedTuple):
    """The colliders that were fitted to one prop, and how well they fit."""

    prop: Object
    colliders: list[Object]
    kept: int
    """The number of the prop's other colliders, such as hand-made ones, that were kept."""
    error: FitError
    """The error in metres of the new colliders and the kept ones together."""


@dataclass
class ConversionResult:
    """The colliders that were fitted and adopted, and warnings on objects that got none."""

    fits: list[PropFit] = field(default_factory=list)
    adopted: list[Object] = field(default_factory=list)
    skipped: int = 0
    """The number of props that were skipped for having hitboxes or hand-made colliders."""
    warnings: list[str] = field(default_factory=list)

    @property
    def colliders(self) -> list[Object]:
        """All the colliders that were fitted, without the adopted ones."""
        return [collider for each in self.fits for collider in each.colliders]


def _props_among(objects: Iterable[Object]) -> list[Object]:
    """Return the props that some objects stand for, each once.

    A collider stands for its parent, and an empty with no body for its descendants that have one.
    """
    mirror, props = mirror_of(bpy.context.scene), []
    for each in objects:
        is_bare = each.type == "EMPTY" and not mirror.bodies_of(each)
        descendants = [*filter(mirror.bodies_of, each.children_recursive)] if is_bare else []
        props += descendants or [each.parent if is_collider(each) else each]
    return [prop for prop in dict.fromkeys(props) if prop is not None]


def _needs_no_fit(prop: Object) -> bool:
    """Return whether a prop collides as hitboxes, or as colliders that were all made by hand."""
    rig = prop if prop.type == "ARMATURE" else armature_of(prop)
    if rig is not None and any(each.parent_bone for each in colliders_of(rig)):
        return not replaced_by_refit(prop) or prop == rig
    return bool(colliders_of(prop)) and not replaced_by_refit(prop)


class FittingJob(TaskPool[tuple[list[PlacedShape], FitError]]):
    """A `BackgroundJob` that fits colliders on other threads. Only `apply` adds them.

    If `objects` is None, it fits every object that has faces, unless that has hitboxes or only
    hand-made colliders. In Edit Mode it fits the selected faces, and what it adds counts as made by
    hand.
    """

    def __init__(self, objects: Iterable[Object] | None, options: FitOptions) -> None:
        scene = bpy.context.scene
        repair_links(scene.objects)
        chosen = list(scene.objects if objects is None else objects)
        self._is_edit_mode = objects is not None and bpy.context.mode == "EDIT_MESH"
        self._to_adopt: list[ObjectRef] = []
        self._result = ConversionResult()
        if self._is_edit_mode and options.per == "bone":
            raise InputError("switch to Object Mode to make hitboxes")
        reader = FitTaskReader(options)
        if self._is_edit_mode:
            self._groups = reader.read_selected_faces(chosen)
        elif options.per == "bone":
            self._groups = reader.read_armatures(_props_among(chosen))
        else:
            props = self._props_to_fit(chosen, options, is_whole_scene=objects is None)
            is_one = options.per == "selection" and props
            self._groups = (reader.read_as_one if is_one else reader.read_each)(props)
        self._unit = reader.unit
        self._result.warnings += reader.warnings
        read = _existing([each for group in self._groups for each in group.props])
        self._states_when_read = {prop.session_uid: _state_of(prop) for prop in read}
        self._start(options)

    def _props_to_fit(
        self, chosen: list[Object], options: FitOptions, *, is_whole_scene: bool
    ) -> list[Object]:
        """Return the props that need fitting, and note for `apply` the colliders to adopt."""
        props, mirror = _props_among(chosen), mirror_of(bpy.context.scene)
        if is_whole_scene:
            visible = [
                each
                for each in props
                if mirror.bodies_of(each)
                or mirror.problem_with(each)
                or (each.type == "POINTCLOUD" and each.visible_get())  # to say that it is skipped
            ]
            props = [each for each in visible if not _needs_no_fit(each)]
            self._result.skipped = len(visible) - len(props)
        if not options.adopt or options.shape == "voxels":
            return props
        sources, self._result.warnings = find_sources(
            [*chosen, *props], include_props=options.shape == "auto"
        )
        self._to_adopt = list(map(ObjectRef.of, sources))
        covered = {*sources, *sources.values()}
        return [prop for prop in props if prop not in covered and not collision_mesh_kind(prop)]

    def _start(self, options: FitOptions) -> None:
        """Load the kernels on this thread, and start fitting each task on the pool."""
        features = for_fitting(options.shape, options.per)
        for kernel in (each for feature in features for each in kernels_of(feature)):
            kernel.prepare()
        fits = [functools.partial(fit, group.task, options) for group in self._groups]
        super().__init__(fits, thread_count())

    def apply(self) -> ConversionResult:
        """Wait for the shapes, and add them to their props in place of earlier fitted colliders."""
        result, ready = self._result, []
        for group, future in zip(self._groups, self._futures, strict=True):
            self._drop_stale(group)
            if not group.props:
                continue
            try:
                ready.append((group, *future.result()))
                result.warnings += [
                    f"'{group.props[0].name}': {each}" for each in group.task.warnings
                ]
            except InputError as cause:
                result.warnings += [f"'{each.name}' is skipped: {cause}" for each in group.props]
        if foreign := _existing(self._to_adopt):
            adoption = adopt(foreign, default_hulls=False)
            result.adopted = adoption.colliders
            result.warnings += [each for each in adoption.warnings if each not in result.warnings]
        if not self._is_edit_mode:
            props = [p for group, _, _ in ready for p in _existing(group.props + group.replaced)]
            delete_colliders([collider for prop in props for collider in replaced_by_refit(prop)])
        for group, shapes, error in ready:
            result.fits += self._add_colliders(group, shapes, error)
        return result

    def _drop_stale(self, group: FitGroup) -> None:
        """Remove from a group the props that were deleted, or whose local space has moved.

        Apply Transform and Set Origin change both a prop's matrix and its mesh, which would leave
        the new shapes in the wrong place.
        """
        props, group.props = _existing(group.props), []
        for prop in props:
            if all(map(operator.ne, self._states_when_read[prop.session_uid], _state_of(prop))):
                advice = "it changed while it was being fitted, so convert it again"
                self._result.warnings.append(f"'{prop.name}' is skipped: {advice}")
            else:
                group.props.append(ObjectRef.of(prop))

    def _add_colliders(
        self, group: FitGroup, shapes: list[PlacedShape], error: FitError
    ) -> list[PropFit]:
        """Add the shapes as colliders to each prop of a group, and return a `PropFit` for each."""
        fits: list[PropFit] = []
        first_colliders: dict[bpy.types.ID, list[Object]] = {}
        for prop in _existing(group.props):
            kept = len(colliders_of(prop))
            template = first_colliders.get(prop.data or prop.instance_collection)
            colliders = add_colliders(prop, shapes, group.task.stretch, self._unit, template)
            first_colliders.setdefault(prop.data or prop.instance_collection or prop, colliders)
            volume_scale = prop.matrix_world.determinant() / np.linalg.det(group.task.stretch)
            scale = np.cbrt(abs(volume_scale)).item()
            fits.append(
                PropFit(prop, colliders, kept, FitError(*(scale * each for each in astuple(error))))
            )
            if not self._is_edit_mode:
                mark_as_fitted(prop, colliders)
                prop.hitscan.fit_error = [each / self._unit for each in astuple(fits[-1].error)]
        return fits


def _state_of(prop: Object) -> tuple[Any, Any]:
    """Return a prop's local matrix and a fingerprint of its mesh, to tell later what changed."""
    return prop.matrix_basis.copy(), fingerprint_of(prop).tolist()


def _existing(refs: list[ObjectRef]) -> list[Object]:
    """Return the objects that still exist. The artist may have deleted some during the fit."""
    return [each for each in map(ObjectRef.find, refs) if each is not None and each.users]


def convert(
    objects: Iterable[Object] | None, options: FitOptions, progress: Progress = ignore_progress
) -> ConversionResult:
    """Run a `FittingJob` to its end, apply it, and return its result."""
    with FittingJob(objects, options) as fitting:
        fitting.wait_with_progress(progress)
        return fitting.apply()


def remove(objects: Iterable[Object]) -> int:
    """Delete these colliders and the colliders of these props. Return how many were deleted."""
    objects = list(objects)
    repair_links(objects)
    found = [each for each in objects if is_collider(each)]
    found += [collider for each in objects if is_editable(each) for collider in colliders_of(each)]
    editable = [collider for collider in dict.fromkeys(found) if is_editable(collider)]
    delete_colliders(editable)
    return len(editable)
