"""Library overrides get colliders and are simulated, and keep that through reload and resync."""

import json

import bpy
import numpy as np
import pytest
from pytest import approx

from hitscan import jobs
from hitscan.core import Box
from hitscan.scene.channels.properties import replace_channel
from hitscan.scene.colliders.ownership import colliders_of
from hitscan.scene.colliders.sharing import make_single_user
from hitscan.scene.physics.bakes import has_bake
from reference.bodies import bake, drop, floor, make_dynamic, world_position
from reference.export_scenes import character
from reference.exports import assert_matches_scene, attach_collider, export_and_import
from reference.fitting import fit
from reference.scenes import add, cube, height_at, kit, save, select, world


def local(name):
    return bpy.data.objects[name, None]


def write_library(path, *, fitted="BOX", extra=None):
    """Save a kit of two balls: Plain at x = 0 with no colliders, and Fitted at x = 10."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add(bpy.ops.mesh.primitive_uv_sphere_add, "Plain")
    fit(add(bpy.ops.mesh.primitive_uv_sphere_add, "Fitted", location=(10, 0, 0)), shape=fitted)
    if extra:
        extra()
    bpy.context.scene.collection.children.link(kit(*bpy.data.objects))
    save(path)


class Level:
    """A file that overrides the kit of a library."""

    def __init__(self, folder, *, is_editable=True, extra=None):
        self.library, self.path, self._extra = folder / "kit.blend", folder / "level.blend", extra
        write_library(self.library, extra=extra)
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        with bpy.data.libraries.load(str(self.library), link=True) as (_, linked):
            linked.collections = ["Kit"]
        self.override(is_editable=is_editable)

    def override(self, *, is_editable=True):
        linked = next(each for each in bpy.data.collections if each.library)
        scene, layer = bpy.context.scene, bpy.context.view_layer
        made = linked.override_hierarchy_create(scene, layer, do_fully_editable=is_editable)
        layer.update()
        return made

    def reopen(self):
        bpy.ops.wm.open_mainfile(filepath=str(save(self.path)))

    def ordeals(self):
        """Yield at once, and then after each thing that makes Blender rebuild the overrides."""
        yield "made"
        for _ in range(2):
            bpy.context.view_layer.update()
            bpy.ops.ed.undo_push()
            override = bpy.data.collections["Kit", None].override_library
            override.resync(bpy.context.scene, view_layer=bpy.context.view_layer)
            yield "resynced"
            self.reopen()
            yield "reopened"
        bpy.data.libraries[0].reload()
        yield "library reloaded"
        save(self.path)
        write_library(self.library, extra=self._add_to_library)
        bpy.ops.wm.open_mainfile(filepath=str(self.path))
        assert local("Newcomer").override_library
        yield "library changed"

    def _add_to_library(self):
        cube("Newcomer", (0, 50, 0))
        if self._extra:
            self._extra()


@pytest.fixture
def level(tmp_path):
    return Level(tmp_path)


def kinds(name):
    bpy.context.view_layer.update()
    return [each.hitscan.shape for each in colliders_of(local(name))]


def corners():
    """The heights at a corner of each ball's box."""
    return [height_at(x + 0.9, 0.9) for x in (0, 10)]


def shown_colliders():
    shown = (each for each in bpy.context.view_layer.objects if each.visible_get())
    return sorted(each.parent.name for each in shown if each.parent)


def test_an_override_collides_as_its_library_s_prop(level):
    for ordeal in level.ordeals():
        assert (corners(), kinds("Fitted")) == ([None, 1], ["BOX"]), ordeal
    save(level.path)
    write_library(level.library, fitted="SPHERE")
    bpy.ops.wm.open_mainfile(filepath=str(level.path))
    assert (corners(), kinds("Fitted"), shown_colliders()) == ([None] * 2, ["SPHERE"], ["Fitted"])


