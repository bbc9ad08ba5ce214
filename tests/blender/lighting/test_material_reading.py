"""The colour, emission and alpha that rays find on Blender's materials, beside Cycles."""

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core import lighting
from hitscan.errors import InputError
from hitscan.scene.common.arrays import write_values
from hitscan.scene.lighting.reading import read_render_scene, read_render_scene_in_steps
from hitscan.scene.lighting.shading import evaluation, swatch_baking
from hitscan.scene.lighting.shading.image_textures import read_image
from reference import cycles
from reference.materials import Nodes, image_of, noise_image
from reference.scenes import add, instance, kit, select

UP, RED, SIZE = (0, 0, 1), (1, 0, 0, 1), 48


@pytest.fixture
def cycles_calls(monkeypatch):
    """Count the calls of Cycles, which still happen."""
    calls, bake = [], evaluation.bake_sheet
    monkeypatch.setattr(evaluation, "bake_sheet", lambda sheet: calls.append(1) or bake(sheet))
    return calls


def card(location=(0, 0, 0), size=2, name="Card"):
    return add(bpy.ops.mesh.primitive_plane_add, name, size=size, location=location)


def paint_corners(target, colors, name="Paint"):
    attributes = target.data.color_attributes
    write_values(attributes.new(name, "FLOAT_COLOR", "CORNER").data, "color", colors)
    attributes.default_color_name = name


def viewed():
    shown = read_render_scene(bpy.context)
    camera = jobs.lighting.shadows.scene_camera(bpy.context, 1)
    return lighting.render_gbuffer(shown.stage, camera, SIZE, SIZE)


def sunlight(points):
    stage, sun = read_render_scene(bpy.context).stage, lighting.SunLight(UP, angle=0)
    return lighting.trace_shadows(stage, points, [UP] * len(points), [sun], 1)


def under_card(count=4000):
    return np.random.default_rng(0).uniform((-1, -1, -1), (1, 1, -1), (count, 3))


def palette(nodes, target):
    write_values(target.data.uv_layers[0].uv, "vector", [(0.3, 0.8)] * 4)
    return nodes.image(noise_image(4), interpolation="Closest")


def tiling(nodes, _target):
    mapping = nodes.new(
        "Mapping", nodes.new("TexCoord", output="UV"), (0.2, 0, 0), (0, 0, 0.4), (3, 2, 1)
    )
    return nodes.image(noise_image(5, "Non-Color"), mapping)


def vertex_colors(nodes, target):
    paint_corners(target, np.random.default_rng(3).random((4, 4)))
    return nodes.new("VertexColor")


def gltf_product(nodes, target):
    tinted = nodes.multiply(tiling(nodes, target), (1, 0.5, 0.2, 1))
    return nodes.multiply(tinted, vertex_colors(nodes, target))


def second_uv_map(nodes, target):
    write_values(
        target.data.uv_layers.new(name="Other").uv, "vector", [(0, 0), (0, 2), (-1, 2), (-1, 0)]
    )
    return nodes.image(
        noise_image(3, "Non-Color"), nodes.new("UVMap", uv_map="Other"), extension="MIRROR"
    )


def constant_group(nodes, _target):
    return nodes.group(lambda _inner, color: color, (0.9, 0.1, 0.2, 1))


def muted(nodes, target):
    inverted = nodes.new("Invert", 1, tiling(nodes, target))
    inverted.node.mute = True
    return inverted


def image_with_unused_alpha(nodes, _target):
    return nodes.image(image_of(np.full((2, 2, 4), (1, 0.8, 0.2, 0.6))))


def inverted_constant(nodes, _target):
    return nodes.new("Invert", 1, (0.1, 0.7, 0.9, 1))


def graded_tiling(nodes, target):
    return nodes.new("HueSaturation", 0.3, 1, 1, 1, tiling(nodes, target))


def graded_palette(nodes, target):
    return nodes.new("Gamma", palette(nodes, target), 2)


def nested_groups(nodes, target):
    def outer(inner, color):
        return inner.group(lambda deep, given: deep.multiply(deep.noise(), given), color)

    return nodes.group(outer, vertex_colors(nodes, target))


