"""The docs' Python examples run, their links lead somewhere, and they name all that is public."""

import importlib.util
import re
import subprocess
import sys

import pytest
from manifold3d import Manifold

from environments import ROOT
from hitscan import core
from hitscan.core import lighting
from reference import props, readers

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDE = ROOT / "CONTRIBUTING.md"
NEEDS_FILES = ROOT / "docs" / "script-it.md"


def run_examples(page):
    """Those of one page share their names. One that needs Blender is left to its own tests."""
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if "bpy" not in example:
            exec(compile(example, page.name, "exec"), names)
    return names


def test_the_kernel_in_the_guide_for_contributors(tmp_path):
    """It runs in a process of its own, where it adds no kernel to those of the other tests."""
    [example] = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    (tmp_path / "example.py").write_text(example)
    assert subprocess.run([sys.executable, tmp_path / "example.py"], check=False).returncode == 0


@pytest.mark.parametrize("page", [*PAGES, GUIDE], ids=lambda page: page.name)
def test_page(page):
    if page not in {NEEDS_FILES, GUIDE}:
        run_examples(page)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_script_for_programmers(tmp_path, monkeypatch, capsys):
    readers.require_installed(importlib.util.find_spec("trimesh"), "pip install trimesh")
    import trimesh

    def save(name, *solids):
        vertices, triangles = props.arrays(*solids)
        trimesh.Trimesh(vertices[:, [0, 2, 1]] * (1, 1, -1), triangles).export(tmp_path / name)

    hall = Manifold.cube((9, 9, 5), True) - Manifold.cube((8, 8, 4), True)
    save("dungeon.obj", hall.translate((20, 0, 12)))
    save("chair.glb", *props.table())
    monkeypatch.chdir(tmp_path)
    run_examples(NEEDS_FILES)
    swept, walked, dropped = capsys.readouterr().out.splitlines()
    assert swept == f"<Hit on 'level' at {4 - 0.34:g} m>"
    assert walked.endswith("with 0 findings> 100% of it is in sight")
    assert dropped == "5 shapes came to rest at a height of 10.00 m"


def test_every_public_name_is_in_the_manual():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    spans = re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    named = set(re.findall(r"\w+", " ".join(spans)))
    assert sorted({*core.__all__, *lighting.__all__} - named) == []
