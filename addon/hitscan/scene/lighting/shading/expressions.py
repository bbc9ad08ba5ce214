"""Arithmetic on RGB values of which some are known, and some only Cycles can evaluate.

What is known is folded at once, so a glow of strength 0 depends on no texture.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ....core.lighting.lights import LUMINANCE
from ....core.runtime.arrays import Array
from .node_graph import Source


@dataclass(frozen=True, eq=False)
class Operation:
    """An operation of the Vector Math node, such as "MULTIPLY", on two expressions."""

    name: str
    first: "Expression"
    second: "Expression"


Expression: TypeAlias = Array | Source | Operation
"""A known RGB value, a node's output, or an operation. A number is a grey."""

ZERO, ONE = np.zeros(3), np.ones(3)

_FUNCTIONS = {
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "MULTIPLY": np.multiply,
    "DIVIDE": lambda a, b: np.divide(a, b, out=np.zeros(3), where=b != 0),
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "DOT_PRODUCT": lambda a, b: ONE * (a @ b),
}


def equals(expression: Expression, value: float) -> bool:
    """Return whether an expression is known to be `value` in every channel."""
    return isinstance(expression, np.ndarray) and all(
        abs(each - value) < 1e-6 for each in expression.tolist()
    )


def _apply(name: str, first: Expression, second: Expression) -> Expression:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        result: Array = _FUNCTIONS[name](first, second)  # type: ignore[operator]
        return result
    return Operation(name, first, second)


def add(a: Expression, b: Expression) -> Expression:
    """Return a + b."""
    return b if equals(a, 0) else a if equals(b, 0) else _apply("ADD", a, b)


def multiply(a: Expression, b: Expression) -> Expression:
    """Return a b."""
    if equals(a, 0) or equals(b, 0):
        return ZERO
    return b if equals(a, 1) else a if equals(b, 1) else _apply("MULTIPLY", a, b)


def divide(a: Expression, b: Expression) -> Expression:
    """Return a / b, which is 0 where b is 0."""
    if isinstance(b, np.ndarray):
        return multiply(a, _apply("DIVIDE", ONE, b))
    return ZERO if equals(a, 0) else _apply("DIVIDE", a, b)


def complement(a: Expression) -> Expression:
    """Return 1 - a."""
    if isinstance(a, Operation) and a.name == "SUBTRACT" and equals(a.first, 1):
        return a.second
    return _apply("SUBTRACT", ONE, a)


def mix(a: Expression, b: Expression, factor: Expression) -> Expression:
    """Return a (1 - factor) + b factor."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and equals(a - b, 0):
        return a
    return add(multiply(a, complement(factor)), multiply(b, factor))


def at_least(a: Expression, least: float) -> Expression:
    """Return the greater of a and a number."""
    return _apply("MAXIMUM", a, ONE * least)


def saturate(a: Expression) -> Expression:
    """Return a, clamped to the range from 0 to 1."""
    return _apply("MINIMUM", at_least(a, 0), ONE)


def unsaturated(a: Expression) -> Expression:
    """Return what `saturate` was given to make `a`, or else `a` itself."""
    if not (isinstance(a, Operation) and a.name == "MINIMUM" and isinstance(a.first, Operation)):
        return a
    return a.first.first if a.first.name == "MAXIMUM" and equals(a.first.second, 0) else a


def luminance(a: Expression) -> Expression:
    """Return the grey that is as bright as a."""
    return _apply("DOT_PRODUCT", a, np.asarray(LUMINANCE))


def terms_of(expression: Expression) -> list[Expression]:
    """Return each distinct part of an expression, with every operation after its operands."""
    terms: dict[int, Expression] = {}
    stack = [expression]
    while stack:
        term = stack[-1]
        operands = (term.first, term.second) if isinstance(term, Operation) else ()
        if waiting := [each for each in operands if id(each) not in terms]:
            stack += waiting
        else:
            terms.setdefault(id(stack.pop()), term)
    return [*terms.values()]
