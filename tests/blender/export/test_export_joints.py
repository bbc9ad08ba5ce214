"""Where an export puts each joint and ragdoll, and what it says of those that it cannot hold."""

import json

import bpy
import pytest

from hitscan import jobs
from hitscan.cli.commands.export import _document
from hitscan.formats.export.godot_files import extras
from hitscan.formats.glb import GlbFile
from reference import engines
from reference.bodies import block, insert_keys, make_dynamic
from reference.exports import export, report_of, state
from reference.jointed_scenes import constrain, door, ragdoll
from reference.scenes import link, select

TREE_ENGINES = ["godot", "unity", "usd"]
each_engine = pytest.mark.parametrize("engine", TREE_ENGINES)


def counts(report):
    return {path.stem: count for path, count in report.joint_counts.items() if count}


def lost(report):
    return {(each.kind, each.name) for each in report.losses}


def crate(name, x=0):
    return make_dynamic(block(name, (x, 0, 5)))


@each_engine
def test_a_single_file_holds_the_joints_between_its_assets(engine, tmp_path):
    door()
    before, report = state(), report_of(engine, tmp_path, single_file="level")
    assert (counts(report), report.warnings, report.failures) == ({"level": 1}, [], [])
    assert state() == before
    assert (_document(report)["joints"], _document(report)["files"][0]["joints"]) == (1, 1)
    assert engines.IMPORTERS[engine.upper()](report.files[0].path).kinds == ["Box", "Box"]


@each_engine
def test_a_joint_to_another_file_is_fixed_to_the_world_or_left_out(engine, tmp_path):
    door()
    constrain("Coupling", "FIXED", crate("Engine", 5), crate("Wagon", 7), (6, 0, 5))
    report = report_of(engine, tmp_path)
    assert counts(report) == {"Door": 1}
    assert lost(report) == {("joint_anchor", "DoorHinge"), ("constraint", "Coupling")}
    assert "'DoorPost' is not in the same file" in report.warnings[0]


@each_engine
def test_a_joint_to_a_prop_that_is_not_chosen_is_named(engine, tmp_path):
    leaf, _ = door()
    exporting = jobs.export.exporting
    options = exporting.ExportOptions(engine, tmp_path, single_file="level")
    assert lost(exporting.export_assets([leaf], options)) == {("joint_anchor", "DoorHinge")}


@pytest.mark.parametrize("engine", ["godot", "usd"])
def test_a_level_s_scene_joins_its_assets_and_keeps_the_joints_in_an_update(engine, tmp_path):
    for name, y in (("Door.001", 0), ("Door.002", 3)):
        leaf, _ = door(name, (0, y, 0))
    report = report_of(engine, tmp_path, placements="level")
    assert (counts(report), report.warnings) == ({"level_placements": 2}, [])
    assert len(report.files) == 2

    def bodies():
        lines = report.level.scene.read_text().splitlines()
        return [each for each in lines if "NodePath" in each or "physics:body" in each]

    whole, exporting = bodies(), jobs.export.exporting
    report = exporting.export_assets(
        [leaf], exporting.ExportOptions(engine, tmp_path, placements="level")
    )
    assert (len(report.files), report.warnings) == (1, [])
    assert bodies() == whole
    assert "Door_001Post" in whole[0]


def test_copies_share_a_file_only_if_their_joints_are_alike(tmp_path):
    hinges = [door(name, (0, 3 * y, 0), post=False)[1] for y, name in enumerate("ABCDE")]
    hinges[2].rigid_body_constraint.limit_ang_z_upper = 1
    hinges[3].location.x = 1
    hinges[4].rigid_body_constraint.enabled = False
    report = report_of("godot", tmp_path, placements="level")
    assert sorted(each.assets for each in report.files) == [["A", "B"], ["C"], ["D"], ["E"]]
    assert (counts(report), report.warnings) == (dict.fromkeys("ACD", 1), [])


