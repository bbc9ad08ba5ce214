import pytest

import build
from support.installed import Installation


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    return build.build(build.host_platform(), tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="session")
def blender(archive, tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("blender"), archive)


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
