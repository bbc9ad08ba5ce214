from pathlib import Path

import bpy
import pytest

import hitscan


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