def test_a_joint_on_a_welded_child_holds_the_body_that_it_is_part_of(tmp_path):
    cart = crate("Cart")
    handle = block("Handle", (1, 0, 0), parent=cart)
    constrain("Hitch", "POINT", link("Hook"), handle, (1, 0, 5))
    constrain("Idle", "FIXED", cart, handle, (1, 0, 5))
    report = report_of("godot", tmp_path)
    nodes = {e["name"]: e for e in GlbFile(report.files[0].path).document["nodes"]}
    assert nodes["Hitch"]["extras"]["hitscan_godot"]["joint"]["bodies"] == ["", "Cart"]
    assert lost(report) == {("constraint", "Idle")}
    assert not {"Idle", "Hook"} & nodes.keys()


def test_a_faulty_joint_is_named_and_the_rest_goes_out(tmp_path):
    leaf, _ = door()
    constrain("Twice", "FIXED", leaf, leaf, (0, 0, 0))
    constrain("Half", "FIXED", leaf, None, (0, 0, 0))
    report = report_of("usd", tmp_path, single_file="level")
    assert counts(report) == {"level": 1}
    assert lost(report) == {("constraint", "Twice"), ("constraint", "Half")}


LOSSES = {
    "breaking": ("FIXED", {"use_breaking": True}, {"godot"}),
    "rope": ("POINT", {"own": {"span": "ROPE", "length": 2}}, {"godot"}),
    "rope, as a rod": ("POINT", {"own": {"span": "ROD", "length": 2}}, {"godot", "unity"}),
    "rope, as a spring": (
        "GENERIC_SPRING",
        {"use_spring_x": True, "own": {"span": "SPRING", "length": 2}},
        TREE_ENGINES,
    ),
    "joint_drive": ("HINGE", {"own": {"stiffness": 1, "friction": 1}}, TREE_ENGINES),
    "joint_cone": ("POINT", {"own": {"use_swing": True, "swing_y": 0.2}}, {"godot"}),
    "joint_motor": ("HINGE", {"own": {"motor": "POSITION"}}, {"godot"}),
    "joint_speed": ("HINGE", {"own": {"motor": "POSITION", "motor_spin": 1}}, TREE_ENGINES),
    "joint_limits": ("GENERIC", {"ang_y": (-0.1, 0.5)}, {"unity"}),
    "joint_turns": ("HINGE", {"ang_z": (0, 5), "own": {"stiffness": 1}}, {"godot", "unity"}),
}


@each_engine
def test_what_an_engine_s_joints_cannot_hold_is_named(engine, tmp_path):
    for x, (name, (kind, settings, _)) in enumerate(LOSSES.items()):
        constrain(name, kind, None, crate(f"Crate{x}", 2 * x), (2 * x, 0, 6), **settings)
    keyed = constrain("Keyed", "FIXED", None, crate("Crate", -2), (0, 0, 6))
    insert_keys(keyed, "rigid_body_constraint.enabled", {1: True, 5: False})
    bpy.context.scene.frame_set(1)
    found = lost(report_of(engine, tmp_path, single_file="level"))
    for name, (_, _, losers) in LOSSES.items():
        assert ((name.split(",")[0], name) in found) == (engine in losers), name
    assert ("joint_keys", "Keyed") in found


def test_a_joint_in_a_collection_instance_is_named(tmp_path):
    kit = bpy.data.collections.new("Kit")
    leaf, hinge = door(post=False)
    for each in (leaf, *leaf.children, hinge):
        kit.objects.link(each)
        bpy.context.collection.objects.unlink(each)
    link("Copy", instance_type="COLLECTION", instance_collection=kit)
    assert ("constraint", "DoorHinge") in lost(report_of("godot", tmp_path))


