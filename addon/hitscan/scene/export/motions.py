"""How an exported body moves, and what it weighs."""

import numpy as np
from bpy.types import Object

from ...core import Body, mass_properties
from ...formats.export.layout import Motion
from ...formats.messages import located
from ..assets.motion import is_separate, motion_of, moves_itself, own_motion, values_of
from ..assets.shapes import material_of, moved, moving_shapes


def is_part_of(child: Object, kind: str) -> bool:
    """Whether a child's shapes belong to the body above it, which moves in a certain way."""
    if kind == "dynamic":
        return not is_separate(child)
    return kind == "kinematic" and own_motion(child) is None and not moves_itself(child)


def motion_for(root: Object, bodies: list[Body]) -> Motion:
    """That of an object, whose body is made of these."""
    kind = motion_of(root)
    if kind != "dynamic":
        return Motion(kind)
    with located(f"'{root.name}' cannot be weighed"):
        shares = [
            mass_properties(
                [moved(placed, body.matrix)], density=(placed.material or material_of(body)).density
            )
            for body in bodies
            for placed in moving_shapes(body)[0]
        ]
    masses = [each.mass for each in shares]
    if not sum(masses):
        return Motion()
    centre = np.average([each.center for each in shares], axis=0, weights=masses)
    return Motion(kind, values_of(root).mass or float(sum(masses)), centre)
