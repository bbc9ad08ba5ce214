"""The shapes that a simulation uses in addition to those of the scene's mirror.

They are colliders that were made for other programs, and Auto's fit for dynamic props that have
none. Only `AutoColliders.apply` adds any of them to the scene.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from bpy.types import Object, Scene

from ...core import InputError, PlacedShape
from ...core.geometry.transforms import affine_matrix
from ...scene.assets.shapes import convex_shapes, static_shapes, transformed_shape
from ...scene.colliders.imported.adoption import adopt
from ...scene.colliders.imported.discovery import CollisionMeshIndex, compound_of
from ...scene.colliders.imported.planning import plan_adoption
from ...scene.colliders.imported.rigid_bodies import compound_parts
from ...scene.colliders.objects import stretch_of
from ...scene.colliders.ownership import colliders_of
from ...scene.common.changes import ObjectRef
from ...scene.common.versions import is_editable
from ...scene.physics.dynamic_bodies import DynamicProps
from ...scene.physics.poses import invert_affine
from ...scene.sync.mirror import Mirror
from ..colliders.conversion import FitOptions, FittingJob


class _ConvexFitting(FittingJob):
    """An Auto fit that ignores existing mesh colliders, and gives its shapes before `apply`."""

    def _start(self, options: FitOptions) -> None:
        for group in self._groups:
            group.task.manual_shapes = convex_shapes(group.task.manual_shapes)
        super()._start(options)

    def shapes(self) -> Iterator[tuple[int, list[PlacedShape]]]:
        """Yield each prop's session id, and its fitted shapes in its local space, in metres."""
        for group, future in zip(self._groups, self._futures, strict=True):
            with contextlib.suppress(InputError):  # `apply` gives the warning
                to_local = invert_affine(affine_matrix(group.task.stretch))
                shapes = [transformed_shape(each, to_local) for each in future.result()[0]]
                yield from ((prop.uid, shapes) for prop in group.props)


class AutoColliders:
    """The shapes that one simulation adopts or fits for objects that lack colliders.

    Fitting starts at once on other threads, unless `fit` is false. This is a `BackgroundJob`.
    """

    def __init__(
        self, scene: Scene, mirror: Mirror, dynamic_props: DynamicProps, *, fit: bool = True
    ) -> None:
        self.excluded: set[int] = set()
        """The session ids of objects that are not simulated, since another has their shapes."""
        self._mirror = mirror
        self._imported: dict[int, list[PlacedShape]] = defaultdict(list)
        self._collision_meshes: list[ObjectRef] = []
        members = [member for prop in dynamic_props.props for member in prop.members]
        self._read_imported(scene, set(members))
        unfitted = [each for each in members if fit and self._needs_fit(each)]
        self._fitting = _ConvexFitting(unfitted, FitOptions(adopt=False)) if unfitted else None

    def _read_imported(self, scene: Scene, dynamic: set[Object]) -> None:
        """Read the colliders that were made for other programs, without adopting them."""
        plans, _ = plan_adoption(
            CollisionMeshIndex(scene), None, self._mirror.unit, default_hulls=False
        )
        for source, prop, imported_shapes in plans:
            if prop is None:
                continue
            to_local = invert_affine(affine_matrix(stretch_of(prop)))
            shapes = [transformed_shape(each.placed, to_local) for each in imported_shapes]
            if shapes := convex_shapes(shapes) if prop in dynamic else shapes:
                self._imported[prop.session_uid] += shapes
            if source != prop:
                self.excluded.add(source.session_uid)
                self._collision_meshes += [ObjectRef.of(source)] if prop in dynamic else []
        for compound in (
            each for each in scene.objects if each.rigid_body and not compound_of(each)
        ):
            if compound.session_uid in self._imported or colliders_of(compound):
                self.excluded.update(part.session_uid for part in compound_parts(compound))

    def _needs_fit(self, member: Object) -> bool:
        """Return whether a part of a dynamic prop collides but has no convex shape to move with."""
        uid, bodies = member.session_uid, self._mirror.bodies_of(member)
        return (
            is_editable(member)
            and uid not in self._imported
            and uid not in self.excluded
            and any(static_shapes(body) and "physics" in body.profile.enabled for body in bodies)
            and not any(convex_shapes(body.shapes) for body in bodies)
        )

    @property
    def progress(self) -> float:
        """The fraction of the fitting that is done, from 0 to 1."""
        return self._fitting.progress if self._fitting else 1.0

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for at most `seconds`, and return whether the shapes are ready."""
        return self._fitting is None or self._fitting.wait(seconds)

    def shapes(self) -> dict[int, list[PlacedShape]]:
        """Return each object's extra shapes by its session id, in local space and
        Blender's units.
        """
        found = self._imported | dict(self._fitting.shapes() if self._fitting else ())
        to_units = affine_matrix(np.eye(3) / self._mirror.unit)
        return {
            uid: [transformed_shape(each, to_units) for each in shapes]
            for uid, shapes in found.items()
        }

    def apply(self) -> tuple[int, list[str]]:
        """Add the colliders to the dynamic props, which must be at their starting poses.

        Return how many colliders were made, and any warnings.
        """
        made, warnings = 0, []
        if self._fitting is not None:
            conversion = self._fitting.apply()
            made, warnings = len(conversion.colliders), conversion.warnings
        if self._collision_meshes:  # unadopted, they would stay behind when the prop moves
            adoption = adopt([each.find() for each in self._collision_meshes], default_hulls=False)
            made, warnings = made + len(adoption.colliders), warnings + adoption.warnings
        return made, warnings

    def close(self) -> None:
        """Cancel any fit that still runs."""
        if self._fitting is not None:
            self._fitting.close()
