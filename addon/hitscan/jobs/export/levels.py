"""Writing a level's placements, and keeping them in step with the files that they place."""

from pathlib import Path

from ...errors import InputError
from ...formats.export.engines.base import Engine
from ...formats.export.names import sanitize_name, unique_file_names
from ...formats.export.placement_table import read_placement_table
from ...formats.export.placements import Placement
from ...formats.folder import OutputFolder
from ...formats.messages import format_names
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
        self._stem = stem + ("" if is_whole or self._earlier else _SELECTION) + _ENDING

    @property
    def is_update(self) -> bool:
        """Whether some assets are exported into a level whose table has others too."""
        return bool(self._earlier)

    def write(self, placements: list[Placement], report: ExportReport) -> None:
        """Write the rows of the markers and of the exported files, and add them to `report`.

        `placements` may hold those of other files too, so that each gets its usual name.
        """
        written = {each.path.name for each in report.files}
        names = unique_file_names((each.name for each in placements), self._engine.name_rules)
        rows = zip(names, placements, strict=True)
        report.placements = {
            name: each for name, each in self._earlier.items() if each.file not in written
        } | {name: each for name, each in rows if each.file in written or not each.file}
        try:
            report.level = self._engine.write_level(self._folder, self._stem, report.placements)
        except InputError as error:
            report.add_failure("the table of placements", error)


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
