"""The reference for a fit's error, pinned to closed forms."""

import numpy as np
import pytest
from pytest import approx

from reference import shapes
from reference.fit_error import distances, exposed_points, stand_off, stick_out

COUNT = 10_000
MEAN_RADIUS = (2**0.5 + np.arcsinh(1)) / 3
"""The mean distance from a corner of the unit square."""


def box(half=1, centre=0):
    vertices, triangles = shapes.cube()
    return vertices * half + centre, triangles


def test_distances_to_a_face_an_edge_a_corner_and_triangles_of_no_area():
    corners = [(0, 0, 0), (2, 0, 0), (0, 2, 0)]
    points = [(0.5, 0.5, -3), (1, -3, 4), (2, 2, 0), (-3, 1, 0), (5, -4, 0), (0.5, 0.5, 0)]
    assert distances(points, (corners, [(0, 1, 2)])) == approx([3, 5, 2**0.5, 3, 5, 0])
    assert distances([(1, 3, 4)], (corners, [(0, 1, 1)])) == approx([5])
    assert distances([(0, 3, 4)], (corners, [(0, 0, 0)])) == approx([5])


def test_distances_to_a_box(rng):
    points = rng.uniform(-4, 4, (20_000, 3))
    beyond = np.abs(points) - (1, 2, 3)
    exact = np.linalg.norm(beyond.clip(0), axis=1) - beyond.max(axis=1).clip(None, 0)
    assert np.allclose(distances(points, box((1, 2, 3))), exact)


def test_a_perfect_fit_has_no_error_however_it_is_cut_and_turned():
    def turned(mesh):
        return shapes.rotate((0.8, 0.3, -0.4, 0.2), mesh[0]).astype(np.float32), mesh[1]

    halves = [turned(box((0.5, 1, 1), (x, 0, 0))) for x in (-0.5, 0.5)]
    assert stick_out(turned(box()), halves).max() < 1e-6
    assert stand_off(turned(box()), halves).max() < 1e-6


@pytest.mark.parametrize("winding", [1, -1])
def test_a_box_in_a_box(winding):
    """Of the larger one's faces, a quarter is over a face, half an edge and a quarter a corner."""
    small, large = ((box(half)[0], box()[1][:, ::winding]) for half in (1, 2))
    assert not stick_out(small, [large]).any()
    assert stand_off(large, [small]) == approx(1)
    for found in (stick_out(large, [small], COUNT), stand_off(small, [large], COUNT)):
        assert (found.min(), np.isclose(found, 1).mean()) == approx((1, 1 / 4), abs=0.02)
        assert (found**2).mean() == approx(1 + 1 / 3, abs=0.02)


def test_samples_go_by_area_and_not_by_triangle():
    vertices = [(0, 0, 2), (1, 0, 2), (0, 1, 2), (0, 0, 3), (3, 0, 3), (0, 3, 3)]
    found = stick_out((vertices, [(0, 1, 2), (3, 4, 5)]), [box((9, 9, 1))], COUNT)
    assert found.mean() == approx(0.1 * 1 + 0.9 * 2, abs=0.01)


def test_stick_out_is_to_the_nearest_collider():
    ends = [box((1, 9, 9), (x, 0, 0)) for x in (-1.5, 1.5)]
    found = stick_out(shapes.QUAD, ends, COUNT)
    assert ((found == 0).mean(), found.mean(), found.max()) == approx((0.5, 0.125, 0.5), abs=0.01)
    pin = box((1e-9, 1e-9, 1))
    assert stick_out(shapes.QUAD, [pin], COUNT).mean() == approx(MEAN_RADIUS, abs=0.01)


@pytest.mark.parametrize(
    ("other", "area", "of"),
    [
        (box(1, (3, 0, 0)), 48, 48),
        (box(1, (2.001, 0, 0)), 48, 48),
        (box(1, (2, 0, 0)), 40, 48),
        (box(1, (2, 1, 0)), 44, 48),
        (box(1, (1, 0, 0)), 32, 48),
        (box(1, (1, 1, 1)), 42, 48),
        (box(), 24, 48),
        (box(0.5), 24, 30),
        (box(0.5, (0.5, 0, 0)), 24, 30),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_the_exposed_area_is_that_of_the_union(other, area, of, order):
    assert len(exposed_points([box(), other][::order], COUNT)) / COUNT == approx(
        area / of, abs=0.015
    )


def test_a_crack_is_exposed_unless_it_is_within_the_gap():
    halves = [box((0.499, 1, 1), (x, 0, 0)) for x in (-0.501, 0.501)]
    assert stand_off(box(), halves).max() > 0.9
    assert stand_off(box(), halves, gap=0.005).max() == approx(0)


def test_the_seed_decides_the_samples():
    for measure in (stick_out, stand_off):
        first, again, other = (measure(box(2), [box((1, 1, 3))], 50, seed) for seed in (1, 1, 2))
        assert np.array_equal(first, again)
        assert not np.array_equal(first, other)


def test_nothing_to_measure():
    assert np.isinf(stick_out(box(), [])).all()
    with pytest.raises(ValueError, match="no area"):
        stick_out((box()[0], [(0, 1, 1)]), [box()])
