"""The shapes that a simulation uses in addition to those of the scene's mirror.

They are colliders that were made for other programs, the shapes of rigid bodies and convex meshes,
and Auto's fit for the other dynamic props. Only `AutoColliders.apply` adds any to the scene.
"""

import contextlib
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from bpy.types import Object, Scene

from ...core import Box, FitError, Hull, InputError, PlacedShape, fit_hull, measure_fit
from ...core.fitting.convex_meshes import convex_shape_of
from ...core.geometry.transforms import affine_matrix
from ...defaults import DEFAULT_MAX_VERTICES
from ...formats.messages import format_names
from ...scene.assets.motion import adopted_rigid_body, explicit_motion_type
from ...scene.assets.shapes import convex_shapes, static_shapes, transformed_shape
from ...scene.colliders.exclusion import read_exclusion
from ...scene.colliders.imported.adoption import adopt_in_steps
from ...scene.colliders.imported.discovery import CollisionMeshIndex, compound_of
from ...scene.colliders.imported.planning import plan_adoption
from ...scene.colliders.imported.rigid_bodies import compound_parts
from ...scene.colliders.objects import stretch_of
from ...scene.colliders.ownership import colliders_of
from ...scene.common.changes import ObjectRef, find_objects
from ...scene.common.roles import is_collider
from ...scene.common.versions import is_editable
from ...scene.physics.dynamic_bodies import DynamicProps
from ...scene.physics.poses import invert_affine
from ...scene.sync.mirror import Mirror
from ...steps import Steps, map_steps, uncancellable, with_status
from ...tasks import Progress, TaskPool
from ..colliders.conversion import FITTING, ConversionResult, FitOptions, FittingJob
from ..colliders.fitters import FitTask
from .own_shapes import OwnShapes


class _ConvexFitting(FittingJob):
    """An Auto fit that ignores existing mesh colliders, and gives its shapes before `apply`."""

    def _start_threads(self) -> None:
        for group in self._groups:
            group.task.manual_shapes = convex_shapes(group.task.manual_shapes)
        super()._start_threads()

    def shapes(self) -> Iterator[tuple[int, list[PlacedShape]]]:
        """Yield each prop's session id, and its fitted shapes in its local space, in metres."""
        for index, group in enumerate(self._groups):
            with contextlib.suppress(InputError):  # `apply` gives the warning
                to_local = invert_affine(affine_matrix(group.task.stretch))
                shapes = [
                    transformed_shape(each, to_local) for each in self.fits.result_of(index)[0]
                ]
                yield from ((prop.uid, shapes) for prop in group.props)


def _own_shape(task: FitTask, _progress: Progress) -> tuple[list[PlacedShape], FitError]:
    """Return the shape of a task's convex mesh, and its error, which only a round shape has."""
    placed = convex_shape_of(*task.surface) or fit_hull(task.surface.points)
    is_exact = isinstance(placed.shape, Box | Hull)
    return [placed], FitError(0, 0, 0, 0) if is_exact else measure_fit(*task.surface, [placed])


class _ConvexMeshCopying(FittingJob):
    """A job that gives each prop one collider, which is the shape of its convex mesh."""

    def _start_threads(self) -> None:
        self.fits = TaskPool([functools.partial(_own_shape, e.task) for e in self._groups], 1)


