"""The walk test's verdicts and paths, and the exported player, in the real Godot."""

import dataclasses

import bpy
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core import Player, walk_level
from hitscan.jobs.checks.godot.replaying import Run, Runs, replay_in_godot
from hitscan.steps import complete
from reference import courses, levels, props
from reference.real_godot import to_blender
from reference.scenes import cube, mesh_object


@pytest.fixture
def level():
    """Stairs, a gap and a low door lie between the start and the goal."""
    ground = levels.yard(26) - props.block((2.5, 4, 9), (4.5, 0, -8))
    steps = [(each ^ props.block((4, 4, 9), (1, 0, 0))) for each in levels.stairs(0.14, 0.6, 3)]
    mesh_object("Yard", *props.arrays(ground, *steps))
    cube("Ledge", (11, 0, 0.4), scale=(2, 2, 0.4))
    for kind, place in (("START", (-8, 0, 0)), ("GOAL", (12, 1, 0.8))):
        jobs.checks.scene_checks.add_marker(bpy.context, kind, place)
    bpy.context.view_layer.update()


def test_the_verdict_on_obstacle_courses_is_godot_s(godot):
    seeded = [courses.seeded_course(seed) for seed in range(48)]
    theirs = courses.godot_verdicts(godot.project, seeded)
    assert 12 < sum(theirs) < 36
    assert [courses.hitscan_verdict(each) for each in seeded] == theirs


@pytest.mark.parametrize("engine", ["godot", "unreal", "unity"])
def test_verify_replays_the_paths_with_each_player(program, level, engine):
    cube("Beam", (-4, 0, 3.3), scale=(0.3, 2, 2))
    settings = bpy.context.scene.hitscan.checks
    settings.player, settings.crouch_height = engine.upper(), 1.1
    results = complete(jobs.checks.reports.check_open_file(program))
    assert results.inputs_key == jobs.checks.scene_checks.current_inputs_key(bpy.context)
    route = results.walk.routes["Goal"]
    assert (len(route.jumps), len(route.crouches)) == (2, 1)
    assert (results.godot.replayed, results.godot.arrived, results.godot.findings) == (1, 1, [])


@pytest.mark.parametrize("engine", ["unreal", "unity"])
def test_the_exported_player_climbs_steep_stairs(program, engine):
    mesh_object("Yard", *props.arrays(levels.yard(), *levels.stairs(0.2, 0.27, 8)))
    for kind, place in (("START", (-3, -1, 0)), ("GOAL", (4, 1, 1.6))):
        jobs.checks.scene_checks.add_marker(bpy.context, kind, place)
    bpy.context.scene.hitscan.checks.player = engine.upper()
    bpy.context.view_layer.update()
    assert complete(jobs.checks.reports.check_open_file(program)).godot.arrived == 1


def test_a_path_that_godot_s_character_cannot_follow_does_not_arrive(godot, level):
    world, player = bpy.context.scene.hitscan.world(), Player.of("godot", jumps=True)
    route = walk_level(world, {"Start": (-8, 0, 0)}, {"Goal": (12, 1, 0.8)}, player).routes["Goal"]
    godot.export()
    weaker = Runs([Run("Goal", "", route)], dataclasses.replace(player, jump_height=0.05), "Pawn")
    [end] = replay_in_godot(godot.project, godot.scene, world, weaker)
    assert 2 < route.positions[end, 0] < 9


@pytest.mark.parametrize("layout", ["single_file", "placements"])
def test_the_exported_player_stands_at_the_start(godot, level, layout):
    report = godot.export(player=True, **{layout: "level"})
    [scene] = (each for each in report.shared_files if each.suffix == ".tscn")
    player = godot.nodes(30, scene=scene)["Player"]
    assert (player["class"], to_blender(player["position"])) == (
        "CharacterBody3D",
        approx((-8, 0, 0), abs=0.005),
    )
