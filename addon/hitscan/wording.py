"""Counts, lengths and areas formatted for messages."""


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return a count with its noun, such as "1 body" or "2,000 bodies".

    By default the plural is the noun with an "s".
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_length(length: float) -> str:
    """Return a length in metres as text, such as "1.50 m", or "34 cm" below a metre."""
    return f"{length:.2f} m" if length >= 0.995 else f"{100 * length:.2g} cm"


def format_area(area: float) -> str:
    """Return an area in square metres as text, such as "12 m²", or "25 cm²" for a small one."""
    if area >= 10:
        return f"{area:,.0f} m²"
    return f"{area:.2g} m²" if area >= 0.01 else f"{1e4 * area:.2g} cm²"


def format_run(length: float, duration: float, jumps: int, crouches: int) -> str:
    """Return a run's metres, seconds and moves as text, such as "12.0 m and 2.5 s, with 1 jump"."""
    moves = [format_count(jumps, "jump")] * bool(jumps)
    moves += [format_count(crouches, "crouch", "crouches")] * bool(crouches)
    return f"{length:,.1f} m and {duration:,.1f} s" + (
        f", with {' and '.join(moves)}" if moves else ""
    )
