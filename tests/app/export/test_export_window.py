"""The Export panel, in the real window."""

from pathlib import Path

from support.installed import MEDIUM_SCREEN, SMALL_SCREEN


def test_an_export_leaves_the_window_as_it_was(window, tmp_path):
    scenario = Path(__file__).with_name("exporting_scenario.py")
    record = window.play(scenario, tmp_path, screen=MEDIUM_SCREEN)
    before = record["before"]
    assert (before["mode"], before["view"], before["objects"]["Cube"]) == (
        "EDIT",
        "CAMERA",
        [0, 0, 1],
    )
    assert record["after"] == before
    written = {each.name for each in tmp_path.iterdir()}
    assert written >= {"Cube.fbx", "Cube.glb", "Scene_selection_placements.csv"}
    assert "Traceback" not in record["log"]


def test_a_second_blender_exports_from_a_large_file(window, tmp_path):
    scenario = Path(__file__).with_name("large_export_scenario.py")
    record = window.play(scenario, tmp_path, screen=SMALL_SCREEN)
    assert {each.name for each in tmp_path.iterdir()} >= {"Cube.fbx", "Cube.glb"}
    assert (record["saw_proxies"], "Traceback" in record["log"]) == (False, False)
