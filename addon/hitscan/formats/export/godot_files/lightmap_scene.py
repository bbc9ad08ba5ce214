"""Writing a lightmap for Godot: a scene with a LightmapGI and the lamps, and its texture array.

The scene is written as text, since a Godot without a window would lose the probes if it saved them.
"""

import math
import re
from pathlib import Path

import numpy as np

from ....core.geometry.transforms import transform_points
from ....core.runtime.arrays import Array
from ...png import linear_to_srgb
from ..lamps import ExportLamp
from ..lightmap_uvs import from_top_left
from ..lightmaps import LevelLightmap
from ..local_nodes import Y_UP
from ..names import NameAllocator, NameRules
from ..settings import PROBE_REACH
from .level_scene import LIGHTMAP_NODE, literal, transform_literal
from .probe_data import probe_data

_ARRAY_IMPORTER = 'importer="2d_array_texture"'
_NEW_SETTINGS = f"""[remap]

{_ARRAY_IMPORTER}

[params]

compress/mode=3
mipmaps/generate=false
slices/horizontal=1
slices/vertical=1
"""
_SCRIPT = """@tool
extends LightmapGI

## Godot's bicubic filter reads past the gaps between charts, which shows as bright seams. So it is
## turned off when this node enters the tree, unless this is set.
@export var keep_bicubic_filter := false


func _enter_tree() -> void:
\tif not keep_bicubic_filter and RenderingServer.has_method("lightmaps_set_bicubic_filter"):
\t\tRenderingServer.call("lightmaps_set_bicubic_filter", false)
"""
_SLICES = re.compile(r"^slices/vertical=.*$", re.MULTILINE)
_LIGHT_TYPES = {"sun": "DirectionalLight3D", "point": "OmniLight3D", "spot": "SpotLight3D"}
_BAKE_STATIC, _BAKE_DYNAMIC = 1, 2
"""Godot leaves a static light off the meshes that have a lightmap."""


def layer_size(level: LevelLightmap) -> Array:
    """Return the width and the height that hold any atlas, since a texture array has one size."""
    size: Array = np.max([each.shape[1::-1] for each in level.atlases.values()], axis=0)
    return size


def stacked_atlases(level: LevelLightmap) -> Array:
    """Return one image with the atlases from top to bottom, each in the top left of its layer."""
    width, height = layer_size(level)
    layers = [
        np.pad(each, [(height - len(each), 0), (0, width - each.shape[1]), (0, 0)], "edge")
        for each in reversed(level.atlases.values())
    ]
    return np.concatenate(layers)


def array_import_settings(before: str, layer_count: int) -> str:
    """Return the settings that import an image as a texture array, with the user's others kept."""
    is_usable = _ARRAY_IMPORTER in before and _SLICES.search(before)
    return _SLICES.sub(f"slices/vertical={layer_count}", before if is_usable else _NEW_SETTINGS)


def _call(name: str, values: Array, form: str = "{:.8g}") -> str:
    """Return a literal such as `Rect2(0, 0, 1, 1)`."""
    return f"{name}({', '.join(map(form.format, np.ravel(values).tolist()))})"


def _user_data(level: LevelLightmap) -> str:
    """Return the literal that gives each mesh its path, its rectangle and its layer."""
    layers, size = {atlas: number for number, atlas in enumerate(level.atlases)}, layer_size(level)
    users = []
    for placement, path, light in level.nodes:
        assert light.atlas is not None
        names = "..", *([] if level.is_single_file else [placement]), *path
        share = level.atlases[light.atlas].shape[1::-1] / size
        rectangle = _call(
            "Rect2", np.reshape(from_top_left(light.scale_offset), (2, 2))[::-1] * share
        )
        users.append(
            f"NodePath({literal('/'.join(names))}), {rectangle}, {layers[light.atlas]}, -1"
        )
    return "[" + ",\n".join(users) + "]"


def _probe_data(level: LevelLightmap) -> str:
    """Return the literal with the probes, and the box within which they light things."""
    assert level.probes
    bounds = level.bounds + np.array([[-PROBE_REACH], [PROBE_REACH]])
    data, (low, high) = probe_data(level.probes, bounds), np.sort(transform_points(Y_UP, bounds), 0)
    fields = {
        "baked_exposure": "1.0",
        "bounds": _call("AABB", np.array([low, high - low])),
        "bsp": _call("PackedInt32Array", data.bsp, "{}"),
        "interior": "false",
        "points": _call("PackedVector3Array", data.points),
        "sh": _call("PackedColorArray", np.insert(data.sh.round(7), 3, 1, axis=1), "{:.4g}"),
        "tetrahedra": _call("PackedInt32Array", data.tetrahedra, "{}"),
    }
    return "{\n" + ",\n".join(f'"{key}": {value}' for key, value in fields.items()) + "\n}"


def _lamp_lines(name: str, lamp: ExportLamp) -> list[str]:
    """Return the lines of a lamp's node. An energy of 1 shows a surface in its base colour.

    A spot's falloff, 1 - rim^(1 / attenuation), is chosen to let through as much as its blend does.
    """
    srgb = linear_to_srgb(lamp.colour)
    values = {
        "light_energy": lamp.intensity / math.pi,
        "light_bake_mode": _BAKE_STATIC if lamp.is_baked else _BAKE_DYNAMIC,
        "shadow_enabled": lamp.casts_shadows,
    }
    if lamp.kind == "point":
        values |= {"omni_range": lamp.range, "omni_attenuation": 2.0}
    elif lamp.kind == "spot":
        values |= {
            "spot_range": lamp.range,
            "spot_attenuation": 2.0,
            "spot_angle": math.degrees(lamp.angle),
            "spot_angle_attenuation": max(lamp.blend / (2 - lamp.blend), 0.01),
        }
    return [
        f'[node name={literal(name)} type="{_LIGHT_TYPES[lamp.kind]}" parent="."]',
        f"transform = {transform_literal(Y_UP @ lamp.pose)}",
        f"light_color = {_call('Color', np.append(srgb, 1))}",
        *(f"{key} = {literal(value)}" for key, value in values.items()),
    ]


def write_lightmap_scene(path: Path, level: LevelLightmap, image: str) -> None:
    """Write the scene that lights a level as its root's child, from the file `image` beside it."""
    names = NameAllocator(NameRules())
    lines = [
        "[gd_scene format=3]",
        "",
        f'[ext_resource type="TextureLayered" path={literal(image)} id="1"]',
        "",
        '[sub_resource type="LightmapGIData" id="1"]',
        'lightmap_textures = Array[TextureLayered]([ExtResource("1")])',
        "uses_spherical_harmonics = false",
        f"user_data = {_user_data(level)}",
        f"probe_data = {_probe_data(level)}",
        "",
        '[sub_resource type="GDScript" id="2"]',
        f"script/source = {literal(_SCRIPT)}",
        "",
        f'[node name="{LIGHTMAP_NODE}" type="LightmapGI"]',
        'script = SubResource("2")',
        'light_data = SubResource("1")',
    ]
    for lamp in level.lamps:
        lines += ["", *_lamp_lines(names.allocate(lamp.name), lamp)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
