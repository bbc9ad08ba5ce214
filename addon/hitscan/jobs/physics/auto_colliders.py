"""The shapes that a simulation uses in addition to those of the scene's mirror.

They are colliders that were made for other programs, and Auto's fit for dynamic props that have
none. Only `AutoColliders.apply` adds any of them to the scene.
"""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from bpy.types import Object, Scene

from ...core import InputError, PlacedShape
from ...core.geometry.transforms import affine_matrix
from ...scene.assets.shapes import convex_shapes, static_shapes, transformed_shape
from ...scene.colliders.imported.adoption import adopt_in_steps
from ...scene.colliders.imported.discovery import CollisionMeshIndex, compound_of
from ...scene.colliders.imported.planning import plan_adoption
from ...scene.colliders.imported.rigid_bodies import compound_parts
from ...scene.colliders.objects import stretch_of
from ...scene.colliders.ownership import colliders_of
from ...scene.common.changes import ObjectRef, find_objects
from ...scene.common.versions import is_editable
from ...scene.physics.dynamic_bodies import DynamicProps
from ...scene.physics.poses import invert_affine
from ...scene.sync.mirror import Mirror
from ...steps import Steps, map_steps, uncancellable, with_status
from ..colliders.conversion import FITTING, FitOptions, FittingJob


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


class AutoColliders:
    """The shapes that one simulation adopts or fits for objects that lack colliders.

    Call `find` first, and `close` in the end.
    """

    def __init__(self, mirror: Mirror) -> None:
        self.excluded: set[int] = set()
        """The session ids of objects that are not simulated, since another has their shapes."""
        self._mirror = mirror
        self._shapes: dict[int, list[PlacedShape]] = defaultdict(list)
        self._collision_meshes: list[ObjectRef] = []
        self._fitting: _ConvexFitting | None = None

    def find(self, scene: Scene, dynamic_props: DynamicProps, *, fit: bool = True) -> Steps[None]:
        """Read the scene's imported colliders and, with `fit`, fit shapes to props with none."""
        members = [member for prop in dynamic_props.props for member in prop.members]
        yield from self._read_imported(scene, set(members))
        needs = yield from map_steps("Reading props", self._needs_fit, members if fit else [])
        if any(needs):
            self._fitting = _ConvexFitting(FitOptions(adopt=False))
            yield from self._fitting.start(itertools.compress(members, needs))
            yield from self._fitting.fits.wait_in_steps(FITTING)
            self._shapes.update(self._fitting.shapes())

    def _read_imported(self, scene: Scene, dynamic: set[Object]) -> Steps[None]:
        """Read the colliders that were made for other programs, without adopting them."""
        index = CollisionMeshIndex(scene)
        plans, _ = yield from plan_adoption(index, None, self._mirror.unit, default_hulls=False)
        for status, (source, prop, imported_shapes) in with_status("Reading props", plans):
            yield status
            if prop is None:
                continue
            to_local = invert_affine(affine_matrix(stretch_of(prop)))
            shapes = [transformed_shape(each.placed, to_local) for each in imported_shapes]
            if shapes := convex_shapes(shapes) if prop in dynamic else shapes:
                self._shapes[prop.session_uid] += shapes
            if source != prop:
                self.excluded.add(source.session_uid)
                self._collision_meshes += [ObjectRef.of(source)] if prop in dynamic else []
        for compound in (
            each for each in scene.objects if each.rigid_body and not compound_of(each)
        ):
            if compound.session_uid in self._shapes or colliders_of(compound):
                self.excluded.update(
                    part.session_uid for part in compound_parts(compound, index.relations)
                )

    def _needs_fit(self, member: Object) -> bool:
        """Return whether a part of a dynamic prop collides but has no convex shape to move with."""
        uid, bodies = member.session_uid, self._mirror.bodies_of(member)
        return (
            is_editable(member)
            and uid not in self._shapes
            and uid not in self.excluded
            and any(static_shapes(body) and "physics" in body.profile.enabled for body in bodies)
            and not any(convex_shapes(body.shapes) for body in bodies)
        )

    def shapes_of(self, uid: int) -> list[PlacedShape]:
        """Return an object's extra shapes, by its session id, in its space and Blender's units."""
        to_units = affine_matrix(np.eye(3) / self._mirror.unit)
        return [transformed_shape(each, to_units) for each in self._shapes.get(uid, ())]

    def apply(self) -> Steps[tuple[int, list[str]]]:
        """Add the colliders to the dynamic props, which must be at their starting poses.

        Return how many colliders were made, and any warnings.
        """
        made, warnings = 0, []
        if self._fitting is not None:
            conversion = yield from self._fitting.apply()
            made, warnings = len(conversion.colliders), conversion.warnings
        if self._collision_meshes:  # unadopted, they would stay behind when the prop moves
            sources = find_objects(self._collision_meshes)
            adopting = adopt_in_steps(sources, default_hulls=False)
            adoption = yield from (uncancellable(adopting) if made else adopting)
            made, warnings = made + len(adoption.colliders), warnings + adoption.warnings
        return made, warnings

    def close(self) -> None:
        """Cancel any fit that still runs."""
        if self._fitting is not None:
            self._fitting.close()
