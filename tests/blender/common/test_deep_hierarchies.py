"""Chains of parents, collections and nodes that are deeper than Python can recurse."""

import itertools
import sys
import traceback

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan.scene.lighting.reading import read_render_scene
from hitscan.scene.lighting.shading.plans import MaterialPlanner
from hitscan.scene.lighting.worlds import read_environment
from reference.exports import export
from reference.scenes import cube, link, select, trace_down

pytestmark = pytest.mark.long

DEPTH = sys.getrecursionlimit() + 50
NODE_COUNT = 100
"""Blender takes minutes to link a thousand nodes, so Python's limit is lowered for those."""
ops = bpy.ops.hitscan


@pytest.fixture
def chain():
    """Empties that are each the parent of the next, and at their end a cube, 2 m up."""
    members = [*(link(f"Link{index}") for index in range(DEPTH)), cube("Tip", (0, 0, 2))]
    for parent, child in reversed([*itertools.pairwise(members)]):
        child.parent = parent
    return members


def test_a_chain_of_welded_children_is_one_body_and_falls(chain):
    for each in chain[1:]:
        each.hitscan.weld = True
    assert (trace_down().object, trace_down().member.name) == ("Link0", "Tip")
    cube("Floor", (0, 0, -1))
    select(chain[-1])
    assert ops.drop() == {"FINISHED"}
    assert chain[0].location.z == approx(-1, abs=0.01)


@pytest.mark.parametrize("empties", ["ASSET", "AUTO"])
def test_a_chain_of_parents_is_exported(chain, tmp_path, empties):
    files = export("UNREAL", tmp_path, empties=empties)
    assert [name.removeprefix("SM_") for name in files] == [
        "Link0" if empties == "ASSET" else "Tip"
    ]


def test_a_chain_of_parents_is_checked_baked_and_cleared(chain):
    assert ops.check() == {"FINISHED"}
    chain[-1].hitscan.body.motion = "DYNAMIC"
    assert ops.bake_simulation(frame_end=3) == {"FINISHED"}
    select(chain[0])
    assert ops.clear_bake(selected_only=True) == {"FINISHED"}
    assert not (chain[-1].animation_data and chain[-1].animation_data.action)


def test_a_chain_that_is_disabled_in_the_viewport_is_lit_where_it_is(chain):
    chain[0].location.x = 5
    for each in chain:
        each.hide_viewport = True
    bounds = read_render_scene(bpy.context).stage.bounds
    assert bounds == approx(np.array([(4, -1, 1), (6, 1, 3)]))


def test_a_prop_in_deeply_nested_collections_is_lit():
    prop = cube()
    bpy.context.collection.objects.unlink(prop)
    nested = [bpy.data.collections.new("Nest") for _ in range(DEPTH)]
    nested[-1].objects.link(prop)
    for outer, inner in reversed([*itertools.pairwise([bpy.context.scene.collection, *nested])]):
        outer.children.link(inner)
    assert read_render_scene(bpy.context).stage.bounds[1] == approx((1, 1, 1))


def lengthen(owner, kind):
    """Put a chain of nodes between the shader of a material or a world and its output."""
    owner.use_nodes = True
    tree = owner.node_tree
    [last] = tree.links
    source, target = last.from_socket, last.to_socket
    for node in [tree.nodes.new(kind) for _ in range(NODE_COUNT)]:
        tree.links.new(source, node.inputs[0])
        source = node.outputs[0]
    tree.links.new(source, target)
    return owner


@pytest.mark.parametrize("kind", ["NodeReroute", "ShaderNodeAddShader"])
def test_a_chain_of_shader_nodes_is_followed(kind):
    material = lengthen(bpy.data.materials.new("Long"), kind)
    material.node_tree.nodes["Principled BSDF"].inputs[0].default_value = 0.1, 0.2, 0.3, 1
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(traceback.extract_stack()) + NODE_COUNT // 2 + 20)
    try:
        color = MaterialPlanner(reads_colors=True).plan_of(material).channels[0].factor
    finally:
        sys.setrecursionlimit(limit)
    assert color == approx((0.1, 0.2, 0.3))


def test_a_loop_of_reroute_nodes_feeds_nothing():
    world = bpy.context.scene.world = bpy.data.worlds.new("Loop")
    world.use_nodes = True
    tree = world.node_tree
    first, second = (tree.nodes.new("NodeReroute") for _ in range(2))
    for a, b in ((first, tree.nodes["World Output"]), (first, second), (second, first)):
        tree.links.new(a.outputs[0], b.inputs[0])
    assert not read_environment(bpy.context).image.any()
