"""The sidebar's Joints panel, and its sub-panels for the active joint.

Each has the same rows whatever the joint's kind. A row that does not apply shows a dash.
"""

from typing import Any

from bpy.types import Context, Object, UILayout

from ...scene.assets import constraints
from ...scene.physics.joint_objects import active_joint
from ..common import sidebar
from ..common.layouts import NO_VALUE, SidebarPanel, labelled_row
from ..common.notes import draw_note
from . import joint_operators as operators


def _draw_row(layout: UILayout, label: str, *fields: tuple[Any, str], **details: Any) -> None:
    """Draw a row of (owner, property) fields, or a dash if there is none or it has no owner.

    If the first is a switch that is off, the rest are greyed out.
    """
    whole = layout.row()
    whole.active = bool(fields and fields[0][0]) and details.pop("is_active", True)
    row = labelled_row(whole, label)
    if not (fields and fields[0][0]):
        row.label(text=NO_VALUE)
        return
    for index, (owner, name) in enumerate(fields):
        cell = row.row(align=True)
        cell.active = not index or getattr(*fields[0]) is not False
        cell.prop(owner, name, text=details.get("text", ""))


def _note_on(joint: Object | None) -> tuple[str, str]:
    """Return a note on the active joint, and its icon."""
    if joint is None:
        return "Select a joint to set these", "INFO"
    if fault := constraints.fault_of_sides(joint):
        return f"It is left out: {fault}", "ERROR"
    if crossed := constraints.crossed_limits(joint):
        return f"Lower is above Upper, which leaves it free: {', '.join(crossed)}", "ERROR"
    if joint.rigid_body_constraint.type in constraints.SPAN_TYPES.values():
        span = joint.hitscan.joint.span
        if span != "NONE" and not constraints.span_of(joint):
            needed = constraints.SPAN_TYPES[span].replace("_", " ").title()
            return f"A {span.lower()} needs the type {needed}", "ERROR"
    if (frame := constraints.break_frame_of(joint)) is not None:
        return f"In the bake it breaks at frame {frame}", "UNLINKED"
    return "It is joined to the world" * (joint.rigid_body_constraint.object1 is None), "WORLD"


class JointsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_joints"
    bl_label = "Joints"
    bl_order = 1
    bl_parent_id = sidebar.PHYSICS
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        column = self.layout.column(align=True)
        column.menu(operators.AddJointMenu.bl_idname, icon="RIGID_BODY_CONSTRAINT")
        row = column.row(align=True)
        row.operator(operators.ChainProps.bl_idname, icon="LINKED")
        row.operator(operators.GlueProps.bl_idname, icon="MOD_EXPLODE")
        row = column.row(align=True)
        row.operator(operators.SelectJoints.bl_idname, text="Select", icon="RESTRICT_SELECT_OFF")
        row.operator(operators.RemoveJoints.bl_idname, text="Remove", icon="X")
        joint, column = active_joint(context), self.layout.column()
        constraint, extras = (
            (joint.rigid_body_constraint, joint.hitscan.joint) if joint else (None, None)
        )
        _draw_row(column, "Type", (constraint, "type"))
        has_anchors = constraint and constraint.type in constraints.SPAN_TYPES.values()
        _draw_row(column, "Anchors", (extras if has_anchors else None, "span"))
        _draw_row(column, "Holder", (constraint, "object1"))
        _draw_row(column, "Prop", (constraint, "object2"))
        is_alone = bool(constraint and constraint.object1 is None)
        _draw_row(column, "", (extras, "to_world"), text="To World", is_active=is_alone)
        _draw_row(column, "", (constraint, "enabled"), text="Enabled")
        _draw_row(column, "", (constraint, "disable_collisions"), text="No Collisions")
        _draw_row(column, "Break (N)", (constraint, "use_breaking"), (joint, "hitscan_break_force"))
        _draw_row(
            column,
            "Torque (N·m)",
            (extras, "break_torque"),
            text="" if extras and extras.break_torque else "Auto",
            is_active=bool(constraint and constraint.use_breaking),
        )
        note, icon = _note_on(joint)
        draw_note(self.layout, context, note, icon=icon)


