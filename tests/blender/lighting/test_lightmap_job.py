"""From a scene to a stored lightmap: the layout, the job and `hitscan bake lightmap`."""

import json
import math
import re
from pathlib import Path

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.errors import InputError
from hitscan.scene.lighting.images import linear_pixels
from hitscan.scene.lighting.lightmaps.records import lightmap_stamp, read_uvs, stored_lightmap
from hitscan.steps import complete
from reference import cycles
from reference.atlases import cover_counts, density_of, light_at, placed_triangles
from reference.scenes import add, cube, instance, kit, link, mesh_object, save, scatter, select


def steps(objects=None, folder=None, **values):
    settings = bpy.context.scene.hitscan.lightmap
    for name, value in ({"texel_density": 4, "samples": 4, "bounces": 0} | values).items():
        setattr(settings, name, value)
    return jobs.lighting.lightmaps.bake(bpy.context, objects, folder)


def bake(objects=None, folder=None, **values):
    return complete(steps(objects, folder, **values))


def plane(name="Floor", size=4, location=(0, 0, 0)):
    return add(bpy.ops.mesh.primitive_plane_add, name, size=size, location=location)


def sun():
    """Add a sun overhead, under which a texel is 1."""
    return cycles.lamp("SUN", (0, 0, 9), energy=math.pi, angle=0)


def owners():
    return sorted(each.owner.name for each in stored_lightmap(bpy.context.scene).entries)


def state():
    kinds = "objects", "meshes", "images", "node_groups", "scenes"
    return (
        [getattr(bpy.data, each).keys() for each in kinds],
        [(each.uv_layers.keys(), [*each.keys()]) for each in bpy.data.meshes],
        [each.modifiers.keys() for each in bpy.data.objects],
        lightmap_stamp(bpy.context.scene),
    )


def assert_sound(kind="LIGHTMAP"):
    for count in cover_counts(kind):
        assert (count.max(), count.shape[0] % 4, count.shape[1] % 4) == (1, 0, 0)


def mirrored_floor():
    floor = plane(size=2)
    for each in floor.data.vertices:
        each.co.x += 2
    floor.modifiers.new("Mirror", "MIRROR")
    plane("Roof", 3, (-2, 0, 1))
    return floor


def test_duplicates_and_instances_share_a_mesh_and_each_has_its_own_light():
    sun()
    tile = plane("Tile", 2)
    link("Copy", tile.data, location=(4, 0, 0), scale=(1.5, 1.5, 1))
    instance(kit(plane("Piece", 2)), location=(8, 0, 0))
    scatter([(12, 0, 0), (16, 0, 0)], tile)
    for x in 4, 16:
        plane("Roof", 4, (x, 0, 1)).hitscan.lightmap_scale = 0
    meshes = bpy.data.meshes.keys()
    bake()
    assert owners() == ["Copy", "Instance", "Scatter", "Scatter", "Tile"]
    assert [light_at(x, 0.1)[0] for x in (0, 4, 8, 12, 16)] == approx([1, 0, 1, 1, 0], abs=0.02)
    assert bpy.data.meshes.keys() == meshes
    assert [density_of(*each[1:]) for each in placed_triangles()] == approx([4] * 5, rel=0.05)
    assert_sound()


def test_modifiers_curves_and_generated_instances_get_uvs_of_their_own():
    sun()
    floor = mirrored_floor()
    cube("Row", (0, 9, 0)).modifiers.new("Array", "ARRAY").relative_offset_displace[0] = 1.5
    add(bpy.ops.object.text_add, "Sign", location=(0, -9, 0))
    tree = scatter([(9, 0, 0), (9, 3, 0)]).modifiers[0].node_group
    [output] = (each for each in tree.nodes if each.type == "GROUP_OUTPUT")
    join = tree.nodes.new("GeometryNodeJoinGeometry")
    tree.links.new(output.inputs[0].links[0].from_socket, join.inputs[0])
    tree.links.new(tree.nodes.new("GeometryNodeMeshCone").outputs[0], join.inputs[0])
    tree.links.new(join.outputs[0], output.inputs[0])
    bake()
    assert owners() == ["Floor", "Roof", "Row", "Scatter", "Scatter", "Scatter", "Sign"]
    assert len([*placed_triangles()]) == 7
    assert (light_at(-2, 0.1)[0], light_at(2, 0.1)[0]) == approx((0, 1), abs=0.02)
    assert_sound()
    before = state()[:3]
    assert bake().details["unwrapped"] == []
    assert state()[:3] == before
    floor.modifiers.new("Array", "ARRAY").relative_offset_displace = 0, 1.5, 0
    assert bake().details["unwrapped"] == ["Floor"]
    assert [each.type for each in floor.modifiers] == ["MIRROR", "ARRAY", "NODES"]
    assert [*map(len, state()[0])] == [*map(len, before[0])]
    assert_sound()


