"""The jobs behind Convert to Colliders, Adopt Colliders and Remove Colliders."""

import contextlib
import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object

from ...core import FitError, InputError, PlacedShape, thread_count
from ...core.runtime.compiler import kernels_of
from ...core.runtime.threads import single_threaded
from ...scene.colliders.duplicates import DuplicateIndex
from ...scene.colliders.imported.adoption import (
    adopt,
    adopt_in_steps,
    collision_mesh_kind,
    find_sources,
)
from ...scene.colliders.objects import (
    DetachedCollider,
    attach_colliders,
    create_collider,
    delete_colliders,
    kind_of,
    reclaim_name,
    removed_if_interrupted,
)
from ...scene.colliders.ownership import colliders_of, repair_links
from ...scene.colliders.provenance import fingerprint_of, mark_as_fitted, replaced_by_refit
from ...scene.colliders.reconciler import share_changes, sharing_deferred
from ...scene.colliders.sharing import separation_warnings, stop_sharing
from ...scene.colliders.skins import has_hitboxes, is_covered_by_hitboxes
from ...scene.common.armatures import armature_of
from ...scene.common.changes import ObjectRef, find_objects
from ...scene.common.hierarchy import self_and_ancestors
from ...scene.common.lods import LodSets
from ...scene.common.relations import Relations
from ...scene.common.removal import is_quick_to_remove, still_existing
from ...scene.common.roles import is_collider, may_have_faces
from ...scene.common.versions import is_editable, is_from_newer_format, read_only_reason
from ...scene.sync.mirror import mirror_in_steps, mirror_of
from ...steps import Status, Steps, complete, map_steps, uncancellable, with_status
from ...tasks import TaskPool
from ..common.kernels import compile_now
from .features import for_fitting
from .fit_records import options_for, options_from, record_options
from .fit_tasks import FitGroup, FitTaskReader
from .fitters import FitOptions, fit
from .skins import remove_skin_colliders

__all__ = [
    "ConversionResult",
    "FitOptions",
    "FittingJob",
    "adopt",
    "adopt_in_steps",
    "convert",
    "convert_in_steps",
    "options_from",
    "remove",
]

FITTING = "Fitting colliders"
"""The name of the stage in which a job waits for its fits."""
_FITS_PER_THREAD = 4
"""With more fits than this for each thread, every core stays busy though each fit uses only one."""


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
    """The number of props that were left with hitboxes, or with hand-made or chosen shapes."""
    warnings: list[str] = field(default_factory=list)
    shared: int = 0
    """The number of linked duplicates that were not fitted, but took the new colliders."""
    skins: int = 0
    """How many of the skipped props are chosen meshes whose armatures have hitboxes."""
    removed: int = 0
    """The number of fitted colliders that skinned meshes lost to the new hitboxes."""

    @property
    def colliders(self) -> list[Object]:
        """All the colliders that were fitted, without the adopted ones."""
        return [collider for each in self.fits for collider in each.colliders]


def _props_among(objects: Iterable[Object]) -> list[Object]:
    """Return the props that some objects stand for, each once.

    A collider stands for its parent, and an empty with no body for its descendants that have one.
    A lower level of detail stands for the first level. Cameras and lights among props are dropped.
    """
    mirror, relations, props = mirror_of(bpy.context.scene), Relations(), []
    first_levels = LodSets(bpy.context.scene).first_of
    for each in (first_levels.get(chosen, chosen) for chosen in objects):
        is_bare = each.type == "EMPTY" and not mirror.bodies_of(each)
        descendants = [*filter(mirror.bodies_of, relations.descendants(each))] if is_bare else []
        props += descendants or [each.parent if is_collider(each) else each]
    props = [prop for prop in dict.fromkeys(props) if prop is not None]
    return [*filter(may_have_faces, props)] or props


def _without_rigs(props: list[Object], chosen: list[Object]) -> list[Object]:
    """Return some props without the armatures that deform or hold one of the `chosen` props."""
    if not any(each.type == "ARMATURE" for each in props):
        return props
    rigs = {e for prop in chosen for e in (armature_of(prop), *self_and_ancestors(prop.parent))}
    return [each for each in props if not (each.type == "ARMATURE" and each in rigs)]


def _needs_no_fit(prop: Object) -> bool:
    """Return whether a prop collides as hitboxes, or as colliders that were all made by hand."""
    rig = prop if prop.type == "ARMATURE" else armature_of(prop)
    if rig is not None and has_hitboxes(rig):
        return prop == rig or is_covered_by_hitboxes(prop) or not replaced_by_refit(prop)
    return bool(colliders_of(prop)) and not replaced_by_refit(prop)


