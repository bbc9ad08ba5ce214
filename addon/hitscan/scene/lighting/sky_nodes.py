"""A sky as a world. It is Blender's own Hosek/Wilkie node, so it renders without Hitscan."""

import math
from typing import Any

import bpy
from bpy.types import Object, World

from ...core.lighting import Sky, SunLight
from ...core.settings import DISC_EDGE

DISC = "Hitscan Sun Disc"
_NAME, _GAP, _EDGE = "Hitscan Sky", "Hitscan Sun Direction", "Hitscan Sun Edge"
_LEAST_RADIUS = 0.004
"""Radians. In float32, a smaller disc's edge has too few cosines."""
_LEAST_SHINING = 0.03
"""The same, of the disc that lights the scene: Cycles' map of the world misses a smaller one."""


def _solid_angle(radius: float) -> float:
    """Of the disc, with its soft edge, which is a smoothstep in the cosine."""
    return math.tau * (1 - sum(_edge_cosines(radius)) / 2)


def _edge_cosines(radius: float) -> list[float]:
    return [math.cos(radius * (1 + side * DISC_EDGE)) for side in (1, -1)]


def _follow(target: Any, path: str, lamp: Object) -> None:
    """Drive a vector by a lamp's Z axis. An average needs no Python, so it always runs."""
    for axis, curve in enumerate(target.driver_add(path)):
        curve.driver.type, variable = "AVERAGE", curve.driver.variables.new()
        variable.targets[0].id, variable.targets[0].data_path = lamp, f"matrix_world[2][{axis}]"


class _Tree:
    def __init__(self, world: World) -> None:
        self._tree = world.node_tree
        self._tree.animation_data_clear()
        self._tree.nodes.clear()

    def add(self, kind: str, place: tuple[int, int], *sources: Any, **settings: Any) -> Any:
        """A node whose first inputs are given: each another node's output, or a value."""
        node: Any = self._tree.nodes.new(f"ShaderNode{kind}")
        for name, value in (settings | {"location": (220 * place[0], -260 * place[1])}).items():
            setattr(node, name, value)
        for socket, source in zip(node.inputs, sources, strict=False):
            if isinstance(source, bpy.types.NodeSocket):
                self._tree.links.new(source, socket)
            elif source is not None:
                socket.default_value = source
        return node


def _glow(tree: _Tree, cosine: Any, sun: SunLight, least_radius: float, row: int) -> Any:
    """The edge's node and the Background of a disc. At any size, it has the sun's strength."""
    radius = max(sun.angle / 2, least_radius)
    ranges = *_edge_cosines(radius), 0, sun.strength / _solid_angle(radius)
    edge = tree.add("MapRange", (-3, row), cosine, *ranges, interpolation_type="SMOOTHSTEP")
    return edge, tree.add("Background", (-2, row), (*sun.color, 1), edge.outputs[0])


def _add_disc(tree: _Tree, sun: SunLight, lamp: Object | None) -> Any:
    """One for the camera; and unless a lamp does that, one that lights the scene."""
    view = tree.add("TexCoord", (-5, 1)).outputs["Generated"]
    toward = tree.add(
        "VectorMath", (-5, 2), sun.direction.tolist(), operation="NORMALIZE", name=_GAP
    )
    gap = tree.add("VectorMath", (-4, 1), view, toward.outputs[0], operation="DOT_PRODUCT")
    seen, shining = _glow(tree, gap.outputs["Value"], sun, _LEAST_RADIUS, 1)[1].outputs[0], None
    if lamp is None:
        edge, disc = _glow(tree, gap.outputs["Value"], sun, _LEAST_SHINING, 2)
        edge.name, disc.name, shining = _EDGE, DISC, disc.outputs[0]
    else:
        _follow(toward.inputs[0], "default_value", lamp)
    is_seen = tree.add("LightPath", (-2, 3)).outputs["Is Camera Ray"]
    return tree.add("MixShader", (-1, 1), is_seen, shining, seen).outputs[0]


def disc_of(node: Any) -> SunLight:
    """The sun that a `DISC` node shows."""
    nodes = node.id_data.nodes
    _, outer, inner, _, radiance = (each.default_value for each in nodes[_EDGE].inputs[:5])
    radius = (math.acos(outer) + math.acos(inner)) / 2
    return SunLight(
        nodes[_GAP].inputs[0].default_value,
        radiance * _solid_angle(radius),
        2 * radius,
        color=node.inputs[0].default_value[:3],
    )


def make_world(sky: Sky, lamp: Object | None, former: World | None) -> World:
    """One that follows a lamp, whose light its disc then leaves to it. An earlier sky is reused."""
    is_reused = former is not None and former.name.startswith(_NAME) and not former.library
    world = former if is_reused else bpy.data.worlds.new(_NAME)
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    tree = _Tree(world)
    texture = tree.add(
        "TexSky",
        (-3, 0),
        sky_type="HOSEK_WILKIE",
        sun_direction=sky.sun_direction.tolist(),
        turbidity=sky.turbidity,
        ground_albedo=sky.ground_albedo,
    )
    light = tree.add("Background", (-2, 0), texture.outputs[0]).outputs[0]
    if lamp is not None:
        _follow(texture, "sun_direction", lamp)
    if sky.disc:
        light = tree.add("AddShader", (0, 0), light, _add_disc(tree, sky.disc, lamp)).outputs[0]
    tree.add("OutputWorld", (1, 0), light)
    return world
