"""Nothing in the sidebar moves when the selection changes or a job starts."""

from pathlib import Path

import numpy as np
import pytest

JOBS = "Colliders", "Physics", "Traces", "Checks", "Lighting", "Export"
TALL_SCREEN = 640, 2400


@pytest.fixture(scope="module")
def seen(window):
    return window.play(Path(__file__).with_name("steadiness_scenario.py"), screen=TALL_SCREEN)


def panel_ends(picture):
    """Return the top row of each wide red bar."""
    red, green, blue = np.moveaxis(np.asarray(picture, int), 2, 0)
    is_bar = ((red > green + 40) & (abs(green - blue) < 12)).sum(axis=1) > 150
    return tuple(np.flatnonzero(is_bar[1:] & ~is_bar[:-1]).tolist())


@pytest.mark.parametrize("job", JOBS)
def test_each_panel_ends_where_it_did(seen, job):
    ends = {name: panel_ends(each) for name, each in seen.items() if name.startswith(f"{job},")}
    first = ends[f"{job}, with None"]
    assert (len(ends), len(first) > 1) == (12, True)
    assert ends == dict.fromkeys(ends, first)


def test_the_jobs_were_running_and_every_panel_drew(seen):
    assert seen["were working"] == [True] * 2 * len(JOBS)
    assert ("Traceback" in seen["log"], "rna_ui" in seen["log"]) == (False, False)
