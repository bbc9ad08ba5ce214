"""Lists the settings that Hitscan stores in a .blend file, from their RNA declarations."""

from pathlib import Path

import bpy

RECORDS = Path(__file__).parent / "records"

OWNERS = {"Scene": "scenes", "Object": "objects", "Material": "materials", "PoseBone": None}


def is_group(rna_property):
    """Return whether an RNA property is a PropertyGroup, or a collection of PropertyGroups."""
    return rna_property.type in {"POINTER", "COLLECTION"} and (
        rna_property.fixed_type.base.identifier == "PropertyGroup"
    )


def declared_in(struct):
    """Return the RNA properties that an add-on declared in `struct`, without Blender's own."""
    return [each for each in struct.properties if each.is_runtime]


def declarations():
    """Return the RNA property of every stored setting, at any depth, keyed by its path.

    An example of a path is `Scene.profiles.responses.response`.
    """
    queue = [(owner, getattr(bpy.types, owner).bl_rna.properties["hitscan"]) for owner in OWNERS]
    for path, rna_property in queue:  # the loop appends to `queue`
        if is_group(rna_property):
            inner = declared_in(rna_property.fixed_type)
            queue += [(f"{path}.{each.identifier}", each) for each in inner]
    return {path: rna_property for path, rna_property in queue if not is_group(rna_property)}


def plain(value):
    """Return a property's value in a form fit for JSON: a name for an ID, a list for an array."""
    if isinstance(value, bpy.types.ID):
        return value.name
    return value if value is None or isinstance(value, str | int | float) else [*value]


def default_of(rna_property):
    """Return the default value of an RNA property, in a form fit for JSON."""
    if rna_property.type == "POINTER":
        return None
    return plain(
        rna_property.default_array if getattr(rna_property, "is_array", 0) else rna_property.default
    )


def _changed_in(group):
    """Return the settings of a property group that differ from their defaults, as nested dicts."""
    changed = {"name": group.name} if group.name else {}
    for rna_property in declared_in(group.bl_rna):
        name = rna_property.identifier
        if not group.is_property_set(name):
            continue
        value = getattr(group, name)
        if is_group(rna_property):
            value = (
                _changed_in(value) if rna_property.type == "POINTER" else [*map(_changed_in, value)]
            )
            changed |= {name: value} if value else {}
        elif plain(value) != default_of(rna_property):
            changed[name] = plain(value)
    return changed


def pose_bones():
    """Return the pose bones of all the open file's armatures."""
    return [bone for each in bpy.data.objects if each.pose for bone in each.pose.bones]


def changed_settings():
    """Return the open file's non-default settings, keyed by type of data-block and then by name."""
    return {
        owner: {
            each.name: _changed_in(each.hitscan)
            for each in (getattr(bpy.data, collection_name) if collection_name else pose_bones())
            if each.is_property_set("hitscan")
        }
        for owner, collection_name in OWNERS.items()
    }


def _paths(path, value):
    """Return the dotted path of each setting in the nested `value`, with `path` as its prefix."""
    if isinstance(value, dict):
        return {each for name, inner in value.items() for each in _paths(f"{path}.{name}", inner)}
    if isinstance(value, list) and isinstance(value[0], dict):
        return {each for inner in value for each in _paths(path, inner)}
    return {path}


def unused(settings):
    """Return the paths of the declared settings that a result of `changed_settings` lacks."""
    used = (_paths(owner, each) for owner in OWNERS for each in settings[owner].values())
    return sorted(declarations().keys() - set().union(*used))
