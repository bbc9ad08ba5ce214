"""Compiling ahead, in the real Blender."""

from pathlib import Path

from support.installed import SMALL_SCREEN

LIST_CHILDREN = """
from pathlib import Path
lists = Path("/proc/self/task").glob("*/children")
print("Children:", [each for path in lists for each in path.read_text().split()])
"""


def test_enabling_starts_compilers_that_give_way_and_end_with_the_extension(window, tmp_path):
    scenario = Path(__file__).with_name("compiling_scenario.py")
    record = window.play(scenario, screen=SMALL_SCREEN, HITSCAN_CACHE_DIR=str(tmp_path))
    assert "Traceback" not in record["log"]
    assert (record["turned off"], record["disabled"]) == ([], [])
    assert min(record["enabled"]) >= 10
    assert record["first kernel"] in {"bvh", "colliders", "traces"}
    assert not record["loaded Numba"]
    assert not {"fitting", "dynamics", "checks"} & {*record["before the feature asked for"]}


def test_background_mode_compiles_nothing_unasked(blender, tmp_path):
    done = blender.run("-b", "--python-expr", LIST_CHILDREN, HITSCAN_CACHE_DIR=str(tmp_path))
    assert ("Children: []" in done.stdout, [*tmp_path.iterdir()]) == (True, [])
