"""What the bodies of one object are made of: its shapes, its mesh and its settings."""

import dataclasses
from typing import Any

from bpy.types import Depsgraph, Material, Object

from ... import stock
from ...core import InputError, Mesh, PhysicalMaterial, PlacedShape
from ...core.colliders.parts import Complexity
from ...core.geometry.shape import VOXELS
from ...core.geometry.transforms import IDENTITY
from ..channels.collision import ProfileValues, profile_choice
from ..colliders.ownership import colliders_of
from ..common.armatures import armature_of, bone_of
from ..common.roles import settings_of
from ..common.surfaces import physical_material
from ..common.units import metres_per_unit
from ..voxels.colliders import squared_up
from .meshes import ShapeCache


@dataclasses.dataclass(eq=False, slots=True)
class Content:
    """What a body is made of."""

    shapes: tuple[PlacedShape, ...]
    mesh: PlacedShape | None
    complexity: Complexity
    profile: str | ProfileValues
    material: PhysicalMaterial | None
    double_sided: bool

    def is_same_as(self, other: "Content") -> bool:
        """Whether a body of the one would do for the other."""
        return self._values() == other._values()

    def _values(self) -> list[Any]:
        return [self.complexity, self.profile, self.material, self.double_sided] + [
            each
            and (
                each.shape,
                each.name,
                each.material,
                each.bone,
                each.slot_materials,
                each.skin,
                each.matrix.tobytes(),
            )
            for each in (self.mesh, *self.shapes)
        ]


def may_have_instances(original: Object) -> bool:
    """Whether an object can be read only by going through the whole scene's instances."""
    return bool(
        original.is_instancer
        or original.type not in {"MESH", "EMPTY", "LIGHT", "CAMERA", "ARMATURE"}
        or any(modifier.type == "NODES" for modifier in original.modifiers)
    )


class Source:
    """An object as it is read for one owner: the owner itself, or something that it instances.

    Whatever else it is read from is entered in `depends_on`, by id, with its name.
    """

    def __init__(
        self,
        original: Object,
        depsgraph: Depsgraph,
        cache: ShapeCache,
        depends_on: dict[int, str | None],
    ) -> None:
        self._original, self._cache, self._depends_on = original, cache, depends_on
        self._settings, self._armature = settings_of(original), armature_of(original)
        self._contents: dict[tuple[Mesh | None, bool], Content] = {}
        self.profile = profile_choice(original)
        self.shapes = tuple(self._shape(each, depsgraph) for each in colliders_of(original))
        if self._armature:
            self._depend_on(self._armature)
        if original.is_instancer:
            self._depend_on_sources()

    def _depend_on(self, data: Any) -> None:
        self._depends_on[data.session_uid] = data.name

    def _depend_on_sources(self) -> None:
        """An object that is hidden now is not listed as an instance, but may be in a moment."""
        particles: list[Any] = [system.settings for system in self._original.particle_systems]
        for instancer in (self._original, *particles):
            if collection := instancer.instance_collection:
                self._depends_on[collection.session_uid] = None
                for each in collection.all_objects:
                    self._depend_on(each)

    def _material(self, material: Material | None) -> PhysicalMaterial | None:
        if material is None:
            return None
        self._depend_on(material.original)
        return physical_material(material.original)

    def _shape(self, collider: Object, depsgraph: Depsgraph) -> PlacedShape:
        self._depend_on(collider)
        try:
            prop = self._original.evaluated_get(depsgraph)
            shape, matrix = self._cache.shape_of(collider, prop)
            if shape.kind == VOXELS:
                matrix = squared_up(matrix, prop, metres_per_unit(depsgraph.scene))
            material = self._material(collider.hitscan.material)
            bone = bone_of(collider) or bone_of(self._original)
            placed = shape.at(matrix=matrix, name=collider.name, material=material, bone=bone)
            if shape.kind != VOXELS or material:
                return placed
            slots = (self._material(each.material) for each in collider.hitscan.voxels.materials)
            return dataclasses.replace(placed, slot_materials=tuple(slots))
        except InputError as error:
            raise InputError(f"in its collider '{collider.name}', {error}") from None

    def _complexity(self, mesh: Mesh | None) -> Complexity:
        """Shapes also stand for what their prop instances or deforms, in simple queries."""
        chosen: Any = self._settings.complexity.lower() if self._settings else "simple_and_complex"
        if not self.shapes:
            hitboxes = (
                chosen != "complex_as_simple" and self._armature and colliders_of(self._armature)
            )
            return "complex_only" if hitboxes else chosen
        elsewhere = self._original.type == "ARMATURE" or may_have_instances(self._original)
        if mesh is None and elsewhere and chosen != "simple_as_complex":
            return "simple_only" if chosen == "simple_and_complex" else "complex_only"
        return chosen

    def content(
        self, evaluated: Object, mesh: Mesh | None, owner: "Source", *, covered: bool
    ) -> Content:
        """A body with one of this object's meshes. It is `covered` if shapes above stand for it."""
        if (mesh, covered) not in self._contents:
            slots = tuple(self._material(slot.material) for slot in evaluated.material_slots)
            own = self._material(self._settings.material) if self._settings else None
            placed = None
            if mesh is not None:
                skin = (
                    self._cache.skin_of(evaluated, mesh, self._armature) if self._armature else None
                )
                name = "" if owner is self else self._original.name
                placed = PlacedShape(
                    mesh, IDENTITY, name, None, bone_of(self._original), slots, skin
                )
            self._contents[mesh, covered] = Content(
                () if covered else self.shapes,
                placed,
                owner._covered_complexity() if covered else self._complexity(mesh),
                self.profile if owner.profile == stock.DEFAULT_PROFILE else owner.profile,
                own or (slots[0] if slots and self.shapes else None),
                any(each._settings and each._settings.double_sided for each in (self, owner)),
            )
        return self._contents[mesh, covered]

    def _covered_complexity(self) -> Complexity:
        wants_meshes = self._settings and self._settings.complexity == "COMPLEX_AS_SIMPLE"
        return "complex_as_simple" if wants_meshes else "complex_only"
