"""A second Blender writes large meshes and the meshes of large files, just as this one would."""

import gc
import re
import subprocess
import sys
from types import SimpleNamespace

import bpy
import pytest

from hitscan import jobs
from hitscan.jobs.export import writing
from hitscan.scene.export import (
    dispatch,
    exporter_calls,
    exporter_process,
    fbx_elements,
    render_meshes,
)
from reference.exports import each_engine, export, report_of, state
from reference.scenes import convert, cube, save

pytestmark = pytest.mark.processes


@pytest.fixture
def seen(monkeypatch):
    """Make every file count as large. Return the processes started, and the calls made here."""
    seen, start, run = (
        SimpleNamespace(processes=[], here=[]),
        subprocess.Popen,
        exporter_calls._run_exporter,
    )

    def started(*arguments, **options):
        seen.processes.append(start(*arguments, **options))
        return seen.processes[-1]

    monkeypatch.setattr(dispatch, "MANY_OBJECTS", 0)
    monkeypatch.setattr(subprocess, "Popen", started)
    monkeypatch.setattr(exporter_calls, "_run_exporter", lambda *a: seen.here.append(run(*a)))
    return seen


def painted(name, image):
    material = bpy.data.materials.new(name)
    if material.node_tree is None:
        material.use_nodes = True
    tree = material.node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = image
    tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    return material


def new_image(name, red):
    image = bpy.data.images.new(name, 2, 2)
    image.pixels = (red, 0.5, 0.5, 1) * 4
    return image


def saved_image(path, red):
    path.parent.mkdir()
    new_image("Unused", red).save(filepath=str(path))
    return bpy.data.images.load(str(path))


def metal_group():
    group = bpy.data.node_groups.new("Metal", "ShaderNodeTree")
    group.interface.new_socket("Amount", in_out="OUTPUT", socket_type="NodeSocketFloat")
    value = group.nodes.new("ShaderNodeValue").outputs[0]
    value.default_value = 0.75
    group.links.new(value, group.nodes.new("NodeGroupOutput").inputs[0])
    return group


def prop_with_all_kinds_of_material(folder):
    """Add a prop whose images are packed, generated, at a relative path, and in a library."""
    library = painted("Paint", saved_image(folder / "kit" / "albedo.png", 0))
    bpy.data.libraries.write(str(folder / "kit.blend"), {library, metal_group()})
    bpy.data.batch_remove([library, *bpy.data.images, *bpy.data.node_groups])
    with bpy.data.libraries.load(str(folder / "kit.blend"), link=True) as (_, linked):
        linked.materials, linked.node_groups = ["Paint"], ["Metal"]
    packed, relative = new_image("Packed", 0.25), saved_image(folder / "maps" / "albedo.png", 1)
    packed.pack()
    images = {"Paint": relative, "Rust": packed, "Moss": bpy.data.images.new("Generated", 2, 2)}
    mesh = cube("Crate").data
    for material in (*linked.materials, None, *map(painted, images, images.values())):
        mesh.materials.append(material)
    tree = bpy.data.materials["Rust"].node_tree
    metal = tree.nodes.new("ShaderNodeGroup")
    [metal.node_tree] = linked.node_groups
    tree.links.new(metal.outputs[0], tree.nodes["Principled BSDF"].inputs["Metallic"])
    mesh.polygons.foreach_set("material_index", [0, 1, 2, 3, 4, 4])
    mesh.uv_layers.new()
    convert(bpy.data.objects["Crate"], "HULL")
    bpy.ops.wm.open_mainfile(filepath=str(save(folder / "level.blend")))
    bpy.data.images["albedo.png", None].filepath = "//maps/albedo.png"


def fbx_content(element):
    """Return an FBX element's tree, without its times and its ids."""
    values = [
        e for kind, e in zip(element.props_type, element.props, strict=True) if chr(kind) != "L"
    ]
    return element.id, values, [fbx_content(e) for e in element.elems if b"Time" not in e.id]


def content_of(path):
    if path.suffix == ".fbx":
        content = repr(fbx_content(fbx_elements.load(path)[0]))
        return re.sub(r"zz_hitscan_\w+|\.hitscan-[^']+", "", content.replace("there", "here"))
    if path.suffix.startswith(".usd"):
        from pxr import Sdf

        return Sdf.Layer.OpenAsAnonymous(str(path)).ExportToString()
    return path.read_bytes()


def contents_of(folder):
    return {e.relative_to(folder): content_of(e) for e in folder.rglob("*") if e.is_file()}


@each_engine
def test_a_second_blender_writes_the_same_files(engine, seen, monkeypatch, tmp_path):
    prop_with_all_kinds_of_material(tmp_path)
    export(engine, tmp_path / "there")
    assert (len(seen.processes), seen.here) == (1, [])
    monkeypatch.setattr(dispatch, "MANY_OBJECTS", 100)
    export(engine, tmp_path / "here")
    assert len(seen.processes) == 1
    assert engine != "GODOT" or b'"metallicFactor":0.75' in content_of(tmp_path / "here/Crate.glb")
    assert contents_of(tmp_path / "there") == contents_of(tmp_path / "here")


@pytest.mark.parametrize("engine", ["unreal", "godot", "usd"])
def test_no_step_gives_the_large_scene_anything_to_update(engine, seen, tmp_path):
    for index in range(12):
        cube(f"Crate {index}", (3 * index, 0, 0)).active_material = bpy.data.materials.new("Paint")
    bpy.context.view_layer.update()
    exporting, before, updates = jobs.export.exporting, state(), []
    bpy.app.handlers.depsgraph_update_post.append(note := lambda *_: updates.append(True))
    try:
        for _ in exporting.export_in_steps(None, exporting.ExportOptions(engine, tmp_path)):
            bpy.context.view_layer.update()  # as the window does
    finally:
        bpy.app.handlers.depsgraph_update_post.remove(note)
    [process] = seen.processes
    assert (updates, seen.here, state(), process.returncode is None) == ([], [], before, False)


