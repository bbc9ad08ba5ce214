"""The Pick tool: hover to read the hit under the cursor, click to select its object."""

import itertools
from collections import Counter
from typing import TYPE_CHECKING, Any

import bpy
import gpu
from bpy.props import BoolProperty
from bpy.types import Context, Event
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Matrix, Vector

from ... import jobs
from ...jobs.common.features import Features
from ..common import compiling, drawing
from ..common.formatting import format_direction, format_length, format_position
from ..common.operators import JobOperator

if TYPE_CHECKING:
    from ...jobs.common.picking import PickResult

_NORMAL_PIXELS = 60
"""The length on screen of a hit's normal when it is seen from the side, in interface units."""


class PickObject(JobOperator):
    """Select the object under the cursor, as a trace finds it"""

    bl_idname = "hitscan.pick"
    bl_label = "Pick"
    bl_options = {"UNDO", "INTERNAL"}

    complex: BoolProperty(
        name="Complex", description="Hit the visible meshes, even of objects that have colliders"
    )
    toggle: BoolProperty(
        name="Toggle",
        description="Add to the selection, or take the active object out of it",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Pick works in the 3D viewport, in Object Mode")
        return context.mode == "OBJECT" and context.region_data is not None

    def features(self, _context: Context) -> Features:
        return jobs.common.features.WORLD

    def invoke(self, context: Context, event: Event) -> set[Any]:
        self._pixel = event.mouse_region_x + 0.5, event.mouse_region_y + 0.5
        return super().invoke(context, event)

    def run(self, context: Context) -> bool:
        if not hasattr(self, "_pixel"):
            self.report_warnings(
                ["Pick needs the mouse; in a script, use scene.hitscan.world().trace()"]
            )
            return False
        picked = jobs.common.picking.pick(context, *self._pixel, complex=self.complex)
        jobs.common.picking.select(context, picked.owner if picked else None, toggle=self.toggle)
        return True


def card_rows(scene: bpy.types.Scene, picked: "PickResult") -> list[tuple[str, str]]:
    """Return the (caption, value) rows that describe a picked hit in the card beside the cursor."""
    hit, rows = picked.hit, [("Object", picked.owner.name)]
    if hit.component != hit.object:
        rows.append(("Component", f"{hit.component}"))
    if hit.item >= 0:
        rows.append(("Instance", f"{hit.item}"))
    if hit.face_index >= 0:
        rows.append(("Face", f"{hit.face_index}" + (" (back)" if hit.back_face else "")))
    if bone := hit.hit_bone_name:
        rows.append(("Bone", bone))
    return [
        *rows,
        ("Point", ",  ".join(format_position(scene, picked.point))),
        ("Normal", ",  ".join(format_direction(hit.normal))),
        ("Distance", format_length(scene, picked.distance)),
    ]


def _draw_hit(context: Context, picked: "PickResult", x: float, y: float) -> None:
    """Highlight the picked face and draw its normal. (x, y) is the hit's pixel in the region."""
    region, view = context.region, context.region_data
    triangles = [[tuple(corner) for corner in each] for each in picked.triangles.tolist()]
    edge_counts = Counter(
        frozenset(side) for each in triangles for side in itertools.combinations(each, 2)
    )
    outline = [
        corner
        for side, uses in edge_counts.items()
        if (uses, len(side)) == (1, 2)
        for corner in side
    ]
    point = Vector(picked.point.tolist())
    step = location_3d_to_region_2d(region, view, point + view.view_rotation @ Vector((1, 0, 0)))
    pixels_per_unit = (step - Vector((x, y))).length if step else 0
    normal_length = _NORMAL_PIXELS * drawing.ui_scale() / (pixels_per_unit or 1)
    tip = point + Vector(picked.hit.normal.tolist()) * normal_length

    # A paint cursor draws over the whole window, so map the projection onto the region.
    width, height = gpu.state.viewport_get()[2:]
    region_to_window = Matrix.Diagonal((region.width / width, region.height / height, 0, 1))
    region_to_window.translation = (
        (2 * region.x + region.width) / width - 1,
        (2 * region.y + region.height) / height - 1,
        0,
    )
    with gpu.matrix.push_pop(), gpu.matrix.push_pop_projection(), drawing.alpha_blending():
        gpu.matrix.load_projection_matrix(region_to_window @ view.window_matrix)
        gpu.matrix.load_matrix(view.view_matrix)
        if triangles:
            corners = [*itertools.chain(*triangles)]
            drawing.draw_triangles(corners, drawing.with_alpha(drawing.HIGHLIGHT_COLOUR, 0.3))
            drawing.draw_lines(drawing.line_batch(outline), drawing.HIGHLIGHT_COLOUR, 2)
        drawing.draw_lines(drawing.line_batch([point, tip]), drawing.NORMAL_COLOUR, 2.5)


class PickTool(bpy.types.WorkSpaceTool):
    """The Pick tool's entry in the 3D viewport's toolbar."""

    bl_space_type = "VIEW_3D"
    bl_context_mode = "OBJECT"
    bl_idname = "hitscan.pick_tool"
    bl_label = "Pick"
    bl_description = "Show what a trace from the eye hits under the cursor. Click to select it"
    bl_icon = "ops.paint.weight_sample"
    bl_cursor = "CROSSHAIR"
    bl_keymap = (
        (PickObject.bl_idname, {"type": "LEFTMOUSE", "value": "PRESS"}, None),
        (
            PickObject.bl_idname,
            {"type": "LEFTMOUSE", "value": "PRESS", "shift": True},
            {"properties": [("toggle", True)]},
        ),
    )

    @staticmethod
    def draw_settings(_context: Context, layout: bpy.types.UILayout, tool: Any) -> None:
        layout.prop(tool.operator_properties(PickObject.bl_idname), "complex")

    @staticmethod
    def draw_cursor(context: Context, tool: Any, pixel: tuple[int, int]) -> None:
        """Draw the hit under the cursor. Each redraw traces again, so it is never stale."""
        region = context.region
        if context.region_data is None:
            return
        if not compiling.can_draw(jobs.common.features.WORLD):
            compiling.draw_notice(context, pixel)
            return
        x, y = pixel[0] - region.x + 0.5, pixel[1] - region.y + 0.5
        options = tool.operator_properties(PickObject.bl_idname)
        if picked := jobs.common.picking.pick(context, x, y, complex=options.complex):
            _draw_hit(context, picked, x, y)
            up = context.region_data.view_rotation @ Vector((0, 1, 0))
            above = float(picked.hit.normal @ up[:]) < 0  # Keep the card clear of the normal.
            drawing.draw_card(context, card_rows(context.scene, picked), pixel, above=above)


CLASSES = (PickObject,)
