"""Finding the motion type and the mass of an exported body."""

import numpy as np
from bpy.types import Object

from ...core import Body, mass_properties
from ...formats.export.layout import ExportDynamics, ExportMotion
from ...formats.messages import error_context
from ..assets.motion import (
    BodyValues,
    body_values_of,
    explicit_motion_type,
    is_separate_body,
    motion_type_of,
    moves_itself,
)
from ..assets.shapes import collider_material, dynamic_shapes, static_shapes, transformed_shape
from ..common.roles import settings_of


def moves_alone(child: Object) -> bool:
    """Return whether a child can move while its parent does not, as a door does."""
    settings = settings_of(child)
    is_free = explicit_motion_type(child) == "kinematic" and not (settings and settings.weld)
    return is_free or is_separate_body(child) or moves_itself(child)


def moves_with_parent(child: Object, kind: str) -> bool:
    """Return whether a child's shapes belong to the body above it, whose motion type is `kind`."""
    settings = settings_of(child)
    is_carried = kind == "dynamic" or (kind == "kinematic" and explicit_motion_type(child) is None)
    return bool(is_carried or (settings and settings.weld)) and not moves_alone(child)


def export_dynamics(values: BodyValues, unit: float) -> ExportDynamics:
    """Return the settings to export of a dynamic body. `unit` is metres per Blender unit."""
    own = {name: getattr(values, name) for name in ExportDynamics._fields if name != "is_custom"}
    is_custom = any(value != getattr(BodyValues(), name) for name, value in own.items())
    own["linear_velocity"] = tuple(unit * each for each in values.linear_velocity)
    return ExportDynamics(**own, is_custom=is_custom)


def export_motion(root: Object, bodies: list[Body], unit: float) -> ExportMotion:
    """Return the motion type, mass and centre of mass to export for the object `root`, whose shapes
    are those of `bodies`.

    Triggers weigh nothing beside solid shapes. A dynamic object with no mass is exported as static.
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
            for body in [e for e in bodies if e.profile.is_solid and static_shapes(e)] or bodies
            for placed in dynamic_shapes(body)[0]
        ]
    masses = [each.mass for each in shape_masses]
    if not sum(masses):
        return ExportMotion()
    centre = np.average([each.center for each in shape_masses], axis=0, weights=masses)
    values = body_values_of(root)
    return ExportMotion(
        kind, values.mass or float(sum(masses)), centre, export_dynamics(values, unit)
    )
