"""The installed zip in a real window, under a simulated mouse."""

import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

SCENARIOS = Path(__file__).parent

ORANGE, CYAN, YELLOW = (255, 158, 26), (60, 215, 245), (255, 217, 38)


def pixels_near(picture, colour):
    """How many of the viewport's pixels have about this colour."""
    viewport = np.asarray(picture.crop((60, 180, 1030, 880)), int)
    return int((np.abs(viewport - colour).max(axis=2) < 40).sum())


@pytest.fixture(scope="module")
def seen(window, tmp_path_factory):
    return window.play(
        SCENARIOS / "picking_scenario.py", HITSCAN_CACHE_DIR=str(tmp_path_factory.mktemp("cache"))
    )


def test_nothing_goes_wrong_behind_the_scenes(seen):
    assert "Traceback" not in seen["log"]
    assert "Hitscan is compiling" not in seen["log"]


def test_starting_loads_nothing_heavy_and_compiling_freezes_nothing(seen):
    assert seen["loaded_at_start"] == []
    assert seen["compiled_in_a_child"]
    assert seen["turns_while_compiling"] > 5
    assert seen["first_click"] == ["Boulder"]


@pytest.mark.parametrize("view", ["PERSP", "ORTHO", "CAMERA", "ORTHO CAMERA"])
def test_picking_in_each_view(seen, view):
    card, eye = seen[view], np.array([10.5, -12.5, 8])
    forward = (0, 0.5, 0.4) - eye
    offset = card["point"] - eye
    distance = offset @ forward / math.hypot(*forward) if "ORTHO" in view else math.hypot(*offset)
    assert (card["selected"], card["Object"], card["Face"]) == (["Floor"], "Floor", "5")
    assert card["Normal"] == "0.000,  0.000,  1.000"
    assert card["point"] == approx([5, -4, 0], abs=0.08)
    assert card["distance"] == approx(distance, abs=1e-3)


def test_a_face_that_the_viewport_culls_is_not_picked(seen):
    assert seen["ceiling"] == ["Floor", "Plane"]


def test_clicks_select_as_blenders_do(seen):
    instance = seen["instance"]
    assert (instance["selected"], instance["Component"]) == (["Pillar"], "Shaft")
    assert seen["shift_click"] == ["Boulder", "Pillar"]
    assert seen["click_on_nothing"] == []


def test_hovering_draws_the_face_and_its_normal(seen):
    assert pixels_near(seen["hover"], ORANGE) > pixels_near(seen["plain"], ORANGE) + 200
    assert pixels_near(seen["hover"], CYAN) > pixels_near(seen["plain"], CYAN) + 30


def test_converting_and_duplicating_are_one_undo_step_each(seen):
    assert [count - seen["objects"][0] for count in seen["objects"]] == [0, 1, 3, 1, 0, 1, 3]
    assert seen["duplicate"]["Component"] == "Boulder.001.box"


def test_the_tree_is_drawn_until_the_extension_is_disabled(seen):
    assert pixels_near(seen["tree"], (85, 205, 225)) > 500
    assert pixels_near(seen["disabled"], (85, 205, 225)) < 20


@pytest.fixture(scope="module")
def traced(window):
    return window.play(SCENARIOS / "tracing_scenario.py")


def test_every_panel_and_overlay_draws_without_an_error(traced):
    assert "Traceback" not in traced["log"]
    assert "rna_ui" not in traced["log"]


def test_a_laid_trace_is_lifted_clear_and_is_one_undo_step(traced):
    start, end = traced["laid"]["ends"]
    assert [*start, *end] == approx([-1, -5.2, 0.9, 5, -5.2, 0.9], abs=0.08)
    assert (traced["laid"]["hits"], traced["left_by_undo"]) == ([], 0)


def test_a_sight_line_is_laid_at_eye_height_and_its_start_carries_its_end(traced):
    assert traced["sight line"] == approx([0, -5.2, 1.62, 6, -5.2, 1.62], abs=0.08)


def test_a_trace_is_redrawn_while_it_is_dragged(traced):
    assert pixels_near(traced["blocked"], YELLOW) > pixels_near(traced["clear"], YELLOW) + 300
    assert traced["dragged"] == [["Boulder", False]]


def test_from_the_view_framing_and_the_colours_of_responses(traced):
    assert traced["eye"] == approx([10.5, -12.5, 8], abs=1e-3)
    assert traced["framed"] == [approx([2, -3.6, 0.68], abs=0.05), "Crate"]
    assert (
        pixels_near(traced["responses"], (180, 115, 110))
        > pixels_near(traced["broken"], (180, 115, 110)) + 50_000
    )
