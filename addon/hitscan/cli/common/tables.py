"""Formatting names, numbers and tables for people to read."""

from collections.abc import Iterable


def printable(text: str) -> str:
    """Return text with control characters escaped, so that it cannot steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def format_number(value: float) -> str:
    """Return a number with four decimals, which for metres is a tenth of a millimetre."""
    return f"{round(value, 4) + 0.0:.4f}"


def format_vector(values: Iterable[float]) -> str:
    """Return numbers separated by spaces, as the command line takes them."""
    return " ".join(map(format_number, values))


def format_table(rows: list[list[str]]) -> str:
    """Return rows of cells as lines of text whose columns line up."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
