"""Lighting, in the real window."""

from pathlib import Path

import numpy as np
import pytest

from support.installed import MEDIUM_SCREEN

pytestmark = pytest.mark.short


@pytest.fixture(scope="module")
def seen(window):
    record = window.play(Path(__file__).with_name("lighting_scenario.py"), screen=MEDIUM_SCREEN)
    assert "Traceback" not in record["log"]
    return record


def around(seen, picture, place, reach=3):
    (x, y), pixels = seen["pixels"][place], np.asarray(seen[picture], int)[::-1]
    return pixels[y - reach : y + reach, x - reach : x + reach].reshape(-1, 3)


@pytest.mark.parametrize("mode", ["MAPPED", "TRACED", "no depth"])
def test_the_cube_s_shadow_is_where_it_should_be(seen, mode):
    assert around(seen, mode, "lit").min() > around(seen, mode, "shadowed").max() + 60


def test_cascades_are_tinted(seen):
    assert [around(seen, "CASCADES", each).mean(axis=0).argmax() for each in ("lit", "far")] == [
        0,
        1,
    ]


def test_acne_shows_in_red_once_there_is_no_bias(seen):
    shares = [
        (around(seen, each, "lit", 30) @ (1, -1, 0) > 100).mean() for each in ("DIFFERENCE", "acne")
    ]
    assert shares[0] == 0 < 0.2 < shares[1]
    assert seen["DIFFERENCE status"][0] > 0.99 > 0.8 > seen["acne status"][0]


def test_probes_light_the_scene_once_baked_and_the_bake_can_be_cancelled_or_undone(seen):
    assert "no baked probes" in seen["PROBES status"][1]
    assert (seen["started"], seen["cancelled"]) == (["RUNNING_MODAL"], [False, ""])
    red, _, blue = around(seen, "probes", "lit").mean(axis=0)
    assert (seen["probes status"][1], blue > red + 10, seen["after undo"]) == (None, True, "")


def test_the_preview_shows_a_colour_that_cycles_has_evaluated(seen):
    red, green, blue = around(seen, "evaluated", "lit").mean(axis=0)
    assert red > 2 * max(green, blue)


def test_the_table_is_computed_on_the_gpu(seen):
    assert "computed on the GPU" in seen["log"]


def shown(seen, picture, place):
    return around(seen, f"baked {picture}", place, 2).mean(axis=0)


def encoded(*linear):
    linear = np.array(linear)
    srgb = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return pytest.approx(255 * srgb, abs=2.5)


def test_duplicates_and_instances_each_show_their_colour_times_their_own_rectangle(seen):
    assert shown(seen, "stored", "left") == encoded(0.4, 0.05, 0.05)
    assert shown(seen, "stored", "twin") == encoded(0.05, 0.3, 0.05)
    assert shown(seen, "stored", "instance") == encoded(0.05, 0.05, 0.45)


def test_a_cut_out_shows_its_texture_and_what_is_behind_it(seen):
    assert shown(seen, "stored", "leaf") == encoded(0.9, 0, 0.1)
    assert shown(seen, "stored", "hole") == encoded(0.05, 0.3, 0.05)


def test_the_selection_s_outline_stays_on_top(seen):
    red, green, blue = around(seen, "baked stored", "edge").T
    assert ((red > 220) & (green > 130) & (blue < 90)).any()


def test_baked_light_goes_through_the_scene_s_view_transform(seen):
    assert shown(seen, "AgX", "left") == pytest.approx(seen["through AgX"], abs=3)


def test_baked_light_follows_a_move_hiding_and_undo_and_shows_alone(seen):
    assert shown(seen, "edited", "above") == encoded(0.4, 0.05, 0.05)
    assert all(np.ptp(shown(seen, "edited", each)) < 8 for each in ("left", "twin"))
    assert shown(seen, "undone", "left") == encoded(0.8, 0.1, 0.1)
    assert shown(seen, "undone", "twin") == encoded(0.1, 0.6, 0.1)


def test_a_rough_bake_shows_and_escape_brings_back_the_view_as_it_was(seen):
    for picture in ("rough", "finished"):
        assert shown(seen, picture, "instance") == pytest.approx((0, 137, 188), abs=12)
    assert shown(seen, "cancelled", "instance") == encoded(0.05, 0.05, 0.45)
