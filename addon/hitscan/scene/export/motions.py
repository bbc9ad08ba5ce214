"""Finding the motion type and the mass of an exported body."""

import numpy as np
from bpy.types import Object

from ...core import Body, mass_properties
from ...formats.export.layout import ExportMotion
from ...formats.messages import error_context
from ..assets.motion import (
    body_values_of,
    explicit_motion_type,
    is_separate_body,
    motion_type_of,
    moves_itself,
)
from ..assets.shapes import collider_material, dynamic_shapes, transformed_shape


def moves_with_parent(child: Object, kind: str) -> bool:
    """Return whether a child's shapes belong to the body above it, whose motion type is `kind`."""
    if kind == "dynamic":
        return not is_separate_body(child)
    return kind == "kinematic" and explicit_motion_type(child) is None and not moves_itself(child)


def export_motion(root: Object, bodies: list[Body]) -> ExportMotion:
    """Return the motion type, mass and centre of mass to export for the object `root`, whose shapes
    are those of `bodies`.

    A dynamic object whose shapes have no mass is exported as static.
    """
    kind = motion_type_of(root)
    if kind != "dynamic":
        return ExportMotion(kind)
    with error_context(f"'{root.name}' cannot be weighed"):
        shape_masses = [
            mass_properties(
                [transformed_shape(placed, body.matrix)],
                density=(placed.material or collider_material(body)).density,
            )
            for body in bodies
            for placed in dynamic_shapes(body)[0]
        ]
    masses = [each.mass for each in shape_masses]
    if not sum(masses):
        return ExportMotion()
    centre = np.average([each.center for each in shape_masses], axis=0, weights=masses)
    return ExportMotion(kind, body_values_of(root).mass or float(sum(masses)), centre)
