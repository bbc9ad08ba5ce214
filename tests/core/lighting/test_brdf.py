"""The split-sum table, against closed forms and against plain quadrature."""

import numpy as np
import pytest
from pytest import approx

from hitscan.core import set_thread_count
from hitscan.core.lighting.brdf import GEOMETRY_TERMS, brdf_lut
from hitscan.errors import InputError

NOISE = 0.01
"""What 1,024 samples leave at grazing angles. With more, the table must come far closer."""


def centres(size):
    return (np.arange(size) + 0.5) / size


def by_quadrature(roughness, n_v, geometry, steps=500):
    """The BRDF times N.L, summed over an even grid of light directions."""
    alpha = roughness**2
    n_l, phi = np.meshgrid(centres(steps), centres(steps) * np.pi)
    across = np.sqrt(1 - n_l**2)
    view = np.array([np.sqrt(1 - n_v**2), 0, n_v])
    half = np.stack([across * np.cos(phi), across * np.sin(phi), n_l], axis=-1) + view
    half /= np.linalg.norm(half, axis=-1, keepdims=True)
    distribution = alpha**2 / (np.pi * (half[..., 2] ** 2 * (alpha**2 - 1) + 1) ** 2)
    if geometry == "karis":
        g = 1 / ((1 + alpha / 2 * (1 / n_v - 1)) * (1 + alpha / 2 * (1 / n_l - 1)))
    else:
        g = 1 / (1 + sum((np.sqrt(1 + alpha**2 * (x**-2 - 1)) - 1) / 2 for x in (n_v, n_l)))
    reflected, fresnel = 2 * np.pi * distribution * g / (4 * n_v), (1 - half @ view) ** 5
    return np.mean(reflected * (1 - fresnel)), np.mean(reflected * fresnel)


@pytest.fixture(scope="module")
def tables():
    return {geometry: brdf_lut(256, geometry) for geometry in GEOMETRY_TERMS}


@pytest.mark.parametrize("geometry", GEOMETRY_TERMS)
def test_a_mirror_reflects_schlicks_fresnel(tables, geometry):
    fresnel = (1 - centres(256)) ** 5
    assert tables[geometry][0] == approx(np.column_stack([1 - fresnel, fresnel]), abs=0.003)


def test_the_roughest_row_has_its_closed_form(tables):
    v = centres(256)
    karis, correlated = (tables[each][-1].sum(axis=1) for each in GEOMETRY_TERMS)
    assert karis == approx(2 * (1 - np.log(2)) / (1 + v), abs=NOISE)
    assert correlated == approx(1 - v * np.log(1 + 1 / v), abs=NOISE)


@pytest.mark.parametrize("geometry", GEOMETRY_TERMS)
def test_the_table_agrees_with_quadrature(geometry):
    """The smoothest row is left out: its lobe is narrower than the quadrature's grid."""
    slow = np.array([[by_quadrature(r, v, geometry) for v in centres(5)] for r in centres(5)[1:]])
    assert brdf_lut(5, geometry)[1:] == approx(slow, abs=NOISE)
    assert brdf_lut(5, geometry, samples=2**17)[1:] == approx(slow, abs=0.0005)


@pytest.mark.parametrize("geometry", GEOMETRY_TERMS)
def test_no_light_is_gained_beyond_the_noise_of_sampling(tables, geometry):
    assert tables[geometry].min() >= 0
    assert tables[geometry].sum(axis=2).max() < 1 + NOISE


@pytest.mark.parametrize("size", [1, 3, np.int64(17), 1024])
def test_shape_and_type(size):
    table = brdf_lut(size, samples=3)
    assert (table.shape, table.dtype) == ((size, size, 2), np.float32)
    assert np.isfinite(table).all()


def test_the_default_is_karis_with_1024_samples():
    assert np.array_equal(brdf_lut(4), brdf_lut(4, "Karis", 1024))


def test_threads_change_nothing():
    try:
        set_thread_count(1)
        alone = brdf_lut(19)
        set_thread_count(3)
        assert np.array_equal(brdf_lut(19), alone)
    finally:
        set_thread_count(None)


def test_progress_rises_to_one():
    shares = []
    brdf_lut(200, progress=shares.append)
    assert len(shares) > 1
    assert (np.diff([0, *shares]) > 0).all()
    assert shares[-1] == 1


def test_progress_may_cancel():
    shares = []

    def cancel(share):
        shares.append(share)
        raise InterruptedError

    with pytest.raises(InterruptedError):
        brdf_lut(1024, progress=cancel)
    assert max(shares) < 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        *(([size], "size .* from 1 to 1024") for size in (0, -1, 1025, 2.5, "8", None, True)),
        ([8, "smith"], "unknown geometry term 'smith'.* karis, correlated"),
        ([8, "karis", 0], "samples"),
        ([8, "karis", 2**21], "samples"),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        brdf_lut(*arguments)
