"""Convert to Colliders, Adopt Colliders and Remove Colliders."""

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
from ...scene.colliders.imported.adoption import adopt, sources_among, stand_in_kind
from ...scene.colliders.objects import add_colliders, delete_colliders
from ...scene.colliders.ownership import colliders_of, mend
from ...scene.colliders.provenance import blends_of, fitted, mark_as_fitted
from ...scene.common.armatures import armature_of
from ...scene.common.changes import Address
from ...scene.common.roles import is_collider
from ...scene.common.versions import is_editable
from ...scene.sync.mirror import mirror_of
from ..common.background import Progress, TaskPool, ignore_progress
from .features import for_fitting
from .fit_tasks import Order, Reader
from .fitters import Options, fit

__all__ = ["ConversionResult", "FittingJob", "Options", "adopt", "convert", "remove"]


class PropFit(NamedTuple):
    """What one prop was given."""

    prop: Object
    colliders: list[Object]
    kept: int
    """How many it has that were made by hand."""
    error: FitError
    """In metres, with those."""


@dataclass
class ConversionResult:
    """The colliders that were fitted and adopted, and why any object got none."""

    fits: list[PropFit] = field(default_factory=list)
    adopted: list[Object] = field(default_factory=list)
    skipped: int = 0
    """The props that were passed over, for their hitboxes or colliders made by hand."""
    warnings: list[str] = field(default_factory=list)

    @property
    def colliders(self) -> list[Object]:
        """Those that were fitted."""
        return [collider for each in self.fits for collider in each.colliders]


def _props_among(objects: Iterable[Object]) -> list[Object]:
    """The objects, each once. A collider stands for its prop, and a bare empty for its children."""
    mirror, props = mirror_of(bpy.context.scene), []
    for each in objects:
        is_bare = each.type == "EMPTY" and not mirror.bodies_of(each)
        below = [*filter(mirror.bodies_of, each.children_recursive)] if is_bare else []
        props += below or [each.parent if is_collider(each) else each]
    return [prop for prop in dict.fromkeys(props) if prop is not None]


def _is_finished(prop: Object) -> bool:
    """Whether it collides as hitboxes, or as shapes that were all made by hand."""
    rig = prop if prop.type == "ARMATURE" else armature_of(prop)
    if rig is not None and any(each.parent_bone for each in colliders_of(rig)):
        return not fitted(prop) or prop == rig
    return bool(colliders_of(prop)) and not fitted(prop)


