"""Notes: text in a panel that takes the same room whatever it says, so that nothing below moves."""

import textwrap
from typing import Any

from bpy.props import StringProperty
from bpy.types import Context, Event, Operator, UILayout

from ...formats.messages import fold_repeats
from .formatting import as_sentence
from .layouts import draw_lines, wrap_to_region

_POPUP_WIDTH, _POPUP_LETTERS = 420, 68
"""The width of the pop-up that shows a whole note, in interface units and in letters."""
_MAX_POPUP_MESSAGES = 12


class ShowNote(Operator):
    """Show the whole text"""

    bl_idname = "wm.hitscan_show_note"
    bl_label = "Read More"
    bl_options = {"INTERNAL"}

    text: StringProperty(name="Text", description="A message on each line", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        return str(properties.text).removesuffix(".")

    def invoke(self, context: Context, _event: Event) -> set[Any]:
        return context.window_manager.invoke_popup(self, width=_POPUP_WIDTH)

    def execute(self, _context: Context) -> set[Any]:
        return {"FINISHED"}

    def draw(self, _context: Context) -> None:
        for message in self.text.splitlines():
            draw_lines(self.layout, textwrap.wrap(message, _POPUP_LETTERS), "DOT")


def draw_note(
    layout: UILayout, context: Context, *messages: str, icon: Any = "INFO", lines: int = 2
) -> None:
    """Draw messages as sentences on exactly `lines` lines, which are blank if there is no message.

    Text that does not fit is cut short, and the note's icon becomes a button that shows it all.
    """
    sentences = [as_sentence(each) for each in fold_repeats(filter(None, messages))]
    if (omitted := len(sentences) - _MAX_POPUP_MESSAGES) > 0:
        sentences[_MAX_POPUP_MESSAGES:] = [f"And {omitted:,} more."]
    wrapped = [line for each in sentences for line in wrap_to_region(context, each)]
    shown = (wrapped + [""] * lines)[:lines]
    if is_cut := len(wrapped) > lines:
        shown[-1] = f"{shown[-1].rstrip('.,:;')}…"
    row = layout.row(align=True)
    margin, text = row.column(align=True), row.column(align=True)
    margin.scale_y = text.scale_y = 0.8
    if is_cut:
        margin.operator(ShowNote.bl_idname, text="", icon=icon).text = "\n".join(sentences)
    else:
        margin.label(text="", icon=icon if wrapped else "BLANK1")
    for line in shown:
        text.label(text=line or " ", translate=False)


CLASSES = (ShowNote,)
