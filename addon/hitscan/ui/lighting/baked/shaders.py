"""The two shaders that draw baked light. Both draw the same batches.

The first shades the baked objects into a picture that has a depth buffer of its own, so that what
lies behind a cut-out shows. The second copies that picture to the viewport, wherever a baked object
passes the viewport's depth test. Neither sets a fragment's depth, which Metal may not allow.
"""

import functools
from typing import Any

import gpu

_TYPES = """
struct BakedView {
    mat4 view_projection;
    vec4 clip_planes[4];
    vec4 background;
    vec4 tone;
    vec4 shaper;
    vec4 options;
};
"""
"""The uniforms of a viewport.

`tone` is (exposure, whether there is a table, whether to show the light alone, the supersampling).
`shaper` is the table's (toe, stops, size, 0). `options` is (whether all back faces are culled,
whether single-sided ones are, whether Blender has cut the cut-outs out, the depth bias).
"""

TABLE_WIDTH = 256
"""The instances in each line of a batch's table, of four texels each."""

_VERTEX_SHADER = f"""
void main() {{
    int row = int(position.w) + gl_InstanceID;
    ivec2 first = ivec2(row % {TABLE_WIDTH} * 4, row / {TABLE_WIDTH});
    vec4 x = texelFetch(instances, first, 0);
    vec4 y = texelFetch(instances, first + ivec2(1, 0), 0);
    vec4 z = texelFetch(instances, first + ivec2(2, 0), 0);
    vec4 scale_offset = texelFetch(instances, first + ivec2(3, 0), 0);
    vec4 own = vec4(position.xyz, 1.0);
    world = vec4(dot(x, own), dot(y, own), dot(z, own), dot(cross(x.xyz, y.xyz), z.xyz));
    light_here = vec3(light.xy * scale_offset.xy + scale_offset.zw, light.z);
    base_here = base;
    glow_here = glow;
    base_uvs_here = base_uvs;
    glow_uv_here = glow_uv;
    clip = baked.view_projection * vec4(world.xyz, 1.0);
    gl_Position = vec4(clip.xy, clip.z - baked.options.w * clip.w, clip.w);
}}
"""

# A texture's mode is -1 if there is none, or else its wrap mode, plus 4 if it is filtered.
_SHARED = """
ivec2 wrapped(ivec2 texel, ivec2 size, int wrap) {
    vec2 tiles = floor((vec2(texel) + 0.5) / vec2(size));
    ivec2 within = texel - ivec2(tiles) * size;
    if (wrap == 1) {
        ivec2 is_odd = ivec2(abs(tiles)) & ivec2(1);
        within += is_odd * (size - 1 - 2 * within);
    }
    return clamp(wrap < 2 ? within : texel, ivec2(0), size - 1);
}

vec3 bilinear(sampler2D pixels, ivec2 origin, ivec2 size, vec2 uv, int wrap) {
    vec2 place = uv * vec2(size) - 0.5;
    ivec2 low = origin + wrapped(ivec2(floor(place)), size, wrap);
    ivec2 high = origin + wrapped(ivec2(floor(place)) + 1, size, wrap);
    vec2 t = fract(place);
    return mix(
        mix(texelFetch(pixels, low, 0), texelFetch(pixels, ivec2(high.x, low.y), 0), t.x),
        mix(texelFetch(pixels, ivec2(low.x, high.y), 0), texelFetch(pixels, high, 0), t.x),
        t.y).rgb;
}

vec3 mip_level(sampler2D pixels, ivec2 size, int level, vec2 uv, int wrap) {
    ivec2 origin = level == 0 ? ivec2(0) : ivec2(size.x, size.y - (size.y >> (level - 1)));
    return bilinear(pixels, origin, size >> ivec2(level), uv, wrap);
}

vec3 material_texel(sampler2D pixels, int mode, vec2 uv) {
    if (mode < 0) {
        return vec3(1.0);
    }
    int wrap = mode & 3;
    ivec2 size = textureSize(pixels, 0) * ivec2(2, 1) / ivec2(3, 1);
    float across = length(dFdx(uv) * vec2(size));
    float up = length(dFdy(uv) * vec2(size));
    float footprint = max(max(min(across, up), max(across, up) / 3.0), 1.0);
    float level = min(log2(footprint), floor(log2(float(min(size.x, size.y)) + 0.5)));
    if (wrap == 3 && max(abs(uv.x - 0.5), abs(uv.y - 0.5)) > 0.5) {
        return vec3(0.0);
    }
    if (mode < 4) {
        return texelFetch(pixels, wrapped(ivec2(floor(uv * vec2(size))), size, wrap), 0).rgb;
    }
    vec3 fine = mip_level(pixels, size, int(level), uv, wrap);
    if (fract(level) == 0.0) {
        return fine;
    }
    return mix(fine, mip_level(pixels, size, int(level) + 1, uv, wrap), fract(level));
}

bool is_clipped(bool is_front) {
    bool is_culled = baked.options.x + baked.options.y * float(modes.w & 1) > 0.0;
    bool is_outside = is_culled && is_front != (world.w > 0.0);
    for (int side = 0; side < 4; side++) {
        is_outside = is_outside || dot(baked.clip_planes[side], vec4(world.xyz, 1.0)) < 0.0;
    }
    return is_outside;
}
"""

