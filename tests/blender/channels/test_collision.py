"""Profiles, channels, materials, bones and welding, as a scene stores them."""

import bpy
import pytest
from pytest import approx

from hitscan.core import InputError, Sphere
from hitscan.scene.sync.mirror import mirror_of
from reference.scenes import (
    add,
    convert,
    cube,
    height_at,
    instance,
    kit,
    link,
    save,
    select,
    trace_down,
    world,
)

INI = """[/Script/Engine.CollisionProfile]
+DefaultChannelResponses=(Channel=ECC_GameTraceChannel1,DefaultResponse=ECR_Ignore,bTraceType=True,Name="Laser")
+DefaultChannelResponses=(Channel=ECC_GameTraceChannel2,DefaultResponse=ECR_Block,bTraceType=False,Name="Shot")
+Profiles=(Name="Glass",CollisionEnabled=QueryOnly,ObjectTypeName="Shot",CustomResponses=((Channel="Laser",Response=ECR_Overlap)))
+EditProfiles=(Name="Pawn",CustomResponses=((Channel="Laser")))
"""


def response(channel, x=0):
    hits = world().trace_multi((x, 0, 9), (x, 0, -9), channel=channel)
    return "ignore" if not hits else "block" if hits.blocking_hit else "overlap"


def test_a_profile_an_own_response_and_applying_them_to_the_selection():
    first, second = cube("First"), cube("Second", (5, 0, 0))
    assert response("Pawn") == "block"
    first.hitscan.profile, first.hitscan.complexity = "Trigger", "COMPLEX_AS_SIMPLE"
    assert (response("Pawn"), response("Visibility")) == ("overlap", "ignore")
    select(first, second)
    bpy.ops.hitscan.set_response(channel="Camera", response="BLOCK")
    bpy.ops.hitscan.copy_collision()
    for x in (0, 5):
        assert [response(name, x) for name in ("Pawn", "Visibility", "Camera")] == [
            "overlap",
            "ignore",
            "block",
        ]
    assert (second.hitscan.profile, second.hitscan.complexity) == ("Custom", "COMPLEX_AS_SIMPLE")


def test_an_unknown_profile_is_a_warning():
    settings = cube().hitscan
    settings.profile = "Gone"
    assert height_at() == 1
    assert "unknown profile 'Gone'" in mirror_of(bpy.context.scene).warnings[0]
    settings.profile = ""
    assert (settings.profile, mirror_of(bpy.context.scene).warnings) == ("BlockAll", [])


def test_an_instance_has_its_sources_profile_unless_it_has_its_own():
    source = cube()
    source.hitscan.profile, instancer = "OverlapAll", instance(kit(source))
    assert response("Camera") == "overlap"
    instancer.hitscan.profile = "Pawn"
    assert response("Camera") == "block"


def test_the_player_follows_a_renamed_channel_and_leaves_a_removed_one():
    bpy.ops.hitscan.add_channel(name="Hero")
    settings = bpy.context.scene.hitscan
    settings.checks.channel, settings.channels["Hero"].name = "Hero", "Runner"
    assert settings.checks.channel == "Runner"
    bpy.ops.hitscan.remove_channel()
    assert settings.checks.channel == "Pawn"


def test_renaming_and_removing_channels_shifts_no_meaning(tmp_path):
    select(cube())
    for name, answer in (("A", "IGNORE"), ("B", "OVERLAP"), ("C", "BLOCK")):
        bpy.ops.hitscan.add_channel(name=name, default="IGNORE" if name == "C" else "BLOCK")
        bpy.ops.hitscan.set_response(channel=name, response=answer)
    bpy.ops.hitscan.add_trace()
    settings, trace = bpy.context.scene.hitscan, bpy.context.object.hitscan.trace
    trace.channel, settings.active_channel = "B", 0
    bpy.ops.hitscan.remove_channel()
    settings.channels["B"].name = "camera"
    bpy.ops.hitscan.add_channel(name="A")
    assert (settings.channels.keys(), trace.channel) == (["camera 2", "C", "A"], "camera 2")
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "a.blend")))
    assert [response(name) for name in ("A", "camera 2", "C", "Camera")] == [
        "block",
        "overlap",
        "block",
        "block",
    ]
    with pytest.raises(InputError, match=r"unknown channel 'B'.*camera 2, C, A"):
        response("B")


