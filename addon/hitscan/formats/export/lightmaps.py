"""A level's baked light, as an export holds it, and the JSON file that describes it."""

import base64
import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...core.geometry.transforms import affine_matrix
from ...core.lighting.harmonics import rotate_sh
from ...core.runtime.arrays import Array
from ...errors import InputError
from ..text import read_text
from .lamps import ExportLamp
from .lightmap_uvs import BakedLight, from_top_left
from .meshes import LIGHTMAP_UV_SET
from .placements import Placement
from .probe_lattice import ProbeLattice

FORMAT_VERSION = 1
_DECIMALS, _MAX_MEGABYTES = 8, 256

ExrWriter: TypeAlias = Callable[[Path, Array], None]
"""A function that writes (h, w, 3) texels, bottom row first, to an EXR file."""


class LitNode(NamedTuple):
    """A render mesh of a placed file."""

    placement: str
    """The exported name of the placement."""
    path: tuple[str, ...]
    """The names of the nodes from below the file's root down to the mesh."""
    light: BakedLight


class LevelLighting(NamedTuple):
    """What a level's scene must know of the lightmap that was written for it."""

    name: str
    """The name, without a suffix, of the lightmap's files."""
    unlit: list[LitNode]
    """The meshes that have no rectangle, in files whose other copies have one."""


@dataclass(eq=False)
class LevelLightmap:
    """All that lights the files of one export where they stand."""

    name: str
    """The name, without a suffix, of the lightmap's files."""
    is_single_file: bool
    lamp_names: dict[str, list[str]]
    """The names of the "baked_lamps" and of the "bounce_only_lamps"."""
    atlases: dict[int, Array] = field(default_factory=dict)
    """The texels of each atlas that a node uses, by its index in `BakedLight`."""
    placements: dict[str, Placement] = field(default_factory=dict)
    nodes: list[LitNode] = field(default_factory=list)
    uv_digests: dict[str, str] = field(default_factory=dict)
    """A hash of each file's lightmap UVs, by which a later export knows whether they still hold."""
    bounds: Array = field(default_factory=lambda: np.zeros((2, 3)))
    """The lower and upper corners of the box around the level, in metres."""
    lamps: list[ExportLamp] = field(default_factory=list)
    probes: ProbeLattice | None = None


def _numbers(values: Any) -> Any:
    return (np.round(values, _DECIMALS) + 0.0).tolist()


def _matrix_json(matrix: Array, axes: Array, *, turns_local_axes: bool) -> Any:
    """Return the 16 numbers, column by column, of a matrix in an engine's axes and unit."""
    space = affine_matrix(axes)
    return _numbers(
        (space @ matrix @ np.linalg.inv(space if turns_local_axes else np.eye(4))).T.ravel()
    )


def lightmap_document(
    level: LevelLightmap, atlases: list[dict[str, Any]], axes: Array, *, is_v_down: bool
) -> dict[str, Any]:
    """Return the JSON document of a lightmap, whose atlases have the entries `atlases`.

    `axes` is the engine's 3x3 matrix, and `is_v_down` says whether its UVs start at the top left.
    """
    numbers = {atlas: number for number, atlas in enumerate(level.atlases)}
    objects = [
        {
            "object": light.owner,
            "placement": placement,
            "node": path[-1],
            "atlas": numbers[light.atlas],
            "image": atlases[numbers[light.atlas]]["image"],
            "scale_offset": _numbers(
                from_top_left(light.scale_offset) if is_v_down else light.scale_offset
            ),
        }
        for placement, path, light in level.nodes
        if light.atlas is not None
    ]
    placements = [
        {
            "name": name,
            "file": each.file,
            "matrix": _matrix_json(each.pose * [*each.scale, 1], axes, turns_local_axes=True),
        }
        for name, each in level.placements.items()
        if each.file
    ]
    return {
        "format": FORMAT_VERSION,
        "units": "irradiance / pi, in linear RGB: a surface shows its base colour times this",
        "uv_set": LIGHTMAP_UV_SET,
        "uv_origin": "top left" if is_v_down else "bottom left",
        "atlases": atlases,
        "placements": placements,
        "objects": objects,
        **level.lamp_names,
        "uv_digests": level.uv_digests,
    }


def live_light_document(level: LevelLightmap, axes: Array) -> dict[str, Any]:
    """Return the JSON fields for an engine whose lamps cannot pass over lightmapped meshes.

    Its lamps are those that give only their bounce, and the probes have all the other light.
    """
    lamps = [
        {
            "name": each.name,
            "kind": each.kind,
            "matrix": _matrix_json(each.pose, axes, turns_local_axes=False),
            "color": _numbers(each.colour),
            **{key: getattr(each, key) for key in ("intensity", "range", "angle", "blend")},
            "casts_shadows": each.casts_shadows,
        }
        for each in level.lamps
        if not each.is_baked
    ]
    lattice = level.probes
    assert lattice
    sh = rotate_sh(lattice.sh + lattice.direct, axes).astype("<f4")
    probes = {
        "matrix": _matrix_json(lattice.matrix, axes, turns_local_axes=False),
        "counts": sh.shape[:3],
        "sh": base64.b64encode(sh.tobytes()).decode(),
    }
    return {"lamps": lamps, "probes": probes}


def write_document(path: Path, document: dict[str, Any]) -> None:
    """Write a lightmap's JSON file, with a line for each field and for each item of a list."""

    def text_of(value: Any) -> str:
        if not (value and isinstance(value, list)):
            return json.dumps(value, ensure_ascii=False)
        items = ",\n    ".join(json.dumps(each, ensure_ascii=False) for each in value)
        return f"[\n    {items}\n  ]"

    fields = ",\n".join(f'  "{key}": {text_of(value)}' for key, value in document.items())
    path.write_text(f"{{\n{fields}\n}}\n", encoding="utf-8", newline="\n")


def read_uv_digests(path: Path) -> dict[str, str]:
    """Return the `uv_digests` of an earlier export's JSON file, or none if it cannot be read."""
    with contextlib.suppress(InputError, ValueError, LookupError, TypeError, RecursionError):
        return dict(json.loads(read_text(path, max_megabytes=_MAX_MEGABYTES))["uv_digests"])
    return {}
