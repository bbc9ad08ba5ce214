"""Operators that fit, adopt and remove colliders, and that colour their wireframes."""

from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, UILayout

from ... import jobs
from ...errors import InputError
from ...jobs.common.features import Features
from ...scene.colliders.ownership import colliders_of
from ...scene.colliders.properties import DETAILS, METHODS, budget_after, fit_properties
from ...scene.common.roles import is_collider
from ...scene.common.units import metres_per_unit
from ...steps import Steps
from ...wording import format_count
from ..common.background import BackgroundOperator
from ..common.formatting import format_length
from ..common.layouts import draw_auto_property, enable_property_split
from ..common.operators import PlainOperator, poll_object_mode, poll_selection

if TYPE_CHECKING:
    from ...jobs.colliders.conversion import ConversionResult, FitOptions
    from ...scene.colliders.imported.adoption import AdoptionResult

_FIT_PROPERTIES = fit_properties("SKIP_SAVE")


def draw_fit_settings(layout: UILayout, settings: Any, shape: str | None = None) -> None:
    """Draw the fit settings that apply to the fitting method `shape`.

    If `shape` is None, draw those of every method except voxels. Detail is then left out, since
    the panel has it beside the button.
    """
    is_rig = settings.per == "BONE"
    is_compound = shape in {None, "AUTO", "THOROUGH"} and not is_rig
    is_auto = shape in {None, "AUTO"} and not is_rig
    shown = {
        "detail": is_auto and shape is not None,
        "stairs": is_auto,
        "per": True,
        "tolerance": is_compound,
        "max_shapes": is_compound,
        "max_vertices": is_compound or shape in {None, "HULL"},
        "dop": shape in {None, "DOP"},
        "min_size": is_rig,
        "cell_size": shape == "VOXELS",
        "solid": shape == "VOXELS",
        "adopt": not is_rig and shape != "VOXELS",
    }
    for name in filter(shown.get, shown):
        if name == "tolerance":
            draw_auto_property(layout, settings, name)
        else:
            row = layout.row()
            row.active = name != "stairs" or settings.detail == "SIMPLE"
            row.prop(settings, name)


def _conversion_summary(context: Context, conversion: "ConversionResult") -> str:
    """Return a report of how many colliders were made, adopted and kept, and of the worst
    errors.
    """
    scene, fits = context.scene, conversion.fits
    counts = {
        "made": len(conversion.colliders),
        "adopted": len(conversion.adopted),
        "kept": sum(each.kept for each in fits),
    }
    phrases = [
        f"{verb} {format_count(amount, 'collider')}" for verb, amount in counts.items() if amount
    ]
    if conversion.shared:
        phrases.append(f"shared them with {format_count(conversion.shared, 'linked duplicate')}")
    if conversion.removed:
        phrases.append(f"removed {format_count(conversion.removed, 'collider')} from the skin")
    if conversion.skins:
        skins = format_count(conversion.skins, "skinned mesh", "skinned meshes")
        phrases.append(f"left {skins} to the hitboxes")
    if not fits:
        return ", ".join(phrases)
    stick_out, stand_off = (
        format_length(
            scene, max(getattr(each.error, name) for each in fits) / metres_per_unit(scene)
        )
        for name in ("stick_out", "stand_off")
    )
    return f"{', '.join(phrases)}: the mesh sticks out {stick_out}, and they stand off {stand_off}"


