"""Unwrapping for a lightmap leaves the artist's window as it was."""

from pathlib import Path

import pytest

from support.installed import SMALL_SCREEN


@pytest.mark.short
def test_a_bake_keeps_the_tool_and_uncovers_the_light(window):
    record = window.play(Path(__file__).with_name("unwrapping_scenario.py"), screen=SMALL_SCREEN)
    assert (record["tool"], record["shows colliders"]) == ("hitscan.trace_tool", False)
    assert "Lightmap" in record["uv maps"]
    assert "not found" not in record["log"]
    assert "Traceback" not in record["log"]