class _ReadyFit(NamedTuple):
    """A prop with its new colliders, which are not attached to it yet."""

    prop: Object
    detached: list[DetachedCollider]
    group: FitGroup
    error: FitError


class FittingJob:
    """A job that reads props in `start`, fits them on other threads, and adds colliders in `apply`.

    Call `close` in the end.
    """

    def __init__(self, options: FitOptions) -> None:
        self._options, self._result = options, ConversionResult()
        self._groups: list[FitGroup] = []
        self._to_adopt: list[ObjectRef] = []
        self._states_when_read: dict[int, tuple[Any, Any]] = {}
        self._is_edit_mode, self._is_combined, self._unit = False, False, 1.0
        self.fits: TaskPool[tuple[list[PlacedShape], FitError]] = TaskPool([], 1)
        """The fit of each group of props, once `start` has ended."""

    def start(self, objects: Iterable[Object] | None) -> Steps[None]:
        """Read the props, and start fitting them. No reference to Blender's data is kept.

        None stands for every object that has faces, unless that has hitboxes or only hand-made
        colliders. In Edit Mode the selected faces are fitted, and the result counts as hand-made.
        """
        scene, options = bpy.context.scene, self._options
        chosen = list(scene.objects if objects is None else objects)
        self._is_edit_mode = objects is not None and bpy.context.mode == "EDIT_MESH"
        if self._is_edit_mode and options.per == "bone":
            raise InputError("switch to Object Mode to make hitboxes")
        share_changes(repair_links(scene.objects))
        yield from mirror_in_steps(scene)
        reader = FitTaskReader(options)
        if self._is_edit_mode:
            self._groups = reader.read_selected_faces(chosen)
            self._is_combined = options.per == "selection" and len(chosen) > 1
        elif options.per == "bone":
            self._groups = yield from reader.read_armatures(_props_among(chosen))
        else:
            among = _props_among(chosen)
            props = yield from self._props_to_fit(chosen, among, is_whole_scene=objects is None)
            props = _without_rigs(props, among)
            is_one = options.per == "selection" and props
            self._is_combined = bool(is_one) and len(props) > 1
            self._groups = yield from (reader.read_as_one if is_one else self._read_each)(props)
        self._unit = reader.unit
        self._result.warnings += reader.warnings
        read = _existing([each for group in self._groups for each in group.props])
        states = yield from map_steps("Reading props", _state_of, read.values())
        self._states_when_read = dict(zip(read, states, strict=True))
        self._start_threads()

    def _props_to_fit(
        self, chosen: list[Object], props: list[Object], *, is_whole_scene: bool
    ) -> Steps[list[Object]]:
        """Return the props that need fitting, and note for `apply` the colliders to adopt.

        `props` are those that the `chosen` objects stand for.
        """
        mirror, options = mirror_of(bpy.context.scene), self._options
        if is_whole_scene:
            visible = [
                each
                for each in props
                if mirror.bodies_of(each)
                or mirror.problem_with(each)
                or (each.type == "POINTCLOUD" and each.visible_get())  # to say that it is skipped
            ]
            skips = yield from map_steps("Reading props", _needs_no_fit, visible)
            props = [
                each for each, is_skipped in zip(visible, skips, strict=True) if not is_skipped
            ]
            self._result.skipped = len(visible) - len(props)
        elif options.skips_skins:
            skins = set(filter(is_covered_by_hitboxes, props))
            props = [each for each in props if each not in skins]
            self._result.skipped = self._result.skins = len(skins)
        locked = {each for each in props if each.override_library and not is_editable(each)}
        self._result.warnings += [
            f"'{each.name}' is skipped: {read_only_reason(each)}"
            for each in props
            if each in locked
        ]
        props, chosen = ([e for e in both if e not in locked] for both in (props, chosen))
        if not options.adopt or options.shape == "voxels":
            return props
        sources, warnings = yield from find_sources(
            [*chosen, *props], include_props=options.shape == "auto"
        )
        self._result.warnings += warnings
        self._to_adopt = list(map(ObjectRef.of, sources))
        covered, key_of = {*sources, *sources.values()} - {None}, DuplicateIndex().sharing_key
        adopters = Counter(map(key_of, covered))  # if just one duplicate adopts, the rest share
        return [
            prop
            for prop in props
            if not (prop in covered or collision_mesh_kind(prop))
            and not (adopters and adopters[key_of(prop)] == 1)
        ]

    def _read_each(self, props: list[Object]) -> Steps[list[FitGroup]]:
        """Return the groups that fit each prop by itself, with the options that it should have."""
        by_options: dict[FitOptions | None, list[Object]] = defaultdict(list)
        for status, prop in with_status("Reading props", props):
            by_options[options_for(prop, self._options)].append(prop)
            yield status
        groups = []
        for options, alike in by_options.items():
            if options is None:
                self._result.skipped += len(alike)
                continue
            reader = FitTaskReader(options)
            groups += yield from reader.read_each(alike)
            self._result.warnings += reader.warnings
        return groups

    def _start_threads(self) -> None:
        """Load the kernels on this thread, and start fitting each task on a pool of others."""
        features = for_fitting(self._options.shape, self._options.per)
        compile_now(features)
        for kernel in (each for feature in features for each in kernels_of(feature)):
            kernel.prepare()
        fits = [functools.partial(fit, group.task, group.options) for group in self._groups]
        if len(fits) > _FITS_PER_THREAD * thread_count():
            fits = [functools.partial(single_threaded, each) for each in fits]
        self.fits = TaskPool(fits, thread_count())

    def close(self) -> None:
        """Cancel the fits that still run, and wait for their threads."""
        self.fits.close()

    def apply(self) -> Steps[ConversionResult]:
        """Add the fitted shapes to their props, in place of earlier fitted colliders."""
        result, ready, refitted = self._result, [], list[Object]()
        objects = _existing([e for group in self._groups for e in (*group.props, *group.replaced)])
        with removed_if_interrupted() as created:
            for status, each in self._create_colliders(objects, refitted):
                created.extend(each.detached)
                ready.append(each)
                yield status
            replaced = yield from map_steps(
                "Making colliders", replaced_by_refit, [] if self._is_edit_mode else refitted
            )
            foreign = _existing(self._to_adopt).values()
        outdated = [collider for each in replaced for collider in each]
        yield from uncancellable(self._change_and_share(ready, refitted, outdated, list(foreign)))
        return result

    def _create_colliders(
        self, objects: dict[int, Object], refitted: list[Object]
    ) -> Iterator[tuple[Status, _ReadyFit]]:
        """Create the colliders of one prop after another, and yield each prop's with a status.

        `objects` are the props that still exist, by session id. Those whose fitted colliders are to
        be replaced are appended to `refitted`.
        """
        key_of = DuplicateIndex().sharing_key
        for index, group in enumerate(self._groups):
            props = [objects[each.uid] for each in group.props if each.uid in objects]
            try:
                shapes, error = self.fits.result_of(index)
            except InputError as cause:
                self._result.warnings += [f"'{each.name}' is skipped: {cause}" for each in props]
                continue
            templates: dict[object, list[Object]] = {}
            for done, prop in enumerate(props):
                if self._has_moved(prop):
                    continue
                if not templates:
                    self._result.warnings += [f"'{prop.name}': {e}" for e in group.task.warnings]
                    refitted += [objects[e.uid] for e in group.replaced if e.uid in objects]
                refitted.append(prop)
                source = prop.instance_collection or key_of(prop)
                shared = templates.get(source) or [None] * len(shapes)
                detached = [
                    create_collider(prop, kind_of(placed.shape), placed, self._unit, template)
                    for placed, template in zip(shapes, shared, strict=True)
                ]
                templates.setdefault(source, [each.object for each in detached])
                status = Status("Making colliders", (index + done / len(props)) / len(self._groups))
                yield status, _ReadyFit(prop, detached, group, error)

    def _has_moved(self, prop: Object) -> bool:
        """Return whether a prop's local space has moved since it was read, and if so, warn.

        Apply Transform and Set Origin change both a prop's matrix and its mesh, which would leave
        the new shapes in the wrong place.
        """
        matrix, fingerprint = self._states_when_read[prop.session_uid]
        if matrix == prop.matrix_basis or fingerprint == _state_of(prop)[1]:
            return False
        advice = "it changed while it was being fitted, so convert it again"
        self._result.warnings.append(f"'{prop.name}' is skipped: {advice}")
        return True

    def _change_and_share(
        self,
        ready: list[_ReadyFit],
        refitted: list[Object],
        outdated: list[Object],
        foreign: list[Object],
    ) -> Steps[None]:
        """Change the colliders of the `refitted` props, and then those of their duplicates."""
        result, fitted = self._result, {each.prop for each in ready}
        if self._is_combined:  # shapes that cover several props would fit no duplicate of one
            involved = [each for each in refitted if each in fitted or colliders_of(each)]
            result.warnings += separation_warnings(stop_sharing(involved))
        with sharing_deferred():
            yield from self._change_scene(ready, refitted, outdated, foreign)
        followers, separated = share_changes([*refitted, *result.adopted])
        result.shared = len(set(followers) - fitted)
        result.warnings += separation_warnings(separated)
        if self._options.per == "bone" and fitted:
            result.removed, warnings = remove_skin_colliders([*fitted, *followers])
            result.warnings += warnings
        if followers:
            result.adopted = still_existing(result.adopted)
            result.fits = [e._replace(colliders=still_existing(e.colliders)) for e in result.fits]

    def _change_scene(
        self,
        ready: list[_ReadyFit],
        owners: list[Object],
        outdated: list[Object],
        foreign: list[Object],
    ) -> Steps[None]:
        """Adopt the `foreign` colliders, delete the `outdated` ones, and attach the new ones."""
        result = self._result
        if foreign:
            adoption = yield from adopt_in_steps(foreign, default_hulls=False)
            result.adopted = adoption.colliders
            result.warnings = list(dict.fromkeys(result.warnings + adoption.warnings))
        frees_names = is_quick_to_remove(len(outdated))
        refitted = {each.parent for each in outdated if frees_names}
        delete_colliders(outdated, [each for each in owners if each.override_library])
        relations = Relations()
        for status, (prop, detached, group, error) in with_status("Adding colliders", ready):
            yield status
            task, kept = group.task, len(colliders_of(prop))
            colliders = attach_colliders(prop, detached, task.stretch, self._unit, relations)
            for collider in colliders if prop in refitted else ():
                reclaim_name(collider)
            volume_scale = prop.matrix_world.determinant() / np.linalg.det(task.stretch)
            scaled = [np.cbrt(abs(volume_scale)).item() * each for each in astuple(error)]
            result.fits.append(PropFit(prop, colliders, kept, FitError(*scaled)))
            if not self._is_edit_mode:
                mark_as_fitted(prop, colliders)
                record_options(prop, group.options)
                prop.hitscan.fit_error = [each / self._unit for each in scaled]