def test_only_the_large_meshes_of_a_small_file_leave_it(seen, monkeypatch, tmp_path):
    monkeypatch.setattr(dispatch, "MANY_OBJECTS", 100)
    monkeypatch.setattr(dispatch, "MANY_TRIANGLES", 100)
    cube("Small")
    cube("Large", (5, 0, 0)).modifiers.new("Smooth", "SUBSURF").levels = 2
    assert len(export("UNREAL", tmp_path)) == 2
    assert (len(seen.processes), len(seen.here)) == (1, 1)


TALKATIVE = """
import os, runpy, sys, bpy

bpy.app.handlers.load_post.append(bpy.app.handlers.persistent(lambda *_: os.write(1, bytes(2**20))))
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def test_a_second_blender_that_prints_much_still_takes_a_large_mesh(seen, monkeypatch, tmp_path):
    command = [sys.executable, "-c", TALKATIVE, exporter_process._command()[-1]]
    monkeypatch.setattr(exporter_process, "_command", lambda: command)
    cube().modifiers.new("Smooth", "SUBSURF").levels = 5
    assert (len(export("GODOT", tmp_path)), seen.here) == (1, [])


def test_cancelling_ends_the_second_blender_at_once(seen, monkeypatch, tmp_path):
    never_answers = [sys.executable, "-c", "import time; time.sleep(600)"]
    monkeypatch.setattr(exporter_process, "_command", lambda: never_answers)
    cube()
    exporting = jobs.export.exporting
    steps = exporting.export_in_steps(None, exporting.ExportOptions("godot", tmp_path))
    next(each for each in steps if each.stage == exporter_calls.EXPORTING)
    steps.close()
    assert (seen.processes[0].returncode is None, [*tmp_path.iterdir()]) == (False, [])


@pytest.mark.parametrize("command", [["no such Blender"], [sys.executable, "-c", ""]])
def test_this_blender_takes_over_from_one_that_fails(command, seen, monkeypatch, tmp_path):
    monkeypatch.setattr(exporter_process, "_command", lambda: command)
    cube("Crate")
    cube("Barrel", (5, 0, 0))
    assert (len(report_of("unreal", tmp_path).files), len(seen.here)) == (2, 2)
    assert len(seen.processes) <= 1


@pytest.mark.parametrize("reason", ["unsaved pixels", "deleted file", "keys", "group", "add-on"])
def test_what_only_this_blender_has_is_exported_here(reason, seen, monkeypatch, tmp_path):
    image = saved_image(path := tmp_path / "maps" / "albedo.png", 1)
    material = cube().active_material = painted("Paint", image)
    if reason == "unsaved pixels":
        image.pixels[0] = 0
    elif reason == "deleted file":
        assert image.pixels[0] == 1
        path.unlink()
    elif reason == "keys":
        material.keyframe_insert("roughness")
    elif reason == "group":
        group = material.node_tree.nodes.new("ShaderNodeGroup").node_tree = metal_group()
        group.nodes["Value"].outputs[0].keyframe_insert("default_value")
    else:
        add_on = sys.modules["io_scene_fbx"]
        monkeypatch.setattr(add_on, "glTF2ExportUserExtension", object, raising=False)
    export("UNREAL", tmp_path / "out")
    assert (seen.processes, len(seen.here)) == ([], 1)


def test_the_garbage_collector_never_scans_the_assets_during_an_export(tmp_path):
    cube()
    exporting, stages, frozen = jobs.export.exporting, set(), gc.get_freeze_count()
    for status in exporting.export_in_steps(None, exporting.ExportOptions("godot", tmp_path)):
        if gc.isenabled() and gc.get_freeze_count() == frozen:
            stages.add(status.stage)
    assert stages <= {"Reading the scene", "Placing shapes", "Saving files"}
    assert (gc.isenabled(), gc.get_freeze_count()) == (True, frozen)


def test_the_garbage_collector_is_paused_for_a_file_of_many_nodes(monkeypatch, tmp_path):
    monkeypatch.setattr(writing, "_MANY_NODES", 0)
    cube()
    exporting = jobs.export.exporting
    steps = exporting.export_in_steps(None, exporting.ExportOptions("unity", tmp_path))
    assert {gc.isenabled() for each in steps if "the file" in each.stage} == {False}
    assert gc.isenabled()


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_normals_that_are_read_in_a_step_of_their_own_are_the_same(mode, monkeypatch, tmp_path):
    cube().modifiers.new("Smooth", "SUBSURF")
    bpy.ops.object.mode_set(mode=mode)
    export("GODOT", tmp_path / "together")
    monkeypatch.setattr(render_meshes, "_MANY_CORNERS", 0)
    export("GODOT", tmp_path / "apart")
    assert contents_of(tmp_path / "apart") == contents_of(tmp_path / "together")


def test_a_second_blender_saves_a_large_usd_stage_and_reads_it_back(seen, monkeypatch, tmp_path):
    prop_with_all_kinds_of_material(tmp_path)
    export("USD", tmp_path / "here")
    monkeypatch.setattr(dispatch, "MANY_PRIMS", 0)
    monkeypatch.setattr(dispatch, "on_thread", None)  # so neither task can run in this process
    export("USD", tmp_path / "there")
    assert contents_of(tmp_path / "there") == contents_of(tmp_path / "here")
    assert [each.poll() is None for each in seen.processes] == [False, False]
