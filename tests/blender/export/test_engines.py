"""The list of engines, and the interface that each engine's module implements."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import hitscan
from hitscan.formats.export import engines
from hitscan.formats.export.colliders import ShapeLimits
from hitscan.formats.export.engines.godot import GodotEngine
from reference.scenes import convert, cube, save


def test_stored_numbers_are_unique_and_never_change():
    numbers = {name: info.number for name, info in engines.ENGINES.items()}
    assert len(set(numbers.values())) == len(numbers)
    assert numbers.items() >= {"unreal": 0, "godot": 1, "unity": 2, "usd": 3}.items()


def test_listing_the_engines_does_not_load_the_core():
    code = "import sys, hitscan.formats.export.engines; assert 'hitscan.core' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=Path(hitscan.__file__).parents[1], check=True)


def test_a_new_engine_is_one_module_and_one_entry(command, monkeypatch, tmp_path):
    class HullsOnly(GodotEngine):
        shape_limits = ShapeLimits(frozenset(), max_hull_vertices=8)

    monkeypatch.setitem(sys.modules, f"{engines.__name__}.hulls", SimpleNamespace(ENGINE=HullsOnly))
    monkeypatch.setitem(engines.ENGINES, "hulls", replace(engines.ENGINES["godot"], name="hulls"))
    convert(cube(), "BOX")
    source = save(tmp_path / "in.blend")
    status, printed, _ = command("export", source, "--engine", "hulls", "--out", tmp_path)
    assert (status, "1 hull" in printed, (tmp_path / "Cube.glb").is_file()) == (0, True, True)
