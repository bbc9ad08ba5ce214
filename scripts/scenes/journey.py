"""The steps of the main tutorial, from a kit of pieces to a level that runs in Godot."""

import math
from pathlib import Path

import bpy
from bpy.types import Object

from reference.rigs import skinned_rig
from reference.skeletons import biped

from .lit_hall import build_hall, mesh_of_boxes, place_copy, plain_material

EYE, TARGET = (3.2, 3.9, 1.9), (-0.9, -1.5, 0.9)

_PARTITION_Y, _DOOR_X = -2.0, -1.0


def _select(*chosen: Object) -> None:
    for each in bpy.context.view_layer.objects:
        each.select_set(each in chosen)
    bpy.context.view_layer.objects.active = chosen[0] if chosen else None


def build_level() -> None:
    """Replace the open file's objects with the hall, divided by a wall with a doorway."""
    build_hall()
    wall = bpy.data.meshes["Painted Wall"]
    posts = (((x, 0, 1.7), (0.4, 0.2, 3.4)) for x in (-0.8, 0.8))
    doorway = mesh_of_boxes("Doorway", wall.materials[0], *posts, ((0, 0, 2.85), (1.2, 0.2, 1.1)))
    for x in (-3, -1, 1, 3):
        place_copy(doorway if x == _DOOR_X else wall, (x, _PARTITION_Y, 0))
    for kind, place in (("START", (2.2, -0.9, 0)), ("GOAL", (2, -4, 0))):
        bpy.context.scene.cursor.location = place
        bpy.ops.hitscan.add_marker(kind=kind)
    bpy.ops.object.camera_add(location=EYE)
    camera = bpy.context.scene.camera = bpy.context.object
    back = camera.location - type(camera.location)(TARGET)
    camera.rotation_euler, camera.data.lens = back.to_track_quat("Z", "Y").to_euler(), 22


def _convert(*props: Object) -> None:
    _select(*props)
    bpy.ops.hitscan.convert_to_colliders(detail="SIMPLE")


def add_colliders() -> None:
    """Give every piece its colliders."""
    _convert(*(each for each in bpy.context.scene.objects if each.type == "MESH"))


def bar_windows() -> None:
    """Put bars in each window, through which the player could jump out of the world."""
    iron = plain_material("Iron", (0.05, 0.05, 0.06))
    uprights = (((x, 0, 1.75), (0.05, 0.05, 2.1)) for x in (-0.2, 0.2))
    bars = mesh_of_boxes("Bars", iron, *uprights, ((0, 0, 2.1), (1.2, 0.05, 0.05)))
    windows = [each for each in bpy.context.scene.objects if each.data == bpy.data.meshes["Window"]]
    _convert(*(place_copy(bars, each.location[:], each.rotation_euler.z) for each in windows))


def hang_door() -> None:
    """Hang a door in the doorway, standing open."""
    oak = plain_material("Oak", (0.45, 0.22, 0.08))
    leaf = mesh_of_boxes("Door", oak, ((0.56, 0, 1.15), (1.1, 0.06, 2.24)))
    door = place_copy(leaf, (_DOOR_X - 0.58, _PARTITION_Y + 0.14, 0), math.radians(80))
    _convert(door)
    _select(door, bpy.data.objects["Doorway"])
    bpy.ops.hitscan.add_joint(kind="HINGE")


def drop_ragdoll() -> None:
    """Make a ragdoll of a mannequin, and drop it onto the table."""
    rig = skinned_rig(biped(40), "Mannequin", location=(0.9, 0.9, 1.6), rotation_euler=(-1.2, 0, 0))
    rig.children[0].data.materials.append(plain_material("Mannequin", (0.8, 0.6, 0.15)))
    bpy.ops.hitscan.make_ragdoll()
    bpy.ops.hitscan.drop()


def bake_light() -> None:
    """Bake the lightmap, and the probes that light the door and the mannequin."""
    bpy.context.scene.hitscan.lightmap.texel_density = 24
    bpy.ops.hitscan.bake_lightmap()
    bpy.ops.hitscan.add_probes(kind="GRID")
    bpy.ops.hitscan.bake_probes()
    _select()


STEPS = {
    "Building the level": build_level,
    "Adding colliders": add_colliders,
    "Barring the windows": bar_windows,
    "Hanging the door": hang_door,
    "Dropping the ragdoll": drop_ragdoll,
    "Baking the light": bake_light,
}
"""All that is done to the level before it is checked and exported."""


def export(folder: Path) -> None:
    """Export the level with its player, as a Godot project."""
    bpy.context.scene.hitscan.export.folder = str(folder)
    bpy.ops.hitscan.export(engine="GODOT", scope="ALL", placements=True, player=True)
