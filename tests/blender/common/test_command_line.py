"""The commands. Most run in this process; the console script itself runs in its own."""

import gzip
import json
import math
import subprocess
import sys
from pathlib import Path

import bpy
import pytest
import zstandard
from pytest import approx

from reference.batches import CHILD_ENVIRONMENT
from reference.scenes import add, cube, height_at, mesh_object, save, scatter

DOWN = ("--from", "0.2", "0.1", "5", "--to", "0.2", "0.1", "-5e0")


@pytest.fixture
def level(tmp_path):
    add(bpy.ops.mesh.primitive_uv_sphere_add, "Ball", location=(5, 0, 0))
    cube("Caisse é")
    return save(tmp_path / "my level.blend")


EXPORTERS = {
    "glb": lambda path: bpy.ops.export_scene.gltf(filepath=path),
    "gltf": lambda path: bpy.ops.export_scene.gltf(filepath=path, export_format="GLTF_SEPARATE"),
    "fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    "obj": lambda path: bpy.ops.wm.obj_export(filepath=path),
    "usdc": lambda path: bpy.ops.wm.usd_export(filepath=path),
    "blend": save,
}


def exported(folder, suffix):
    cube("Crate", (0, 0, 0.5)).data.name = "Crate"
    EXPORTERS[suffix](str(folder / f"crate.{suffix}"))
    return folder / f"crate.{suffix}"


@pytest.mark.parametrize("suffix", EXPORTERS)
def test_each_kind_of_file(command, tmp_path, suffix):
    path = exported(tmp_path, suffix)
    status, out, _ = command(
        "trace", path.rename(path.with_suffix(f".{suffix.upper()}")), *DOWN, "--json"
    )
    [hit] = json.loads(out)["hits"]
    assert (status, hit["object"], hit["blocking_hit"]) == (0, "Crate", True)
    assert (hit["distance"], *hit["impact_normal"]) == approx((3.5, 0, 0, 1), abs=1e-5)


@pytest.mark.parametrize("suffix", ["glb", "gltf", "fbx", "usdc", "blend"])
@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_a_truncated_file(command, tmp_path, suffix, share):
    path = exported(tmp_path, suffix)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    status, _, err = command("trace", path, *DOWN)
    assert status == 2
    assert "truncated" in err.splitlines()[-1]
    assert "Traceback" not in err


def test_text_for_a_hit_and_for_a_miss(command, level):
    assert command("trace", level, *DOWN)[1].splitlines() == [
        "object    Caisse é",
        "face      5",
        "distance  4.0000 m",
        "point     0.2000 0.1000 1.0000",
        "normal    0.0000 0.0000 1.0000",
    ]
    miss = "trace", level, "--from", 0, 9, 0, "--to", 1, 9, 0
    assert command(*miss)[:2] == (0, "no hit\n")
    assert json.loads(command(*miss, "--json")[1]) == {
        "hits": [],
        "traces": [{"name": "", "blocking_hit": False}],
        "warnings": [],
    }


def test_a_frame_and_warnings(command, tmp_path):
    mover = cube()
    for frame in (1, 2):
        mover.location.z = frame
        mover.keyframe_insert("location", frame=frame)
    mesh_object("Hollow\x1b[2J", [], [])
    status, out, err = command("trace", save(tmp_path / "a.blend"), *DOWN, "--frame", 2, "--json")
    assert (status, json.loads(out)["hits"][0]["distance"]) == (0, approx(2))
    assert err.count("hitscan: warning: 'Hollow\\x1b[2J' is skipped") == 1


def test_colliders(command, level, tmp_path):
    before, out = level.read_bytes(), tmp_path / "new" / "out.blend"
    status, text, _ = command(
        "colliders", level, "--shape", "Box", "--object", "Ball", "--out", out, "--json"
    )
    assert (status, level.read_bytes()) == (0, before)
    assert json.loads(text)["colliders"] == [
        {"object": "Ball", "collider": "Ball.box", "shape": "box", "bone": None}
    ]
    bpy.ops.wm.open_mainfile(filepath=str(out))
    assert height_at(5.9, 0.9) == 1
    corner = "trace", out, "--from", 5.9, 0.9, 5, "--to", 5.9, 0.9, -5
    assert "Ball.box" in command(*corner)[1]
    assert command(*corner, "--complex")[1] == "no hit\n"
    again = "colliders", out, "--out", out, "--overwrite"
    assert command(*again)[1].count("1 box") == 2
    assert command(*again, "--shape", "auto")[1].count("1 sphere") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "required: COMMAND"),
        (("trace", "LEVEL"), "give --from and --to"),
        (("trace", "LEVEL", *DOWN, "--from", "nan", 0, 0), "'nan' is not a finite number"),
        (("trace", "LEVEL", *DOWN, "--to", 0, "-inf", 0), "'-inf' is not a finite number"),
        (("trace", "LEVEL", *DOWN, "--to", 0, "1e99", 0), "beyond the limit"),
        (("trace", "LEVEL", *DOWN, "--frame", 10**12), "beyond Blender's limit"),
        (("trace", "nowhere.blend", *DOWN), "nowhere.blend does not exist"),
        (("trace", Path(__file__).parent, *DOWN), "holds no .blend, glTF, FBX, OBJ or USD file"),
        (("trace", __file__, *DOWN), "not a kind of file that Hitscan opens: .blend, .glb"),
        (("colliders", "LEVEL", "--out", "LEVEL"), "is the input"),
        (("colliders", "LEVEL", "--out", "out.glb"), "must name a .blend file"),
        (("colliders", "LEVEL", "--out", f"{__file__}/out.blend"), "is a file"),
        (("colliders", "LEVEL", "--out", "o.blend", "--object", "bal"), "did you mean 'Ball'"),
        (("colliders", "LEVEL", "--out", "o.blend", "--shape", "cone"), "invalid choice"),
    ],
)
def test_bad_input(command, level, arguments, message):
    status, out, err = command(
        *(level if each == "LEVEL" else each for each in arguments), "--json"
    )
    assert status == 2
    assert message in err
    assert message in json.loads(out)["error"]


