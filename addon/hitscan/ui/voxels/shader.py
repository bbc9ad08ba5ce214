"""Drawing a grid's faces with a line between each two cells."""

import functools
from typing import TYPE_CHECKING, Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ..common.drawing import writing_depth

if TYPE_CHECKING:
    from ...core import VoxelFaces

_VERTEX = """
void main() {
    place = pos;
    material = kind;
    gl_Position = transform * vec4(pos, 1.0);
}
"""

# Lines fade as cells shrink to a few pixels. Each material has a hue; unloaded chunks are striped.
_FRAGMENT = """
void main() {
    vec3 normal = abs(normalize(cross(dFdx(place), dFdy(place))));
    vec3 pixel = fwidth(place);
    vec3 gap = abs(fract(place + 0.5) - 0.5) / max(pixel, 1e-6) + step(0.5, normal) * 9.0;
    float fade = 1.0 - smoothstep(0.08, 0.35, max(pixel.x, max(pixel.y, pixel.z)));
    float line = (1.0 - smoothstep(0.3, 1.2, min(gap.x, min(gap.y, gap.z)))) * fade;
    vec3 tint = 0.42 + 0.14 * cos(material * 2.4 + vec3(1.3, 3.4, 5.5));
    colour = vec4(tint * dot(normal, vec3(0.55, 0.38, 0.85)) * (1.0 - 0.65 * line), 1.0);
    if (material < 0.0) {
        if (fract((place.x + place.y + place.z) / 2.0) < 0.9) {
            discard;
        }
        colour = vec4(0.9, 0.25, 0.05, 1.0);
    }
}
"""

_HALVES = np.array([(0, 1, 2), (0, 2, 3)], np.int32)


@functools.cache
def _shader() -> Any:
    between: Any = gpu.types.GPUStageInterfaceInfo("hitscan_voxels")
    between.smooth("VEC3", "place")
    between.flat("FLOAT", "material")
    info = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "transform")
    info.vertex_in(0, "VEC3", "pos")
    info.vertex_in(1, "FLOAT", "kind")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "colour")
    info.vertex_source(_VERTEX)
    info.fragment_source(_FRAGMENT)
    return gpu.shader.create_from_info(info)


def faces_batch(faces: "VoxelFaces") -> Any:
    """Ready to draw any number of times."""
    points, kinds = np.ascontiguousarray(faces.corners).reshape(-1, 3), faces.materials.repeat(4)
    triangles = (
        4 * np.arange(len(faces.corners), dtype=np.int32)[:, None, None] + _HALVES
    ).reshape(-1, 3)
    return batch_for_shader(
        _shader(), "TRIS", {"pos": points, "kind": kinds.astype(np.float32)}, indices=triangles
    )


def draw_faces(batch: Any, transform: Matrix) -> None:
    """Draw a `faces_batch`, through a matrix from cells to the screen. It writes depth."""
    _shader().bind()
    _shader().uniform_float("transform", transform)
    with writing_depth():
        batch.draw(_shader())


def forget() -> None:
    """Let go of what is on the GPU."""
    _shader.cache_clear()
