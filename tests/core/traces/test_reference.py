"""The reference for sweeps, pinned to closed forms."""

import numpy as np
import pytest

from reference import shapes
from reference.sweeps import RoundedBox, first_contact, gaps

FLOOR = np.array([[(-50, -50, 0), (50, -50, 0), (0, 50, 0)]], float)
WIRE = np.array([[(-5, 0, 0), (5, 0, 0), (1, 0, 0)]], float)
SPECK = np.zeros((1, 3, 3))
HALF = 0.5**0.5
ROLLED = np.array([(1, 0, 0), (0, HALF, -HALF), (0, HALF, HALF)])
TIPPED = np.array([(HALF, 0, HALF), (0, 1, 0), (-HALF, 0, HALF)])
TURNED = shapes.rotate((0.8, 0.3, -0.4, 0.2), np.eye(3)).T
SOLIDS = {
    "point": RoundedBox.sphere(0),
    "sphere": RoundedBox.sphere(0.3),
    "capsule": RoundedBox.capsule(0.2, 0.7, TURNED),
    "box": RoundedBox.box((0.3, 0.2, 0.5), TURNED),
    "flat box": RoundedBox.box((0.3, 0, 0.5), TURNED),
    "rounded box": RoundedBox((0.3, 0.2, 0.5), 0.1, TURNED),
}


@pytest.mark.parametrize(
    ("solid", "corners", "aside", "height"),
    [
        (RoundedBox.sphere(0.5), FLOOR, 0, 0.5),
        (RoundedBox.sphere(0.5), WIRE, 0.3, 0.4),
        (RoundedBox.sphere(0.5), SPECK, 0.4, 0.3),
        (RoundedBox.capsule(0.5, 2), FLOOR, 0, 2),
        (RoundedBox.capsule(0.5, 2, ROLLED), FLOOR, 0, 1.5 * HALF + 0.5),
        (RoundedBox.capsule(0.5, 2, ROLLED), WIRE, 0, 0.5 / HALF),
        (RoundedBox.box((1, 2, 3)), FLOOR, 0, 3),
        (RoundedBox.box((1, 2, 3)), SPECK, 1.5, 3),
        (RoundedBox.box((1, 1, 1), ROLLED), WIRE, 0.25, 2 * HALF - 0.25),
        (RoundedBox.box((1, 1, 1), TIPPED), WIRE, 0.25, 2 * HALF),
    ],
)
def test_a_dropped_solid_rests_at_its_height(solid, corners, aside, height):
    time = first_contact(solid, (0, aside, 10), (0, aside, -10), corners)
    assert 10 - 20 * time == pytest.approx(height, abs=1e-9)
    assert gaps(solid, (0, aside, height), corners) == pytest.approx([0], abs=1e-9)


@pytest.mark.parametrize("solid", SOLIDS.values(), ids=SOLIDS)
@pytest.mark.parametrize("height", [-0.2, 0, 0.1, 3])
def test_a_gap_is_a_distance_or_minus_a_depth(solid, height):
    assert gaps(solid, (0, 0, height), FLOOR) == pytest.approx(
        [abs(height) - solid.bounding_half_extents()[2]]
    )


@pytest.mark.parametrize("solid", SOLIDS.values(), ids=SOLIDS)
@pytest.mark.parametrize("corners", [FLOOR, FLOOR / 1000, WIRE, SPECK])
def test_a_solid_that_starts_touching_hits_at_once(solid, corners):
    assert gaps(solid, (0, 0, 0), corners) <= 0
    assert first_contact(solid, (0, 0, 0), (0, 0, 5), corners) == 0
    assert first_contact(solid, (0, 0, 0), (0, 0, 0), corners) == 0


@pytest.mark.parametrize("solid", SOLIDS.values(), ids=SOLIDS)
def test_a_solid_that_keeps_clear_misses(solid):
    height = solid.bounding_half_extents()[2] + 1e-6
    for end in ((5, 0, height), (0, 0, 5), (0, 0, height)):
        assert first_contact(solid, (0, 0, height), end, FLOOR) == np.inf
    assert first_contact(solid, (0, 0, 5), (0, 0, height), FLOOR) == np.inf
    assert first_contact(solid, (0, 0, 5), (0, 0, -5), FLOOR[:0]) == np.inf


def test_a_flat_box_keeps_its_distance_in_a_triangles_plane():
    corners = np.array([[(3, 0, 0), (0, 3, 0), (3, 3, 0)]], float)
    assert gaps(RoundedBox.box((1, 1, 0)), (0, 0, 0), corners) == pytest.approx([HALF])


@pytest.mark.parametrize("solid", SOLIDS.values(), ids=SOLIDS)
def test_the_first_contact_touches_and_nothing_does_before(solid):
    rng = np.random.default_rng(0)
    vertices, triangles = shapes.soup(80, rng)
    corners = vertices[triangles]
    for start in 4 * shapes.directions(5, rng):
        time = first_contact(solid, start, -start, corners)
        path = np.linspace(start, start - 2 * start * min(time, 1), 20)
        *before, last = (gaps(solid, centre, corners).min() for centre in path)
        assert min(before) > 0
        assert time == np.inf or abs(last) < 1e-9
