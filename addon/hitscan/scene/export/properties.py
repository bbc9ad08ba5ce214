"""The export settings that a scene stores."""

import functools
import sys
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ...formats.export.engines import ENGINES
from ..common.declarations import RELATIVE_PATHS, enum_setting
from ..common.versions import is_editable, is_from_format_1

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
    ("EXACT", "As Traced", "True capsules, and cylinders as hulls with their 16 sides", 3),
    ("HULL", "Hulls", "Convex hulls, which every reader sizes alike", 0),
    ("GODOT", "Godot Shapes", "True capsules and round cylinders, sized as Godot reads them", 1),
    ("OMI", "OMI Shapes", "True capsules and round cylinders, sized as OMI specifies", 2),
)


_PLACEMENTS_CHOICES = (
    ("DEFAULT", "Default", "On, unless the scene is from before there was such a choice", 0),
    ("OFF", "Off", "A file for each asset", 1),
    ("ON", "On", "A file for each distinct asset", 2),
)

_KEEP_ALIVE = sys.modules[__name__]  # prevents a crash on exit: see scene/properties.py


def _get_placements(settings: Any) -> bool:
    """Return whether Placements is on. Until it is chosen, it is on in all but older scenes."""
    if settings.placements_choice == "DEFAULT":
        return not is_from_format_1(settings.id_data)
    return settings.placements_choice == "ON"


def _set_placements(settings: Any, is_on: bool) -> None:
    settings.placements_choice = "ON" if is_on else "OFF"


def round_shapes_of(settings: Any) -> str:
    """Return how capsules are to be written: as was chosen, or else "EXACT".

    The property's own default, "HULL", stays for scripts that read it.
    """
    return settings.round_shapes if settings.is_property_set("round_shapes") else "EXACT"


def stored_settings(scene: Any) -> dict[str, Any]:
    """Return the value that is in effect for each of a scene's export settings, by name."""
    stored = scene.hitscan.export
    values = {name: getattr(stored, name) for name in export_properties()}
    return values | {"round_shapes": round_shapes_of(stored)}


def remember_settings(scene: Any, values: dict[str, Any]) -> None:
    """Store those export settings that differ from a scene's own, unless it cannot be edited.

    A folder within that of the saved .blend file is stored as relative to it.
    """
    folder, home = Path(bpy.path.abspath(values["folder"])), Path(bpy.data.filepath).parent
    if bpy.data.filepath and folder.is_relative_to(home):
        parts = folder.relative_to(home).parts
        values = values | {"folder": "//" + "".join(f"{each}/" for each in parts)}
    for name, old in stored_settings(scene).items() if is_editable(scene) else ():
        if values[name] != old:
            setattr(scene.hitscan.export, name, values[name])


def keep_older_defaults() -> None:
    """Store Placements as off in each scene of format 1, before it is saved in a later format."""
    for scene in filter(is_editable, bpy.data.scenes):
        if is_from_format_1(scene) and scene.hitscan.export.placements_choice == "DEFAULT":
            scene.hitscan.export.placements = False


def export_properties(*options: str) -> dict[str, Any]:
    """Return the declarations of the export settings by name, for the scene or the operator.

    `options` are Blender's property flags, such as "HIDDEN".
    """
    flags: set[Any] = set(options)
    accessors: Any = {} if options else {"get": _get_placements, "set": _set_placements}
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
        "placements": BoolProperty(
            name="Placements",
            description="Write each distinct asset once, with a table of where its copies stand",
            options=flags,
            **accessors,
        ),
        "player": BoolProperty(
            name="Player",
            description="Add a scene with the player at the first start, which Godot runs with F5",
            options=flags,
        ),
        "lightmap": BoolProperty(
            name="Lightmap",
            description="Write the scene's baked lightmap with the assets, if it has one",
            default=True,
            options=flags,
        ),
        "pivot": choice("Pivot", "What the origin of an asset's file is", PIVOTS),
        "empties": choice("Empties", "What an empty above several props means", EMPTIES),
        "round_shapes": choice(
            "Capsules",
            "How capsules and cylinders are written for Godot",
            ROUND_SHAPES,
            default="HULL",
        ),
    }


class ExportSettings(bpy.types.PropertyGroup):
    """The export settings of a scene, which the Export panel shows."""

    __annotations__ = export_properties() | {
        "placements_choice": enum_setting(
            "Placements", "What was chosen for Placements", _PLACEMENTS_CHOICES, options={"HIDDEN"}
        )
    }


CLASSES = (ExportSettings,)
