"""Checks, in the real window."""

from pathlib import Path

import numpy as np
import pytest

from support.installed import SMALL_SCREEN


@pytest.fixture(scope="module")
def seen(window):
    record = window.play(Path(__file__).with_name("checking_scenario.py"))
    assert "Traceback" not in record["log"]
    return record


def colour_at(picture, pixel):
    (x, y), pixels = pixel, np.asarray(picture, int)[::-1]
    return np.median(pixels[y - 25 : y + 25, x - 25 : x + 25], axis=(0, 1))


def test_the_worst_come_first(seen):
    assert seen["kinds"][:3] == ["expectation", "fall", "invisible_wall"]
    assert seen["paths"] == ["Goal"]


def test_the_floor_that_is_reached_is_green(seen):
    red, green, _ = colour_at(seen["reach"], seen["floor"])
    assert green > red + 30


def test_a_click_frames_a_finding_where_the_heat_map_shows_it(seen):
    assert (seen["selected"], seen["framed"]) == (["Statue"], pytest.approx(seen["middle"], abs=1))
    red, green, blue = colour_at(seen["heat"], seen["statue"])
    assert min(red, blue) > green + 40


def test_accepting_is_undone_and_a_mend_checks_again(seen):
    assert (seen["accepted"], seen["mended"]) == ([1, 0], [])


def test_esc_stops_a_godot_that_hangs_and_no_blend_can_choose_the_program(window, tmp_path):
    program, started = tmp_path / "godot", tmp_path / "started"
    program.write_text(
        '#!/bin/sh\ncase "$*" in *--version*) echo 4.6.stable; exit;; esac\n'
        f'echo "$$ $PWD" >{started}; exec sleep 600\n'
    )
    program.chmod(0o755)
    scenario = Path(__file__).with_name("verifying_scenario.py")
    record = window.play(scenario, program, started, screen=SMALL_SCREEN)
    process, project = started.read_text().split()
    assert (record["is_offered"], record["was_working"]) == ([False, True], True)
    assert (Path("/proc", process).exists(), Path(project).exists()) == (False, False)
    assert "full path" in record["relative"]
    assert "Traceback" not in record["log"]
