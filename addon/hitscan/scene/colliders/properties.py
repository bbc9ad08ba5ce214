"""The settings for fitting colliders: a scene's, and those that a prop was last fitted with."""

import functools
import sys
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty

from ...defaults import (
    DEFAULT_CELL_SIZE,
    DEFAULT_MAX_SHAPES,
    DEFAULT_MAX_VERTICES,
    MAX_SHAPES,
    MAX_SHAPES_BY_DETAIL,
    MIN_HULL_VERTICES,
)
from ..common.declarations import enum_setting, hidden_setting, setting
from ..common.versions import is_editable, is_from_format_1

FINGERPRINT_POINTS = 5
"""The number of points in a mesh's fingerprint (see `provenance`).

Four points determine an affine transform, and the fifth tests it.
"""

METHODS = (
    ("AUTO", "Auto", "A few boxes, round shapes and hulls that keep openings open", "SHADERFX", 0),
    ("BOX", "Box", "The tightest box, turned to fit", "MESH_CUBE", 1),
    ("ALIGNED_BOX", "Aligned Box", "The box along the object's own axes", "CUBE", 7),
    ("SPHERE", "Sphere", "The smallest sphere", "MESH_UVSPHERE", 2),
    ("CAPSULE", "Capsule", "A tight capsule, turned to fit", "MESH_CAPSULE", 3),
    ("CYLINDER", "Cylinder", "A tight cylinder of 16 sides, turned to fit", "MESH_CYLINDER", 6),
    ("DOP", "k-DOP", "The aligned box, with its edges or corners bevelled", "MOD_BEVEL", 8),
    ("HULL", "Convex Hull", "The tightest shape with no hollows", "MESH_ICOSPHERE", 4),
    ("MESH", "Mesh", "A copy of the triangles, to simplify by hand", "MESH_MONKEY", 5),
    ("VOXELS", "Voxels", "A grid of cells, for a voxel game", "MOD_REMESH", 10),
    ("THOROUGH", "Thorough", "Hulls found by CoACD, which takes minutes", "TIME", 9),
)
"""The enum items for the fitting methods."""
TARGETS = (
    ("OBJECT", "Object", "Fit each object by itself", 0),
    ("PART", "Loose Part", "Fit each loose part by itself", 1),
    ("SELECTION", "Selection", "Fit all that is selected as one, for the active object", 2),
    ("BONE", "Bone", "Give each bone of a skinned character a hitbox, from its weights", 3),
)
"""The enum items for what each set of shapes is fitted to."""
DOPS = (
    ("10X", "10, along X", "Bevel the edges that run along X", 0),
    ("10Y", "10, along Y", "Bevel the edges that run along Y", 1),
    ("10Z", "10, along Z", "Bevel the edges that run along Z", 2),
    ("14", "14", "Bevel the corners", 3),
    ("18", "18", "Bevel the edges", 4),
    ("26", "26", "Bevel the edges and the corners", 5),
)
DETAILS = (
    ("SIMPLE", "Simple", "What an artist would make: a few primitives, and no ornaments", 1),
    ("BALANCED", "Balanced", "Follow the mesh's main forms with primitives and hulls", 0),
    ("FINE", "Fine", "Follow the mesh closely, with more shapes", 2),
)
"""The enum items for how closely Auto follows a mesh."""
_STAIRS = (
    ("RAMP", "Ramp", "A slope over the steps, which every player can walk up smoothly", 0),
    ("STEPS", "Steps", "A box for each step", 1),
)
_DETAIL_NUMBERS = {name: number for name, _, _, number in DETAILS}
_DETAIL_TEXTS = "Detail", "How closely Auto follows the mesh"

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py


def _get_detail(settings: Any) -> int:
    """Return a scene's Detail as a number. Until chosen, it is Simple in all but older scenes."""
    if settings.is_property_set("chosen_detail") or is_from_format_1(settings.id_data):
        return _DETAIL_NUMBERS[settings.chosen_detail]
    return _DETAIL_NUMBERS["SIMPLE"]


