"""`pip install`, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from environments import ROOT, find_python, make_venv

OUTSIDE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

LIBRARY = """
from hitscan.core import Ray, ray_vs_triangle
print(ray_vs_triangle(Ray((0, 0, 2), (0, 0, -1)), (0, 0, 0), (1, 0, 0), (0, 1, 0))[0])
"""
WORLD = """
from hitscan.core import Box, World
world = World()
world.add(Box(half_extents=(1, 1, 1)), name="crate")
hit = world.trace((-5, 0, 0), (5, 0, 0))
print(hit.distance, hit.object)
"""


def run(folder, *command, check=True):
    done = subprocess.run(
        command, cwd=folder, env=OUTSIDE, capture_output=True, text=True, check=False
    )
    assert not (check and done.returncode), done.stderr
    return done


@pytest.fixture
def source(tmp_path):
    """A copy of what pip needs of the checkout."""
    source = tmp_path / "source"
    shutil.copytree(ROOT / "addon", source / "addon")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    return source


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14"])
def test_the_core_installs_and_traces_on_each_python(version, source, tmp_path):
    base = find_python(version)
    if base is None and not os.environ.get("HITSCAN_REQUIRE_READERS"):
        pytest.skip(f"there is no Python {version}")
    python = make_venv(base, tmp_path / "venv")
    run(tmp_path, python, "-m", "pip", "install", "--no-compile", source)
    assert run(tmp_path, python, "-c", WORLD).stdout == "4.0 crate\n"
    shutil.rmtree(tmp_path / "venv")


def test_a_git_url_gives_the_library_and_a_wheel_with_its_extra_the_command(source, tmp_path):
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=Test", "-c", "user.email=", "commit", "-m", "Copy"],
    ):
        run(source, "git", *step)
    python = make_venv(Path(sys.executable), tmp_path / "venv")
    pip, command = (python, "-m", "pip"), python.with_name("hitscan")
    (tmp_path / "floor.obj").write_text("o Floor\nv -1 0 1\nv 1 0 1\nv 0 0 -1\nf 1 2 3\n")
    trace = command, "trace", "floor.obj", "--from", "0", "0", "2", "--to", "0", "0", "-2", "--json"

    run(tmp_path, *pip, "install", "--no-compile", f"git+{source.as_uri()}")
    assert run(tmp_path, python, "-c", LIBRARY).stdout == "2.0\n"
    refusal = run(tmp_path, *trace, check=False)
    assert (refusal.returncode, "[blender] extra" in refusal.stderr) == (2, True)

    run(tmp_path, *pip, "wheel", "--no-deps", source)
    run(tmp_path, *pip, "uninstall", "--yes", "hitscan")
    [wheel] = tmp_path.glob("hitscan-*.whl")
    run(tmp_path, *pip, "install", "--no-compile", f"{wheel}[blender]")
    assert json.loads(run(tmp_path, *trace).stdout)["hits"][0]["object"] == "Floor"
    shutil.rmtree(tmp_path / "venv")
