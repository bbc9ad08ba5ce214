"""The random run with no window, and that it notices what it is meant to."""

import bpy
import pytest

from hitscan.scene import changes, meshes
from reference.random_run.run import Desk, Run


def play(seed, count, folder):
    run = Run(seed, folder, Desk())
    for _ in run.steps(count):
        pass
    return run.summary


def test_nothing_is_stale(tmp_path):
    summary = play(1, 40, tmp_path)
    assert summary["confirmed hits"] > 50
    assert {"undo", "redo", "delete", "rename", "change_frame", "save"} <= summary["done"].keys()


def test_it_notices_an_edit_that_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.setattr(changes.Changes, "note", lambda *_: None)
    with pytest.raises(AssertionError, match="stale"):
        play(1, 40, tmp_path)


def test_it_notices_a_mesh_that_is_always_misread(tmp_path, monkeypatch):
    """A fresh reading has the same fault, so only Blender's own ray can tell."""
    read = meshes._arrays
    monkeypatch.setattr(
        meshes, "_arrays", lambda m: read(m)._replace(vertices=read(m).vertices * 2)
    )
    with pytest.raises(AssertionError, match=r"passes through|stale hit on"):
        play(1, 40, tmp_path)


def test_it_notices_an_operator_that_raises(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(bpy.types.HITSCAN_OT_convert_to_colliders, "run", lambda *_: 1 / 0)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        play(1, 40, tmp_path)
    capfd.readouterr()
