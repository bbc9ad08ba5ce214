"""Reading a scene's light, and baking it into the scene, beside Cycles."""

import math
import threading

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core import lighting
from hitscan.core.lighting.direct_lighting import trace_hard_shadows
from hitscan.core.lighting.panoramas import panorama_texels, project_to_sh
from hitscan.errors import InputError
from hitscan.scene.lighting.images import linear_pixels, new_image
from hitscan.scene.lighting.reading import read_render_scene
from hitscan.scene.lighting.worlds import read_environment
from hitscan.steps import complete
from reference import cycles
from reference.scenes import convert, cube, instance, kit, save, select
from reference.stepping import on_threads

UP, SIZE = (0, 0, 1), (64, 36)
LAMPS = {
    "SUN": {"energy": 3, "angle": 0.2},
    "POINT": {"energy": 500, "shadow_soft_size": 0.5},
    "SPOT": {"energy": 500, "shadow_soft_size": 0.1, "spot_size": 1.3, "spot_blend": 0.4},
    "AREA": {"energy": 200, "shape": "RECTANGLE", "size": 2, "size_y": 0.7},
}


def settings(**values):
    for name, value in values.items():
        setattr(bpy.context.scene.hitscan.lighting, name, value)


def viewed():
    shown = read_render_scene(bpy.context)
    return shown, lighting.see(
        shown.stage, jobs.lighting.shadows.scene_camera(bpy.context, shown.unit), *SIZE
    )


def is_lit(x=0):
    return (
        lighting.trace_shadows(
            read_render_scene(bpy.context).stage, [(x, 0, 0)], [UP], [lighting.SunLight(UP)], 1
        )[0]
        == 1
    )


@pytest.mark.long
@pytest.mark.parametrize("kind", LAMPS)
def test_a_lamp_s_light_and_its_soft_shadows_are_those_of_cycles(kind):
    cycles.yard()
    cycles.lamp(kind, (4, 2, 5), **LAMPS[kind])
    (shadowed, unshadowed), (shown, view) = cycles.shadows(*SIZE, 256), viewed()
    shadowed, unshadowed = shadowed[view.is_seen], unshadowed[view.is_seen]
    shines = unshadowed > 0.05 * unshadowed.max()
    shares = lighting.trace_shadows(shown.stage, view.points, view.normals, shown.lights, 256)
    assert np.abs(shares - shadowed / unshadowed.clip(1e-9))[shines].mean() < 0.01
    assert 0.5 < shares[shines].mean() < 0.97
    assert trace_hard_shadows(shown.stage, view, shown.lights[0], traces=False)[
        0
    ].sum() / math.pi == approx(unshadowed.sum(), rel=0.03)


def test_occlusion_is_that_of_cycles():
    cycles.yard()
    theirs, (shown, view) = cycles.occlusion(*SIZE, 256, 2), viewed()
    ours = lighting.trace_occlusion(shown.stage, view.points, view.normals, 2, 256)
    assert np.abs(ours - theirs[view.is_seen]).mean() < 0.005 < 1 - ours.mean()


def baked_probe(position):
    bpy.context.scene.cursor.location = position
    bpy.ops.hitscan.add_probes(kind="SINGLE")
    holder = bpy.context.view_layer.objects.active
    bpy.ops.hitscan.bake_probes()
    return jobs.lighting.probes.load_probes(holder).sh[0]


@pytest.mark.parametrize("bounces", [1, 2])
@pytest.mark.parametrize("place", ["room", "open"])
def test_a_probe_is_a_cycles_panorama_projected(place, bounces):
    cycles.room() if place == "room" else cycles.yard()
    cycles.lamp("SUN", (4, 1, 3), energy=2)
    cycles.lamp("POINT", (-2, -1, 2), energy=20, color=(1, 0.8, 0.5))
    settings(disc=True, bounces=bounces)
    bpy.ops.hitscan.set_sky()
    ours = baked_probe((0.5, 0, 1.4))
    settings(disc=False)  # which a camera would see
    bpy.ops.hitscan.set_sky()
    cycles.sample_world_by_importance(False)
    theirs = project_to_sh(cycles.panorama((0.5, 0, 1.4), 32, 32, bounces))
    assert np.linalg.norm(ours - theirs) < 0.04 * np.linalg.norm(theirs)


def hdri(background):
    tree, directions = background.id_data, panorama_texels(32)[0]
    texture = tree.nodes.new("ShaderNodeTexEnvironment")
    mapping = tree.nodes.new("ShaderNodeMapping")
    texture.image, mapping.inputs["Rotation"].default_value = (
        new_image("HDRI", (1 + directions) ** 2),
        (0.3, 0, 1),
    )
    tree.links.new(tree.nodes.new("ShaderNodeTexCoord").outputs["Generated"], mapping.inputs[0])
    tree.links.new(mapping.outputs[0], texture.inputs[0])
    tree.links.new(texture.outputs[0], background.inputs[0])
    texture.image.pack()