def _limit_fields(joint: Object | None, axis: str) -> list[tuple[Any, str]]:
    """Return the switch and the ends of one of a joint's limits, or nothing if it has no such."""
    if joint is None or constraints.span_of(joint):
        return []
    constraint, extras = joint.rigid_body_constraint, joint.hitscan.joint
    if constraint.type == "POINT" and axis in constraints.ANGULAR_AXES:
        twist, swing = (
            ["use_twist", "twist_lower", "twist_upper"],
            ["use_swing", f"swing_{axis[-1]}"],
        )
        return [(extras, name) for name in (twist if axis == "ang_x" else swing)]
    names = f"use_limit_{axis}", f"limit_{axis}_lower", f"limit_{axis}_upper"
    is_read = axis in constraints.LIMITED_AXES.get(constraint.type, ())
    return [(constraint, name) for name in names if is_read]


class JointLimitsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_joint_limits"
    bl_label = "Limits"
    bl_parent_id = JointsPanel.bl_idname

    def draw(self, context: Context) -> None:
        joint, column = active_joint(context), self.layout.column(align=True)
        for axis in constraints.LINEAR_AXES + constraints.ANGULAR_AXES:
            _draw_row(column, constraints.axis_label(axis), *_limit_fields(joint, axis))
        extras = joint.hitscan.joint if joint and constraints.span_of(joint) else None
        _draw_row(
            column, "Length", (extras, "length"), text="" if extras and extras.length else "Auto"
        )
        self.layout.operator(operators.ZeroJoints.bl_idname, icon="LOOP_BACK")


def _drive_fields(joint: Object | None) -> dict[str, tuple[Any, str]]:
    """Return the settings of a joint's spring, friction and motor, by the rows that show them."""
    if joint is None:
        return {}
    constraint, extras = joint.rigid_body_constraint, joint.hitscan.joint
    if span := constraints.span_of(joint):
        names = ("stiffness", "damping") if span == "SPRING" else ()
        return {name: (constraint, f"spring_{name}_x") for name in names}
    own = {name: name for name in ("stiffness", "damping", "friction")}
    motor = {"motor": "motor", "strength": "motor_force"}
    rows = {
        "POINT": own,
        "HINGE": own | motor | {"rest": "rest_angle", "speed": "motor_spin", "to": "target_angle"},
        "SLIDER": own
        | motor
        | {"rest": "rest_offset", "speed": "motor_speed", "to": "target_offset"},
    }
    return {row: (extras, name) for row, name in rows.get(constraint.type, {}).items()}


class JointDrivePanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_joint_drive"
    bl_label = "Spring and Motor"
    bl_parent_id = JointsPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        joint, column = active_joint(context), self.layout.column()
        fields, kind = _drive_fields(joint), joint.rigid_body_constraint.type if joint else None
        is_angle = kind in {"HINGE", "POINT"}
        load, motor = "N·m" if is_angle else "N", joint.hitscan.joint.motor if joint else "NONE"
        for row, label, is_active in (
            ("stiffness", "Spring (N·m)" if is_angle else "Spring (N/m)", True),
            ("damping", "Damping", True),
            ("rest", "Rest", True),
            ("friction", f"Friction ({load})", True),
            ("motor", "Motor", True),
            ("strength", f"Stall ({load})", motor != "NONE"),
            ("speed", "Speed (/s)", motor != "NONE"),
            ("to", "Target", motor == "POSITION"),
        ):
            _draw_row(column, label, fields.get(row, (None, "")), is_active=is_active)
        is_elsewhere = kind in {"GENERIC_SPRING", "MOTOR"} and not fields
        note = "Set these in the Properties editor's Physics tab" * is_elsewhere
        draw_note(self.layout, context, note)


CLASSES = (JointsPanel, JointLimitsPanel, JointDrivePanel)
