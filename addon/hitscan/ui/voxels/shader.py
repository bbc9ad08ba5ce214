"""The shader that draws a voxel grid's faces, with lines between neighbouring cells."""

import functools
from typing import TYPE_CHECKING, Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ..common.drawing import depth_writing

if TYPE_CHECKING:
    from ...core import VoxelFaces

_VERTEX_SHADER = """
void main() {
    cell_pos = pos;
    material = kind;
    gl_Position = transform * vec4(pos, 1.0);
}
"""

# Lines fade as cells shrink to a few pixels. Each material has a hue; unloaded chunks are striped.
_FRAGMENT_SHADER = """
void main() {
    vec3 normal = abs(normalize(cross(dFdx(cell_pos), dFdy(cell_pos))));
    vec3 pixel = fwidth(cell_pos);
    vec3 gap = abs(fract(cell_pos + 0.5) - 0.5) / max(pixel, 1e-6) + step(0.5, normal) * 9.0;
    float fade = 1.0 - smoothstep(0.08, 0.35, max(pixel.x, max(pixel.y, pixel.z)));
    float line = (1.0 - smoothstep(0.3, 1.2, min(gap.x, min(gap.y, gap.z)))) * fade;
    vec3 tint = 0.42 + 0.14 * cos(material * 2.4 + vec3(1.3, 3.4, 5.5));
    colour = vec4(tint * dot(normal, vec3(0.55, 0.38, 0.85)) * (1.0 - 0.65 * line), 1.0);
    if (material < 0.0) {
        if (fract((cell_pos.x + cell_pos.y + cell_pos.z) / 2.0) < 0.9) {
            discard;
        }
        colour = vec4(0.9, 0.25, 0.05, 1.0);
    }
}
"""

_QUAD_TRIANGLES = np.array([(0, 1, 2), (0, 2, 3)], np.int32)
"""The corner indices of the two triangles of a quad."""


@functools.cache
def _shader() -> Any:
    """Return the shader for voxel faces, compiling it on first use."""
    interface: Any = gpu.types.GPUStageInterfaceInfo("hitscan_voxels")
    interface.smooth("VEC3", "cell_pos")
    interface.flat("FLOAT", "material")
    info = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "transform")
    info.vertex_in(0, "VEC3", "pos")
    info.vertex_in(1, "FLOAT", "kind")
    info.vertex_out(interface)
    info.fragment_out(0, "VEC4", "colour")
    info.vertex_source(_VERTEX_SHADER)
    info.fragment_source(_FRAGMENT_SHADER)
    return gpu.shader.create_from_info(info)


def faces_batch(faces: "VoxelFaces") -> Any:
    """Return a GPU batch of a grid's outer faces, in cells, with each face's material index."""
    points = np.ascontiguousarray(faces.corners).reshape(-1, 3)
    materials = faces.materials.repeat(4)
    triangles = (
        4 * np.arange(len(faces.corners), dtype=np.int32)[:, None, None] + _QUAD_TRIANGLES
    ).reshape(-1, 3)
    return batch_for_shader(
        _shader(), "TRIS", {"pos": points, "kind": materials.astype(np.float32)}, indices=triangles
    )


def draw_faces(batch: Any, transform: Matrix) -> None:
    """Draw a batch from `faces_batch`, writing depth. `transform` maps cells to clip space."""
    _shader().bind()
    _shader().uniform_float("transform", transform)
    with depth_writing():
        batch.draw(_shader())


def clear_cache() -> None:
    """Free the cached voxel shader."""
    _shader.cache_clear()
