"""Listing the entries that Blender's menus would draw, without a window."""

from types import SimpleNamespace
from typing import NamedTuple

import bpy


class Entry(NamedTuple):
    """A menu entry that runs an operator."""

    path: tuple
    """The labels of the submenus that lead to the entry, and then its own."""
    operator: str
    properties: SimpleNamespace
    operator_context: str


def operator_type(idname):
    """Return an operator's RNA type. Raise KeyError if there is no such operator."""
    module, name = idname.split(".")
    return getattr(getattr(bpy.ops, module), name).get_rna_type()


class _Listing:
    """Takes the calls that a menu makes of its layout, and lists its entries."""

    def __init__(self, entries, path):
        self._entries, self._path = entries, path
        self.operator_context = "EXEC_REGION_WIN"  # as the Add menu has it

    def operator(self, idname, text="", **_details):
        label = text or operator_type(idname).name
        entry = Entry((*self._path, label), idname, SimpleNamespace(), self.operator_context)
        self._entries.append(entry)
        return entry.properties

    def operator_enum(self, idname, name):
        for item in operator_type(idname).properties[name].enum_items:
            setattr(self.operator(idname, item.name), name, item.identifier)

    def operator_menu_enum(self, idname, name, text):
        submenu = _Listing(self._entries, (*self._path, text))
        submenu.operator_context = self.operator_context
        submenu.operator_enum(idname, name)

    def menu(self, name, text="", **_details):
        menu = getattr(bpy.types, name)
        self._entries += entries_drawn_by(menu.draw, menu, (*self._path, text or menu.bl_label))

    def _same(self, *_arguments, **_details):
        return self

    row = column = menu_pie = separator = prop = _same


def entries_drawn_by(draw, menu=None, path=()):
    """Return the entries of a draw function, with those of its submenus."""
    entries = []
    owner = SimpleNamespace(layout=_Listing(entries, path))
    if hasattr(menu, "draw_entries"):
        owner.draw_entries = lambda *arguments: menu.draw_entries(owner, *arguments)
    draw(owner, bpy.context)
    return entries


def entries_added_to(name):
    """Return the entries that Hitscan has appended to one of Blender's menus."""
    functions = getattr(getattr(bpy.types, name).draw, "_draw_funcs", ())
    own = (each for each in functions if "hitscan." in each.__module__)
    return [entry for draw in own for entry in entries_drawn_by(draw)]


def commands():
    """Return the id of each of Hitscan's operators that is not internal."""
    operators = {name: getattr(bpy.ops.hitscan, name) for name in dir(bpy.ops.hitscan)}
    return {
        f"hitscan.{e}" for e, operator in operators.items() if "INTERNAL" not in operator.bl_options
    }