def gradient(background):
    tree = background.id_data
    tree.links.new(tree.nodes.new("ShaderNodeTexGradient").outputs[0], background.inputs[0])


def own_sky(_background):
    settings(turbidity=5, elevation=0.4, disc=False)
    bpy.ops.hitscan.set_sky()


@pytest.mark.parametrize("make", [lambda _: None, hdri, gradient, own_sky])
def test_any_world_is_read_as_cycles_shows_it(make):
    make(cycles.plain_world((0.2, 0.4, 0.9), 2))
    counts = len(bpy.data.scenes), len(bpy.data.objects)
    ours = read_environment(bpy.context).harmonics()
    assert (len(bpy.data.scenes), len(bpy.data.objects)) == counts
    cycles.sample_world_by_importance(False)
    theirs = project_to_sh(cycles.panorama((0, 0, 0), 32, 16, 1))
    assert np.linalg.norm(ours - theirs) < 0.015 * np.linalg.norm(theirs)


@pytest.mark.long
def test_the_sky_follows_its_lamp_and_its_sun_lights_the_ground_once():
    cycles.ground()
    cycles.camera((0, -1, 1), lens=200)

    def brightness(**values):
        settings(**values)
        bpy.ops.hitscan.set_sky()
        cycles.sample_world_by_importance(values["disc"])
        return cycles.configure_render(2, 2, 4096) or cycles.render_image().mean()

    for elevation in (0.5, 1, math.pi / 2):
        from_disc = brightness(disc=True, elevation=elevation) - brightness(disc=False)
        assert from_disc == approx(0.8 * 3 * math.sin(elevation) / math.pi, rel=0.03)
    lamp = cycles.lamp("SUN", (0, 0, 1), energy=3)
    assert brightness(disc=True) == approx(brightness(disc=False), rel=0.01)
    cycles.look_at(lamp, (1, 2, 2), (0, 0, 0))
    expected = lighting.compute_sh_coefficients((1, 2, 2), 2.2)
    assert read_environment(bpy.context).harmonics() == approx(expected, abs=1e-3)
    assert len(bpy.data.worlds) == 1
    lamp.scale.z = 0
    bpy.context.view_layer.update()
    with pytest.raises(InputError, match="does its lamp have zero scale"):
        read_environment(bpy.context)


def test_light_meets_what_a_render_shows():
    roof = cube("Roof", (0, 0, 5))
    convert(roof, "SPHERE")
    roof.hitscan.profile = "NoCollision"
    assert (is_lit(), is_lit(1.3)) == (False, True)
    for name in ("hide_render", "visible_shadow"):
        setattr(roof, name, not getattr(roof, name))
        assert is_lit()
        setattr(roof, name, not getattr(roof, name))
    roof.hide_set(True)
    assert not is_lit()
    roof.hide_viewport, roof.location.x = True, 9
    assert (is_lit(), is_lit(9)) == (True, False)
    instance(kit(cube("Beam", (0, 0, 3))), location=(-9, 0, 0))
    assert not is_lit(-9)
    bpy.context.scene.collection.children.link(hidden := kit(cube("Cloud", (0, 0, 9))))
    hidden.hide_render = True
    assert is_lit()


def test_volumes_are_skipped_and_glass_lets_light_through():
    fog, pane = cube("Fog", (0, 0, 5)), cube("Pane", (9, 0, 5))
    tree = cycles.add_diffuse_material(fog, (1, 1, 1)).node_tree
    tree.links.clear()
    tree.links.new(
        tree.nodes.new("ShaderNodeVolumeScatter").outputs[0],
        tree.nodes["Material Output"].inputs["Volume"],
    )
    glass = cycles.add_diffuse_material(pane, (1, 1, 1))
    (
        glass.name,
        glass.node_tree.nodes["Principled BSDF"].inputs["Transmission Weight"].default_value,
    ) = "Glass", 1
    shown, sun = read_render_scene(bpy.context), lighting.SunLight(UP)
    lit = lighting.trace_shadows(shown.stage, [(0, 0, 0), (9, 0, 0)], [UP, UP], [sun], 1)
    assert (lit, shown.warnings) == (approx((1, 0.92**2)), [])


def test_the_unit_scale_changes_no_light():
    cycles.yard()
    cycles.lamp("POINT", (1, 1, 3), energy=100)
    first = baked_probe((0, 0, 3))
    bpy.context.scene.unit_settings.scale_length = 0.1
    assert baked_probe((0, 0, 3)) == approx(first, abs=0.01 * first.max())


def test_a_new_grid_over_flat_ground_has_two_layers():
    cycles.ground(100)
    bpy.ops.hitscan.add_probes()
    assert bpy.context.object.hitscan.probes.counts[:] == (10, 10, 2)


