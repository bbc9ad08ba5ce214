"""The Geometry Nodes trees that number an object's instances, and that show them where they fell.

Each goes in a modifier of its own, after the artist's. Importing this does not load the core.
"""

from typing import Any

import bpy
from bpy.types import Object

from ..common.node_trees import TreeBuilder

START, POSE, SOURCE = "hitscan_start", "hitscan_pose", "hitscan_source"
"""The attributes of a Drop's points: an instance's matrix before and after, and its object."""

_TEST_POINTS = (0.0, 0.0, 0.0), (0.3, 0.5, 0.7), (-0.7, 0.4, 0.2)
"""Three points that are not on a line. A matrix that keeps them all in place has not changed."""

_OUTDATED = "The instances have changed since they were dropped: drop them again"


def numbering_tree() -> Any:
    """Return a tree that gives outermost instance i the id 2 i, and adds a marker with 2 i + 1.

    The depsgraph lists only the innermost instances, by their ids. The markers, of one vertex
    each, give the matrices of the outermost.
    """
    nodes = TreeBuilder("Hitscan Numbering")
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
    nodes = TreeBuilder(name)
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
    nodes = TreeBuilder(name)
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
