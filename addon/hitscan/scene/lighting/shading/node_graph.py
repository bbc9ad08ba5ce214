"""Following the links of a shader tree through reroutes, muted nodes and node groups."""

from typing import Any, NamedTuple

import bpy


def incoming_link(socket: Any) -> Any:
    """Return the link that feeds an input socket, skipping reroute nodes, or None.

    A link that is muted, or that closes a loop of nodes, feeds nothing.
    """
    while True:
        link = next((each for each in socket.links if each.is_valid and not each.is_muted), None)
        if link is None or link.from_node.type != "REROUTE":
            return link
        socket = link.from_node.inputs[0]


def surface_socket(owner: Any) -> Any:
    """Return the Surface socket of a material's or world's Cycles output node, or None."""
    tree = owner.node_tree if bpy.app.version >= (5, 0) or owner.use_nodes else None
    output = tree and tree.get_output_node("CYCLES")
    return output.inputs["Surface"] if output else None


def is_volume(material: Any) -> bool:
    """Return whether a material has a volume and no surface. None is a surface."""
    socket = material and surface_socket(material)
    return bool(socket and not socket.is_linked and socket.node.inputs["Volume"].is_linked)


def group_output(tree: Any) -> Any:
    """Return the active Group Output node of a node group, or None."""
    outputs = [each for each in tree.nodes if each.type == "GROUP_OUTPUT"]
    return next((each for each in outputs if each.is_active_output), next(iter(outputs), None))


def is_group(node: Any) -> bool:
    """Return whether a node is a node group, which includes the custom ones of add-ons."""
    return hasattr(node, "node_tree")


def _with_identifier(sockets: Any, identifier: str) -> Any:
    return next((each for each in sockets if each.identifier == identifier), None)


class Source(NamedTuple):
    """Where an input's value comes from: an output of a node, or an input that has no link."""

    socket: Any
    groups: tuple[Any, ...]
    """The group nodes that it lies inside, outermost first."""
    is_grey: bool = False
    """Whether a colour or a vector is turned into one number on its way."""


class NodeGraph:
    """An index of the links of shader trees. It is valid until a link changes."""

    def __init__(self) -> None:
        self._feeders: dict[Any, dict[Any, Any]] = {}

    def _feeder(self, socket: Any) -> Any:
        """Return the output that is linked to an input, or None."""
        tree = socket.id_data
        if tree not in self._feeders:
            links = (each for each in tree.links if each.is_valid and not each.is_muted)
            self._feeders[tree] = {each.to_socket: each.from_socket for each in links}
        return self._feeders[tree].get(socket)

    def source_of(self, socket: Any, groups: tuple[Any, ...]) -> Source:
        """Return the source of an input socket that lies inside the group nodes `groups`."""
        holder, is_scalar = Source(socket, groups), socket.type == "VALUE"
        while socket is not None and (output := self._feeder(socket)) is not None:
            node = output.node
            if node.mute or node.type == "REROUTE":
                passed = (e.from_socket for e in node.internal_links if e.to_socket == output)
                socket = node.inputs[0] if node.type == "REROUTE" else next(passed, None)
                continue
            if node.type == "GROUP_INPUT" and groups:
                socket, groups = _with_identifier(groups[-1].inputs, output.identifier), groups[:-1]
            elif is_group(node):
                inner = node.node_tree and group_output(node.node_tree)
                socket = _with_identifier(inner.inputs, output.identifier) if inner else None
                groups = *groups, node
            else:
                return Source(output, groups, is_scalar and output.type != "VALUE")
            if socket is not None:
                is_scalar |= socket.type == "VALUE"
                holder = Source(socket, groups, is_scalar and socket.type != "VALUE")
        return holder
