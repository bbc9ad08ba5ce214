"""A floor with a slab that can move, under a world of one colour, for tests of exported light."""

import bpy

from hitscan import jobs
from hitscan.scene.lighting.objects import add_probe_object
from hitscan.steps import complete

from .bodies import block, make_dynamic
from .lit_exports import lit_cube

SLAB = 0.0, 0.0, 2.0
"""The slab's centre, which lies midway between eight probes."""


def set_world(colour):
    """Give the scene a world of one colour, and return its Background node."""
    world = bpy.context.scene.world = bpy.data.worlds.new("World")
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    background = world.node_tree.nodes["Background"]
    background.inputs["Color"].default_value = *colour, 1
    return background


def floor_with_start():
    """Add a floor that has lightmap UVs, whose top is at 0, and a start on it."""
    lit_cube("Floor", (0, 0, -1), scale=(6, 6, 1))
    jobs.checks.scene_checks.add_marker(bpy.context, "START", (-4, -4, 0))
    bpy.context.view_layer.update()


def slab_among_probes():
    """Add a dynamic slab at `SLAB`, and bake a grid of probes while it stands there."""
    make_dynamic(block("Slab", SLAB, (1.4, 1.4, 0.6)))
    add_probe_object(bpy.context, "GRID", SLAB, (2, 2, 1.8)).hitscan.probes.counts = 2, 2, 2
    bpy.context.view_layer.update()
    complete(jobs.lighting.probes.bake(bpy.context))
