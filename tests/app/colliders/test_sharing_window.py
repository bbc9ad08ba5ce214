"""Linked duplicates share their colliders, in the real window."""

from pathlib import Path

import pytest

from support.installed import MEDIUM_SCREEN

BOX, RAISED, SPHERE = ["BOX", 0], ["BOX", 1], ["SPHERE", 0]


@pytest.fixture(scope="module")
def seen(window):
    record = window.play(Path(__file__).with_name("sharing_scenario.py"), screen=MEDIUM_SCREEN)
    assert "Traceback" not in record["log"]
    return record


@pytest.mark.parametrize(
    ("edit", "before", "after"),
    [
        ("converted", [[]] * 3, [[BOX]] * 3),
        ("moved", [[BOX]] * 3, [[RAISED]] * 3),
        ("added", [[RAISED]] * 3, [[RAISED, SPHERE]] * 3),
        ("deleted", [[RAISED, SPHERE]] * 3, [[SPHERE]] * 3),
        ("single user", [[SPHERE]] * 3, [[SPHERE], [SPHERE], []]),
        ("shared again", [[SPHERE], [SPHERE], []], [[SPHERE]] * 3),
    ],
)
def test_each_edit_is_one_undo_step_for_all_that_share(seen, edit, before, after):
    assert seen[edit] == [after, before, after]


def test_undo_leaves_the_preferences_as_they_were(seen):
    assert seen["preferences"] == [False, False]


def test_hundreds_of_duplicates_follow_a_drag_and_its_cancelling(seen):
    count, is_shared, is_restored, seconds = seen["drag"]
    assert seconds < 0.25  # of processor time, in all of Hitscan's handlers for one step
    assert (count, is_shared, is_restored) == (303, True, True)
