"""Importing, the kernel cache, and compiling in a child process. Each runs in a fresh Python."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import hitscan
from hitscan.core.colliders.place import place_colliders
from hitscan.core.geometry.vectors import dot

USE_A_KERNEL = """
from hitscan.core import Ray, ray_vs_triangle
print(ray_vs_triangle(Ray((0, 0, 2), (0, 0, -1)), (0, 0, 0), (1, 0, 0), (0, 1, 0))[0])
"""


def python(code, cache, *, path=Path(hitscan.__file__).parents[1]):
    variables = {**os.environ, "HITSCAN_CACHE_DIR": str(cache), "PYTHONPATH": str(path)}
    return subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True, check=False
    )


def compiles(cache, **options):
    done = python(USE_A_KERNEL, cache, **options)
    assert done.stdout == "2.0\n", done.stderr
    return "Hitscan is compiling" in done.stderr


def test_imports_load_no_more_than_they_must(tmp_path):
    code = """
import sys, hitscan, hitscan.cli.main
assert not {"bpy", "distributed", "numba", "numpy"} & set(sys.modules)
import hitscan.core
assert not {"bpy", "mathutils"} & set(sys.modules)
"""
    assert python(code, tmp_path).stderr == ""


def test_a_broken_numba_is_named(tmp_path):
    done = python("import sys; sys.modules['llvmlite'] = None; import hitscan.core", tmp_path)
    assert "Hitscan cannot load Numba" in done.stderr


def test_a_kernel_compiles_once_and_again_if_its_file_is_damaged(tmp_path):
    assert compiles(tmp_path)
    assert not compiles(tmp_path)
    [file] = tmp_path.glob("*/*")
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert compiles(tmp_path)


def test_processes_that_start_together_compile_a_kernel_once(tmp_path):
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(compiles, [tmp_path] * 2)) == [False, True]


def test_a_change_to_any_source_compiles_again(tmp_path):
    package = shutil.copytree(Path(hitscan.__file__).parent, tmp_path / "copy" / "hitscan")
    assert compiles(tmp_path / "cache", path=package.parent)
    with (package / "core" / "settings.py").open("a") as settings:
        settings.write("\n")
    assert compiles(tmp_path / "cache", path=package.parent)
    assert not list(package.rglob("*.nb[ic]")) + list(package.rglob("*.kernel"))


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file" / "cache")


def test_a_child_process_fills_the_cache(tmp_path):
    code = """
import time
from hitscan.core.runtime.ahead import Compilation
child = Compilation("pairs")
before = child.progress
while not child.has_ended:
    time.sleep(0.05)
print(before, child.progress, "compiling" in child.close())
"""
    assert python(code, tmp_path).stdout == "(0, 1) (1, 1) True\n"


def test_a_kernel_refuses_arrays_of_another_type_and_a_helper_refuses_python():
    with pytest.raises(TypeError, match="No matching definition"):
        place_colliders(np.zeros(1), np.zeros(1), np.zeros(1))
    with pytest.raises(TypeError, match="only be called from a kernel"):
        dot((1, 0, 0), (1, 0, 0))


def test_the_child_that_compiles_knows_every_kernel(tmp_path):
    sources = Path(hitscan.__file__).parent.rglob("*.py")
    written = sum(each.read_text(encoding="utf-8").count("\n@kernel(") for each in sources)
    code = "import hitscan.core.lighting; print(len(hitscan.core.runtime.compiler._kernels))"
    assert int(python(code, tmp_path).stdout) == written
