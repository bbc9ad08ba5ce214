"""`min`, `max` and `int` of plain numbers, as the few instructions that they come to.

Numba writes these in Python, and sends each through its whole compiler for every mix of types.
"""

import operator
from typing import Any

from numba.core import types
from numba.cpython.builtins import do_minmax

_COMPARISONS = {min: operator.lt, max: operator.gt}


def scalar_signature(typing_context: Any, function: Any, arguments: Any) -> Any:
    """Return the signature of a call of `min`, `max` or `int` on numbers, and None for any other.

    `function` and `arguments` are Numba's types.
    """
    builtin = getattr(function, "typing_key", None)
    if builtin not in (min, max, int):
        return None
    arguments = [types.unliteral(each) for each in arguments]
    if not all(isinstance(each, types.Integer | types.Float) for each in arguments):
        return None
    if builtin is int:
        [number] = arguments
        return (number if isinstance(number, types.Integer) else types.intp)(number)
    return typing_context.unify_types(*arguments)(*arguments)


def emit_scalar(context: Any, builder: Any, function: Any, signature: Any, values: Any) -> Any:
    """Emit a call for which `scalar_signature` gave `signature`, and return its value."""
    if function.typing_key is int:
        return context.cast(builder, values[0], signature.args[0], signature.return_type)
    return do_minmax(context, builder, signature.args, values, _COMPARISONS[function.typing_key])
