"""`hitscan bake`, and the files that it writes."""

import json
import math
import struct
from pathlib import Path

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan.cli.commands.bake_options import SETTINGS, settings_group
from hitscan.core import lighting
from hitscan.core.lighting.cameras import project_points
from hitscan.scene.lighting.images import linear_pixels
from reference import cycles
from reference.scenes import add, cube, save
from reference.systems import DENIED_FOLDER


@pytest.fixture
def level(tmp_path):
    add(bpy.ops.mesh.primitive_plane_add, "../Ground", size=20)
    cube("Crate", (0, 0, 1))
    cycles.plain_world()
    cycles.camera((0, -9, 5))
    cycles.lamp("SUN", (0, 0, 9)).name = "../Sun"
    cycles.lamp("SPOT", (0, 0, 7), energy=100)
    cycles.lamp("POINT", (0, 0, 4))
    cycles.lamp("POINT", (0, -90, 4)).name = "Behind"
    cycles.lamp("AREA", (0, 0, 4))
    return save(tmp_path / "level.blend")


def bake(command, *arguments):
    status, printed, errors = command("bake", *arguments, "--json")
    assert status == 0, errors
    return json.loads(printed)


def pixels(path):
    return linear_pixels(bpy.data.images.load(str(path)))


def is_half(path):
    """By the type of the first channel in the file's header."""
    content = Path(path).read_bytes()
    name_end = content.index(b"\0", content.index(b"chlist\0") + 11)
    return struct.unpack_from("<i", content, name_end + 1) == (1,)


def test_shadow_maps_come_with_matrices_that_find_their_depths(command, level, tmp_path):
    out = tmp_path / "maps"
    result = bake(command, "shadows", level, "--out", out, "--sun-size", 256, "--splits", 8, 30, 90)
    document = json.loads((out / "shadows.json").read_text())
    assert sorted(map(Path, result["files"])) == sorted(out.iterdir())
    assert {each["name"]: each["reason"] for each in document["left_out"]} == {
        "Behind": "culled",
        "Area": "area light",
    }
    lights = {each["kind"]: each for each in document["lights"]}
    assert [len(lights[kind]["layers"]) for kind in ("sun", "point", "spot")] == [3, 6, 1]
    assert lights["sun"]["splits"] == [8, 30, 90]
    for kind, layer in (("sun", 1), ("point", 5), ("spot", 0)):
        entry = lights[kind]["layers"][layer]
        depths = pixels(out / entry["file"])[..., 0]
        for point, is_shadowed in (
            ((0.5, 0.7, 2), False),
            ((0.5, 0.7, 0), True),
            ((2.6, 0.7, 0), False),
        ):
            x, y, z = (
                project_points(np.array(entry["view_projection"]), np.array([point]))[0] / 2 + 0.5
            )
            stored = depths[int(y * len(depths)), int(x * len(depths))]
            assert stored < z - 1e-3 if is_shadowed else stored == approx(z, abs=1e-6)


def test_occlusion_goes_to_attributes_or_to_a_folder(command, level, tmp_path):
    bake(command, "occlusion", level, "--out", tmp_path / "out.blend", "--object", "Crate")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert [[*each.color_attributes.keys()] for each in bpy.data.meshes] == [["Occlusion"], []]
    files = bake(
        command,
        "shadows",
        level,
        "--target",
        "image",
        "--image-size",
        64,
        "--out",
        tmp_path / "images",
    )["files"]
    assert [Path(each).parent for each in files] == [tmp_path / "images"] * 2
    floor = pixels(files[0])
    assert (floor[32, 32, 0], floor[6, 6, 0]) == (0, approx(1, abs=0.05))


def test_probes_are_exported_in_an_engine_s_axes(command, level, tmp_path):
    out = tmp_path / "probes.json"
    result = bake(
        command,
        "probes",
        level,
        "--at",
        4,
        2,
        3,
        "--grid",
        3,
        3,
        1,
        "--engine",
        "Unity",
        "--samples",
        64,
        "--out",
        out,
    )
    document = json.loads(out.read_text())
    assert (result["probes"], document["probes"][0]["position"]) == (10, [-4, 3, -2])
    grid = document["grids"][1]
    last = np.add(grid["origin"], np.subtract(grid["counts"], 1) @ np.array(grid["steps"]))
    assert last == approx(document["probes"][-1]["position"], abs=1e-5)


