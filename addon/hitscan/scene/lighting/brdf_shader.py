"""Computing the split-sum BRDF table in a compute shader. `core/lighting/brdf.py` has the formula.

Each texel integrates the GGX specular term by importance sampling with Hammersley points.
"""

import functools
import subprocess
import sys
from typing import Any

import bpy
import gpu
import numpy as np

from ...core.lighting.brdf import SAMPLES, table_options
from ...core.runtime.arrays import Array

_GROUP_SIDE = 16
"""The side of a workgroup, in texels. Every GPU that Blender supports allows 256 in a group."""

_GPU_START_TIMEOUT = 60
"""The seconds allowed for a child Blender to start its GPU.

That takes about one second, unless a driver hangs.
"""

_SOURCE = """
float radical_inverse(int index)
{
  float value = 0.0;
  for (float digit = 0.5; index > 0; digit *= 0.5, index >>= 1) {
    value += float(index & 1) * digit;
  }
  return value;
}

float karis(float n_v, float n_l, float alpha)
{
  float k = alpha / 2.0;
  return n_v * n_l / ((n_v * (1.0 - k) + k) * (n_l * (1.0 - k) + k));
}

float correlated(float n_v, float n_l, float alpha)
{
  float squared = alpha * alpha;
  float masking = n_l * sqrt(n_v * n_v * (1.0 - squared) + squared);
  float shadowing = n_v * sqrt(n_l * n_l * (1.0 - squared) + squared);
  return 2.0 * n_v * n_l / (masking + shadowing);
}

void main()
{
  ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
  if (texel.x >= side || texel.y >= side) {
    return;
  }
  float n_v = (float(texel.x) + 0.5) / float(side);
  float roughness = (float(texel.y) + 0.5) / float(side);
  float alpha = roughness * roughness;
  float view_x = sqrt(1.0 - n_v * n_v);
  vec2 sums = vec2(0.0);
  for (int index = 0; index < SAMPLES; index++) {
    float u = radical_inverse(index);
    float phi = 6.28318530718 * float(index) / float(SAMPLES);
    /* Work from the tangent: in float32, the cosine rounds to 1 for a smooth surface. */
    float tan_theta = alpha * sqrt(u / (1.0 - u));
    float n_h = inversesqrt(1.0 + tan_theta * tan_theta);
    float v_h = (view_x * tan_theta * cos(phi) + n_v) * n_h;
    float n_l = 2.0 * v_h * n_h - n_v;
    if (n_l > 0.0) {
      float g = is_correlated != 0 ? correlated(n_v, n_l, alpha) : karis(n_v, n_l, alpha);
      float grazing = max(1.0 - v_h, 0.0);
      float fresnel = grazing * grazing * grazing * grazing * grazing;
      sums += vec2(1.0 - fresnel, fresnel) * (g * v_h / (n_h * n_v));
    }
  }
  imageStore(table, texel, vec4(sums / float(SAMPLES), 0.0, 1.0));
}
"""


def brdf_lut_on_gpu(size: int, geometry: str = "karis") -> Array | None:
    """Return the table of `brdf_lut`, computed on the GPU in half floats, or None with no GPU.

    Without a window there is no GPU before Blender 5.2, or on a machine with no graphics driver.
    Call this on the main thread.
    """
    size, is_correlated = table_options(size, geometry)
    if not _ensure_gpu():
        return None
    shader, texture = _compile_shader(), gpu.types.GPUTexture((size, size), format="RG16F")
    shader.bind()
    shader.image("table", texture)
    shader.uniform_int("side", size)
    shader.uniform_int("is_correlated", int(is_correlated))
    groups = -(-size // _GROUP_SIDE)
    gpu.compute.dispatch(shader, groups, groups, 1)
    texels = texture.read()
    gpu.shader.unbind()
    # Flatten the buffer: with more than one dimension, it reports wrong strides.
    texels.dimensions = size * size * 2
    return np.array(texels, np.float32).reshape(size, size, 2)


def _ensure_gpu() -> bool:
    """Return whether the GPU can be used, starting it first if Blender has no window."""
    try:
        gpu.platform.backend_type_get()
    except SystemError:  # there is no window, and nothing has started the GPU
        if not (hasattr(gpu, "init") and _gpu_can_start()):
            return False
        gpu.init()
    return True


@functools.cache
def _gpu_can_start() -> bool:
    """Return whether `gpu.init()` works, as tried in a child process: with no driver it crashes."""
    trial = "import os, bpy, gpu; gpu.init(); gpu.platform.renderer_get(); os._exit(0)"
    if bpy.app.binary_path:
        command = [bpy.app.binary_path, "--background", "--factory-startup"]
        command += ["--disable-crash-handler", "--python-exit-code", "1", "--python-expr", trial]
    else:  # Blender is a Python module, which the child must find where this process did
        paths = [path for path in sys.path if path and isinstance(path, str)]
        command = [sys.executable, "-P", "-c", f"import sys; sys.path += {paths!r}; {trial}"]
    devnull = subprocess.DEVNULL
    try:
        subprocess.run(
            command,
            stdin=devnull,
            stdout=devnull,
            stderr=devnull,
            timeout=_GPU_START_TIMEOUT,
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def _compile_shader() -> Any:
    info = gpu.types.GPUShaderCreateInfo()
    info.local_group_size(_GROUP_SIDE, _GROUP_SIDE, 1)
    info.image(0, "RG16F", "FLOAT_2D", "table", qualifiers={"WRITE"})
    info.push_constant("INT", "side")
    info.push_constant("INT", "is_correlated")
    info.define("SAMPLES", str(SAMPLES))
    info.compute_source(_SOURCE)
    return gpu.shader.create_from_info(info)
