"""The base class of Hitscan's menus."""

from bpy.types import Context, Menu, UILayout


def invoking(layout: UILayout) -> UILayout:
    """Have a menu's entries invoke their operators in the viewport, and return its layout.

    Some of Blender's menus execute theirs, and a job would then show no progress and ignore Esc.
    """
    layout.operator_context = "INVOKE_REGION_WIN"
    return layout


class CommandMenu(Menu):
    """The base of menus whose entries invoke operators."""

    def draw_entries(self, layout: UILayout, context: Context) -> None:
        """Draw the menu's entries."""
        raise NotImplementedError

    def draw(self, context: Context) -> None:
        """Draw the entries, so that each invokes its operator."""
        self.draw_entries(invoking(self.layout), context)
