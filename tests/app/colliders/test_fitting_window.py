"""Fitting, in the real window."""

from pathlib import Path

import pytest

from support.installed import MEDIUM_SCREEN

pytestmark = pytest.mark.short


@pytest.fixture(scope="module")
def seen(window):
    record = window.play(Path(__file__).with_name("fitting_scenario.py"), screen=MEDIUM_SCREEN)
    assert "Traceback" not in record["log"]
    return record


def test_thorough_leaves_the_window_alive_and_esc_cancels_it(seen):
    assert (seen["started"], seen["works on"]) == (["RUNNING_MODAL"], True)
    assert seen["cancelled"] == [False, []]


def test_auto_can_be_adjusted_and_is_one_undo_step(seen):
    assert len(seen["fitted"]) > 3
    assert (seen["through the hole"], seen["adjusted"], seen["undone"]) == (True, 3, [])


def test_a_fit_in_edit_mode_is_one_undo_step(seen):
    assert (seen["faces"], seen["faces undone"]) == (["EDIT", ["BOX"]], ["EDIT", []])


def test_the_button_fits_simply_and_an_adjustment_reaches_every_prop_of_the_first_run(seen):
    assert (seen["details"], seen["adjusted details"]) == (["SIMPLE"] * 2, ["FINE"] * 2)
    assert seen["adjusted budget"] == 32
