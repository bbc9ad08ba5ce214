"""Play Level, in the real window, with simulated keys."""

import math
from pathlib import Path

import pytest
from pytest import approx

from support.installed import MEDIUM_SCREEN


@pytest.fixture(scope="module")
def seen(window):
    record = window.play(Path(__file__).with_name("playing_scenario.py"), screen=MEDIUM_SCREEN)
    assert "Traceback" not in record["log"]
    return record


def test_the_mouse_turns_the_view(seen):
    assert seen["turn"] == approx(math.radians(15), abs=0.01)


def test_it_says_what_blocks_the_way_and_names_triggers_and_hits(seen):
    assert seen["at_ledge"]["Blocked"] == "'Ledge' is 26 cm too high"
    assert seen["at_gate"]["Blocked"] == "'Gate' is 4.4 cm too low"
    assert (seen["at_gate"]["Floor"], seen["at_gate"]["Trigger"]) == ("Ledge, 0°", "Checkpoint")
    assert seen["shot"] == "No hit"
    assert seen["beyond"][2] == approx(0.72)


def test_esc_leaves_the_view_and_the_scene_as_they_were(seen):
    assert (seen["after_escape"], seen["left"]) == (seen["before"], [])


def test_enter_keeps_the_markers_and_a_route_that_check_scene_replays_as_one_undo_step(seen):
    assert (seen["after_enter"], seen["kept"]) == (seen["before"], ["Marker", "Route"])
    assert "route 'Route'" in seen["passes"]
    assert seen["broken"][-1].endswith("'Gate' is 53 cm too low")
    assert seen["undone"] == []


def test_no_floor_is_an_error_and_loading_a_file_ends_the_play(seen):
    assert "no floor below the 3D cursor" in seen["no_floor"]
    assert seen["after_load"]