def test_a_sky_needs_no_file(command, tmp_path):
    options = "--sun", 1, 0, 1, "--turbidity", 4, "--size", 32
    bake(command, "sky", *options, "--out", tmp_path / "sky.exr")
    expected = lighting.Sky((1, 0, 1), 4)
    assert pixels(tmp_path / "sky.exr") == approx(expected.panorama(32), rel=1e-5)
    assert json.loads((tmp_path / "sky.json").read_text())["sh"][:3] == approx(
        expected.environment().harmonics()[0]
    )
    assert (
        len(
            bake(
                command,
                "sky",
                *options,
                "--layout",
                "cube",
                "--disc",
                "--out",
                tmp_path / "cube.exr",
            )["files"]
        )
        == 7
    )
    assert pixels(tmp_path / "cube_py.exr").max() > 50 > pixels(tmp_path / "cube_ny.exr").max()
    assert (
        "below the horizon"
        in bake(command, "sky", "--sun", 1, 0, -1, "--out", tmp_path / "dusk.json")["warnings"][0]
    )


def test_the_harmonics_of_a_file_s_own_world(command, level, tmp_path):
    bake(command, "sky", level, "--world", "--engine", "filament", "--out", tmp_path / "world.json")
    assert json.loads((tmp_path / "world.json").read_text())["sh"][0] == approx([1, 1, 1], abs=1e-4)


def test_the_brdf_table_is_the_same_under_any_view_transform(command, tmp_path):
    tables = []
    for transform in ("Standard", "False Color"):
        view = bpy.context.scene.view_settings
        view.view_transform, view.exposure = transform, 2
        [path] = bake(
            command,
            "brdf",
            save(tmp_path / "view.blend"),
            "--size",
            48,
            "--out",
            tmp_path / f"{transform}.exr",
        )["files"]
        assert is_half(path)
        tables.append(pixels(path))
    assert np.array_equal(*tables)
    assert tables[0][..., :2] == approx(lighting.brdf_lut(48), abs=0.002)
    assert tables[0][0, -1] == approx((1, 0, 0), abs=0.002)


@pytest.mark.parametrize(
    ("gone", "arguments", "message"),
    [
        ("CAMERA", ("shadows", "--out", "maps"), "no camera"),
        ("LIGHT", ("shadows", "--out", "maps"), "no lights"),
        ("LIGHT", ("shadows", "--target", "attribute", "--out", "a.blend"), "no lights"),
        ("UV", ("occlusion", "--out", "images"), "no UV map"),
        (
            "",
            ("shadows", "--sun-size", 9000, "--out", "maps"),
            "--sun-size must be from 32 to 8,192",
        ),
        ("", ("shadows", "--splits", 9, 3, "--out", "maps"), "rising"),
        ("", ("shadows", "--out", "level.blend/maps"), "is a file"),
        ("", ("brdf", "--out", f"{DENIED_FOLDER}/table.exr"), "cannot be written"),
        ("", ("brdf", "--out", "table.png"), ".exr"),
        ("", ("sky", "--turbidity", 11, "--out", "sky.exr"), "from 1 to 10"),
        ("", ("sky", "--layout", "cube", "--size", 2048, "--out", "sky.exr"), "1024"),
        ("", ("probes", "--grid", 99, 99, 99, "--out", "p.json"), "at most 131,072"),
        ("", ("occlusion", "--target", "attribute", "--out", "images"), ".blend"),
        ("", ("occlusion", "--out", "level.blend"), "--overwrite"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(
    command, level, gone, arguments, message, monkeypatch
):
    bpy.data.batch_remove([each for each in bpy.data.objects if each.type == gone])
    for mesh in bpy.data.meshes if gone == "UV" else ():
        mesh.uv_layers.remove(mesh.uv_layers[0])
    monkeypatch.chdir(save(level).parent)
    before = sorted(level.parent.iterdir())
    status, _, errors = command("bake", arguments[0], level, *arguments[1:])
    assert (status, message in errors, sorted(level.parent.iterdir())) == (2, True, before), errors


@pytest.mark.parametrize("kind", SETTINGS)
def test_the_help_gives_each_setting_s_true_default(kind):
    stored = getattr(bpy.context.scene.hitscan, settings_group(kind))
    for name, takes, meaning in SETTINGS[kind].values():
        value = getattr(stored, name)
        if takes == "DEGREES":
            value = round(math.degrees(value))
        if takes is not bool and name not in {"target", "texel_density"}:
            assert meaning.endswith(
                f"({value.lower() if isinstance(value, str) else f'{value:g}'})"
            )


def test_a_sun_by_its_angles_is_the_sun_by_its_direction(command, tmp_path):
    ways = {"a.json": ("--elevation", 45, "--azimuth", 90), "b.json": ("--sun", 0, 1, 1)}
    for name, options in ways.items():
        bake(command, "sky", *options, "--out", tmp_path / name)
    first, second = (json.loads((tmp_path / name).read_text())["sh"] for name in ways)
    assert first == approx(second, abs=1e-5)
