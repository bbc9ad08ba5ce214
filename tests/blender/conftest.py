import os
from pathlib import Path

import bpy
import pytest

import hitscan
from hitscan.cli.main import run

collect_ignore = [] if os.environ.get("HITSCAN_TEST_GODOT") else ["godot"]
"""The tests in the real Godot run only with `scripts/test.py --godot`."""


@pytest.fixture(scope="session", autouse=True)
def _registered():
    hitscan.register()
    yield
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    hitscan.unregister()


@pytest.fixture(autouse=True)
def _empty_scene(_registered, capfd):
    """Each test starts from an empty file. Blender only prints what a handler raises."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    yield
    assert f'File "{Path(hitscan.__file__).parent}' not in capfd.readouterr().err


@pytest.fixture
def command(capfd):
    """Run a command, and give its exit status, standard output and standard error."""

    def call(*arguments):
        capfd.readouterr()
        stdout = os.dup(1)
        try:
            status = run([str(each) for each in arguments], "hitscan")
        finally:
            os.dup2(stdout, 1)
            os.close(stdout)
        return status, *capfd.readouterr()

    return call
