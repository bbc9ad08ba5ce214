"""The file names of baked shadow maps, and the JSON document that describes them."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from ..core.lighting import Camera, Light, PointLight, ShadowMap, ShadowSettings
from ..core.lighting.panoramas import CUBE_FACES

FORMAT_VERSION = 1

_MAX_NAME_LENGTH = 40
_CONVENTIONS = {
    "axes": "Blender's: right-handed, Z up, in metres",
    "matrices": "rows of 4; clip = matrix x (x, y, z, 1), with z from -w to w",
    "texels": "u = x / w / 2 + 0.5 from the left, v = y / w / 2 + 0.5 from the bottom",
    "depth": "z / w / 2 + 0.5, and 1 where nothing casts a shadow",
}


def file_stem(name: str, number: int) -> str:
    """Return a file name without suffix that any file system accepts: `number`, which makes it
    unique, and a sanitised `name`.
    """
    return f"{number}_{re.sub(r'[^A-Za-z0-9]+', '_', name)[:_MAX_NAME_LENGTH]}"


def layer_files(shadow: ShadowMap, number: int) -> list[str]:
    """Return the EXR file name of each layer (cascade or cube face) of a shadow map.

    `number` is the map's index in its bake.
    """
    names = {
        "sun": [f"_cascade{index}" for index in range(len(shadow.splits))],
        "point": [f"_{face}" for face in CUBE_FACES],
        "spot": [""],
    }
    return [
        f"{file_stem(shadow.light.name, number)}{each}.exr" for each in names[shadow.light.kind]
    ]


def _light_entry(shadow: ShadowMap, number: int) -> dict[str, Any]:
    """Return the JSON entry for one shadow map: its light, its size, and the file and matrix of
    each layer.
    """
    light = shadow.light
    layers = [
        {"file": name, "view_projection": matrix.tolist()}
        for name, matrix in zip(layer_files(shadow, number), shadow.matrices, strict=True)
    ]
    pose = {
        name: getattr(light, name).tolist()
        for name in ("position", "direction")
        if hasattr(light, name)
    }
    extent = {"range": light.range} if isinstance(light, PointLight) else {"splits": shadow.splits}
    return {
        "name": light.name,
        "kind": light.kind,
        "size": shadow.depths.shape[1],
        **pose,
        **extent,
        "layers": layers,
    }


def shadow_document(
    maps: Sequence[ShadowMap],
    skipped: Sequence[tuple[Light, str]],
    camera: Camera,
    settings: ShadowSettings,
) -> dict[str, Any]:
    """Return the JSON document that describes some baked shadow maps.

    `skipped` lists the lights that got no map, each with the reason.
    """
    return {
        "format": FORMAT_VERSION,
        "conventions": _CONVENTIONS,
        "camera": {
            "matrix": camera.matrix.tolist(),
            "view_projection": camera.view_projection.tolist(),
        },
        "settings": dataclasses.asdict(settings),
        "lights": [_light_entry(each, number) for number, each in enumerate(maps)],
        "left_out": [{"name": light.name, "reason": reason} for light, reason in skipped],
    }
