"""Deciding where each joint goes: into an asset's file, into the level's scene, or nowhere."""

from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

from .joints import BodyKey, ExportJoint, JointSide
from .layout import AssetPart
from .losses import Loss

Reach: TypeAlias = Literal["asset", "level", "file"]
"""Whether joints stay within each asset, join assets in the level's scene, or share one file."""


class _Place(NamedTuple):
    """Where a body is in an export."""

    root: AssetPart
    part: AssetPart
    is_on_bone: bool


class JointRouter:
    """A router that gives each joint to a part of the assets `roots`, or to the level.

    `others` are assets that the level places, though this export does not write them.
    """

    def __init__(self, roots: list[AssetPart], others: list[AssetPart], reach: Reach) -> None:
        self._reach, self._written = reach, set(map(id, roots))
        self._places: dict[BodyKey | None, _Place] = {}
        for root in (*roots, *others):
            queue = [_Place(root, root, is_on_bone=False)]
            for place in queue:  # the loop adds to the queue
                self._places |= dict.fromkeys(place.part.keys, place)
                queue += [
                    _Place(root, each, place.is_on_bone or bool(each.bone))
                    for each in place.part.children
                ]
        self.level_joints: list[ExportJoint] = []
        """The joints between two assets, which the level's scene must hold."""
        self.losses: list[Loss] = []

    def is_written(self, body: BodyKey | None) -> bool:
        """Return whether a body is a dynamic one of an asset that this export writes."""
        place = self._places.get(body)
        return bool(place and place.part.motion.mass and id(place.root) in self._written)

    def _place_of(self, side: JointSide) -> _Place | None:
        """Return where a side's body is, or None if it is not exported with solid shapes."""
        place = self._places.get(side.body)
        return place if place and place.part.is_solid else None

    def _lose(self, joint: ExportJoint, kind: str, phrase: str) -> None:
        if self.is_written(joint.a.body) or self.is_written(joint.b.body):
            self.losses.append(joint.loss(kind, phrase))

    def add(self, joint: ExportJoint) -> None:
        """Give a joint its place, or add a loss. One that moves no dynamic body is ignored."""
        a, b = self._place_of(joint.a), self._place_of(joint.b)
        sides = [
            side._replace(is_dynamic=bool(place.part.motion.mass)) if place else side
            for side, place in ((joint.a, a), (joint.b, b))
        ]
        joint = replace(joint, a=sides[0], b=sides[1])
        holder = next((each for each in (b, a) if each and each.part.motion.mass), None)
        if holder is None:
            self._lose(joint, "constraint", "is left out: its body has no solid shapes")
        elif not (a and b):
            self._add_to_world(joint, holder, "a" if holder is b else "b")
        elif a.part is b.part:
            self._lose(joint, "constraint", "is left out: its two objects are one body")
        elif a.root is b.root or self._reach == "file":
            holder.part.joints.append(joint)
        elif self._reach == "level" and not (a.is_on_bone or b.is_on_bone):
            a.part.has_level_joint = b.part.has_level_joint = True
            self.level_joints.append(joint)
        else:
            self._add_to_world(joint, holder, "a" if holder is b else "b")

    def _add_to_world(self, joint: ExportJoint, holder: _Place, end: Literal["a", "b"]) -> None:
        """Fix to the world the `end` of a joint that is not in its file, unless it is dynamic."""
        side: JointSide = getattr(joint, end)
        place = self._places.get(side.body)
        if side.body and not (place and not place.part.is_solid):
            reason = f"'{side.body.name}' is not in the same file: export both to a single file"
            if side.is_dynamic:
                self._lose(joint, "constraint", f"is left out, as {reason}")
                return
            self._lose(joint, "joint_anchor", f"is fixed to the world, as {reason}")
        elif side.body and side.is_dynamic:
            self._lose(joint, "constraint", f"is left out: '{side.body.name}' has no solid shapes")
            return
        world = side._replace(body=None)
        holder.part.joints.append(
            replace(joint, a=world) if end == "a" else replace(joint, b=world)
        )