class ConvertToColliders(BackgroundOperator["ConversionResult"]):
    """Fit collision shapes to the selection. Those made or changed by hand are kept"""

    bl_idname = "hitscan.convert_to_colliders"
    bl_label = "Convert to Colliders"
    bl_options = {"REGISTER", "UNDO"}

    # A script may give any of the panel's settings; the rest are the scene's.
    __annotations__ = {
        "shape": EnumProperty(
            name="Shape", description="What to fit", items=METHODS, options={"SKIP_SAVE"}
        ),
        **_FIT_PROPERTIES,
        "fitted": StringProperty(
            name="Fitted",
            description="The objects to fit again for Adjust Last Operation, by session id",
            options={"HIDDEN", "SKIP_SAVE"},
        ),
        "last_detail": EnumProperty(
            name="Last Detail",
            description="The detail before Adjust Last Operation, which Max Shapes follows from",
            items=DETAILS,
            options={"HIDDEN", "SKIP_SAVE"},
        ),
    }

    @classmethod
    def poll(cls, context: Context) -> bool:
        return context.mode == "EDIT_MESH" or poll_selection(cls, context)

    def draw(self, _context: Context) -> None:
        enable_property_split(self.layout).prop(self, "shape")
        draw_fit_settings(self.layout, self, self.properties.shape)

    def _fit_options(self, context: Context) -> "FitOptions":
        """Return the fitting job's options, in metres, from the operator's properties.

        Each property that the caller did not set is first filled in from the scene's settings.
        A script's call keeps the detail Balanced, though, until the scene's has been chosen.
        A mesh that hitboxes cover is fitted only if it is the one object, and a shape is named.
        """
        properties, stored = self.properties, context.scene.hitscan.fit
        values = {name: getattr(stored, name) for name in _FIT_PROPERTIES}
        if not self.options.is_invoke:
            values["detail"] = stored.chosen_detail
        if properties.is_property_set("detail"):
            values["max_shapes"] = budget_after(stored.max_shapes, stored.detail, properties.detail)
        for name, value in values.items():
            if not properties.is_property_set(name):
                setattr(properties, name, value)
        if properties.is_property_set("last_detail"):
            details = properties.last_detail, properties.detail
            properties.max_shapes = budget_after(properties.max_shapes, *details)
        properties.last_detail = properties.detail
        return jobs.colliders.conversion.options_from(
            properties,
            metres_per_unit(context.scene),
            adopt=properties.adopt,
            keeps_chosen_shapes=not properties.is_property_set("shape"),
            skips_skins=len(properties.fitted.split()) > 1
            or not properties.is_property_set("shape"),
        )

    def features(self, context: Context) -> Features:
        properties = self.properties
        per = (properties if properties.is_property_set("per") else context.scene.hitscan.fit).per
        return jobs.colliders.features.for_fitting(properties.shape.lower(), per.lower())

    def start(self, context: Context) -> Steps["ConversionResult"]:
        """Return the steps that fit the selected or edited objects, the active one first.

        Adjust Last Operation is refused for the Thorough method, which takes minutes.
        """
        is_redo = self.options.is_repeat or self.options.is_repeat_last
        if is_redo and self.properties.shape == "THOROUGH":
            raise InputError("Thorough takes minutes: start it from the Colliders panel")
        is_editing = context.mode == "EDIT_MESH"
        objects = context.objects_in_mode if is_editing else context.selected_objects
        active_first = sorted(objects, key=lambda each: each != context.active_object)
        if self.options.is_repeat and not is_editing:  # the selection may have changed meanwhile
            by_id = {str(each.session_uid): each for each in context.scene.objects}
            active_first = [*filter(None, map(by_id.get, self.properties.fitted.split()))]
        self.properties.fitted = " ".join(str(each.session_uid) for each in active_first)
        return jobs.colliders.conversion.convert_in_steps(active_first, self._fit_options(context))

    def finish(self, context: Context, conversion: "ConversionResult") -> bool:
        if not (conversion.fits or conversion.adopted):
            kept = "the chosen shapes are kept: to replace them, choose a shape from the menu"
            if conversion.skins and conversion.skins == conversion.skipped:
                kept = "the character collides as its hitboxes: to fit them again, press Hitboxes"
            self.report_warnings(conversion.warnings or [kept] * bool(conversion.skipped))
            return False
        self.report_summary(_conversion_summary(context, conversion), conversion.warnings)
        return True


class AdoptColliders(BackgroundOperator["AdoptionResult"]):
    """Make colliders of UBX, USP, UCP and UCX meshes, Godot's suffixes and rigid bodies' shapes"""

    bl_idname = "hitscan.adopt_colliders"
    bl_label = "Adopt Colliders"
    bl_options = {"REGISTER", "UNDO"}

    selected_only: BoolProperty(
        name="Selected Only",
        description="Adopt for the selected objects alone, with their rigid bodies' convex hulls",
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        return poll_object_mode(cls, context)

    def features(self, _context: Context) -> Features:
        return jobs.colliders.features.ADOPTION

    def start(self, context: Context) -> Steps["AdoptionResult"]:
        objects = context.selected_objects if self.selected_only else None
        return jobs.colliders.conversion.adopt_in_steps(objects)

    def finish(self, _context: Context, adoption: "AdoptionResult") -> bool:
        if adoption.colliders:
            made = format_count(len(adoption.colliders), "collider")
            props = format_count(len(adoption.props), "prop")
            self.report_summary(f"adopted {made} for {props}", adoption.warnings)
        else:
            self.report_warnings(adoption.warnings or ["there is nothing to adopt"])
        return bool(adoption.colliders)


class RemoveColliders(PlainOperator):
    """Remove the colliders of the selected objects, which then collide as their meshes"""

    bl_idname = "hitscan.remove_colliders"
    bl_label = "Remove Colliders"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        if not poll_selection(cls, context):
            return False
        cls.poll_message_set("The selected objects have no colliders")
        return any(is_collider(each) or colliders_of(each) for each in context.selected_objects)

    def run(self, context: Context) -> bool:
        removed = jobs.colliders.conversion.remove(context.selected_objects)
        if removed:
            self.report_summary(f"removed {format_count(removed, 'collider')}")
        else:
            self.report_warnings(
                ["These colliders are linked from another file: remove them there"]
            )
        return bool(removed)


class ColorColliders(PlainOperator):
    """Have this viewport draw wireframes in their objects' colors, so that colliders stand out"""

    bl_idname = "hitscan.color_colliders"
    bl_label = "Color Colliders"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("This is for a 3D viewport")
        return getattr(context.space_data, "type", None) == "VIEW_3D"

    def run(self, context: Context) -> bool:
        shading = context.space_data.shading
        is_on = shading.wireframe_color_type == "OBJECT"
        shading.wireframe_color_type = "THEME" if is_on else "OBJECT"
        return True


CLASSES = (ConvertToColliders, AdoptColliders, RemoveColliders, ColorColliders)
