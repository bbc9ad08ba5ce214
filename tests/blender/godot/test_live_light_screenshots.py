"""The light and the shadow of a thing that moves, and the sky, as the real Godot draws them."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector

from reference.lit_exports import make_up_lightmap
from reference.lit_yard import SLAB, floor_with_start, set_world, slab_among_probes
from reference.scenes import link
from support.engine_screenshots import CameraShot, godot_screenshots

FREEZE = """func _ready() -> void:
\tfor body in find_children("*", "RigidBody3D", true, false):
\t\tbody.freeze = true
"""
SHOW_SKY = """func _ready() -> void:
\t$Player.free()
func _process(_delta: float) -> void:
\tget_viewport().get_camera_3d().environment = $Environment.environment
"""


def view(position, direction):
    turn = Vector(direction).to_track_quat("-Z", "Y").to_matrix().to_4x4()
    return CameraShot(np.array(Matrix.Translation(position) @ turn), fov=2)


def colours_in(godot, program, scene, script, shots):
    """Return the mean colour of each shot of an exported scene, whose root gets a script."""
    (godot.folder / "shown.gd").write_text(f"extends Node3D\n{script}")
    (shown := godot.folder / "shown.tscn").write_text(
        f'[gd_scene format=3]\n[ext_resource type="PackedScene" path="{scene}" id="1"]\n'
        '[ext_resource type="Script" path="shown.gd" id="2"]\n'
        '[node name="Shown" instance=ExtResource("1")]\nscript = ExtResource("2")\n'
    )
    folder = godot.project.folder
    pictures = godot_screenshots(program, folder, shown, shots, (16, 16), "gl_compatibility")
    return np.mean(pictures, axis=(1, 2))


def test_a_body_is_lit_where_it_stood_while_the_probes_were_baked(godot, program):
    set_world((0.5, 0.5, 0.5))
    floor_with_start()
    make_up_lightmap()
    slab_among_probes()
    godot.export(placements="level")
    shots = [view(np.add(SLAB, (0, 0, 5)), (0, 0, -1))]
    [top] = colours_in(godot, program, godot.scene.name, FREEZE, shots)
    assert top == pytest.approx(0.8 * 0.5, rel=0.15)


@pytest.mark.parametrize("kind", ["baked_lamps", "bounce_only_lamps"])
def test_a_body_shades_the_lightmap_only_from_a_lamp_that_gives_its_bounce(godot, program, kind):
    floor_with_start()
    sun = link("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(0, math.pi / 4, 0))
    sun.data.energy = 1
    make_up_lightmap(colour=(0.1, 0.1, 0.1), **{kind: ["Sun"]})
    slab_among_probes()
    godot.export(placements="level")
    shots = [view((x, 0, 5), (0, 0, -1)) for x in (-2, 2)]
    shaded, sunny = colours_in(godot, program, godot.scene.name, FREEZE, shots)
    assert shaded == pytest.approx(0.8 * 0.1, rel=0.1)
    direct = 0.8 * math.cos(math.pi / 4) / math.pi
    if kind == "baked_lamps":
        assert sunny == pytest.approx(shaded, rel=0.02)
    else:  # Compatibility adds more than the direct light
        assert (sunny - shaded > 0.9 * direct).all()


def test_the_player_s_scene_shows_the_world_in_every_direction(godot, program):
    """The world's colour is 0.3 + 0.25 times the direction, which only Cycles can evaluate."""
    background = set_world((0, 0, 0))
    tree = background.id_data
    place, scale = (tree.nodes.new(f"ShaderNode{each}") for each in ("TexCoord", "VectorMath"))
    scale.operation = "MULTIPLY_ADD"
    scale.inputs[1].default_value, scale.inputs[2].default_value = (0.25,) * 3, (0.3,) * 3
    tree.links.new(place.outputs["Generated"], scale.inputs[0])
    tree.links.new(scale.outputs[0], background.inputs["Color"])
    floor_with_start()
    godot.export(placements="level", player=True)
    directions = np.array([(1, 0, 0), (0, 1, 0), (-0.6, 0, 0.8), (0, -0.8, -0.6)])
    shots = [view((0, 0, 50), each) for each in directions]
    colours = colours_in(godot, program, "level_placements_play.tscn", SHOW_SKY, shots)
    assert colours == pytest.approx(0.3 + 0.25 * directions, abs=0.02)
