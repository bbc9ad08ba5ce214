"""A courtyard, built from primitives, for the benchmarks, the window tests and the screenshots."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import bpy
from bpy.types import Object

EYE, TARGET = (10.5, -12.5, 8.0), (0.0, 0.5, 0.4)

_STONE, _WOOD = (0.62, 0.6, 0.56, 1), (0.62, 0.38, 0.18, 1)
_BRASS, _SLATE = (0.9, 0.65, 0.15, 1), (0.3, 0.36, 0.44, 1)


def _add(
    name: str, colour: Sequence[float], primitive: Callable[..., Any], **options: Any
) -> Object:
    """Call the operator `primitive`, name and colour the object that it adds, and return that."""
    primitive(**options)
    obj = bpy.context.view_layer.objects.active
    obj.name, obj.color = name, colour
    return obj


def _add_box(
    name: str, colour: Sequence[float], center: Sequence[float], size: Sequence[float]
) -> Object:
    return _add(name, colour, bpy.ops.mesh.primitive_cube_add, size=1, location=center, scale=size)


def _add_walls() -> None:
    _add_box("Floor", _SLATE, (0, 0, -0.15), (14, 12, 0.3))
    _add_box("West Wall", _STONE, (-6.8, 0, 1.75), (0.4, 12, 3.5))
    wall = _add_box("North Wall", _STONE, (0.2, 5.8, 1.75), (13.6, 0.4, 3.5))
    doorway = _add_box("Doorway", _STONE, (2.5, 5.8, 1.0), (1.6, 1, 2.6))
    wall.modifiers.new("Doorway", "BOOLEAN").object = doorway
    doorway.hide_render = doorway.hide_viewport = True
    steps = _add_box("Stairs", _STONE, (-5.6, -1.5, 0.125), (2, 0.5, 0.25))
    flight = steps.modifiers.new("Flight", "ARRAY")
    flight.count, flight.relative_offset_displace = 8, (0, 1, 1)
    _add_box("Landing", _STONE, (-5.6, 3.925, 1.0), (2, 3.35, 2))


def _add_pillars() -> None:
    kit = bpy.data.collections.new("Pillar")
    cylinder = bpy.ops.mesh.primitive_cylinder_add
    shaft = _add("Shaft", _STONE, cylinder, vertices=12, radius=0.3, depth=3, location=(0, 0, 1.5))
    for part in (shaft, _add_box("Capital", _STONE, (0, 0, 3.1), (0.9, 0.9, 0.2))):
        part.users_collection[0].objects.unlink(part)
        kit.objects.link(part)
    for x in (-3, 0.5, 4.5):
        add = bpy.ops.object.collection_instance_add
        _add("Pillar", _STONE, add, collection=kit.name, location=(x, 3.6, 0))


def _add_props() -> None:
    _add_box("Plinth", _STONE, (-0.5, 0, 0.4), (1.4, 1.4, 0.8))
    monkey = bpy.ops.mesh.primitive_monkey_add
    statue = _add("Statue", _BRASS, monkey, location=(-0.5, 0, 1.8), rotation=(0, 0, 0.4))
    statue.modifiers.new("Smooth", "SUBSURF").levels = 2
    for center, angle in (((3.6, -0.6, 0.6), 0.3), ((4.7, 0.6, 0.6), -0.2), ((4.1, 0, 1.8), 0.9)):
        crate = _add_box("Crate", _WOOD, center, (1.2, 1.2, 1.2))
        crate.rotation_euler.z = angle
        crate.modifiers.new("Edges", "BEVEL").width = 0.08
    cylinder = bpy.ops.mesh.primitive_cylinder_add
    lying = (math.pi / 2, 0, 0.9)
    _add("Log", _WOOD, cylinder, radius=0.3, depth=2.4, location=(-2.6, -3.6, 0.3), rotation=lying)
    ball = bpy.ops.mesh.primitive_ico_sphere_add
    _add("Boulder", _STONE, ball, subdivisions=2, radius=0.7, location=(2, -3.6, 0.68))


def select(*prefixes: str) -> None:
    """Select only the objects whose names start with one of `prefixes`, leaving out colliders."""
    for each in bpy.context.view_layer.objects:
        each.select_set(each.name.startswith(prefixes) and each.hitscan.shape == "NONE")


def build_level() -> None:
    """Replace every object in the open file with the courtyard and its camera."""
    bpy.data.batch_remove(list(bpy.data.objects))
    _add_walls()
    _add_pillars()
    _add_props()
    camera = _add("Camera", _STONE, bpy.ops.object.camera_add, location=EYE)
    back = camera.location.copy() - type(camera.location)(TARGET)
    camera.rotation_euler, camera.data.lens = back.to_track_quat("Z", "Y").to_euler(), 38
    bpy.context.scene.camera = camera
    select()


def add_colliders() -> None:
    """Give the courtyard's crates, log, boulder and statue the colliders that suit them."""
    for prefix, shape in (
        ("Crate", "BOX"),
        ("Log", "CAPSULE"),
        ("Boulder", "SPHERE"),
        ("Statue", "HULL"),
    ):
        select(prefix)
        bpy.ops.hitscan.convert_to_colliders(shape=shape)
    select()