def _set_detail(settings: Any, number: int) -> None:
    detail = next(name for name, own in _DETAIL_NUMBERS.items() if own == number)
    settings.max_shapes = budget_after(settings.max_shapes, settings.detail, detail)
    settings.chosen_detail = detail


def budget_after(max_shapes: int, old_detail: str, new_detail: str) -> int:
    """Return Max Shapes after a change of Detail: the new default if it was at the old one."""
    old, new = (MAX_SHAPES_BY_DETAIL[each.lower()] for each in (old_detail, new_detail))
    return new if max_shapes == old else max_shapes


def keep_older_detail() -> None:
    """Store Detail as Balanced in each scene of format 1, before it is saved in a later format."""
    for scene in filter(is_editable, bpy.data.scenes):
        if is_from_format_1(scene):
            scene.hitscan.fit.detail = scene.hitscan.fit.detail


def fit_properties(*options: str) -> dict[str, Any]:
    """Return the property declarations of the fit settings by name, for the scene and the operator.

    `options` are the Blender property flags, such as "SKIP_SAVE", that every property gets.
    """
    declare = functools.partial(setting, options=set(options))
    distance = {"subtype": "DISTANCE", "min": 0, "max": 1e9, "step": 1, "precision": 3}
    return {
        "detail": declare(EnumProperty, *_DETAIL_TEXTS, items=DETAILS, default="BALANCED"),
        "stairs": declare(EnumProperty, "Stairs", "What Simple makes of stairs", items=_STAIRS),
        "per": declare(EnumProperty, "For Each", "What gets shapes of its own", items=TARGETS),
        "tolerance": declare(
            FloatProperty,
            "Tolerance",
            "How far a shape may stand off the mesh. Auto follows the Detail and the object's size",
            **distance,
        ),
        "max_shapes": declare(
            IntProperty,
            "Max Shapes",
            "The most shapes for one object, even if they cannot keep within the tolerance",
            default=DEFAULT_MAX_SHAPES,
            min=1,
            soft_max=64,
            max=MAX_SHAPES,
        ),
        "max_vertices": declare(
            IntProperty,
            "Max Vertices",
            "The most vertices in one hull",
            default=DEFAULT_MAX_VERTICES,
            min=MIN_HULL_VERTICES,
            soft_max=255,
        ),
        "dop": declare(
            EnumProperty, "k-DOP Faces", "How a k-DOP is bevelled", items=DOPS, default="18"
        ),
        "min_size": declare(
            FloatProperty,
            "Min Size",
            "A bone that moves a smaller part of the mesh leaves it to its parent's hitbox",
            **distance,
        ),
        "cell_size": declare(
            FloatProperty, "Cell Size", "The side of a voxel", default=DEFAULT_CELL_SIZE, **distance
        ),
        "solid": declare(BoolProperty, "Solid", "Fill the inside of a closed mesh with voxels"),
        "adopt": declare(
            BoolProperty,
            "Adopt Existing",
            "Where an object has colliders for Unreal, Godot or a rigid body, take those instead",
            default=True,
        ),
    }


class FitSettings(bpy.types.PropertyGroup):
    """A scene's settings for fitting colliders, as the Colliders panel shows them."""

    __annotations__ = fit_properties() | {
        "detail": enum_setting(*_DETAIL_TEXTS, DETAILS, get=_get_detail, set=_set_detail),
        "chosen_detail": hidden_setting(
            EnumProperty,
            "Chosen Detail",
            "The Detail that was chosen, which is also that of scripts that name none",
            items=DETAILS,
            default="BALANCED",
        ),
    }


class FitRecord(bpy.types.PropertyGroup):
    """The settings of a prop's last fit, with lengths in metres. Unset if it has had none."""

    __annotations__ = {
        "shape": enum_setting("Shape", "What was fitted", METHODS),
        **{name: each for name, each in fit_properties().items() if name != "adopt"},
    }


CLASSES = (FitSettings, FitRecord)
