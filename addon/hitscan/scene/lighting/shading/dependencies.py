"""Finding what an expression depends on: images, UV maps, attributes, and the object's place."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Euler

from .closures import ClosureReader
from .expressions import Expression, Operation, terms_of
from .node_graph import NodeGraph, Source

_IDENTITY = tuple(np.eye(4).ravel().tolist())

_NODE_LAYOUT = frozenset(each.identifier for each in bpy.types.Node.bl_rna.properties)
"""The properties that every node has, such as its location, of which none changes its result."""

_MAX_NESTING = 4
"""How deep a node's settings lie, at most: a curve's point is in a curve, which is in a mapping."""

_GENERATED_TEXTURES = frozenset(
    f"TEX_{kind}"
    for kind in ("BRICK", "CHECKER", "GABOR", "GRADIENT", "MAGIC", "NOISE", "VORONOI", "WAVE")
)
"""The nodes that take the generated coordinates if nothing is linked to their Vector."""

_WORLD_NODES = frozenset(
    {
        "BEVEL",
        "BUMP",
        "CAMERA",
        "NEW_GEOMETRY",
        "NORMAL_MAP",
        "TANGENT",
        "TEX_COORD",
        "VECT_TRANSFORM",
        "WIREFRAME",
    }
)
"""The nodes that depend on where a surface is in the world, unless they give a `SurfaceInput`."""


class SurfaceInput(NamedTuple):
    """A value of a mesh or of its object that a node reads."""

    kind: str
    """Of the mesh: "uv", "color", "attribute", "generated", "position" or "normal". Of the object:
    "world normal", "info" or "property"."""
    name: str = ""
    """Which UV map, attribute, output of Object Info or custom property. "" is the default one."""

    @property
    def is_of_object(self) -> bool:
        """Whether the value differs between the instances of one mesh."""
        return self.kind in {"world normal", "info", "property"}


def input_given_by(output: Any) -> SurfaceInput | None:
    """Return the value of the mesh or the object that an output socket gives, if it gives one."""
    node = output.node
    if node.type == "TEX_COORD":
        kinds = {"UV": "uv", "Generated": "generated", "Normal": "normal"}
        kind = "position" if output.name == "Object" and not node.object else kinds.get(output.name)
        return SurfaceInput(kind) if kind else None
    if node.type == "ATTRIBUTE":
        kind = "attribute" if node.attribute_type == "GEOMETRY" else "property"
        return SurfaceInput(kind, node.attribute_name)
    if node.type in {"UVMAP", "VERTEX_COLOR"}:
        is_uv = node.type == "UVMAP"
        return SurfaceInput("uv", node.uv_map) if is_uv else SurfaceInput("color", node.layer_name)
    if node.type == "OBJECT_INFO" and output.name != "Material Index":
        return SurfaceInput("info", output.name)
    is_normal = node.type == "NEW_GEOMETRY" and output.name == "Normal"
    return SurfaceInput("world normal") if is_normal else None


def implied_input(node: Any) -> SurfaceInput | None:
    """Return the coordinates that a texture node takes if nothing is linked to its Vector."""
    if node.type in _GENERATED_TEXTURES:
        return SurfaceInput("generated")
    return SurfaceInput("uv") if node.type == "TEX_IMAGE" else None


class ImageMapping(NamedTuple):
    """How an image lies on a mesh: by a UV map, and the 4 x 4 matrix of its Mapping nodes."""

    uv_map: SurfaceInput
    matrix: tuple[float, ...] = _IDENTITY

    @property
    def affine(self) -> Any:
        """The 2 x 3 matrix that takes (u, v, 1) to the image's coordinates."""
        return np.reshape(self.matrix, (4, 4))[:2, [0, 1, 3]]


def placement_of(image_output: Source, graph: NodeGraph) -> ImageMapping | None:
    """Return how an Image Texture node lies on a UV map, or None if it is not so plain."""
    node, groups, matrix = image_output.socket.node, image_output.groups, np.eye(4)
    own = node.texture_mapping
    if node.projection != "FLAT" or any([*own.translation, *own.rotation]) or set(own.scale) != {1}:
        return None
    while True:
        socket, groups, is_grey = graph.source_of(node.inputs[0], groups)
        if not socket.is_output:
            return ImageMapping(SurfaceInput("uv")) if node.type == "TEX_IMAGE" else None
        node, given = socket.node, input_given_by(socket)
        if given and given.kind == "uv" and not is_grey:
            return ImageMapping(given, tuple(matrix.ravel().tolist()))
        if is_grey or node.type != "MAPPING" or node.vector_type not in {"POINT", "TEXTURE"}:
            return None
        values: Any = [ClosureReader(graph).value_of(each, groups) for each in node.inputs[1:]]
        if not all(isinstance(each, np.ndarray) for each in values) or not values[2][:2].all():
            return None
        step = np.eye(4)
        step[:3, :3], step[:3, 3] = np.array(Euler(values[1]).to_matrix()) * values[2], values[0]
        matrix = matrix @ (step if node.vector_type == "POINT" else np.linalg.pinv(step))


