"""The real Godot stops rays, sweeps and a player where Hitscan does."""

import json
import math

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import stock
from hitscan.core import Capsule
from hitscan.jobs.checks.godot.queries import QueryBatch
from hitscan.jobs.checks.godot.verification import fire_in_godot
from hitscan.jobs.traces.firing import LINE
from reference.bodies import block, floor
from reference.export_scenes import copy_of, prop_of_every_shape
from reference.exports import attach_collider
from reference.scenes import add, convert, cube, instance, kit, world


@pytest.mark.parametrize("layout", ["single_file", "placements"])
def test_every_shape_under_every_transform(godot, layout):
    prop = prop_of_every_shape()
    copy_of(prop, location=(0, 6, 0), rotation_euler=(1, 2, 3), scale=(2, 2, 2))
    copy_of(prop, location=(0, -6, 0), scale=(1, -1, 1))
    monkey = add(bpy.ops.mesh.primitive_monkey_add, "Monkey", location=(0, 0, 5))
    copy_of(monkey, location=(4, 0, 5), scale=(-1, 2, 0.5))
    copy_of(monkey, location=(8, 0, 5), scale=(3, 3, 3))
    convert(cube("Blocks", (-8, 0, 5)), "VOXELS")
    instance(kit(prop_of_every_shape("Piece")), location=(0, 0, -6), rotation_euler=(0, 1, 0))
    godot.export(**{layout: "level"})
    godot.assert_agrees()


def test_a_plane_of_two_kilometres(godot):
    floor(1000).rotation_euler.x = 0.01
    block("Hut", (0, 0, 1), (3, 3, 3))
    godot.export()
    godot.assert_agrees()
    godot.project.use_physics("godot")
    sweeps = godot.compare().sweeps
    assert sweeps.agreed > 0.98 * sweeps.fired


def test_match_unreal_leaves_triangles_one_sided_unless_they_are_double_sided(godot):
    bpy.context.scene.hitscan.match_unreal = True
    sheet = add(bpy.ops.mesh.primitive_grid_add, "Sheet")
    sheet.hitscan.complexity = "COMPLEX_AS_SIMPLE"
    copy_of(sheet, location=(3, 0, 0)).hitscan.double_sided = True
    copy_of(sheet, location=(6, 0, 0), scale=(-1, 1, 1))
    godot.export()
    rays = godot.compare().rays  # the engines' sweeps have different rules for back faces
    assert (rays.agreed >= 0.999 * rays.fired, rays.stopped > 1000) == (True, True)


@pytest.mark.parametrize("round_shapes", ["exact", "godot", "omi"])
def test_a_capsule_arrives_with_its_sizes(godot, round_shapes):
    pill = cube("Pill")
    for half_height in (1.1, 0.4):
        attach_collider(pill, Capsule(0.35, half_height).at())
    godot.export(round_shapes=round_shapes)
    sizes = [each["sizes"] for each in godot.nodes().values() if "sizes" in each]
    assert sizes == [approx([0.35, 2.2]), approx([0.35, 0.8])]


@pytest.mark.parametrize("physics", ["jolt", "godot"])
def test_each_stock_profile_stops_each_channel_and_the_player_as_in_hitscan(godot, physics):
    ground = floor(100)
    ground.rotation_euler.x = math.pi  # its faces point down
    rows = {name: 4.0 * row for row, name in enumerate(stock.PROFILES)}
    for name, y in rows.items():
        block(name, (3, y, 1.5), (1, 3, 3)).hitscan.profile = name
    godot.project.use_physics(physics)
    godot.export()
    starts = np.array([(0, y, 1.1) for y in rows.values()])
    batches = [
        QueryBatch(LINE, channel, starts, starts + (6, 0, 0), np.tile((1.0, 0, 0, 0), (18, 1)))
        for channel in stock.CHANNELS
    ]
    answers = fire_in_godot(godot.project, godot.scene, world(), batches)
    wanted = {
        channel: [
            "query" in enabled and responses[channel] == "block"
            for enabled, _, responses in stock.PROFILES.values()
        ]
        for channel in stock.CHANNELS
    }
    assert {b.channel: (a >= 0).tolist() for b, a in zip(batches, answers, strict=True)} == wanted
    assert {each.channel: (each.fire(world()) >= 0).tolist() for each in batches} == wanted
    nodes = godot.nodes(90, walkers=starts.tolist())
    places = np.array([nodes[f"Walker{row}"]["position"] for row in range(len(rows))])
    assert (places[:, 0] < 3).tolist() == wanted["Pawn"]
    assert places[:, 1] == approx(1, abs=0.05)
    table = json.loads((godot.folder / "hitscan_layers.json").read_text())
    assert (
        nodes["IgnoreOnlyPawn"]["collision_layer"]
        == (table["profiles"]["IgnoreOnlyPawn"]["collision_layer"])
    )


def test_whatever_overlaps_the_player_has_an_area_that_reports_him(godot):
    floor()
    profiles = "Trigger", "OverlapOnlyPawn", "UI", "IgnoreOnlyPawn"
    for name in profiles:
        block(name, (0, 0, 3), (4, 4, 4)).hitscan.profile = name
    godot.export()
    nodes = godot.nodes(10, walkers=[(0, 0, 1.1)])
    sensing = [name for name, each in nodes.items() if "Walker0" in each.get("overlaps", ())]
    assert sorted(sensing) == ["OverlapOnlyPawn_area", "Trigger", "UI"]
