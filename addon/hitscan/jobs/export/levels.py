"""Writing a level's placements, and keeping them in step with the files that they place."""

from pathlib import Path

from ...errors import InputError
from ...formats.export.engines.base import Engine
from ...formats.export.joints import ExportJoint
from ...formats.export.level_joints import LevelJoint
from ...formats.export.lightmaps import LevelLighting
from ...formats.export.names import NameAllocator, sanitize_name
from ...formats.export.placement_table import read_placement_table
from ...formats.export.placements import Placement
from ...formats.folder import OutputFolder
from ...formats.messages import format_names
from .planning import ExportPlan
from .report import ExportReport

_ENDING, _SELECTION = "_placements", "_selection"


class LevelTable:
    """The table of placements that one export writes for the level `name`.

    An export of only some assets updates their rows in the level's table. If the folder has no
    such table, it writes one of its own, for the selection.
    """

    def __init__(self, name: str, engine: Engine, folder: OutputFolder, *, is_whole: bool) -> None:
        self._engine, self._folder = engine, folder
        stem = sanitize_name(name, engine.name_rules)
        path = folder.path / f"{stem}{_ENDING}.csv"
        rows = read_placement_table(path, engine.axes) if path.is_file() and not is_whole else {}
        suffix = engine.info.file_format.value
        self._earlier = rows if any(e.file.endswith(suffix) for e in rows.values()) else {}
        self.stem = stem + ("" if is_whole or self._earlier else _SELECTION) + _ENDING

    @property
    def is_update(self) -> bool:
        """Whether some assets are exported into a level whose table has others too."""
        return bool(self._earlier)

    def _placed_joints(
        self,
        plan: ExportPlan,
        rows: dict[str, Placement],
        joints: list[ExportJoint],
        report: ExportReport,
    ) -> dict[str, LevelJoint]:
        """Return the joints whose two assets are placed, by exported name, and add their losses.

        `rows` has the plan's placements by exported name.
        """
        names, placed = NameAllocator(self._engine.name_rules), {}
        exported = {each.name: name for name, each in rows.items() if name in report.placements}
        for name in report.placements:
            names.allocate(name)
        for joint in joints:
            bodies = [plan.bodies[each.body] for each in (joint.a, joint.b) if each.body]
            if absent := [each.placement for each in bodies if each.placement not in exported]:
                phrase = f"is left out, as '{absent[0]}' is not in the level"
                report.losses.append(joint.loss("constraint", phrase))
                continue
            a, b = (each._replace(placement=exported[each.placement]) for each in bodies)
            placed[names.allocate(joint.name)] = LevelJoint(joint, a, b)
            report.losses += self._engine.joint_losses(joint)
        return placed

    def rows(self, planned: dict[str, Placement], written: set[str]) -> dict[str, Placement]:
        """Return the table's rows, once the files `written` of a plan's placements are there."""
        return {name: each for name, each in self._earlier.items() if each.file not in written} | {
            name: each for name, each in planned.items() if each.file in written or not each.file
        }

    def write(
        self,
        plan: ExportPlan,
        joints: list[ExportJoint],
        lighting: LevelLighting | None,
        report: ExportReport,
    ) -> None:
        """Write the rows of the markers and of the exported files, and add them to `report`.

        The plan may place other files too, so that each placement gets its usual name. `joints` are
        those between assets.
        """
        rows = plan.named_placements(self._engine)
        report.placements = self.rows(rows, {each.path.name for each in report.files})
        placed = self._placed_joints(plan, rows, joints, report)
        try:
            level = self._engine.write_level(
                self._folder, self.stem, report.placements, placed, lighting
            )
        except InputError as error:
            report.add_failure("the table of placements", error)
            return
        report.level = level
        if level.scene:
            report.joint_counts[level.scene] = len(placed)


def _files_placed_by(table: Path, engine: Engine) -> set[str]:
    try:
        return {each.file for each in read_placement_table(table, engine.axes).values()}
    except InputError:  # it is not a table of ours
        return set()


def stale_table_warnings(engine: Engine, folder: OutputFolder, report: ExportReport) -> list[str]:
    """Return a warning for each other level in the folder whose files an export has replaced."""
    written, warnings = {each.path.name for each in report.files}, []
    for table in sorted(folder.path.glob(f"*{_ENDING}.csv")):
        is_own = report.level and table == report.level.table
        if is_own or table.stem.endswith(_SELECTION + _ENDING):
            continue
        if replaced := sorted(written & _files_placed_by(table, engine)):
            warnings.append(
                f"{table.name} places {format_names(replaced)}, which this export has replaced: "
                "export that level again with placements, to a folder of its own"
            )
    return warnings
