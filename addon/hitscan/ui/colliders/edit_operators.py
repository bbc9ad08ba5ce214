"""Operators that add, merge, change, mirror and copy colliders."""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ... import jobs
from ...defaults import DEFAULT_MAX_VERTICES, MIN_HULL_VERTICES
from ...scene.colliders.ownership import colliders_of
from ...scene.colliders.size_properties import DIMENSIONS_BY_KIND, dimension_properties
from ...scene.common.roles import is_collider
from ...scene.properties import SHAPES
from ...wording import format_count
from ..channels.operators import active_prop
from ..common.layouts import enable_property_split
from ..common.operators import PlainOperator, poll_object_mode, poll_selection

PRIMITIVES = tuple(each for each in SHAPES if each[0] in {"BOX", "SPHERE", "CAPSULE", "CYLINDER"})
"""The enum items for the shapes that can be added."""

_AXES = tuple((name, name, f"Along {name}") for name in "XYZ")
_HAVE_AXES = {"CAPSULE", "CYLINDER"}
_DIMENSIONS = dimension_properties(options={"SKIP_SAVE"})


def _axis_property(description: str) -> Any:
    items = (("AUTO", "Auto", "Along whichever direction suits it"), *_AXES)
    return EnumProperty(name="Axis", description=description, items=items, options={"SKIP_SAVE"})


def _axis_index(axis: str) -> int | None:
    """Return 0, 1 or 2 for "X", "Y" or "Z", and None for "AUTO"."""
    return None if axis == "AUTO" else "XYZ".index(axis)


def active_first(context: Context) -> list[Object]:
    """Return the selected objects, with the active one first if it is among them."""
    active = context.view_layer.objects.active
    return sorted(context.selected_objects, key=lambda each: each != active)


