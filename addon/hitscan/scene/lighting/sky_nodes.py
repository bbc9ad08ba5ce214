"""Building a Blender world for a sky from the Hosek/Wilkie node, which renders without Hitscan."""

import math
from typing import Any

import bpy
from bpy.types import Object, World

from ...core.lighting import Sky, SunLight
from ...core.settings import SUN_DISC_FALLOFF

SUN_DISC_NODE = "Hitscan Sun Disc"
"""The name of the Background node of the sun disc that lights the scene."""
_WORLD_NAME = "Hitscan Sky"
_DIRECTION_NODE = "Hitscan Sun Direction"
_EDGE_NODE = "Hitscan Sun Edge"
_MIN_VISIBLE_RADIUS = 0.004
"""The visible disc's smallest angular radius, in radians: float32 cosines resolve no less."""
_MIN_LIGHTING_RADIUS = 0.03
"""The smallest angular radius, in radians, of the disc that lights the scene.

Cycles' importance map of the world misses a smaller one.
"""


def _solid_angle(radius: float) -> float:
    """Return the solid angle of a sun disc with an angular radius and a soft edge.

    The edge is a smoothstep in the cosine, so the solid angle is 2 pi (1 - the mean edge cosine).
    """
    return math.tau * (1 - sum(_edge_cosines(radius)) / 2)


def _edge_cosines(radius: float) -> list[float]:
    """Return the cosines of the outer and inner angular radius of a sun disc's soft edge."""
    return [math.cos(radius * (1 + side * SUN_DISC_FALLOFF)) for side in (1, -1)]


def _drive_by_lamp(target: Any, path: str, lamp: Object) -> None:
    """Add drivers that set a vector property to a lamp's Z axis.

    They are of type Average, which needs no Python, so they run even when scripts are disabled.
    """
    for axis, curve in enumerate(target.driver_add(path)):
        curve.driver.type, variable = "AVERAGE", curve.driver.variables.new()
        variable.targets[0].id, variable.targets[0].data_path = lamp, f"matrix_world[2][{axis}]"


class _NodeTreeBuilder:
    """Empties a world's node tree, and builds a new one node by node."""

    def __init__(self, world: World) -> None:
        self._tree = world.node_tree
        self._tree.animation_data_clear()
        self._tree.nodes.clear()

    def add(self, kind: str, cell: tuple[int, int], *sources: Any, **settings: Any) -> Any:
        """Add and return a `ShaderNode<kind>` at a (column, row), with attributes from `settings`.

        `sources` fill its first inputs. Each is an output socket to link, a value, or None to skip
        the input.
        """
        node: Any = self._tree.nodes.new(f"ShaderNode{kind}")
        for name, value in (settings | {"location": (220 * cell[0], -260 * cell[1])}).items():
            setattr(node, name, value)
        for socket, source in zip(node.inputs, sources, strict=False):
            if isinstance(source, bpy.types.NodeSocket):
                self._tree.links.new(source, socket)
            elif source is not None:
                socket.default_value = source
        return node


def _add_disc_emission(
    tree: _NodeTreeBuilder, cosine: Any, sun: SunLight, min_radius: float, row: int
) -> Any:
    """Add the nodes of a sun disc, and return (its edge's Map Range node, its Background node).

    `cosine` is the socket with the cosine of the angle to the sun. At any radius, the disc gives
    the sun's strength.
    """
    radius = max(sun.angle / 2, min_radius)
    ranges = *_edge_cosines(radius), 0, sun.strength / _solid_angle(radius)
    edge = tree.add("MapRange", (-3, row), cosine, *ranges, interpolation_type="SMOOTHSTEP")
    return edge, tree.add("Background", (-2, row), (*sun.color, 1), edge.outputs[0])


def _add_disc(tree: _NodeTreeBuilder, sun: SunLight, lamp: Object | None) -> Any:
    """Add a sun disc for camera rays, and return the output socket.

    If there is no sun `lamp`, a second disc lights the scene.
    """
    view = tree.add("TexCoord", (-5, 1)).outputs["Generated"]
    direction = tree.add(
        "VectorMath", (-5, 2), sun.direction.tolist(), operation="NORMALIZE", name=_DIRECTION_NODE
    )
    dot = tree.add("VectorMath", (-4, 1), view, direction.outputs[0], operation="DOT_PRODUCT")
    visible = _add_disc_emission(tree, dot.outputs["Value"], sun, _MIN_VISIBLE_RADIUS, 1)[
        1
    ].outputs[0]
    lighting = None
    if lamp is None:
        edge, disc = _add_disc_emission(tree, dot.outputs["Value"], sun, _MIN_LIGHTING_RADIUS, 2)
        edge.name, disc.name, lighting = _EDGE_NODE, SUN_DISC_NODE, disc.outputs[0]
    else:
        _drive_by_lamp(direction.inputs[0], "default_value", lamp)
    is_camera_ray = tree.add("LightPath", (-2, 3)).outputs["Is Camera Ray"]
    return tree.add("MixShader", (-1, 1), is_camera_ray, lighting, visible).outputs[0]


def read_sun_disc(node: Any) -> SunLight:
    """Return the sun light that a `SUN_DISC_NODE` and the nodes that feed it represent."""
    nodes = node.id_data.nodes
    _, outer, inner, _, radiance = (each.default_value for each in nodes[_EDGE_NODE].inputs[:5])
    radius = (math.acos(outer) + math.acos(inner)) / 2
    return SunLight(
        nodes[_DIRECTION_NODE].inputs[0].default_value,
        radiance * _solid_angle(radius),
        2 * radius,
        color=node.inputs[0].default_value[:3],
    )


def make_sky_world(sky: Sky, lamp: Object | None, previous: World | None) -> World:
    """Return a Blender world that shows `sky`, reusing `previous` if it is a local Hitscan sky.

    If a sun `lamp` is given, the sky follows its direction, and the disc is visible but lights
    nothing.
    """
    is_reused = (
        previous is not None and previous.name.startswith(_WORLD_NAME) and not previous.library
    )
    world = previous if is_reused else bpy.data.worlds.new(_WORLD_NAME)
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    tree = _NodeTreeBuilder(world)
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
        _drive_by_lamp(texture, "sun_direction", lamp)
    if sky.disc:
        light = tree.add("AddShader", (0, 0), light, _add_disc(tree, sky.disc, lamp)).outputs[0]
    tree.add("OutputWorld", (1, 0), light)
    return world