def test_a_scene_with_a_nan_or_with_nothing(command, tmp_path):
    empty = save(tmp_path / "empty.blend")
    cube("Broken").data.attributes["position"].data.foreach_set("vector", [math.nan] * 24)
    status, _, err = command("trace", save(tmp_path / "nan.blend"), *DOWN)
    assert (status, "'Broken' cannot be read" in err) == (2, True)
    status, _, err = command("trace", empty, *DOWN)
    assert (status, "no visible object" in err) == (0, True)
    assert command("colliders", empty, "--out", tmp_path / "out.blend")[0] == 2
    assert not (tmp_path / "out.blend").exists()


def test_a_point_cloud_is_said_to_have_no_faces_whatever_else_is_odd(command, tmp_path):
    (tmp_path / "a.usda").write_text(
        '#usda 1.0\ndef Points "Scan" {\npoint3f[] points = [(0, 0, 0), (1, 0, 0)]\n}\n'
    )
    bpy.ops.wm.usd_import(filepath=str(tmp_path / "a.usda"))
    bpy.data.scenes.new("Other")
    line = "colliders", save(tmp_path / "a.blend"), "--out", tmp_path / "out.blend", "--json"
    status, out, said = command(*line)
    assert (status, "has 2 scenes" in said) == (2, True)
    assert json.loads(out) == {
        "error": "no collider could be made: 'Scan' is skipped: it has no faces"
    }


@pytest.mark.parametrize("line", [("check",), ("trace", *DOWN)])
def test_a_file_of_several_scenes_says_which_is_used(command, tmp_path, line):
    cube()
    path = save(tmp_path / "one.blend")
    assert "active one" not in command(line[0], path, *line[1:])[2]
    bpy.context.scene.name = "Level"
    bpy.data.scenes.new("Attic")
    _, out, said = command(line[0], save(path), *line[1:], "--json")
    warning = f"{path} has 2 scenes: only the active one, 'Level', is used, and not 'Attic'"
    assert (warning in json.loads(out)["warnings"], warning in said) == (True, True)


