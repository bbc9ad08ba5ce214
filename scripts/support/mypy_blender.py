"""A mypy plugin for what Blender's stubs cannot know: our properties, and a few dynamic types."""

from collections.abc import Callable

from mypy.plugin import AttributeContext, ClassDefContext, Plugin
from mypy.plugins.common import add_attribute_to_class
from mypy.types import AnyType, Type, TypeOfAny

_EXTENDED = {"bpy.types.Object", "bpy.types.Scene", "bpy.types.Material"}
_DYNAMIC = {"bpy.types.Object.data", "bpy.types.Context.space_data", "bpy.types.Mesh.attributes"}
_ANY = AnyType(TypeOfAny.explicit)


def _extend(context: ClassDefContext) -> None:
    if context.cls.fullname in _EXTENDED and "hitscan" not in context.cls.info.names:
        add_attribute_to_class(context.api, context.cls, "hitscan", _ANY)


class _BlenderPlugin(Plugin):
    def get_base_class_hook(self, fullname: str) -> Callable[[ClassDefContext], None] | None:
        return _extend if fullname == "bpy.types.ID" else None

    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        return (lambda _context: _ANY) if fullname in _DYNAMIC else None


def plugin(_version: str) -> type[Plugin]:
    """What mypy calls."""
    return _BlenderPlugin
