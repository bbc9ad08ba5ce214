"""The installed zip, in the real Blender in background mode."""

import json

import pytest

from blender import blender_info
from environments import ROOT

DOWN = ("--from", "0", "0", "5", "--to", "0", "0", "-5")


def test_the_commands(blender, level, tmp_path):
    out = tmp_path / "out.blend"
    assert (
        blender.run(
            "--command", "hitscan", "colliders", level, "--shape", "sphere", "--out", out
        ).returncode
        == 0
    )
    done = blender.run("--command", "hitscan", "trace", out, *DOWN, "--json")
    [hit] = json.loads(done.stdout)["hits"]
    assert (done.returncode, hit["component"], hit["distance"]) == (
        0,
        "Cube.sphere",
        pytest.approx(5 - 3**0.5),
    )


@pytest.mark.parametrize(
    ("engine", "names"),
    [
        ("unreal", ["Cube.fbx"]),
        ("godot", ["Cube.glb", "Cube.glb.import", "hitscan_import.gd", "hitscan_layers.json"]),
        ("unity", ["Cube.fbx", "HitscanColliders.cs"]),
        ("usd", ["Cube.usdc"]),
    ],
)
def test_export(blender, level, engine, names, tmp_path):
    done = blender.run(
        "--command", "hitscan", "export", level, "--engine", engine, "--out", tmp_path, "--json"
    )
    document, written = json.loads(done.stdout), sorted(each.name for each in tmp_path.rglob("*.*"))
    if engine == "usd" and not blender_info().has_usd:
        assert (done.returncode, written, "built without USD" in document["error"]) == (2, [], True)
    else:
        assert (done.returncode, written, document["failed"]) == (0, names, [])


def test_bad_input_exits_with_2(blender, level, tmp_path):
    cut = tmp_path / "cut.blend"
    cut.write_bytes(level.read_bytes()[:50_000])
    for arguments, message in (((cut, *DOWN), "truncated"), ((level,), "give --from")):
        done = blender.run("--command", "hitscan", "trace", *arguments)
        assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (
            2,
            True,
            False,
        )


def test_the_example_script(blender, level):
    done = blender.run(
        "--background",
        level,
        "--python-exit-code",
        "1",
        "--python",
        ROOT / "examples/floor_heights.py",
    )
    assert (done.returncode, "above Cube: Cube.box at z = 1.000 m" in done.stdout) == (0, True)
    written = (blender.folder / "profile/extensions/user_default").rglob("*")
    assert {path.suffix for path in written if path.is_file()} <= {
        ".py",
        ".pyc",
        ".toml",
        ".cs",
        ".gd",
        ".js",
        ".whl",
        "",
    }


def test_many_files_run_in_blenders_of_their_own(blender, level, tmp_path):
    (tmp_path / "a.blend").write_bytes(level.read_bytes())
    (tmp_path / "b.blend").write_bytes(level.read_bytes()[:50_000])
    line = "--command", "hitscan", "trace", tmp_path, *DOWN, "--state", tmp_path / "state", "--json"
    for is_skipped in (False, True):
        done = blender.run(*line, "--jobs", "2")
        whole, cut = json.loads(done.stdout)["files"]
        assert (done.returncode, whole["skipped"], cut["outcome"]) == (2, is_skipped, "bad_input")
        assert whole["result"]["hits"][0]["distance"] == pytest.approx(4)
    refusal = blender.run(*line, "--scheduler", "tcp://127.0.0.1:0")
    assert (refusal.returncode, "[cluster] extra" in refusal.stderr) == (2, True)
