"""Operators that add, select and remove joints."""

from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty
from bpy.types import Context, Menu

from ... import jobs
from ...jobs.common.features import Features
from ...scene.assets.constraints import SPAN_TYPES
from ...scene.physics import joint_objects
from ...scene.physics.joint_properties import MAX_LOAD
from ...scene.physics.settings import GLUE_STRENGTH
from ...steps import Steps
from ...wording import format_count
from ..common.background import BackgroundOperator
from ..common.layouts import draw_auto_property, enable_property_split
from ..common.operators import PlainOperator, poll_selection
from .simulation_operator import poll_simulation

if TYPE_CHECKING:
    from ...jobs.physics.joining import JointResult

KINDS = (
    ("FIXED", "Fixed", "Hold the props rigidly together", "LOCKED", 0),
    ("HINGE", "Hinge", "Let a door, a lid or a wheel turn about one axis", "CON_ROTLIKE", 1),
    ("BALL", "Ball", "Let a prop turn every way about one point", "SPHERE", 2),
    ("SLIDER", "Slider", "Let a prop move along one axis", "CON_LOCLIKE", 3),
    ("ROPE", "Rope", "Keep two points no farther apart than they are", "CURVE_PATH", 4),
    ("ROD", "Rod", "Keep two points exactly as far apart as they are", "CON_DISTLIMIT", 5),
    ("SPRING", "Spring", "Hang a prop on a spring that suits its weight", "MOD_SCREW", 6),
    ("SIX_AXIS", "Six-Axis", "Set limits and springs on each axis", "EMPTY_ARROWS", 7),
)
_PLACES = (
    ("AUTO", "Auto", "Where the props touch, or on the edge on which a door or a lid turns"),
    ("CURSOR", "3D Cursor", "At the 3D cursor"),
    ("ORIGIN", "Origin", "At the origin of the prop that moves"),
)
_AXES = (
    ("AUTO", "Auto", "From the shapes of the props"),
    *((each, each, f"Along the scene's {each} axis") for each in "XYZ"),
)
_LIMITS = (
    ("AUTO", "Auto", "Limited, except for a ball joint or a wheel"),
    ("LIMITED", "Limited", "With limits that you can then drag"),
    ("FREE", "Free", "With no limits"),
)
_DYNAMIC = (
    (
        "MOVING",
        "Moving Prop",
        "Make the prop that is held dynamic, and its holder only if that is a car",
    ),
    ("ALL", "All", "Make the holder dynamic as well"),
    ("NONE", "None", "Leave every prop's Motion as it is"),
)
_PINS = (
    ("TOP", "Top End", "Join the higher end to the world; if level, the end with no load on it"),
    ("BOTTOM", "Other End", "Join the other end to the world"),
    ("BOTH", "Both Ends", "Join both ends to the world, as for a bridge"),
    ("NONE", "Neither", "Let the whole chain fall"),
)


def _break_force_property() -> Any:
    return FloatProperty(
        name="Break Force",
        description="In newtons; a kilogram weighs about 10. At 0 the joint never breaks",
        min=0,
        max=MAX_LOAD,
        step=1000,
        precision=1,
        options={"SKIP_SAVE"},
    )


def _poll_props(operator: type[PlainOperator], context: Context) -> bool:
    """Return whether objects are selected and nothing is simulating, and set the poll message."""
    return poll_simulation(operator, context) and poll_selection(operator, context)


def _report_joints(operator: PlainOperator, result: "JointResult") -> bool:
    """Report the new and changed joints and the props made dynamic. Return whether any were."""
    parts = [
        f"added {format_count(len(result.joints), 'joint')}" * bool(result.joints),
        f"changed {format_count(result.updated, 'joint')}" * bool(result.updated),
        f"made {format_count(result.made_dynamic, 'prop')} dynamic" * bool(result.made_dynamic),
    ]
    summary = ", and ".join(filter(None, parts)) or "these props are joined already"
    if any(parts) and result.hung_from:
        summary += ". The chain hangs from " + " and ".join(f"'{e}'" for e in result.hung_from)
    operator.report_summary(summary, result.warnings)
    return any(parts)


class AddJoint(PlainOperator):
    """Join the selected props to the one that holds them, or a single prop to the world"""

    bl_idname = "hitscan.add_joint"
    bl_label = "Add Joint"
    bl_options = {"REGISTER", "UNDO"}

    kind: EnumProperty(name="Kind", description="How it may move", items=KINDS, default="HINGE")
    place: EnumProperty(
        name="Place", description="Where the joint goes", items=_PLACES, options={"SKIP_SAVE"}
    )
    axis: EnumProperty(
        name="Axis", description="Which way it points", items=_AXES, options={"SKIP_SAVE"}
    )
    limits: EnumProperty(
        name="Limits", description="Whether it has limits", items=_LIMITS, options={"SKIP_SAVE"}
    )
    dynamic: EnumProperty(
        name="Make Dynamic",
        description="Which props become dynamic. Static, kinematic and animated ones never do",
        items=_DYNAMIC,
        options={"SKIP_SAVE"},
    )
    swap: BoolProperty(
        name="Swap Props", description="Let the other of two props hold", options={"SKIP_SAVE"}
    )
    break_force: _break_force_property()

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _poll_props(cls, context)

    def draw(self, _context: Context) -> None:
        layout = enable_property_split(self.layout)
        for name in ("kind", "place", "axis", "limits", "dynamic", "swap"):
            row = layout.row()
            row.active = name not in {"axis", "limits"} or self.kind not in {"FIXED", *SPAN_TYPES}
            row.prop(self, name)
        draw_auto_property(layout, self, "break_force", text="Break Force (N)", at_zero="Never")

    def run(self, context: Context) -> bool:
        adding = jobs.physics.joining.adding
        options = adding.JointOptions(*(getattr(self, e) for e in adding.JointOptions._fields))
        active = context.view_layer.objects.active
        result = adding.add_joints(context.scene, context.selected_objects, active, options)
        context.view_layer.update()
        joint_objects.select_only(result.joints)
        return _report_joints(self, result)


