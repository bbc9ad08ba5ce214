"""Reading Blender's force fields as the core's, in metres and newtons.

Blender divides a field's strength by the frame rate to get a force, but not its Flow. It does not
apply a field's falloff, or the field's weight, to the damping of a Harmonic or a Vortex. A Drag's
Linear is stored as its strength and its Quadratic as its damping, so each acts as the other's name.
"""

import dataclasses
import math
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Collection, LayerCollection, Object, Scene

from ...core import Falloff, ForceField, InputError, Mesh
from ...core.geometry.transforms import transform_points
from ...core.runtime.arrays import Array
from ...formats.messages import format_names
from ..assets.motion import explicit_motion_type
from ..common.arrays import read_values
from ..common.evaluation import evaluated_object
from ..common.fcurves import driven_paths, keyed_paths
from ..common.triangles import triangles_of
from ..common.units import as_typed, metres_per_unit
from .environment import acceleration_unit

SIMULATED_TYPES = ("FORCE", "WIND", "VORTEX", "DRAG", "HARMONIC", "TURBULENCE")
"""Blender's types of field that are simulated. In lower case, each names a kind and a weight."""

_GEOMETRY_TYPES = frozenset({"MESH", "CURVE", "SURFACE", "FONT"})
"""The types of object whose field can come from a surface, or from every point."""

_WEIGHT_PATHS = frozenset(
    f"rigidbody_world.effector_weights.{each.lower()}" for each in ("ALL", *SIMULATED_TYPES)
)

_SURFACE_LOOK_AHEAD = 1.0
"""Seconds. Blender finds a surface's nearest point to a rigid body's place plus its velocity."""


def has_field(source: Object) -> bool:
    """Return whether an object carries a force field of any type."""
    return source.field is not None and source.field.type != "NONE"


def feels_fields(root: Object, scene: Scene, *, is_dropped: bool) -> bool:
    """Return whether force fields move a dynamic prop. As in Blender, one that has a field is not.

    A prop that Blender would not simulate needs the scene's Fields Move All and, in a Drop,
    a Motion of Dynamic, so that a wind does not disturb the laying out of a scene.
    """
    if has_field(root):
        return False
    if root.rigid_body and root.rigid_body.type == "ACTIVE":
        return True
    is_meant = not is_dropped or explicit_motion_type(root) == "dynamic"
    return is_meant and scene.hitscan.physics.fields_move_all


def _members(collection: Collection) -> Iterator[Object]:
    """Yield the objects of a collection and of those in it, unless it is disabled in viewports."""
    if not collection.hide_viewport:
        yield from collection.objects
        for child in collection.children:
            yield from _members(child)


def _layer_members(layer: LayerCollection) -> Iterator[Object]:
    """Yield the objects of a view layer's collections that are neither excluded nor disabled."""
    if not layer.collection.hide_viewport:
        yield from () if layer.exclude else layer.collection.objects
        for child in layer.children:
            yield from _layer_members(child)


def field_candidates(scene: Scene) -> list[Object]:
    """Return the objects that Blender searches for fields, in the order of their names.

    They are those of the rigid body world's Effector Collection, or else of the view layer.
    """
    world = scene.rigidbody_world
    only = world.effector_weights.collection if world else None
    found = _members(only) if only else _layer_members(bpy.context.view_layer.layer_collection)
    sources = {each for each in found if has_field(each) or each.particle_systems}
    return sorted(sources, key=lambda each: each.name_full)


def has_animated_field(source: Object) -> bool:
    """Return whether an object's field has keys or drivers, or a Noise Amount that varies it."""
    paths = keyed_paths(source) | driven_paths(source)
    is_keyed = any(each.startswith(("field.", "hide_viewport")) for each in paths)
    return is_keyed or source.field.noise > 0


def has_animated_weights(scene: Any) -> bool:
    """Return whether keys or drivers change the rigid body world's weights of force fields."""
    return not _WEIGHT_PATHS.isdisjoint(keyed_paths(scene) | driven_paths(scene))


def unsupported_field_warnings(candidates: list[Object]) -> list[str]:
    """Return warnings that name the fields, and the options of fields, that are not simulated."""
    found: dict[str, list[str]] = {}
    for source in (each for each in candidates if not each.hide_viewport):
        field: Any = source.field
        texts = []
        if has_field(source) and field.type not in SIMULATED_TYPES:
            label = field.bl_rna.properties["type"].enum_items[field.type].name
            texts.append(f"{label} force fields are not simulated")
        elif has_field(source) and field.use_absorption:
            texts.append("a force field's Absorption is ignored, so it acts through obstacles")
        emitted = (
            each
            for system in source.particle_systems
            for each in (system.settings.force_field_1, system.settings.force_field_2)
        )
        if any(each and each.type != "NONE" for each in emitted):
            texts.append("the force fields of particles are not simulated")
        for text in texts:
            found.setdefault(text, []).append(source.name)
    return [f"{text}: {format_names(names)}" for text, names in found.items()]


