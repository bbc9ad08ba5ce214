"""Operators that check the scene, add markers, accept or fix a finding, and save a report.

Their settings are in `scene.hitscan.checks`.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context

from ... import jobs
from ...errors import InputError
from ...formats.reports.checked import format_finding_counts
from ...jobs.common.features import Features
from ...scene.checks.properties import MARKERS
from ...steps import Steps
from ...wording import format_count
from ..common.background import BackgroundFileOperator, BackgroundOperator
from ..common.operators import PlainOperator, poll_object_mode
from ..common.preferences import godot_path, saved_preferences
from . import finding_list

if TYPE_CHECKING:
    from ...core import Finding
    from ...jobs.checks.scene_checks import CheckResults
    from ...jobs.colliders.conversion import ConversionResult


def _index_property() -> Any:
    """Return a hidden operator property for the index of a finding in the list."""
    return IntProperty(name="Finding", description="Its place in the list", options={"HIDDEN"})


class CheckScene(BackgroundOperator["CheckResults"]):
    """Fire the traces that expect something, audit the collision, and walk the level"""

    bl_idname = "hitscan.check"
    bl_label = "Check Scene"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_object_mode(cls, context)

    def features(self, context: Context) -> Features:
        return jobs.checks.features.for_scene(context)

    def start(self, context: Context) -> Steps["CheckResults"]:
        return jobs.checks.scene_checks.check_scene(context)

    def finish(self, context: Context, results: "CheckResults") -> bool:
        """Fill the findings list, and report whether the check passed."""
        finding_list.reset_rows(context, len(results.findings))
        counts = format_finding_counts(results.counts)
        where = ". See Checks, in the sidebar's Hitscan tab" if results.findings else ""
        if results.counts["errors"]:
            self.report_warnings([f"failed: {counts}{where}"])
        else:
            self.report_summary(f"passed: {counts}{where}")
        return True


class VerifyInGodot(BackgroundOperator["CheckResults"]):
    """Check the scene, export it to a scratch project, and fire the same traces in Godot"""

    bl_idname = "hitscan.verify_in_godot"
    bl_label = "Verify in Godot"

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not godot_path():
            cls.poll_message_set("Give the path of Godot in Hitscan's preferences")
            return False
        return poll_object_mode(cls, context)

    def features(self, context: Context) -> Features:
        return jobs.checks.features.for_godot(context)

    def start(self, _context: Context) -> Steps["CheckResults"]:
        # A relative path would let whichever .blend is open choose the program.
        path = godot_path()
        if path.startswith("//") or not Path(path).expanduser().is_absolute():
            raise InputError(f"give Godot's full path in Hitscan's preferences, not '{path}'")
        physics = saved_preferences().godot_physics.lower()
        return jobs.checks.reports.check_open_file(path, physics)

    def finish(self, context: Context, results: "CheckResults") -> bool:
        """Fill the findings list, and report whether Godot agreed."""
        finding_list.reset_rows(context, len(results.findings))
        verdict = results.godot
        if differences := len(set(verdict.findings) - results.accepted):
            places = format_count(differences, "place")
            self.report_warnings([f"Godot {verdict.version} differs in {places}"])
        else:
            traces = format_count(verdict.rays.fired + verdict.sweeps.fired, "trace")
            self.report_summary(f"{traces} found no difference in Godot {verdict.version}")
        return True


class AddMarker(PlainOperator):
    """Add a start or a goal for the walk test, at the 3D cursor"""

    bl_idname = "hitscan.add_marker"
    bl_label = "Add Marker"
    bl_options = {"REGISTER", "UNDO"}

    kind: EnumProperty(name="Kind", description="What to add", items=MARKERS)

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_object_mode(cls, context)

    def run(self, context: Context) -> bool:
        return bool(jobs.checks.scene_checks.add_marker(context, self.kind))


class AcceptFinding(PlainOperator):
    """Say whether this is as it should be. That is saved in the file, and it then fails no check"""

    bl_idname = "hitscan.accept_finding"
    bl_label = "Accept"
    bl_options = {"UNDO"}

    index: _index_property()
    accepted: BoolProperty(
        name="Accepted", description="Off, it counts again", default=True, options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> bool:
        results, finding = jobs.checks.findings.finding_at(context, self.index)
        jobs.checks.findings.set_accepted(context, results, finding, accepted=self.accepted)
        return True


class FixFinding(BackgroundOperator["ConversionResult"]):
    """Fit the object's colliders with Auto, or flip its faces, and then check again"""

    bl_idname = "hitscan.mend_finding"
    bl_label = "Mend"
    bl_options = {"UNDO"}

    index: _index_property()

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_object_mode(cls, context)

    def _target_finding(self, context: Context) -> "Finding":
        """Return the finding that the operator's `index` refers to."""
        return jobs.checks.findings.finding_at(context, self.index)[1]

    def _is_face_flip(self, context: Context) -> bool:
        """Return whether the finding is fixed by flipping faces, which needs no background job.

        Raise `InputError` if the finding has no automatic fix.
        """
        if self._job is not None:
            return False
        finding = self._target_finding(context)
        if (fix := jobs.checks.findings.available_fix(context, finding)) is None:
            raise InputError(f"there is no plain mend for this: {finding.message}")
        return fix == "Flip"

    def features(self, context: Context) -> Features:
        return () if self._is_face_flip(context) else jobs.colliders.features.AUTO_FIT

    def advance(self, context: Context) -> set[Any]:
        """Flip the faces at once, or else start or poll the job that fits colliders."""
        return self.execute(context) if self._is_face_flip(context) else super().advance(context)

    def start(self, context: Context) -> Steps["ConversionResult"]:
        return jobs.checks.findings.refit(context, self._target_finding(context))

    def finish(self, _context: Context, conversion: "ConversionResult") -> bool:
        self.report_warnings(conversion.warnings)
        return bool(conversion.fits)

    def run(self, context: Context) -> bool:
        """Apply the finding's fix, and check the scene again if anything was done."""
        if self._is_face_flip(context):
            results, finding = jobs.checks.findings.finding_at(context, self.index)
            flipped = jobs.checks.findings.flip_faces(context, results, finding)
            self.report_summary(f"flipped {format_count(flipped, 'face')}")
        elif not super().run(context):
            return False
        operators: Any = bpy.ops
        operators.hitscan.check("INVOKE_DEFAULT" if self.options.is_invoke else "EXEC_DEFAULT")
        return True


class SaveReport(BackgroundFileOperator[Path]):
    """Write the findings as one web page, with a picture of each"""

    bl_idname = "hitscan.save_report"
    bl_label = "Save Report"

    filepath: StringProperty(name="Path", description="The HTML file", subtype="FILE_PATH")
    filter_glob: StringProperty(
        name="Filter", description="The files to list", default="*.html", options={"HIDDEN"}
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Check the scene first")
        return finding_list.last_results(context) is not None

    def features(self, _context: Context) -> Features:
        """Return no features, since the check has compiled those that the pictures need."""
        return ()

    def prepare_browser(self, _context: Context) -> None:
        self.filepath = str(Path(bpy.data.filepath or "level").with_suffix(".html"))

    def start(self, context: Context) -> Steps[Path]:
        path = Path(bpy.path.ensure_ext(bpy.path.abspath(self.filepath), ".html"))
        yield from jobs.checks.reports.save_html(finding_list.last_results(context), path)
        return path

    def finish(self, _context: Context, path: Path) -> bool:
        self.report_summary(f"wrote {path}")
        return True


CLASSES = (CheckScene, VerifyInGodot, AddMarker, AcceptFinding, FixFinding, SaveReport)
