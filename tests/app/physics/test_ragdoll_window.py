"""Ragdolls, in the real window."""

from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="module")
def seen(window):
    record = window.play(Path(__file__).with_name("ragdoll_scenario.py"))
    assert "Traceback" not in record["log"]
    return record


def test_a_ragdoll_is_lifted_by_its_arm_and_falls_when_let_go(seen):
    arm, hips = seen["lifted"]
    assert (seen["fallen"] < 0.4, arm > 1.7, hips > 0.7, seen["kept"] < 0.5) == (True,) * 4


def test_making_and_dropping_are_one_undo_step_each(seen):
    assert seen["made"][1]
    assert seen["undone"] == [seen["made"], seen["before"]]


def test_the_fans_of_hinges_are_drawn_in_orange(seen):
    red, green, blue = np.asarray(seen["limits"], int)[100:700, 200:1000].T
    assert ((red > 220) & (abs(green - 150) < 20) & (blue < 60)).sum() > 20