class AutoColliders:
    """The shapes that one simulation adopts or fits for objects that lack colliders.

    Call `find` first, and `close` in the end.
    """

    def __init__(self, mirror: Mirror) -> None:
        self.excluded: set[int] = set()
        """The session ids of objects that are not simulated, since another has their shapes."""
        self.own = OwnShapes(mirror)
        """The shapes of rigid bodies and convex meshes, which `shapes_of` does not give."""
        self._mirror = mirror
        self._shapes: dict[int, list[PlacedShape]] = defaultdict(list)
        self._collision_meshes: list[ObjectRef] = []
        self._convex_props: list[ObjectRef] = []
        self._fitting: _ConvexFitting | None = None

    def find(
        self, scene: Scene, dynamic_props: DynamicProps, *, as_blender: bool, fit: bool = True
    ) -> Steps[None]:
        """Read the scene's imported colliders and, with `fit`, fit shapes to props with none.

        With `as_blender`, a Convex Hull is that hull, and hidden rigid bodies are obstacles.
        """
        members = [member for prop in dynamic_props.props for member in prop.members]
        if not scene.hitscan.physics.plain_meshes_collide:
            self.excluded.update(
                each.session_uid
                for prop in dynamic_props.props
                for each in prop.members[1:]
                if adopted_rigid_body(prop.root) and not each.rigid_body
            )
        index = CollisionMeshIndex(scene)
        yield from self._read_imported(scene, index, set(members))
        if as_blender and dynamic_props.has_rigid_bodies:
            yield from self._read_hidden(scene, index)
        bare = [each for each in members if not self._has_shapes(each.session_uid)]
        yield from self.own.add_convex(bare, read_exclusion(bare, []), as_blender=as_blender)
        self._convex_props = list(map(ObjectRef.of, filter(self._keeps_own_shape, bare)))
        needs = yield from map_steps("Reading props", self._needs_fit, bare if fit else [])
        if any(needs):
            self._fitting = _ConvexFitting(FitOptions(adopt=False))
            yield from self._fitting.start(itertools.compress(bare, needs))
            yield from self._fitting.fits.wait_in_steps(FITTING)
            self._shapes.update(self._fitting.shapes())

    def _has_shapes(self, uid: int) -> bool:
        """Return whether the object with a session id has been given shapes, or needs none."""
        return uid in self._shapes or uid in self.own.found or uid in self.excluded

    def _read_imported(
        self, scene: Scene, index: CollisionMeshIndex, dynamic: set[Object]
    ) -> Steps[None]:
        """Read the colliders that were made for other programs, without adopting them."""
        primitives = self.own.primitives_among(scene.objects)
        others = [each for each in index.objects if each not in primitives]
        plans, _ = yield from plan_adoption(index, others, self._mirror.unit, default_hulls=False)
        for status, (source, prop, imported_shapes) in with_status("Reading props", plans):
            yield status
            if prop is None:
                continue
            primitives.pop(prop, None)
            to_local = invert_affine(affine_matrix(stretch_of(prop)))
            shapes = [transformed_shape(each.placed, to_local) for each in imported_shapes]
            if shapes := convex_shapes(shapes) if prop in dynamic else shapes:
                self._shapes[prop.session_uid] += shapes
            if source != prop:
                self.excluded.add(source.session_uid)
                self._collision_meshes += [ObjectRef.of(source)] if prop in dynamic else []
        yield from self.own.add_primitives(primitives)
        for compound in (each for each in others if each.rigid_body and not compound_of(each)):
            if compound.session_uid in self._shapes or colliders_of(compound):
                self.excluded.update(
                    part.session_uid for part in compound_parts(compound, index.relations)
                )

    def _read_hidden(self, scene: Scene, index: CollisionMeshIndex) -> Steps[None]:
        """Read the hidden rigid bodies that are obstacles, and warn of those that would fall."""
        obstacles, active = list[Object](), list[Object]()
        for each in scene.objects:
            if each.rigid_body and not each.visible_get() and adopted_rigid_body(each):
                is_active = explicit_motion_type(each) == "dynamic"
                (active if is_active else obstacles).append(each)
        if obstacles := [each for each in obstacles if not is_collider(each)]:
            yield from self.own.add_hidden(obstacles, index.relations)
        if names := format_names(sorted(each.name for each in active)):
            self.own.warnings.append(f"hidden active rigid bodies are not simulated: {names}")

    def _keeps_own_shape(self, member: Object) -> bool:
        """Return whether an object's convex mesh is to become its collider, as a fit would.

        A rigid body has its shape already, and a dense hull would make a poor collider.
        """
        framed = None if member.rigid_body else self.own.found.get(member.session_uid)
        if framed is None or not is_editable(member):
            return False
        shape, [body] = framed.shapes[0].shape, self._mirror.bodies_of(member)
        is_dense = isinstance(shape, Hull) and len(shape.vertices) > DEFAULT_MAX_VERTICES
        return "physics" in body.profile.enabled and not is_dense

    def _needs_fit(self, member: Object) -> bool:
        """Return whether a part of a dynamic prop collides but has no convex shape to move with."""
        bodies = self._mirror.bodies_of(member)
        return (
            not self._has_shapes(member.session_uid)
            and is_editable(member)
            and any(static_shapes(body) and "physics" in body.profile.enabled for body in bodies)
            and not any(convex_shapes(body.shapes) for body in bodies)
        )

    def shapes_of(self, uid: int) -> list[PlacedShape]:
        """Return an object's extra shapes, by its session id, in its space and Blender's units."""
        if uid not in self._shapes:
            return []
        to_units = affine_matrix(np.eye(3) / self._mirror.unit)
        return [transformed_shape(each, to_units) for each in self._shapes[uid]]

    def apply(self) -> Steps[tuple[int, list[str]]]:
        """Add the colliders to the dynamic props, which must be at their starting poses.

        Return how many colliders were made, and any warnings.
        """
        made, warnings = 0, []
        if self._fitting is not None:
            conversion = yield from self._fitting.apply()
            made, warnings = len(conversion.colliders), conversion.warnings
        if self._convex_props:
            copying = self._copy_convex_meshes()
            conversion = yield from (uncancellable(copying) if made else copying)
            made, warnings = made + len(conversion.colliders), warnings + conversion.warnings
        if self._collision_meshes:  # unadopted, they would stay behind when the prop moves
            sources = find_objects(self._collision_meshes)
            adopting = adopt_in_steps(sources, default_hulls=False)
            adoption = yield from (uncancellable(adopting) if made else adopting)
            made, warnings = made + len(adoption.colliders), warnings + adoption.warnings
        return made, warnings

    def _copy_convex_meshes(self) -> Steps[ConversionResult]:
        """Give the props whose convex meshes were simulated as they are one collider each."""
        with contextlib.closing(_ConvexMeshCopying(FitOptions(adopt=False))) as job:
            yield from job.start(filter(None, find_objects(self._convex_props)))
            yield from job.fits.wait_in_steps("Making colliders")
            return (yield from job.apply())

    def close(self) -> None:
        """Cancel any fit that still runs."""
        if self._fitting is not None:
            self._fitting.close()
