"""Joints, in the real window."""

from pathlib import Path

import numpy as np
import pytest

from support.installed import MEDIUM_SCREEN


@pytest.fixture(scope="module")
def seen(window):
    record = window.play(Path(__file__).with_name("joints_scenario.py"), screen=MEDIUM_SCREEN)
    assert "Traceback" not in record["log"]
    return record


def test_a_limit_follows_its_handle_and_esc_and_undo_put_it_back(seen):
    added, cancelled, dragged, undone = seen["limits"]
    assert added == cancelled == undone == [-90, 90]
    assert dragged == pytest.approx([-90, 40], abs=2)


def test_a_dragged_door_stops_at_the_limit_that_is_drawn(seen):
    assert seen["dragged"] == pytest.approx([-seen["limits"][2][1], 1], abs=3)


def test_adding_a_joint_is_one_undo_step(seen):
    assert seen["undone"] == [0, "AUTO"]


def test_the_limit_is_drawn_in_blue(seen):
    red, _, blue = np.asarray(seen["hinge"], int)[100:500, 100:550].T
    assert ((blue > 200) & (red < 90)).sum() > 200
