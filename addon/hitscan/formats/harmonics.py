"""Writing spherical harmonics as JSON, in the conventions of three.js, Unity and Filament."""

import base64
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.lighting import Probes
from ..core.lighting.harmonics import COSINE_LOBE, NORMS, POLYNOMIALS, rotate_sh
from ..core.lighting.panoramas import Y_UP
from ..core.runtime.arrays import Array

FORMAT_VERSION = 1

_SHADER_FACTORS = NORMS * COSINE_LOBE / math.pi
"""The factor for each of the nine terms that turns a radiance coefficient into the weight of its
bare polynomial in irradiance / pi.
"""
_SHADER_UNITS = "the sum of value x polynomial is irradiance / pi, in linear RGB on Blender's scale"
_VISIBILITY_LAYOUT = (
    "little-endian half floats in base 64: [probe][row][column][3]. With v = to_map_axes x (point "
    "- probe), the probe sees the point if dot(texel, v) < 1 for the 4 texels around v in the "
    "octahedral map, whose centre is +Z and whose outer texels lie on its edges"
)
_RIGHT_HANDED = "right-handed, Y up, in metres: Blender's (x, y, z) is (x, z, -y)"


class _ShConvention(NamedTuple):
    """The axes, scale factors and array layout in which one engine expects spherical harmonics,
    with the texts that describe them in the file.
    """

    name: str
    axes: Array
    factors: Array
    axes_text: str
    units: str
    layout: str


_CONVENTIONS = {
    "three": _ShConvention(
        "three.js",
        Y_UP,
        np.ones(9),
        _RIGHT_HANDED,
        "the integral of radiance times each orthonormal harmonic; linear RGB, Blender's scale",
        "27 numbers, RGB for each term, as SphericalHarmonics3.fromArray takes them",
    ),
    "unity": _ShConvention(
        "Unity",
        Y_UP * [[-1], [1], [1]],
        _SHADER_FACTORS,
        "left-handed, Y up, in metres: Blender's (x, y, z) is (-x, z, -y), as in an FBX export",
        _SHADER_UNITS,
        "3 channels of 9 terms, as SphericalHarmonicsL2[channel, term]",
    ),
    "filament": _ShConvention(
        "Filament",
        Y_UP,
        _SHADER_FACTORS,
        _RIGHT_HANDED,
        _SHADER_UNITS,
        "9 terms of RGB, as IndirectLight::Builder::irradiance takes them",
    ),
}


def _convert_coefficients(sh: Array, engine: str) -> Any:
    """Return coefficients of shape (n, 9, 3) as nested lists in an engine's axes, scale
    and layout.
    """
    convention = _CONVENTIONS[engine]
    values = rotate_sh(sh, convention.axes) * convention.factors[:, None]
    laid_out = {"three": values.reshape(-1, 27), "unity": values.swapaxes(1, 2), "filament": values}
    return (laid_out[engine].round(7) + 0.0).tolist()


def _header(engine: str) -> dict[str, Any]:
    """Return the JSON fields that state the format version and an engine's conventions."""
    convention = _CONVENTIONS[engine]
    return {
        "format": FORMAT_VERSION,
        "convention": convention.name,
        "axes": convention.axes_text,
        "units": convention.units,
        "order": POLYNOMIALS,
        "layout": convention.layout,
    }


def sky_document(sh: Array, engine: str) -> dict[str, Any]:
    """Return the JSON document for the sky's spherical harmonics, of shape (9, 3), in an engine's
    convention.
    """
    return _header(engine) | {"sh": _convert_coefficients(sh[None], engine)[0]}


def _visibility_fields(probes: Probes, axes: Array) -> dict[str, Any]:
    """Return the JSON fields of a grid's visibility maps, or none if it has no maps."""
    if probes.visibility is None:
        return {}
    return {
        "visibility": {
            "size": probes.visibility.shape[1],
            "to_map_axes": axes.T.tolist(),
            "layout": _VISIBILITY_LAYOUT,
            "planes": base64.b64encode(probes.visibility.astype("<f2").tobytes()).decode(),
        }
    }


def probes_document(grids: Mapping[str, Probes], engine: str) -> dict[str, Any]:
    """Return the JSON document that lists some named probe grids and all their probes, in an
    engine's convention.
    """
    axes, grid_entries, rows = _CONVENTIONS[engine].axes, [], list[dict[str, Any]]()
    for name, probes in grids.items():
        grid = probes.grid
        grid_entries.append(
            {
                "name": name,
                "first_probe": len(rows),
                "counts": grid.counts,
                "origin": (axes @ grid.positions[0]).tolist(),
                "steps": (axes @ grid.steps).T.tolist(),
            }
            | _visibility_fields(probes, axes)
        )
        columns = (
            (probes.positions @ axes.T).round(6).tolist(),
            probes.is_buried.tolist(),
            probes.is_moved.tolist(),
            _convert_coefficients(probes.sh, engine),
        )
        rows += [
            dict(zip(("position", "buried", "moved", "sh"), each, strict=True))
            for each in zip(*columns, strict=True)
        ]
    return _header(engine) | {"grids": grid_entries, "probes": rows}
