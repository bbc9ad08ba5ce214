"""The shader that draws colliders solid and translucent, in a colour for each kind."""

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import gpu
from gpu_extras.batch import batch_for_shader

from ...scene.properties import SHAPES
from ..common import drawing

if TYPE_CHECKING:
    from ...jobs.colliders.display.surfaces import SolidMesh

_COLOURS = {
    "BOX": (0.2, 0.9, 0.4),
    "SPHERE": (0.2, 0.5, 1.0),
    "CAPSULE": (0.1, 0.9, 0.95),
    "CYLINDER": (1.0, 0.88, 0.15),
    "HULL": (0.72, 0.38, 1.0),
    "MESH": (1.0, 0.35, 0.55),
}
"""The sRGB colour of each kind. None is the orange of a selection, or the red of a fault."""
_OPACITY = 0.45

_CHOOSE_COLOUR = "".join(
    f"if (pos.w == {number}.0) {{ tint = vec3{_COLOURS[name]}; }}\n"
    for name, *_, number in SHAPES
    if name in _COLOURS
)

_VERTEX_SHADER = f"""
void main() {{
    tint = vec3(1.0);
    {_CHOOSE_COLOUR}
    vec4 seen = view * vec4(pos.xyz, 1.0);
    view_pos = seen.xyz;
    gl_Position = projection * seen;
}}
"""

# Faces are lit flat, from above the viewer's left shoulder, so that their edges show.
# The slope-scaled depth offset covers the collider's own wireframe, which would be speckled.
_FRAGMENT_SHADER = f"""
void main() {{
    vec3 normal = normalize(cross(dFdx(view_pos), dFdy(view_pos)));
    vec3 sight = projection[3][3] == 0.0 ? view_pos : vec3(0.0, 0.0, -1.0);
    normal = faceforward(normal, sight, normal);
    float light = 0.62 + 0.38 * dot(normal, normalize(vec3(-0.35, 0.55, 0.75)));
    colour = vec4(pow(tint, vec3(2.2)) * light, {_OPACITY});
#ifdef SLOPE_OFFSET
    gl_FragDepth = gl_FragCoord.z - 1.5 * fwidth(gl_FragCoord.z);
#endif
}}
"""


@functools.cache
def _shader() -> Any:
    """Return the shader for solid colliders, compiling it on first use."""
    interface: Any = gpu.types.GPUStageInterfaceInfo("hitscan_colliders")
    interface.smooth("VEC3", "view_pos")
    interface.flat("VEC3", "tint")
    info: Any = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "view")
    info.push_constant("MAT4", "projection")
    info.vertex_in(0, "VEC4", "pos")
    info.vertex_out(interface)
    info.fragment_out(0, "VEC4", "colour")
    if can_declare := hasattr(info, "depth_write"):  # older Blenders cannot, and OpenGL need not
        info.depth_write("ANY")
    if can_declare or gpu.platform.backend_type_get() == "OPENGL":
        info.define("SLOPE_OFFSET", "1")
    info.vertex_source(_VERTEX_SHADER)
    info.fragment_source(_FRAGMENT_SHADER)
    return gpu.shader.create_from_info(info)


def solid_batch(mesh: "SolidMesh") -> Any:
    """Return a GPU batch of a mesh of colliders, which must have triangles."""
    return batch_for_shader(_shader(), "TRIS", {"pos": mesh.vertices}, indices=mesh.triangles)


def draw_solids(batches: Iterable[Any], view: Any) -> None:
    """Draw the front faces of batches from `solid_batch`, as the `RegionView3D` `view` sees them.

    They have a depth bias, so that they cover a face of the scene on which they lie flush.
    """
    shader = _shader()
    shader.bind()
    shader.uniform_float("view", view.view_matrix)
    shader.uniform_float("projection", drawing.biased_projection(view))
    wrote_depth = gpu.state.depth_mask_get()
    gpu.state.depth_mask_set(False)
    gpu.state.face_culling_set("BACK")
    try:
        with drawing.alpha_blending("LESS_EQUAL"):
            for batch in batches:
                batch.draw(shader)
    finally:
        gpu.state.face_culling_set("NONE")
        gpu.state.depth_mask_set(wrote_depth)


def clear_cache() -> None:
    """Free the cached shader."""
    _shader.cache_clear()
