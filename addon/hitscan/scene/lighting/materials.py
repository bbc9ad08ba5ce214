"""Reading a scene's materials as the colour, the emission and the alpha of every place.

1. `shading/closures.py` reduces a material's shaders to one expression for each of the three.
2. `shading/plans.py` reads an expression that is a constant, times an image, times an attribute.
3. `shading/evaluation.py` has Cycles bake all the others, on swatches that share a few images.
"""

import contextlib
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object

from ...core.lighting import SurfaceMap, TexturedMaterial
from ...core.runtime.arrays import Array
from ...steps import Steps, with_status
from ..common.triangles import evaluated_mesh
from .shading.cache import trim_cache
from .shading.closures import QUANTITIES
from .shading.dependencies import SurfaceInput
from .shading.evaluation import Use, evaluate
from .shading.mesh_groups import MeshGroup, ShadedInstance, ShadedMesh
from .shading.plans import MaterialPlan, MaterialPlanner, QuantityPlan, fallback_of
from .shading.surface_inputs import as_rgba, instance_randoms, read_mesh_input, read_object_input

_LOCATION, _RANDOM = SurfaceInput("info", "Location"), SurfaceInput("info", "Random")
_MAX_FACTOR = 1e6


class ShadedObject(NamedTuple):
    """An object's mesh and materials, and what those materials read from the object."""

    group: MeshGroup
    inputs: dict[SurfaceInput, Array]
    uid: int
    """The `session_uid` of the object."""


def _direct_map(group: MeshGroup, channel: QuantityPlan) -> SurfaceMap | None:
    """Return the map of a channel that is read without Cycles, or None if it is a constant."""
    values = None
    if channel.corner_input:
        values = as_rgba(group.inputs[channel.corner_input])[..., channel.corner_channels]
        values = np.broadcast_to(values, (len(values), 3, 3))
    if channel.placement:
        return SurfaceMap(channel.texture, group.uvs_of(channel.placement), values)
    return None if values is None else SurfaceMap(corner_values=values)


def _textured_material(plan: MaterialPlan, maps: list[SurfaceMap | None]) -> TexturedMaterial:
    """Return the core's material for a plan, with the map of each quantity that has one."""
    color, emission, alpha = (
        fallback_of(plan.material, quantity)
        if channel.evaluation and not surface_map
        else channel.factor.clip(0, _MAX_FACTOR)
        for quantity, channel, surface_map in zip(QUANTITIES, plan.channels, maps, strict=True)
    )
    color_map, emission_map, alpha_map = maps
    opacity = min(float(alpha[0]), 1)
    return TexturedMaterial(
        color, emission, opacity, color_map, emission_map, alpha_map, **plan.options
    )


