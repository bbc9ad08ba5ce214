"""Cancelling long jobs, in the real window."""

from pathlib import Path

import pytest

from support.installed import SMALL_SCREEN


@pytest.fixture(scope="module")
def seen(window, tmp_path_factory):
    scenario = Path(__file__).with_name("cancelling_scenario.py")
    record = window.play(scenario, tmp_path_factory.mktemp("export"), screen=SMALL_SCREEN)
    assert "Traceback" not in record["log"]
    return record


@pytest.mark.parametrize(
    "job", ["convert", "check", "simulate", "bake", "UNREAL", "GODOT", "UNITY"]
)
def test_esc_ends_a_job_at_once_and_leaves_nothing(seen, job):
    assert seen[job] == [True, False, seen["before"]]


def test_neither_playback_nor_another_window_changes_the_scene_during_a_job(seen):
    assert seen["disturbed"] == [True, 0, seen["before"]["objects"]]
    assert seen["deleted afterwards"] >= 1800


def test_a_script_s_save_cancels_a_bake_first(seen):
    assert seen["saved"] == [True, False]
