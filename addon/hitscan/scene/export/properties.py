"""The export settings that a scene stores."""

import functools
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ...formats.export.engines import ENGINES
from ..common.declarations import RELATIVE_PATHS, enum_setting

ENGINE_ITEMS = tuple(
    (each.name.upper(), each.label, each.description, each.number) for each in ENGINES.values()
)
SCOPES = (
    ("ACTIVE", "Active Asset", "The asset that the active object is part of", 0),
    ("SELECTED", "Selection", "Each asset that has a selected object", 1),
    ("ALL", "Every Asset", "All that are visible in the scene", 2),
)
PIVOTS = (
    ("ORIGIN", "Own Origin", "Move each asset's origin to the file's, turned as it stands", 0),
    ("LOCAL", "Own Origin and Axes", "Also take away the rotation of each asset's root", 1),
    ("WORLD", "World Origin", "Leave each asset where it is in the scene", 2),
)
EMPTIES = (
    ("AUTO", "Automatic", "The props under an empty are one asset if they touch", 0),
    ("ASSET", "One Asset", "An empty and all that is under it are one asset", 1),
    ("GROUP", "Separate Assets", "Each prop under an empty is an asset of its own", 2),
)
ROUND_SHAPES = (
    ("HULL", "Hulls", "Convex hulls, which every reader sizes alike", 0),
    ("GODOT", "Godot Shapes", "Real shapes, sized as Godot reads them", 1),
    ("OMI", "OMI Shapes", "Real shapes, sized as specified, which Godot misreads", 2),
)


def export_properties(*options: str) -> dict[str, Any]:
    """Return the declarations of the export settings by name, for the scene or the operator.

    `options` are Blender's property flags, such as "HIDDEN".
    """
    flags: set[Any] = set(options)
    choice = functools.partial(enum_setting, options=flags)
    return {
        "engine": choice("Engine", "What to export for", ENGINE_ITEMS),
        "folder": StringProperty(
            name="Folder",
            description="Where the files go. Files of the same names are replaced",
            subtype="DIR_PATH",
            default="//export/",
            options=flags | RELATIVE_PATHS,
        ),
        "scope": choice("Scope", "Which assets to export", SCOPES, default="SELECTED"),
        "single_file": BoolProperty(
            name="Single File",
            description="Write the assets to one file as they are placed, sharing equal shapes",
            options=flags,
        ),
        "pivot": choice("Pivot", "What the origin of an asset's file is", PIVOTS),
        "empties": choice("Empties", "What an empty above several props means", EMPTIES),
        "round_shapes": choice(
            "Capsules", "How capsules and cylinders are written for Godot", ROUND_SHAPES
        ),
    }


class ExportSettings(bpy.types.PropertyGroup):
    """The export settings of a scene, which the Export panel shows."""

    __annotations__ = export_properties()


CLASSES = (ExportSettings,)