def _settings_of(struct: Any, skipped: frozenset[str] = frozenset(), depth: int = 0) -> Any:
    """Return the values of a node's or a part's properties, as nested lists."""
    if isinstance(struct, bpy.types.Object):
        return np.array(struct.matrix_world).tolist()
    if isinstance(struct, bpy.types.ID):  # an image is told apart by its pixels
        return isinstance(struct, bpy.types.Image) or struct.session_uid
    if isinstance(struct, str | float | int | None) or depth > 2 * _MAX_NESTING:
        return struct
    if not isinstance(struct, bpy.types.bpy_struct):
        return [_settings_of(each, depth=depth + 1) for each in struct]
    names = (each.identifier for each in struct.bl_rna.properties)
    kept = (name for name in names if name not in skipped and name not in {"rna_type", "select"})
    return [_settings_of(getattr(struct, name), depth=depth + 1) for name in kept]


@dataclass
class Dependencies:
    """All that the value of an expression depends on."""

    inputs: set[SurfaceInput] = field(default_factory=set)
    images: list[Any] = field(default_factory=list)
    """The nodes that read an image."""
    placements: set[ImageMapping | None] = field(default_factory=set)
    """How each repeating image lies on a UV map. None stands for any other use of a UV map."""
    needs_mesh: bool = False
    """Whether it depends on anything of the mesh but its UV maps."""
    needs_world: bool = False
    """Whether it differs between the instances of one mesh."""
    description: list[Any] = field(default_factory=list)
    """Its nodes, settings and links, which differ if its value can, but for the images' pixels."""


def _note_input(found: Dependencies, given: SurfaceInput) -> None:
    found.inputs.add(given)
    found.needs_mesh |= given.kind != "uv"
    found.needs_world |= given.is_of_object


def _note_node(found: Dependencies, source: Source, graph: NodeGraph) -> Iterator[Source]:
    """Add what one node's output depends on by itself to `found`. Yield its inputs' sources."""
    node, name = source.socket.node, source.socket.name
    if node.type in {"TEX_IMAGE", "TEX_ENVIRONMENT"}:
        found.images.append(node)
    if node.type == "TEX_IMAGE" and (placement := placement_of(source, graph)):
        is_repeating = node.extension == "REPEAT" and getattr(node.image, "source", "") != "TILED"
        found.placements.add(placement if is_repeating else None)
        found.description.append(placement)
        _note_input(found, placement.uv_map)
        return
    given, sources = input_given_by(source.socket), []
    for socket in node.inputs:
        if socket.enabled and not (
            socket.name == "Normal" and node.type in {"FRESNEL", "LAYER_WEIGHT"}
        ):
            sources.append(graph.source_of(socket, source.groups))
            if socket.name == "Vector" and not sources[-1].socket.is_output:
                given = implied_input(node)
    if given:
        _note_input(found, given)
        found.placements.add(None)
    elif node.type in _WORLD_NODES and name != "Backfacing":
        found.needs_mesh = True
        found.needs_world |= name not in {"Parametric", "Pointiness", "Random Per Island"}
    yield from sources


def dependencies_of(expression: Expression, graph: NodeGraph) -> Dependencies:
    """Return all that the value of an expression depends on."""
    found, numbers, sources = Dependencies(), dict[Source, int](), list[Source]()

    def number_of(source: Source) -> int:
        if source not in numbers:
            numbers[source] = len(sources)
            sources.append(source)
        return numbers[source]

    terms = terms_of(expression)
    places = {id(term): place for place, term in enumerate(terms)}
    for term in terms:
        if isinstance(term, Operation):
            found.description.append((term.name, places[id(term.first)], places[id(term.second)]))
        else:
            found.description.append(number_of(term) if isinstance(term, Source) else term.tolist())
    for source in sources:  # it grows as it is read
        socket, node = source.socket, source.socket.node
        found.description.append(
            (source.is_grey, _settings_of(getattr(socket, "default_value", 0)))
        )
        if socket.is_output:
            inputs = [number_of(each) for each in _note_node(found, source, graph)]
            settings = _settings_of(node, _NODE_LAYOUT)
            found.description.append((node.bl_idname, socket.identifier, settings, inputs))
    return found
