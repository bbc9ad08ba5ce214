"""Every command runs to its end, on files whose names no Windows code page can hold."""

import json
from pathlib import Path

import pytest

from hitscan.cli.main import make_parser
from reference.batches import DOWN, start_module, write_floor
from reference.systems import on_windows
from reference.writers import contents, hidden_in, write_inputs

pytestmark = pytest.mark.wine

FOLDER = "레벨 ö Ж"
LINES = [
    "trace --from 0 0 9 --to 0 0 -9",
    "colliders --shape box --out a.blend",
    *(f"export --engine {each} --out a" for each in ("unreal", "unity", "godot", "usd")),
    "simulate --object Ball --frames 3 --out a.blend",
    "bake lightmap --texel-density 2 --samples 4 --out a.blend",
    "bake shadows --sun-size 64 --camera 9 0 9 --look-at 0 0 0 --out a",
    "bake occlusion --target attribute --samples 4 --out a.blend",
    "bake probes --grid 2 2 2 --samples 16 --out a.json",
    "bake sky --size 16 --out a.exr",
    "bake brdf --size 16 --out a.exr",
    "check --html a.html",
]


def split(line):
    """Return the words that name a line's command, and its options."""
    name, dashes, options = line.partition("--")
    return name.split(), (dashes + options).split()


def test_no_command_is_missing_here():
    commands = {tuple(each.words) for each in make_parser("hitscan")[1]}
    assert {tuple(split(line)[0]) for line in LINES} == commands


@on_windows
def test_a_pattern_is_expanded_and_a_command_ends_without_a_report_of_leaks(tmp_path):
    write_floor(tmp_path / "[a].obj", 1)
    with start_module("hitscan", "trace", "[a]*.obj", *DOWN, "--json", cwd=tmp_path) as process:
        out, said = process.communicate()
    assert (process.returncode, len(json.loads(out)["hits"]), "Not freed" in said) == (0, 1, False)


@pytest.mark.parametrize("line", LINES)
def test_a_command(line, command, tmp_path, monkeypatch):
    (tmp_path / FOLDER).mkdir()
    monkeypatch.chdir(tmp_path / FOLDER)
    write_inputs()
    (words, options), earlier = split(line), contents(".")
    status, out, said = command(*words, Path("in.blend").resolve(), *options, "--json")
    assert (status, "error" in json.loads(out)) == (0, False), said
    written = {
        path.parts[0] for path, data in contents(".").items() if data and path not in earlier
    }
    beside = {"a.json"} if words == ["bake", "sky"] else set()
    assert written == (set() if words == ["trace"] else {options[-1], *beside})
    assert hidden_in(".") == []
    if words == ["export"]:
        ball = min(Path(options[-1]).resolve().glob("Ball.*"))
        assert command("trace", ball, *split(LINES[0])[1])[0] == 0