def test_convert_and_edit(level):
    [box] = fit(local("Plain"), shape="BOX")
    box.location.z, box.hitscan.pinned = 1, True
    for height in (5, 9):
        attach_collider(local("Plain"), Box((1, 1, 1)).at((0, height, height)))
    local("Plain").hitscan.profile, local("Plain").location.z = "BlockAllDynamic", 1
    for ordeal in level.ordeals():
        heights = [*corners(), height_at(0, 5), height_at(0, 9)]
        assert (heights, kinds("Plain")) == ([3, 1, 7, 11], ["BOX"] * 3), ordeal
        settings = local("Plain").hitscan
        assert (settings.fitted_with.shape, settings.profile) == ("BOX", "BlockAllDynamic"), ordeal
    select(colliders_of(local("Plain"))[1])
    bpy.ops.object.delete()
    level.reopen()
    assert [*corners(), height_at(0, 5), height_at(0, 9)] == [3, 1, None, 11]


def test_refitting_replaces_the_library_s_colliders(level):
    fit(local("Fitted"), shape="SPHERE")
    for ordeal in level.ordeals():
        bpy.context.scene.hitscan.show_colliders = True
        assert (kinds("Fitted"), shown_colliders()) == (["SPHERE"], ["Fitted"]), ordeal
        assert corners() == [None, None], ordeal
    save(level.path)
    write_library(level.library, fitted="HULL")
    bpy.ops.wm.open_mainfile(filepath=str(level.path))
    assert (kinds("Fitted"), shown_colliders()) == (["SPHERE"], ["Fitted"])


def _add_hand_made_box():
    attach_collider(bpy.data.objects["Fitted"], Box((1, 1, 1)).at((0, 5, 5)))


def test_refitting_keeps_what_the_library_made_by_hand(tmp_path):
    level = Level(tmp_path, extra=_add_hand_made_box)
    fit(local("Fitted"), shape="SPHERE")
    for ordeal in level.ordeals():
        assert (kinds("Fitted"), height_at(10, 5)) == (["BOX", "SPHERE"], 6), ordeal
        assert shown_colliders() == ["Fitted"] * 2, ordeal


@pytest.mark.parametrize("chosen", ["Fitted", "Fitted.box"])
def test_remove(level, chosen):
    select(local(chosen))
    assert bpy.ops.hitscan.remove_colliders() == {"FINISHED"}
    for ordeal in level.ordeals():
        assert (kinds("Fitted"), corners(), shown_colliders()) == ([], [None] * 2, []), ordeal


def test_moving_a_library_s_collider_and_adding_one(level):
    local("Fitted.box").location.z = 1
    _add_hand_made_box()
    for ordeal in level.ordeals():
        assert (corners(), height_at(10, 5), kinds("Fitted")) == ([None, 2], 6, ["BOX"] * 2), ordeal


def test_the_editing_operators(level):
    select(local("Plain"), local("Fitted"))
    bpy.context.view_layer.objects.active = local("Fitted")
    bpy.ops.hitscan.copy_colliders()
    select(local("Plain"))
    bpy.ops.hitscan.add_collider(shape="SPHERE", radius=3)
    bpy.context.object.hitscan_radius = 4
    local("Fitted.box").location.y = 5
    select(local("Fitted.box"))
    bpy.ops.hitscan.mirror_colliders(axis="Y")
    for ordeal in level.ordeals():
        assert (kinds("Plain"), kinds("Fitted")) == (["BOX", "SPHERE"], ["BOX"] * 2), ordeal
        assert [height_at(), height_at(10, 5), height_at(10, -5)] == approx([4, 1, 1]), ordeal


def test_a_duplicate_of_a_library_s_collider_is_a_second_shape(level):
    select(local("Fitted.box"))
    bpy.ops.object.duplicate()
    bpy.context.object.location.y = 5
    for ordeal in level.ordeals():
        assert (corners(), height_at(10, 5), kinds("Fitted")) == ([None, 1], 1, ["BOX"] * 2), ordeal


def test_an_override_of_the_prop_alone(tmp_path):
    library = Level(tmp_path).library
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.objects = ["Fitted"]
    override = linked.objects[0].override_create()
    override.override_library.is_system_override = False
    bpy.context.collection.objects.link(override)
    assert corners() == [None, 1]
    fit(override, shape="SPHERE")
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "level.blend")))
    assert (corners(), kinds("Fitted")) == ([None, None], ["SPHERE"])


