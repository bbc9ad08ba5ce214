"""Amounts as messages give them."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """A number of things, such as "1 body" or "2,000 bodies"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def metres(length: float) -> str:
    """A length."""
    return f"{length:.2f} m" if length >= 0.995 else f"{100 * length:.2g} cm"


def square_metres(area: float) -> str:
    """An area."""
    if area >= 10:
        return f"{area:,.0f} m²"
    return f"{area:.2g} m²" if area >= 0.01 else f"{1e4 * area:.2g} cm²"