@pytest.mark.wine
def test_both_streams_are_utf8_whatever_the_locale(tmp_path):
    cube("상자")
    mesh_object("빈 것", [], [])
    done = subprocess.run(
        [sys.executable, "-m", "hitscan", "trace", save(tmp_path / "레벨.blend"), *DOWN],
        env=CHILD_ENVIRONMENT | {"PYTHONIOENCODING": "cp949"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=True,
    )
    log = done.stdout.decode("utf-8")
    assert ("object    상자" in log, "warning: '빈 것' is skipped" in log) == (True, True)


@pytest.mark.parametrize("compress", [lambda data: data, gzip.compress, zstandard.compress])
def test_a_file_from_a_later_blender(command, tmp_path, compress):
    path = tmp_path / "future.blend"
    path.write_bytes(compress(b"BLENDER17-01v0901" + bytes(200)))
    status, _, err = command("trace", path, *DOWN)
    assert (status, "saved by Blender 9.1, which is newer" in err) == (2, True)


def test_a_missing_library_is_named(command, tmp_path):
    library = tmp_path / "kit.blend"
    bpy.data.libraries.write(str(library), {cube("Linked")})
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.objects = ["Linked"]
    bpy.context.collection.objects.link(linked.objects[0])
    path = save(tmp_path / "level.blend")
    library.unlink()
    assert "kit.blend is missing" in command("trace", path, *DOWN)[2]


def test_a_script_inside_a_file_never_runs(command, tmp_path, monkeypatch):
    script = bpy.data.texts.new("payload.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
    script.use_module = True
    path = save(tmp_path / "a.blend")
    monkeypatch.setattr(bpy.context.preferences.filepaths, "use_scripts_auto_execute", True)
    assert command("trace", path, *DOWN)[0] == 0
    assert not (tmp_path / "ran").exists()


def test_the_console_script_prints_one_json_document(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "hitscan", "trace", exported(tmp_path, "glb"), *DOWN, "--json"],
        env=CHILD_ENVIRONMENT,
        capture_output=True,
        check=False,
    )
    assert (done.returncode, json.loads(done.stdout)["hits"][0]["object"]) == (0, "Crate")


@pytest.mark.parametrize(
    ("last_lines", "message"),
    [
        ("v 0 nan 0\nf 1 2 3", "line 3: a vertex must be finite"),
        ("v 0 -1.#INF 0\r\nf 1 2 3", "line 3: a vertex must be finite"),
        ("v 0 1 0\nf 1/9 2/9 4/9", "line 4: an index is out of range"),
        ("v 0 1 0\nf 1 2 3\nf 1 2", "line 5: the last face is cut short"),
    ],
)
def test_faults_that_blenders_obj_importer_lets_through(command, tmp_path, last_lines, message):
    (tmp_path / "a.obj").write_text(f"v 0 0 0\nv 1 0 0\n{last_lines}")
    status, _, err = command("trace", tmp_path / "a.obj", *DOWN)
    assert (status, message in err) == (2, True)


@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("utf-8", "\r")]
)
def test_an_obj_file_however_it_was_saved(command, tmp_path, encoding, ending):
    text = "v -9 1 9\nv 9 1 9\nv 0 1 -9\nv 0 3 0\nmtllib my kit.mtl\nusemtl Red\nf 1 2 3\n"
    (tmp_path / "a.obj").write_text(text, encoding=encoding, newline=ending)
    (tmp_path / "my kit.mtl").write_text("newmtl Red\nmap_Kd red.png\n")
    bpy.data.images.new("Red", 1, 1).save(filepath=str(tmp_path / "red.png"))
    [hit] = json.loads(command("trace", tmp_path / "a.obj", *DOWN, "--json")[1])["hits"]
    assert (hit["object"], *hit["location"]) == approx(("a", 0.2, 0.1, 1))
    assert Path(bpy.data.images["red.png"].filepath).samefile(tmp_path / "red.png")


def test_too_many_instances_are_refused_before_any_is_read(command, monkeypatch, tmp_path):
    scatter([(x, 0, 0) for x in range(9)])
    monkeypatch.setattr("hitscan.scene.sync.reading.MAX_COLLIDERS", 8)
    status, _, said = command("trace", save(tmp_path / "in.blend"), *DOWN)
    assert (status, "instances, and the limit is 8" in said) == (2, True)


def test_a_name_that_is_too_long(command, level):
    name = "x" * 300 + ".blend"
    assert command("trace", name, *DOWN)[0] == command("colliders", level, "--out", name)[0] == 2


def test_a_python_driver_is_named_and_does_not_hang_the_command(tmp_path):
    cube().driver_add("location", 2).driver.expression = "len(str(frame))"
    done = subprocess.run(
        [sys.executable, "-m", "hitscan", "trace", save(tmp_path / "a.blend"), *DOWN, "--json"],
        env=CHILD_ENVIRONMENT,
        capture_output=True,
        timeout=60,
        check=True,
    )
    assert "scripts are never run" in json.loads(done.stdout)["warnings"][0]


@pytest.mark.parametrize(
    ("limit", "line", "amount"),
    [
        ("traces.firing.MAX_HITS", "trace --from 0 0 0 --to 0 0 9 --fan 90 --count 1100", 1100),
        (
            "voxels.grids.MAX_PRINTED_CELLS",
            "colliders --shape voxels --solid --cells --out a.blend",
            512,
        ),
        ("lighting.surfaces.MAX_TEXELS", "bake occlusion --image-size 16 --out images", 256),
        ("physics.bake.MAX_POSES", "simulate --object Cube --frames 9 --out a.blend", 9),
    ],
)
def test_a_job_is_done_at_its_limit_and_refused_past_it(
    command, monkeypatch, tmp_path, limit, line, amount
):
    cube()
    monkeypatch.chdir(tmp_path)
    words = line.split()
    words.insert(
        next(n for n, each in enumerate(words) if "-" in each), save(tmp_path / "in.blend")
    )
    monkeypatch.setattr(f"hitscan.jobs.{limit}", amount - 1)
    status, _, said = command(*words)
    assert (status, f"limit of {amount - 1:,}" in said, [*Path().iterdir()]) == (
        2,
        True,
        [Path("in.blend")],
    )
    monkeypatch.setattr(f"hitscan.jobs.{limit}", amount)
    assert command(*words)[0] == 0