def test_a_spiral_with_split_vertices_makes_few_charts_that_do_not_overlap():
    sun()
    ring = [[(r * math.cos(a / 3), r * math.sin(a / 3), a / 9) for r in (2, 4)] for a in range(61)]
    corners = [each for a in range(60) for each in (*ring[a], *ring[a + 1][::-1])]
    ramp = mesh_object("Ramp", corners, np.arange(240).reshape(-1, 4).tolist())
    bake(texel_density=8)
    assert len(np.unique(read_uvs(ramp.data), axis=0)) < 190
    [count] = cover_counts()
    assert count.max() == 1
    assert count.mean() > 0.5


def test_charts_are_two_texels_apart_in_every_atlas_and_at_every_scale():
    sun()
    first = cube(scale=(2, 1, 0.5))
    for index, size in enumerate((0.3, 0.8, 1, 1.3, 1.5)):
        link("Copy", first.data, location=(9 * index + 9, 0, 0), scale=(2 * size, size, size / 2))
    bake(max_size=64)
    boxes = {}
    for entry, _, texels in placed_triangles():
        boxes.setdefault(entry.image, []).extend(texels.reshape(6, 6, 2))
    assert len(boxes) > 1
    for image, faces in boxes.items():
        low, high = np.min(faces, axis=1), np.max(faces, axis=1)
        gaps = np.maximum(low[:, None] - high, low - high[:, None]).max(axis=2)
        assert gaps[~np.eye(len(gaps), dtype=bool)].min() >= 2 - 1e-3
        assert max(image.size) <= 64


def test_an_artist_s_valid_map_is_kept_and_a_flawed_one_is_set_aside():
    sun()
    good, bad = plane("Good"), cube("Bad", (9, 0, 0))
    for each in good, bad:
        each.data.uv_layers[0].name = "Lightmap"
    for each in bad.data.uv_layers[0].uv:
        each.vector *= 3
    before = read_uvs(good.data), read_uvs(bad.data)
    [warning] = bake().warnings
    assert re.search("leaves the square.*'Bad'", warning)
    assert np.array_equal(read_uvs(good.data), before[0])
    assert np.array_equal(read_uvs(bad.data, "Lightmap Old"), before[1])
    assert_sound()


def test_textures_never_use_the_lightmap_s_uvs_and_an_unwrap_into_them_is_kept():
    sun()
    mesh = add(bpy.ops.mesh.primitive_cube_add, "Block", calc_uvs=False).data
    bake()
    layers = mesh.uv_layers
    assert (layers.keys(), layers.active.name) == (["UVMap", "Lightmap"], "UVMap")
    assert layers["UVMap"].active_render
    layers.remove(layers["UVMap"])
    layers["Lightmap"].uv.foreach_set("vector", (tiled := 3 * read_uvs(mesh)).ravel())
    assert "Lightmap Old" in bake().warnings[0]
    assert np.array_equal(read_uvs(mesh, "Lightmap Old"), tiled)
    assert layers["Lightmap Old"].active_render


def test_a_selection_is_refused_once_a_lamp_has_changed_what_it_bakes():
    lamp, floor = sun(), plane()
    plane("Other", location=(9, 0, 0))
    bake()
    lamp.hitscan.bounce_only, before = True, state()
    with pytest.raises(InputError, match=f"Bounce Only has changed for .*{lamp.name}"):
        bake([floor])
    assert state() == before
    assert bake().details["bounce_only_lamps"] == [lamp.name]


def test_a_scene_in_which_everything_moves_says_so():
    sun()
    plane().hitscan.body.motion = "DYNAMIC"
    with pytest.raises(InputError, match=r"Floor.* can move.*Motion to Static"):
        bake()


