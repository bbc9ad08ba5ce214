"""The Geometry Nodes trees that number an object's instances, and that show them where they fell.

Each goes in a modifier of its own, after the artist's. Importing this does not load the core.
"""

from typing import Any

import bpy
from bpy.types import Object

START, POSE, SOURCE = "hitscan_start", "hitscan_pose", "hitscan_source"
"""The attributes of a Drop's points: an instance's matrix before and after, and its object."""

_TEST_POINTS = (0.0, 0.0, 0.0), (0.3, 0.5, 0.7), (-0.7, 0.4, 0.2)
"""Three points that are not on a line. A matrix that keeps them all in place has not changed."""

_OUTDATED = "The instances have changed since they were dropped: drop them again"


class _TreeBuilder:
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


def numbering_tree() -> Any:
    """Return a tree that gives outermost instance i the id 2 i, and adds a marker with 2 i + 1.

    The depsgraph lists only the innermost instances, by their ids. The markers, of one vertex
    each, give the matrices of the outermost.
    """
    nodes = _TreeBuilder("Hitscan Numbering")
    instances = nodes.add("GeometryNodeSeparateComponents", {0: nodes.geometry})["Instances"]
    points = nodes.add("GeometryNodePoints", {"Count": nodes.instance_count(instances)})[0]
    vertex = nodes.add("GeometryNodeMeshLine", {"Count": 1})[0]
    markers = nodes.add("GeometryNodeInstanceOnPoints", {"Points": points, "Instance": vertex})[0]
    matrices = nodes.add("GeometryNodeInstanceTransform")[0]
    markers = nodes.placed(markers, nodes.same_index(instances, matrices, "INSTANCE"))
    ids = (nodes.math("MULTIPLY_ADD", nodes.index(), 2, odd) for odd in (0, 1))
    numbered = [
        nodes.add("GeometryNodeSetID", {"Geometry": each, "ID": own_ids})[0]
        for each, own_ids in zip((instances, markers), ids, strict=True)
    ]
    return nodes.finish(*numbered)


def moving_tree(name: str, points: Object, count: int, tolerance: float) -> Any:
    """Return a tree that moves each instance to the `POSE` of the point of the same index.

    It moves none unless there are `count` of them, each within `tolerance` of its `START`.
    """
    nodes = _TreeBuilder(name)
    stored = nodes.geometry_of(points)
    start, pose = (nodes.same_index(stored, nodes.attribute(each)) for each in (START, POSE))
    present, change = nodes.add("GeometryNodeInstanceTransform")[0], 0.0
    for point in _TEST_POINTS:
        ends = (
            nodes.add("FunctionNodeTransformPoint", {"Vector": point, "Transform": each})[0]
            for each in (start, present)
        )
        distance = nodes.add("ShaderNodeVectorMath", dict(enumerate(ends)), operation="DISTANCE")
        change = nodes.math("MAXIMUM", change, distance["Value"])
    inputs = {"Geometry": nodes.geometry, "Attribute": change}
    largest = nodes.add("GeometryNodeAttributeStatistic", inputs, domain="INSTANCE")["Max"]
    is_current = nodes.math(
        "MULTIPLY",
        nodes.math("LESS_THAN", largest, tolerance),
        nodes.math("COMPARE", nodes.instance_count(nodes.geometry), count, 0.5),
    )
    if hasattr(bpy.types, "GeometryNodeWarning"):
        is_outdated = nodes.math("SUBTRACT", 1, is_current)
        nodes.add(
            "GeometryNodeWarning",
            {"Show": is_outdated, "Message": _OUTDATED},
            warning_type="WARNING",
        )
    parts = nodes.add("GeometryNodeSeparateComponents", {0: nodes.geometry})
    others = [each for each in parts if each.enabled and each.name != "Instances"]
    return nodes.finish(nodes.placed(parts["Instances"], pose, is_current), *others)


def instancing_tree(name: str, points: Object, sources: list[Object]) -> Any:
    """Return a tree that adds an instance of the object `SOURCE` at the `POSE` of each point.

    Blender shows no particle instances for an object whose nodes make instances.
    """
    nodes = _TreeBuilder(name)
    stored, pose = nodes.geometry_of(points), nodes.attribute(POSE)
    numbers, groups = nodes.attribute(SOURCE, "INT"), []
    for number, source in enumerate(sources):
        inputs = {
            "Points": stored,
            "Selection": nodes.math("COMPARE", numbers, number, 0.5),
            "Instance": nodes.geometry_of(source, as_instance=True),
        }
        groups.append(nodes.placed(nodes.add("GeometryNodeInstanceOnPoints", inputs)[0], pose))
    return nodes.finish(nodes.geometry, *groups)
