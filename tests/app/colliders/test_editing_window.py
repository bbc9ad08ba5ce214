"""Editing colliders with the mouse, and how they are drawn, in the real window."""

import colorsys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from support.installed import MEDIUM_SCREEN

CUBE = [["BOX", -1, -1, -1, 1, 1, 1]]
HUES = {"BOX": 135, "SPHERE": 220, "CAPSULE": 183, "CYLINDER": 50, "HULL": 272, "MESH": 343}
INSTANCES = "instance", "mirrored", "scattered"
EVERYTHING = {**{each: each for each in HUES}, **dict.fromkeys(INSTANCES, "BOX")}


def play(window, name, **options):
    record = window.play(Path(__file__).with_name(name), **options)
    assert "Traceback" not in record["log"]
    return record


@pytest.fixture(scope="module")
def edited(window):
    return play(window, "editing_scenario.py", screen=MEDIUM_SCREEN)


@pytest.fixture(scope="module")
def drawn(window):
    return play(window, "drawing_scenario.py")


def near(colliders):
    """Bounds to within the three or so pixels by which a simulated mouse can be off."""
    return [approx(each, abs=0.04) for each in colliders]


def test_an_added_shape_can_be_adjusted_and_is_measured_again_for_another_kind(edited):
    assert edited["sphere"] == near([["SPHERE", -0.5, -0.5, -0.5, 0.5, 0.5, 0.5]])
    assert edited["added"] == CUBE


def test_a_gizmo_drags_one_side_and_esc_or_undo_puts_it_back(edited):
    assert edited["held"] == edited["dragged"] == near([["BOX", -1, -1, -1, 2.5, 1, 1]])
    assert edited["drag adjusted"] == near([["BOX", -1, -1, -1, 4, 1, 1]])
    assert edited["escaped"] == edited["drag undone"] == CUBE


def test_a_line_that_is_drawn_nearly_square_splits_a_box_into_boxes(edited):
    assert edited["split"] == near([["BOX", -1, -1, -1, 0.5, 1, 1], ["BOX", 0.5, -1, -1, 1, 1, 1]])
    assert (edited["split adjusted"], edited["split undone"]) == (["HULL"] * 2, [False, CUBE])


def test_a_capsule_is_widened_by_its_gizmo_and_lengthened_by_scale(edited):
    assert edited["widened"] == near([["CAPSULE", -0.75, -0.75, -1, 0.75, 0.75, 1]])
    bounds, scale, cap_height = edited["scaled"]
    assert bounds == near([["CAPSULE", -0.75, -0.75, -5, 0.75, 0.75, 5]])
    assert (scale, cap_height) == (approx([1, 1, 1]), approx(0.75, abs=0.04))
    assert edited["scale undone"] == edited["widened"]


def test_adding_in_edit_mode_can_be_adjusted_and_is_one_undo_step(edited):
    assert edited["in edit mode"] == ["EDIT", ["CAPSULE", "CYLINDER"]]
    assert edited["undone in edit mode"] == ["EDIT", ["CAPSULE"]]


def patch(drawn, shot, spot, half):
    x, y = drawn[f"{shot} pixels"][spot]
    picture = np.asarray(drawn[shot])[::-1] / 255
    return picture[y - half : y + half, x - half : x + half].reshape(-1, 3)


def kinds(drawn, shot):
    """The kind whose colour each spot has, for the spots that are not grey."""
    found = {}
    for spot in drawn[f"{shot} pixels"]:
        hue, saturation, _ = colorsys.rgb_to_hsv(*np.median(patch(drawn, shot, spot, 4), axis=0))
        if saturation > 0.15:
            found[spot] = next((k for k, own in HUES.items() if abs(360 * hue - own) < 14), hue)
    return found


def test_colliders_are_solid_and_coloured_by_kind_on_props_and_instances(drawn):
    assert kinds(drawn, "solid") == EVERYTHING | {"shoulder": "CAPSULE"}
    assert not drawn["compiled"]


@pytest.mark.parametrize("shot", ["solid", "perspective"])
def test_a_collider_that_is_flush_with_its_prop_does_not_z_fight(drawn, shot):
    for spot in ("BOX", "scattered"):
        red, green, _ = patch(drawn, shot, spot, 14).T
        assert (green - red > 0.12).all()


def test_a_collider_follows_a_drag_and_its_prop_is_labelled(drawn):
    seen = kinds(drawn, "moving")
    assert (seen["moved"], "HULL" in seen, drawn["counts"]) == ("HULL", False, [[1, 8]])
    x, y = drawn["moving pixels"]["moved"]
    text = [
        (np.asarray(drawn[shot])[::-1][y + 45 : y + 80, x + 10 : x + 120].min(axis=2) > 200).sum()
        for shot in ("solid", "moving")
    ]
    assert (text[0], text[1] > 30) == (0, True)


def test_what_is_hidden_is_not_drawn(drawn):
    shown = kinds(drawn, "solid")
    assert kinds(drawn, "local") == {"BOX": "BOX"}
    assert shown.keys() - kinds(drawn, "hidden") == {"BOX", "SPHERE", "instance"}
    assert kinds(drawn, "undone") == shown
    assert shown.keys() - kinds(drawn, "source hidden") == {*INSTANCES}
    assert kinds(drawn, "off") == kinds(drawn, "wires") == {}


def test_a_face_that_runs_straight_away_from_the_viewer_is_shaded_evenly(drawn):
    assert patch(drawn, "level", "side", 10).std(axis=0).max() < 0.01
