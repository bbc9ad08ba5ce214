"""Enabling and disabling the extension twenty times."""

from pathlib import Path

from support.installed import SMALL_SCREEN


def test_nothing_is_left_behind(window):
    seen = window.play(Path(__file__).with_name("disabling_scenario.py"), screen=SMALL_SCREEN)
    assert "Traceback" not in seen["log"]
    assert seen["after"] == [{}] * 21
    assert {kind for each in seen["before"] for kind in each} >= {  # so the search can find them
        *("handlers", "classes", "properties", "keys", "tools", "worlds"),
        *("threads", "calls", "event timers"),
    }