class ChainProps(PlainOperator):
    """Join the selected links into a chain, each to the next, in the order in which they lie"""

    bl_idname = "hitscan.chain"
    bl_label = "Chain"
    bl_options = {"REGISTER", "UNDO"}

    kind: EnumProperty(
        name="Kind", description="The joint between two links", items=KINDS[:3], default="BALL"
    )
    pin: EnumProperty(name="Pin", description="Which ends hang from the world", items=_PINS)
    break_force: _break_force_property()

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _poll_props(cls, context)

    def draw(self, _context: Context) -> None:
        layout = enable_property_split(self.layout)
        layout.prop(self, "kind")
        layout.prop(self, "pin")
        draw_auto_property(layout, self, "break_force", text="Break Force (N)", at_zero="Never")

    def run(self, context: Context) -> bool:
        chaining, active = jobs.physics.joining.chaining, context.view_layer.objects.active
        options = chaining.ChainOptions(self.kind, self.pin, self.break_force)
        return _report_joints(
            self, chaining.chain(context.scene, context.selected_objects, active, options)
        )


class GlueProps(BackgroundOperator["JointResult"]):
    """Join the selected shards where they touch, with joints that break. Use it again to change
    their strength"""

    bl_idname = "hitscan.glue"
    bl_label = "Glue"
    bl_options = {"REGISTER", "UNDO"}

    strength: FloatProperty(
        name="Strength",
        description="How many times its own weight the whole would bear if it hung by one end. "
        "At 1 it barely holds, and at 100 little will break it",
        default=GLUE_STRENGTH,
        min=0.001,
        soft_max=100,
        max=1e9,
        step=100,
        precision=1,
    )
    gap: FloatProperty(
        name="Gap",
        description="The widest gap between two shards that is bridged. At 0 it suits their size",
        subtype="DISTANCE",
        min=0,
        max=1e6,
        step=0.1,
        precision=3,
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _poll_props(cls, context)

    def features(self, _context: Context) -> Features:
        return ()

    def draw(self, _context: Context) -> None:
        layout = enable_property_split(self.layout)
        layout.prop(self, "strength")
        draw_auto_property(layout, self, "gap")

    def start(self, context: Context) -> Steps["JointResult"]:
        chosen = context.selected_objects
        return jobs.physics.joining.gluing.glue(context.scene, chosen, self.strength, self.gap)

    def finish(self, _context: Context, result: "JointResult") -> bool:
        return _report_joints(self, result)


class SelectJoints(PlainOperator):
    """Select the joints of the selected props"""

    bl_idname = "hitscan.select_joints"
    bl_label = "Select Joints"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_selection(cls, context)

    def run(self, context: Context) -> bool:
        joints = joint_objects.joints_of(context.scene, context.selected_objects)
        if count := joint_objects.select_only(joints):
            self.report_summary(f"selected {format_count(count, 'joint')}")
        else:
            self.report_warnings([f"these props have no {'visible ' * bool(joints)}joints"])
        return bool(count)


class RemoveJoints(PlainOperator):
    """Remove the selected joints, and the joints of the selected props"""

    bl_idname = "hitscan.remove_joints"
    bl_label = "Remove Joints"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _poll_props(cls, context)

    def run(self, context: Context) -> bool:
        if not (joints := joint_objects.joints_of(context.scene, context.selected_objects)):
            self.report_warnings(["these props have no joints"])
            return False
        count, warnings = joint_objects.remove_joints(context.scene, joints)
        self.report_summary(f"removed {format_count(count, 'joint')}", warnings)
        return bool(count)


class ZeroJoints(PlainOperator):
    """Count the selected joints' limits from where the props now stand, and not from where they
    stood before a Drop"""

    bl_idname = "hitscan.zero_joints"
    bl_label = "Set Zero Here"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _poll_props(cls, context)

    def run(self, context: Context) -> bool:
        joints = joint_objects.joints_of(context.scene, context.selected_objects)
        count = joint_objects.zero_joints(joints)
        done = f"set the zero of {format_count(count, 'joint')}"
        self.report_summary(done if count else "these joints are at their zero already")
        return bool(count)


class AddJointMenu(Menu):
    """Join the selected props to the one that holds them, or a single prop to the world"""

    bl_idname = "HITSCAN_MT_add_joint"
    bl_label = "Add Joint"

    def draw(self, _context: Context) -> None:
        icon: Any
        self.layout.operator_context = "INVOKE_REGION_WIN"
        for kind, label, _, icon, _ in KINDS:
            self.layout.operator(AddJoint.bl_idname, text=label, icon=icon).kind = kind


CLASSES = (AddJoint, ChainProps, GlueProps, SelectJoints, RemoveJoints, ZeroJoints, AddJointMenu)
