"""The objects that a simulation gives a shape with no fitting: rigid bodies and convex meshes."""

from collections.abc import Iterable

import numpy as np
from bpy.types import Object

from ...core import Body, FaceExclusion, InputError, Mesh
from ...core.geometry.transforms import has_zero_scale
from ...formats.foreign_names import parse_godot_suffix
from ...scene.assets.motion import adopted_rigid_body
from ...scene.assets.shapes import static_shapes
from ...scene.colliders.imported.discovery import DEFAULT_SHAPE, compound_of
from ...scene.colliders.imported.rigid_bodies import PRIMITIVE_KINDS, rigid_body_shapes
from ...scene.colliders.objects import rigid_frame
from ...scene.common.evaluation import force_evaluation
from ...scene.common.relations import Relations
from ...scene.sync.mirror import Mirror
from ...steps import Steps, with_status
from .mesh_shapes import FramedShapes, MeshShapes, split_stretches

_STAGE = "Reading props"


class OwnShapes:
    """The shapes that objects have by their rigid bodies or their meshes, in `found`."""

    def __init__(self, mirror: Mirror) -> None:
        self.found: dict[int, FramedShapes] = {}
        """The shapes of each object, by its session id."""
        self.warnings: list[str] = []
        self.meshes, self._mirror = MeshShapes(), mirror

    def _lone_mesh(self, source: Object) -> tuple[Body, Mesh] | None:
        """Return an object's body and mesh, if it has faces, and no instance or collider."""
        bodies = self._mirror.bodies_of(source)
        if len(bodies) != 1 or (body := bodies[0]).item >= 0 or len(body.parts) != 1:
            return None
        mesh = body.parts[0].placed.shape
        is_usable = isinstance(mesh, Mesh) and body.complex and not mesh.is_empty
        return (body, mesh) if is_usable and static_shapes(body) else None  # type: ignore[return-value]

    def primitives_among(self, objects: Iterable[Object]) -> dict[Object, tuple[Body, Mesh]]:
        """Return the body and the mesh of each object whose rigid body is a plain primitive."""
        return {
            each: lone
            for each in objects
            if (rigid := each.rigid_body)
            and rigid.collision_shape in PRIMITIVE_KINDS
            and (lone := self._lone_mesh(each))
            and not (compound_of(each) or parse_godot_suffix(each.name))
        }

    def add_primitives(self, primitives: dict[Object, tuple[Body, Mesh]]) -> Steps[None]:
        """Give objects that `primitives_among` found the shapes of their rigid bodies."""
        frames, stretches = split_stretches([body.matrix for body, _ in primitives.values()])
        for row, (status, (source, (_, mesh))) in enumerate(
            with_status(_STAGE, primitives.items())
        ):
            yield status
            shape = self.meshes.primitive(mesh, source.rigid_body.collision_shape, stretches[row])
            self.found[source.session_uid] = FramedShapes([shape], frames[row])

    def add_convex(
        self, members: list[Object], exclusion: FaceExclusion, *, as_blender: bool
    ) -> Steps[None]:
        """Give each of some dynamic objects the shape of its mesh, if that is convex.

        With `as_blender`, a rigid body whose shape is Convex Hull gets that, whatever its mesh.
        """
        lone_meshes = {each: lone for each in members if (lone := self._lone_mesh(each))}
        frames, stretches = split_stretches([body.matrix for body, _ in lone_meshes.values()])
        for row, (status, item) in enumerate(with_status(_STAGE, lone_meshes.items())):
            yield status
            source, (body, mesh) = item
            rigid, [placed] = adopted_rigid_body(source), body.complex
            if as_blender and rigid and rigid.collision_shape == DEFAULT_SHAPE:
                shape = self.meshes.hull(mesh)
            elif exclusion.remainder(placed, body.name) is placed:
                shape = self.meshes.convex(mesh)
            else:
                continue
            if shape is not None:
                stretched = self.meshes.stretched(shape, stretches[row])
                self.found[source.session_uid] = FramedShapes([stretched], frames[row])

    def add_hidden(self, hidden: list[Object], relations: Relations) -> Steps[None]:
        """Give hidden rigid bodies, which the mirror lacks, the shapes that Blender gives them."""
        unit = self._mirror.unit
        with force_evaluation(hidden):
            for status, source in with_status(_STAGE, hidden):
                yield status
                if has_zero_scale(np.array(source.matrix_world)):
                    continue
                try:
                    shapes = [each.placed for each in rigid_body_shapes(source, unit, relations)]
                    self.found[source.session_uid] = FramedShapes(shapes, rigid_frame(source, unit))
                except InputError as error:
                    self.warnings.append(f"the hidden '{source.name}' is left out: {error}")
