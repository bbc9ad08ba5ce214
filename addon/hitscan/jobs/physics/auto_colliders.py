"""The shapes that a simulation takes beside the mirror's. The scene gets them only at `apply`.

They are those that were made for other programs, and Auto's for dynamic props that have none.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from bpy.types import Object, Scene

from ...core import InputError, PlacedShape
from ...core.geometry.transforms import pose_of
from ...scene.assets.shapes import convex_among, moved, solid_shapes
from ...scene.colliders.imported.adoption import adopt
from ...scene.colliders.imported.discovery import Survey, compound_of
from ...scene.colliders.imported.planning import plan
from ...scene.colliders.imported.rigid_shapes import parts_of
from ...scene.colliders.objects import stretch_of
from ...scene.colliders.ownership import colliders_of
from ...scene.common.changes import Address
from ...scene.common.versions import is_editable
from ...scene.physics.dynamic_bodies import Cast
from ...scene.physics.poses import inverses
from ...scene.sync.mirror import Mirror
from ..colliders.conversion import FittingJob, Options


class _ConvexFitting(FittingJob):
    """Auto, for which a mesh collider covers nothing, and whose shapes can be had unapplied."""

    def _start(self, options: Options) -> None:
        for order in self._orders:
            order.task.kept = convex_among(order.task.kept)
        super()._start(options)

    def shapes(self) -> Iterator[tuple[int, list[PlacedShape]]]:
        """Each prop's id, and its shapes in its own space, in metres."""
        for order, future in zip(self._orders, self._futures, strict=True):
            with contextlib.suppress(InputError):  # `apply` gives the warning
                unstretch = inverses(pose_of(order.task.stretch))
                shapes = [moved(each, unstretch) for each in future.result()[0]]
                yield from ((prop.uid, shapes) for prop in order.props)


class Outfit:
    """Starts to fit at once, on other threads, unless told not to `fit`."""

    def __init__(self, scene: Scene, mirror: Mirror, cast: Cast, *, fit: bool = True) -> None:
        self.left_out: set[int] = set()
        """The ids of the objects whose shapes another has."""
        self._mirror = mirror
        self._foreign: dict[int, list[PlacedShape]] = defaultdict(list)
        self._stand_ins: list[Address] = []
        members = [member for prop in cast.props for member in prop.members]
        self._read_foreign(scene, set(members))
        bare = [each for each in members if fit and self._is_bare(each)]
        self._fitting = _ConvexFitting(bare, Options(adopt=False)) if bare else None

    def _read_foreign(self, scene: Scene, dynamic: set[Object]) -> None:
        plans, _ = plan(Survey(scene), None, self._mirror.unit, default_hulls=False)
        for source, prop, readings in plans:
            if prop is None:
                continue
            unstretch = inverses(pose_of(stretch_of(prop)))
            shapes = [moved(each.placed, unstretch) for each in readings]
            if shapes := convex_among(shapes) if prop in dynamic else shapes:
                self._foreign[prop.session_uid] += shapes
            if source != prop:
                self.left_out.add(source.session_uid)
                self._stand_ins += [Address.of(source)] if prop in dynamic else []
        for whole in (each for each in scene.objects if each.rigid_body and not compound_of(each)):
            if whole.session_uid in self._foreign or colliders_of(whole):
                self.left_out.update(part.session_uid for part in parts_of(whole))

    def _is_bare(self, member: Object) -> bool:
        uid, bodies = member.session_uid, self._mirror.bodies_of(member)
        return (
            is_editable(member)
            and uid not in self._foreign
            and uid not in self.left_out
            and any(solid_shapes(body) and "physics" in body.profile.enabled for body in bodies)
            and not any(convex_among(body.shapes) for body in bodies)
        )

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return self._fitting.progress if self._fitting else 1.0

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for at most so long, and return whether the shapes are ready."""
        return self._fitting is None or self._fitting.wait(seconds)

    def shapes(self) -> dict[int, list[PlacedShape]]:
        """By the id of each object: its shapes, in its own space and Blender's units."""
        found = self._foreign | dict(self._fitting.shapes() if self._fitting else ())
        to_units = pose_of(np.eye(3) / self._mirror.unit)
        return {uid: [moved(each, to_units) for each in shapes] for uid, shapes in found.items()}

    def apply(self) -> tuple[int, list[str]]:
        """Give the props their colliders, while they are still where they started.

        Returns how many there are, and any warnings.
        """
        made, warnings = 0, []
        if self._fitting is not None:
            conversion = self._fitting.apply()
            made, warnings = len(conversion.colliders), conversion.warnings
        if self._stand_ins:  # or they would stay behind
            adoption = adopt([each.find() for each in self._stand_ins], default_hulls=False)
            made, warnings = made + len(adoption.colliders), warnings + adoption.warnings
        return made, warnings

    def close(self) -> None:
        """Cancel any fit that still runs."""
        if self._fitting is not None:
            self._fitting.close()
