"""A mypy plugin for what annotations cannot say.

It adds `.hitscan` to the Blender types that Hitscan extends, loosens a few attributes whose type
Blender decides at run time, and checks the field names by which a `RecordArray` is indexed.
"""

from collections.abc import Callable

from mypy.nodes import StrExpr
from mypy.plugin import AttributeContext, ClassDefContext, MethodContext, Plugin
from mypy.plugins.common import add_attribute_to_class
from mypy.types import AnyType, Instance, Type, TypeOfAny, get_proper_type

_EXTENDED = {"bpy.types.Object", "bpy.types.Scene", "bpy.types.Material"}
_DYNAMIC = {"bpy.types.Object.data", "bpy.types.Context.space_data", "bpy.types.Mesh.attributes"}
_RECORD_ARRAY = "hitscan.core.runtime.records.RecordArray"
_RECORD = "hitscan.core.runtime.records.ResultRecord"
_ANY = AnyType(TypeOfAny.explicit)


def _add_hitscan_property(context: ClassDefContext) -> None:
    """Declare `.hitscan` on a Blender class, if it is one that Hitscan extends."""
    if context.cls.fullname in _EXTENDED and "hitscan" not in context.cls.info.names:
        add_attribute_to_class(context.api, context.cls, "hitscan", _ANY)


def _check_field(context: MethodContext) -> Type:
    """Report a literal key that names no field of the record, or record array, that it indexes."""
    record, key = context.type, context.args[0][0]
    if isinstance(record, Instance) and record.type.has_base(_RECORD_ARRAY):
        record = get_proper_type(record.args[0])
    is_record = isinstance(record, Instance) and record.type.has_base(_RECORD)
    if is_record and isinstance(key, StrExpr) and key.value not in record.type.names:
        context.api.fail(f'"{record.type.name}" has no field "{key.value}"', key)
    return context.default_return_type


def _index_records(context: MethodContext) -> Type:
    """Return the type of `records[key]`: a column, some of the records, or one record."""
    one_record = _check_field(context)
    key = get_proper_type(context.arg_types[0][0])
    if not isinstance(key, Instance):
        return one_record
    if key.type.has_base("builtins.str"):
        return context.type.type.bases[0]
    selections = "builtins.slice", "builtins.list", "numpy.ndarray"
    return context.type if any(map(key.type.has_base, selections)) else one_record


class _HitscanPlugin(Plugin):
    """The hooks through which mypy calls the functions above."""

    def get_base_class_hook(self, fullname: str) -> Callable[[ClassDefContext], None] | None:
        return _add_hitscan_property if fullname == "bpy.types.ID" else None

    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        return (lambda _context: _ANY) if fullname in _DYNAMIC else None

    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        if fullname == f"{_RECORD_ARRAY}.__getitem__":
            return _index_records
        is_indexing = fullname.endswith((".__getitem__", ".__setitem__"))
        return _check_field if is_indexing and fullname.startswith("hitscan.core.") else None


def plugin(_version: str) -> type[Plugin]:
    """Return the plugin's class. mypy looks this function up by its name."""
    return _HitscanPlugin
