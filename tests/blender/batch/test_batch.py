"""Many files at once, each in a real process."""

import csv
import io
import json
import subprocess
from pathlib import Path

import bpy
import psutil
import pytest

from hitscan.cli import main
from hitscan.jobs.batch.discovery import SUFFIXES
from hitscan.scene.common import files
from hitscan.scene.common.dependencies import external_files
from reference import survey
from reference.batches import (
    CHILD_ENVIRONMENT,
    DOWN,
    OWN_TERMINAL,
    TIMEOUT_SECONDS,
    has_ended,
    hit_heights,
    press_ctrl_c,
    stall_at,
    start_module,
    wait_until,
    write_floor,
)
from reference.scenes import cube, height_at, save
from reference.systems import IS_WINDOWS

processes = pytest.mark.processes


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def batch(command):
    def call(*arguments):
        status, out, _ = command(*arguments, "--json")
        return status, json.loads(out)

    return call


@pytest.fixture
def surveying(monkeypatch):
    monkeypatch.setattr(main, "_COMMANDS", [*main._COMMANDS, survey.SurveyCommand()])
    monkeypatch.setenv("PYTHONPATH", str(Path(survey.__file__).parents[1]))
    monkeypatch.setattr(main.run, "__defaults__", (lambda: None, lambda: survey.PROGRAM))


def redone(document):
    return [Path(each["file"]).name for each in document["files"] if not each["skipped"]]


def write_kit(path, height):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.data.libraries.write(str(path), {cube("Linked", (0, 0, height))})


@processes
def test_a_folder_of_props_and_what_each_run_does_again(batch, tmp_path):
    props, odd = tmp_path / "props", "-it's $(é) 100% ^&상자" + ("" if IS_WINDOWS else '"\x1b')
    write_floor(props / "deep" / f"{odd}.obj", 3)
    (props / "cut.glb").write_bytes(b"glTF")
    cube()
    bpy.ops.export_scene.gltf(filepath=str(props / "a.gltf"), export_format="GLTF_SEPARATE")
    write_kit(tmp_path / "kit.blend", 5)
    with bpy.data.libraries.load(str(tmp_path / "kit.blend"), link=True) as (_, linked):
        linked.objects = ["Linked"]
    bpy.context.collection.objects.link(linked.objects[0])
    cube("Own", (9, 0, 0))
    save(props / "a.blend")
    line = "colliders", "props", "--shape", "box", "--out", "props/out", "--jobs", 2

    status, first = batch(*line)
    assert (status, [each["outcome"] for each in first["files"]]) == (
        2,
        ["done", "done", "bad_input", "done"],
    )
    assert "truncated" in first["files"][2]["errors"][0]
    outputs = [props / "out" / name for name in ("a.blend", "a_gltf.blend", f"deep/{odd}.blend")]
    assert sorted(props.glob("out/**/*.blend")) == outputs
    bpy.ops.wm.open_mainfile(filepath=str(outputs[1]))
    assert (height_at(), "Cube.box" in bpy.data.objects) == (1, True)

    (props / "cut.glb").unlink()
    (props / "a.blend").touch()
    status, second = batch(*line, "--timeout", 999)
    assert (status, redone(second), second["summary"]["skipped"]) == (0, [], 3)
    assert second["files"][0]["result"] == first["files"][0]["result"]

    write_kit(tmp_path / "kit.blend", 6)
    with (props / "a.bin").open("ab") as buffer:
        buffer.write(bytes(4))
    outputs[2].unlink()
    assert redone(batch(*line)[1]) == ["a.blend", "a.gltf", f"{odd}.obj"]
    assert outputs[2].exists()


@processes
def test_one_table_for_all_files_and_a_changed_trace_list(command, batch, tmp_path):
    write_floor(tmp_path / "a.obj", 1)
    write_floor(tmp_path / "b, c.obj", 2)
    traces = tmp_path / "traces.json"
    traces.write_text('[{"start": [0, 0, 9], "end": [0, 0, -9]}]')
    line = "trace", ".", "--traces", traces, "--csv"
    rows = csv.DictReader(io.StringIO(command(*line)[1]))
    assert [(Path(row["file"]).name, round(float(row["distance"]), 3)) for row in rows] == [
        ("a.obj", 8),
        ("b, c.obj", 7),
    ]
    traces.write_text('[{"start": [0, 0, 8], "end": [0, 0, -9]}]')
    _, out, err = command(*line, "--shard", "2/2")
    [row] = csv.DictReader(io.StringIO(out))
    assert (round(float(row["distance"]), 3), "1/1 b, c.obj: done" in err) == (6, True)


@processes
def test_an_export_for_unity_has_one_editor_script(command, tmp_path):
    write_floor(tmp_path / "x" / "a.obj", 1)
    write_floor(tmp_path / "y" / "a.obj", 2)
    status, out, _ = command("export", "x/a.obj", "y/a.obj", "--engine", "unity", "--out", "out")
    assert (status, out.splitlines()[-1].endswith(": 2 done")) == (0, True)
    written = sorted(each.as_posix() for each in Path("out").glob("[!.]*/**/*.*"))
    assert written == ["out/Editor/HitscanColliders.cs", "out/x/a/Floor.fbx", "out/y/a/Floor.fbx"]


