"""LOD sets, sockets and parts that move on their own."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from pytest import approx

from hitscan.scene.export import fbx_elements
from hitscan.scene.lighting.reading import read_render_scene
from reference import engines
from reference.bodies import block, insert_keys, make_dynamic
from reference.export_scenes import LOD_TRIANGLES, copy_of, lod_set
from reference.exports import (
    assert_matches_scene,
    each_engine,
    each_tree_engine,
    export,
    export_and_import,
    report_of,
    state,
)
from reference.scenes import convert, cube, height_at, instance, kit, link, select, world

LEVELS = ["Rock_LOD0", "Rock_LOD1", "Rock_LOD2"]


def colliding():
    return sorted(each.complex[0].name or each.name for each in world().bodies)


def grouped():
    lod_set(parent=link("Rock"))


def under_the_first():
    first, *lower = lod_set()
    for each in lower:
        each.parent = first


def hidden():
    _, second, third = lod_set()
    second.hide_set(True)
    third.hide_viewport = third.hide_render = True


def side_by_side():
    for place, level in enumerate(lod_set()):
        level.location.x = 5 * place


def plain_first():
    lod_set()[0].name = "Rock"


def instanced():
    instance(kit(*lod_set()), "Rock")


def side_by_side_and_applied():
    for place, level in enumerate(lod_set()):
        level.data.transform(Matrix.Translation((5 * place, 0, 0)))


LAYOUTS = [
    side_by_side_and_applied,
    lod_set,
    grouped,
    under_the_first,
    hidden,
    side_by_side,
    plain_first,
    instanced,
]


@pytest.mark.parametrize("build", LAYOUTS)
def test_only_the_first_level_collides_and_casts_shadows(build):
    build()
    assert (len(world().bodies), height_at()) == (1, approx(1))
    assert np.abs(read_render_scene(bpy.context).stage.bounds).max() == approx(1, abs=1e-3)


def test_a_set_is_found_again_after_each_edit():
    first, second, third = lod_set()
    other = link("Elsewhere")
    assert colliding() == ["Rock_LOD0"]
    second.name = "Boulder"
    assert colliding() == ["Boulder", "Rock_LOD0"]
    second.name = "rock_lod1"
    assert colliding() == ["Rock_LOD0"]
    third.parent = other
    assert colliding() == ["Rock_LOD0", "Rock_LOD2"]
    third.parent = None
    assert colliding() == ["Rock_LOD0"]
    bpy.data.objects.remove(first)
    assert colliding() == ["rock_lod1"]


def test_converting_every_level_gives_one_set_of_colliders():
    levels = lod_set()
    select(*levels)
    bpy.ops.hitscan.convert_to_colliders(shape="SPHERE")
    assert [len(each.children) for each in levels] == [1, 0, 0]


def test_an_unreal_collider_is_named_for_the_set():
    lod_set()
    cube("UBX_Rock_00", scale=(2, 2, 2))
    bpy.ops.hitscan.adopt_colliders()
    assert (colliding(), height_at()) == (["Rock_LOD0"], approx(2))


@pytest.mark.parametrize("engine", ["UNREAL", "UNITY"])
@pytest.mark.parametrize("build", LAYOUTS)
def test_fbx_files_have_a_mesh_for_each_level_in_one_place(engine, build, tmp_path):
    build()
    if build is not instanced:
        convert(bpy.data.objects["Rock" if build is plain_first else "Rock_LOD0"], "BOX")
    [(name, path)] = export(engine, tmp_path).items()
    nodes = {each.name: each for each in engines.read_with_assimp(path).nodes}
    levels = [nodes[each] for each in LEVELS]
    assert (name, {each.parent for each in levels}) == ("Rock", {"Rock"})
    assert [len(each.meshes[0].corners) for each in levels] == LOD_TRIANGLES
    centres = [
        (each.matrix @ (*each.meshes[0].corners.mean(axis=(0, 1)), 1))[:3] for each in levels
    ]
    assert np.array(centres) == approx(0, abs=1e-3)
    boxes = [each for each in nodes if each.startswith("UBX")]
    wanted = "UBX_Rock_LOD0_00" if engine == "UNREAL" else "UBX_Rock_00"
    assert boxes == [wanted] * (build is not instanced)


def test_a_distant_copy_of_a_lower_level_is_a_prop_of_its_own(tmp_path):
    copy_of(lod_set()[2], location=(20, 0, 0))
    assert colliding() == ["Rock_LOD0", "Rock_LOD2.001"]
    assert [*export("UNREAL", tmp_path)] == ["Rock", "Rock_LOD2_001"]


@each_engine
def test_a_hidden_level_may_be_an_instance_and_one_with_no_faces_leaves_no_gap(engine, tmp_path):
    _, second, third = lod_set()
    second.data.clear_geometry()
    third.name = "Far"
    instance(kit(third), "Rock_LOD2").hide_set(True)
    before = state()
    report = report_of(engine.lower(), tmp_path)
    assert (state(), ("lod", "Rock_LOD1") in [each[:2] for each in report.losses]) == (before, True)
    if engine != "USD":
        nodes = engines.read_with_assimp(report.files[0].path).nodes
        counts = {e.name: len(e.meshes[0].corners) for e in nodes if "Rock_LOD" in e.name}
        assert counts == {"Rock_LOD0": 320, "Rock_LOD1": 20}


def test_a_kinematic_door_keeps_its_mesh_among_levels_that_have_doors(tmp_path):
    first, second, _ = lod_set()
    by_its_motion(first)
    cube("DoorLow", parent=second)
    assert len(engines.unreal(export("UNREAL", tmp_path)["Door"]).corners) == 12
    assert "invisible" not in {each.kind for each in report_of("unreal", tmp_path).losses}


def test_the_socket_of_a_hidden_prop_goes_with_it(tmp_path):
    group = link("Weapons")
    block("Sword", (0, 0, 0), parent=group)
    link("SOCKET_Muzzle", parent=cube("Gun", parent=group, hide_viewport=True))
    report = report_of("unity", tmp_path)
    assert ("SOCKET_Muzzle" in engines.unity(report.files[0].path).origins, report.warnings) == (
        False,
        [],
    )


def test_unreal_gets_an_lod_group(tmp_path):
    grouped()
    root = fbx_elements.load(export("UNREAL", tmp_path)["Rock"])[0]
    [objects] = (each for each in root.elems if each.id == b"Objects")
    attributes = [each.props[1:] for each in objects.elems if each.id == b"NodeAttribute"]
    assert attributes == [[b"Rock\0\1NodeAttribute", b"LodGroup"]]


def test_usd_gets_a_variant_for_each_level(tmp_path):
    grouped()
    pxr = engines.pxr()
    stage = pxr.Usd.Stage.Open(str(export("USD", tmp_path)["Rock"]))
    variants, shown = stage.GetDefaultPrim().GetVariantSet("LOD"), []
    assert variants.GetVariantSelection() == "LOD0"
    for name in variants.GetVariantNames():
        variants.SetVariantSelection(name)
        meshes = (pxr.UsdGeom.Mesh(stage.GetPrimAtPath(f"/Rock/{each}")) for each in LEVELS)
        shown += [e.GetFaceCount() for e in meshes if e.ComputeVisibility() != "invisible"]
    assert shown == LOD_TRIANGLES


def test_copies_of_a_set_without_groups_stay_apart_whatever_their_numbers(tmp_path):
    lod_set()
    lod_set(location=(9, 0, 0), suffix=".001")[2].name = "Rock_LOD2.007"
    select(bpy.data.objects["Rock_LOD2.007"])
    result = export_and_import("UNITY", tmp_path, scope="SELECTED")
    assert [(each.name, len(each.corners)) for each in result.meshes] == [
        (f"Rock_001_LOD{level}", count) for level, count in enumerate(LOD_TRIANGLES)
    ]


def test_a_door_without_levels_is_in_every_level_of_its_house(tmp_path):
    cube("Knob", parent=lod_set()[0])
    nodes = engines.read_with_assimp(export("UNREAL", tmp_path)["Rock"]).nodes
    counts = [len(each.meshes[0].corners) for each in nodes if each.meshes]
    assert counts == [each + 12 for each in LOD_TRIANGLES]


@pytest.fixture
def gun():
    prop = block("Gun", (5, 0, 0), scale=(2, 2, 2))
    link("SOCKET_Muzzle", parent=prop, location=(0, 1, 0.25), rotation_euler=(0, 0, np.pi / 2))
    link(
        "socket_grip", parent=link("Holder", parent=prop), location=(0, 0, -1)
    ).hide_viewport = True
    return prop


@each_tree_engine
def test_sockets_arrive_as_nodes(engine, gun, tmp_path):
    origins = export_and_import(engine, tmp_path).origins
    assert [*origins["SOCKET_Muzzle"], *origins["socket_grip"]] == approx([0, 2, 0.5, 0, 0, -2])


def test_sockets_reach_unreal_below_the_mesh_with_their_rotation_and_no_scale(gun, tmp_path):
    nodes = {e.name: e for e in engines.read_with_assimp(export("UNREAL", tmp_path)["Gun"]).nodes}
    wanted = [(0, -1, 0, 0), (1, 0, 0, 200), (0, 0, 1, 50)]
    assert nodes["SOCKET_Muzzle"].matrix[:3] == approx(np.array(wanted), abs=1e-4)
    assert [nodes[each].parent for each in ("SOCKET_Muzzle", "SOCKET_grip")] == ["Gun"] * 2


def swinging(door):
    return insert_keys(door, "rotation_euler", {1: (0, 0, 0), 9: (0, 0, 1)})


def by_keys(frame):
    swinging(block("Door", (0, 1, 0), parent=frame))


def by_a_hinge(frame):
    block("Leaf", (0, 0, 0), parent=swinging(link("Door", parent=frame, location=(0, 1, 0))))


def by_its_motion(frame):
    block("Door", (0, 1, 0), parent=frame).hitscan.body.motion = "KINEMATIC"


def as_a_body(frame):
    make_dynamic(block("Door", (0, 1, 0), parent=frame))


@each_engine
@pytest.mark.parametrize("motion", ["AUTO", "DYNAMIC"])
@pytest.mark.parametrize("add_door", [by_keys, by_a_hinge, by_its_motion, as_a_body])
def test_a_child_that_moves_is_never_merged(engine, motion, add_door, tmp_path):
    gate = block("Gate", (4, 0, 0))
    gate.hitscan.body.motion = motion
    add_door(gate)
    files = {name: engines.IMPORTERS[engine](e) for name, e in export(engine, tmp_path).items()}
    if engine == "UNREAL":
        found = {name: (each.kinds, len(each.corners)) for name, each in files.items()}
        assert found == dict.fromkeys(("Door", "Gate"), (["Box"], 12))
        assert files["Door"].corners.mean(axis=(0, 1)) == approx(0, abs=1e-5)
    else:
        assert sorted(each.body[:4] for each in files["Gate"].colliders) == ["Door", "Gate"]


@each_engine
def test_a_door_a_body_and_a_socket_stay_apart_inside_a_collection_instance(engine, tmp_path):
    frame = block("Frame", (1, 0, 0))
    by_a_hinge(frame)
    make_dynamic(block("Keg", (1, 4, 0)), mass=20)
    link("SOCKET_Lamp.003", parent=frame, location=(0, 0, 2))
    pieces = kit(*bpy.data.objects)
    pieces.instance_offset = 1, 0, 0
    instance(pieces, "Gate", location=(10, 0, 0), rotation_euler=(0, 0, np.pi / 2))
    files = export(engine, tmp_path, pivot="WORLD")
    if engine == "UNREAL":
        nodes = {each.name: each for each in engines.read_with_assimp(files["Gate"]).nodes}
        assert ([*files], nodes["SOCKET_Lamp"].matrix[:3, 3]) == (
            ["Door", "Gate", "Keg"],
            approx((1000, 0, 200), abs=1e-3),
        )
        return
    result = engines.IMPORTERS[engine](files["Gate"])
    assert sorted(each.body for each in result.colliders) == ["Door", "Gate", "Keg"]
    places = [result.origins[each] for each in ("Door", "Keg", "SOCKET_Lamp")]
    assert np.array(places) == approx(np.array([(9, 0, 0), (6, 0, 0), (10, 0, 2)]), abs=1e-5)
    assert_matches_scene(result)


def test_an_instance_of_one_dynamic_prop_is_that_body(tmp_path):
    keg = make_dynamic(block("Keg", (0, 0, 0)), mass=20)
    keg["hp"] = 3
    instance(kit(*bpy.data.objects), "Placed")
    root = engines.gltf_document(export("GODOT", tmp_path)["Placed"])["nodes"][0]
    assert (root["extensions"]["OMI_physics_body"]["motion"]["mass"], root["extras"]["hp"]) == (
        20,
        3,
    )
