"""A kit of six props, built from primitives, for the screenshots in the docs."""

import itertools
import math
from collections.abc import Callable

import bpy
from bpy.types import Object

_STONE, _WOOD = (0.62, 0.6, 0.56, 1), (0.62, 0.38, 0.18, 1)
_BRASS, _CLAY = (0.9, 0.65, 0.15, 1), (0.7, 0.3, 0.22, 1)


def _add_box(center: tuple[float, ...], size: tuple[float, ...], tilt: float = 0) -> None:
    bpy.ops.mesh.primitive_cube_add(size=1, location=center, scale=size, rotation=(0, tilt, 0))


def _table() -> None:
    _add_box((0, 0, 0.95), (2, 1.1, 0.1))
    for x, y in itertools.product((-0.85, 0.85), (-0.42, 0.42)):
        _add_box((x, y, 0.45), (0.14, 0.14, 0.9))


def _stool() -> None:
    bpy.ops.mesh.primitive_cylinder_add(radius=0.4, depth=0.1, location=(0, 0, 0.65))
    for x, y in itertools.product((-0.2, 0.2), repeat=2):
        _add_box((x, y, 0.3), (0.09, 0.09, 0.6))


def _arch() -> None:
    for x in (-0.9, 0.9):
        _add_box((x, 0, 0.8), (0.4, 0.5, 1.6))
    for angle in (math.pi * (step + 0.5) / 5 for step in range(5)):
        _add_box((0.9 * math.cos(angle), 0, 1.6 + 0.9 * math.sin(angle)), (0.4, 0.5, 0.66), -angle)


def _barrel() -> None:
    bpy.ops.mesh.primitive_cylinder_add(radius=0.42, depth=1.1, location=(0, 0, 0.55))
    for z in (0.25, 0.85):
        bpy.ops.mesh.primitive_cylinder_add(radius=0.44, depth=0.08, location=(0, 0, z))


def _bust() -> None:
    _add_box((0, 0, 0.2), (0.7, 0.7, 0.4))
    bpy.ops.mesh.primitive_monkey_add(size=1.1, location=(0, 0, 0.9))


def _crate() -> None:
    _add_box((0, 0, 0.35), (0.7, 0.7, 0.7))


_PROPS: dict[str, tuple[Callable[[], None], tuple[float, ...]]] = {
    "Stool": (_stool, _WOOD),
    "Table": (_table, _WOOD),
    "Barrel": (_barrel, _CLAY),
    "Bust": (_bust, _BRASS),
    "Arch": (_arch, _STONE),
    "Crate": (_crate, _WOOD),
}


def add_prop(name: str) -> Object:
    """Add the kit's prop called `name` as one mesh object standing on the origin, and return it."""
    build, colour = _PROPS[name]
    existing = set(bpy.data.objects)
    build()
    for each in bpy.context.view_layer.objects:
        each.select_set(each not in existing)
    if len(bpy.context.selected_objects) > 1:
        bpy.ops.object.join()
    bpy.ops.object.transform_apply()
    prop = bpy.context.view_layer.objects.active
    prop.name, prop.color = name, colour
    return prop


def build_kit() -> None:
    """Replace every object in the open file with the kit's props, in two rows."""
    bpy.data.batch_remove(list(bpy.data.objects))
    for index, name in enumerate(_PROPS):
        add_prop(name).location = 2.3 * (index % 3 - 1), 2.6 * (index // 3), 0