def test_a_grid_goes_around_the_selection_alone():
    cycles.ground(100)
    select(cube("House", (20, 5, 2), scale=(4, 3, 2)))
    bpy.ops.hitscan.add_probes(selected_only=True)
    points = jobs.lighting.probes.probe_grid_of(bpy.context.object, 1).positions
    assert points.mean(axis=0) == approx((20, 5, 2), abs=1e-4)
    assert (np.ptp(points, axis=0) <= (8, 6, 4)).all()
    with pytest.raises(RuntimeError, match="the meshes to put a grid around"):
        bpy.ops.hitscan.add_probes(selected_only=True)


def test_a_grid_is_stored_in_the_file_and_lights_an_attribute(tmp_path):
    floor = cycles.ground(8)
    cycles.plain_world((0.5, 1, 2))
    cube("Pillar", (0, 0, 1), scale=(1.9, 1.9, 1.9))
    bpy.ops.hitscan.add_probes()
    bpy.context.object.hitscan.probes.counts = 5, 5, 1
    settings(probe_samples=256, bake="PROBES")
    bpy.ops.hitscan.bake_probes()
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "lit.blend")))
    [probes], floor = (
        jobs.lighting.probes.baked_in(bpy.context).values(),
        bpy.data.objects["Ground"],
    )
    assert (np.flatnonzero(probes.is_buried).tolist(), probes.is_moved.sum()) == ([12], 8)
    select(floor)
    bpy.ops.hitscan.bake_surfaces()
    assert floor.data.color_attributes.active_color.data[0].color[:3] == approx(
        (0.5, 1, 2), rel=0.06
    )


def test_shadows_are_baked_to_corners_and_what_cannot_be_is_named():
    floor, twin, smooth = cycles.ground(8), cube("Twin", (30, 0, 0)), cube("Smooth", (40, 0, 0))
    twin.data = floor.data
    smooth.modifiers.new("", "SUBSURF")
    cube("Roof", (4, 0, 3), scale=(1, 9, 0.1))
    cycles.lamp("SUN", (0, 0, 9), angle=0)
    baked = complete(jobs.lighting.surfaces.bake(bpy.context, [floor, twin, smooth]))
    lit = [each.color[0] for each in floor.data.color_attributes["Shadows"].data]
    assert lit == [floor.data.vertices[each.vertex_index].co.x < 0 for each in floor.data.loops]
    assert [each.split(",")[0] for each in baked.warnings] == [
        "'Twin' is skipped: it shares its mesh with 'Ground'",
        "'Smooth' is skipped: its modifiers change its faces",
    ]


def test_an_image_bake_warns_of_bad_uvs_and_a_lightmap_mends_them():
    cycles.ground()
    crate = cube("Crate", (0, 0, 1))
    settings(bake="OCCLUSION", target="IMAGE", image_size=64, margin=4, distance=50, samples=256)
    for each in crate.data.uv_layers[0].uv:
        each.vector = each.vector * 4
    before = [each.vector[:] for each in crate.data.uv_layers[0].uv]
    [warning] = complete(jobs.lighting.surfaces.bake(bpy.context, [crate])).warnings
    assert "tile" in warning
    select(crate)
    bpy.ops.hitscan.add_lightmap_uv()
    assert (bpy.context.selected_objects, crate.data.uv_layers.active_index) == ([crate], 0)
    assert [each.vector[:] for each in crate.data.uv_layers[0].uv] == before
    assert complete(jobs.lighting.surfaces.bake(bpy.context, [crate])).warnings == []
    [image], uvs = bpy.data.images, crate.data.uv_layers["Lightmap"].uv
    pixels = linear_pixels(image)[..., 0]
    for face in (each for each in crate.data.polygons if each.normal.z > -0.5):
        for x, y in (
            np.multiply(uvs[corner].vector, 64).astype(int).clip(0, 63)
            for corner in face.loop_indices
        ):
            assert pixels[y, x] == approx(1 if face.normal.z > 0.5 else 0.53, abs=0.06)
    assert (image.name, bool(image.packed_file)) == ("Crate Occlusion", True)


def test_a_bake_that_is_cancelled_changes_nothing():
    floor = cycles.ground()
    settings(bake="OCCLUSION", target="IMAGE", samples=2**16)
    threads = threading.active_count()
    with on_threads(jobs.lighting.surfaces.bake(bpy.context, [floor])) as baking:
        assert all(next(baking).frees_scene for _ in range(15))
    assert (threading.active_count(), len(bpy.data.images)) == (threads, 0)


def test_a_linked_mesh_is_refused_by_name(tmp_path):
    cycles.ground()
    library = save(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.link(directory=f"{library}/Object/", filename="Ground")
    select(bpy.data.objects["Ground"])
    settings(bake="OCCLUSION")
    with pytest.raises(RuntimeError, match="'Ground' is skipped: its mesh is linked"):
        bpy.ops.hitscan.bake_surfaces()
