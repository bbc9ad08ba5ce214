"""The probes around things that move, the sky of the player's scene, and Hitscan's own scripts."""

import base64
import json
import math
from pathlib import Path

import bpy
import numpy as np
import pytest

from hitscan.core.lighting import evaluate_sh
from reference.exports import report_of
from reference.lit_exports import lit_cube, make_up_lightmap
from reference.lit_yard import floor_with_start, set_world, slab_among_probes
from reference.scenes import link

PLAYED = {"placements": "level", "player": True}


def light_from_above(folder):
    """Export the scene, and return the irradiance from above at each point of its lattice."""
    probes = json.loads(report_of("godot", folder, **PLAYED).lightmap.read_bytes())["probes"]
    lattice = np.frombuffer(base64.b64decode(probes["sh"]), "<f4").reshape(-1, 9, 3)
    return np.array([evaluate_sh((0, 1, 0), sh)[0, 1] for sh in lattice])


def test_a_thing_that_moves_leaves_no_darkness_in_the_probes(tmp_path):
    set_world((0.5, 0.5, 0.5))
    floor_with_start()
    link("Sun", bpy.data.lights.new("Sun", "SUN")).data.energy = 2
    make_up_lightmap(baked_lamps=["Sun"])
    slab_among_probes()
    assert light_from_above(tmp_path) == pytest.approx(0.5 * math.pi + 2, rel=0.2)


def test_the_probes_are_not_black_inside_a_post(tmp_path):
    set_world((0.5, 0.5, 0.5))
    floor_with_start()
    lit_cube("Post", (0, 0, 2), scale=(0.2, 0.2, 2))
    make_up_lightmap()
    slab_among_probes()
    assert light_from_above(tmp_path) == pytest.approx(0.5 * math.pi, rel=0.2)


def test_a_world_of_one_colour_is_the_sky_only_of_a_baked_level(tmp_path):
    set_world((0.2, 0.05, 0.5))
    floor_with_start()
    sky, scene = (tmp_path / f"level_placements_{each}" for each in ("sky.png", "play.tscn"))
    report_of("godot", tmp_path, **PLAYED)
    assert not sky.exists()
    assert sky.name not in scene.read_text()
    make_up_lightmap()
    assert sky in report_of("godot", tmp_path, **PLAYED).shared_files
    assert sky.name in scene.read_text()
    pixels = np.reshape(bpy.data.images.load(str(sky)).pixels[:], (-1, 4))
    assert np.abs(pixels * 255 - (124, 63, 188, 255)).max() < 1.01


def test_a_world_that_cannot_be_read_leaves_the_level_playable(tmp_path):
    background, image = set_world((1, 1, 1)), bpy.data.images.new("Dusk", 2, 1)
    image.source, image.filepath = "FILE", str(tmp_path / "gone.exr")
    texture = background.id_data.nodes.new("ShaderNodeTexEnvironment")
    texture.image = image
    background.id_data.links.new(texture.outputs[0], background.inputs["Color"])
    floor_with_start()
    report = report_of("godot", tmp_path, **PLAYED)
    assert report.failures == []
    assert any("sky is plain blue" in each and "'Dusk'" in each for each in report.warnings)
    assert "sky" not in (tmp_path / "level_placements_play.tscn").read_text()


@pytest.mark.parametrize(
    "name",
    ["hitscan_lightmap.js", "hitscan_import.gd", "hitscan_player.gd", "HitscanColliders.cs"],
)
def test_a_script_that_the_installation_lacks_is_named(name, tmp_path, monkeypatch):
    floor_with_start()
    make_up_lightmap()
    read = Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda e: read(tmp_path / name if e.name == name else e)
    )
    engine, options = ("unity", {}) if name.endswith(".cs") else ("godot", PLAYED)
    [failure] = report_of(engine, tmp_path / "out", **options).failures
    assert f"{name} cannot be read" in failure.message
    assert "install" in failure.message
    assert "written" not in failure.message