class EditOperator(PlainOperator):
    """The base of operators on the selected colliders, or on all those of a selected prop."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_selection(cls, context):
            return False
        cls.poll_message_set("Select colliders, or props that have some")
        return any(is_collider(each) or colliders_of(each) for each in context.selected_objects)


class AddCollider(PlainOperator):
    """Add a shape around the active prop or, in Edit Mode, around its selected faces"""

    bl_idname = "hitscan.add_collider"
    bl_label = "Add Collider"
    bl_options = {"REGISTER", "UNDO"}

    __annotations__ = {
        "shape": EnumProperty(name="Shape", description="What to add", items=PRIMITIVES),
        "axis": _axis_property("Which of the prop's axes the shape lies along"),
        **_DIMENSIONS,
        "sized_for": StringProperty(
            name="Sized For",
            description="The shape and axis that the dimensions were measured for",
            options={"HIDDEN", "SKIP_SAVE"},
        ),
    }

    @classmethod
    def poll(cls, context: Context) -> bool:
        if context.mode != "EDIT_MESH" and not poll_selection(cls, context):
            return False
        cls.poll_message_set("Click the prop that is to get a collider")
        prop = active_prop(context)
        return prop is not None and prop.type not in {"CAMERA", "LIGHT"}

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        shape = properties.shape.lower() if properties.is_property_set("shape") else "shape"
        return f"Add a {shape} around the active prop or, in Edit Mode, around its selected faces"

    def draw(self, _context: Context) -> None:
        layout, shape = enable_property_split(self.layout), self.properties.shape
        layout.prop(self, "shape")
        if shape in _HAVE_AXES:
            layout.row().prop(self, "axis", expand=True)
        for name in DIMENSIONS_BY_KIND[shape]:
            layout.prop(self, name)

    def run(self, context: Context) -> bool:
        """Add the shape with the dimensions that are set, and then show all that it has.

        When Adjust Last Operation changes the shape or its axis, they are measured afresh.
        """
        properties, prop = self.properties, active_prop(context)
        choice, names = (
            f"{properties.shape} {properties.axis}",
            DIMENSIONS_BY_KIND[properties.shape],
        )
        is_current = properties.sized_for in {"", choice}
        given = {e: getattr(properties, e) for e in names if properties.is_property_set(e)}
        collider = jobs.colliders.adding.add(
            prop, properties.shape, _axis_index(properties.axis), **(given if is_current else {})
        )
        properties.sized_for = choice
        for name in names:
            setattr(properties, name, getattr(collider, f"hitscan_{name}"))
        self.report_summary(f"added a {properties.shape.lower()} to '{prop.name}'")
        return True


class MergeColliders(EditOperator):
    """Merge the selected colliders of a prop into one. It keeps the settings of the active one"""

    bl_idname = "hitscan.merge_colliders"
    bl_label = "Merge Colliders"

    shape: EnumProperty(
        name="Shape",
        description="What to merge them into",
        items=(
            ("HULL", "Convex Hull", "The tightest shape with no hollows", "MESH_ICOSPHERE", 0),
            ("BOX", "Box", "The tightest box, turned to fit", "MESH_CUBE", 1),
        ),
    )
    max_vertices: IntProperty(
        name="Max Vertices",
        description="The most vertices in the hull. By default it is the scene's setting",
        default=DEFAULT_MAX_VERTICES,
        min=MIN_HULL_VERTICES,
        soft_max=255,
        options={"SKIP_SAVE"},
    )

    def draw(self, _context: Context) -> None:
        enable_property_split(self.layout).prop(self, "shape")
        row = self.layout.row()
        row.active = self.shape == "HULL"
        row.prop(self, "max_vertices")

    def run(self, context: Context) -> bool:
        if not self.properties.is_property_set("max_vertices"):
            self.max_vertices = context.scene.hitscan.fit.max_vertices
        done = jobs.colliders.editing.merge(active_first(context), self.shape, self.max_vertices)
        plural = "boxes" if self.shape == "BOX" else ""
        merged = format_count(len(done.colliders), self.shape.lower(), plural)
        self.report_summary(f"merged {done.sources:,} colliders into {merged}", done.warnings)
        return True


class ChangeColliderShape(EditOperator):
    """Change the selected colliders to another kind of shape, in the same place"""

    bl_idname = "hitscan.change_collider_shape"
    bl_label = "Change Collider Shape"

    shape: EnumProperty(
        name="Shape",
        description="What to change them to",
        items=[each for each in SHAPES if each[0] != "VOXELS"],
    )
    axis: _axis_property("Which of the old shape's own axes the new one lies along")

    def draw(self, _context: Context) -> None:
        enable_property_split(self.layout).prop(self, "shape")
        row = self.layout.row()
        row.active = self.shape in _HAVE_AXES
        row.prop(self, "axis", expand=True)

    def run(self, context: Context) -> bool:
        budget = context.scene.hitscan.fit.max_vertices
        done = jobs.colliders.editing.change_shape(
            active_first(context), self.shape, _axis_index(self.axis), budget
        )
        changed = f"changed {format_count(len(done.colliders), 'collider')}"
        self.report_summary(
            changed if done.colliders else "the colliders already have that shape", done.warnings
        )
        return True  # even so, or Adjust Last Operation would not offer another shape


class MirrorColliders(EditOperator):
    """Add the mirror image of the selected colliders, along one of their prop's own axes"""

    bl_idname = "hitscan.mirror_colliders"
    bl_label = "Mirror Colliders"

    axis: EnumProperty(name="Axis", description="The prop's axis to mirror along", items=_AXES)
    center: EnumProperty(
        name="Center",
        description="Where the mirror stands",
        items=(
            ("ORIGIN", "Origin", "At the prop's origin, as for a Mirror modifier"),
            ("BOUNDS", "Bounds", "In the middle of the prop's bounds"),
        ),
    )
    keep_original: BoolProperty(
        name="Keep Original",
        description="Add the mirror images as new colliders. Otherwise flip the colliders",
        default=True,
    )

    def draw(self, _context: Context) -> None:
        layout = enable_property_split(self.layout)
        for name in ("axis", "center"):
            layout.row().prop(self, name, expand=True)
        layout.prop(self, "keep_original")

    def run(self, context: Context) -> bool:
        done = jobs.colliders.copying.mirror(
            active_first(context),
            "XYZ".index(self.axis),
            keep_original=self.keep_original,
            about_bounds=self.center == "BOUNDS",
        )
        summary = f"mirrored {format_count(len(done.colliders), 'collider')}"
        self.report_summary(summary, done.warnings)
        return True  # even with none, or Adjust Last Operation would not offer another axis


class CopyColliders(PlainOperator):
    """Copy the active prop's colliders to the other selected props"""

    bl_idname = "hitscan.copy_colliders"
    bl_label = "Copy Colliders to Selected"
    bl_options = {"REGISTER", "UNDO"}

    replace: BoolProperty(
        name="Replace", description="Remove the colliders that the other props have", default=True
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_object_mode(cls, context):
            return False
        cls.poll_message_set("Select the props to copy to, and then one that has colliders")
        source = active_prop(context)
        return bool(source and colliders_of(source)) and any(
            (each.parent if is_collider(each) else each) != source
            for each in context.selected_objects
        )

    def run(self, context: Context) -> bool:
        done = jobs.colliders.copying.copy_to_props(
            context.view_layer.objects.active, context.selected_objects, replace=self.replace
        )
        copied = format_count(len(done.colliders), "collider")
        self.report_summary(
            f"copied {copied} to {format_count(done.sources, 'prop')}", done.warnings
        )
        return True


CLASSES = (AddCollider, MergeColliders, ChangeColliderShape, MirrorColliders, CopyColliders)