def test_an_own_response_follows_its_channel_between_two_traces():
    select(cube())
    bpy.ops.hitscan.add_channel(name="A")
    bpy.ops.hitscan.set_response(channel="A", response="IGNORE")
    assert response("A") == "ignore"
    bpy.context.scene.hitscan.channels["A"].name = "B"
    assert response("B") == "ignore"
    bpy.ops.hitscan.remove_channel()
    bpy.ops.hitscan.add_channel(name="B")
    assert response("B") == "block"


def test_there_is_room_for_64_channels():
    for _ in range(56):
        bpy.ops.hitscan.add_channel()
    with pytest.raises(RuntimeError, match="the limit is 64"):
        bpy.ops.hitscan.add_channel()
    assert len(world().collision.channels) == 64


def test_a_profile_of_ones_own():
    made, profiles = cube(), bpy.context.scene.hitscan.profiles
    bpy.ops.hitscan.add_profile(name="Glass")
    made.hitscan.profile = "Glass"
    bpy.ops.hitscan.set_response(profile="Glass", channel="Visibility", response="OVERLAP")
    profiles[0].name = "Pawn"
    assert (made.hitscan.profile, response("Visibility")) == ("Pawn 2", "overlap")
    bpy.ops.hitscan.remove_profile()
    assert (made.hitscan.profile, len(profiles), response("Visibility")) == ("Custom", 0, "overlap")


def test_importing_an_ini_and_failing_to(tmp_path):
    path, settings = tmp_path / "DefaultEngine.ini", bpy.context.scene.hitscan
    path.write_text(INI + "+Profiles=(Name=\n")
    with pytest.raises(RuntimeError, match="line 6"):
        bpy.ops.hitscan.import_ini(filepath=str(path))
    assert (len(settings.channels), len(settings.profiles)) == (0, 0)
    path.write_text(INI, encoding="utf-16", newline="\r\n")
    for _ in range(2):
        bpy.ops.hitscan.import_ini(filepath=str(path))
    assert (settings.channels.keys(), settings.profiles.keys()) == (
        ["Laser", "Shot"],
        ["Pawn", "Glass"],
    )
    for x, profile in enumerate(("BlockAll", "Glass", "Pawn")):
        cube(location=(5 * x, 0, 0)).hitscan.profile = profile
    assert [response("Laser", x) for x in (0, 5, 10)] == ["ignore", "overlap", "block"]
    assert trace_down(5, object_types="Shot")


def test_match_unreal_complexity_and_double_sided():
    ball, below = add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball"), ((0.1, 0, 0), (0.1, 0, 5))
    bpy.context.scene.hitscan.match_unreal = True
    assert (height_at(), height_at(complex=True), bool(world().trace(*below, complex=True))) == (
        None,
        1,
        False,
    )
    ball.hitscan.double_sided, ball.hitscan.complexity = True, "COMPLEX_AS_SIMPLE"
    assert (height_at(), bool(world().trace(*below))) == (1, True)
    convert(ball, "BOX")
    assert height_at(0.9, 0.9) is None
    ball.hitscan.complexity = "SIMPLE_AS_COMPLEX"
    assert height_at(0.9, 0.9, complex=True) == 1


def test_physical_materials():
    crate, (wood, ice, tar) = cube(), map(bpy.data.materials.new, ("Wood", "Ice", "Tar"))
    assert trace_down().physical_material.name == "Default"
    for material in (wood, ice):
        crate.data.materials.append(material)
    assert trace_down().physical_material.name == "Wood"
    crate.data.polygons[5].material_index = 1
    collider = convert(crate, "BOX")
    assert [trace_down(complex=flag).physical_material.name for flag in (False, True)] == [
        "Wood",
        "Ice",
    ]
    ice.hitscan.friction, ice.hitscan.surface_type, wood.name = 0.05, "Slippery", "Oak"
    material = trace_down(complex=True).physical_material
    assert (material.friction, material.surface_type, trace_down().physical_material.name) == (
        0.05,
        "Slippery",
        "Oak",
    )
    collider.hitscan.material, crate.material_slots[1].material = tar, wood
    assert [trace_down(complex=flag).physical_material.name for flag in (False, True)] == [
        "Tar",
        "Oak",
    ]


