"""The menu search, the pie and File > Export, in the real window."""

from pathlib import Path

import pytest

from support.installed import SMALL_SCREEN


@pytest.fixture(scope="module")
def seen(window, tmp_path_factory):
    folder, scenario = (
        tmp_path_factory.mktemp("game"),
        Path(__file__).with_name("searching_scenario.py"),
    )
    return window.play(scenario, folder, screen=SMALL_SCREEN) | {"folder": folder}


def test_f3_finds_and_runs_every_command(seen):
    assert len(seen["commands"]) > 40
    assert seen["called"] == seen["commands"]


def test_every_menu_draws_without_an_error(seen):
    assert ("Traceback" in seen["log"], "rna_ui" in seen["log"]) == (False, False)


def test_the_pies_key_is_free_and_can_be_changed(seen):
    assert (seen["clashes"], seen["pie"]) == ([], [True, False, True])


def test_file_export_asks_where_and_writes_everything(seen):
    assert seen["written before confirming"] == 0
    assert {each.name for each in seen["folder"].iterdir()} >= {"Cube.glb", "hitscan_import.gd"}
    assert seen["kept"] == ["GODOT", "ALL", f"{seen['folder']}/"]
