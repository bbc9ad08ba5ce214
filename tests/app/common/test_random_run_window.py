"""The short form of `scripts/random_run.py`."""

from pathlib import Path

from support.installed import SMALL_SCREEN


def test_nothing_crashes_raises_or_goes_stale(window, tmp_path):
    scenario, log = Path(__file__).with_name("random_run_scenario.py"), tmp_path / "log"
    try:
        summary = window.play(scenario, "1", "15", log, screen=SMALL_SCREEN)["summary"]
    finally:
        print(log.read_text())
    assert "Traceback" not in log.read_text()
    assert (summary["pressed"], summary["faults"], summary["confirmed hits"] > 15) == (15, [], True)