def test_what_moves_and_what_is_not_rendered_leaves_no_shadow():
    sun()
    plane(size=24)
    cube("Crate", (-8, 0, 2)).hitscan.body.motion = "DYNAMIC"
    rig = link("Rig", bpy.data.armatures.new("Rig"))
    cube("Hero", (-4, 0, 2)).modifiers.new("Skin", "ARMATURE").object = rig
    cube("Rock_LOD0", (0, 0, 2), scale=(0.3, 0.3, 0.3))
    cube("Rock_LOD1", (0, 0, 2), scale=(2, 2, 1))
    cube("Ceiling", (8, 0, 2)).hide_set(True)
    assert bake().details["moving"] == ["Crate", "Hero"]
    assert owners() == ["Ceiling", "Floor", "Rock_LOD0"]
    assert [light_at(x, 0.1)[0] for x in (-8, -4, 1.5, 8)] == approx([1, 1, 1, 0], abs=0.02)


def test_probes_leave_out_what_moves_once_there_is_a_lightmap():
    def mean_light():
        bpy.ops.hitscan.bake_probes()
        [probes] = jobs.lighting.probes.baked_in(bpy.context).values()
        return probes.sh[0, 0].mean()

    cycles.plain_world((1, 1, 1))
    plane()
    bpy.context.scene.cursor.location, bpy.context.scene.hitscan.lighting.bounces = (0, 0, 2), 0
    bpy.ops.hitscan.add_probes(kind="SINGLE")
    in_the_open = mean_light()
    door = cube("Door", (0.2, 0, 2), scale=(0.05, 1.5, 1.5))
    door.hitscan.body.motion = "DYNAMIC"
    assert mean_light() < 0.7 * in_the_open
    bake()
    assert mean_light() == approx(in_the_open)
    door.hitscan.body.motion = "STATIC"
    assert mean_light() < 0.7 * in_the_open


def test_baking_a_selection_keeps_the_rest_even_where_a_mesh_is_shared():
    lamp = sun()
    first = plane("First")
    link("Second", first.data, location=(9, 0, 0))
    bake()
    lamp.data.energy *= 2
    bake([first], texel_density=9)
    assert (light_at(0.1, 0.3)[0], light_at(9.1, 0.3)[0]) == approx((2, 1), abs=0.02)
    assert bpy.data.images.keys() == ["Lightmap 0"]
    assert jobs.lighting.lightmaps.clear(bpy.context)
    assert (stored_lightmap(bpy.context.scene), len(bpy.data.images)) == (None, 0)


def test_records_follow_a_renamed_object_and_let_a_deleted_one_go(tmp_path):
    sun().hitscan.bounce_only = True
    floor, gone = plane(), plane("Gone", location=(9, 0, 0))
    bake()
    floor.name = "Renamed"
    select(gone)
    bpy.ops.object.delete()
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "baked.blend")))
    assert (owners(), "Gone" in bpy.data.objects) == (["Renamed"], False)
    assert stored_lightmap(bpy.context.scene).bounce_only_lamps == ["Sun"]
    assert light_at(0.1, 0.3)[0] == 0


def test_a_vast_ground_and_a_mesh_too_large_for_an_atlas_get_fewer_texels():
    sun()
    plane("Ground", 2000), plane("Hall", 40, (0, 0, 1)), plane("Mat", 2, (0, 0, 2))
    warnings = " ".join(bake(max_size=64).warnings)
    assert "'Ground' dwarfs" in warnings
    assert "'Hall' is too large for one atlas, so its texel density is 1.6 and not 4" in warnings
    densities = {entry.owner.name: density_of(*rest) for entry, *rest in placed_triangles()}
    assert densities == approx({"Ground": 0.031, "Hall": 1.55, "Mat": 4}, rel=0.05)


def test_cancelling_at_any_stage_changes_nothing(tmp_path):
    sun()
    mirrored_floor()
    before = state()
    for folder, stage in (
        *((None, each) for each in ("Unwrapping", "Packing charts", "Baking", "Writing images")),
        (tmp_path / "out", "Writing files"),
    ):
        work = steps(folder=folder)
        assert any(status.stage == stage and status.can_cancel for status in work)
        work.close()
        assert state() == before
    assert not [*tmp_path.rglob("*.*")]


