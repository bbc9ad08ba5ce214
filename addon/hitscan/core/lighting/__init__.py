"""Shadows, skies, spherical harmonics, light probes and the BRDF table."""

from .bake_points import BakePoints
from .brdf import brdf_lut
from .cameras import Camera
from .culling import choose_shadows, cull_lights, extract_frustum
from .direct_lighting import trace_occlusion, trace_shadows
from .emitters import Emitters
from .environments import Environment, Sky, compute_sh_coefficients, sh_from_panorama
from .gbuffer import GBuffer, View, render_gbuffer, see
from .harmonics import evaluate_sh
from .lightmaps.bake import Lightmap, bake_lightmap
from .lightmaps.surfaces import LightmapSurface
from .lights import AreaLight, Light, PointLight, SpotLight, SunLight
from .materials import SurfaceMap, SurfaceMaterial, Texture, TexturedMaterial
from .probe_blending import blend_probes
from .probes import ProbeGrid, Probes, bake_probes
from .scene import Finish, LightingScene, Stage
from .shadow_comparison import ShadowComparison, compare_shadows
from .shadow_maps import ShadowMap, ShadowSettings, render_shadow_map
from .sky import sky_radiance
from .texels import find_texels, rasterize_uvs

__all__ = [
    "AreaLight",
    "BakePoints",
    "Camera",
    "Emitters",
    "Environment",
    "Finish",
    "GBuffer",
    "Light",
    "LightingScene",
    "Lightmap",
    "LightmapSurface",
    "PointLight",
    "ProbeGrid",
    "Probes",
    "ShadowComparison",
    "ShadowMap",
    "ShadowSettings",
    "Sky",
    "SpotLight",
    "Stage",
    "SunLight",
    "SurfaceMap",
    "SurfaceMaterial",
    "Texture",
    "TexturedMaterial",
    "View",
    "bake_lightmap",
    "bake_probes",
    "blend_probes",
    "brdf_lut",
    "choose_shadows",
    "compare_shadows",
    "compute_sh_coefficients",
    "cull_lights",
    "evaluate_sh",
    "extract_frustum",
    "find_texels",
    "rasterize_uvs",
    "render_gbuffer",
    "render_shadow_map",
    "see",
    "sh_from_panorama",
    "sky_radiance",
    "trace_occlusion",
    "trace_shadows",
]
