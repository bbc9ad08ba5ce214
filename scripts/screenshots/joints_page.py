"""The screenshot for the page on joints: a ball on a chain breaks through a glued wall."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import bpy

_ROWS, _COLUMNS, _LINKS = 9, 10, 14
_BRICK = 0.6, 0.3, 0.35
_PIVOT, _SLOPE, _LINK_LENGTH = (0, -0.4, 6.4), math.radians(70), 0.3


def _added(colour: tuple[float, float, float]) -> bpy.types.Object:
    bpy.context.object.color = *colour, 1
    return bpy.context.object


def _select(objects: list[bpy.types.Object]) -> None:
    for each in bpy.context.scene.objects:
        each.select_set(each in objects)


def _build_wall() -> None:
    bpy.ops.mesh.primitive_plane_add(size=40)
    props = [_added((0.3, 0.32, 0.3))]
    for row, column in itertools.product(range(_ROWS), range(_COLUMNS)):
        place = (column - _COLUMNS / 2 + row % 2 / 2) * _BRICK[0], 0, (row + 0.5) * _BRICK[2]
        bpy.ops.mesh.primitive_cube_add(size=0.99, location=place, scale=_BRICK)
        props.append(_added((0.5, 0.42, 0.36)))
    _select(props)
    bpy.ops.hitscan.glue()


def _along_chain(distance: float) -> tuple[float, float, float]:
    x, y, z = _PIVOT
    return x, y - distance * math.sin(_SLOPE), z - distance * math.cos(_SLOPE)


def _build_ball() -> None:
    props = []
    for number in range(_LINKS):
        bpy.ops.mesh.primitive_cylinder_add(
            vertices=8,
            radius=0.05,
            depth=0.9 * _LINK_LENGTH,
            location=_along_chain((number + 0.5) * _LINK_LENGTH),
            rotation=(-_SLOPE, 0, 0),
        )
        props.append(_added((0.25, 0.25, 0.28)))
    bpy.ops.mesh.primitive_uv_sphere_add(
        radius=0.5, location=_along_chain(_LINKS * _LINK_LENGTH + 0.5)
    )
    bpy.ops.object.shade_smooth()
    _select([*props, _added((0.15, 0.15, 0.18))])
    bpy.ops.hitscan.chain()


def play(user: Any) -> Iterator[None]:
    """Take the screenshot."""
    with user.in_viewport():
        bpy.ops.object.select_all(action="SELECT")
        bpy.ops.object.delete()
        _build_wall()
        _build_ball()
        _select([])
        bpy.context.view_layer.objects.active = bpy.data.objects["Cube.glue"]
        bpy.ops.hitscan.step(frames=34)
        bpy.context.scene.hitscan.show_colliders = False
    user.show_colours()
    yield from user.show_panels("Physics", "Joints")
    yield from user.look((6, -8, 4), (1, 0.5, 2.4))
    yield from user.screenshot("joints")
