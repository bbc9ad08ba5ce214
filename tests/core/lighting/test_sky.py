"""What holds of any sky. `tests/blender/lighting/test_sky.py` compares the colours with Cycles."""

import itertools

import numpy as np
import pytest
from pytest import approx

from hitscan.core.lighting.sky import sky_radiance
from hitscan.errors import InputError

UP, SUN = (0, 0, 1), (0.6, 0.3, 0.5)


@pytest.fixture
def directions(rng):
    return rng.normal(size=(500, 3))


def test_radiance_is_finite_and_never_negative(directions):
    heights = -1, 0, 1e-9, 0.003, 0.1, 1, 1e9
    for height, turbidity, albedo in itertools.product(
        heights, np.linspace(1, 10, 19), (0, 0.4, 1)
    ):
        sun = np.array([1, 0, height])
        rows = np.vstack([directions, sun, -sun, np.eye(3), -np.eye(3)])
        radiance = sky_radiance(rows, sun, turbidity, albedo)
        assert 0 <= radiance.min() < radiance.max() < 100


def test_a_clear_noon_is_blue_and_a_sunset_is_red():
    red, green, blue = sky_radiance((1, 0, 1), (-1, 0, 2), 2)[0]
    assert red < green < blue
    red, green, blue = sky_radiance((1, 0, 0.03), (1, 0, 0.02), 3)[0]
    assert red > green > blue


def test_haze_pales_the_sky_and_bright_ground_lightens_it():
    clear, hazy = (sky_radiance(UP, SUN, turbidity)[0] for turbidity in (2, 8))
    assert hazy[0] / hazy[2] > clear[0] / clear[2]
    assert (sky_radiance(UP, SUN, 3, 1) > sky_radiance(UP, SUN, 3, 0)).all()


def test_the_sun_has_a_glow_and_no_disc():
    at, beside, away = sky_radiance([(1, 0, 1), (1, 0.03, 1), (-1, 0, 1)], (1, 0, 1), 4).sum(axis=1)
    assert 2 * away < beside < at < 1.2 * beside


def test_the_sky_turns_and_mirrors_with_the_sun(directions):
    expected = sky_radiance(directions, SUN, 4.5)
    for matrix in ([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]], np.diag([1, -1, 1])):
        assert sky_radiance(directions @ matrix, np.dot(SUN, matrix), 4.5) == approx(expected)


@pytest.mark.parametrize("length", [1e-300, 1e-3, 1e10])
def test_lengths_do_not_matter(directions, length):
    found = sky_radiance(directions * length, np.multiply(SUN, length), 3)
    assert found == approx(sky_radiance(directions, SUN, 3))


@pytest.mark.parametrize("turbidity", range(2, 10))
def test_there_is_no_jump_at_a_whole_turbidity(directions, turbidity):
    below, above = (sky_radiance(directions, SUN, turbidity + step) for step in (-1e-7, 1e-7))
    assert below == approx(above, abs=1e-5)


def test_a_sun_that_has_set_stays_on_the_horizon(directions):
    for sun, risen in (((3, 4, -2), (3, 4, 0)), ((0, 0, -1), (0, 1, 0))):
        assert sky_radiance(directions, sun, 3) == approx(sky_radiance(directions, risen, 3))


def test_below_the_horizon_only_the_angle_to_the_sun_matters():
    square_to_sun = sky_radiance([(0, 1, 0), (1, 1, -1), (1, 0, -1)], (1, 0, 1), 3)
    assert square_to_sun == approx(np.tile(square_to_sun[0], (3, 1)))
    assert square_to_sun.min() > 0


def test_one_direction_none_and_many(rng):
    many = rng.normal(size=(20_000, 3)).astype(np.float32)
    kept, radiance = many.copy(), sky_radiance(many, SUN, 3)
    assert np.array_equal(many, kept)
    for index in (0, 8191, 8192, 19_999):
        assert sky_radiance(many[index].tolist(), SUN, 3) == approx(radiance[index][None])
    assert sky_radiance([], SUN, 3).shape == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([UP, (0, 0, 0)], SUN, 3), "directions must not be zero, but row 1"),
        (([UP, (0, np.nan, 1)], SUN, 3), "directions must be finite.* row 1"),
        (((0, 1), SUN, 3), "directions must be 3 numbers"),
        (([(0, 1)], SUN, 3), r"directions must have the shape \(n, 3\)"),
        (("up", SUN, 3), "directions must hold numbers"),
        ((UP, (0, 0, 0), 3), "sun_direction must not be zero"),
        ((UP, (0, np.inf, 0), 3), "sun_direction must be finite"),
        ((UP, SUN, 0.99), "turbidity must be from 1 to 10, not 0.99"),
        ((UP, SUN, 10.01), "turbidity must be from 1 to 10"),
        ((UP, SUN, np.nan), "turbidity must be finite"),
        ((UP, SUN, (2, 3)), "turbidity must be one number"),
        ((UP, SUN, 3, -0.1), "ground_albedo must be from 0 to 1"),
        ((UP, SUN, 3, 1.1), "ground_albedo must be from 0 to 1"),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        sky_radiance(*arguments)
