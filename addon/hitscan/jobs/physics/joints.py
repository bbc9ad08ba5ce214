"""The joints of a simulation: adding them, following their keys, and noting when they break."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...core import Body, DistanceJoint, InputError, Joint, World
from ...formats.messages import error_context, fold_repeats
from ...scene.assets.constraints import extras_of, has_animated_joint
from ...scene.assets.joint_definitions import JointDefinition
from ...scene.assets.joints import JointValues, joint_settings_of
from ...scene.physics.joined_props import joints_as_assembled
from ...steps import Steps, with_status


class JointBreakage(NamedTuple):
    """When a joint broke, and under what load."""

    frame: int | None
    """The first frame that shows it broken, or None in a Drop."""
    seconds: float
    """The simulated time at the end of the step in which it broke."""
    point: list[float]
    force: float
    torque: float


class JointReport(NamedTuple):
    """The final state of one joint, in newtons and seconds. The field names are JSON keys."""

    name: str
    objects: list[str | None]
    """The names of its two bodies, with None for the world."""
    force: float
    torque: float
    is_broken: bool
    break_frame: int | None
    break_seconds: float | None


class SimulatedJoints:
    """The joints of a simulation, in rows. It keeps no reference to Blender's data."""

    def __init__(self, world: World) -> None:
        self.joints: list[Joint] = []
        self.names: list[str] = []
        self.owner_uids: list[int] = []
        """The session id of the constraint object, or of the armature, that stores each joint."""
        self.breaks: dict[int, JointBreakage] = {}
        """The joints that are broken, by their rows, in the order in which they broke."""
        self._world, self._rows = world, dict[Joint, int]()
        self._keyed: dict[int, JointValues] = {}
        """The settings that each joint with keyframes last had, by its row."""
        self._warnings: list[str] = []

    def __len__(self) -> int:
        return len(self.joints)

    @property
    def warnings(self) -> list[str]:
        """Warnings that name the joints which are left out, or whose settings cannot be met."""
        return fold_repeats(self._warnings)

    @property
    def is_animated(self) -> bool:
        """Whether any joint depends on the scene's frame."""
        return bool(self._keyed)

    def add(self, definition: JointDefinition, body_a: Body | None, body_b: Body) -> Joint | None:
        """Add and return a joint between two bodies, or with `body_a` None, to the world.

        If that cannot be done, give a warning and return None.
        """
        try:
            with error_context(f"the joint '{definition.name}' is left out"):
                if body_a is not None and body_a.root is body_b.root:
                    raise InputError(f"both of its sides are parts of '{body_b.root.name}'")
                joint = self._world.add_joint(
                    definition.kind,
                    body_a,
                    body_b,
                    matrix=definition.a.frame,
                    matrix_b=definition.b.frame,
                    name=definition.name,
                    collide=definition.collide,
                    break_force=definition.break_force,
                    break_torque=definition.break_torque,
                )
        except InputError as error:
            self._warnings.append(str(error))
            return None
        if not definition.enabled:
            joint.enabled = False
        self._rows[joint] = len(self.joints)
        self.joints.append(joint)
        self.names.append(definition.name)
        self.owner_uids.append(definition.owner.session_uid)
        return joint

    def add_constraints(
        self,
        scene: Scene,
        is_dynamic: Callable[[Object], bool],
        body_for: Callable[[Object], Body],
        *,
        follows_timeline: bool,
    ) -> Steps[None]:
        """Add the joints of the scene's constraint objects that hold a dynamic body."""
        definitions, warnings = joints_as_assembled(scene)
        self._warnings += warnings
        for status, each in with_status("Adding joints", definitions):
            yield status
            a, b = each.a.source, each.b.source
            is_keyed = follows_timeline and has_animated_joint(each.owner)
            if not (b and (each.enabled or is_keyed) and (is_dynamic(b) or (a and is_dynamic(a)))):
                continue
            try:
                with error_context(f"the joint '{each.name}' is left out"):
                    bodies = body_for(a) if a else None, body_for(b)
            except InputError as error:
                self._warnings.append(str(error))
                continue
            if self.add(each, *bodies) and is_keyed:
                values = (getattr(each, name) for name in JointValues._fields)
                self._keyed[len(self) - 1] = JointValues(*values)

    def follow_settings(self, scene: Scene, objects: dict[int, Object]) -> None:
        """Give the joints with keyframes their present settings. Enabling a broken one mends it.

        A joint whose settings cannot be met keeps its last ones, with a warning.
        """
        for row, old in self._keyed.items():
            source, joint = objects[self.owner_uids[row]], self.joints[row]
            try:
                new = joint_settings_of(source, scene)
            except InputError as error:
                cause = str(error).partition("is left out: ")[2]
                warning = f"the joint '{source.name}' ignores some of its keyframes: {cause}"
                self._warnings += [] if warning in self._warnings else [warning]
                continue
            has_own_length = isinstance(old.kind, DistanceJoint) and not extras_of(source).length
            if has_own_length and isinstance(new.kind, DistanceJoint):
                lengths = {name: getattr(old.kind, name) for name in ("limits", "rest")}
                new = new._replace(kind=dataclasses.replace(new.kind, **lengths))
            for name, before, after in zip(JointValues._fields, old, new, strict=True):
                if after != before:
                    setattr(joint, name, after)
            if new.enabled and not old.enabled and self.breaks.pop(row, None):
                joint.is_broken = False
            self._keyed[row] = new

    def note_breaks(self, frame: int | None, seconds: float) -> None:
        """Add the joints that broke in the world's last step to `breaks`."""
        for each in self._world.breaks if self.joints else ():
            if (row := self._rows.get(each.joint)) is not None:
                force, torque = (float(np.linalg.norm(load)) for load in (each.force, each.torque))
                point = np.asarray(each.point).tolist()
                self.breaks.setdefault(row, JointBreakage(frame, seconds, point, force, torque))

    def copy_breaks_from(self, previous: "SimulatedJoints") -> None:
        """Break the joints that were broken in the simulation which this one replaces."""
        rows = {key: row for row, key in enumerate(zip(self.owner_uids, self.names, strict=True))}
        for old_row, breakage in previous.breaks.items():
            row = rows.get((previous.owner_uids[old_row], previous.names[old_row]))
            if row is not None:
                self.joints[row].is_broken, self.breaks[row] = True, breakage

    def break_frames(self) -> dict[int, int | None]:
        """Return the frame at which each joint broke, or None, by the session id of its owner."""
        broken = {self.owner_uids[row]: each.frame for row, each in self.breaks.items()}
        return dict.fromkeys(self.owner_uids) | broken

    def reports(self) -> list[JointReport]:
        """Return each joint's present state. A broken one has the load under which it broke."""
        if not self.joints:
            return []
        states = self._world.joint_states(self.joints)
        loads = np.linalg.norm([states.force, states.torque], axis=2).T.tolist()
        found = []
        for row, joint in enumerate(self.joints):
            sides = [each.name if each else None for each in (joint.body_a, joint.body_b)]
            if broke := self.breaks.get(row):
                outcome = broke.force, broke.torque, True, broke.frame, broke.seconds
                found.append(JointReport(self.names[row], sides, *outcome))
            else:
                force, torque = loads[row]
                found.append(JointReport(self.names[row], sides, force, torque, False, None, None))
        return found
