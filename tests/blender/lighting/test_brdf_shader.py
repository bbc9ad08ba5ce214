"""The BRDF table's compute shader, against the kernel."""

import os
import subprocess
import sys

import bpy
import numpy as np
import pytest
from pytest import approx

from environments import ROOT
from hitscan.core.lighting.brdf import GEOMETRY_TERMS, brdf_lut
from hitscan.errors import InputError
from hitscan.scene.lighting.brdf_shader import brdf_lut_on_gpu
from reference.engines import require_installed

CAN_START_GPU = bpy.app.version >= (5, 2)
starts_gpu = pytest.mark.skipif(not CAN_START_GPU, reason="before 5.2, the GPU needs a window")


@starts_gpu
@pytest.mark.parametrize("geometry", GEOMETRY_TERMS)
@pytest.mark.parametrize("size", [1, 16, 37, 128])
def test_the_shader_agrees_with_the_kernel(size, geometry):
    table = brdf_lut_on_gpu(size, geometry)
    require_installed(
        table is not None, "install a graphics driver: libegl1, libegl-mesa0 and libgl1-mesa-dri"
    )
    assert (table.shape, table.dtype) == ((size, size, 2), np.float32)
    assert np.array_equal(table, table.astype(np.float16))
    assert table == approx(brdf_lut(size, geometry), abs=0.002)


@pytest.mark.skipif(CAN_START_GPU, reason="from 5.2, the GPU needs no window")
def test_there_is_no_table_without_a_window():
    assert brdf_lut_on_gpu(16) is None


@starts_gpu
@pytest.mark.skipif(sys.platform != "linux", reason="the driver is hidden from EGL")
def test_a_machine_without_a_driver_gets_none(tmp_path):
    script = (
        "import bpy, os; from hitscan.scene.lighting.brdf_shader import brdf_lut_on_gpu;"
        "print('table:', brdf_lut_on_gpu(4), flush=True); os._exit(0)"
    )
    settings = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    settings["__EGL_VENDOR_LIBRARY_FILENAMES"] = str(tmp_path / "missing.json")
    settings["PYTHONPATH"] = str(ROOT / "addon")
    command = [sys.executable, "-c", script]
    done = subprocess.run(
        command, env=settings, cwd=tmp_path, capture_output=True, text=True, timeout=200, check=True
    )
    assert "table: None" in done.stdout


@pytest.mark.parametrize(("arguments", "cause"), [([0], "size"), ([8, "smith"], "geometry")])
def test_bad_input_is_refused_with_or_without_a_gpu(arguments, cause):
    with pytest.raises(InputError, match=cause):
        brdf_lut_on_gpu(*arguments)
