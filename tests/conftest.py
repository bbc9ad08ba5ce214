import os
import sys

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Refuse a pair of markers for which every suite of `.ci/run` would leave a test out."""
    for item in items:
        markers = {each.name for each in item.iter_markers()}
        if "long" in markers and markers & {"compiler", "processes"}:
            raise pytest.UsageError(f"{item.nodeid} must not be marked long: CI would never run it")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main():
    """Leave at once if Blender is loaded: after a Python driver, bpy 4 hangs as Python ends."""
    status = yield
    if "bpy" in sys.modules:
        sys.stdout.flush()
        os._exit(status)
    return status
