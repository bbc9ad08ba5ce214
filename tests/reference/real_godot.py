"""Exports the open scene into a scratch project, and asks the real Godot about it."""

import json
import re
import shutil
import time
from pathlib import Path

import bpy
import numpy as np

from hitscan import jobs
from hitscan.formats.export.godot_files.layers import GodotLayers
from hitscan.jobs.checks.godot.queries import SeededQueries
from hitscan.jobs.checks.godot.verification import compare_with_godot

_SCRIPT = Path(__file__).with_name("real_godot.gd")
_FILE_CLOCK_LAG = 0.05
"""Seconds by which the clock that stamps files may run behind `time.time`."""
COMPLAINT = re.compile(
    r"^(?:SCRIPT ERROR|ERROR|WARNING): (?!Jolt Physics job system exceeded).*", re.MULTILINE
)
"""Any error or warning, but the one that Jolt gives when a busy machine holds up its threads."""


def to_blender(point):
    """Return a point in Godot's axes in Blender's."""
    return np.array([point[0], -point[2], point[1]])


class RealGodot:
    """A scratch project. Any error or warning that Godot prints fails the test."""

    def __init__(self, project):
        self.project = project
        self.folder = project.folder.resolve() / "some folder" / "modèles"
        shutil.copy(_SCRIPT, project.folder)

    def export(self, **options):
        """Export the open scene, by default as one file, import it, and return the report."""
        exporting, options = jobs.export.exporting, options or {"single_file": "level"}
        self.report = exporting.export_assets(
            None, exporting.ExportOptions("godot", self.folder, **options)
        )
        assert self.report.failures == []
        self.scene = self.report.level.scene if self.report.level else self.report.files[0].scene
        self.reimport()
        return self.report

    def reimport(self):
        """Import what has changed, and return once Godot would notice another change.

        Godot compares files' times in whole seconds, so it misses an edit of its import settings
        in the second in which it wrote them.
        """
        output = self.project.import_files()
        assert not COMPLAINT.search(output), output
        written = max(each.stat().st_mtime for each in self.folder.rglob("*.import"))
        time.sleep(max(0, int(written) + 1 + _FILE_CLOCK_LAG - time.time()))

    def run(self, frames=3, *, play=None, walkers=(), scene=None):
        """Run the scene for some physics frames, and return a description of each node by path.

        `play` is an animation's (name, time) to show. Each of `walkers` is the start of a new
        CharacterBody3D, which walks along X. They are named Walker0 and so on.
        """
        folder = self.project.folder.resolve()
        path = f"res://{(self.folder / (scene or self.scene)).relative_to(folder).as_posix()}"
        starts = [(x, z, -y) for x, y, z in walkers]
        job = {"scene": path, "frames": frames, "play": play, "walkers": starts}
        (folder / "job.json").write_text(json.dumps(job))
        output = self.project.run_script(_SCRIPT.name, frames + 30)
        assert not COMPLAINT.search(output), output
        return json.loads((folder / "nodes.json").read_bytes())

    def nodes(self, *arguments, **options):
        """Return what `run` does, by each node's name."""
        return {each["name"]: each for each in self.run(*arguments, **options).values()}

    def compare(self, batches=None):
        """Fire queries, by default seeded ones, in both, and return the comparison."""
        world = bpy.context.scene.hitscan.world()
        batches = batches or SeededQueries(world, GodotLayers(world.collision)).batches(4000, 400)
        return compare_with_godot(self.project, self.scene, world, [*batches])

    def assert_agrees(self):
        """Assert that both physics engines stop rays and sweeps where Hitscan does."""
        for physics in ("godot", "jolt"):
            self.project.use_physics(physics)
            found = self.compare()
            assert found.rays.stopped > found.rays.fired / 4
            assert found.rays.agreed + found.rays.grazing >= 0.9995 * found.rays.fired, physics
        assert found.rays.agreed >= 0.999 * found.rays.fired
        assert found.sweeps.agreed >= 0.995 * found.sweeps.fired
