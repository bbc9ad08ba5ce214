"""Pieces that every panel shares."""

import re
import textwrap
from typing import Any

import bpy
from bpy.types import Context, UILayout

from . import compiling
from .wording import sentence

_MOST_MESSAGES = 5
_NO_BREAK = "\N{NO-BREAK SPACE}"
_LETTER_WIDTH, _MARGINS = 6.1, 78
"""In the interface's units: an average letter, and what a sidebar's tabs, borders and icon take."""


class SidebarPanel(bpy.types.Panel):
    """A panel in the sidebar's Hitscan tab."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Hitscan"


def main_button(layout: UILayout, operator: Any, icon: Any, **details: Any) -> Any:
    """The tall one that a panel begins with. Returns the operator's properties."""
    row = layout.row()
    row.scale_y = 1.3
    return row.operator(operator.bl_idname, icon=icon, **details)


def paragraph(layout: UILayout, context: Context, text: str, icon: Any = "INFO") -> None:
    """Text wrapped to the sidebar's width, beside an icon."""
    room = context.region.width / context.preferences.system.ui_scale - _MARGINS
    joined = re.sub(r"(?<=\d) (?=c?m²?\b)", _NO_BREAK, text)  # a number stays with its unit
    column = layout.column(align=True)
    column.scale_y = 0.8
    for index, line in enumerate(textwrap.wrap(joined, max(int(room / _LETTER_WIDTH), 12))):
        column.label(
            text=line.replace(_NO_BREAK, " "), icon="BLANK1" if index else icon, translate=False
        )


def messages(layout: UILayout, context: Context, texts: list[str], icon: Any) -> None:
    """The first few of some messages, and how many more there are."""
    for text in texts[:_MOST_MESSAGES]:
        paragraph(layout, context, sentence(text), icon)
    and_more(layout, len(texts) - _MOST_MESSAGES)


def and_more(layout: UILayout, left_out: int) -> None:
    """The end of a list that may have been cut short."""
    if left_out > 0:
        layout.label(text=f"and {left_out:,} more", icon="BLANK1")


def facts(layout: UILayout, rows: list[tuple[str, Any]]) -> None:
    """Captions and values, split as Blender's properties are. A list is a line for each axis."""
    column = layout.column(align=True)
    column.scale_y = 0.85
    for caption, value in rows:
        is_one = isinstance(value, str)
        captions, values = ([caption], [value]) if is_one else ([f"{caption} X", "Y", "Z"], value)
        for left_text, right_text in zip(captions, values, strict=True):
            split = column.split(factor=0.5)
            left = split.row()
            left.alignment = "RIGHT"
            left.label(text=left_text)
            split.label(text=right_text, translate=False)


def split_layout(layout: UILayout) -> UILayout:
    """The layout, with its properties' labels to their left."""
    layout.use_property_split, layout.use_property_decorate = True, False
    return layout


def named_choice(layout: UILayout, owner: Any, name: str, known: list[str]) -> None:
    """A property that holds the name of a channel or a profile, in red if there is none such."""
    row = layout.row()
    row.alert = getattr(owner, name).casefold() not in map(str.casefold, known)
    row.prop(owner, name)


def draw_shape(layout: UILayout, settings: Any) -> None:
    """A trace's shape, and the sizes that it has."""
    sizes = {"SPHERE": ["radius"], "CAPSULE": ["radius", "half_height"], "BOX": ["half_extents"]}
    for name in ["shape", *sizes.get(settings.shape, ())]:
        layout.prop(settings, name)


def compile_progress(layout: UILayout) -> None:
    """A bar, for as long as anything is being compiled."""
    if compiling.waiting:
        layout.progress(factor=compiling.share(), text=compiling.describe())