# What is partly clear is drawn with an ordered dither, which the supersampling then averages.
_SHADE = """
float bayer(ivec2 pixel) {
    return float(2 * ((pixel.x ^ pixel.y) & 1) + (pixel.y & 1));
}

vec3 displayed(vec3 linear) {
    vec3 exposed = max(linear * baked.tone.x, vec3(0.0));
    if (baked.tone.y == 0.0) {
        return min(exposed, vec3(1e4));
    }
    vec3 shaped = min(log2(exposed / baked.shaper.x + 1.0) / baked.shaper.y, vec3(1.0));
    vec3 place = shaped * (baked.shaper.z - 1.0);
    int size = int(baked.shaper.z);
    int slice = min(int(place.b), size - 2);
    vec2 uv = (place.rg + 0.5) / baked.shaper.z;
    vec3 encoded = mix(
        bilinear(view_transform, ivec2(0, slice * size), ivec2(size), uv, 2),
        bilinear(view_transform, ivec2(0, (slice + 1) * size), ivec2(size), uv, 2),
        place.b - float(slice));
    return mix(encoded / 12.92, pow((encoded + 0.055) / 1.055, vec3(2.4)), step(0.04045, encoded));
}

void main() {
    float alpha = base_here.a * material_texel(alpha_map, modes.y, base_uvs_here.zw).r;
    vec3 albedo = base_here.rgb * material_texel(color_map, modes.x, base_uvs_here.xy);
    vec3 emitted = glow_here * material_texel(emission_map, modes.z, glow_uv_here);
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    if (is_clipped(gl_FrontFacing) || 16.0 * alpha < 4.0 * bayer(pixel) + bayer(pixel / 2) + 0.5) {
        discard;
    }
    vec3 arriving = light_here;
    if (modes.w > 1) {
        arriving = bilinear(atlas, ivec2(0), textureSize(atlas, 0), light_here.xy, 2);
    }
    colour = vec4(displayed(baked.tone.z > 0.0 ? arriving : albedo * arriving + emitted), 1.0);
}
"""

_COPY = """
void main() {
    float alpha = 1.0;
    if (baked.options.z > 0.0) {
        alpha = base_here.a * material_texel(alpha_map, modes.y, base_uvs_here.zw).r;
    }
    if (is_clipped(gl_FrontFacing) || alpha < 0.5) {
        discard;
    }
    int samples = int(baked.tone.w);
    ivec2 size = textureSize(picture, 0) / samples;
    ivec2 pixel = clamp(ivec2((clip.xy / clip.w * 0.5 + 0.5) * vec2(size)), ivec2(0), size - 1);
    vec4 total = vec4(0.0);
    for (int each = 0; each < samples * samples; each++) {
        total += texelFetch(picture, pixel * samples + ivec2(each % samples, each / samples), 0);
    }
    colour = vec4(total.a > 0.0 ? total.rgb / total.a : baked.background.rgb, 1.0);
}
"""

ATTRIBUTES = {"position": 4, "light": 3, "base": 4, "glow": 3, "base_uvs": 4, "glow_uv": 2}
"""The name and the length of each vertex attribute."""
_VARYINGS = {
    "world": 4,  # and the determinant of the object's matrix
    "clip": 4,
    **{f"{name}_here": length for name, length in ATTRIBUTES.items() if name != "position"},
}


def _compile(name: str, fragment_source: str, samplers: tuple[str, ...]) -> Any:
    """Return a shader of the shared vertex stage and a fragment stage that reads `samplers`.

    Its `modes` are those of the colour, alpha and emission textures, and then 1 for a single-sided
    material plus 2 if the light is in an atlas.
    """
    interface: Any = gpu.types.GPUStageInterfaceInfo(name)
    for varying, length in _VARYINGS.items():
        interface.smooth(f"VEC{length}", varying)
    info: Any = gpu.types.GPUShaderCreateInfo()
    info.typedef_source(_TYPES)
    info.uniform_buf(0, "BakedView", "baked")
    info.push_constant("IVEC4", "modes")
    for slot, sampler in enumerate(("instances", *samplers)):
        info.sampler(slot, "FLOAT_2D", sampler)
    for slot, (attribute, length) in enumerate(ATTRIBUTES.items()):
        info.vertex_in(slot, f"VEC{length}", attribute)
    info.vertex_out(interface)
    info.fragment_out(0, "VEC4", "colour")
    info.vertex_source(_VERTEX_SHADER)
    info.fragment_source(_SHARED + fragment_source)
    return gpu.shader.create_from_info(info)


@functools.cache
def shading_shader() -> Any:
    """Return the shader that draws the picture, compiling it on first use."""
    samplers = "color_map", "alpha_map", "emission_map", "atlas", "view_transform"
    return _compile("hitscan_baked_shade", _SHADE, samplers)


@functools.cache
def copying_shader() -> Any:
    """Return the shader that copies the picture to the viewport, compiling it on first use."""
    return _compile("hitscan_baked_copy", _COPY, ("alpha_map", "picture"))


def clear_cache() -> None:
    """Free both shaders."""
    shading_shader.cache_clear()
    copying_shader.cache_clear()
