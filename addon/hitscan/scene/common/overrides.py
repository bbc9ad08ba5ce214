"""Making sure that Blender records the settings that a library override has changed.

Blender finds them by comparing the override with its linked original. If one of the two has never
had some group of settings, Blender 5 records that the whole group is replaced. It cannot apply
that, so the settings are lost at the next load or resync. Reading a group creates it, even in
linked data, and Blender then compares the settings one by one.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import bpy
from bpy.types import Object

from .roles import settings_of

_COMPARES_WHOLE_GROUPS = bpy.app.version >= (5, 0)


def _pair_groups(own: Any, linked: Any, name: str, path: str) -> Iterator[tuple[str, bool]]:
    """Create a group of settings, and those in it, in whichever of two owners lacks it.

    Yield (path, whether just one of them had it) for each of those groups.
    """
    present = own.is_property_set(name), linked.is_property_set(name)
    own, linked = getattr(own, name), getattr(linked, name)
    yield path, present[0] != present[1]
    for each in own.bl_rna.properties:
        inner = each.identifier
        if each.is_runtime and each.type == "POINTER" and each.is_readonly:
            yield from _pair_groups(own, linked, inner, f"{path}.{inner}")


def record_overridden_settings(objects: Iterable[Object]) -> None:
    """Have Blender record the changed settings of each local library override among `objects`."""
    for each in objects if _COMPARES_WHOLE_GROUPS else ():
        override: Any = each.override_library
        if override is None or each.library or override.reference is None:
            continue
        if not (settings_of(each) or settings_of(override.reference)):
            continue
        groups = dict(_pair_groups(each, override.reference, "hitscan", "hitscan"))
        unusable = [entry for entry in override.properties if entry.rna_path in groups]
        for entry in unusable:
            override.properties.remove(entry)
        if unusable or any(groups.values()):
            override.operations_update()


def is_library_entry(entries: Any, index: int) -> bool:
    """Return whether an item of an override's list is its library's, and so cannot be removed."""
    override = entries.id_data.override_library
    linked = override and override.reference
    return bool(linked) and index < len(linked.path_resolve(entries.path_from_id()))