def grey_of_an_image(nodes, target):
    return nodes.new("Math", tiling(nodes, target), 0.7, operation="MULTIPLY")


def noise_on(coordinates):
    def make(nodes, _target):
        kind = "NewGeometry" if coordinates == "Position" else "TexCoord"
        return nodes.noise(nodes.new(kind, output=coordinates))

    make.__name__ = f"noise_on_{coordinates.lower()}"
    return make


def object_info(output):
    def make(nodes, target):
        target.color = 0.2, 0.9, 0.4, 1
        return nodes.new("ObjectInfo", output=output)

    make.__name__ = f"object_{output.lower()}"
    return make


def object_property(nodes, target):
    target["tint"] = 0.3, 0.6, 0.1
    return nodes.new("Attribute", attribute_type="OBJECT", attribute_name="tint")


READ = [
    palette,
    tiling,
    vertex_colors,
    gltf_product,
    second_uv_map,
    constant_group,
    muted,
    image_with_unused_alpha,
]
EVALUATED = [
    inverted_constant,
    graded_tiling,
    graded_palette,
    nested_groups,
    grey_of_an_image,
    *map(noise_on, ("UV", "Object", "Generated", "Position")),
    *map(object_info, ("Color", "Random")),
    object_property,
]


@pytest.mark.parametrize(
    ("makers", "calls"), [(READ, 0), (EVALUATED, 1)], ids=["read", "evaluated"]
)
def test_any_nodes_give_the_colours_and_the_glow_that_cycles_shows(makers, calls, cycles_calls):
    """Under an even white sky, a flat diffuse surface shows its colour plus its emission."""
    for index, make in enumerate(makers * 2):
        row, column = divmod(index, 5)
        target = card((column * 2 - 4, row * 2 - 4, 0), name=make.__name__)
        nodes = Nodes.of(target)
        shader = "BsdfDiffuse" if index < len(makers) else "Emission"
        nodes.show(nodes.new(shader, make(nodes, target)))
    cycles.camera((0.03, 0, 10), (0.03, 0, 0), lens=36)  # so that no ray hits a diagonal edge
    cycles.plain_world()
    cycles.sample_world_by_importance(False)
    cycles.configure_render(SIZE + 2, SIZE + 2, 1)
    shown = read_render_scene(bpy.context)
    camera = jobs.lighting.shadows.scene_camera(bpy.context, 1)
    view = lighting.render_gbuffer(shown.stage, camera, SIZE + 2, SIZE + 2)
    theirs = cycles.render_image()[view.is_seen]
    indices = ((view.points[:, :2] + 5) // 2) @ (1, 5)
    for index, make in enumerate(makers * 2):
        ours, other = (view.colors, view.emissions)[:: 1 if index < len(makers) else -1]
        assert np.abs(ours - theirs)[indices == index].mean() < 0.015, make.__name__
        assert not other[indices == index].any()
    assert (len(cycles_calls), shown.warnings) == (calls, [])


def test_each_instance_has_its_own_random_value_and_place():
    target = card(size=1)
    nodes = Nodes.of(target)
    random, place = (nodes.new("ObjectInfo", output=each) for each in ("Random", "Location"))
    nodes.show(nodes.new("Emission", nodes.new("VectorMath", random, place)))
    collection = kit(target)
    for x in range(4):
        instance(collection, location=(x, 0.5, 0))
    cycles.camera((1.5, 0.5, 5), (1.5, 0.5, 0), lens=36)
    cycles.configure_render(SIZE, SIZE, 1)
    view = viewed()
    assert np.median(np.abs(view.emissions - cycles.render_image()[view.is_seen])) < 1e-3
    assert len(np.unique(view.emissions[:, 2].round(5))) == 4


@pytest.mark.parametrize("how", ["group", "vertex colors", "tint", "palette"])
def test_a_probe_over_a_red_floor_is_red(how):
    floor = card(size=40)
    nodes = Nodes.of(floor)
    paint_corners(floor, [RED] * 4)
    write_values(floor.data.uv_layers[0].uv, "vector", [(0.25, 0.25)] * 4)
    colors = {
        "group": lambda: nodes.group(
            lambda inner, color: inner.new("Invert", 1, color), (0, 1, 1, 1)
        ),
        "vertex colors": lambda: nodes.new("VertexColor"),
        "tint": lambda: nodes.multiply(nodes.image(image_of(np.ones((2, 2, 4)))), RED),
        "palette": lambda: nodes.image(
            image_of([[RED, (0, 1, 0, 1)], [(0, 0, 1, 1), (1, 1, 1, 1)]])
        ),
    }
    nodes.show(nodes.new("BsdfDiffuse", colors[how]()))
    cycles.lamp("SUN", UP, energy=np.pi)
    bpy.context.scene.cursor.location = UP
    bpy.ops.hitscan.add_probes(kind="SINGLE")
    bpy.ops.hitscan.bake_probes()
    probes = [*jobs.lighting.probes.baked_in(bpy.context).values()]
    assert lighting.blend_probes(probes, [UP], [(0, 0, -1)])[0] / np.pi == approx(RED[:3], abs=0.03)


def quarter_opaque(nodes):
    pixels = np.ones((8, 8, 4))
    pixels[..., 3] = np.arange(8) < 2
    return nodes.image(image_of(pixels), interpolation="Closest").node.outputs["Alpha"]


CLEAR_SHADERS = {
    "alpha": lambda nodes: nodes.principled(Alpha=0.25),
    "texture": lambda nodes: nodes.principled(Alpha=quarter_opaque(nodes)),
    "clip": lambda nodes: nodes.principled(
        Alpha=nodes.new("Math", quarter_opaque(nodes), 0.5, operation="GREATER_THAN")
    ),
    "mix": lambda nodes: nodes.new(
        "MixShader", quarter_opaque(nodes), nodes.new("BsdfTransparent"), nodes.principled()
    ),
    "filter": lambda nodes: nodes.new("BsdfTransparent", (0.75, 0.75, 0.75, 1)),
    "generated": lambda nodes: nodes.principled(
        Alpha=nodes.new("Math", nodes.new("TexGradient", output=1), 0.25, operation="LESS_THAN")
    ),
}


@pytest.mark.parametrize("how", CLEAR_SHADERS)
def test_a_card_that_is_75_percent_clear_lets_75_percent_through(how):
    nodes = Nodes.of(card())
    nodes.show(CLEAR_SHADERS[how](nodes))
    assert sunlight(under_card()).mean() == approx(0.75, abs=0.02)


def test_an_evaluated_colour_is_not_darkened_by_its_image_s_alpha():
    nodes = Nodes.of(card())
    color = nodes.image(image_of(np.full((2, 2, 4), (1, 1, 0, 0.6))))
    graded = nodes.new("Gamma", color, 2)
    nodes.show(nodes.principled(**{"Base Color": graded, "Alpha": color.node.outputs["Alpha"]}))
    cycles.camera((0, 0, 1), lens=50)
    assert viewed().colors == approx(np.tile((1, 1, 0), (SIZE**2, 1)), abs=0.01)


def test_window_glass_that_is_clear_to_shadow_rays_casts_no_shadow():
    nodes = Nodes.of(card())
    is_shadow = nodes.new("LightPath", output="Is Shadow Ray")
    nodes.show(
        nodes.new("MixShader", is_shadow, nodes.new("BsdfGlass"), nodes.new("BsdfTransparent"))
    )
    assert sunlight(under_card(5)) == approx(1)


@pytest.mark.parametrize(
    "inputs",
    [
        {"Roughness": 0.2},
        {"Roughness": 0.8, "Specular IOR Level": 1},
        {"Metallic": 1, "Roughness": 0.3},
        {"Metallic": 1, "Roughness": 1},
        {"Transmission Weight": 1, "Roughness": 0, "Base Color": (1, 1, 1, 1)},
    ],
    ids=["glossy", "rough", "metal", "rough metal", "glass"],
)
def test_a_material_bounces_about_what_it_does_in_cycles(inputs):
    """A probe is over a wide floor under a white sky, with a black one just below it."""
    nodes = Nodes.of(card(size=400))
    nodes.show(nodes.principled(**{"Base Color": (0.7, 0.3, 0.05, 1), **inputs}))
    cycles.add_diffuse_material(card((0, 0, -0.1), 400), (0, 0, 0))
    cycles.plain_world()
    cycles.sample_world_by_importance(False)
    grid = lighting.ProbeGrid([(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 1), (0, 0, 0, 1)])
    sky = lighting.Environment.from_image((1, 1, 1))
    probes = lighting.bake_probes(read_render_scene(bpy.context).stage, grid, sky)
    below = cycles.panorama(UP, 16, 16, 3)[:8].mean(axis=1)
    weights = np.sin(np.pi * (np.arange(8) + 0.5) / 8)
    ours = lighting.blend_probes([probes], [UP], [(0, 0, -1)])[0] / np.pi
    assert ours == approx(weights @ below / weights.sum(), abs=0.025)


def noisy_card():
    target = card()
    nodes = Nodes.of(target)
    ramp = nodes.new("ValToRGB", nodes.noise())
    nodes.show(nodes.new("BsdfDiffuse", nodes.multiply(ramp, nodes.image(noise_image(2)))))
    cycles.camera((0, 0, 3))
    return target, ramp.node


def test_cycles_is_called_again_only_when_the_material_the_image_or_the_mesh_changes(cycles_calls):
    target, ramp = noisy_card()
    first = viewed().colors
    target.location.z, ramp.location.x = 1e-6, 50
    assert (viewed().colors == approx(first), len(cycles_calls)) == (True, 1)

    def recolor():
        ramp.color_ramp.elements[1].color = RED

    def repaint():
        bpy.data.images[0].pixels = [0.9] * 16
        bpy.data.images[0].pack()

    def reshape():
        target.data.vertices[0].co.x -= 1

    for calls, change in enumerate((recolor, repaint, reshape), 2):
        before = viewed().colors.mean()
        change()
        assert (viewed().colors.mean() != approx(before), len(cycles_calls)) == (True, calls)


def test_copies_of_one_packed_image_share_a_texture():
    for x in (0, 2):
        nodes = Nodes.of(card((x, 0, 0)))
        nodes.show(nodes.new("BsdfDiffuse", nodes.image(noise_image(4))))
    first, second = (each.materials[0] for each in read_render_scene(bpy.context).meshes)
    assert first.color_map.texture is second.color_map.texture


def test_an_image_that_is_changed_on_disk_and_reloaded_is_read_again(tmp_path):
    nodes, path = Nodes.of(card()), str(tmp_path / "paint.png")
    image_of([[RED]]).save(filepath=path)
    image = bpy.data.images.load(path)
    nodes.show(nodes.new("BsdfDiffuse", nodes.image(image)))
    cycles.camera((0, 0, 1), lens=50)
    assert viewed().colors[0] == approx(image.pixels[:3])
    image_of([[(0, 1, 0, 1)]]).save(filepath=path)
    viewed()
    image.reload()
    assert viewed().colors[0] == approx((0, 1, 0))


@pytest.mark.parametrize("is_alpha", [False, True])
def test_a_large_image_of_odd_size_is_shrunk_to_its_mean(is_alpha):
    pixels = np.random.default_rng(4).random((3, 2501, 4)).round()
    image = image_of(pixels)
    shrunk = read_image(image, 512, is_alpha=is_alpha, is_premultiplied=False)
    assert shrunk.shape == (3, 512, 1 if is_alpha else 3)
    assert shrunk.mean() == approx(0.5, abs=0.03)


def state_of_file():
    kinds = "scenes", "objects", "meshes", "materials", "node_groups", "images"
    trees = [each.node_tree for each in bpy.data.materials] + [*bpy.data.node_groups]
    counts_users = bpy.app.version >= (4, 5)  # Blender 4.2 miscounts them in any copy of a material
    return (
        [
            [(each.name, counts_users and each.users) for each in getattr(bpy.data, kind)]
            for kind in kinds
        ],
        [(len(each.nodes), len(each.links)) for each in trees],
        (bpy.context.selected_objects, bpy.context.object, bpy.context.mode),
        (bpy.context.scene.render.engine, bpy.context.scene.cycles.samples),
    )


@pytest.mark.parametrize("ending", ["done", "cancelled", "failed"])
def test_evaluating_leaves_the_file_as_it_was(ending, monkeypatch):
    target = card()
    nodes = Nodes.of(target)
    nodes.show(nodes.new("BsdfDiffuse", nested_groups(nodes, target)))
    select(target)
    bpy.ops.object.mode_set(mode="EDIT")
    before = state_of_file()
    if ending == "failed":
        bake = swatch_baking._bake_emission
        monkeypatch.setattr(
            swatch_baking,
            "_bake_emission",
            lambda scene, holder: (
                holder.data.materials.clear()
                or holder.data.uv_layers.remove(holder.data.uv_layers[0])
                or bake(scene, holder)
            ),
        )
    if ending == "cancelled":
        steps = read_render_scene_in_steps(bpy.context)
        next(each for each in steps if each.ends_slice)
        next(steps)
        steps.close()
    else:
        warnings = read_render_scene(bpy.context).warnings
        assert ["Cycles failed" in each and "'Paint'" in each for each in warnings] == [True] * (
            ending == "failed"
        )
    assert state_of_file() == before


@pytest.mark.parametrize("fault", ["deleted", "damaged", "unset"])
@pytest.mark.parametrize("is_graded", [False, True])
def test_a_missing_texture_is_named_and_is_never_pink(fault, is_graded, tmp_path):
    nodes, path = Nodes.of(card()), tmp_path / "bricks.png"
    noise_image(2).save(filepath=str(path))
    color = nodes.image(None if fault == "unset" else bpy.data.images.load(str(path)))
    path.write_bytes(b"no picture") if fault == "damaged" else path.unlink()
    nodes.show(nodes.new("BsdfDiffuse", nodes.new("Gamma", color, 2) if is_graded else color))
    cycles.camera((0, 0, 1), lens=50)
    assert viewed().colors == approx(0.8)
    shown = read_render_scene(bpy.context)
    cause = "a texture has no image" if fault == "unset" else "the image 'bricks.png' is missing"
    [warning] = shown.warnings
    assert warning.startswith(f"the material 'Paint' cannot be read, since {cause}")
    with pytest.raises(InputError, match=cause):
        shown.require_materials()


def test_a_missing_texture_that_no_face_shows_does_not_matter():
    target = card()
    nodes = Nodes.of(target)
    nodes.show(
        nodes.principled(**{"Roughness": nodes.image(None), "Emission Color": nodes.image(None)})
    )
    unused = Nodes.of(target)
    unused.show(unused.new("BsdfDiffuse", unused.image(None)))
    assert read_render_scene(bpy.context).warnings == []


def test_many_tinted_leaves_share_one_sharp_cut_out(cycles_calls):
    leaf, cells = card(), np.random.default_rng(5).random((64, 64)) < 0.5
    nodes = Nodes.of(leaf)
    alpha = nodes.image(image_of(np.dstack([cells] * 4)), interpolation="Closest").node.outputs[1]
    clipped = nodes.new("Math", alpha, 0.5, operation="GREATER_THAN")
    nodes.show(
        nodes.principled(
            **{"Base Color": nodes.new("ObjectInfo", output="Random"), "Alpha": clipped}
        )
    )
    for index in range(1, 300):
        bpy.context.scene.collection.objects.link(copy := leaf.copy())
        copy.location.x = 2 * index
    points = under_card()
    x, y = ((points[:, :2] + 1) * 32).astype(int).T
    assert sunlight(points + np.array((400, 0, 0))) == approx(1.0 - cells[y, x])
    assert len(cycles_calls) == 1


def test_a_mesh_with_more_triangles_than_texels_keeps_its_pattern(monkeypatch):
    monkeypatch.setattr(evaluation, "_PATCH_BUDGET", 1024)
    nodes = Nodes.of(
        add(bpy.ops.mesh.primitive_grid_add, "Grid", x_subdivisions=60, y_subdivisions=60)
    )
    nodes.show(nodes.new("BsdfDiffuse", nodes.new("TexCoord", output="Generated")))
    cycles.camera((0, 0, 2), lens=40)
    view = viewed()
    assert view.colors[:, :2] == approx((view.points[:, :2] + 1) / 2, abs=0.05)
