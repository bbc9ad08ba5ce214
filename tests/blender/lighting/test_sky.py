"""The sky against Cycles, at settings that were not fitted."""

import numpy as np
import pytest
from mathutils import Vector

from hitscan.core.lighting.sky import sky_radiance
from reference.blender_sky import SkyPanorama, sun_at


@pytest.mark.parametrize(
    ("sun", "turbidity", "albedo"),
    [
        (sun_at(1.3, 200), 2.2, 0.3),
        (sun_at(4, 75), 8.7, 0.1),
        (sun_at(15, -40), 1.2, 0.85),
        (sun_at(38, 130), 4.6, 0.3),
        (sun_at(81, 10), 6.3, 0.6),
        (sun_at(-20, 60), 3.4, 0.2),
        ((0, 0, -1), 3.4, 0.2),
    ],
)
def test_the_sky_is_blenders_above_and_below_the_horizon(sun, turbidity, albedo):
    panorama = SkyPanorama(40, 30)
    found = sky_radiance(panorama.directions, sun, turbidity, albedo)
    assert panorama.errors(found, panorama.radiance(sun, turbidity, albedo)).max() < 0.005


def test_mathutils_vectors_are_taken():
    up, sun = (0, 0.5, 1), (1, 2, 3)
    expected = sky_radiance([up], sun, 3)
    assert np.array_equal(sky_radiance(Vector(up), Vector(sun), 3), expected)
    assert np.array_equal(sky_radiance([Vector(up)], Vector(sun), 3), expected)
