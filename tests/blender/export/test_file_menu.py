"""The operator behind File > Export."""

import bpy
import pytest

from reference.scenes import convert, cube


@pytest.fixture
def settings(tmp_path):
    convert(cube("Crate"), "BOX")
    bpy.ops.wm.save_mainfile(filepath=str(tmp_path / "level.blend"))
    return bpy.context.scene.hitscan.export


def test_the_panel_repeats_an_export_to_a_folder_beside_the_file(settings, tmp_path):
    folder = tmp_path / "game" / "props"
    bpy.ops.hitscan.export_to_folder(engine="GODOT", directory=str(folder), scope="ALL")
    assert (settings.engine, settings.folder, settings.scope) == ("GODOT", "//game/props/", "ALL")
    (folder / "Crate.glb").unlink()
    bpy.ops.hitscan.export()
    assert (folder / "Crate.glb").exists()


def test_a_folder_elsewhere_is_kept_whole(settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("elsewhere")
    bpy.ops.hitscan.export_to_folder(directory=str(folder), scope="ALL")
    assert (settings.folder, (folder / "Crate.fbx").exists()) == (str(folder), True)


@pytest.mark.parametrize("name", ["level.blend", ""])
def test_a_failed_export_changes_no_setting(settings, tmp_path, name):
    with pytest.raises(RuntimeError, match="folder"):
        bpy.ops.hitscan.export_to_folder(
            engine="UNITY", directory=name and str(tmp_path / name), scope="ALL"
        )
    assert (settings.engine, settings.folder) == ("UNREAL", "//export/")
