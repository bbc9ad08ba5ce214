"""Whatever an export drops is named in one warning, and what it keeps is valid."""

import json

import bpy
import pytest
from pytest import approx

from hitscan.core import Sphere
from reference import engines
from reference.bodies import add_rigid_body, ball, block, insert_keys, make_dynamic
from reference.export_scenes import character, copy_of, lod_set, prop_of_every_shape, surface
from reference.exports import (
    attach_collider,
    each_tree_engine,
    export,
    export_and_import,
    report_of,
)
from reference.scenes import cube, instance, kit, link, save, select

EVERY = {"unreal", "godot", "unity", "usd"}


def crate():
    return block("Crate", (0, 0, 0))


def with_profile():
    crate().hitscan.profile = "IgnoreOnlyPawn"


def with_material():
    crate().active_material = surface("Ice", 0.05)


def with_properties():
    crate()["type"] = "health"


def with_shape_keys():
    prop = crate()
    prop.shape_key_add()
    prop.shape_key_add()


def with_two_materials():
    prop = make_dynamic(crate())
    attach_collider(prop, Sphere(0.1).at()).hitscan.material = surface("Rubber", 1)


def with_a_constraint():
    prop, joint = add_rigid_body(crate()), link("Hinge")
    bpy.context.view_layer.objects.active = joint
    bpy.ops.rigidbody.constraint_add()
    joint.rigid_body_constraint.object1 = prop


def with_gravity():
    make_dynamic(crate())
    bpy.context.scene.gravity.z = -1.6


def with_a_ragdoll_and_a_pawn():
    make_dynamic(crate()).hitscan.profile = "Ragdoll"
    block("Guard", (5, 0, 0)).hitscan.profile = "Pawn"


def with_a_marker():
    crate()
    bpy.ops.hitscan.add_marker(kind="GOAL")


def with_many_channels():
    crate()
    for _ in range(19):
        bpy.ops.hitscan.add_channel()


def with_a_trigger_for_the_player_alone():
    crate()
    zone = block("Zone", (0, 0, 1))
    zone.hitscan.profile = "Trigger"
    select(zone)
    bpy.ops.hitscan.set_response(channel="WorldStatic", response="IGNORE")


def with_a_nested_door():
    door = insert_keys(crate(), "location", {1: (0, 0, 0), 5: (1, 0, 0)})
    instance(kit(instance(kit(door, *door.children), "Inner")), "Outer")


def with_group_properties():
    crate().parent = group = link("Zone")
    group["music"] = "cave"


def with_a_squashed_rig():
    character()[0].scale.z = 1.2


def with_envelopes():
    character()[1].modifiers[0].use_bone_envelopes = True


def with_a_keyed_socket():
    insert_keys(link("SOCKET_Tip", parent=crate()), "location", {1: (0, 0, 0), 5: (1, 0, 0)})


def with_a_rig_that_follows():
    character()[0].constraints.new("COPY_LOCATION").target = link("Leader")


def with_a_remeshed_skin():
    character()[1].modifiers.new("Remesh", "REMESH")


CASES = {
    "animation, of a socket": (with_a_keyed_socket, EVERY),
    "animation, of a rig": (with_a_rig_that_follows, EVERY),
    "bones, after a remesh": (with_a_remeshed_skin, EVERY),
    "area_layers": (with_a_trigger_for_the_player_alone, {"godot"}),
    "nested_instance": (with_a_nested_door, EVERY),
    "group_properties": (with_group_properties, EVERY),
    "rig_scale": (with_a_squashed_rig, {"godot"}),
    "envelopes": (with_envelopes, EVERY),
    "profile": (with_profile, EVERY - {"godot"}),
    "material": (with_material, {"unreal"}),
    "properties": (with_properties, EVERY - {"godot"}),
    "dynamics": (lambda: make_dynamic(crate(), gravity_scale=0), EVERY - {"godot"}),
    "rolling": (lambda: make_dynamic(ball("Ball", (0, 0, 0), 1)), EVERY),
    "animation": (lambda: insert_keys(crate(), "location", {1: (0, 0, 0), 5: (1, 0, 0)}), EVERY),
    "shape_keys": (with_shape_keys, EVERY),
    "bones": (character, EVERY - {"godot"}),
    "back_faces": (cube, {"unity"}),
    "mixed_body": (with_two_materials, {"godot"}),
    "constraint": (with_a_constraint, EVERY),
    "gravity": (with_gravity, EVERY),
    "layers": (with_a_ragdoll_and_a_pawn, {"godot"}),
    "marker": (with_a_marker, EVERY),
    "socket": (lambda: (crate(), link("SOCKET_Lost")), EVERY),
    "channels": (with_many_channels, {"godot"}),
}