def test_bad_input_is_named_and_changes_nothing(tmp_path):
    floor = plane(size=40)

    def refused(pattern, **values):
        before = state()
        with pytest.raises(InputError, match=pattern) as error:
            bake(**values)
        assert state() == before
        return str(error.value)

    refused("no light")
    sun()
    fitting = float(refused("limit is 67,108,864", texel_density=5000).split()[-3])
    assert 0.6 * 2**26 < (40 * fitting) ** 2 <= 2**26
    library = save(tmp_path / "library.blend")
    cycles.add_diffuse_material(floor, (1, 1, 1))
    tree = floor.active_material.node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.new("Tiles", 4, 4)
    texture.image.source, texture.image.filepath = "FILE", str(tmp_path / "tiles.png")
    [shader] = (each for each in tree.nodes if each.type.startswith("BSDF"))
    tree.links.new(texture.outputs[0], shader.inputs[0])
    refused("(?i)tiles")
    bpy.data.objects.remove(floor)
    bpy.ops.wm.link(directory=f"{library}/Object/", filename="Floor")
    refused("'Floor' has no usable lightmap UVs.*linked")


def test_a_linked_mesh_is_baked_through_the_uvs_that_its_library_added(tmp_path):
    select(mirrored_floor())
    bpy.ops.hitscan.add_lightmap_uv()
    library = save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.link(directory=f"{library}/Object/", filename="Floor")
    sun()
    assert bake().details["unwrapped"] == []
    assert light_at(2, 0.1)[0] == approx(1, abs=0.02)


@pytest.mark.parametrize("target", ["IMAGE", "ATLAS"])
def test_shadows_tell_the_halves_of_a_mirror_apart(target):
    sun()
    floor, settings = mirrored_floor(), bpy.context.scene.hitscan.lighting
    settings.target, settings.image_size, settings.samples = target, 32, 1
    select(floor)
    bpy.ops.hitscan.add_lightmap_uv()
    assert complete(jobs.lighting.surfaces.bake(bpy.context, [floor])).warnings == []
    assert [light_at(x, 0.1, kind="SHADOWS")[0] for x in (-2, 2)] == [0, 1]
    assert (settings.show_baked, settings.shown_bake) == (True, "SHADOWS")


def test_a_room_of_pieces_makes_one_image_for_each_kind_of_bake():
    sun()
    tile, settings = plane(size=1), bpy.context.scene.hitscan
    for index in range(1, 72):
        link("Piece", tile.data, location=(index % 9, index // 9, 0))
    settings.lighting.target, settings.lighting.samples = "ATLAS", 1
    settings.lightmap.texel_density = 12
    for kind in "SHADOWS", "OCCLUSION":
        settings.lighting.bake = kind
        complete(jobs.lighting.surfaces.bake(bpy.context, None))
    assert bpy.data.images.keys() == ["Occlusion 0", "Shadows 0"]
    assert cover_counts("SHADOWS")[0].mean() > 0.6


def test_the_command_writes_a_blend_or_a_folder(command, tmp_path):
    plane("../Floor")
    cycles.plain_world()
    bpy.ops.object.mode_set(mode="EDIT")
    level, baked, folder = (
        save(tmp_path / "level.blend"),
        tmp_path / "baked.blend",
        tmp_path / "out",
    )
    options = "--texel-density", 4, "--samples", 16, "--bounces", 1, "--json"
    status, printed, errors = command("bake", "lightmap", level, *options, "--out", baked)
    assert status == 0, errors
    [row] = json.loads(printed)["objects"]
    assert (row["object"], row["image"], row["uv_map"]) == ("../Floor", "Lightmap 0", "Lightmap")
    document = json.loads(command("bake", "lightmap", baked, *options, "--out", folder)[1])
    assert sorted(map(Path, document["files"])) == sorted(folder.iterdir())
    [row] = document["objects"]
    su, sv, ou, ov = row["scale_offset"]
    pixels = linear_pixels(bpy.data.images.load(row["image"]))
    height, width, _ = pixels.shape
    assert (su * width, sv * height, document["warnings"]) == (16, 16, [])
    assert pixels[int((ov + sv / 2) * height), int((ou + su / 2) * width)] == approx(1, abs=0.02)
    occlusion = "--lightmap-uv", "--target", "image", "--image-size", 16, "--out", tmp_path / "ao"
    assert command("bake", "occlusion", level, *occlusion)[0] == 0
    assert [each.name for each in (tmp_path / "ao").iterdir()] == ["0__Floor_occlusion.exr"]
    assert "above 0" in command("bake", "lightmap", level, "--texel-density", 0, "--out", folder)[2]
