"""LLVM code that reaches the elements of arrays, with no copy of the array's header on the stack.

Numba's code for these comes to the same once it is optimized, but is several times as long.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

_DATA, _SHAPE = 4, 5
"""The places of two fields in Numba's header of an array."""


def selects_element(array: Any, index: Any) -> bool:
    """Return whether an index of this type selects one element of a C-contiguous array."""
    axes = index if isinstance(index, types.BaseTuple) else [index]
    is_plain = isinstance(array, types.Array) and array.layout == "C" and array.ndim == len(axes)
    return is_plain and all(isinstance(axis, types.Integer) for axis in axes)


def element_pointer(context: Any, builder: Any, array: Any, index: Any, index_type: Any) -> Any:
    """Emit a pointer to the element of an array that an index selects. See `selects_element`.

    No index in a kernel counts from the end, so there is no test for wraparound.
    """
    if isinstance(index_type, types.BaseTuple):
        axes = zip(cgutils.unpack_tuple(builder, index), index_type, strict=True)
    else:
        axes = zip([index], [index_type], strict=True)
    offset = None
    for axis, (value, kind) in enumerate(axes):
        position = context.cast(builder, value, kind, types.intp)
        if axis or context.enable_boundscheck:
            length = builder.extract_value(array, [_SHAPE, axis])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, position, length, axis)
        offset = builder.add(builder.mul(offset, length), position) if axis else position
    return builder.gep(builder.extract_value(array, _DATA), [offset])


def array_field(context: Any, builder: Any, record: Any, record_type: Any, name: str) -> Any:
    """Emit the header of an array that is a field of a record. All but its address is constant."""
    field = record_type.typeof(name)
    element = context.get_data_type(field.dtype)
    header = [None, None, field.nitems, field.strides[-1], None, field.shape, field.strides]
    data = cgutils.get_record_member(builder, record, record_type.offset(name), element)
    return builder.insert_value(ir.Constant(context.get_value_type(field), header), data, _DATA)
