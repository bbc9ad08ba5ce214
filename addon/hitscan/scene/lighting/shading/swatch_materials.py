"""Temporary copies of materials that glow with one of their own quantities, for Cycles to bake.

The swatches of many objects are joined in one mesh. So in a copy, whatever a node would read from
the mesh or its object comes from an attribute of that joined mesh instead.
"""

from typing import Any

import bpy
import numpy as np

from .closures import BOUNCED_RAY, ClosureReader
from .dependencies import SurfaceInput, implied_input, input_given_by
from .expressions import Expression, Operation, terms_of
from .node_graph import NodeGraph, Source, group_output, is_group, surface_socket

_SOCKET_TYPES = {"RGBA": "NodeSocketColor", "VECTOR": "NodeSocketVector"}
_NEGLIGIBLE = np.full(3, 1e-20)


class SwatchMaterials:
    """A maker of such copies. Its caller removes all that it appends to `made`."""

    def __init__(self, made: list[Any], target: bpy.types.Image) -> None:
        self._made, self._target = made, target
        self._groups: dict[Any, Any] = {}
        self._names: dict[SurfaceInput, str] = {}

    def attribute_name(self, given: SurfaceInput) -> str:
        """Return the name of the joined mesh's attribute from which the copies read an input."""
        return self._names.setdefault(given, f"Hitscan {len(self._names)}")

    def _attribute_node(self, tree: Any, given: SurfaceInput) -> Any:
        node = tree.nodes.new("ShaderNodeAttribute")
        node.attribute_name = self.attribute_name(given)
        return node

    def _stand_in(self, tree: Any, output: Any) -> Any:
        """Return a new socket to be used in place of an output, or None if that will do."""
        if output.node.type == "LIGHT_PATH" or (output.node.type, output.name) == (
            "AMBIENT_OCCLUSION",
            "AO",
        ):
            value = tree.nodes.new("ShaderNodeValue").outputs[0]
            value.default_value = output.name in BOUNCED_RAY or output.name == "AO"
            return value
        if (given := input_given_by(output)) is None:
            return None
        color, vector, factor, alpha = self._attribute_node(tree, given).outputs
        if output.name == "Alpha" and given.kind != "info":
            return alpha
        return {"RGBA": color, "VECTOR": vector}.get(output.type, factor)

    def _rewire(self, tree: Any) -> list[Any]:
        """Make one copied tree read attributes. Return the new copies of its node groups."""
        tree.animation_data_clear()
        nodes, copies = [*tree.nodes], []
        for output, socket in [
            (e.from_socket, e.to_socket) for e in tree.links if e.is_valid and not e.is_muted
        ]:
            if not output.node.mute and (stand_in := self._stand_in(tree, output)):
                tree.links.new(stand_in, socket)
        for node in nodes:
            if (given := implied_input(node)) and not node.inputs["Vector"].is_linked:
                tree.links.new(self._attribute_node(tree, given).outputs[1], node.inputs["Vector"])
            elif node.type == "AMBIENT_OCCLUSION":
                node.mute = True  # the swatches lie across one another
            elif is_group(node) and node.node_tree:
                if node.node_tree not in self._groups:
                    copies.append(node.node_tree.copy())
                    self._made.append(copies[-1])
                    self._groups[node.node_tree] = copies[-1]
                node.node_tree = self._groups[node.node_tree]
        return copies

    def copy_of(self, material: bpy.types.Material, quantity: str) -> Any:
        """Return a copy of a material whose emission is its "color", "emission" or "alpha"."""
        copy: Any = material.copy()
        self._made.append(copy)
        tree, trees = copy.node_tree, [copy.node_tree]
        while trees:
            trees += self._rewire(trees.pop())
        surface = surface_socket(copy)
        shading = ClosureReader(NodeGraph()).shading_of(surface)
        expression = getattr(shading, quantity)
        if not isinstance(shading.alpha, np.ndarray):
            # Cycles multiplies an image's colour by its alpha, unless that alpha is used too.
            expression = Operation(
                "ADD", expression, Operation("MULTIPLY", shading.alpha, _NEGLIGIBLE)
            )
        emission = tree.nodes.new("ShaderNodeEmission")
        _feed(tree, _build_nodes(tree, expression), emission.inputs["Color"])
        for link in [each for each in tree.links if each.to_node == surface.node]:
            tree.links.remove(link)
        tree.links.new(emission.outputs[0], surface)
        copy.cycles.emission_sampling = "NONE"
        target = tree.nodes.new("ShaderNodeTexImage")
        target.image, target.select, tree.nodes.active = self._target, True, target
        return copy


def _feed(tree: Any, value: Any, socket: Any) -> None:
    """Give an input socket an RGB value, or link an output socket to it."""
    if isinstance(value, np.ndarray):
        socket.default_value[:3] = value.tolist()
    else:
        tree.links.new(value, socket)


def _lead_out(tree: Any, source: Source) -> Any:
    """Return a socket of the material's own tree that has a source's value, by adding outputs."""
    socket = source.socket
    for group in reversed(source.groups):
        inner, kind = group.node_tree, _SOCKET_TYPES.get(socket.type, "NodeSocketFloat")
        name = f"Hitscan {len(group.outputs)}"
        inner.interface.new_socket(name, in_out="OUTPUT", socket_type=kind)
        inner.links.new(socket, group_output(inner).inputs[name])
        socket = group.outputs[name]
    if not source.is_grey:
        return socket
    to_number = tree.nodes.new("ShaderNodeMath")
    to_number.inputs[1].default_value = 0
    tree.links.new(socket, to_number.inputs[0])
    return to_number.outputs[0]


def _build_nodes(tree: Any, expression: Expression) -> Any:
    """Add the nodes that compute an expression. Return their output, or a known value itself."""
    results: dict[int, Any] = {}
    for term in terms_of(expression):
        if isinstance(term, Operation):
            node = tree.nodes.new("ShaderNodeVectorMath")
            node.operation = term.name
            _feed(tree, results[id(term.first)], node.inputs[0])
            _feed(tree, results[id(term.second)], node.inputs[1])
            results[id(term)] = node.outputs[int(term.name == "DOT_PRODUCT")]
        else:
            results[id(term)] = _lead_out(tree, term) if isinstance(term, Source) else term
    return results[id(expression)]
