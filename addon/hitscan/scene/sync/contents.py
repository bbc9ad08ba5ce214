"""Reading what an object's bodies are made of: simple shapes, a mesh and collision settings."""

import dataclasses
from typing import Any

from bpy.types import Depsgraph, Material, Object

from ... import stock
from ...core import InputError, Mesh, PhysicalMaterial, PlacedShape
from ...core.colliders.parts import Complexity
from ...core.geometry.shape import VOXELS
from ...core.geometry.transforms import IDENTITY
from ..channels.conversion import ProfileValues, profile_choice
from ..colliders.ownership import colliders_of
from ..common.armatures import armature_of, parent_bone_name
from ..common.roles import settings_of
from ..common.units import as_typed, metres_per_unit
from ..voxels.objects import snap_grid_matrix
from .shape_cache import ShapeCache


@dataclasses.dataclass(eq=False, slots=True)
class BodyContent:
    """Everything that defines a body except its transform. Instances of one thing share it."""

    shapes: tuple[PlacedShape, ...]
    """The simple shapes, in the body's local space."""
    mesh: PlacedShape | None
    """The mesh for complex traces, or None if there is none."""
    complexity: Complexity
    profile: str | ProfileValues
    material: PhysicalMaterial | None
    double_sided: bool

    def is_same_as(self, other: "BodyContent") -> bool:
        """Return whether two contents have equal shapes and settings, so a body can be reused."""
        return self._comparison_key() == other._comparison_key()

    def _comparison_key(self) -> list[Any]:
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
    """Return whether an object may generate instances, which only the depsgraph can list.

    Blender also lists the mesh of a curve, text or metaball as an instance.
    """
    return bool(
        original.is_instancer
        or original.type not in {"MESH", "EMPTY", "LIGHT", "CAMERA", "ARMATURE"}
        or any(modifier.type == "NODES" for modifier in original.modifiers)
    )


def _physical_material(material: Material) -> PhysicalMaterial:
    """Return a Blender material's physical properties: Unreal's defaults, until they are set."""
    if not material.is_property_set("hitscan"):
        return PhysicalMaterial(material.name)
    stored = material.hitscan
    friction, restitution, density = map(
        as_typed, (stored.friction, stored.restitution, stored.density)
    )
    return PhysicalMaterial(material.name, friction, restitution, density, stored.surface_type)


class ContentReader:
    """Reads one original object's colliders and settings, and builds `BodyContent` from them.

    The object is either an owner of bodies, or something that the owner instances. Every other ID
    that is read is entered in `depends_on`, as `session_uid`: name.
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
        self._contents: dict[tuple[Mesh | None, bool], BodyContent] = {}
        self.profile = profile_choice(original)
        self.shapes = tuple(self._shape(each, depsgraph) for each in colliders_of(original))
        if self._armature:
            self._depend_on(self._armature)
        if original.is_instancer:
            self._depend_on_collections()

    def _depend_on(self, data: Any) -> None:
        self._depends_on[data.session_uid] = data.name

    def _depend_on_collections(self) -> None:
        """Depend on every object of the instanced collections: a hidden one may be shown later."""
        particles: list[Any] = [system.settings for system in self._original.particle_systems]
        for instancer in (self._original, *particles):
            if collection := instancer.instance_collection:
                self._depends_on[collection.session_uid] = None
                for each in collection.all_objects:
                    self._depend_on(each)

    def _material(self, material: Material | None) -> PhysicalMaterial | None:
        """Return a Blender material's physical material, or None, and record the dependency."""
        if material is None:
            return None
        self._depend_on(material.original)
        return _physical_material(material.original)

    def _shape(self, collider: Object, depsgraph: Depsgraph) -> PlacedShape:
        """Return a collider's shape in its prop's local space, with its name, material and bone."""
        self._depend_on(collider)
        try:
            prop = self._original.evaluated_get(depsgraph)
            shape, matrix = self._cache.shape_of(collider, prop)
            if shape.kind == VOXELS:
                matrix = snap_grid_matrix(matrix, prop, metres_per_unit(depsgraph.scene))
            material = self._material(collider.hitscan.material)
            bone = parent_bone_name(collider) or parent_bone_name(self._original)
            placed = shape.at(matrix=matrix, name=collider.name, material=material, bone=bone)
            if shape.kind != VOXELS or material:
                return placed
            slots = (self._material(each.material) for each in collider.hitscan.voxels.materials)
            return dataclasses.replace(placed, slot_materials=tuple(slots))
        except InputError as error:
            raise InputError(f"in its collider '{collider.name}', {error}") from None

    def _complexity(self, mesh: Mesh | None) -> Complexity:
        """Return which queries the object's shapes and its `mesh` answer.

        In simple queries, an object's shapes also replace whatever it instances or, for an
        armature, deforms.
        """
        chosen: Any = self._settings.complexity.lower() if self._settings else "simple_and_complex"
        if not self.shapes:
            has_hitboxes = (
                chosen != "complex_as_simple" and self._armature and colliders_of(self._armature)
            )
            return "complex_only" if has_hitboxes else chosen
        has_meshes_elsewhere = self._original.type == "ARMATURE" or may_have_instances(
            self._original
        )
        if mesh is None and has_meshes_elsewhere and chosen != "simple_as_complex":
            return "simple_only" if chosen == "simple_and_complex" else "complex_only"
        return chosen

    def content(
        self, evaluated: Object, mesh: Mesh | None, owner: "ContentReader", *, covered: bool
    ) -> BodyContent:
        """Return the content of a body with `mesh`, which is one of this object's meshes or None.

        `owner` reads the object that owns the body. `covered` says that an instancer above has
        simple shapes, which replace this object's own.
        """
        if (mesh, covered) not in self._contents:
            slots = tuple(self._material(slot.material) for slot in evaluated.material_slots)
            own_material = self._material(self._settings.material) if self._settings else None
            placed = None
            if mesh is not None:
                skin = (
                    self._cache.skin_of(evaluated, mesh, self._armature) if self._armature else None
                )
                name = "" if owner is self else self._original.name
                placed = PlacedShape(
                    mesh, IDENTITY, name, None, parent_bone_name(self._original), slots, skin
                )
            self._contents[mesh, covered] = BodyContent(
                () if covered else self.shapes,
                placed,
                owner._covered_complexity() if covered else self._complexity(mesh),
                self.profile if owner.profile == stock.DEFAULT_PROFILE else owner.profile,
                own_material or (slots[0] if slots and self.shapes else None),
                any(each._settings and each._settings.double_sided for each in (self, owner)),
            )
        return self._contents[mesh, covered]

    def _covered_complexity(self) -> Complexity:
        """Return the complexity for this owner's instances that other simple shapes replace."""
        wants_meshes = self._settings and self._settings.complexity == "COMPLEX_AS_SIMPLE"
        return "complex_as_simple" if wants_meshes else "complex_only"
