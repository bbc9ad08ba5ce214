"""Importing, the kernel cache, and compiling in a child process. Each runs in a fresh Python."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import hitscan
import hitscan.core.lighting
from hitscan.core.colliders.placement import place_colliders
from hitscan.core.geometry.vectors import dot
from hitscan.core.runtime import cache
from hitscan.core.runtime.compiler import EVERYTHING, kernels_of
from reference.systems import needs_full_disk

pytestmark = pytest.mark.compiler

USE_A_KERNEL = """
from hitscan.core import Ray, ray_vs_triangle
print(ray_vs_triangle(Ray((0, 0, 2), (0, 0, -1)), (0, 0, 0), (1, 0, 0), (0, 1, 0))[0])
"""


def python(code, folder, *, path=Path(hitscan.__file__).parents[1]):
    variables = {**os.environ, "HITSCAN_CACHE_DIR": str(folder), "PYTHONPATH": str(path)}
    return subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True, check=False
    )


def compiles(folder, **options):
    done = python(USE_A_KERNEL, folder, **options)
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


def test_only_an_edit_that_a_kernel_reaches_compiles_it_again(tmp_path):
    package = shutil.copytree(Path(hitscan.__file__).parent, tmp_path / "copy" / "hitscan")

    def compiles_after(module, addition):
        with (package / "core" / module).open("a") as source:
            source.write(addition)
        return compiles(tmp_path / "cache", path=package.parent)

    assert compiles_after("world.py", "")
    assert not compiles_after("settings.py", "UNUSED = 1\n")
    assert not compiles_after("geometry/vectors.py", "# a comment\n")
    edited_helper = "@inline\ndef fast_max(a, b): return max(b, a)\n"
    assert compiles_after("geometry/vectors.py", edited_helper)
    assert compiles_after("runtime/simd.py", "# the compiler's own sources count whole\n")
    assert not list(package.rglob("*.nb[ic]")) + list(package.rglob("*.kernel"))


def test_a_kernels_old_versions_are_removed_when_it_is_compiled(tmp_path):
    assert compiles(tmp_path)
    [file] = tmp_path.glob("*/*")
    function = file.name.rsplit(".", 2)[0]
    ages = {f"{function}.a.kernel": 91, f"{function}.b.kernel": 89, f"{function}s.a.kernel": 91}
    for name, days in ages.items():
        file.with_name(name).touch()
        os.utime(file.with_name(name), (time.time() - days * 86400,) * 2)
    file.unlink()
    assert compiles(tmp_path)
    assert [name for name in ages if not file.with_name(name).exists()] == [f"{function}.a.kernel"]


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file" / "cache")


@needs_full_disk
def test_a_full_disk_costs_only_time_and_leaves_nothing(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert python(full + USE_A_KERNEL, tmp_path).stdout == "2.0\n"
    assert not list(tmp_path.glob("*/*"))


def test_a_cache_that_can_only_be_read_is_still_used(tmp_path):
    """Root may write anywhere, so the test takes that right away."""
    assert compiles(tmp_path)
    refuse = f"""
import re, sys
def refuse(event, arguments):
    if event == "open" and re.fullmatch(re.escape({str(tmp_path)!r}) + ".*part", str(arguments[0])):
        raise PermissionError
sys.addaudithook(refuse)
from hitscan.core.runtime import cache
assert cache.folder().parent != cache.user_cache()
"""
    done = python(refuse + USE_A_KERNEL, tmp_path)
    assert (done.stdout, done.stderr) == ("2.0\n", "")


def test_a_compiler_that_is_killed_holds_up_no_other(tmp_path):
    die = """
import os
from hitscan.core.runtime.cache import KernelFile
KernelFile.save_overload = lambda *_: os._exit(9)
"""
    assert python(die + USE_A_KERNEL, tmp_path).returncode == 9
    assert [each.suffix for each in tmp_path.glob("*/*")] == [".lock"]
    assert compiles(tmp_path)
    assert [each.suffix for each in tmp_path.glob("*/*")] == [".kernel"]


def test_only_our_own_long_unused_folders_are_removed(tmp_path):
    ages = {"a" * 20: 91, "b" * 20: 89, "c" * 20: 91, "notes": 91}
    for name, days in ages.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / ("photo.png" if "c" in name else "old.kernel")).touch()
        os.utime(tmp_path / name, (time.time() - days * 86400,) * 2)
    assert compiles(tmp_path)
    assert [name for name in ages if not (tmp_path / name).exists()] == ["a" * 20]

    [own] = {each for each in tmp_path.iterdir() if each.name not in ages}
    os.utime(own, (0, 0))
    assert not compiles(tmp_path)
    assert own.stat().st_mtime > 0


def test_the_command_line_compiles_everything_or_says_why_not(tmp_path):
    code = "from hitscan.cli.main import run; exit(run(['--compile'], 'hitscan'))"
    for kernel in kernels_of(EVERYTHING):  # as the other tests do, so that it is done once
        kernel.prepare()
    done = python(code, cache.user_cache())
    assert done.stdout == f"Every kernel is compiled, in {cache.user_cache()}\n"
    stored = {each.name.rsplit(".", 2)[0] for each in cache.folder().glob("*.kernel")}
    functions = [kernel._function for kernel in kernels_of(EVERYTHING)]
    assert {f"{each.__module__}.{each.__name__}" for each in functions} <= {
        f"hitscan.core.{each}" for each in stored
    }

    (tmp_path / "file").touch()
    done = python(code, tmp_path / "file" / "cache")
    assert done.returncode == 2
    assert "cannot be written" in done.stderr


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


def test_kernels_still_run_after_an_update_in_a_running_blender():
    """Blender forgets the package's modules, and imports them again."""
    code = """
import sys
for _ in range(2):
    for name in [name for name in sys.modules if name.startswith("hitscan")]:
        del sys.modules[name]
    from hitscan.core import Mesh, World
    world = World()
    world.add(Mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)]))
    print(world.trace((0.2, 0.2, 2), (0.2, 0.2, -2)).distance)
"""
    done = python(code, cache.user_cache())
    assert done.stdout == "2.0\n2.0\n", done.stderr
