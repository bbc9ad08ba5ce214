"""Verifying in Godot, with no Godot: the comparison, and programs that are old, fail or hang."""

import os
import sys
import tempfile
import time
from pathlib import Path

import bpy
import numpy as np
import pytest

from hitscan.formats.export.godot_files.layers import GodotLayers
from hitscan.jobs.checks.godot import program, verification
from hitscan.jobs.checks.godot.comparison import Comparison, Tally
from hitscan.jobs.checks.godot.queries import QueryBatch, SeededQueries
from hitscan.jobs.traces.firing import LINE
from reference.scenes import convert, cube, save, world

IS_WINDOWS = sys.platform == "win32"
needs_a_shell = pytest.mark.skipif(IS_WINDOWS, reason="its programs are shell scripts")

GOOD_VERSION = 'case "$*" in *--version*) echo 4.6.stable.official; exit;; esac\n'
IMPORTS = (
    'case "$*" in *--import*) mkdir -p .godot/imported; touch .godot/imported/a.scn; exit;; esac\n'
)


@pytest.fixture
def check(command, monkeypatch, tmp_path):
    """Check a cube with a shell script or a batch file for Godot, and return the error."""
    cube()
    monkeypatch.setattr(program, "VERSION_SECONDS", 1)
    monkeypatch.setattr(program, "BASE_SECONDS", 1)
    monkeypatch.setattr(verification, "_SECONDS_PER_QUERY", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "temp"))
    scratch.mkdir()

    def call(script):
        path = tmp_path / ("my godot.cmd" if IS_WINDOWS else "my godot; $(x)")
        path.write_text(("@echo off" if IS_WINDOWS else "#!/bin/sh") + f"\n{script}\n")
        path.chmod(0o755)
        before = {*scratch.iterdir()}  # Windows lists the open files of pytest's capture
        status, _, said = command("check", save(tmp_path / "in.blend"), "--godot", path)
        assert (status, {*scratch.iterdir()}) == (2, before)
        return said

    return call


@needs_a_shell
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 3.5.2.stable.official", "Godot 3.5.2 is too old: Hitscan needs 4.4"),
        ("echo Blender 4.3.2", "is not Godot: it gave no version, after: Blender 4.3.2"),
        ("echo no display >&2; exit 3", "with status 3, after: no display"),
        ("yes", "printed without end"),
        (GOOD_VERSION + "kill -SEGV $$", "failed to import the export, with status -11"),
        (GOOD_VERSION + "echo 'ERROR: bad file'", "did not import the export, after: ERROR: bad"),
        (GOOD_VERSION + "sleep 60", "did not import the export within 1 s"),
        (GOOD_VERSION + IMPORTS, "gave no answers"),
        (GOOD_VERSION + IMPORTS + "echo '[[0.5]]' >answers.json", "answers that do not fit"),
        (GOOD_VERSION + IMPORTS + "sleep 60", "did not run the traces within 1 s"),
    ],
)
def test_a_godot_that_does_not_work(check, script, message):
    assert message in check(script)


@pytest.mark.skipif(not IS_WINDOWS, reason="its programs are batch files")
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 3.5.2.stable.official", "Godot 3.5.2 is too old: Hitscan needs 4.4"),
        ("echo no display\nexit 3", "with status 3, after: no display"),
        ("echo 4.6.stable.official", "did not import the export"),
        (":again\ngoto again", "did not give its version within 1 s"),
    ],
)
def test_a_godot_that_does_not_work_on_windows(check, script, message):
    assert message in check(script)


@needs_a_shell
def test_what_a_hanging_wrapper_started_is_ended(check, tmp_path):
    assert "did not give its version within 1 s" in check(
        f"sleep 60 & echo $! >{tmp_path}/pid; wait"
    )
    time.sleep(0.2)
    status = Path(f"/proc/{(tmp_path / 'pid').read_text().strip()}/status")
    assert not status.exists() or "zombie" in status.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--godot", "no/such/godot"], "'no/such/godot' does not exist"),
        (["--godot", ""], "Godot was not found"),
        (["--godot", __file__], "cannot be run")
        if IS_WINDOWS
        else (["--godot", os.devnull], "is not a program that can be run"),
        (["--godot-physics", "jolt"], "goes with --godot"),
    ],
)
def test_a_godot_that_is_not_there(arguments, message, command, tmp_path):
    cube()
    status, _, said = command("check", save(tmp_path / "in.blend"), *arguments)
    assert (status, message in said) == (2, True)


def test_the_operator_takes_no_path_but_that_in_the_preferences():
    operator = bpy.ops.hitscan.verify_in_godot
    assert (operator.get_rna_type().properties.keys(), operator.poll()) == (["rna_type"], False)


def test_the_seeded_queries_are_the_same_each_time_and_start_clear_of_everything():
    convert(cube(), "BOX")
    layers = GodotLayers(world().collision)
    first, second = ([*SeededQueries(world(), layers).batches(400, 100)] for _ in range(2))
    assert [each.ends.tolist() for each in first] == [each.ends.tolist() for each in second]
    fractions = np.concatenate([each.fire(world()) for each in first])
    assert (len(fractions) > 450, (fractions == 0).any(), (fractions > 0).mean() > 0.5) == (
        True,
        False,
        True,
    )


def test_a_difference_of_millimetres_is_found_and_a_graze_is_not():
    cube()
    starts = np.array([(0, 0, 5.0), (0.5, 0, 5), (1.0004, 0, 5), (3, 0, 5)])
    batch = QueryBatch(LINE, "Pawn", starts, starts - (0, 0, 10), np.tile((1.0, 0, 0, 0), (4, 1)))
    comparison = Comparison(world())
    comparison.add(batch, np.array([0.40005, 0.4004, 0.4, -1]))
    [finding] = comparison.findings()
    assert (comparison.rays, finding.objects) == (Tally(4, 2, 2, 1), ("Cube",))
    assert [*finding.position, finding.amount] == pytest.approx([0.5, 0, 1, 0.004])
