"""What is drawn while a level is played: the capsule, the last shot, and a card of facts.

It is drawn even with the viewport's overlays off, since that is how a level looks in the game.
"""

import functools
import math
import time
from typing import TYPE_CHECKING, Any

import bpy
import gpu
import numpy as np

from ...scene.common.units import metres_per_unit
from ...wording import format_count, format_length
from ..common import drawing
from ..common.formatting import capitalized
from .overlay import capsule_batch

if TYPE_CHECKING:
    from ...jobs.character.play import PlaySession

_CAPSULE_COLOUR = (1.0, 1.0, 1.0, 1.0)
_BLOCKED_COLOUR = (1.0, 0.16, 0.12, 1.0)
_MAX_TRIGGERS = 3
_CARD_RATE = 8
"""The number of times a second that the card's text changes. Nobody reads it faster."""

_handlers: list[Any] = []


def card_rows(session: "PlaySession") -> list[tuple[str, str]]:
    """Return the (caption, value) rows that say what the player stands on, meets and has hit."""
    character, slope = session.character, session.floor_slope
    floor = f"{character.floor.name}, {slope:.0f}°" if character.floor else "In the air"
    speed = f"{math.hypot(*character.velocity[:2]):.1f} m/s"
    rows = [("Floor", floor), ("Speed", speed + ", crouching" * character.is_crouching)]
    if session.obstacle:
        rows.append(("Blocked", capitalized(str(session.obstacle))))
    rows += [("Trigger", name) for name in session.triggers[:_MAX_TRIGGERS]]
    if shot := session.shot:
        hit = f"{shot.hit.object}, {format_length(shot.hit.distance)} away"
        rows.append(("Trace", hit if shot.hit else "No hit"))
    if session.falls:
        rows.append(("Fell Out", format_count(session.falls, "time")))
    return rows


@functools.lru_cache(maxsize=1)
def _recent_rows(session: "PlaySession", _moment: int) -> list[tuple[str, str]]:
    """Return `card_rows`, which are made again only when `_moment` changes."""
    return card_rows(session)


def _redo_panel_top(region: bpy.types.Region) -> int:
    """Return how far up a viewport Blender's Adjust Last Operation panel reaches, in pixels."""
    panels = (each for each in bpy.context.area.regions if each.type == "HUD" and each.height > 1)
    return max((each.y + each.height - region.y for each in panels), default=0)


def _draw_in_world(session: "PlaySession", region: bpy.types.Region) -> None:
    """Draw the player's capsule and the last shot (POST_VIEW)."""
    character = session.character
    with gpu.matrix.push_pop():
        gpu.matrix.scale_uniform(1 / metres_per_unit(bpy.context.scene))
        if session.is_third_person or bpy.context.region != region:
            colour = _BLOCKED_COLOUR if session.obstacle else _CAPSULE_COLOUR
            with gpu.matrix.push_pop(), drawing.alpha_blending("LESS_EQUAL"):
                gpu.matrix.translate(session.feet.tolist())
                drawing.draw_lines(
                    capsule_batch(character.player.radius, character.height), colour, 1.5
                )
        if shot := session.shot:
            with drawing.alpha_blending("LESS_EQUAL"):
                line = drawing.line_batch(np.array([shot.start, shot.end]))
                drawing.draw_lines(line, drawing.HIGHLIGHT_COLOUR, 2)


def _draw_on_screen(session: "PlaySession", region: bpy.types.Region) -> None:
    """Draw the crosshair, the pins and the card in the viewport that is played (POST_PIXEL)."""
    context, scale = bpy.context, drawing.ui_scale()
    if context.region != region:
        return
    unit, x, y = metres_per_unit(context.scene), region.width / 2, region.height / 2
    drawing.draw_rectangle(x - 1.5 * scale, y - 1.5 * scale, 3 * scale, 3 * scale, _CAPSULE_COLOUR)
    for position in session.markers:
        drawing.draw_pin("Marker", position / unit, drawing.NORMAL_COLOUR)
    if session.shot and session.shot.hit:
        drawing.draw_pin(
            str(session.shot.hit.object), session.shot.end / unit, drawing.HIGHLIGHT_COLOUR
        )
    if session.obstacle:
        drawing.draw_pin(
            capitalized(str(session.obstacle)), session.obstacle.position / unit, _BLOCKED_COLOUR
        )
    # The card's helper places it by a pixel of the window, in a window-sized projection.
    with gpu.matrix.push_pop():
        gpu.matrix.translate((-region.x, -region.y))
        drawing.draw_card(
            context,
            _recent_rows(session, int(_CARD_RATE * time.monotonic())),
            (region.x + round(40 * scale), region.y + _redo_panel_top(region)),
            above=True,
        )


def show(session: "PlaySession", region: bpy.types.Region) -> None:
    """Start drawing a session, which is played in `region`."""
    space: Any = bpy.types.SpaceView3D
    for draw, stage in ((_draw_in_world, "POST_VIEW"), (_draw_on_screen, "POST_PIXEL")):
        _handlers.append(space.draw_handler_add(draw, (session, region), "WINDOW", stage))


def hide() -> None:
    """Stop drawing the session."""
    _recent_rows.cache_clear()
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
