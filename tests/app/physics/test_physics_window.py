"""Rigid bodies, in the real window."""

from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="module")
def seen(window):
    record = window.play(Path(__file__).with_name("dropping_scenario.py"))
    assert "Traceback" not in record["log"]
    return record


def test_drop_is_live_and_esc_leaves_nothing_behind(seen):
    assert (seen["started"], seen["landed"]) == (["RUNNING_MODAL"], 0.5)
    assert seen["cancelled"] == [False, seen["before"]]


def test_a_grabbed_prop_pushes_another_and_all_is_one_undo_step(seen):
    is_working, (cube, other, objects) = seen["confirmed"]
    assert (is_working, cube[0] > 1, other[0] > 1, objects) == (False, True, True, 5)
    assert seen["undone"] == seen["before"]


def test_play_stops_at_rest_and_can_be_undone(seen):
    assert (seen["played"], seen["play undone"]) == ([0.5, False], seen["before"])


def test_the_bake_button_bakes(seen):
    assert seen["baked"] == 0.5


def test_contacts_are_drawn_in_yellow(seen):
    red, green, blue = np.asarray(seen["at rest"], int)[300:700, 200:1000].T
    assert ((red > 240) & (green > 215) & (blue < 120)).sum() > 20


def test_instances_are_dropped_in_one_undo_step(seen):
    before, dropped, undone = seen["instances"]
    assert (min(before) > 1, dropped, undone) == (True, [0.5] * 4, before)
