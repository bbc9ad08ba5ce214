"""Removing the second copy of Hitscan's settings that Blender 5 leaves in a file from Blender 4.

Blender 4 stores an add-on's settings among an ID's custom properties. Blender 5 stores them apart,
and on reading an older file it copies them there but keeps the originals as `id["hitscan"]`. That
leftover never changes again, and counts as a user of each object, material and action that it
names. So a deleted collider would seem to be still in use.
"""

from typing import Any

import bpy

from .versions import ids_with_settings

_STORES_SETTINGS_APART = bpy.app.version >= (5, 0)


def _is_leftover(data: Any, custom: Any) -> bool:
    """Return whether `custom`, an ID's custom property "hitscan", holds Blender 4's settings.

    Settings that Hitscan has saved have a format version. Those that were written without its
    handlers, as into a library, are recognized by being equal to the settings in use.
    """
    in_use = data.bl_system_properties_get()["hitscan"]
    is_group = type(custom) is type(in_use)
    return is_group and ("format_version" in custom or custom.to_dict() == in_use.to_dict())


def remove_leftover_settings() -> None:
    """Remove Blender 4's copy of the settings from every ID, including linked ones.

    An artist's own custom property of that name is kept, and so is anything that they added to it.
    """
    for data in ids_with_settings() if _STORES_SETTINGS_APART else ():
        custom = data.get("hitscan")
        if custom is not None and _is_leftover(data, custom):
            for name in set(custom).intersection(data.hitscan.bl_rna.properties.keys()):
                del custom[name]
            if not custom:
                del data["hitscan"]
