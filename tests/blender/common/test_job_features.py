"""Each job calls only kernels of the features that it declares, and declaring loads no core."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import bpy
import pytest

import hitscan
from hitscan import jobs
from hitscan.cli.main import parse_command_line
from hitscan.core.runtime.compiler import Kernel
from hitscan.steps import complete
from hitscan.ui import CLASSES
from hitscan.ui.common.operators import JobOperator
from reference import props
from reference.fitting import prop
from reference.rigs import skinned_rig
from reference.scenes import convert, cube, link, save, select
from reference.skeletons import biped

DOWN = "--from 0.1 0.1 9 --to 0.1 0.1 -9"
INTO_VOXELS = "--from 4.1 0.1 9 --to 4.1 0.1 -9"


@pytest.fixture
def called(monkeypatch):
    """The features of the kernels that have been called since the set was last cleared."""
    features, call, unchecked = set(), Kernel.__call__, Kernel.unchecked.func

    def recording_call(kernel, *arguments):
        features.add(kernel.feature)
        return call(kernel, *arguments)

    def recording_unchecked(kernel):
        features.update({kernel.feature} - {"wavefronts"})  # no job waits for that one
        return unchecked(kernel)

    monkeypatch.setattr(Kernel, "__call__", recording_call)
    monkeypatch.setattr(Kernel, "unchecked", property(recording_unchecked))
    return features


@pytest.fixture
def level(tmp_path, monkeypatch):
    """A small scene with something for every job, with its table selected."""
    monkeypatch.chdir(tmp_path)
    scene, operators = bpy.context.scene, bpy.ops.hitscan
    cube("Floor", (0, 0, -0.5), scale=(6, 3, 0.5))
    cube("UBX_Floor_00", (0, 0, -0.5), scale=(6, 3, 0.5))
    convert(cube("Rock", (4, 0, 1)), "VOXELS")
    shelf = link("Shelf")
    for height in (0.3, 0.9):
        convert(cube("Crate", (-4, 0, height), scale=(0.3,) * 3, parent=shelf), "BOX")
    link("Sun", bpy.data.lights.new("Sun", "SUN"))
    scene.camera = link("Camera", bpy.data.cameras.new("Camera"), location=(0, 0, 9))
    scene.frame_end, lighting = 3, scene.hitscan.lighting
    lighting.folder, lighting.sun_size, lighting.sky_size = str(tmp_path), 64, 16
    lighting.samples, lighting.probe_samples, lighting.brdf_size = 4, 64, 16
    scene.hitscan.export.folder = str(tmp_path)
    scene.cursor.location = 0, 0, 2
    operators.add_probes(kind="SINGLE")
    for kind, x in (("START", -2), ("GOAL", 2)):
        scene.cursor.location = x, 2, 0
        operators.add_marker(kind=kind)
    operators.lay_trace(start=(4, 0, 5), end=(4, 0, 0), shape="SPHERE")
    bpy.context.object.hitscan.trace.expect = "BLOCKED"
    select(prop("Table", *props.table()))


@pytest.mark.parametrize(
    "line",
    [
        f"trace a.blend {DOWN}",
        f"trace a.blend {INTO_VOXELS} --multi --cells",
        f"trace a.blend {INTO_VOXELS} --shape sphere:0.2 --cells",
        "trace a.blend --overlap 0 0 0",
        "trace a.blend --nearest 0 0 5",
        "trace a.blend --saved",
        "colliders a.blend --out b.blend",
        "colliders a.blend --out b.blend --shape hull",
        "colliders a.blend --out b.blend --shape box --per part",
        "colliders a.blend --out b.blend --shape voxels --object Table --cells",
        "export a.blend --engine godot --out assets",
        "export a.blend --engine godot --out assets --player",
        "simulate a.blend --object Table --frames 2 --out b.blend",
        "bake lightmap a.blend --texel-density 2 --samples 4 --out b.blend",
        "bake shadows a.blend --out maps",
        "bake occlusion a.blend --object Table --out b.blend",
        "bake probes a.blend --out probes.json",
        "bake sky a.blend --out sky.exr",
        "bake brdf a.blend --out brdf.exr",
        "check a.blend --html report.html",
    ],
)
def test_a_command_declares_every_kernel_that_it_calls(line, level, called, command, tmp_path):
    save(tmp_path / "a.blend")
    request = parse_command_line("hitscan", line.split())
    declared = request.command.features(request.options)
    called.clear()
    status, _, said = command(*line.split())
    assert status in {0, 1}, said
    assert called <= set(declared)


OPERATORS = {
    "add_lightmap_uv": {},
    "add_probes": {},
    "add_trace": {"origin": "CAMERA"},
    "adopt_colliders": {},
    "bake_brdf": {},
    "bake_lightmap": {},
    "bake_probes": {},
    "bake_shadow_maps": {},
    "bake_simulation": {"selected_only": True},
    "bake_sky": {},
    "bake_surfaces": {},
    "build_bvh": {},
    "check": {},
    "convert_to_colliders": {},
    "drop": {},
    "export": {"scope": "ALL"},
    "export_to_folder": {"scope": "ALL"},
    "glue": {},
    "lay_trace": {},
    "load_chunks": {},
    "make_ragdoll": {},
    "mark_chunk": {},
    "mend_finding": {},
    "play": {},
    "save_report": {"filepath": "report.html"},
    "step": {},
}
BY_NAME = {e.bl_idname.partition(".")[2]: e for e in CLASSES if issubclass(e, JobOperator)}


def test_every_operator_that_waits_for_kernels_is_tried():
    """Pick and Play Level need a window, Verify needs Godot, and Compile declares every kernel."""
    assert set(BY_NAME) == {*OPERATORS, "pick", "play_level", "verify_in_godot", "compile"}


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_declares_every_kernel_that_it_calls(name, level, called, monkeypatch):
    operator, options, declared = BY_NAME[name], dict(OPERATORS[name]), set()
    if name in {"play", "step"}:
        bpy.context.object.hitscan.body.motion = "DYNAMIC"
        bpy.context.scene.hitscan.physics.time_limit = 0.2
    if name == "make_ragdoll":
        skinned_rig(biped())
    if name == "glue":
        select(*(each for each in bpy.data.objects if each.name in {"Crate", "Crate.001"}))
    if name == "save_report":
        bpy.ops.hitscan.check()
        declared.update(jobs.checks.features.for_scene(bpy.context))  # the check compiled these
    if name == "mend_finding":
        bpy.ops.hitscan.check()
        findings = jobs.checks.scene_checks.last_results(bpy.context).findings
        fixes = [jobs.checks.findings.available_fix(bpy.context, each) for each in findings]
        options["index"] = fixes.index("Fit")
        declared.update(jobs.checks.features.for_scene(bpy.context))  # it checks again
    run = operator.run

    def declaring_run(self, context):
        declared.update(self.features(context))
        return run(self, context)

    monkeypatch.setattr(operator, "run", declaring_run)
    complete(jobs.common.worlds.rebuild(bpy.context.scene))
    called.clear()
    assert getattr(bpy.ops.hitscan, name)(**options) == {"FINISHED"}
    assert called <= declared


def test_the_jobs_behind_overlays_declare_every_kernel_that_they_call(level, called):
    context, scene = bpy.context, bpy.context.scene
    bpy.ops.hitscan.bake_probes()
    [trace] = [each for each in scene.objects if each.hitscan.trace.end]
    [probe] = [scene.objects[name] for name in jobs.lighting.probes.baked_in(context)]
    worlds, lighting = jobs.common.worlds, jobs.lighting

    def assert_called_only(declared):
        assert called <= set(declared)
        called.clear()

    called.clear()
    mirror = complete(worlds.rebuild(scene))
    worlds.bvh_lines(mirror, 1)
    assert_called_only(jobs.common.features.WORLD)
    for _, shape, _ in worlds.shape_responses(mirror, "Visibility"):
        worlds.shape_triangles(shape)
    assert_called_only(jobs.common.features.for_responses(has_voxels=True))
    [fired] = jobs.traces.trace_objects.fire_trace_objects(context, [trace])
    assert_called_only(jobs.traces.features.for_trace_objects([trace]))
    assert jobs.voxels.grids.traverse_all(mirror.world, [fired.trace], None)
    assert_called_only(jobs.voxels.features.for_traversal(has_shape=True))
    lighting.probe_display.probe_spheres(probe, 1.0, 8)
    assert_called_only(lighting.features.PROBE_OBJECTS)
    lighting.sky.preview_sphere(context, 8)
    assert_called_only(lighting.features.BRDF_TABLE)
    view = SimpleNamespace(
        view_matrix=scene.camera.matrix_world.inverted(),
        window_matrix=scene.camera.calc_matrix_camera(context.evaluated_depsgraph_get()),
    )
    viewport = SimpleNamespace(
        scene=scene,
        view_layer=context.view_layer,
        evaluated_depsgraph_get=context.evaluated_depsgraph_get,
        space_data=SimpleNamespace(region_3d=view),
        region_data=view,
    )
    for mode in ("DIFFERENCE", "PROBES"):
        scene.hitscan.lighting.preview = mode
        lighting.preview.prepare(viewport).render(8, 8)
    assert_called_only(lighting.features.SCENE_LIGHTING)


def test_reading_a_declaration_does_not_load_the_core():
    declarations = Path(hitscan.__file__).parent.glob("jobs/*/features.py")
    imports = "; ".join(f"import hitscan.jobs.{each.parent.name}.features" for each in declarations)
    code = f"import sys, bpy; {imports}; print('numba' in sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(Path(hitscan.__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False
    )
    assert done.stdout.split()[:1] == ["False"], done.stderr


def test_playing_declares_every_kernel_that_it_calls(level, called):
    session = complete(jobs.character.play.start_playing(bpy.context, "START", None))
    session.keys.forward = session.is_third_person = -1
    for _ in range(9):
        session.advance(0.2)
        session.fire()
    assert session.view_distance >= 0
    assert "character" in called <= set(jobs.character.features.for_play(bpy.context))
