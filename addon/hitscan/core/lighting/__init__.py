"""Shadows, skies, spherical harmonics, light probes and the BRDF table."""

from .brdf import brdf_lut
from .cameras import Camera
from .culling import choose_shadows, cull_lights, extract_frustum
from .environments import Environment, Sky, compute_sh_coefficients, sh_from_panorama
from .harmonics import evaluate_sh
from .lights import AreaLight, Light, PointLight, SpotLight, SunLight
from .probes import ProbeGrid, Probes, bake_probes, blend_probes
from .shadow_comparison import ShadowComparison, compare_shadows
from .shadow_maps import ShadowMap, ShadowSettings, render_shadow_map
from .sky import sky_radiance
from .stage import Finish, Stage
from .texels import find_texels
from .traced import View, see, trace_occlusion, trace_shadows

__all__ = [
    "AreaLight",
    "Camera",
    "Environment",
    "Finish",
    "Light",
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
    "View",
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
    "render_shadow_map",
    "see",
    "sh_from_panorama",
    "sky_radiance",
    "trace_occlusion",
    "trace_shadows",
]
