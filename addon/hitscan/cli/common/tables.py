"""Names, numbers and tables as people read them."""

from typing import Any


def printable(text: str) -> str:
    """Text in which a name can neither break a line nor steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def number(value: float) -> str:
    """A length, to the tenth of a millimetre."""
    return f"{round(value, 4) + 0.0:.4f}"


def vector(values: Any) -> str:
    """Three numbers, as the command line takes them."""
    return " ".join(map(number, values))


def format_table(rows: list[list[str]]) -> str:
    """Rows in columns that line up."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
