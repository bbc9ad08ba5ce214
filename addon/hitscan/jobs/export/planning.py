"""Deciding which files an export writes: one for each asset, one for all, or one for each copy's
original.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.runtime.arrays import Array
from ...formats.export.engines.base import Engine
from ...formats.export.joints import BodyKey
from ...formats.export.layout import AssetPart
from ...formats.export.level_joints import PlacedBody, placed_bodies
from ...formats.export.names import sanitize_name, unique_file_names
from ...formats.export.placements import (
    Copy,
    Placement,
    group_copies,
    placement_of,
    prototype_of,
    upright_turn,
)
from ...tasks import Progress, reporting, step_progress
from .writing import ExportFile


class PlacedCopy(NamedTuple):
    """A copy of a file where it stands, and the part that it stands for."""

    placement: Placement
    file: ExportFile
    root: AssetPart


class ExportPlan(NamedTuple):
    """The files that an export is to write, and where their copies and the markers stand."""

    files: list[ExportFile]
    placements: list[Placement]
    bodies: dict[BodyKey, PlacedBody]
    """The bodies that the level's joints hold."""
    copies: list[PlacedCopy]

    def named_placements(self, engine: Engine) -> dict[str, Placement]:
        """Return the placements by their exported names."""
        names = unique_file_names((each.name for each in self.placements), engine.name_rules)
        return dict(zip(names, self.placements, strict=True))


def _plan_of_files(files: list[ExportFile], engine: Engine) -> ExportPlan:
    """Return the plan for files that each stand once, where their contents are in the scene."""
    suffix, copies = engine.info.file_format.value, []
    for each in files:
        pose, name = np.linalg.inv(each.to_file), each.root.name
        placement = Placement(name, "asset", name + suffix, pose, np.ones(3), {})
        copies.append(PlacedCopy(placement, each, each.root))
    return ExportPlan(files, [each.placement for each in copies], {}, copies)


def _scene_to_file_matrix(root: AssetPart, pivot: str) -> Array:
    """Return the 4x4 matrix from the scene's space to that of an asset's file, for a pivot of
    "origin", "local" or "world".
    """
    origin = root.pose.copy() if pivot != "world" else np.eye(4)
    if pivot == "origin":
        origin[:3, :3] = np.eye(3)
    return np.linalg.inv(origin)


def plan_single_file(name: str, roots: list[AssetPart], engine: Engine) -> ExportPlan:
    """Return the plan for one file, called `name`, with assets and markers in their places."""
    whole = AssetPart(sanitize_name(name, engine.name_rules), np.eye(4), children=roots)
    contents = [each.name for each in roots if each.role is None]
    files = [ExportFile(whole.name, whole, np.eye(4), contents)] if contents else []
    return _plan_of_files(files, engine)


class Planner:
    """A planner of a file for each asset, or for each set of copies.

    `other_names` are those of the scene's assets that are not exported. Files are named among all
    the assets, so that a name does not depend on the selection.
    """

    def __init__(self, engine: Engine, pivot: str, other_names: list[str]) -> None:
        self._engine, self._pivot, self._other_names = engine, pivot, other_names

    def _file_names(self, roots: list[AssetPart]) -> dict[int, str]:
        """Return the name of the file for each asset, by the `id` of its root."""
        originals = [*(each.name for each in roots), *self._other_names]
        names = unique_file_names(originals, self._engine.name_rules)
        return dict(zip(map(id, roots), names, strict=False))

    def file_for_each(self, roots: list[AssetPart], progress: Progress) -> ExportPlan:
        """Return the plan for a file for each asset."""
        names, files = self._file_names(roots), []
        for root in reporting(roots, progress):
            named, to_file = (
                replace(root, name=names[id(root)]),
                _scene_to_file_matrix(root, self._pivot),
            )
            files.append(ExportFile(root.name, named, to_file, [root.name]))
        return _plan_of_files(files, self._engine)

    def _to_file(self, copies: list[Copy], prototype: Copy) -> Array:
        """Return the 4x4 matrix from the scene's space to the file of a set of copies.

        An asset with copies keeps its own axes, turned upright unless the pivot is "local".
        """
        if len(copies) == 1 or self._pivot == "local":
            return _scene_to_file_matrix(prototype.root, self._pivot)
        return upright_turn(copies) @ np.linalg.inv(prototype.root.pose)

    def file_for_each_distinct(
        self, roots: list[AssetPart], others: list[AssetPart], progress: Progress
    ) -> ExportPlan:
        """Return the plan for a file for each distinct one of `roots`, named for its first copy.

        `others` count as copies and are placed, but an asset that is only among them gets no file.
        """
        everything, wanted = [*roots, *others], set(map(id, roots))
        names, plan = self._file_names(everything), ExportPlan([], [], {}, [])
        per_axis, suffix = self._engine.scales_per_axis, self._engine.info.file_format.value
        groups = group_copies(everything, step_progress(progress, 0, 2), scales_per_axis=per_axis)
        for copies in reporting(groups, step_progress(progress, 1, 2)):
            prototype, name = prototype_of(copies), names[id(copies[0].root)]
            to_file, contents = self._to_file(copies, prototype), [e.root.name for e in copies]
            named = replace(prototype.root, name=name)
            file = ExportFile(contents[0], named, to_file, contents)
            if any(id(each.root) in wanted for each in copies):
                plan.files.append(file)
            placements = [placement_of(each, prototype, to_file, name + suffix) for each in copies]
            plan.placements.extend(placements)
            plan.copies.extend(
                PlacedCopy(a, file, b.root) for a, b in zip(placements, copies, strict=True)
            )
            if any(part.has_level_joint for each in copies for part in each.root.walk()):
                nodes = self._engine.node_tree(named, to_file)
                plan.bodies.update(placed_bodies(copies, placements, prototype, nodes))
        return plan