@processes
@pytest.mark.usefixtures("surveying")
def test_a_crash_costs_one_file_and_finish_sees_them_all(command, batch, tmp_path):
    for name, text in {"a": "crash", "b": "far too long", "c": "fine"}.items():
        (tmp_path / f"{name}.obj").write_text(text)
    status, out, _ = command("survey", ".", "--html", "first")
    crashed, *others = json.loads(Path("first").read_text())
    assert (status, crashed[:4]) == (2, ["a.obj", 2, {}, {}])
    assert "survey.py" in Path(crashed[4].partition("its log is ")[2]).read_text()
    assert others == [
        ["b.obj", 1, {"letters": 12, "warnings": []}, {"loud": "FAR TOO LONG"}, None],
        ["c.obj", 0, {"letters": 4, "warnings": []}, {"loud": "FINE"}, None],
    ]
    assert out.endswith(": 1 done, 1 failed, 1 crashed\n")
    assert ("error: b.obj: it is too long" in out, "FINE" in out) == (True, False)

    status, document = batch("survey", "b.obj", "c.obj", "--html", "second")
    assert (status, redone(document), json.loads(Path("second").read_text())) == (1, [], others)
    for option, expected in (("--force", 1), ("--most-letters=20", 0)):
        status, document = batch("survey", "b.obj", "--batch", "--html", "third", option)
        assert (status, redone(document)) == (expected, ["b.obj"])


@pytest.mark.usefixtures("surveying")
def test_the_hooks_with_one_file(batch, tmp_path):
    (tmp_path / "a.obj").write_text("fine")
    (tmp_path / "b.obj").touch()
    assert batch("survey", "a.obj", "--html", "a") == (0, {"letters": 4, "warnings": []})
    assert batch("survey", "b.obj", "--html", "b") == (2, {"error": "b.obj is empty"})
    assert [json.loads(Path(name).read_text()) for name in "ab"] == [
        [["a.obj", 0, {"letters": 4, "warnings": []}, {"loud": "FINE"}, None]],
        [["b.obj", 2, {}, {}, "b.obj is empty"]],
    ]
    for given in ("a.obj", "."):
        assert "negative" in batch("survey", given, "--most-letters=-1")[1]["error"]
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a", "a.obj", "b", "b.obj"]


@processes
def test_one_file_under_a_time_limit_prints_the_same(command, tmp_path):
    line = "trace", write_floor(tmp_path / "a.obj", 1).name, *DOWN, "--json"
    assert command(*line, "--timeout", TIMEOUT_SECONDS)[:2] == command(*line)[:2]
    assert not (tmp_path / ".hitscan").exists()


@processes
def test_a_file_that_hangs_is_stopped(batch, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", CHILD_ENVIRONMENT["PYTHONPATH"])
    stall_at(write_floor(tmp_path / "a.obj", 1))
    earlier = set(psutil.Process().children())
    status, document = batch("trace", ".", *DOWN, "--timeout", 0.2)
    assert (status, document["summary"]["timed_out"]) == (2, 1)
    wait_until(lambda: set(psutil.Process().children()) <= earlier)


@processes
@pytest.mark.parametrize("stop", [press_ctrl_c, subprocess.Popen.kill])
def test_an_interrupted_run_leaves_no_process_and_resumes(batch, tmp_path, stop):
    write_floor(tmp_path / "a.obj", 1)
    stalled = stall_at(write_floor(tmp_path / "b.obj", 2))
    line = "trace", ".", *DOWN, "--jobs", 1
    with start_module("hitscan", *line, **OWN_TERMINAL) as parent:
        child = stalled()
        stop(parent)
        _, said = parent.communicate(timeout=TIMEOUT_SECONDS)
        assert (parent.returncode == 130, "Traceback" in said) == (stop is press_ctrl_c, False)
        wait_until(lambda: has_ended(child))
    status, document = batch(*line)
    assert (status, redone(document), hit_heights(document)) == (0, ["b.obj"], [1, 2])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("trace", "."), "give --from and --to"),
        (("trace", "", *DOWN), "name of a FILE is empty"),
        (("trace", ".", "--traces", "none.csv"), "there is no file"),
        (("trace", ".", *DOWN, "--jobs", 0), "not a whole number"),
        (("trace", ".", *DOWN, "--timeout", -1), "not a number of seconds"),
        (("trace", ".", *DOWN, "--shard", "0/4"), "not a share such as"),
        (("trace", ".", *DOWN, "--state", "a.obj/state"), "name another folder with --state"),
        (("colliders", ".", "--out", "out.blend"), "--out names a folder"),
        (("simulate", ".", "--out", "out", "--frames", 0), "at least 1"),
        (("bake", "probes", ".", "--out", "o", "--target=attribute", "--format=json"), "a .blend"),
    ],
)
def test_a_fault_that_is_no_files_is_said_once(batch, tmp_path, arguments, message):
    write_floor(tmp_path / "a.obj", 1)
    status, document = batch(*arguments)
    assert (status, message in document["error"]) == (2, True)
    assert [each.name for each in tmp_path.iterdir()] == ["a.obj"]


def test_a_search_finds_the_kinds_of_file_that_can_be_opened():
    assert set(SUFFIXES) == {".blend", *files._IMPORTERS}


def test_a_usd_file_draws_on_its_layers(tmp_path):
    (tmp_path / "kit.usda").write_text('#usda 1.0\ndef Cube "Crate" {}\n')
    (tmp_path / "level.usda").write_text("#usda 1.0\n(\nsubLayers = [@./kit.usda@]\n)\n")
    assert tmp_path / "kit.usda" in external_files(tmp_path / "level.usda")