class LocalField(NamedTuple):
    """An object's field, with the geometry that it comes from in that object's own space."""

    settings: ForceField
    vertices: Array | None = None
    normals: Array | None = None
    triangles: Array | None = None

    def at(self, matrix: Array) -> ForceField | None:
        """Return the field of an object with a world matrix in metres, or None if it is flat."""
        if not matrix[:3, 2].any():
            return None
        placed: dict[str, Any] = {"position": matrix[:3, 3], "axis": matrix[:3, 2]}
        if self.vertices is not None and self.triangles is not None:
            triangles = self.triangles[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
            mesh = Mesh(transform_points(matrix, self.vertices), triangles)
            placed |= {"shape": "surface", "mesh": mesh, "look_ahead": _SURFACE_LOOK_AHEAD}
        elif self.vertices is not None and self.normals is not None:
            normals = self.normals @ matrix[:3, :3].T
            normals[~normals.any(axis=1)] = matrix[:3, 2]
            points = transform_points(matrix, self.vertices)
            placed |= {"shape": "points", "points": points, "normals": normals}
        return dataclasses.replace(self.settings, **placed)


def _falloffs(field: Any, unit: float) -> dict[str, Any]:
    """Return the settings of a `ForceField` that say where it acts, and how strongly."""
    radial_unit = math.radians(1) if field.falloff_type == "CONE" else unit
    return {
        "falloff_shape": field.falloff_type,
        "side": field.z_direction,
        "falloff": Falloff(
            as_typed(field.falloff_power),
            as_typed(field.distance_min) * unit if field.use_min_distance else 0.0,
            as_typed(field.distance_max) * unit if field.use_max_distance else math.inf,
            unit,
        ),
        "radial_falloff": Falloff(
            as_typed(field.radial_falloff),
            as_typed(field.radial_min) * radial_unit if field.use_radial_min else 0.0,
            as_typed(field.radial_max) * radial_unit if field.use_radial_max else math.inf,
            radial_unit,
        ),
    }


def _strengths(field: Any, scene: Scene, weight: float) -> dict[str, Any]:
    """Return the settings of a `ForceField` that depend on its kind, at the present frame.

    A Noise Amount adds a gust to the strength in each frame, with the spread that Blender's has.
    Where gravity is quicker than in Blender, because of the unit scale, the fields are as much so.
    """
    unit, rate = metres_per_unit(scene), scene.render.fps
    pace = math.sqrt(acceleration_unit(scene) / unit)
    dice = random.Random(f"{field.seed} {scene.frame_current}")
    gust, damping_gust = (_gust(dice) * field.noise for _ in range(2))
    strength, damping = (
        as_typed(field.strength) + gust,
        as_typed(field.harmonic_damping) + damping_gust,
    )
    force, flow = strength * weight / rate * pace**2, as_typed(field.flow) * weight * pace
    match field.type:
        case "DRAG":
            quadratic = min(strength, 2) * weight * rate / unit
            return {"strength": quadratic, "flow": min(damping, 2) * weight * pace}
        case "HARMONIC":
            rest_length = as_typed(field.rest_length) * unit
            damping *= 2 * math.sqrt(abs(strength)) * pace
            return {"strength": force, "damping": damping, "rest_length": rest_length}
        case "VORTEX" if field.shape == "POINT":
            return {"strength": force, "flow": flow}
        case "VORTEX":
            inflow = (force / pace) ** 2 * rate
            return {"strength": force, "flow": flow, "inflow": inflow, "damping": pace}
        case "FORCE" if field.use_gravity_falloff:
            return {"strength": force * unit**3, "flow": flow, "inverse_square": True}
        case "TURBULENCE":
            noise = {"size": (as_typed(field.size) or 1) * unit}
            noise["global_noise"] = field.use_global_coords
            return {"strength": force * unit, "flow": flow, **noise}
    return {"strength": force * unit, "flow": flow}


def _gust(dice: random.Random) -> float:
    """Return a random gust for a Noise Amount of 1: up to 1 with the wind, or 0.5 against it."""
    size = dice.random()
    return (size if size > 0.5 else -size) / dice.uniform(1, 2)


def _with_geometry(source: Object, settings: ForceField) -> LocalField:
    """Return a field that comes from an object's surface, or from every one of its vertices."""
    evaluated = evaluated_object(source)
    try:
        mesh = evaluated.to_mesh()
        vertices, triangles, *_ = triangles_of(mesh)
        normals = read_values(mesh.vertex_normals, "vector", np.float32, 3)
    finally:
        evaluated.to_mesh_clear()
    if source.field.shape == "POINTS":
        count = 1 if settings.kind == "harmonic" else None  # Blender ties a body to one spring
        return LocalField(settings, vertices[:count], normals[:count].astype(float))
    if not len(triangles):
        raise InputError("its Shape is Surface, but it has no faces")
    return LocalField(settings, vertices, triangles=triangles)


def field_of(source: Object, scene: Scene) -> LocalField | None:
    """Return an object's field at the present frame, or None if it has none that moves bodies.

    Raises `InputError` if the field's settings cannot be used.
    """
    field: Any = source.field
    world = scene.rigidbody_world
    if not (field and field.type in SIMULATED_TYPES and field.apply_to_location):
        return None
    kind, weights = field.type.lower(), world.effector_weights if world else None
    weight = as_typed(weights.all) * as_typed(getattr(weights, kind)) if weights else 1.0
    if weight <= 0 or source.hide_viewport:
        return None
    values = _strengths(field, scene, weight) | _falloffs(field, metres_per_unit(scene))
    if field.shape in {"SURFACE", "POINTS"}:
        if source.type not in _GEOMETRY_TYPES:
            raise InputError("its Shape needs a mesh or a curve")
        return _with_geometry(source, ForceField(kind, name=source.name, **values))
    shape: Any = "LINE" if (field.type, field.shape) == ("VORTEX", "PLANE") else field.shape
    return LocalField(ForceField(kind, shape=shape, name=source.name, **values))
