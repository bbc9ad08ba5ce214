"""Building Geometry Nodes trees. Importing this module does not load the core."""

from typing import Any

import bpy
from bpy.types import Object


class TreeBuilder:
    """A new node tree with one geometry input and one output, laid out from left to right."""

    def __init__(self, name: str) -> None:
        trees: Any = bpy.data.node_groups
        self.tree = trees.new(name, "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            self.tree.interface.new_socket(
                "Geometry", in_out=side, socket_type="NodeSocketGeometry"
            )
        self.geometry = self.add("NodeGroupInput")[0]

    def add(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        """Add a node, link or set its inputs by name or by index, and return its outputs."""
        node = self.tree.nodes.new(kind)
        column, row = divmod(len(self.tree.nodes), 3)
        node.location = 220 * column, -260 * row
        for name, value in settings.items():
            setattr(node, name, value)
        for key, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node.outputs

    def math(self, operation: str, *operands: Any) -> Any:
        """Return the result of a Math node."""
        return self.add("ShaderNodeMath", dict(enumerate(operands)), operation=operation)[0]

    def attribute(self, name: str, data_type: str = "FLOAT4X4") -> Any:
        """Return the field of a named attribute."""
        return self.add("GeometryNodeInputNamedAttribute", {"Name": name}, data_type=data_type)[0]

    def index(self) -> Any:
        """Return the field of each element's index."""
        return self.add("GeometryNodeInputIndex")[0]

    def same_index(self, geometry: Any, matrices: Any, domain: str = "POINT") -> Any:
        """Return the field of the matrix that the element of the same index has in a geometry."""
        inputs = {"Geometry": geometry, "Value": matrices, "Index": self.index()}
        return self.add("GeometryNodeSampleIndex", inputs, data_type="FLOAT4X4", domain=domain)[0]

    def geometry_of(self, source: Object, *, as_instance: bool = False) -> Any:
        """Return an object's geometry, in its own space."""
        inputs = {"Object": source, "As Instance": as_instance}
        return self.add("GeometryNodeObjectInfo", inputs)["Geometry"]

    def instance_count(self, geometry: Any) -> Any:
        """Return the number of a geometry's outermost instances."""
        sizes = self.add("GeometryNodeAttributeDomainSize", {0: geometry}, component="INSTANCES")
        return sizes["Instance Count"]

    def placed(self, instances: Any, matrices: Any, selection: Any = True) -> Any:
        """Return instances with new matrices."""
        inputs = {"Instances": instances, "Selection": selection, "Transform": matrices}
        return self.add("GeometryNodeSetInstanceTransform", inputs)[0]

    def finish(self, *geometries: Any) -> Any:
        """Make some geometries, joined, the output, and return the tree."""
        output = geometries[0]
        if len(geometries) > 1:
            output = self.add("GeometryNodeJoinGeometry")[0]
            for each in geometries:
                self.tree.links.new(each, output.node.inputs[0])
        self.add("NodeGroupOutput", {0: output})
        return self.tree