class FittingJob(TaskPool[tuple[list[PlacedShape], FitError]]):
    """Colliders that are being fitted on other threads. The scene is not changed until `apply`.

    With no objects named, it is for each one that has faces, unless it has hitboxes or only
    colliders made by hand. In Edit Mode it is for their selected faces, and what it adds counts as
    made by hand.
    """

    def __init__(self, objects: Iterable[Object] | None, options: Options) -> None:
        scene = bpy.context.scene
        mend(scene.objects)
        chosen = list(scene.objects if objects is None else objects)
        self._is_by_hand = objects is not None and bpy.context.mode == "EDIT_MESH"
        self._foreign: list[Address] = []
        self._result = ConversionResult()
        if self._is_by_hand and options.per == "bone":
            raise InputError("switch to Object Mode to make hitboxes")
        reader = Reader(options)
        if self._is_by_hand:
            self._orders = reader.faces(chosen)
        elif options.per == "bone":
            self._orders = reader.rigs(_props_among(chosen))
        else:
            props = self._props_to_fit(chosen, options, is_whole_scene=objects is None)
            is_one = options.per == "selection" and props
            self._orders = (reader.together if is_one else reader.each)(props)
        self._unit = reader.unit
        self._result.warnings += reader.warnings
        read = _found([each for order in self._orders for each in order.props])
        self._as_read = {prop.session_uid: _state_of(prop) for prop in read}
        self._start(options)

    def _props_to_fit(
        self, chosen: list[Object], options: Options, *, is_whole_scene: bool
    ) -> list[Object]:
        """Those that need fitting. What can be adopted instead is noted for `apply`."""
        props, mirror = _props_among(chosen), mirror_of(bpy.context.scene)
        if is_whole_scene:
            shown = [each for each in props if mirror.bodies_of(each) or mirror.problem_with(each)]
            props = [each for each in shown if not _is_finished(each)]
            self._result.skipped = len(shown) - len(props)
        if not options.adopt or options.shape == "voxels":
            return props
        sources, self._result.warnings = sources_among(
            [*chosen, *props], askers=options.shape == "auto"
        )
        self._foreign = list(map(Address.of, sources))
        served = {*sources, *sources.values()}
        return [prop for prop in props if prop not in served and not stand_in_kind(prop)]

    def _start(self, options: Options) -> None:
        features = for_fitting(options.shape, options.per)
        for kernel in (each for feature in features for each in kernels_of(feature)):
            kernel.prepare()
        fits = [functools.partial(fit, order.task, options) for order in self._orders]
        super().__init__(fits, thread_count())

    def apply(self) -> ConversionResult:
        """Wait for the shapes, and give them to their props in place of those that were fitted."""
        result, ready = self._result, []
        for order, future in zip(self._orders, self._futures, strict=True):
            self._drop_stale(order)
            if not order.props:
                continue
            try:
                ready.append((order, *future.result()))
                result.warnings += [
                    f"'{order.props[0].name}': {each}" for each in order.task.warnings
                ]
            except InputError as cause:
                result.warnings += [f"'{each.name}' is skipped: {cause}" for each in order.props]
        if foreign := _found(self._foreign):
            adoption = adopt(foreign, default_hulls=False)
            result.adopted = adoption.colliders
            result.warnings += [each for each in adoption.warnings if each not in result.warnings]
        if not self._is_by_hand:
            props = [p for order, _, _ in ready for p in _found(order.props + order.replaced)]
            delete_colliders([collider for prop in props for collider in fitted(prop)])
        for order, shapes, error in ready:
            result.fits += self._give(order, shapes, error)
        return result

    def _drop_stale(self, order: Order) -> None:
        """Apply Transform and Set Origin move a prop's own space from under its new shapes."""
        props, order.props = _found(order.props), []
        for prop in props:
            if all(map(operator.ne, self._as_read[prop.session_uid], _state_of(prop))):
                advice = "it changed while it was being fitted, so convert it again"
                self._result.warnings.append(f"'{prop.name}' is skipped: {advice}")
            else:
                order.props.append(Address.of(prop))

    def _give(self, order: Order, shapes: list[PlacedShape], error: FitError) -> list[PropFit]:
        fits: list[PropFit] = []
        firsts: dict[bpy.types.ID, list[Object]] = {}
        for prop in _found(order.props):
            kept, twins = len(colliders_of(prop)), firsts.get(prop.data or prop.instance_collection)
            made = add_colliders(prop, shapes, order.task.stretch, self._unit, twins)
            firsts.setdefault(prop.data or prop.instance_collection or prop, made)
            growth = prop.matrix_world.determinant() / np.linalg.det(order.task.stretch)
            size = np.cbrt(abs(growth)).item()
            fits.append(
                PropFit(prop, made, kept, FitError(*(size * each for each in astuple(error))))
            )
            if not self._is_by_hand:
                mark_as_fitted(prop, made)
                prop.hitscan.fit_error = [each / self._unit for each in astuple(fits[-1].error)]
        return fits


def _state_of(prop: Object) -> tuple[Any, Any]:
    return prop.matrix_basis.copy(), blends_of(prop).tolist()


def _found(addresses: list[Address]) -> list[Object]:
    """The objects that are still there: the artist may have worked on while shapes were fitted."""
    return [each for each in map(Address.find, addresses) if each is not None and each.users]


def convert(
    objects: Iterable[Object] | None, options: Options, progress: Progress = ignore_progress
) -> ConversionResult:
    """Run a `FittingJob` to its end."""
    with FittingJob(objects, options) as fitting:
        fitting.wait_with_progress(progress)
        return fitting.apply()


def remove(objects: Iterable[Object]) -> int:
    """Remove these colliders and the colliders of these props. Returns how many there were."""
    objects = list(objects)
    mend(objects)
    found = [each for each in objects if is_collider(each)]
    found += [collider for each in objects if is_editable(each) for collider in colliders_of(each)]
    doomed = [collider for collider in dict.fromkeys(found) if is_editable(collider)]
    delete_colliders(doomed)
    return len(doomed)
