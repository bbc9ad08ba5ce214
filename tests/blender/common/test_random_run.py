"""The random run with no window, and that it notices what it is meant to."""

import bpy
import pytest

from hitscan.scene.common import changes, triangles
from hitscan.ui.common.operators import PlainOperator
from reference.random_run import checks, level
from reference.random_run.run import HeadlessDriver, RandomRun
from reference.random_run.values import settings_in
from reference.scenes import convert
from reference.stored import RECORDS


def play(count, folder, source=None, until=lambda _run: True):
    """Press `count` operators, and then more until `until(run)`: any new option alters the run."""
    run = RandomRun(1, folder, HeadlessDriver(), source)
    for _ in run.steps(count):
        pass
    for more in range(count + 10, count + 100, 10):
        for _ in () if until(run) else run.steps(more):
            pass
    return run.summary


def test_nothing_is_stale(tmp_path):
    summary = play(30, tmp_path)
    assert (summary["faults"], summary["confirmed hits"] > 50) == ([], True)


@pytest.mark.long
@pytest.mark.parametrize("record", sorted(RECORDS.glob("*.blend")), ids=lambda path: path.stem)
def test_nothing_is_stale_in_the_record_of_a_format(record, tmp_path):
    """Blender 4.2 saved it, so any later Blender upgrades it."""
    summary = play(70, tmp_path, record, lambda run: run.done["delete"])
    assert (summary["faults"], summary["done"]["delete"] > 0) == ([], True)


def test_it_notices_an_edit_that_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.setattr(changes.PendingChanges, "record", lambda *_: None)
    assert "stale bod" in str(play(15, tmp_path, until=lambda run: run.faults)["faults"])


def test_it_notices_a_mesh_that_is_always_misread(tmp_path, monkeypatch):
    """A fresh reading has the same fault, so only Blender's own data can tell."""
    read = triangles.positions_of
    monkeypatch.setattr(triangles, "positions_of", lambda mesh: 2 * read(mesh))
    assert "passes through" in str(play(2, tmp_path)["faults"])


def test_it_notices_an_operator_that_raises(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(PlainOperator, "execute", lambda _self, _context: 1 / 0)
    assert "ZeroDivisionError" in str(play(2, tmp_path)["faults"])
    capfd.readouterr()


def _other_values(group, declared):
    present = getattr(group, declared.identifier)
    if declared.type == "ENUM":
        return [*declared.enum_items.keys(), present]
    if declared.type == "POINTER":
        return [bpy.data.materials[0]] if declared.fixed_type.identifier == "Material" else []
    if declared.type == "STRING":
        return ["Pawn", "Custom"]
    if declared.array_length:
        return []
    return [not present] if declared.type == "BOOLEAN" else [present + 1]


@pytest.mark.parametrize("name", ["Crate", "Crate.box", "Wood"])
def test_a_change_of_any_setting_is_followed(name, rng):
    """Blender reports no such change that a script makes, so each must report itself."""
    level.build()
    convert(bpy.data.objects["Crate"], "BOX")
    owner = bpy.data.objects.get(name) or bpy.data.materials[name]
    for group, declared in [*settings_in(owner.hitscan)]:
        for value in _other_values(group, declared):
            print(declared.identifier, value)
            setattr(group, declared.identifier, value)
            checks.compare_with_fresh(rng)