def test_unreal_s_warning_names_the_joints_and_the_ragdolls(tmp_path):
    door(location=(5, 0, 0))
    ragdoll()
    report = report_of("unreal", tmp_path)
    assert counts(report) == {}
    assert "the joint 'DoorHinge' is left out" in report.warnings[-1]
    assert "the ragdoll 'Hero' is left out" in report.warnings[-1]


def test_a_joint_that_reads_back_wrong_fails_its_file(tmp_path, monkeypatch):
    door()
    honest = extras._joint_settings
    monkeypatch.setattr(extras, "_joint_settings", lambda *e: honest(*e) | {"bodies": ["", "Door"]})
    with pytest.raises(RuntimeError, match="'DoorHinge' joins"):
        export("GODOT", tmp_path, single_file=True)
    assert list(tmp_path.iterdir()) == []


def test_a_joint_s_name_stays_text_in_a_level_s_scene(tmp_path):
    door()[1].name = 'a"]\n[node name="b'
    text = report_of("godot", tmp_path, placements="level").level.scene.read_text()
    assert text.count("[node ") == 4


def test_godot_gets_the_scripts_for_joints_and_ragdolls_only_when_they_are_needed(tmp_path):
    def scripts(name):
        return {each.stem for each in report_of("godot", tmp_path / name).shared_files}

    crate("Crate", 9)
    plain = scripts("plain")
    door(location=(5, 0, 0), post=False)
    assert scripts("door") - plain == {"hitscan_joints"}
    ragdoll()
    assert scripts("ragdoll") - plain == {"hitscan_joints", "hitscan_ragdoll"}


def test_copies_of_a_ragdoll_share_a_file_and_the_report_names_them(tmp_path):
    rig = ragdoll()
    bpy.data.objects.remove(bpy.data.objects["Skin"])
    select(*rig.children, rig)
    bpy.ops.object.duplicate(linked=True)
    twin = bpy.data.objects["Hero.001"]
    twin.name, twin.location, twin.rotation_euler = "Twin", (4, 1, 0), (0, 0, 1)
    bpy.context.view_layer.update()
    report = report_of("godot", tmp_path, placements="level")
    [file] = json.loads(json.dumps(_document(report)))["files"]
    bodies = sum(each.hitscan.has_body for each in bpy.data.objects["Hero"].pose.bones)
    assert (file["assets"], file["ragdolls"]) == (["Hero", "Twin"], ["Hero"])
    assert file["joints"] == bodies - 1 > 9
    engines.godot(report.files[0].path)


@pytest.mark.parametrize("motion", ["DYNAMIC", "KINEMATIC"])
def test_a_ragdoll_that_is_not_to_fall_is_kept_only_where_it_waits_to_be_started(motion, tmp_path):
    ragdoll().hitscan.body.motion = motion
    waiting, falling = (report_of(engine, tmp_path / engine) for engine in ("godot", "usd"))
    assert counts(waiting)["Hero"] > 9
    assert counts(falling) == (counts(waiting) if motion == "DYNAMIC" else {})
    assert (("ragdoll", "Hero") in lost(falling)) == (motion == "KINEMATIC")


def test_a_ragdoll_with_limits_that_cannot_be_met_is_named_and_its_character_goes_out(tmp_path):
    rig = ragdoll()
    rig.pose.bones["shin.L"].hitscan.bend = 1, -1
    select(rig)
    report = report_of("godot", tmp_path)
    assert (len(report.files), counts(report), lost(report)) == (1, {}, {("ragdoll", "Hero")})
    assert "shin.L" in report.warnings[0]


def test_a_ragdoll_s_wider_swing_is_told_once_and_says_what_to_do(tmp_path):
    ragdoll()
    report = report_of("godot", tmp_path)
    [loss] = [each for each in report.losses if each.kind == "joint_cone"]
    assert loss.name == "Hero"
    assert loss.message.startswith("the limbs of the ragdoll 'Hero' can swing")
    assert "needs no action" in loss.message
    assert " ".join(report.warnings).count("can swing") == 1
