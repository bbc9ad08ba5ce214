"""The JSON file that goes with shadow maps."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from ..core.lighting import Camera, Light, PointLight, ShadowMap, ShadowSettings
from ..core.lighting.panoramas import CUBE_FACES

FORMAT_VERSION = 1

_LONGEST_NAME = 40
_CONVENTIONS = {
    "axes": "Blender's: right-handed, Z up, in metres",
    "matrices": "rows of 4; clip = matrix x (x, y, z, 1), with z from -w to w",
    "texels": "u = x / w / 2 + 0.5 from the left, v = y / w / 2 + 0.5 from the bottom",
    "depth": "z / w / 2 + 0.5, and 1 where nothing casts a shadow",
}


def file_stem(name: str, number: int) -> str:
    """A name that any file system takes, and that no other of its batch has."""
    return f"{number}_{re.sub(r'[^A-Za-z0-9]+', '_', name)[:_LONGEST_NAME]}"


def layer_files(shadow: ShadowMap, number: int) -> list[str]:
    """The name of each layer's image."""
    names = {
        "sun": [f"_cascade{index}" for index in range(len(shadow.splits))],
        "point": [f"_{face}" for face in CUBE_FACES],
        "spot": [""],
    }
    return [
        f"{file_stem(shadow.light.name, number)}{each}.exr" for each in names[shadow.light.kind]
    ]


def _light(shadow: ShadowMap, number: int) -> dict[str, Any]:
    light = shadow.light
    layers = [
        {"file": name, "view_projection": matrix.tolist()}
        for name, matrix in zip(layer_files(shadow, number), shadow.matrices, strict=True)
    ]
    places = {
        name: getattr(light, name).tolist()
        for name in ("position", "direction")
        if hasattr(light, name)
    }
    reach = {"range": light.range} if isinstance(light, PointLight) else {"splits": shadow.splits}
    return {
        "name": light.name,
        "kind": light.kind,
        "size": shadow.depths.shape[1],
        **places,
        **reach,
        "layers": layers,
    }


def shadow_document(
    maps: Sequence[ShadowMap],
    others: Sequence[tuple[Light, str]],
    camera: Camera,
    settings: ShadowSettings,
) -> dict[str, Any]:
    """`others` are the lights that got no map, each with the reason."""
    return {
        "format": FORMAT_VERSION,
        "conventions": _CONVENTIONS,
        "camera": {
            "matrix": camera.matrix.tolist(),
            "view_projection": camera.view_projection.tolist(),
        },
        "settings": dataclasses.asdict(settings),
        "lights": [_light(each, number) for number, each in enumerate(maps)],
        "left_out": [{"name": light.name, "reason": reason} for light, reason in others],
    }