def test_single_user_colliders_have_meshes_that_can_be_edited(level):
    local("Fitted.box").location.z = 1
    assert make_single_user([local("Fitted")]) == [local("Fitted")]
    [box] = colliders_of(local("Fitted"))
    for vertex in box.data.vertices:
        vertex.co *= 2
    box.data.update()
    for ordeal in level.ordeals():
        assert (corners(), shown_colliders()) == ([None, 3], ["Fitted"]), ordeal


@pytest.mark.parametrize("name", ["Plain", "Fitted"])
def test_two_overrides_of_one_prop_share(level, name):
    for each in level.override().objects:
        each.location.y += 0 if each.parent else 20
    [hull] = fit(local(name), shape="HULL")
    hull.location.z = 3
    for ordeal in level.ordeals():
        x = local(name).location.x
        assert (height_at(x), height_at(x, 20)) == approx((4, 4), abs=0.05), ordeal
        assert kinds(f"{name}.001") == ["HULL"], ordeal


@pytest.mark.parametrize("linked", [False, True])
def test_a_duplicate_of_an_override_collides(level, linked):
    fit(local("Plain"), shape="BOX")
    select(local("Plain"), local("Fitted"))
    bpy.ops.object.duplicate(linked=linked)
    for each in bpy.context.selected_objects:
        each.location.y = 20
    for _ in range(2):
        assert [*corners(), height_at(0.9, 20.9), height_at(10.9, 20.9)] == [1] * 4
        level.reopen()


def test_an_older_file_lists_the_linked_collider_and_gets_no_second(level):
    box = local("Fitted.box")
    local("Fitted").hitscan.colliders[0].object = box.override_library.reference
    box.location.z = 1
    assert (kinds("Fitted"), corners()) == (["BOX"], [None, 2])


def test_hitboxes(tmp_path):
    level = Level(tmp_path, extra=character)
    jobs.colliders.conversion.remove([local("Hero")])
    fit(local("Hero"), shape="BOX", per="BONE")
    for ordeal in level.ordeals():
        bones = sorted(each.parent_bone for each in colliders_of(local("Hero")))
        assert (kinds("Hero"), bones) == (["BOX"] * 2, ["arm.l", "hip"]), ordeal


def test_a_system_override_says_how_to_make_it_editable(tmp_path, capfd):
    Level(tmp_path, is_editable=False)
    advice = "Object > Library Override > Make"
    floor(height=-5)
    select(local("Fitted"))
    assert bpy.ops.hitscan.convert_to_colliders() == {"CANCELLED"}
    assert advice in capfd.readouterr().out
    for operator in (bpy.ops.hitscan.remove_colliders, bpy.ops.hitscan.drop):
        with pytest.raises(RuntimeError, match=f"'Fitted'.*{advice}"):
            operator()
    assert corners() == [-5, 1]
    assert bpy.ops.object.make_override_library() == {"FINISHED"}
    fit(local("Fitted"), shape="SPHERE")
    level = tmp_path / "level.blend"
    bpy.ops.wm.open_mainfile(filepath=str(save(level)))
    assert (kinds("Fitted"), shown_colliders()) == (["SPHERE"], ["Fitted"])


def heights():
    return [world_position(local(name))[2] for name in ("Plain", "Fitted")]


def test_drop(level):
    floor(height=-5)
    drop(local("Plain"), local("Fitted"))
    for ordeal in level.ordeals():
        assert heights() == approx([-4, -4], abs=0.05), ordeal
        assert (len(kinds("Plain")), kinds("Fitted")) == (1, ["BOX"]), ordeal


def test_step_save_and_reset(level):
    floor(height=-5)
    make_dynamic(local("Fitted"), gravity_scale=2)
    for _ in range(3):
        bpy.ops.hitscan.step()
    fallen = heights()[1]
    save(level.path)
    assert heights()[1] == fallen < -0.05
    bpy.ops.hitscan.reset()
    assert heights() == [0, 0]
    bpy.ops.wm.open_mainfile(filepath=str(level.path))
    assert (heights(), local("Fitted").hitscan.body.gravity_scale) == ([0, 0], 2)


