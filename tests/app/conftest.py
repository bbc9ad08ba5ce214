import copy

import pytest

from blender import blender_info
from support.installed import Installation, build_for_blender


def pytest_generate_tests(metafunc):
    if "window" in metafunc.fixturenames:
        metafunc.parametrize("window", blender_info().gpu_backends, indirect=True, scope="session")


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    return build_for_blender(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="session")
def blender(archive, tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("blender"), archive)


@pytest.fixture(scope="session")
def window(blender, request):
    """The installation, once for each GPU backend that this Blender can draw with."""
    blender.run("--command", "hitscan", "--compile")  # a window would, but at low priority
    on_backend = copy.copy(blender)
    on_backend.gpu_backend, on_backend.is_economical = request.param, True
    return on_backend


@pytest.fixture(scope="session")
def level(blender):
    """A cube of half-size 1, saved by the real Blender."""
    path = blender.folder / "level.blend"
    blender.run(
        "--background",
        "--python-expr",
        f"import bpy; bpy.ops.wm.save_mainfile(filepath={str(path)!r})",
    )
    return path