def _state_of(prop: Object) -> tuple[Any, Any]:
    """Return a prop's local matrix and a fingerprint of its mesh, to tell later what changed."""
    return prop.matrix_basis.copy(), fingerprint_of(prop).tolist()


def _existing(refs: list[ObjectRef]) -> dict[int, Object]:
    """Return by session id the objects that still exist. The artist may have deleted some."""
    return {each.session_uid: each for each in find_objects(refs) if each and each.users}


def convert_in_steps(
    objects: Iterable[Object] | None, options: FitOptions
) -> Steps[ConversionResult]:
    """Do a whole `FittingJob`, and return its result. The artist may edit during the fits."""
    with contextlib.closing(FittingJob(options)) as job:
        yield from job.start(objects)
        yield from job.fits.wait_in_steps(FITTING, frees_scene=True)
        return (yield from job.apply())


def convert(objects: Iterable[Object] | None, options: FitOptions) -> ConversionResult:
    """Do all the steps of `convert_in_steps` at once, and return their result."""
    return complete(convert_in_steps(objects, options))


def remove(objects: Iterable[Object]) -> int:
    """Delete these colliders, those of these props, and the same ones of their linked duplicates.

    Return how many the objects themselves have lost. Raises `InputError` if that is none because
    a library override is not editable.
    """
    objects = list(objects)
    share_changes([*repair_links(objects), *objects])
    props = [each for each in objects if not is_collider(each) and colliders_of(each)]
    owners = list(filter(is_editable, props))
    found = [each for each in objects if is_collider(each) and _is_removable(each)]
    found += [c for prop in owners for c in colliders_of(prop) if not is_from_newer_format(c)]
    found = list(dict.fromkeys(found))
    for each in () if found else objects:
        prop = each.parent if is_collider(each) else each
        if prop and prop.override_library and colliders_of(prop) and not is_editable(prop):
            raise InputError(f"'{prop.name}' keeps its colliders: {read_only_reason(prop)}")
    changed = [*owners, *(each.parent for each in found if each.parent)]
    delete_colliders(found, owners)
    share_changes(changed)
    return len(found)


def _is_removable(collider: Object) -> bool:
    """Return whether a collider may be deleted or, if it is an override, left out by its prop."""
    if collider.override_library and not collider.library:
        return collider.parent is not None and is_editable(collider.parent)
    return is_editable(collider)
