"""Work on another thread, while the calling thread takes its steps."""

import sys
import time

import pytest

from hitscan.steps import complete
from hitscan.tasks import on_thread


@pytest.fixture
def no_forced_switches():
    """Python never takes its lock from a thread, as it never does from a loop of NumPy calls."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.usefixtures("no_forced_switches")
def test_a_task_that_reports_progress_lets_the_window_take_steps():
    statuses = []

    def spin_for_five_steps(progress):
        deadline = time.monotonic() + 10
        while len(statuses) < 5 and time.monotonic() < deadline:
            progress(0.5)
        return len(statuses)

    assert complete(on_thread("Spinning", spin_for_five_steps), statuses.append) >= 5