class MaterialReader:
    """A reader of the materials of a scene's meshes.

    Call `read` for each object, `place` for each of its instances, and then `finish`.
    """

    def __init__(self, depsgraph: Depsgraph, *, reads_colors: bool) -> None:
        self._depsgraph, self._planner = depsgraph, MaterialPlanner(reads_colors=reads_colors)
        self._groups: dict[tuple[Any, ...], MeshGroup] = {}
        self._inputs_of: dict[MaterialPlan, set[SurfaceInput]] = {}
        self._randoms: dict[tuple[int, bytes], float] | None = None
        self._constants: dict[MaterialPlan, TexturedMaterial] = {}
        self.problems: dict[str, dict[str, None]] = defaultdict(dict)
        """For each reason why a material's colours are not known, the materials' names as keys."""
        self.is_complete = True
        """Whether Cycles has been asked for all that needs it."""

    def _plans_of(self, mesh: ShadedMesh, materials: tuple[Any, ...]) -> list[MaterialPlan]:
        """Return the plan of each slot. A slot that no face uses counts as empty."""
        used = (
            [0]
            if mesh.slots is None
            else np.unique(mesh.slots.clip(max=len(materials) - 1)).tolist()
        )
        plans = {slot: self._planner.plan_of(materials[slot]) for slot in used or [0]}
        for plan in plans.values():
            if plan not in self._inputs_of:
                self._inputs_of[plan] = {e for channel in plan.channels for e in channel.inputs}
                for name in plan.missing_images:
                    cause = f"the image '{name}' is missing" if name else "a texture has no image"
                    self._note_problem(cause, plan)
        return [plans.get(slot, self._planner.plan_of(None)) for slot in range(max(plans) + 1)]

    def _note_problem(self, cause: str, plan: MaterialPlan) -> None:
        self.problems[cause][plan.material.name if plan.material else ""] = None

    def _needs(self, plans: list[MaterialPlan]) -> set[SurfaceInput]:
        return {given for plan in plans for given in self._inputs_of.get(plan, ())}

    def read(
        self, mesh: ShadedMesh, source: Object, owner: Object, *, is_evaluated: bool
    ) -> ShadedObject | None:
        """Read the materials of an object whose triangles are `mesh`. Return None for a volume.

        `owner` is the instancer of `source`, or that itself.
        """
        slots = source.material_slots
        materials = tuple(each.material and each.material.original for each in slots) or (None,)
        key = id(mesh), source.data.as_pointer(), materials
        if key not in self._groups:
            plans, inputs = self._plans_of(mesh, materials), {}
            if all(each.is_volume for each in plans if each in self._inputs_of):
                return None
            if needs := [e for e in self._needs(plans) if e.kind not in {"info", "property"}]:
                with (
                    evaluated_mesh(source)
                    if is_evaluated
                    else contextlib.nullcontext(source.data) as data
                ):
                    inputs = {given: read_mesh_input(data, given) for given in needs}
            self._groups[key] = MeshGroup(mesh, plans, inputs)
        group = self._groups[key]
        of_object = self._needs(group.plans) - group.inputs.keys()
        inputs = {given: read_object_input(source, owner, given) for given in of_object}
        return ShadedObject(group, inputs, source.original.session_uid)

    def place(self, shaded: ShadedObject, matrix: Array) -> int:
        """Add an instance of an object at a world matrix. Return its index in its group."""
        inputs = dict(shaded.inputs)
        if _LOCATION in inputs:
            inputs[_LOCATION] = as_rgba(matrix[:3, 3])
        if _RANDOM in inputs:
            if self._randoms is None:
                self._randoms = instance_randoms(self._depsgraph)
            if (random := self._randoms.get((shaded.uid, matrix.tobytes()))) is not None:
                inputs[_RANDOM] = as_rgba([random])
        shaded.group.instances.append(ShadedInstance(matrix, inputs))
        return len(shaded.group.instances) - 1

    def finish(
        self, unit: float, *, runs_cycles: bool
    ) -> Steps[dict[MeshGroup, list[list[TexturedMaterial]]]]:
        """Return, for each group, the materials of the slots of each of its instances."""
        groups = [each for each in self._groups.values() if each.instances]
        uses = {
            (group, slot, quantity): Use(group, slot, quantity, channel.evaluation)
            for group in groups
            for slot, plan in enumerate(group.plans)
            for quantity, channel in enumerate(plan.channels)
            if channel.evaluation
        }
        try:
            failure = yield from evaluate([*uses.values()], unit, runs_cycles=runs_cycles)
        finally:
            trim_cache()
        for use in (each for each in uses.values() if each.maps is None):
            self.is_complete = runs_cycles
            if failure:
                self._note_problem(failure, use.group.plans[use.slot])
        materials = {}
        for status, group in with_status("Reading materials", groups):
            yield status
            by_slot = [self._slot_materials(group, slot, uses) for slot in range(len(group.plans))]
            materials[group] = [
                [each[index % len(each)] for each in by_slot]
                for index in range(len(group.instances))
            ]
        return materials

    def _slot_materials(
        self, group: MeshGroup, slot: int, uses: dict[tuple[MeshGroup, int, int], Use]
    ) -> list[TexturedMaterial]:
        """Return the material of a group's slot: one, or one for each instance if they differ."""
        plan = group.plans[slot]
        if plan in self._constants:
            return [self._constants[plan]]
        choices: list[Any] = [
            (uses[group, slot, quantity].maps or [None])
            if channel.evaluation
            else [_direct_map(group, channel)]
            for quantity, channel in enumerate(plan.channels)
        ]
        materials = [
            _textured_material(plan, [each[index % len(each)] for each in choices])
            for index in range(max(map(len, choices)))
        ]
        if not any(each.evaluation or each.inputs for each in plan.channels):
            self._constants[plan] = materials[0]
        return materials