def _key_colour():
    bpy.data.objects["Fitted"].keyframe_insert("color", frame=1)


@pytest.mark.parametrize("extra", [None, _key_colour], ids=["still", "animated"])
def test_bake_and_clear_bake(tmp_path, extra):
    level = Level(tmp_path, extra=extra)
    floor(height=-5)
    make_dynamic(local("Fitted")).location.z = 1
    bake(last=80)
    for ordeal in level.ordeals():
        for frame, height in ((1, 1), (80, -4)):
            bpy.context.scene.frame_set(frame)
            assert heights() == approx([0, height], abs=0.02), ordeal
    assert bpy.ops.hitscan.clear_bake() == {"FINISHED"}
    for _ in range(2):
        data = local("Fitted").animation_data
        assert (heights(), has_bake(local("Fitted"))) == ([0, 1], False)
        assert bool(data and data.action and data.action.library) == bool(extra)
        level.reopen()


def _bake_in_library():
    floor(height=-5)
    make_dynamic(bpy.data.objects["Fitted"])
    bake(last=80)


def test_clearing_the_library_s_own_bake(tmp_path):
    level = Level(tmp_path, extra=_bake_in_library)
    bpy.context.scene.frame_set(80)
    assert heights()[1] == approx(-4, abs=0.02)
    select(local("Fitted"))
    assert bpy.ops.hitscan.clear_bake(selected_only=True) == {"FINISHED"}
    for ordeal in level.ordeals():
        assert (heights(), has_bake(local("Fitted"))) == ([0, 0], False), ordeal


@pytest.mark.parametrize("engine", ["GODOT", "UNREAL"])
def test_export(level, engine, tmp_path, capfd):
    fit(local("Fitted"), shape="ALIGNED_BOX")[0].location.z = 0.5
    local("Plain").hide_viewport, local("Fitted").location = True, (0, 0, 0)
    level.reopen()
    select(local("Fitted"))
    capfd.readouterr()
    assert_matches_scene(export_and_import(engine, tmp_path / "out", scope="SELECTED"))
    assert "Warning" not in capfd.readouterr().out


def test_the_commands(level, command, tmp_path):
    floor(height=-5)
    make_dynamic(local("Plain"))
    fitted, baked = tmp_path / "fitted.blend", tmp_path / "baked.blend"
    status, out, _ = command(
        "colliders", save(level.path), "--shape", "box", "--out", fitted, "--json"
    )
    names = sorted(each["object"] for each in json.loads(out)["objects"])
    assert (status, names) == (0, ["Fitted", "Floor", "Plain"])
    _, out, _ = command("check", fitted, "--json")
    loose = {each["objects"][0] for each in json.loads(out)["findings"] if each["objects"]}
    assert loose >= {"Plain", "Fitted"}  # a box stands off a ball
    assert "Fitted.box" not in loose
    assert command("simulate", fitted, "--frames", 80, "--out", baked)[0] == 0
    bpy.ops.wm.open_mainfile(filepath=str(baked))
    bpy.context.scene.frame_set(80)
    assert np.array(heights()) == approx([-4, 0], abs=0.02)
    assert (kinds("Plain"), kinds("Fitted"), len(world().bodies)) == (["BOX"], ["BOX"], 3)


def _ignore_camera():
    settings = bpy.data.objects["Fitted"].hitscan
    settings.profile = "Custom"
    for channel in ("Camera", "Laser"):
        entry = settings.custom.responses.add()
        entry.name, entry.response = channel, "IGNORE"


def test_the_library_s_responses_are_overwritten_and_not_removed(tmp_path):
    level = Level(tmp_path, extra=_ignore_camera)
    replace_channel(bpy.context.scene, "Laser", None)
    assert height_at(10, channel="Camera") is None
    local("Plain").hitscan.profile = "Custom"
    jobs.channels.editing.copy_collision(bpy.context.scene, local("Plain"), [local("Fitted")])
    for ordeal in level.ordeals():
        assert height_at(10, channel="Camera") == 1, ordeal