@pytest.mark.parametrize("kind", CASES)
def test_each_loss_is_named_for_the_engines_that_suffer_it(kind, tmp_path):
    build, losers = CASES[kind]
    build()
    reports = {engine: report_of(engine, tmp_path / engine) for engine in EVERY}
    found = {
        e: [each for each in reports[e].losses if each.kind == kind.split(",")[0]] for e in EVERY
    }
    assert {engine for engine in EVERY if found[engine]} == losers
    for engine in losers:
        [warning] = reports[engine].warnings
        assert found[engine][0].message in warning


@pytest.mark.parametrize("engine", sorted(EVERY))
def test_a_plain_prop_loses_nothing(engine, tmp_path):
    prop_of_every_shape()
    assert report_of(engine, tmp_path).warnings == []


def test_the_animation_of_an_empty_that_is_not_exported_is_named(tmp_path):
    crate().parent = insert_keys(link("Lift"), "location", {1: (0, 0, 0), 5: (0, 0, 1)})
    assert [(e.kind, e.name) for e in report_of("godot", tmp_path).losses] == [
        ("animation", "Lift")
    ]


def test_a_channel_that_changes_its_layer_is_named(tmp_path):
    crate()
    for names in (["Laser", "Sound"], ["Sound"]):
        bpy.context.scene.hitscan.channels.clear()
        for name in names:
            bpy.context.scene.hitscan.channels.add().name = name
        losses = report_of("godot", tmp_path).losses
    assert [(each.kind, each.name) for each in losses] == [("renumbered", "Sound")]


def test_many_losses_are_one_warning_and_all_are_in_the_json(command, tmp_path):
    wall = cube("Wall")
    for place in range(1, 12):
        copy_of(wall, location=(3 * place, 0, 0))
    arguments = "--engine", "unreal", "--out", tmp_path, "--json"
    document = json.loads(command("export", save(tmp_path / "in.blend"), *arguments)[1])
    [warning] = document["warnings"]
    assert (len({each["object"] for each in document["lost"]}), "and 6 more" in warning) == (
        12,
        True,
    )


@each_tree_engine
def test_a_blender_rigid_bodys_friction_and_bounce_are_exported(engine, tmp_path):
    add_rigid_body(crate(), friction=0.2, restitution=0.6)
    [collider] = export_and_import(engine, tmp_path).colliders
    assert collider.friction_and_restitution == approx((0.2, 0.6))


@pytest.mark.parametrize("profile", ["Trigger", "NoCollision", "OverlapAll"])
def test_a_child_that_is_not_solid_weighs_nothing(profile, command, tmp_path):
    sensor = link("Sensor", parent=make_dynamic(block("Crate", (0, 0, 0), (0.8, 0.7, 1))))
    attach_collider(sensor, Sphere(0.6).at())
    sensor.hitscan.profile = profile
    document = engines.gltf_document(export("GODOT", tmp_path)["Crate"])
    assert document["nodes"][0]["extensions"]["OMI_physics_body"]["motion"]["mass"] == approx(560)
    arguments = "--frames", 1, "--out", tmp_path / "out.blend", "--json"
    [body] = json.loads(command("simulate", save(tmp_path / "in.blend"), *arguments)[1])["bodies"]
    assert body["mass"] == approx(560)


@pytest.mark.parametrize("layout", [{}, {"single_file": "level"}, {"placements": "level"}])
def test_usd_passes_pixars_validators(layout, tmp_path):
    cart = make_dynamic(prop_of_every_shape("Cart"))
    make_dynamic(block("Load", (0, 3, 0), parent=cart))
    block("Hatch", (0, 6, 0), parent=cart).hitscan.body.motion = "KINEMATIC"
    copy_of(prop_of_every_shape(location=(0, 0, 9)), location=(0, 9, 9), scale=(2, 2, 2))
    cube("Zone", (9, 9, 0)).hitscan.profile = "Trigger"
    lod_set(location=(-9, 0, 0))
    report, pxr = report_of("usd", tmp_path, **layout), engines.pxr()
    validation = pytest.importorskip("pxr.UsdValidation")
    registry = validation.ValidationRegistry()
    names = [e.name for e in registry.GetAllValidatorMetadata() if "Physics" in e.name]
    if not names:
        pytest.skip("this USD has no physics validators")
    context = validation.ValidationContext(registry.GetOrLoadValidatorsByName(names))
    for path in [each.path for each in report.files] + [*(report.level or ())][1:]:
        assert [e.GetMessage() for e in context.Validate(pxr.Usd.Stage.Open(str(path)))] == []