@pytest.fixture
def rig():
    """Two bones up Z, and a column that is skinned to them, changing over at z = 1."""
    armature = add(bpy.ops.object.armature_add, "Rig", enter_editmode=True)
    bones = armature.data.edit_bones
    bones[0].name, upper = "Lower", bones.new("Upper")
    upper.head, upper.tail, upper.parent = (0, 0, 1), (0, 0, 2), bones[0]
    bpy.ops.object.mode_set(mode="OBJECT")
    column = add(bpy.ops.mesh.primitive_cube_add, "Column", location=(0, 0, 1), scale=(0.2, 0.2, 1))
    for name, side in (("Not a Bone", 0), ("Lower", -1), ("Upper", 1)):
        chosen = [each.index for each in column.data.vertices if each.co.z * side >= 0]
        column.vertex_groups.new(name=name).add(chosen, 1, "REPLACE")
    column.modifiers.new("Skin", "ARMATURE").object = armature
    return armature


def across(z, **options):
    return world().trace((-5, 0, z), (5, 0, z), **options)


def test_a_skinned_mesh_reports_the_heaviest_bone(rig):
    assert [across(z).hit_bone_name for z in (0.9, 1.1)] == ["Lower", "Upper"]
    rig.pose.bones["Upper"].location.y = 2
    assert [across(z, shape=Sphere(0.01)).hit_bone_name for z in (1.9, 2.1)] == ["Lower", "Upper"]
    groups = bpy.data.objects["Column"].vertex_groups
    groups["Upper"].add(range(8), 1, "REPLACE")
    groups["Lower"].add(range(8), 0.5, "REPLACE")
    assert across(1.5).hit_bone_name == "Upper"


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("relative", [False, True])
def test_a_shape_on_a_bone_follows_the_pose(rig, hidden, relative):
    rig.data.bones["Upper"].use_relative_parent = relative
    helmet = cube("Helmet", (0, 0, 0 if not relative else 2), scale=(0.3, 0.3, 0.3))
    collider = convert(helmet, "BOX")
    collider.parent, collider.parent_type, collider.parent_bone = rig, "BONE", "Upper"
    collider.matrix_parent_inverse.identity()
    collider.location = helmet.location
    bpy.data.objects.remove(helmet)
    pose = rig.pose.bones["Upper"]
    pose.location, pose.rotation_quaternion, rig.location = (0, 1, 0), (1, 0.5, 0, 0), (1, 0, 0)
    bpy.context.view_layer.update()
    x, y, z = collider.matrix_world.translation
    collider.hide_viewport = hidden
    rig.pose.bones["Lower"].location.y = 3
    hit = world().trace((-5, y, z + 3), (5, y, z + 3))
    assert (hit.object, hit.hit_bone_name, hit.impact_point[0]) == ("Rig", "Upper", approx(x - 0.3))
    assert (across(3.2).object, across(3.2, complex=True).object) == (None, "Column")


def test_a_prop_on_a_bone_reports_it(rig):
    cube("Sword", (9, 0, 0), parent=rig, parent_type="BONE", parent_bone="Upper")
    assert trace_down(9).hit_bone_name == "Upper"


@pytest.mark.parametrize("parent_has_a_mesh", [True, False])
def test_welding(parent_has_a_mesh):
    child = cube("A Child", (5, 0, 0))
    child.parent = parent = cube("Parent") if parent_has_a_mesh else link("Parent")
    assert trace_down(5).object == "A Child"
    child.hitscan.weld = True
    assert (trace_down(5).object, trace_down(5).component) == ("Parent", "A Child")
    assert (
        height_at(5, only="Parent"),
        height_at(5, only="A Child"),
        height_at(5, ignore="Parent"),
    ) == (
        None,
        1,
        None,
    )
    parent.location.z = 2
    assert height_at(5) == 3
    parent.hide_set(True)
    assert (trace_down(5).object, height_at(5), len(world().bodies)) == ("A Child", 3, 1)
