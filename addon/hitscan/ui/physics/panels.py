"""The sidebar's Physics panel."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ...scene.assets import motion
from ...scene.physics import live, start_state
from ..channels.operators import active_prop
from ..channels.panels import PropPanel
from ..common.formatting import as_sentence
from ..common.layouts import (
    SidebarPanel,
    draw_main_button,
    draw_messages,
    draw_paragraph,
    draw_value_rows,
    enable_property_split,
)
from . import operators, simulation_operator
from .drop_operator import DropProps


def _draw_playback_controls(layout: UILayout, context: Context) -> None:
    """Draw the Reset, Play or Pause, and Step buttons, and Keep Poses during a simulation."""
    row = layout.row(align=True)
    row.operator(operators.ResetSimulation.bl_idname, icon="REW")
    if simulation_operator.is_playing():
        row.operator(operators.PauseSimulation.bl_idname, icon="PAUSE")
    else:
        row.operator(operators.PlaySimulation.bl_idname, icon="PLAY")
    row.operator(operators.StepSimulation.bl_idname, icon="FRAME_NEXT")
    if start_state.is_stepped(context.scene):
        layout.operator(
            operators.ResetSimulation.bl_idname, text="Keep Poses", icon="CHECKMARK"
        ).keep = True


def _draw_simulation_state(layout: UILayout, context: Context, simulation: Any) -> None:
    """Draw a simulation's time, its numbers of bodies and awake bodies, and its messages."""
    states = simulation.states
    awake = int((~(states.is_sleeping | states.has_fallen)).sum())
    rows = [
        ("Time", f"{simulation.seconds:,.2f} s"),
        ("Bodies", f"{len(simulation.bodies):,}"),
        ("Awake", f"{awake:,}"),
    ]
    draw_value_rows(layout, rows)
    if live.state.preview is not None and live.state.preview.error:
        draw_paragraph(layout, context, as_sentence(live.state.preview.error), "CANCEL")
    draw_messages(layout, context, simulation.warnings, "ERROR")


class PhysicsPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_physics"
    bl_label = "Physics"
    bl_order = 4
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout = self.layout
        draw_main_button(layout, DropProps, "PHYSICS")
        _draw_playback_controls(layout.column(align=True), context)
        column = layout.column(align=True)
        column.operator(operators.BakeSimulation.bl_idname, icon="KEYINGSET")
        row = column.row(align=True)
        row.enabled = bool(context.selected_objects)
        bake = row.operator(
            operators.BakeSimulation.bl_idname, text="Bake Selected", icon="RESTRICT_SELECT_OFF"
        )
        bake.selected_only = True
        column.operator(operators.ClearBake.bl_idname, icon="X")
        if live.state.drop is not None:
            draw_paragraph(
                layout, context, "Drag a prop to move it. Enter confirms, and Esc cancels."
            )
        elif not (context.selected_objects or live.state.simulation):
            draw_paragraph(layout, context, "Select props to drop them on the rest of the scene.")
        if simulation := live.state.simulation:
            _draw_simulation_state(layout, context, simulation)


def _motion_note(prop: Object) -> str | None:
    """Return a note on what decides a prop's motion besides its own settings, or None.

    That is a parent body, a bake, one of Blender's rigid bodies, or animation.
    """
    root = motion.dynamic_root_of(prop)
    if root is not None and root != prop:
        return f"It moves as a part of '{root.name}'."
    if motion.is_baked(prop):
        return "It is baked. Bake again after a change."
    if motion.adopted_rigid_body(prop):
        return (
            f"It is {motion.motion_type_of(prop)}, by its rigid body, which also gives its mass, "
            "friction, bounce and damping."
        )
    is_kinematic = prop.hitscan.body.motion == "AUTO" and motion.is_animated(prop)
    return "It is animated, so it is kinematic." if is_kinematic else None


class BodyPanel(PropPanel):
    bl_idname = "HITSCAN_PT_body"
    bl_label = "Body"
    bl_parent_id = PhysicsPanel.bl_idname

    def draw(self, context: Context) -> None:
        layout, prop = enable_property_split(self.layout), active_prop(context)
        body, uses_own_settings = prop.hitscan.body, motion.adopted_rigid_body(prop) is None
        layout.prop(body, "motion")
        if text := _motion_note(prop):
            draw_paragraph(layout, context, text)
        if motion.explicit_motion_type(prop) == "dynamic":
            column = layout.column()
            if uses_own_settings:
                column.prop(body, "mass", text="Mass (kg)")
                column.prop(body, "linear_damping", text="Damping Linear")
                column.prop(body, "angular_damping", text="Angular")
            column.prop(body, "rolling_resistance", text="Rolling")
            for name in ("gravity_scale", "can_sleep"):
                column.prop(body, name)
        layout.operator(operators.CopyBody.bl_idname, icon="COPYDOWN")


class StartPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_body_start"
    bl_label = "At the Start"
    bl_parent_id = PhysicsPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return (prop := active_prop(context)) is not None and motion.explicit_motion_type(
            prop
        ) == "dynamic"

    def draw(self, context: Context) -> None:
        layout, prop = enable_property_split(self.layout), active_prop(context)
        layout.prop(prop.hitscan.body, "linear_velocity")
        layout.prop(prop.hitscan.body, "angular_velocity")
        if motion.adopted_rigid_body(prop) is None:
            layout.prop(prop.hitscan.body, "starts_asleep")


class OverlayPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_physics_overlay"
    bl_label = "Overlay"
    bl_parent_id = PhysicsPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        grid = self.layout.grid_flow(row_major=True, columns=2, even_columns=True)
        for name in ("show_contacts", "show_velocities", "show_islands", "show_sleep"):
            grid.prop(context.scene.hitscan.physics, name)


class SolverPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_solver"
    bl_label = "Solver"
    bl_parent_id = PhysicsPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        column = enable_property_split(self.layout).column()
        settings = context.scene.hitscan.physics
        column.prop(settings, "solver_iterations")
        column.prop(settings, "fall_limit", text="Fall Limit (m)")
        column.prop(settings, "time_limit")
        column.label(text="Sleep")
        column.prop(settings, "sleep_speed", text="Speed (m/s)")
        column.prop(settings, "sleep_time", text="Time")


CLASSES = (PhysicsPanel, BodyPanel, StartPanel, OverlayPanel, SolverPanel)
