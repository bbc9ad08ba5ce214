"""Files of every format so far open whole, and those of a newer one are left alone."""

import contextlib
import json
import random

import bpy
import pytest
from pytest import approx

from hitscan.scene.colliders import provenance
from hitscan.scene.colliders.imported.adoption import adoptable
from hitscan.scene.common import versions
from hitscan.scene.lighting.lightmaps.records import stored_lightmap
from hitscan.scene.lighting.objects import load_probes
from hitscan.scene.lighting.worlds import read_environment
from reference import stored
from reference.atlases import light_at
from reference.random_run.values import arguments_for
from reference.scenes import save, select, trace_down

PRESENT = stored.RECORDS / f"format_{versions.FORMAT_VERSION}.blend"


def recorded(path):
    settings = {owner: {} for owner in stored.OWNERS}
    for line in path.with_suffix(".jsonl").read_text().splitlines():
        owner, name, values = json.loads(line)
        settings[owner][name] = values
    return settings


def test_the_record_uses_every_setting():
    assert stored.unused(recorded(PRESENT)) == [], "run python3 scripts/record_format.py"


def test_a_setting_that_is_missing_from_the_record_is_noticed():
    settings = recorded(PRESENT)
    del settings["Scene"]["Scene"]["profiles"][0]["responses"]
    assert stored.unused(settings) == ["Scene.profiles.responses.response"]


@pytest.fixture(params=sorted(stored.RECORDS.glob("*.blend")), ids=lambda path: path.stem)
def record(request):
    bpy.ops.wm.open_mainfile(filepath=str(request.param))
    return request.param


def test_every_setting_is_read_as_it_was_saved(record):
    assert (stored.changed_settings(), versions.warnings) == (recorded(record), [])


def test_colliders_are_the_shapes_that_they_were(record):
    """Each was fitted to a box with the half extents (0.5, 0.5, 1), 4 m from the next."""
    kinds = "Box", "Sphere", "Capsule", "Cylinder", "Hull", "Mesh", "Voxels"
    heights = {"Sphere": 1.5**0.5, "Capsule": 1.55}
    for index, kind in enumerate(kinds):
        hit = trace_down(4 * index - 12, 0.001)
        [placed] = hit.body.shapes
        assert (hit.object, type(placed.shape).__name__[:5]) == (kind, kind[:5])
        assert hit.impact_point[2] == approx(heights.get(kind, 1), abs=0.01)
        assert provenance.kept_by_refit(bpy.data.objects[kind]) == []
    assert (adoptable(bpy.context.scene), trace_down(0, 8).component) == ([], "Adopted.box")


def test_bakes_and_simulations_are_known_for_what_they_are(record):
    objects = bpy.data.objects
    probes = load_probes(objects["Probe Grid"])
    assert (probes.sh.shape, probes.sh[:, 0].min() > 0) == ((2, 9, 3), True)
    assert read_environment(bpy.context).sun.strength > 0
    assert bpy.data.images["Adopted Occlusion"].get("hitscan_bake") == "Adopted Occlusion"
    assert max(objects[name].location.z for name in ("Baked", "Stepped")) < 3
    bpy.ops.hitscan.reset()
    select(objects["Baked"])
    bpy.ops.hitscan.clear_bake(selected_only=True)
    assert [objects[name].location.z for name in ("Baked", "Stepped")] == [3, 3]
    assert bpy.data.actions.keys() == ["BakedAction"]


def test_a_stored_lightmap_still_lights_its_object():
    bpy.ops.wm.open_mainfile(filepath=str(stored.RECORDS / "format_2.blend"))
    [entry] = stored_lightmap(bpy.context.scene).entries
    assert (entry.owner.name, light_at(0.1, 8.2, 1).min() > 0.1) == ("Adopted", True)


@pytest.fixture
def newer(tmp_path):
    """The record, as if a later Hitscan had saved it."""
    bpy.ops.wm.open_mainfile(filepath=str(PRESENT))
    for each in (*bpy.data.scenes, *bpy.data.objects, *bpy.data.materials):
        each.hitscan.format_version = versions.FORMAT_VERSION + 1
    return save(tmp_path / "newer.blend")


def test_a_newer_file_gets_a_warning(newer, command):
    status, _, err = command("trace", newer, "--from", -12, 0, 9, "--to", -12, 0, 0)
    assert (status, "a newer Hitscan wrote some settings" in err) == (0, True)


def test_no_command_overwrites_a_newer_file(newer, command):
    before = newer.read_bytes()
    status, _, err = command("bake", "sky", newer, "--out", newer, "--overwrite")
    assert (status, "newer Hitscan" in err, newer.read_bytes() == before) == (2, True, True)


def test_no_operator_changes_newer_settings(newer, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(newer))
    before, chance = stored.changed_settings(), random.Random(1)
    own = [each.name for each in bpy.context.view_layer.objects if each.visible_get()]
    only_read = "compile", "check", "export", "bake_brdf", "bake_sh", "bake_sky", "bake_world"
    for name in [each for each in dir(bpy.ops.hitscan) if not each.startswith(only_read)]:
        operator = getattr(bpy.ops.hitscan, name)
        for active in ("Voxels", "Baked", "Trace"):
            select(*(bpy.data.objects[each] for each in [active, *own]))
            with contextlib.suppress(RuntimeError):  # a refusal
                if operator.poll():
                    operator(**arguments_for(chance, name, tmp_path))
        now = stored.changed_settings()
        kept = {owner: {key: now[owner].get(key) for key in before[owner]} for owner in before}
        assert kept == before, name
    bpy.ops.wm.open_mainfile(filepath=str(save(tmp_path / "again.blend")))
    assert bpy.context.scene.hitscan.format_version == versions.FORMAT_VERSION + 1
