import os

import pytest

from hitscan.jobs.checks.godot.program import GodotProject
from reference.real_godot import RealGodot


@pytest.fixture
def program():
    return os.environ["HITSCAN_TEST_GODOT"]


@pytest.fixture
def godot(program, tmp_path):
    return RealGodot(GodotProject(program, tmp_path))
