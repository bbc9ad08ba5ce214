"""The base class of the sidebar's panels, and the layout helpers that they share."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Context, UILayout

from ...formats.messages import fold_repeats
from . import compiling
from .formatting import as_sentence

NO_VALUE = "\N{EN DASH}"
"""The text of a read-only row that has no value at present."""

_MAX_MESSAGES = 5
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_LETTER_WIDTH = 6.1
"""The width of an average letter, in interface units."""
_MARGIN_WIDTH = 78
"""The width that a sidebar's tabs, borders and one icon take up, in interface units."""
_LABEL_FRACTION = 0.4
"""The part of a row that Blender's split layout gives to a property's label."""


class SidebarPanel(bpy.types.Panel):
    """The base of panels in the Hitscan tab of the 3D viewport's sidebar."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Hitscan"


def draw_main_button(layout: UILayout, operator: Any, icon: Any, **details: Any) -> Any:
    """Draw the tall button at the top of a panel, and return its operator properties.

    `operator` is the operator's class, and the keyword arguments go to `UILayout.operator`.
    """
    row = layout.row()
    row.scale_y = 1.3
    return row.operator(operator.bl_idname, icon=icon, **details)


def wrap_to_region(context: Context, text: str) -> list[str]:
    """Return the lines into which `text` breaks, beside an icon, at the region's width."""
    available_width = context.region.width / context.preferences.system.ui_scale - _MARGIN_WIDTH
    joined = re.sub(r"(?<=\d) (?=c?m²?\b)", _NO_BREAK_SPACE, text)  # a number stays with its unit
    lines = textwrap.wrap(joined, max(int(available_width / _LETTER_WIDTH), 12))
    return [each.replace(_NO_BREAK_SPACE, " ") for each in lines]


def draw_lines(layout: UILayout, lines: list[str], icon: Any) -> None:
    """Draw the lines of a paragraph close together, with `icon` beside the first."""
    column = layout.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(lines):
        column.label(text=line, icon="BLANK1" if index else icon, translate=False)


def draw_paragraph(layout: UILayout, context: Context, text: str, icon: Any = "INFO") -> None:
    """Draw `text` as labels wrapped to the region's width, with `icon` beside the first line."""
    draw_lines(layout, wrap_to_region(context, text), icon)


def draw_messages(layout: UILayout, context: Context, texts: list[str], icon: Any) -> None:
    """Draw the first few of `texts` as paragraphs, with repeats folded, and count the rest."""
    texts = fold_repeats(texts)
    for text in texts[:_MAX_MESSAGES]:
        draw_paragraph(layout, context, as_sentence(text), icon)
    draw_omitted_count(layout, len(texts) - _MAX_MESSAGES)


def draw_omitted_count(layout: UILayout, omitted: int) -> None:
    """Draw an "and N more" label under a truncated list, unless `omitted` is zero or less."""
    if omitted > 0:
        layout.label(text=f"and {omitted:,} more", icon="BLANK1")


def draw_value_rows(layout: UILayout, rows: list[tuple[str, Any]]) -> None:
    """Draw read-only (caption, value) rows, aligned like Blender's split properties.

    A value is a string, or a list of three strings that is drawn as X, Y and Z rows.
    """
    column = layout.column(align=True)
    column.scale_y = 0.85
    for caption, value in rows:
        is_scalar = isinstance(value, str)
        captions, values = (
            ([caption], [value]) if is_scalar else ([f"{caption} X", "Y", "Z"], value)
        )
        for left_text, right_text in zip(captions, values, strict=True):
            split = column.split(factor=0.5)
            left = split.row()
            left.alignment = "RIGHT"
            left.label(text=left_text)
            split.label(text=right_text, translate=False)


def draw_fixed_rows(layout: UILayout, captions: Sequence[str], values: Sequence[str] = ()) -> None:
    """Draw a read-only row for each caption, even if there are no `values` to show yet."""
    column = layout.column()
    column.active = bool(values)
    draw_value_rows(column, [*zip(captions, values or [NO_VALUE] * len(captions), strict=True)])


def enable_property_split(layout: UILayout) -> UILayout:
    """Make `layout` draw labels to the left of properties, without decorators, and return it."""
    layout.use_property_split, layout.use_property_decorate = True, False
    return layout


def split_column(layout: UILayout, *, enabled: bool = True, align: bool = False) -> UILayout:
    """Return a new column with split labels, which is greyed out and locked unless `enabled`."""
    column = enable_property_split(layout.column(align=align))
    column.enabled = enabled
    return column


def labelled_row(layout: UILayout, text: str) -> UILayout:
    """Draw a label where Blender's split layout has it, and return the row to its right."""
    split = layout.split(factor=_LABEL_FRACTION, align=True)
    split.use_property_split = False
    label = split.row()
    label.alignment = "RIGHT"
    label.label(text=text)
    return split.row(align=True)


def draw_auto_property(
    layout: UILayout, owner: Any, name: str, *, text: str = "", at_zero: str = "Auto"
) -> None:
    """Draw a number for which 0 has a meaning of its own. At 0, its field says `at_zero`.

    The label is `text`, or else the property's name. `owner` is a group of settings or an operator.
    """
    properties = getattr(owner, "properties", owner)
    row = labelled_row(layout, text or properties.bl_rna.properties[name].name)
    row.prop(properties, name, text="" if getattr(properties, name) else at_zero)


def draw_name_property(layout: UILayout, owner: Any, name: str, known: list[str]) -> None:
    """Draw the property `name` of `owner`, which holds the name of a channel or a profile.

    The field is red if its value is not among `known`, ignoring case.
    """
    row = layout.row()
    row.alert = getattr(owner, name).casefold() not in map(str.casefold, known)
    row.prop(owner, name)


def draw_trace_shape(layout: UILayout, settings: Any) -> None:
    """Draw the `shape` property of a trace's settings, and the sizes that apply to that shape."""
    sizes = {"SPHERE": ["radius"], "CAPSULE": ["radius", "half_height"], "BOX": ["half_extents"]}
    for name in ["shape", *sizes.get(settings.shape, ())]:
        layout.prop(settings, name)


def draw_compile_progress(layout: UILayout) -> None:
    """Draw a progress bar if any kernels are being compiled."""
    if compiling.waiting:
        layout.progress(
            factor=compiling.progress_fraction(), text=compiling.compile_progress_text()
        )
