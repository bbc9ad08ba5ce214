"""The sidebar's Physics panel."""

from bpy.types import Context, Object, UILayout

from ...scene.assets import motion
from ...scene.physics import live
from ...wording import format_count
from ..channels.panels import colliding_prop
from ..common import sidebar
from ..common.layouts import (
    SidebarPanel,
    draw_auto_property,
    draw_main_button,
    enable_property_split,
    split_column,
)
from ..common.notes import draw_note
from ..common.placeholders import object_settings
from . import operators, simulation_operator
from .drop_operator import ClearDrop, DropProps


def _draw_playback_controls(layout: UILayout) -> None:
    """Draw the Reset, Play or Pause, Step and Keep Poses buttons."""
    row = layout.row(align=True)
    row.operator(operators.ResetSimulation.bl_idname, icon="REW")
    if simulation_operator.is_playing():
        row.operator(operators.PauseSimulation.bl_idname, icon="PAUSE")
    else:
        row.operator(operators.PlaySimulation.bl_idname, icon="PLAY")
    row.operator(operators.StepSimulation.bl_idname, icon="FRAME_NEXT")
    reset = layout.operator(
        operators.ResetSimulation.bl_idname, text="Keep Poses", icon="CHECKMARK"
    )
    reset.keep = True


def _draw_simulation_note(layout: UILayout, context: Context) -> None:
    """Draw a simulation's time, its numbers of bodies and its messages, or how to start one."""
    simulation, preview = live.state.simulation, live.state.preview
    if simulation is None:
        draw_note(layout, context, "Select props to drop them on the rest of the scene")
        return
    states = simulation.states
    awake = int((~(states.is_sleeping | states.has_fallen)).sum())
    bodies = format_count(len(simulation.bodies), "body", "bodies")
    state = f"{simulation.seconds:,.2f} s: {bodies}, {awake:,} awake"
    error = (preview and preview.error) or ""
    icon = "CANCEL" if error else "ERROR" if simulation.warnings else "TIME"
    draw_note(layout, context, state, error, *simulation.warnings, icon=icon)


class PhysicsPanel(SidebarPanel):
    bl_idname = sidebar.PHYSICS
    bl_label = "Physics"
    bl_order = sidebar.ORDER[bl_idname]
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout = self.layout
        draw_main_button(layout, DropProps, "PHYSICS")
        layout.operator(ClearDrop.bl_idname, icon="LOOP_BACK")
        _draw_playback_controls(layout.column(align=True))
        column = layout.column(align=True)
        column.operator(operators.BakeSimulation.bl_idname, icon="KEYINGSET")
        row = column.row(align=True)
        row.enabled = bool(context.selected_objects)
        bake = row.operator(
            operators.BakeSimulation.bl_idname, text="Bake Selected", icon="RESTRICT_SELECT_OFF"
        )
        bake.selected_only = True
        column.operator(operators.ClearBake.bl_idname, icon="X")
        _draw_simulation_note(layout, context)


def _motion_note(prop: Object) -> str | None:
    """Return a note on what decides a prop's motion besides its own settings, or None.

    That is a parent body, a bake, one of Blender's rigid bodies, or animation.
    """
    root = motion.dynamic_root_of(prop)
    if root is not None and root != prop:
        return f"It moves as a part of '{root.name}'."
    if motion.is_baked(prop):
        return "Baked: bake again after a change."
    if motion.adopted_rigid_body(prop):
        return (
            f"It is {motion.motion_type_of(prop)}, by its rigid body, which also gives its mass, "
            "friction, bounce and damping."
        )
    is_kinematic = prop.hitscan.body.motion == "AUTO" and motion.is_animated(prop)
    return "It is animated, so kinematic." if is_kinematic else None


def _dynamic_columns(layout: UILayout, prop: Object | None) -> tuple[UILayout, UILayout]:
    """Return a column for settings that a Blender rigid body replaces, and one for the rest.

    Each is greyed out unless its settings apply to `prop`.
    """
    is_dynamic = prop is not None and motion.explicit_motion_type(prop) == "dynamic"
    is_own = is_dynamic and motion.adopted_rigid_body(prop) is None
    both = layout.column()
    return split_column(both, enabled=is_own), split_column(both, enabled=is_dynamic)


class BodyPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_body"
    bl_label = "Body"
    bl_parent_id = PhysicsPanel.bl_idname

    def draw(self, context: Context) -> None:
        layout, prop = self.layout, colliding_prop(context)
        body = object_settings(context, prop).body
        split_column(layout, enabled=bool(prop)).prop(body, "motion")
        own, rest = _dynamic_columns(layout, prop)
        draw_auto_property(own, body, "mass", text="Mass (kg)")
        own.prop(body, "linear_damping", text="Damping Linear")
        own.prop(body, "angular_damping", text="Angular")
        row = rest.row()
        row.active = not prop or bool(
            motion.rolling_resistance_of(prop) or not body.rolling_resistance
        )
        row.prop(body, "rolling_resistance", text="Rolling")
        for name in ("gravity_scale", "can_sleep"):
            rest.prop(body, name)
        layout.operator(operators.CopyBody.bl_idname, icon="COPYDOWN")
        note = _motion_note(prop) if prop else "Select a prop to set these."
        draw_note(layout, context, note or "", lines=1)


class StartPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_body_start"
    bl_label = "At the Start"
    bl_parent_id = PhysicsPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        prop = colliding_prop(context)
        body = object_settings(context, prop).body
        own, rest = _dynamic_columns(self.layout, prop)
        own.prop(body, "starts_asleep")
        rest.prop(body, "linear_velocity")
        rest.prop(body, "angular_velocity")


class OverlayPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_physics_overlay"
    bl_label = "Overlay"
    bl_order = 2
    bl_parent_id = PhysicsPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        grid = self.layout.grid_flow(row_major=True, columns=2, even_columns=True)
        for name in (
            "show_contacts",
            "show_velocities",
            "show_islands",
            "show_sleep",
            "show_joints",
        ):
            grid.prop(context.scene.hitscan.physics, name)


class SolverPanel(SidebarPanel):
    bl_idname = "HITSCAN_PT_solver"
    bl_label = "Solver"
    bl_order = 3
    bl_parent_id = PhysicsPanel.bl_idname
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        column = enable_property_split(self.layout).column()
        settings = context.scene.hitscan.physics
        column.prop(settings, "solver_iterations")
        column.prop(settings, "fall_limit", text="Fall Limit (m)")
        column.prop(settings, "time_limit")
        column.prop(settings, "plain_meshes_collide")
        column.prop(settings, "fields_move_all")
        column.label(text="Sleep")
        column.prop(settings, "sleep_speed", text="Speed (m/s)")
        column.prop(settings, "sleep_time", text="Time")


CLASSES = (PhysicsPanel, BodyPanel, StartPanel, OverlayPanel, SolverPanel)
