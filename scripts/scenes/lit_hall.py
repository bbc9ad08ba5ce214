"""A hall of linked kit pieces, lit by a low sun, the sky and a glowing panel, for lightmaps."""

import itertools
import math
from typing import Any

import bpy
from bpy.types import Material, Object

from . import demo_kit

_TILE, _HEIGHT, _THICKNESS = 2.0, 3.4, 0.2
_COLUMNS, _ROWS = 4, 5
_Box = tuple[tuple[float, float, float], tuple[float, float, float]]
"""A box as (centre, size)."""


def plain_material(name: str, colour: tuple[float, ...], glow: float = 0) -> Material:
    """Return a new matt material, which may glow in its own colour."""
    material = bpy.data.materials.new(name)
    material.diffuse_color = *colour[:3], 1
    if material.node_tree is None:
        material.use_nodes = True
    inputs: Any = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = inputs["Emission Color"].default_value = *colour[:3], 1
    inputs["Emission Strength"].default_value, inputs["Roughness"].default_value = glow, 1
    return material


def mesh_of_boxes(name: str, material: Material, *boxes: _Box) -> bpy.types.Mesh:
    """Return a new mesh of some boxes."""
    signs = list(itertools.product((-0.5, 0.5), repeat=3))
    sides = (0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)
    vertices = [
        [middle + sign * length for middle, length, sign in zip(*box, corner, strict=True)]
        for box in boxes
        for corner in signs
    ]
    faces = [[8 * number + each for each in side] for number in range(len(boxes)) for side in sides]
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(vertices, [], faces)
    mesh.shade_flat()
    mesh.materials.append(material)
    return mesh


def place_copy(data: Any, location: tuple[float, ...], turn: float = 0) -> Object:
    """Add an object that uses `data`, turned about the vertical, and return it."""
    placed = bpy.data.objects.new(data.name, data)
    placed.location, placed.rotation_euler.z = location, turn
    bpy.context.collection.objects.link(placed)
    return placed


def _build_shell() -> None:
    """Lay the floor, the ceiling and the walls. The wall at -X has windows."""
    plaster, teal = (
        plain_material("Plaster", (0.8, 0.77, 0.7)),
        plain_material("Teal", (0.08, 0.42, 0.45)),
    )
    slab = (0, 0, -_THICKNESS / 2), (_TILE, _TILE, _THICKNESS)
    panel = (0, 0, _HEIGHT / 2), (_TILE, _THICKNESS, _HEIGHT)
    floor = mesh_of_boxes("Floor", plain_material("Terracotta", (0.72, 0.3, 0.12)), slab)
    ceiling = mesh_of_boxes("Ceiling", plaster, slab, ((0, 0, -0.32), (_TILE, 0.22, 0.24)))
    wall, painted = (
        mesh_of_boxes("Wall", plaster, panel),
        mesh_of_boxes("Painted Wall", teal, panel),
    )
    window = mesh_of_boxes(
        "Window",
        plaster,
        *(((x, 0, _HEIGHT / 2), (0.4, _THICKNESS, _HEIGHT)) for x in (-0.8, 0.8)),
        ((0, 0, 0.35), (1.2, _THICKNESS, 0.7)),
        ((0, 0, _HEIGHT - 0.3), (1.2, _THICKNESS, 0.6)),
    )
    xs, ys = ([(n + 0.5 - count / 2) * _TILE for n in range(count)] for count in (_COLUMNS, _ROWS))
    side, end = (count * _TILE / 2 + _THICKNESS / 2 for count in (_COLUMNS, _ROWS))
    for x, y in itertools.product(xs, ys):
        place_copy(floor, (x, y, 0))
        place_copy(ceiling, (x, y, _HEIGHT + _THICKNESS))
    for x in xs:
        place_copy(painted, (x, end, 0))
        place_copy(wall, (x, -end, 0))
    for y in ys:
        place_copy(window, (-side, y, 0), math.pi / 2)
        place_copy(wall, (side, y, 0), math.pi / 2)
    glow = mesh_of_boxes(
        "Panel", plain_material("Glow", (1, 0.75, 0.4), 14), ((0, 0, 0), (0.06, 0.9, 0.3))
    )
    place_copy(glow, (side - 0.14, 3, 2.2))


def _furnish() -> None:
    spots = {
        "Table": [(0.6, 1.4)],
        "Stool": [(-0.1, 0.3), (1.2, 0.2), (0.6, 2.5)],
        "Barrel": [(3.3, 4.3), (2.35, 4.4), (3.4, 0.6)],
        "Crate": [(-3.2, 4.2), (-2.3, 4.4)],
        "Arch": [(0, 4.6)],
    }
    for name, places in spots.items():
        prop = demo_kit.add_prop(name)
        prop.data.materials.append(plain_material(name, prop.color[:]))
        prop.data.name, prop.location = name, (*places[0], 0)
        for x, y in places[1:]:
            place_copy(prop.data, (x, y, 0), x)


def build_hall() -> None:
    """Replace every object in the open file with the hall, and set its sky."""
    bpy.data.batch_remove(list(bpy.data.objects))
    _build_shell()
    _furnish()
    sun: Any = bpy.data.lights.new("Sun", "SUN")
    sun.energy, sun.angle, sun.color = 14, 0.03, (1, 0.93, 0.8)
    place_copy(sun, (-8, 0, 6)).rotation_euler = 0, math.radians(-60), 0.35
    bpy.context.view_layer.update()
    bpy.ops.hitscan.set_sky()
    bpy.ops.object.select_all(action="DESELECT")
